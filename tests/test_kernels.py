"""The default learners' kernels beside slow, obvious references."""

import numpy as np
import pytest
from scipy.special import softmax

from streamsel import learners
from streamsel.learners import kernel_ridge, network, scaling
from streamsel.learners.forest import growing
from streamsel.learners.scaling import measure, standardise
from streamsel.selection import mixing, weighing
from tests.streams import accuracy, blobs


def mixed(n, seed):
    """Columns: a category code, then numbers with gaps."""
    rng = np.random.default_rng(seed)
    y = np.append([0, 1, 2], rng.integers(3, size=n - 3))
    X = np.column_stack(
        [np.append([0, 1, 2], rng.integers(3, size=n - 3)), rng.normal(size=(n, 3))]
    )
    X[:, 1] += y
    X[3:, 2:][rng.random((n - 3, 2)) < 0.1] = np.nan
    return X, y, rng.uniform(0.5, 2, n)


@pytest.mark.parametrize("n", [5, 23, 90])
def test_kernel_ridge_is_the_direct_solution(n):
    X, y, w = mixed(n + 10, n)
    model = learners.KernelRidge(window=64, nominal=[0])
    model.learn_many(X[:n], y[:n], w[:n])
    (columns, *_, means), state = model._fit, model._state[0]
    kept = slice(n - state["kept"], n)

    def similarity(A, B):
        places = [
            np.nan_to_num(
                [
                    [standardise(v, c["centre"], c["gain"]) for v, c in zip(row[1:], columns[1:])]
                    for row in rows
                ]
            )
            for rows in (A, B)
        ]
        distance = np.abs(places[0][:, None] - places[1]).sum(axis=2)
        distance += kernel_ridge.CATEGORY_DISTANCE * (A[:, :1] != B[:, 0])
        return np.exp(-state["sharpness"] * distance)

    relative = w[:n] / (np.cumsum(w[:n]) / np.arange(1, n + 1))
    gram = similarity(X[kept], X[kept]) + np.diag(kernel_ridge.RIDGE / relative[kept])
    scores = means + similarity(X[n:], X[kept]) @ np.linalg.solve(gram, np.eye(3)[y[kept]] - means)
    expected = softmax((3.5 + 1.3 * np.log(3)) * scores, axis=1)
    np.testing.assert_allclose(model.predict_proba_many(X[n:]), expected, atol=1e-4)


def test_a_scale_is_the_mean_and_deviation_but_for_outliers():
    values = np.random.default_rng(0).uniform(5, 9, (100, 1))
    centre, gain = measure(values, 100, 0, np.empty(128))
    assert (centre, 1 / gain) == pytest.approx((values.mean(), values.std()))
    values[0] = 1e100
    assert 1 / measure(values, 100, 0, np.empty(128))[1] < 1.3 / gain


def test_quantiles_are_those_of_sorting():
    rng = np.random.default_rng(0)
    for size in range(1, 70):
        sample, tail = rng.integers(-3, size, size).astype(float), rng.integers(size // 2 + 1)
        assert scaling._quantiles(sample, tail) == tuple(np.sort(sample)[[tail, size // 2, ~tail]])


def leaf_of(nodes, row):
    at = nodes[0]["child"][growing.ROOT]
    while at >= 0:
        node = nodes[at]
        at = node["child"][int(node["low"] <= row[node["column"]] <= node["high"])]
    return ~at


def test_the_forest_averages_its_leaves_and_each_leaf_chains_its_own_rows():
    X, y, w = mixed(700, 0)
    model = learners.Forest(n_trees=4, window=256, nominal=[0])
    model.learn_many(X[:600], y[:600], w[:600])
    nodes, leaves, shares, gaps = model._trees
    votes = [[shares[t, leaf_of(nodes[t], row)] for t in range(4)] for row in X[600:]]
    np.testing.assert_allclose(model.predict_proba_many(X[600:]), np.mean(votes, 1), atol=1e-5)
    for t in range(4):
        for row in range(500, 600):
            leaf, gap = leaf_of(nodes[t], X[row]), int(gaps[t, row % 256])
            assert leaves[t, leaf]["newest"] > row
            assert leaf_of(nodes[t], X[row - gap]) == leaf or row - gap < 600 - 256


def test_the_network_is_its_matrices():
    X, y, _ = mixed(400, 1)
    model = learners.Network(nominal=[0])
    model.learn_many(X[:300], y[:300])
    columns, inputs, middle, outputs = model._layers
    signals = np.zeros((100, len(inputs)))
    signals[:, 0] = 1
    for signal, row in zip(signals, X[300:]):
        signal[columns[0]["first"] + int(row[0])] = 1
        for column, value in zip(columns[1:], row[1:]):
            level = 1.2 * standardise(value, column["centre"], column["gain"])
            signal[column["first"] + np.isnan(value)] = 1 if np.isnan(value) else level
    first = np.maximum(signals @ inputs, 0)
    first[:, 0] = 1
    top = first + np.maximum(first @ middle[: network.UNITS], 0)
    top[:, 0] = 1
    expected = softmax(top @ outputs[:3].T, axis=1)
    np.testing.assert_allclose(model.predict_proba_many(X[300:]), expected, atol=1e-4)


@pytest.mark.parametrize("make", [learners.Forest, learners.Network, learners.KernelRidge])
def test_each_learns_an_interaction(make):
    X = np.random.default_rng(0).normal(size=(3000, 3))
    y = X[:, 0] * X[:, 1] > 0
    assert accuracy(make().predict_then_learn_many(X, y), y, 500) > 0.9


@pytest.mark.parametrize("make", [learners.Forest, learners.Network, learners.KernelRidge])
def test_each_follows_a_reversal(make):
    X, y = blobs(12_000)
    y[10_000:] = 1 - y[10_000:]
    assert accuracy(make().predict_then_learn_many(X, y), y) > 0.85


def test_a_worth_is_what_the_best_fit_loses_without_that_term():
    rng = np.random.default_rng(0)
    root, pool = rng.normal(size=(20, 6)), np.zeros(6, mixing.TERM)
    pool["weight"], pool["stiffness"] = [0.5, 0, 0.2, 0.3, 0.1, -1], [1, 1, 1, np.inf, 1, 1]
    curvature, worths, free = root.T @ root, np.empty(4), [0, 2, 4, 5]
    weighing.find_worths(pool, curvature.copy(), worths)
    hessian = curvature[np.ix_(free, free)] + weighing.WORTH_STIFFNESS * np.eye(4)
    expected = pool["weight"][free] ** 2 / np.linalg.inv(hessian).diagonal()
    np.testing.assert_allclose(worths, [expected[0], 0, expected[1], 0])
