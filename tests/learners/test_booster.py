"""The booster's kernels against slow references, and what it promises as a whole."""

import numpy as np
import pandas as pd
import pytest

from streamsel.compiling import lean_kernel
from streamsel.compiling.lanes import load, store
from streamsel.learners import Booster
from streamsel.learners.booster import growing, loss, streaming, trees
from streamsel.learners.numerics import LANES
from tests.streams import accuracy, blobs, messy


def checkers(n, seed=0, squares=4):
    X = np.random.default_rng(seed).random((n, 3))
    return X, (squares * X[:, :2]).astype(int).sum(axis=1) % 2


def log_loss(model, X, y):
    return -np.log(np.asarray(model.predict_proba_many(X))[np.arange(len(y)), y] + 1e-3).mean()


def softmax(scores):
    return np.exp(scores) / np.exp(scores).sum()


def slow_leaves(model, row):
    ensemble, reached = model._ensemble, []
    for t in range(min(model._state["planted"].item(), model.n_trees)):
        at = ensemble.trees["root"][t]
        while at >= 0:
            node = ensemble.nodes[t, at]
            at = node["child"][int(node["low"] <= row[node["column"]] <= node["high"])]
        reached.append(~at)
    return reached


def slow_scores(model, row, n_classes):
    ensemble, lasting, recent = model._ensemble, 0.0, 0.0
    weights = ensemble.terms["weight"]
    for t, leaf in enumerate(slow_leaves(model, row)):
        values = ensemble.leaves[t, leaf, trees.VALUE, :n_classes]
        lasting += weights[t % trees.N_FAMILIES] * ensemble.trees["scale"][t] * values
        recent += ensemble.recent[t, leaf, :n_classes] / model.n_trees
    return lasting + weights[trees.RECENT] * trees.RECENT_SCALE * recent


@pytest.mark.parametrize("n_classes", [2, 11])
def test_predictions_equal_a_plain_walk(n_classes):
    X, y = blobs(1500, classes=n_classes)
    X = X.drop(columns="colour").to_numpy(copy=True)
    X[3::7, 0] = np.nan
    model = Booster(n_trees=7, classes=range(n_classes))
    model.learn_many(X, y)
    expected = [softmax(slow_scores(model, row, n_classes)) for row in X[:50]]
    np.testing.assert_allclose(model.predict_proba_many(X[:50]), expected, atol=1e-5)


def test_a_young_leaf_follows_adagrad():
    labels = np.random.default_rng(0).integers(3, size=100)
    model = Booster(classes=range(3))
    values, squares = np.zeros(3), np.zeros(3)
    for label in labels:
        weight = model._ensemble.terms["weight"][0]
        residuals = np.eye(3)[label] - softmax(weight * values)
        squares += residuals**2
        values += trees.LEARNING_RATE * residuals / np.sqrt(squares + trees.FIRST_SQUARES)
        model.learn_one({"a": 1.0}, label)
    np.testing.assert_allclose(model._ensemble.leaves[0, 0, :, :3], [values, squares], atol=1e-4)


def test_remembered_leaves_are_those_of_a_new_walk():
    X, y = checkers(3000)
    model = Booster(n_trees=6, window=512)
    model.learn_many(X, y)
    planted = model._state["planted"].item()
    n_checked = 0
    for slot, row in enumerate(model.kept_rows()):
        walked = slow_leaves(model, row)
        for number in range(planted - model.n_trees + 1, model._visits["planted"][slot]):
            assert model._reached[slot, number % model.n_trees] == walked[number % model.n_trees]
            n_checked += 1
    assert n_checked > 1000


@lean_kernel
def gains_of(values, rows, lows, highs, gradient, hessian, out):
    ends = load(lows, 0, LANES, 0), load(highs, 0, LANES, 0)
    store(out, 0, growing.score_cuts(values, rows, 0, ends[0], ends[1], gradient, hessian))


def test_gains_of_cuts():
    rng = np.random.default_rng(0)
    values = rng.choice([0, 1, 2, 3, np.nan], size=(60, 1))
    rows = np.zeros(60, growing.PROJECTED)
    rows["slot"], rows["gradient"], rows["hessian"] = range(60), rng.normal(size=60), rng.random(60)
    lows = np.array([-np.inf] * 4 + [1, 2, 3, -np.inf])
    highs = np.array([0, 1, 2, np.inf, 1, 2, 3, np.nan])

    def fit(side):
        return rows["gradient"][side].sum() ** 2 / (rows["hessian"][side].sum() + growing.RIDGE)

    sides = ((low <= values[:, 0]) & (values[:, 0] <= high) for low, high in zip(lows, highs))
    expected = [fit(side) + fit(~side) - fit(slice(None)) for side in sides]
    gains = np.empty(LANES, np.float32)
    totals = float(rows["gradient"].sum()), float(rows["hessian"].sum())
    gains_of(values, rows, lows, highs, *totals, gains)
    np.testing.assert_allclose(gains, expected, atol=1e-4)


def test_a_label_and_its_rival_stand_for_all_residuals():
    prediction, residuals, mean = np.array([0.1, 0.4, 0.2, 0.3]), np.zeros(4), np.zeros(4)
    error = loss.find_residuals((), prediction, 2, 1.0, residuals)
    for chance in (np.arange(800) + 0.5) / 800:
        mean += error * (np.eye(4)[2] - np.eye(4)[loss.draw_rival(prediction, 2, chance)]) / 800
    np.testing.assert_allclose(mean, residuals, atol=1e-9)


def test_it_keeps_improving_after_its_window_is_full():
    X, y = checkers(24_000, squares=6)
    model, losses = Booster(window=4096), []
    for rows in slice(2000), slice(2000, 8000), slice(8000, None):
        model.learn_many(X[rows], y[rows])
        losses.append(log_loss(model, *checkers(2000, seed=1, squares=6)))
    assert losses[0] > 1.3 * losses[1] > 1.3**2 * losses[2]


def test_it_recovers_from_a_change_and_sees_none_in_noise():
    X, y = checkers(14_000, squares=2)
    y = np.where(np.random.default_rng(1).random(len(y)) < 0.1, 1 - y, y)
    model = Booster()
    model.learn_many(X[:12_000], y[:12_000])
    assert model._state["first_row"] == 0
    X, y = X[12_000:], 1 - y[12_000:]
    assert accuracy(model.predict_then_learn_many(X, y), y, 500) > 0.84


def test_being_missing_and_categories_are_evidence():
    rng = np.random.default_rng(0)
    shops, missing = rng.integers(20, size=4000), rng.random(4000) < 0.5
    X = pd.DataFrame({"shop": shops, "a": np.where(missing, np.nan, rng.normal(size=4000))})
    y = (shops % 3 == 0) ^ missing
    assert accuracy(Booster(nominal=["shop"]).predict_then_learn_many(X, y), y) > 0.98


@pytest.mark.parametrize("row", [0, 50, 1000])
def test_a_huge_weight_harms_nothing(row):
    X, y = checkers(3000, squares=3)
    clean, heavy = Booster(), Booster()
    clean.learn_many(X, y)
    heavy.learn_many(X, y, np.where(np.arange(3000) == row, 1e9, 1.0))
    test = checkers(1000, seed=1, squares=3)
    assert log_loss(heavy, *test) < log_loss(clean, *test) + 0.1


def test_a_large_tree_grows_over_many_rows():
    X, y = checkers(8000, squares=12)
    model = Booster()
    model.learn_many(X[:7000], y[:7000])
    sizes = []
    for row in range(7000, 8000):
        model.learn_many(X[row : row + 1], y[row : row + 1])
        sizes.append(model._state["n_buds"].item())
    assert max(sizes) > 64
    assert np.diff(sizes).max() < max(sizes) / 2


def test_memory_is_bounded_when_classes_and_columns_come_late():
    rng = np.random.default_rng(0)
    model = Booster()
    model.learn_many(*checkers(3000))
    y = np.arange(1500) % 1024
    model.learn_many(rng.random((1500, 2000)), y)
    assert model._raw_memory_usage < 20e6
    assert sum(model.predict_proba_one({0: 0.5}).values()) == pytest.approx(1)


def test_many_classes_are_learned():
    y = np.random.default_rng(0).integers(200, size=8000)
    X = np.column_stack([y % 15, y // 15])
    assert accuracy(Booster(classes=range(200)).predict_then_learn_many(X, y), y) > 0.9


def test_a_young_booster_is_light():
    model = Booster()
    model.learn_many(*messy(100))
    assert model._state["planted"] == 1 and streaming.FIRST_TREE > 100
    assert model._raw_memory_usage < 30_000


@pytest.mark.parametrize("setting", [{"n_trees": 2}, {"window": 1000}, {"window": 8}])
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        Booster(**setting)
