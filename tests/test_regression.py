import copy
import math
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import base, checks, linear_model, metrics, preprocessing, tree
from sklearn.linear_model import Ridge, SGDRegressor
from sklearn.neighbors import KNeighborsRegressor

import streamsel
from streamsel import RegressionSelector, learners, policies


def table(n, seed=0):
    """Rows, and a target of variance about 6 whose noise has a mean size of 0.24."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    return X, 2 * X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] ** 2 + rng.normal(0, 0.3, n)


def dicts(X):
    return [dict(enumerate(row)) for row in X.tolist()]


def errors(X, y, **settings):
    return abs(RegressionSelector(**settings).predict_then_learn_many(X, y) - y)


def test_it_is_a_regressor_that_answers_a_float_before_any_label():
    model = RegressionSelector()
    assert isinstance(model, base.Regressor) and not isinstance(model, base.Classifier)
    assert type(model.predict_one({"a": 1})) is float
    assert model.predict_interval_one({"a": 1}) == (-math.inf, math.inf)


def test_rivers_checks():
    checks.check_estimator(RegressionSelector())


@pytest.mark.parametrize("metric", ["mae", "rmse", metrics.R2(), metrics.SMAPE()], ids=str)
def test_rows_and_batches_agree_and_learn(metric):
    X, y = table(1500)
    model, one_by_one = RegressionSelector(metric=metric), []
    for x, target in zip(dicts(X), y):
        one_by_one.append(model.predict_one(x))
        model.learn_one(x, target)
    together = RegressionSelector(metric=metric).predict_then_learn_many(X, y)
    np.testing.assert_array_equal(one_by_one, together)
    assert abs(together - y)[-500:].mean() < 0.5


def test_curves_hold_the_errors_that_the_user_saw():
    X, y = table(256)
    model = RegressionSelector()
    seen = abs(model.predict_then_learn_many(X, y) - y)[128:]
    point = {
        metric: value
        for k, n, metric, value, _ in model._order.runner.scoreboard.records()
        if n == 256 and k == len(model.weights)
    }
    assert point == pytest.approx({"mae": seen.mean(), "rmse": np.sqrt((seen**2).mean())})


def test_answers_come_in_the_type_of_the_batch():
    X, y = table(50)
    frame, model = pd.DataFrame(X, np.arange(50) + 7, list("abcd")), RegressionSelector()
    assert model.predict_then_learn_many(frame, pd.Series(y)).index.equals(frame.index)
    lows, highs = model.predict_interval_many(pl.from_pandas(frame))
    assert isinstance(lows, pl.Series) and (lows < highs).all()


@pytest.mark.parametrize(("scale", "offset"), [(1e-60, 0), (1e60, 0), (1, 1e12), (-3, -50)])
def test_the_scale_and_offset_do_not_matter(scale, offset):
    X, y = table(2000)
    moved = errors(X, y * scale + offset)[20:].mean() / abs(scale)
    assert moved == pytest.approx(errors(X, y)[20:].mean(), rel=0.06)


@pytest.mark.parametrize("metric", ["mae", "rmse"])
@pytest.mark.parametrize("place", [0, 2, 10, 40, 1000])
@pytest.mark.parametrize("wild", [1e9, -1e300])
def test_one_wild_target_harms_nothing_later(place, wild, metric):
    X, y = table(2000)
    spoiled, after = y.copy(), slice(max(place + 1, 8), place + 1000)
    spoiled[place] = wild
    usual = errors(X, y, metric=metric)[after].mean()
    assert errors(X, spoiled, metric=metric)[after].mean() < 1.12 * usual


def test_a_trend_and_a_jump_are_followed():
    X, y = table(4000)
    previous_value = abs(np.diff(y)).mean()
    assert errors(X, y + 0.05 * np.arange(4000))[-1000:].mean() < 0.5 * previous_value
    for jump in (30, 300, 1e9):
        assert errors(X, y + jump * (np.arange(4000) > 1000))[1500:].mean() < 0.25 * previous_value


def test_mae_aims_at_the_median_and_rmse_at_the_mean():
    X, _ = table(6000)
    rng = np.random.default_rng(1)
    y = (rng.random(6000) < 0.2) * rng.lognormal(3, 1, 6000)
    median, mean = (
        RegressionSelector(metric=metric).predict_then_learn_many(X, y)[-2000:]
        for metric in ("mae", "rmse")
    )
    assert median.min() >= 0 and median.mean() < 0.1 * y.mean()
    assert mean.mean() == pytest.approx(y.mean(), rel=0.2)


def test_a_heavy_tail_is_learned():
    X, y = table(6000)
    y = np.exp(y / 2)
    assert errors(X, y)[-2000:].mean() < 0.6 * abs(y - np.median(y))[-2000:].mean()


def test_a_constant_is_predicted_exactly():
    X, _ = table(600)
    assert not errors(X, np.full(600, 0.1))[1:].any()


def test_recent_targets_count_only_if_allowed():
    X, y = table(3000)
    walk = y.cumsum() - y.mean() * np.arange(3000)
    noise = np.random.default_rng(2).normal(size=X.shape)
    allowed, forbidden = (errors(noise, walk, recent_labels=flag).mean() for flag in (True, False))
    assert allowed < 1.1 * abs(np.diff(walk)).mean() < forbidden


def test_numbers_of_any_type_are_alike():
    X, _ = table(6)
    given = ["1.5", " 2e1", Decimal("3.25"), np.float32(4), 5, True]
    plain = RegressionSelector().predict_then_learn_many(X, [1.5, 20, 3.25, 4, 5, 1.0])
    np.testing.assert_array_equal(RegressionSelector().predict_then_learn_many(X, given), plain)


@pytest.mark.parametrize("bad", [math.nan, math.inf, None, "", "abc", "inf", "1e999", [1], pd.NA])
def test_a_bad_target_is_refused_and_changes_nothing(bad):
    X, y = table(40)
    model = RegressionSelector()
    model.predict_then_learn_many(X, y)
    ticket = model.serve({0: 1.0})
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="target"):
        model.learn_one({"new": 1}, bad)
    with pytest.raises(ValueError, match="target"):
        model.learn_many(X[:2], [1.0, bad])
    with pytest.raises(ValueError, match="target"):
        model.feedback(ticket.id, bad)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("n", [500, 6000])
@pytest.mark.parametrize("key", ["target", "falling target", "feature"])
def test_a_sorted_table_is_learned_as_well_as_a_shuffled_one(key, n):
    (X, y), (others, truth) = table(n), table(1000, seed=1)

    def error(order):
        model = RegressionSelector()
        model.learn_many(X[order], y[order])
        return abs(model.predict_many(others) - truth).mean()

    keys = {"target": y, "falling target": -y, "feature": X[:, 0]}
    assert error(keys[key].argsort()) < 1.15 * error(np.arange(n))


def test_a_change_of_concept_in_a_load_is_followed():
    (X, y), (others, truth) = table(8000), table(500, seed=1)
    model = RegressionSelector()
    model.learn_many(X, np.where(np.arange(8000) < 5500, y, -y))
    assert abs(model.predict_many(others) + truth).mean() < 0.8


def test_late_targets_are_scored_by_what_was_served(tmp_path):
    X, y = table(1100)
    model, tickets = RegressionSelector(), []
    for i, x in enumerate(dicts(X)):
        tickets.append(model.serve(x))
        if i >= 50:
            model.feedback(tickets[i - 50].id, str(y[i - 50]))
    served = abs(np.array([ticket.prediction for ticket in tickets]) - y)[512:1024].mean()
    *_, mae, _ = model._order.runner.scoreboard.records()
    assert mae[1:4] == (1024, "mae", pytest.approx(served, rel=0.02)) and served < 0.6
    model.predict_interval_one({0: 1.0})
    model.save(tmp_path / "model")
    twins = model, streamsel.load(tmp_path / "model"), copy.deepcopy(model)
    for twin in twins:
        twin.feedback(tickets[-1].id, 3)
        twin.learn_many(X[:5], y[:5])
    assert len({twin.predict_interval_one({0: 0.5}) for twin in twins}) == 1


@pytest.mark.parametrize(
    "candidate",
    [
        preprocessing.StandardScaler() | linear_model.LinearRegression(),
        tree.HoeffdingTreeRegressor(grace_period=50),
        Ridge(),
        SGDRegressor(random_state=0),
        KNeighborsRegressor(),
        Ridge().fit(*table(100, seed=3)),
        SGDRegressor(random_state=0).fit(*table(100, seed=3)),
        learners.KernelRidge(),
        learners.Forest(),
        learners.Network(),
        learners.Booster(),
        learners.SparseLinear(),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.filterwarnings("error")
def test_any_regressor_is_a_candidate(candidate):
    X, y = table(1200)
    alone = errors(X, y, models=[candidate], policy=policies.Switch())
    assert alone[-400:].mean() < 0.7 * abs(y - y.mean()).mean()


def test_a_candidate_that_diverges_does_no_harm():
    X, y = table(1000)
    X[:, 3] *= 1e4
    both = errors(X, y, models=[learners.Forest(), linear_model.LinearRegression()])
    assert both[100:].mean() < 1.1 * errors(X, y, models=[learners.Forest()])[100:].mean()


def test_the_wrong_kind_of_model_or_metric_is_refused():
    for classifier in (learners.VFI(), linear_model.LogisticRegression()):
        with pytest.raises(TypeError, match="not a regressor"):
            RegressionSelector([classifier])
    with pytest.raises(TypeError, match="not a classifier"):
        streamsel.Selector([linear_model.LinearRegression()])
    for metric in ("accuracy", metrics.F1()):
        with pytest.raises(ValueError, match="regression metric"):
            RegressionSelector(metric=metric)


def test_words_and_ids_are_learned():
    rng = np.random.default_rng(0)
    worth, words = rng.normal(size=400), rng.integers(60, size=(4000, 5))
    texts = [" ".join(f"word{k}x" for k in row) for row in words]
    y = 1000 + 50 * worth[words].sum(axis=1)
    assert errors(texts, y)[-500:].mean() < 0.3 * y.std()
    users = rng.integers(400, size=6000)
    rows = [{"user": 1000 + 37 * user**2 % 90_001} for user in users.tolist()]
    assert errors(rows, worth[users])[-500:].mean() < 0.3


@pytest.mark.parametrize("level", [0.5, 0.9, 0.97])
def test_intervals_hold_their_level_under_drift_and_widen_on_hard_rows(level):
    X, y = table(4000)
    is_hard, is_late = X[:, 3] > 0, np.arange(4000) > 2000
    y = y + np.random.default_rng(1).normal(size=4000) * 3 * is_hard
    y = np.where(is_late, -3 * y, y)
    model, bounds = RegressionSelector(), []
    for x, target in zip(dicts(X), y):
        bounds.append(model.predict_interval_one(x, level))
        model.learn_one(x, target)
    lows, highs = np.transpose(bounds)
    held, widths = (lows <= y) & (y <= highs), (highs - lows)[1000:2000]
    assert held[~is_late].mean() == pytest.approx(level, abs=0.02)
    assert held[is_late].mean() == pytest.approx(level, abs=0.02)
    assert widths[is_hard[1000:2000]].mean() > 2 * widths[~is_hard[1000:2000]].mean()


def test_intervals_after_a_load_hold_new_rows_and_change_no_prediction():
    (X, y), (others, truth) = table(6000), table(3000, seed=1)
    model = RegressionSelector()
    model.learn_many(X, y)
    before = model.predict_many(others)
    lows, highs = model.predict_interval_many(others)
    assert 0.85 < ((lows <= truth) & (truth <= highs)).mean() < 0.95
    assert model.predict_interval_one(dicts(others)[0]) == (lows[0], highs[0])
    assert (model.predict_interval_many(others, 0.93)[1] > highs).all()
    np.testing.assert_array_equal(model.predict_many(others), before)
    with pytest.raises(ValueError, match="level"):
        model.predict_interval_one({}, 90)
