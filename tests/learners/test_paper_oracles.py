"""Against what Weka and Khiops made of three small tables: see benchmarks/oracles/record.py."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamsel import learners
from tests.modl_costs import excess_cost
from tests.streams import one_by_one, records

FOLDER = Path(__file__).parents[1] / "oracles"


@pytest.fixture(params=["few", "binary", "three"])
def table(request):
    """Training rows, their labels, test rows, and the oracles' answers."""
    expected = json.loads((FOLDER / f"{request.param}.json").read_text())
    X, n = pd.read_csv(FOLDER / f"{request.param}.csv"), expected["n_train"]
    y = X.pop("label")
    return X[:n], y[:n], X[n:], expected


def assert_like_weka(model, test, expected):
    """The files leave out the first class."""
    np.testing.assert_allclose(model.predict_proba_many(test).iloc[:, 1:], expected, atol=1e-6)


@pytest.mark.parametrize("name", ["W-VFI", "W-VFI-N", "W-NB-NS", "W-NB-S", "W-BN"])
def test_online_learners_give_wekas_probabilities(table, name):
    X, y, test, expected = table
    model = learners.paper()[name]
    one_by_one(model, records(X), y)
    assert_like_weka(model, test, expected["weka"][name])


def test_trees_give_wekas_probabilities(table):
    X, y, test, expected = table
    for name in ["W-J48", "W-ADT"] if y.nunique() == 2 else ["W-J48"]:
        model = learners.paper()[name]
        model.learn_many(X, y)
        model.refresh()
        assert_like_weka(model, test, expected["weka"][name])


def test_modl_costs_no_more_than_khiops(table):
    X, y, _, expected = table
    assert set(expected["khiops"]) == set(X)
    for name, theirs in expected["khiops"].items():
        assert excess_cost(X[name], y, theirs, nominal=X[name].dtype == "str") < 1e-9, name
