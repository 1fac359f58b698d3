"""The default learners' kernels beside slow, obvious references."""

from functools import partial

import numpy as np
import pytest
from scipy.special import softmax

from streamsel import learners
from streamsel.compiling import lean_kernel
from streamsel.learners import kernel_ridge, network, ridge_outputs, scaling
from streamsel.learners.forest import cuts, growing
from streamsel.learners.numerics import new_state
from streamsel.learners.scaling import measure, standardise
from streamsel.learners.target import to_gradient
from streamsel.learners.window import WINDOW_BYTES, Rows
from streamsel.selection import fitting, weighing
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
    (columns, *_, means), state = model._solution, model._state[0]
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
    gram = similarity(X[kept], X[kept]) + np.diag(ridge_outputs.RIDGE / relative[kept])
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


@lean_kernel
def choose_cut(states, window, levels, slots, search, nodes):
    return cuts.choose_cut(states[0], window, levels, slots, search, nodes[0])


def gini_purity(inside, y, w):
    sides = [np.bincount(y[side], w[side]) for side in (inside, ~inside) if side.any()]
    return sum((weights**2).sum() / weights.sum() for weights in sides)


@pytest.mark.parametrize("seed", range(20))
def test_the_chosen_cut_is_the_purest_of_those_drawn(seed):
    # So many columns draw one cut for each lane, and so few rows are all in the sample.
    parts = [mixed(40, 4 * seed + k) for k in range(4)]
    X, (_, y, w) = np.hstack([part[0] for part in parts]), parts[0]
    window, slots = Rows(X, y.astype(np.uint16), w.astype(np.float32)), np.arange(5, 15 + seed)
    search, best = cuts.new_cut_search(3), np.zeros(1, growing.NODE)
    arguments = window, np.tile([3, 0, 0, 0], 4), slots.astype(np.uint16), search, best
    assert choose_cut(new_state(growing.STATE, seed), *arguments)

    def purity(column, low, high):
        inside = (low <= X[slots, column]) & (X[slots, column] <= high)
        assert 0 < inside.sum() < len(slots)
        return gini_purity(inside, y[slots], w[slots])

    drawn = [*map(purity, search.columns, search.lines[cuts.LOW], search.lines[cuts.HIGH])]
    np.testing.assert_allclose(search.lines[cuts.PURITY], drawn, rtol=1e-6)
    assert purity(*best[["column", "low", "high"]].item()) == pytest.approx(max(drawn))
    window.labels[:] = 1
    assert not choose_cut(new_state(growing.STATE, seed), *arguments)


@lean_kernel
def train_once(states, layers, work, row, label, answer):
    network._forward(layers, work, row, answer)
    to_gradient((), answer, label)
    network._backward(states[0], layers, work, answer, 1.0)


@pytest.mark.parametrize("seed", range(3))
def test_the_networks_step_follows_the_numerical_gradient(seed):
    rng, units = np.random.default_rng(seed), network.UNITS
    weights = [rng.normal(0, 0.15, (size, units)).astype(np.float32) for size in (6, units, 3)]
    # Unit 0 of each layer is overwritten by a constant. This keeps the second one off.
    weights[1][:, 0] = -1
    columns = np.array([(3, 0, 0, 1), (0, 0.5, 2, 4)], network.COLUMN)
    signals = np.array([1, 0, 0, 1, 1.2 * standardise(1.0, 0.5, 2), 0])

    def top(inputs, middle):
        first = np.append(1, np.maximum(signals @ inputs, 0)[1:])
        return np.append(1, (first + np.maximum(first @ middle, 0))[1:])

    def loss(inputs, middle, outputs):
        return -np.log(softmax(outputs @ top(inputs, middle))[1])

    before = [layer.astype(float) for layer in weights]
    room = np.empty((3, units), np.float32), np.empty(3, network.SIGNAL), np.empty(1, np.int64)
    layers, work = network.Layers(columns, *weights), network.Activations(*room, ())
    train_once(new_state(network.STATE, 0), layers, work, np.array([2, 1.0]), 1, np.empty(3))
    upper = network.UPPER_STEP / (4 + (top(*before[:2]) ** 2).sum())
    rates = network.INPUT_STEP / (4 + signals @ signals), upper, upper
    for k, rate in enumerate(rates):
        gradient, at_start = np.zeros(before[k].shape), loss(*before)
        for place in np.ndindex(gradient.shape):
            before[k][place] += 1e-7
            gradient[place] = (loss(*before) - at_start) / 1e-7
            before[k][place] -= 1e-7
        used = np.s_[:, 1:] if k == 0 else np.s_[:]
        assert abs(gradient).max() > 0.01
        np.testing.assert_allclose(
            ((before[k] - weights[k]) / rate)[used], gradient[used], atol=1e-4
        )


@pytest.mark.parametrize("make", [partial(learners.Forest, n_trees=3), learners.Network])
def test_a_window_shrinks_when_rows_become_wide_and_learning_goes_on(make):
    X, y = blobs(5300)
    model = make()
    model.learn_many(X[:5000], y[:5000])
    model.learn_one(dict.fromkeys(range(1100), 0.0), 0)
    kept = model.kept_rows()
    assert WINDOW_BYTES / 3 < kept.nbytes <= WINDOW_BYTES
    assert set(kept[:, 0]) > set(X["a"][5001 - len(kept) : 5000])
    assert accuracy(model.predict_then_learn_many(X[5000:], y[5000:]), y[5000:]) > 0.85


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
    root, pool = rng.normal(size=(20, 6)), np.zeros(6, fitting.TERM)
    pool["weight"], pool["stiffness"] = [0.5, 0, 0.2, 0.3, 0.1, -1], [1, 1, 1, np.inf, 1, 1]
    curvature, worths, free = root.T @ root, np.empty(4), [0, 2, 4, 5]
    weighing.find_worths(pool, curvature.copy(), worths)
    hessian = curvature[np.ix_(free, free)] + weighing.WORTH_STIFFNESS * np.eye(4)
    expected = pool["weight"][free] ** 2 / np.linalg.inv(hessian).diagonal()
    np.testing.assert_allclose(worths, [expected[0], 0, expected[1], 0])
