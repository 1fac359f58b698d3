"""Forecasts, on curves whose future is known. `benchmarks.forecasts` checks them on real ones."""

import numpy as np
import pytest

from streamsel import Curves
from tests.curves.test_table import SIZES, table


def truth(n):
    return 0.95 - 0.5 * np.asarray(n, float) ** -0.4


def curves(noise=0.0, runs=1, seed=0, sizes=SIZES[:7], metric="accuracy"):
    scores = 1 - truth(sizes) if metric == "log_loss" else truth(sizes)
    return Curves(table({"m": scores}, noise, runs, seed, metric, sizes=sizes))


@pytest.mark.parametrize("sizes", [SIZES[:7], np.arange(4, 129, 4)], ids=["powers", "steps"])
def test_a_power_law_is_followed_and_held(sizes):
    found = [curves(0.01, 20, seed, sizes).forecast(512).iloc[0] for seed in range(20)]
    errors = [abs(row["score"] - truth(512)) for row in found]
    assert np.mean(errors) < (truth(512) - truth(128)) / 4
    assert sum(row["low"] < truth(512) < row["high"] for row in found) >= 18
    assert max(row["high"] - row["low"] for row in found) < 0.08


def test_a_loss_mirrors_a_score():
    score, loss = (
        curves().forecast([64, 100, 999]),
        curves(metric="log_loss").forecast([64, 100, 999]),
    )
    assert score["score"][0] == pytest.approx(truth(64))
    np.testing.assert_allclose(1 - loss[["score", "high", "low"]], score[["score", "low", "high"]])


def test_doubt_grows_with_distance_noise_and_a_small_table():
    def width(curves, n):
        return np.ptp(curves.forecast(n)[["low", "high"]].to_numpy())

    assert width(curves(), 256) < width(curves(), 512) < width(curves(0.02, 5), 512)
    frame = curves().to_frame()
    assert width(Curves(frame.assign(rows=150)), 512) > 1.5 * width(curves(), 512)
    assert width(Curves(frame.assign(rows=900)), 512) == width(curves(), 512)


def test_perfect_flat_and_short_curves():
    found = Curves(table({"perfect": np.ones(10), "flat": np.full(10, 0.7)})).forecast(10**5)
    np.testing.assert_allclose(found["score"], [1, 0.7])
    assert found["high"].max() <= 1
    assert curves(sizes=SIZES[:2]).forecast(16)["score"].isna().all()


def test_labels_needed_inverts_the_forecast():
    past, near, far = (curves().labels_needed(goal).iloc[0] for goal in (truth(32), 0.9, 0.99))
    assert (past["verdict"], past["n"]) == ("reached", pytest.approx(32, abs=1))
    assert near["verdict"] == "within reach" and near["low"] < 316 < near["high"]
    assert curves().forecast(near["n"])["score"].item() == pytest.approx(0.9, abs=0.001)
    assert (far["verdict"], far["n"]) == ("out of reach", np.inf)


def test_the_best_size_against_brute_force():
    n = np.arange(2, 10**5)
    costs = n + 2 * 10_000 * (1 - truth(n))
    best = curves().best_size(label_cost=1, error_cost=2, predictions=10_000).iloc[0]
    assert best["low"] < n[costs.argmin()] < best["high"]
    assert best["cost"] == pytest.approx(costs.min(), rel=0.05)
    assert curves().best_size(1000, 1, 10, owned=150)["n"].item() == 150


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda: curves().forecast(0), "n must be"),
        (lambda: curves().forecast(10**9), "1,024 times"),
        (lambda: curves().forecast(512, level=90), "level"),
        (lambda: curves().labels_needed(90), "not a possible accuracy"),
        (lambda: curves().best_size(-1, 1, 1), "not negative"),
        (lambda: curves(metric="roc_auc").best_size(1, 1, 1), "needs accuracy"),
        (lambda: curves(metric="Cost").forecast(512), "no known best"),
    ],
)
def test_bad_questions_are_explained(ask, cause):
    with pytest.raises(ValueError, match=cause):
        ask()
