"""A Selector's answers do not depend on an accident of the order in which its labels came."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from river import imblearn

from streamsel import Selector, cli, learners
from streamsel.integrations.sklearn import SelectorClassifier
from streamsel.saving import from_bytes, to_bytes
from streamsel.selection.order import history
from tests.streams import one_by_one, records


def shops(n, seed=0):
    """Each shop has a rule of its own, and a tenth of the labels are of a rare class."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "c"])
    shop = rng.integers(6, size=n)
    y = np.where(np.where(shop % 2, X["a"], -X["b"]) > 0, "high", "low")
    return X.assign(shop=[f"s{k}" for k in shop]), pd.Series(np.where(X["c"] > 1.3, "rare", y))


def sorted_by(key, X, y):
    order = (y if key == "label" else X[key]).sort_values(kind="stable").index
    return X.loc[order].reset_index(drop=True), y[order].reset_index(drop=True)


def score(model, X, y):
    return np.mean(np.asarray(model.predict_many(X)) == y.to_numpy())


def load(X, y, between=None, chunk=150):
    model = Selector()
    for start in range(0, len(y), chunk if between else len(y)):
        stop = start + chunk if between else None
        model.learn_many(X[start:stop], y[start:stop])
        model = (between and between(model)) or model
    return model


@pytest.fixture(scope="module")
def table():
    train, test = shops(5000), shops(2000, seed=1)
    return train, test, score(load(*train), *test)


@pytest.mark.parametrize("key", ["label", "shop", "a"])
def test_a_sorted_table_is_as_good_as_a_shuffled_one(table, key):
    train, test, shuffled = table
    model = load(*sorted_by(key, *train))
    assert model.n_seen == 5000 and score(model, *test) > shuffled - 0.01 > 0.9


BETWEEN = {
    "predicting": lambda model: model.predict_one({"a": 0.5, "shop": "s1"}) and None,
    "inspecting": lambda model: model.leader and None,
    "restarting": lambda model: from_bytes(to_bytes(model)),
    "copying": copy.deepcopy,
}


@pytest.mark.parametrize("key", ["label", "shop"])
@pytest.mark.parametrize("between", BETWEEN)
def test_calls_during_the_load_do_no_harm(table, key, between):
    train, test, shuffled = table
    model = load(*sorted_by(key, *train), BETWEEN[between], chunk=330)
    assert model.n_seen == 5000 and score(model, *test) > shuffled - 0.015


def test_the_loop_equals_the_batch_and_a_copy_loses_no_label(table):
    (X, y), (asked, _) = sorted_by("label", *table[0]), table[1]
    looped = Selector()
    for i, (x, label) in enumerate(zip(records(X), y)):
        looped.learn_one(x, label)
        looped = pickle.loads(pickle.dumps(looped)) if i == 3000 else looped
    assert looped.predict_proba_many(asked).equals(load(X, y).predict_proba_many(asked))


def test_partial_fit_in_chunks(table):
    (X, y), test, shuffled = sorted_by("label", *table[0]), table[1], table[2]
    model = SelectorClassifier()
    for start in range(0, len(y), 500):
        model.partial_fit(X[start : start + 500], y[start : start + 500])
    assert model.score(*test) > shuffled - 0.01


def test_a_table_longer_than_the_sample(table, monkeypatch):
    for budget in "RECENT", "LOADING_NARROW", "LOADING_WIDE":
        monkeypatch.setattr(history, budget, history.Budget(5000 if "LOAD" in budget else 500, 1e9))
    model = load(*sorted_by("label", *shops(30_000)))
    assert score(model, *table[1]) > table[2] - 0.01 and len(model._order.history) < 6000


def test_a_random_order_gives_the_model_of_test_then_train(table):
    (X, y), (asked, _), _ = table
    X = X.assign(street=[f"n{k}" for k in np.random.default_rng(0).integers(400, size=len(y))])
    tested = Selector()
    tested.predict_then_learn_many(X, y)
    assert load(X, y).predict_proba_many(asked).equals(tested.predict_proba_many(asked))


def test_a_saved_model_has_nothing_left_to_learn(table):
    loaded = from_bytes(to_bytes(load(*sorted_by("label", *table[0]))))
    runner, n = loaded._order.runner, loaded._order.runner.n
    loaded.predict_one({"a": 1.0})
    assert loaded._order.runner is runner and runner.n == n == 5000


@pytest.mark.parametrize("between", [None, BETWEEN["predicting"]], ids=["at once", "watched"])
@pytest.mark.parametrize("change", [1500, 7400])
@pytest.mark.parametrize("clock", [False, True])
def test_a_change_of_concept_is_followed_even_if_it_moves_the_class_shares(change, clock, between):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(9000, 3)), columns=["a", "b", "c"])
    y = (X["a"] > 0).where(X.index < change, X["a"] < -0.8)
    X = X.assign(time=1.7e9 + 60 * X.index) if clock else X
    assert score(load(X[:8000], y[:8000], between), X[8000:], y[8000:]) > 0.93


@pytest.mark.parametrize("predicted", [False, True])
def test_a_batch_with_one_class_last_leaves_the_risk_as_it_was(predicted):
    rng = np.random.default_rng(0)
    y = pd.Series(rng.random(9000) < 0.2)
    X = pd.DataFrame({"a": y + rng.normal(size=9000), "b": rng.normal(size=9000)})
    model, night = Selector(), y[6000:7000].sort_values(kind="stable")
    model.predict_then_learn_many(X[:6000], y[:6000])
    if predicted:
        model.predict_many(X[6000:7000])
    model.learn_many(X.loc[night.index], night)
    assert model.predict_proba_many(X[7000:])[True].mean() == pytest.approx(0.2, abs=0.06)


def test_a_few_rows_of_a_new_class_are_learned_at_once(table):
    (X, y), test, shuffled = table
    model, new = load(X, y), X[:200].assign(b=lambda rows: rows["b"] + 8)
    model.predict_one({})
    model.learn_many(new[:30], ["new"] * 30)
    assert (model.predict_many(new[30:]) == "new").mean() > 0.7
    assert score(model, *test) > shuffled - 0.02


def test_recent_labels_count_only_as_far_ahead_as_the_user_predicts():
    """Labels come in runs of about 20, which say nothing of a row 100 further on."""
    rng = np.random.default_rng(0)
    y = (np.cumsum(rng.random(6000) < 0.05) % 2).tolist()
    rows = [{"noise": value} for value in rng.random(6000).tolist()]

    def loss(delay):
        model, losses = Selector(classes=[0, 1]), []
        for i, x in enumerate(rows):
            losses.append(-np.log(model.predict_proba_one(x)[y[i]]))
            if i >= delay:
                model.learn_one(rows[i - delay], y[i - delay])
        return np.mean(losses[3000:])

    assert loss(0) < 0.3 and loss(100) < 0.73


@pytest.mark.parametrize("sampler", [imblearn.RandomOverSampler, imblearn.RandomUnderSampler])
def test_inside_rivers_samplers(sampler):
    rng = np.random.default_rng(1)
    y = rng.random(5000) < 0.03
    rows = [{"a": a, "b": b} for a, b in zip(1.5 * y + rng.normal(size=5000), rng.random(5000))]
    model = sampler(Selector(), {False: 0.5, True: 0.5}, seed=0)
    flagged = []
    for x, label in zip(rows, y.tolist()):
        flagged.append(bool(model.predict_one(x)))
        model.learn_one(x, label)
    assert np.array(flagged)[y].mean() > 0.55 and np.array(flagged)[~y].mean() < 0.35


def test_a_lone_learner_takes_rows_as_they_come():
    X, y = sorted_by("label", *shops(600))
    batch, tested = learners.Network(), learners.Network()
    batch.learn_many(X, y)
    one_by_one(tested, records(X), y)
    assert batch.predict_proba_many(X).equals(tested.predict_proba_many(X))


@pytest.mark.parametrize("key", ["label", "shop"])
def test_a_saved_run_answers_as_from_a_shuffled_file_and_resumes_exactly(table, key, tmp_path):
    (X, y), test, shuffled = sorted_by(key, *table[0]), table[1], table[2]

    def run(name, n_rows, *options):
        X.assign(y=y)[:n_rows].to_csv(tmp_path / "rows.csv", index=False)
        words = ["run", str(tmp_path / "rows.csv"), "--target", "y", "--save", str(tmp_path / name)]
        assert cli.main([*words, *options]) == 0
        return from_bytes((tmp_path / name).read_bytes())

    whole, _, resumed = run("whole", 5000), run("broken", 3100), run("broken", 5000, "--resume")
    assert score(Selector(prior=copy.deepcopy(whole)), *test) > shuffled - 0.02
    assert score(whole, *test) > shuffled - 0.01
    assert whole.predict_proba_many(test[0]).equals(resumed.predict_proba_many(test[0]))


def test_a_load_in_random_order_keeps_only_the_usual_sample(table, monkeypatch):
    monkeypatch.setattr(history, "SAMPLE", history.Budget(1000, 1 << 30))
    monkeypatch.setattr(history, "RECENT", history.Budget(500, 1 << 30))
    model = load(*table[0])
    assert score(model, *table[1]) == table[2] and len(model._order.history.stored.numbers) < 2000
    X, y = table[1]
    assert (one_by_one(model, records(X), y).argmax(axis=1) == y.factorize(True)[0]).mean() > 0.9
