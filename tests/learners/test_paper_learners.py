"""The first paper's 26 learners, wherever a user may put one."""

import pickle

import numpy as np
import pytest
from river import checks
from sklearn.base import clone

from streamsel import Selector, learners, learning_curves, protocols
from tests.streams import accuracy, blobs, messy, one_by_one, records

NAMES = list(learners.paper())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
def test_each_is_a_candidate(name):
    X, y = messy(200, classes=2 if name == "W-ADT" else 3)
    X = X.drop(columns=["shop", "noise0", "noise1"])
    model = Selector({name: learners.paper()[name]})
    assert accuracy(model.predict_then_learn_many(X, y), y, last=70) > 0.55


def test_each_has_a_learning_curve():
    protocol = protocols.PowersOfTwo(folds=2, draws=1)
    curves = learning_curves(learners.paper(), *blobs(140), protocol, progress=False)
    assert curves.failures.empty
    assert (curves.summary().loc[NAMES, "final"] > 0.85).all()


@pytest.mark.parametrize("name", ["W-IB1", "W-SVM-Lin", "W-SVM-RBF"])
def test_graded_scores_have_the_same_labels(name):
    X, y = blobs(90, classes=3)
    X, hard = X.drop(columns="colour").to_numpy(), learners.paper()[name]
    graded = clone(hard).set_params(graded=True).fit(X[:60], y[:60]).predict_proba(X[60:])
    assert len(np.unique(graded)) == graded.size
    expected = np.eye(3)[graded.argmax(axis=1)]
    np.testing.assert_array_equal(hard.fit(X[:60], y[:60]).predict_proba(X[60:]), expected)


def test_cart_prunes_away_noise():
    rng = np.random.default_rng(0)
    X = rng.random((1000, 3))
    y = (X[:, 0] > 0.5) ^ (rng.random(1000) < 0.15)
    assert len(np.unique(learners.paper()["W-SCart"].fit(X, y).predict_proba(X), axis=0)) == 2


def test_c45_survives_a_tree_that_would_be_very_deep():
    X, model = np.arange(8192.0)[:, None], learners.C45()
    model.learn_many(X, np.arange(8192) // 30 % 2)
    assert (model.predict_many(X) == np.arange(8192) // 30 % 2).mean() > 0.8


def test_adtree_passes_rivers_checks():
    checks.check_estimator(learners.ADTree())


def test_adtree_learns_batches_as_it_learns_rows():
    X, y = messy(300, classes=2)
    y = y.map({0: "no", 1: "yes"})
    expected = one_by_one(learners.ADTree(), records(X), y)
    np.testing.assert_array_equal(learners.ADTree().predict_then_learn_many(X, y), expected)


def test_adtree_says_that_it_is_binary_and_changes_nothing():
    model = learners.ADTree()
    model.learn_many(*blobs(40))
    before = pickle.dumps(model)
    for refused in (
        lambda: model.learn_one({"new": 1}, 2),
        lambda: model.learn_many(*blobs(40, classes=3)),
        lambda: learners.ADTree(classes=[0, 1, 2]),
    ):
        with pytest.raises(ValueError, match="binary only"):
            refused()
    assert pickle.dumps(model) == before
    with pytest.warns(match="binary only"):
        Selector([learners.ADTree(), learners.VFI()]).learn_many(*blobs(40, classes=3))
