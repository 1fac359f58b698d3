"""VFI and naive Bayes on a stream: exact at first, bounded and close to exact later."""

import itertools
import pickle

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from streamsel import learners
from tests.streams import accuracy, blobs, messy, one_by_one, records

both = pytest.mark.parametrize("kind", [learners.VFI, learners.NaiveBayes])


def test_vfi_by_hand():
    model = learners.VFI()
    model.learn_many(np.array([[1], [2], [3], [2.5], [5]]), list("aaabb"))
    answers = model.predict_proba_many(np.array([[0], [1.5], [2.5], [2.7], [9]]))
    np.testing.assert_allclose(answers[:, 0], [1, 2 / 3, 4 / 7, 0.4, 0])


@pytest.mark.parametrize("n", [100, 1280])
def test_equal_frequency_against_quantiles(n):
    X, y = blobs(n + 50, classes=3)
    X, y = X.drop(columns="colour").to_numpy(), y.to_numpy()
    expected = np.tile(np.bincount(y[:n]) + 1.0, (50, 1))
    for column in X.T:
        ordered = np.sort(column[:n])
        cuts = (ordered[n // 10 :: n // 10] + ordered[n // 10 - 1 : -1 : n // 10]) / 2
        bins, counts = np.searchsorted(cuts, column), np.ones((10, 3))
        np.add.at(counts, (bins[:n], y[:n]), 1)
        expected *= (counts / counts.sum(axis=0))[bins[n:]]
    model = learners.NaiveBayes()
    model.learn_many(X[:n], y[:n])
    expected /= expected.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.predict_proba_many(X[n:]), expected)


@both
def test_a_weight_is_as_many_copies(kind):
    X, y = blobs(60)
    weights = np.random.default_rng(0).integers(1, 4, size=60)
    weighted, copied = kind(), kind()
    weighted.learn_many(X, y, weights)
    copied.learn_many(X.loc[X.index.repeat(weights)], y.repeat(weights))
    np.testing.assert_allclose(weighted.predict_proba_many(X), copied.predict_proba_many(X))


@both
def test_every_row_counts_between_redraws(kind):
    model = kind()
    model.learn_many(*blobs(3100))
    before = model.predict_proba_one({"a": 2.0})[1]
    model.learn_one({"a": 2.0}, 1)
    assert model.predict_proba_one({"a": 2.0})[1] > before


@both
def test_a_small_window_stays_small_and_close_to_the_batch_model(kind):
    X, y = blobs(16_384)
    small, whole = kind(window=256), kind(window=len(y))
    for model in small, whole:
        model.learn_many(X, y)
    assert len(pickle.dumps(small)) < 20_000
    test, truth = blobs(5000, seed=1)
    scores = [roc_auc_score(truth, model.predict_proba_many(test)[1]) for model in (small, whole)]
    assert scores[0] > scores[1] - 0.005
    starts, _, counts, totals = small._histograms
    for start, stop in itertools.pairwise(starts):  # No weight is lost on the way.
        np.testing.assert_allclose(counts[start:stop].sum(axis=0), totals)


@both
def test_a_feature_that_comes_long_after_the_window_is_full(kind):
    X, y = blobs(11_000)
    X["a"] = X["a"].mask(X.index < 9000)
    answers = kind(window=256).predict_then_learn_many(X[["a", "noise0"]], y)
    assert accuracy(answers, y, last=500) > 0.85


@pytest.mark.parametrize(
    "model",
    [
        learners.VFI(weight_by_confidence=True, window=256),
        learners.NaiveBayes("equal_width", smoothing=None, window=300),
        learners.NaiveBayes("gaussian", "modl", selective=True, missing="impute", window=256),
        learners.NaiveBayes("mdl", missing="impute", unseen="smooth", window=256),
        learners.NaiveBayes("modl", "modl", missing="skip", window=256),
    ],
    ids=["vfi", "width", "gaussian", "mdl", "modl"],
)
def test_batches_equal_single_rows_past_the_window(model):
    X, y = messy(1100)
    X.loc[5, "a"] = np.inf
    single, batch = model.clone(), model.clone()
    assert accuracy(one_by_one(single, records(X), y), y) > 0.8
    batch.learn_many(X, y)
    np.testing.assert_array_equal(single.predict_proba_many(X), batch.predict_proba_many(X))


@both
def test_a_thousand_classes(kind):
    y = np.arange(3000) % 1000
    X = np.c_[y, -y] + np.random.default_rng(0).normal(size=(3000, 2))
    model = kind(classes=range(1000))
    model.learn_many(X, y)
    assert np.abs(model.predict_many(X) - y).mean() < 100
    assert len(pickle.dumps(model)) < 2e6


@both
def test_thousands_of_features_do_not_underflow(kind):
    y = np.arange(120) % 2
    X = y[:, None] + np.random.default_rng(0).normal(size=(120, 3000))
    model = kind()
    model.learn_many(X[:100], y[:100])
    np.testing.assert_array_equal(model.predict_many(X[100:]), y[100:])


@pytest.mark.parametrize(
    "setting", [{"numeric": "kde"}, {"grouping": None}, {"smoothing": 0}, {"window": 10}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        learners.NaiveBayes(**setting)
