"""What is pickled of a model that holds another library's, and that it goes on exactly."""

import copy
import pickle

import joblib
import pytest
from river import metrics, naive_bayes
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from streamsel import Selector, learners
from streamsel.integrations.sklearn import SelectorClassifier
from streamsel.saving import from_bytes, to_bytes
from streamsel.saving.codec import Writer
from streamsel.tree import RiverHoeffdingTreeClassifier
from tests.streams import blobs, one_by_one, records
from tests.test_contract import same

X, y = blobs(300)
X = X[["a", "noise0"]]


@pytest.mark.parametrize("n_rows", [0, 1, 77])
@pytest.mark.parametrize(
    "candidate",
    [
        naive_bayes.GaussianNB(),
        LogisticRegression(),
        GaussianNB(),
        make_pipeline(GaussianNB()),
        GaussianNB().fit(X, y),
    ],
)
def test_only_the_candidate_is_pickled_and_the_model_goes_on(candidate, n_rows):
    model = Selector([learners.VFI(), candidate])
    model.learn_many(X[:n_rows], y[:n_rows])
    (writer := Writer()).write(model)
    assert {type(one) for one in writer.foreign} == {type(candidate)}
    assert b"streamsel" not in pickle.dumps(writer.foreign)
    twin = from_bytes(to_bytes(model), trusted=True)
    same(twin.predict_then_learn_many(X, y), model.predict_then_learn_many(X, y))


def test_a_river_metric_goes_on():
    model = Selector([learners.VFI(), learners.NaiveBayes()], metric=metrics.F1())
    model.learn_many(X[:77], y[:77])
    twin = from_bytes(to_bytes(model), trusted=True)
    same(twin.predict_then_learn_many(X, y), model.predict_then_learn_many(X, y))


def test_a_pickled_classifier_names_no_class_of_ours_and_survives_a_memory_map(tmp_path):
    model = SelectorClassifier().fit(X, y)
    pickled = pickle.dumps(model)
    assert b"streamsel.integrations" not in pickled and b"streamsel.selector" not in pickled
    joblib.dump(model, tmp_path / "model")
    twin = joblib.load(tmp_path / "model", mmap_mode="r")
    same(twin.partial_fit(X, y).predict_proba(X), model.partial_fit(X, y).predict_proba(X))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_rivers_tree_goes_on(duplicate):
    tree = RiverHoeffdingTreeClassifier(learners.VFI(), grace_period=40)
    one_by_one(tree, records(X), y)
    assert tree.n_leaves > 1 and b"streamsel.tree" not in pickle.dumps(tree)
    same(one_by_one(duplicate(tree), records(X), 1 - y), one_by_one(tree, records(X), 1 - y))
