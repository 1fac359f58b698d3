"""Explanations are checked on streams whose true causes are known."""

import copy
import datetime
import itertools
import math

import numpy as np
import pandas as pd
import pytest
from river import compose, feature_extraction, linear_model, naive_bayes, preprocessing
from sklearn.ensemble import ExtraTreesClassifier

from streamsel import RegressionSelector, Selector, learners
from streamsel.rows import text
from streamsel.saving import from_bytes, to_bytes
from streamsel.serving.explaining import examples, explainer
from streamsel.serving.explaining.shapley import Plan, shapley_values
from tests.saving.record import stream
from tests.saving.test_released_samples import SAMPLES, opened

FILLER = [
    "the",
    "a",
    "my",
    "order",
    "today",
    "please",
    "shop",
    "we",
    "it",
    "was",
    "with",
    "and",
    "for",
    "this",
    "that",
    "have",
]
RULES = {
    "sum": lambda X: X.x3 + X.x7 > 0,
    "xor": lambda X: X.x3 * X.x7 > 0,
    "either": lambda X: (X.x3 > 1) | (X.x7 > 1),
}


def table(n_rows, n_features=20, seed=0):
    values = np.random.default_rng(seed).normal(size=(n_rows, n_features))
    return pd.DataFrame(values).add_prefix("x")


def trained(X, y, **settings):
    model = Selector(**settings)
    model.learn_many(X, y)
    return model


def top(pushes, count):
    return set(list(pushes)[:count])


def messages(n_rows, seed=0):
    random = np.random.default_rng(seed)
    y = random.random(n_rows) < 0.4
    words = [[*random.choice(FILLER, 7), "Refund" if label else "hello"] for label in y]
    return [" ".join(random.permutation(some)) for some in words], y


def exact_values(game, n_parts):
    values = np.zeros(n_parts)
    for order in itertools.permutations(range(n_parts)):
        held = np.zeros((1, n_parts), bool)
        for part in order:
            before = game(held).item()
            held[0, part] = True
            values[part] += game(held).item() - before
    return values / math.factorial(n_parts)


@pytest.mark.parametrize(("triple", "error"), [(0, 1e-12), (1, 0.1)])
def test_estimates_are_exact_for_pairs_and_close_beyond(triple, error):
    def game(held):
        return 2.0 * held[:, 0] - 3 * held[:, 1] * held[:, 2] + triple * held[:, 2:].all(axis=1)

    answer = game(np.ones((1, 5), bool)).item()
    values = shapley_values(lambda _, held: game(held), Plan.within(5, 2048), answer)
    assert values == pytest.approx(exact_values(game, 5), abs=error)


def test_a_few_causes_among_thousands_are_found_within_the_budget():
    weights, asked = np.zeros(5000), []
    weights[[17, 2500, 4999]] = 3, -2, 1

    def ask(_, held):
        asked.append(len(held))
        return held @ weights

    values = shapley_values(ask, Plan.within(5000, 2048), weights.sum())
    assert values == pytest.approx(weights, abs=0.01)
    assert sum(asked) <= 2048


@pytest.mark.parametrize("rule", RULES)
def test_the_true_causes_come_first(rule):
    X = table(4000)
    model = trained(X, RULES[rule](X))
    assert model.importances["x3"] + model.importances["x7"] > 0.85
    assert sum(model.importances.values()) == pytest.approx(1)
    for x in table(20, seed=1).assign(x3=1.6, x7=1.6).to_dict("records"):
        why = model.explain_one(x)
        assert why.prediction is model.predict_one(x) is True
        assert why.value == pytest.approx(model.predict_proba_one(x)[True])
        assert top(why.reasons(), 2) == {"x3", "x7"}
        assert why.contributions.keys() == x.keys()


def test_a_cause_that_speaks_against_the_prediction_is_negative():
    X = table(3000, 8)
    model = trained(X, np.where(RULES["sum"](X), "yes", "no"))
    why = model.explain_one(dict.fromkeys(X, 0.0) | {"x3": -2.0, "x7": 1.0, "unknown": 5})
    assert why.prediction == "no"
    assert why.contributions["x3"] > 0.3 > -0.05 > why.contributions["x7"]
    assert why.contributions["unknown"] == 0
    assert why.baseline == pytest.approx(0.5, abs=0.15)


def test_the_cause_of_a_rare_class_is_found():
    X = table(6000, 8)
    assert top(trained(X, X.x3 > 2.3).importances, 1) == {"x3"}


def test_importances_follow_a_drift():
    X = table(14_000, 8)
    model = Selector()
    model.predict_then_learn_many(X, np.where(X.index < 7000, X.x3, X.x7) > 0)
    assert model.importances["x7"] > 0.7


@pytest.mark.parametrize(
    "models",
    [
        [preprocessing.StandardScaler() | linear_model.LogisticRegression()],
        [naive_bayes.GaussianNB(), learners.Forest()],
        [ExtraTreesClassifier(10, random_state=0)],
    ],
)
@pytest.mark.filterwarnings("error:candidate")
def test_any_candidates_are_explained(models):
    X = table(600, 8)
    model = trained(X, RULES["sum"](X), models=models)
    why = model.explain_one(dict.fromkeys(X, 0.0) | {"x3": 1.5, "x7": 1.5})
    assert top(why.reasons(), 2) == top(model.importances, 2) == {"x3", "x7"}


@pytest.mark.parametrize("cause", ["sent", "vector", "user", "colour", "note"])
def test_made_columns_count_as_the_feature_that_they_came_from(cause):
    random, rows, y = np.random.default_rng(0), [], []
    for _ in range(1500):
        flags = dict(zip(["sent", "vector", "user", "colour", "note"], random.random(5) < 0.5))
        day = datetime.datetime(2024, 1, 1) + datetime.timedelta(int(random.integers(300)))
        row = {
            "sent": day.replace(hour=20 if flags["sent"] else 8),
            "vector": [random.normal(), flags["vector"] + 0.0],
            "user": {"age": 20 + 30 * int(flags["user"]), "height": random.normal()},
            "colour": "red" if flags["colour"] else "blue",
        }
        rows.append(row | ({"note": 1.0} if flags["note"] else {}))
        y.append(bool(flags[cause]))
    model = trained(rows, y)
    assert model.importances.keys() == flags.keys()
    assert model.importances[cause] > 0.8
    for x in rows[:10]:
        assert top(model.explain_one(x).reasons(), 1) == {cause}


def test_ids_beyond_the_codes_are_explained():
    random = np.random.default_rng(0)
    users = random.integers(900, size=12_000)
    X = table(len(users), 3).assign(user=[f"u{user}" for user in users])
    model = trained(X, users % 2)
    late = X[~X.user.isin(model._encoder.codes["user"])]
    for x in late[:10].to_dict("records"):
        assert top(model.explain_one(x).reasons(), 1) == {"user"}


@pytest.mark.parametrize(
    "models", [None, [feature_extraction.BagOfWords() | naive_bayes.MultinomialNB()]]
)
def test_a_text_is_explained_by_its_words(models):
    model = trained(*messages(300), models=models)
    why = model.explain_one("Please, a REFUND for my order: a refund")
    assert top(why.reasons(), 1) == {"refund"}
    assert why.contributions.keys() == {"please", ",", "a", "refund", "for", "my", "order", ":"}
    assert top(model.importances, 2) == {"refund", "hello"}


@pytest.mark.parametrize("one_by_one", [False, True])
def test_words_and_tags_are_told_apart_by_their_feature(one_by_one):
    (subjects, y), (bodies, _) = messages(600), messages(600, seed=1)
    X = table(600, 2).assign(subject=subjects, body=bodies, tags=[["new", "web"]] * 600)
    model = Selector() if one_by_one else trained(X, y)
    for x, label in zip(X.to_dict("records"), y) if one_by_one else ():
        model.learn_one(x, label)
    why = model.explain_one(X[y].iloc[0].to_dict())
    assert top(why.reasons(), 1) == {"subject: refund"}
    assert {"tags: web", "x0"} < why.contributions.keys()
    assert model.importances.keys() == set(X)
    assert model.importances["subject"] > 0.6
    assert from_bytes(to_bytes(model)).importances == model.importances


def test_sparse_features_are_named():
    random = np.random.default_rng(0)
    y = random.random(1500) < 0.5
    rows = [{f"w{k}": 1 for k in random.integers(3000, size=12)} for _ in y]
    for row in itertools.compress(rows[100:], y[100:]):
        row["cause"] = 1
    model = trained(rows, y)
    why = model.explain_one(x := rows[0] | {"cause": 1})
    assert why.contributions.keys() == x.keys()
    assert top(why.reasons(), 1) == top(model.importances, 1) == {"cause"}


def test_a_long_text_takes_a_bounded_number_of_answers(monkeypatch):
    model, asked, answers = trained(*messages(300)), [], explainer.Explainer._answers
    monkeypatch.setattr(
        explainer.Explainer,
        "_answers",
        lambda *given: asked.append(len(given[1])) or answers(*given),
    )
    why = model.explain_one(" ".join([*(f"x{k}" for k in range(3000)), "refund"]))
    assert len(why.contributions) == 3001
    assert sum(asked) <= 2 * explainer.FEWEST_ANSWERS


def test_words_are_those_that_the_encoder_finds():
    value = "naïve £5, हिन्दी 猫だ it's"
    words = [value[start:stop] for start, stop in text.word_spans(text.code_points(value))]
    assert words == ["naïve", "£", "5", ",", "हिन्दी", "猫", "だ", "it", "'", "s"]
    assert text.word_spans(text.code_points("")) == []


def test_the_sample_of_raw_rows_is_even_and_bounded():
    sample = examples.Examples()
    sample.offer(100_000, lambda kept: [{"n": n, "text": "a" * 3000} for n in kept])
    numbers = [row["n"] for row in sample.rows.values()]
    assert len(numbers) == examples.MOST_ROWS
    assert np.quantile(numbers, [0.25, 0.75]) == pytest.approx([25_000, 75_000], abs=8000)
    assert {len(row["text"]) for row in sample.rows.values()} == {examples.MOST_CHARACTERS}


def test_explaining_repeats_itself_and_changes_nothing():
    texts, y = messages(400)
    rows = table(400, 3).assign(text=texts).to_dict("records")
    asked, left_alone = Selector(), Selector()
    for i, (x, label) in enumerate(zip(rows, y)):
        assert asked.predict_proba_one(x) == left_alone.predict_proba_one(x)
        if i % 9 == 0:
            assert asked.explain_one(rows[0] | {"new": "a"}) == asked.explain_one(
                rows[0] | {"new": "a"}
            )
        asked.learn_one(x, label)
        left_alone.learn_one(x, label)
    before = to_bytes(asked)
    assert asked.importances == copy.deepcopy(asked).importances
    assert asked.explain_one(rows[1]) == from_bytes(before).explain_one(rows[1])
    assert to_bytes(asked) == before


@pytest.mark.parametrize(
    "name", ["selector-old", "selector-young", "river-candidate", "scikit-learn-candidates"]
)
@pytest.mark.filterwarnings("error:candidate")
def test_a_model_from_the_first_release_is_explained(name, tmp_path):
    model, facts = opened(f"0.1.0/{name}", tmp_path), SAMPLES[f"0.1.0/{name}"]
    X, _ = stream(5, facts["seen"], facts["plain"])
    for x in X.to_dict("records"):
        why = model.explain_one(x)
        assert why.prediction == model.predict_one(x)
        assert why.contributions.keys() == x.keys()
        assert any(why.contributions.values())
    assert model.importances.keys() == set(X)


def test_a_new_model_has_nothing_to_explain():
    assert Selector().explain_one({"a": 1}).contributions == Selector().importances == {}
    assert "not seen a label" in Selector().debug_one({"a": 1})
    assert Selector(classes=["a", "b"]).explain_one({"a": 1}).contributions == {"a": 0}
    with pytest.raises(TypeError, match="must be a dict"):
        Selector().explain_one([1, 2])


def test_a_river_pipeline_prints_the_explanation():
    X = table(300, 8)
    pipeline = compose.Discard("x0") | Selector()
    for x in X.to_dict("records"):
        pipeline.learn_one(x, x["x3"] > 0)
    lines = pipeline.debug_one(x | {"x3": 2.0}).splitlines()
    start = next(i for i, line in enumerate(lines) if line.startswith("a typical row"))
    assert lines[start + 1].split()[0] == "x3"
    assert lines[start + 8].startswith("probability of True")


def test_a_number_is_explained_in_its_own_unit():
    X, model = table(4000), RegressionSelector()
    assert model.explain_one({"x3": 1.0}).prediction == 0
    model.learn_many(X, 5000 + 300 * X.x3 - 100 * X.x7)
    why = model.explain_one(x := dict.fromkeys(X, 0.3) | {"x3": 1.0, "x7": 1.5})
    assert why.prediction == why.value == pytest.approx(model.predict_one(x))
    assert why.reasons(2) == pytest.approx({"x3": 300, "x7": -150}, abs=50)
    assert why.baseline == pytest.approx(5000, abs=60)
    assert [model.importances["x3"], model.importances["x7"]] == pytest.approx(
        [0.75, 0.25], abs=0.1
    )
    assert model.debug_one(x).splitlines()[-1].startswith("prediction")


def test_the_class_that_costs_choose_is_explained():
    X = table(3000, 4)
    model = trained(X, X.x3 + table(3000, 1, seed=1).x0 > 0, costs={True: 20})
    why = model.explain_one(x := dict.fromkeys(X, 0.0) | {"x3": -0.8})
    assert why.prediction is model.predict_one(x) is True
    assert why.value < 0.5 and why.contributions["x3"] < 0
