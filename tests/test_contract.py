"""What every public classifier promises. A new learner is one line in MODELS."""

import datetime
import decimal
import functools
import itertools
import pickle
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import checks
from river.tree.utils import calculate_object_size

from streamsel import Selector, learners
from streamsel.tree import HoeffdingTreeClassifier
from tests.streams import accuracy, blobs, messy, one_by_one, records

MODELS = {
    # Early learners
    "vfi": learners.VFI,
    "naive_bayes": learners.NaiveBayes,
    "kernel": learners.KernelRidge,
    "linear": learners.SparseLinear,
    # Late learners
    "selective_bayes": functools.partial(learners.NaiveBayes, "modl", "modl", selective=True),
    "c45": learners.C45,
    "forest": learners.Forest,
    "booster": learners.Booster,
    "network": learners.Network,
    # Trees
    "tree": functools.partial(HoeffdingTreeClassifier, grace_period=50, tau=0.3),
    "tree of naive Bayes": functools.partial(
        HoeffdingTreeClassifier, learners.NaiveBayes(), grace_period=50, tau=0.3
    ),
    "tree of plug-ins": functools.partial(
        HoeffdingTreeClassifier,
        learners.NaiveBayes("equal_width"),
        adaptive=True,
        grace_period=50,
        tau=0.3,
    ),
    # Selectors
    "selector": Selector,
}


@pytest.fixture(params=MODELS)
def make(request):
    return MODELS[request.param]


def same(one, other):
    np.testing.assert_array_equal(np.asarray(one), np.asarray(other))


def score(model, rows, y):
    probabilities = one_by_one(model, rows, y)
    assert np.isfinite(probabilities).all()
    return accuracy(probabilities, y)


def test_rivers_checks(make):
    checks.check_estimator(make())


def test_rivers_counts_of_memory_are_of_the_model_alone(make):
    X, y = messy(200)
    model = make()
    one_by_one(model, records(X), y)
    for size in model._raw_memory_usage, calculate_object_size(model):
        assert 0.1 < size / len(pickle.dumps(model)) < 10


def test_any_cut_into_batches_changes_nothing(make):
    X, y = messy(1200)
    rng = np.random.default_rng(1)
    weights = rng.choice([0, 0.5, 1, 1, 1, 1, 1, 3], size=len(y))
    expected = one_by_one(make(), records(X), y, weights)
    same(make().predict_then_learn_many(X, y, weights), expected)
    model, looped = make(), make()
    cuts = [0, *sorted(rng.integers(len(y), size=20)), len(y)]
    for k, (start, stop) in enumerate(itertools.pairwise(cuts)):
        rows, piece = records(X[start:stop]), (X[start:stop], y[start:stop], weights[start:stop])
        if k % 4 == 0:
            model.predict_proba_many(X.tail(5))
            for x in records(X.tail(5)):
                looped.predict_one(x)
        if k % 3:
            model.learn_many(*piece)
            for example in zip(rows, *piece[1:]):
                looped.learn_one(*example)
        else:
            got = model.predict_then_learn_many(*piece)
            same(got.reindex(columns=sorted(set(piece[1])), fill_value=0.0).to_numpy().ravel(),
                 one_by_one(looped, rows, *piece[1:]).ravel())  # fmt: skip
    same(model.predict_proba_many(X), looped.predict_proba_many(X))


@pytest.mark.parametrize("row", [1, 7, 64, 290])
@pytest.mark.parametrize("label", [0, 1, 9])
def test_a_prediction_never_sees_its_label(make, row, label):
    X, y = blobs(300)
    edited = y.mask(y.index == row, label)
    before = make().predict_then_learn_many(X, y).reindex(columns=[0, 1, 9], fill_value=0.0)
    after = make().predict_then_learn_many(X, edited).reindex(columns=[0, 1, 9], fill_value=0.0)
    same(before[: row + 1], after[: row + 1])


def test_a_pickle_resumes_exactly(make):
    X, y = messy(900)
    model = make()
    one_by_one(model, records(X[:277]), y[:277])
    model.predict_one(records(X)[277])
    copy = pickle.loads(pickle.dumps(model))
    rest = records(X[277:]), y[277:]
    same(one_by_one(copy, *rest), one_by_one(model, *rest))


def test_predicting_registers_nothing_and_changes_no_answer(make):
    X, y = messy(300)
    model = make()
    model.learn_many(X[:80], y[:80])
    twin, before = pickle.loads(pickle.dumps(model)), model.predict_proba_many(X)
    model.predict_one({"new": 1, "colour": "new"})
    same(model.predict_proba_many(X), before)
    same(*(one.predict_then_learn_many(X[80:], y[80:]) for one in (model, twin)))


def test_a_dict_edited_between_predict_and_learn(make):
    X, y = blobs(100)
    edited, plain = make(), make()
    for x, label in zip(records(X), y):
        row = x | {"a": 99.0}
        edited.predict_one(row)
        row["a"] = x["a"]
        edited.learn_one(row, label)
        plain.learn_one(x, label)
    same(edited.predict_proba_many(X), plain.predict_proba_many(X))


def test_frames_and_arrays_agree(make):
    X, y = blobs(200)
    X["when"] = pd.date_range("2024-01-01", periods=200, freq="h")
    X["flag"] = X["a"] > 1
    X.index = X.index[::-1]
    expected = one_by_one(make(), records(X), y)
    got = make().predict_then_learn_many(X, y)
    assert got.index.equals(X.index)
    same(got, expected)
    got = make().predict_then_learn_many(pl.from_pandas(X), pl.Series(y))
    assert isinstance(got, pl.DataFrame)
    same(got.to_numpy(), expected)
    array = X[["a", "noise0"]].to_numpy()
    rows = [dict(enumerate(row)) for row in array]
    same(make().predict_then_learn_many(array, y.to_numpy()), one_by_one(make(), rows, y))


@pytest.mark.parametrize(
    "spell",
    [
        lambda v: "high" if v > 2 else "low",
        lambda v: v > 2,
        lambda v: "high" if v > 4 else v,
        lambda v: 1e9 + v / 1000,
        lambda v: v * 1e-12,
        lambda v: datetime.datetime(2024, 1, 1) + datetime.timedelta(seconds=v),
        lambda v: np.datetime64("2024-01-01") + np.timedelta64(int(v * 5), "D"),
    ],
    ids=["text", "bool", "mixed", "offset", "tiny", "datetime", "datetime64"],
)
def test_a_feature_is_used_however_it_is_spelled(make, spell):
    X, y = blobs(700)
    assert score(make(), [{"a": spell(v)} for v in X["a"]], y) > 0.9


@pytest.mark.parametrize("spell", [repr, np.float64, decimal.Decimal])
def test_spellings_of_a_number_are_that_number(make, spell):
    X, y = blobs(100)
    rows = [{"a": v} for v in X["a"]]
    same(one_by_one(make(), [{"a": spell(v)} for v in X["a"]], y), one_by_one(make(), rows, y))


def test_nominal_numbers_are_categories(make):
    X, y = blobs(200)
    codes = [{"colour": int(colour[1:])} for colour in X["colour"]]
    named = records(X[["colour"]])
    same(one_by_one(make(nominal=["colour"]), codes, y), one_by_one(make(), named, y))


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, pd.NaT, "", np.datetime64("NaT", "s")])
def test_all_missing_values_are_alike(make, missing):
    X, y = blobs(100)
    absent = [{k: v for k, v in x.items() if (i + len(k)) % 4} for i, x in enumerate(records(X))]
    marked = [dict.fromkeys([*X, "never"], missing) | x for x in absent]
    same(one_by_one(make(), marked, y), one_by_one(make(), absent, y))


@pytest.mark.parametrize("extreme", [np.inf, -np.inf, 1e300, 10**400], ids=lambda v: str(v)[:6])
@pytest.mark.parametrize("row", [0, 20])
def test_an_extreme_value_harms_nothing_later(make, extreme, row):
    X, y = blobs(700)
    rows = records(X[["a", "noise0"]])
    clean = score(make(), rows, y)
    rows[row]["a"] = extreme
    assert score(make(), rows, y) > clean - 0.04


def test_odd_rows_and_key_order(make):
    X, y = blobs(300)
    rows = [
        {} if i % 50 == 0 else {1: x["a"], ("t", 2): x["colour"], None: 5, f"k{i // 100}": 1.5}
        for i, x in enumerate(records(X))
    ]
    rng = random.Random(0)
    shuffled = [dict(rng.sample(list(x.items()), len(x))) for x in rows]
    same(one_by_one(make(), rows, y), one_by_one(make(), shuffled, y))


def test_an_id_in_every_row_costs_little(make):
    X, y = blobs(3000)
    clean = accuracy(make().predict_then_learn_many(X, y), y, 1000)
    X["id"] = [f"id-{i}" for i in range(len(X))]
    assert accuracy(make().predict_then_learn_many(X, y), y, 1000) > clean - 0.03


def test_any_labels_at_any_time(make):
    model = make()
    assert model.predict_proba_one({"a": 1}) == {}
    assert model.predict_one({"a": 1}) is None
    model.learn_many(np.zeros((2000, 1)), ["only"] * 2000)
    assert model.predict_proba_one({0: 0}) == {"only": 1.0}
    labels = [("a", 1), 2.5, frozenset([1])]
    for label in labels:
        model.learn_one({0: 1}, label)
    answer = model.predict_proba_one({0: 1})
    assert set(answer) == {"only", *labels}
    assert sum(answer.values()) == pytest.approx(1)


def test_declared_classes(make):
    model = make(classes=["z", "b", "m"])
    assert model.predict_proba_one({"a": 1}) == pytest.approx(dict.fromkeys("zbm", 1 / 3))
    model.learn_one({"a": 1}, "b")
    assert list(model.predict_proba_one({"a": 1})) == ["z", "b", "m"]


def test_weights_are_honoured(make):
    rng = np.random.default_rng(0)
    X, y = rng.integers(2, size=(600, 1)), rng.integers(2, size=600)
    answers = []
    # VFI has no class prior, so the weights must also differ within a class.
    for heavy in (0, 1):
        model = make()
        model.learn_many(X, y, np.where((y == heavy) & (X[:, 0] == 1), 5.0, 1.0))
        answers.append(model.predict_proba_one({0: 1})[1])
    assert answers[1] > answers[0] + 0.08


@pytest.mark.parametrize(
    ("x", "y", "w", "error", "cause"),
    [
        ({"new": 1, "basket": object()}, 0, 1, TypeError, "basket"),
        ({"a": {"b": b"bytes"}}, 0, 1, TypeError, "'a.b'"),
        ({"new": 1, "mail": "x" * 1_000_001}, 0, 1, ValueError, "'mail'.*limit"),
        ({"new": 1, "v": np.zeros(65_537)}, 0, 1, ValueError, "'v'.*limit"),
        ({"new": 1}, None, 1, ValueError, "label is missing"),
        ({"new": 1}, np.nan, 1, ValueError, "label is missing"),
        ({"new": 1}, "1", 1, ValueError, "another type"),
        ({"new": 1}, [1], 1, TypeError, "hashable"),
        ({"new": 1}, 5, -1, ValueError, "weight"),
        ({"new": 1}, 5, np.nan, ValueError, "weight"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(make, x, y, w, error, cause):
    model = make()
    model.learn_many(*blobs(40))
    before = pickle.dumps(model)
    with pytest.raises(error, match=cause):
        model.learn_one(x, y, w)
    with pytest.raises(error, match=cause):
        model.learn_many(pd.DataFrame([{"a": 1.0, "colour": "new"}, x]), [7, y], [1, w])
    model.learn_one({"new": "new"}, 7, w=0)
    assert pickle.dumps(model) == before


def test_a_continuous_target_is_refused(make):
    with pytest.raises(ValueError, match="continuous"):
        make().learn_many(np.zeros((2000, 1)), np.linspace(0, 1, 2000))
