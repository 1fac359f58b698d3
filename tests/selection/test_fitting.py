import numpy as np
import pytest
from scipy.optimize import minimize

from streamsel.compiling import lean_kernel
from streamsel.selection.fitting import TERM, trade


@lean_kernel
def trade_often(signals, terms, curvature):
    for _ in range(500):
        trade(signals, terms, curvature, len(terms))


@pytest.mark.parametrize("seed", range(4))
def test_trading_finds_the_best_weights_that_sum_to_one(seed):
    rng, terms = np.random.default_rng(seed), np.zeros(5, TERM)
    root = rng.normal(size=(12, 5))
    curvature, pull = root.T @ root, rng.normal(0, 5, 5)
    terms["weight"], terms["prior"], terms["stiffness"], terms["pull"] = 0.2, 0.2, 3, pull
    trade_often(np.zeros((1, 1)), terms, curvature)
    best = minimize(
        lambda w: w @ curvature @ w / 2 - pull @ w + 1.5 * ((w - 0.2) ** 2).sum(),
        np.full(5, 0.2),
        bounds=[(0, 1)] * 5,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-12,
    )
    np.testing.assert_allclose(terms["weight"], best.x, atol=1e-5)
