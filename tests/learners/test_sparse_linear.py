"""The sparse linear learner and its table, beside slow references."""

from collections import defaultdict

import numpy as np

from streamsel.learners import SparseLinear, sparse_linear
from streamsel.learners.hash_table import HashTable


def test_it_matches_a_regression_on_dicts():
    rng, c = np.random.default_rng(0), sparse_linear
    rows = [set(map(str, rng.integers(40, size=4))) for _ in range(200)]
    y = [min(map(int, tags)) % 3 for tags in rows]
    weights, precisions = defaultdict(lambda: np.zeros(3)), defaultdict(lambda: np.ones(3))
    expected = []
    for tags, label in zip(rows, y):
        x = dict.fromkeys(tags, c.TERMS_SIZE / len(tags) ** 0.5) | {"bias": c.BIAS_SIZE}
        odds = np.exp(sum(value * weights[name] for name, value in x.items()))
        expected.append(p := odds / odds.sum())
        error = np.eye(3)[label] - p
        curvature = (1 - c.SURPRISE) * p * (1 - p) + c.SURPRISE * error**2
        error, curvature = (part * (abs(error) > c.NEGLIGIBLE) for part in (error, curvature))
        spread = sum(value**2 / precisions[name] for name, value in x.items())
        for name, value in x.items():
            weights[name] += error / (1 + curvature * spread) * value / precisions[name]
            precisions[name] += c.SETTLING * curvature * value**2
    got = SparseLinear(classes=range(3)).predict_then_learn_many([{"t": t} for t in rows], y)
    np.testing.assert_allclose(got, expected, atol=1e-4)


def test_a_full_table_keeps_what_is_used_most():
    model = SparseLinear()
    model._table = HashTable(n_planes=2, most_bytes=1)
    rows = [{"t": [f"side{i % 2}", f"once{i}", f"twice{i // 2}"]} for i in range(4000)]
    model.learn_many(rows, np.arange(4000) % 2)
    assert len(model._table.slots.keys) == 1024
    assert model.predict_proba_one({"t": ["side1", "new"]})[1] > 0.95
    model.learn_one({"t": [str(k) for k in range(5000)]}, 0)
    assert len(model._table.slots.keys) == 1024
