"""Other people's models in a Selector."""

import pickle
import warnings
from typing import ClassVar

import numpy as np
import pytest
from river import base, compose, feature_extraction, linear_model, naive_bayes, preprocessing
from sklearn.linear_model import LogisticRegression

from streamsel import Selector, learners
from tests.streams import accuracy, blobs, one_by_one, records


class Faulty(naive_bayes.GaussianNB):
    """Goes wrong on a row whose "trap" is set, and for good if it is 2."""

    def __init__(self, fault):
        super().__init__()
        self.fault, self.broken = fault, False

    def learn_one(self, x, y):
        self.broken |= x["trap"] == 2
        if self.fault == "learning" and (x["trap"] or self.broken):
            raise ZeroDivisionError("trapped")
        super().learn_one({"a": x["a"]}, y)

    def predict_proba_one(self, x):
        if self.fault == "predicting" and (x["trap"] or self.broken):
            raise ZeroDivisionError("trapped")
        if self.fault == "nan" and (x["trap"] or self.broken):
            return {0: np.nan, 1: np.nan}
        return super().predict_proba_one({"a": x["a"]})


def trapped(trap=1):
    X, y = blobs(600)
    return X.assign(trap=trap * (X.index == 70)), y


@pytest.mark.parametrize("trap", [1, 2])
@pytest.mark.parametrize("fault", ["learning", "predicting", "nan"])
def test_a_failing_candidate_is_named_once_benched_and_tried_again(fault, trap):
    X, y = trapped(trap)
    model, twin = (Selector({"faulty": Faulty(fault), "vfi": learners.VFI()}) for _ in range(2))
    with pytest.warns(RuntimeWarning, match="'faulty' failed") as said:
        answers = one_by_one(model, records(X), y)
    assert len(said) == 1 and np.isfinite(answers).all()
    assert model.n_seen == 600 and "faulty" in model.awake and accuracy(answers, y) > 0.9
    with pytest.warns(RuntimeWarning):
        np.testing.assert_array_equal(twin.predict_then_learn_many(X, y), answers)


@pytest.mark.parametrize("fault", ["learning", "predicting", "nan"])
def test_if_all_fail_it_raises_and_can_go_on(fault):
    X, y = trapped()
    model, rows = Selector([Faulty(fault), Faulty(fault)]), records(X)
    one_by_one(model, rows[:70], y[:70])
    with pytest.raises(RuntimeError, match="every candidate failed"):
        model.learn_one(rows[70], y[70])
    assert accuracy(one_by_one(model, rows[71:], y[71:]), y[71:]) > 0.9


class Spy(base.Classifier):
    """Has no probabilities and no weights."""

    seen: ClassVar[list] = []

    def learn_one(self, x, y):
        self.seen.append((x, y))

    def predict_one(self, x):
        return "big" if len(x["basket"]) > 1 else "small"

    @property
    def _multiclass(self):
        return True


def test_a_river_candidate_gets_the_users_own_values_and_needs_no_probabilities():
    model = Selector([Spy()])
    lessons = [
        ({"basket": [1] * (n % 3), 7: None}, "big" if n % 3 > 1 else "small") for n in range(60)
    ]
    for x, y in lessons:
        model.learn_one(x, y, w=2.0)
    assert Spy.seen == lessons and model.predict_proba_one({"basket": [1, 2]})["big"] > 0.8


def test_thousands_of_sparse_keys_cost_nothing_dense():
    words = feature_extraction.BagOfWords() | naive_bayes.MultinomialNB()
    model = Selector([naive_bayes.MultinomialNB(), linear_model.LogisticRegression()])
    for n in range(300):
        text = " ".join(["spam" if n % 2 else "ham", *(f"w{n}x{k}" for k in range(20))])
        model.learn_one(words["BagOfWords"].transform_one(text), n % 2 == 1)
    assert model.predict_one({"spam": 1}) is True and model.predict_one({"ham": 1}) is False


def test_candidates_of_three_libraries_side_by_side():
    X, y = blobs(500)
    y = y.map({0: "no", 1: "yes"})
    scaled = compose.Discard("colour") | preprocessing.StandardScaler()
    model = Selector(
        [learners.VFI(), scaled | linear_model.LogisticRegression(), LogisticRegression()]
    )
    with warnings.catch_warnings(action="error"):
        model.learn_many(X, y)
    last = model.curves.to_frame().query("n == 256 and metric == 'accuracy'")
    assert last["model"].tolist() == [
        "VFI",
        "LogisticRegression",
        "LogisticRegression_2",
        "selector",
    ]
    assert last["value"].min() > 0.9


@pytest.mark.parametrize("make", [learners.Forest, naive_bayes.GaussianNB])
def test_a_trained_candidate_keeps_what_it_knows_and_is_never_changed(make):
    X, y = blobs(300)
    rows, trained = records(X.drop(columns="colour")), make()
    for x, label in zip(rows, y):
        trained.learn_one(x, label)
    before, model = pickle.dumps(trained), Selector([trained], classes=[0, 1])
    first = model.predict_proba_one({"a": 4.0})
    one_by_one(model, rows, 1 - y)
    assert first[1] > 0.8 and model.clone().predict_proba_one({"a": 4.0}) == first
    assert pickle.dumps(trained) == before
