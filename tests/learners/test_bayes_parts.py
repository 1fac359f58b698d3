"""Naive Bayes's discretisers, grouping and feature selection."""

import itertools

import numpy as np
import pytest

from streamsel import learners
from streamsel.learners.bayes.binning import equal_frequency, equal_width
from tests.modl_costs import cost_of_cuts, cost_of_groups, our_cuts, our_groups
from tests.streams import blobs


@pytest.mark.parametrize(
    ("discretiser", "values", "expected"),
    [
        (equal_frequency, [1, 1, 1, 2, 5, -np.inf], [1.5, 3.5]),
        (equal_frequency, [0] * 80 + list(range(1, 21)), [0.5, 10.5]),
        (equal_frequency, [7, 7], []),
        (equal_width, range(11), range(1, 10)),
        (equal_width, [0, 1, 9, 1e100, -np.inf], [4.5]),
        (equal_width, [-np.inf], []),
    ],
)
def test_cuts_by_hand(discretiser, values, expected):
    column = np.array([values], float)
    cuts = discretiser(column, column.argsort(), np.zeros(column.size, int), np.ones(column.size))
    np.testing.assert_allclose(np.unique(cuts[cuts < np.inf]), expected)


def runs_of_classes(seed, n_values, n_rows):
    rng = np.random.default_rng(seed)
    values, chances = rng.integers(n_values, size=n_rows), rng.dirichlet([0.5] * 3, n_values)
    return values, np.array([rng.choice(3, p=chances[value]) for value in values])


@pytest.mark.parametrize("seed", range(8))
def test_modl_finds_the_cheapest_cuts(seed):
    values, y = runs_of_classes(seed, 8, 30 + 30 * seed)
    gaps = np.arange(7) + 0.5
    every = (cuts for size in range(8) for cuts in itertools.combinations(gaps, size))
    cheapest = min(cost_of_cuts(values, y, cuts) for cuts in every)
    assert cost_of_cuts(values, y, our_cuts(values, y)) == pytest.approx(cheapest)


def test_modl_finds_a_narrow_interval_among_thousands_of_values():
    values, y = np.arange(5000), np.random.default_rng(0).integers(2, size=5000)
    y[3000:3060] = 1
    np.testing.assert_allclose(our_cuts(values, y), [3000, 3060], atol=8)


@pytest.mark.parametrize("seed", range(4))
def test_modl_finds_the_cheapest_groups(seed):
    values, y = runs_of_classes(seed, 5, 60 + 60 * seed)
    every = {
        frozenset(tuple(np.flatnonzero(np.equal(places, place))) for place in places)
        for places in itertools.product(*map(range, range(1, 6)))
    }
    cheapest = min(cost_of_groups(values, y, list(groups)) for groups in every)
    assert cost_of_groups(values, y, our_groups(values, y)) == pytest.approx(cheapest)


def test_modl_groups_hundreds_of_values_and_ignores_ids():
    rng = np.random.default_rng(0)
    values = rng.integers(200, size=6000)
    y = (values % 2) ^ (rng.random(6000) < 0.1)
    assert sorted(our_groups(values, y)) == [list(range(0, 200, 2)), list(range(1, 200, 2))]
    assert len(our_groups(np.arange(300), y[:300])) == 1


def test_modl_pools_what_it_groups_and_missing_with_the_lowest_interval():
    model = learners.NaiveBayes("modl", "modl")
    for i in range(120):
        high = i % 2
        size = None if i % 10 == 0 else i + 1000 * high
        model.learn_one({"size": size, "shop": "uvw"[2 if high else i % 3 == 0]}, high)
    assert model.predict_proba_one({"shop": "u"}) == model.predict_proba_one({"shop": "v"})
    assert model.predict_proba_one({}) == model.predict_proba_one({"size": 0})


def test_selection_is_not_fooled_by_copies_of_a_weak_feature():
    X, y = blobs(3000)
    X = X.assign(**{f"copy{k}": X["colour"] for k in range(12)})
    hits = []
    for selective in False, True:
        model = learners.NaiveBayes(selective=selective)
        model.learn_many(X[:1024], y[:1024])
        hits.append((model.predict_many(X[1024:]) == y[1024:]).mean())
    assert hits[0] < 0.9 < 0.96 < hits[1]
