"""river's classifiers and metrics inside ours, and our leaves inside river's tree."""

import math

import numpy as np
import pandas as pd
import pytest
from river import bandit, ensemble, linear_model, metrics, model_selection, naive_bayes
from river.preprocessing import StandardScaler

from streamsel import Selector, learners
from streamsel.tree import RiverHoeffdingTreeClassifier
from tests.streams import accuracy, blobs, one_by_one, records

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def choose(make):
    policy = bandit.EpsilonGreedy(0.1, seed=1)
    return model_selection.BanditClassifier([make(), make()], metrics.Accuracy(), policy)


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (choose(naive_bayes.GaussianNB), 3),
        (StandardScaler() | choose(naive_bayes.GaussianNB), 3),
        (ensemble.BaggingClassifier(choose(naive_bayes.GaussianNB), 2, seed=0), 3),
        (StandardScaler() | choose(linear_model.LogisticRegression), 2),
    ],
)
def test_a_bandit_takes_as_many_classes_as_its_arms(model, classes):
    X, y = blobs(400, classes=classes)
    answers = Selector([model]).predict_then_learn_many(X[["a"]], y.map("class {}".format))
    assert accuracy(answers, y) > 0.85


@pytest.mark.parametrize(
    "metric",
    [
        metrics.Accuracy() + metrics.F1(),
        metrics.ROCAUC() + metrics.LogLoss(),
        metrics.ConfusionMatrix(),
        metrics.ClassificationReport(),
    ],
    ids=lambda metric: type(metric).__name__,
)
def test_a_metric_that_is_not_one_score_is_refused_at_once(metric):
    with pytest.raises(ValueError, match="one score"):
        Selector(metric=metric)


@pytest.mark.parametrize("leaf_model", [None, learners.VFI()])
@pytest.mark.parametrize("gap", [math.nan, np.float32("nan"), None, pd.NA, ""])
def test_rivers_tree_takes_any_missing_value_as_an_absent_key(leaf_model, gap):
    X, y = blobs(300)
    absent = [x if i % 5 else {"noise0": 0.0} for i, x in enumerate(records(X[["a", "noise0"]]))]
    gaps = [{"a": gap, "dead": gap} | x for x in absent]
    trees = [RiverHoeffdingTreeClassifier(leaf_model, grace_period=50) for _ in range(2)]
    np.testing.assert_array_equal(one_by_one(trees[0], gaps, y), one_by_one(trees[1], absent, y))
    assert trees[0].n_leaves > 1 and trees[0].debug_one(gaps[0]) == trees[1].debug_one(absent[0])


def test_rivers_tree_survives_infinity():
    X, y = blobs(400)
    X.loc[3, "noise0"] = np.inf
    tree = RiverHoeffdingTreeClassifier(learners.VFI(), grace_period=50)
    assert accuracy(one_by_one(tree, records(X[["a", "noise0"]]), y), y) > 0.9
