"""Finding ids, their statistics, and the default Selector on them and on text."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

from streamsel import Selector, learners
from streamsel.learners.ids.finding import find_ids
from streamsel.learners.ids.statistics import PRIOR_ROWS, IdStatistics
from streamsel.rows import Encoder, Table
from streamsel.rows.batches import survey
from streamsel.saving import from_bytes, to_bytes
from tests.streams import accuracy, blobs, one_by_one, records


def encoded(X, y):
    block, schema = survey(Table(X), Encoder(classes=[0, 1]))
    block.labels = np.asarray(y, np.int64)
    return block, schema


def test_only_values_that_matter_one_by_one_are_ids():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(40, size=(4000, 2)), columns=["a", "b"])
    X["shop"], X["unique"] = rng.integers(500, size=len(X)), [f"u{i}" for i in range(len(X))]
    cases = {
        (): (X["shop"] // 100 + (X["a"] > X["b"])) % 2,
        ("shop",): rng.integers(2, size=500)[X["shop"]],
        ("a", "b"): rng.integers(2, size=(40, 40))[X["a"], X["b"]],
    }
    for wanted, y in cases.items():
        block, schema = encoded(X, y)
        found = {schema.features[j] for j in find_ids(block, schema, len(X))}
        assert found >= set(wanted) and bool(found) == bool(wanted) and "unique" not in found


def test_statistics_come_from_earlier_rows_only():
    rng = np.random.default_rng(0)
    shops, y = rng.integers(900, size=2000), rng.integers(2, size=2000)
    block, schema = encoded([{"shop": f"s{k}"} for k in shops], y)
    model = IdStatistics(learners.Forest(n_trees=1))
    model.reshape(dataclasses.replace(schema, ids=(0,)))
    model.learn_block(block, np.empty((0, 2)))
    earlier = [y[:i][shops[:i] == shop] for i, shop in enumerate(shops)]
    expected = [
        (own.sum() - len(own) * y[:i].sum() / (i + 1)) / (len(own) + PRIOR_ROWS)
        for i, own in enumerate(earlier)
    ]
    np.testing.assert_allclose(model.model.kept_rows()[:, 1], expected, atol=1e-6)


@pytest.mark.parametrize("spell", [int, "s{}".format])
def test_a_selector_learns_ids_alike_by_rows_by_batches_and_after_saving(spell):
    rng = np.random.default_rng(0)
    shops = rng.integers(700, size=5000)
    X, y = pd.DataFrame({"shop": [*map(spell, shops)]}), rng.integers(3, size=700)[shops]
    expected = one_by_one(Selector(), records(X), y)
    assert accuracy(expected, y, 500) > 0.95
    model = Selector()
    np.testing.assert_array_equal(
        model.predict_then_learn_many(X[:2048], y[:2048]), expected[:2048]
    )
    rest = from_bytes(to_bytes(model)).predict_then_learn_many(X[2048:], y[2048:])
    np.testing.assert_array_equal(rest, expected[2048:])


def test_candidates_lie_dormant_until_the_rows_suit_them():
    X, y = blobs(600)
    X["note"] = [f"this is about topic{k}" for k in y]
    for first, awake in (X[["a"]], {"kernel", "forest"}), (X[["note"]], {"linear"}):
        model, twin = Selector(), Selector()
        rows = records(first[:300]) + records(X[300:])
        answers = model.predict_then_learn_many(rows[:300], y[:300])
        assert set(model.awake) & {"linear", "kernel", "forest"} == awake
        answers = np.vstack([answers, model.predict_then_learn_many(rows[300:], y[300:])])
        assert {"linear", "kernel", "forest"} <= set(model.awake) and accuracy(answers, y) > 0.95
        np.testing.assert_array_equal(one_by_one(twin, rows, y), answers)
