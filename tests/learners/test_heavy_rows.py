"""One very heavy row may outweigh the others, but breaks nothing."""

import numpy as np
import pytest

from streamsel import learners
from tests.streams import accuracy, blobs

PAPER = ["W-J48", "W-ADT", "SNB-M-M", "NB-EW-BG", "W-BN", "W-NB-NS", "W-VFI"]
MODELS = {name: learners.paper()[name] for name in PAPER} | {
    "forest": learners.Forest(n_trees=3, window=64),
    "kernel": learners.KernelRidge(window=64),
    "network": learners.Network(),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("weight", [1e9, 1e15])
@pytest.mark.parametrize("name", MODELS)
def test_later_answers_are_still_probabilities(name, weight):
    X, y = blobs(300)
    X.loc[::7, "a"] = np.nan
    for row in (0, 40):
        weights = np.where(np.arange(300) == row, weight, 1)
        answers = MODELS[name].clone().predict_then_learn_many(X, y, weights).to_numpy()[1:]
        assert answers.min() >= 0
        np.testing.assert_allclose(answers.sum(axis=1), 1)


@pytest.mark.parametrize("weight", [1e-15, 1e9, 1e15])
@pytest.mark.parametrize("row", [0, 1, 300])
@pytest.mark.parametrize("name", ["forest", "kernel", "network"])
def test_the_default_learners_go_on_learning(name, row, weight):
    X, y = blobs(1500, classes=3)
    weights = np.where(np.arange(1500) == row, weight, 1)
    assert accuracy(MODELS[name].clone().predict_then_learn_many(X, y, weights), y) > 0.85
