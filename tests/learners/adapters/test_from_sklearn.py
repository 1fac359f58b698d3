"""scikit-learn classifiers behind the block protocol."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from streamsel.learners import Learner
from streamsel.learners.adapters import adapt
from tests.streams import accuracy, blobs, messy, one_by_one, records

pytestmark = pytest.mark.filterwarnings("error")


class Alone(Learner):
    """An adapted estimator with river's methods."""

    def __init__(self, estimator, classes=None):
        super().__init__(classes)
        self.inner = adapt(estimator)
        self.reads_values = self.inner.reads_values
        self.reads_originals = self.inner.reads_originals

    def reshape(self, schema):
        self.inner.reshape(schema)

    def predict_block(self, block, out):
        self.inner.predict_block(block, out)

    def learn_block(self, block, out):
        self.inner.learn_block(block, out)


class Spy(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.X_, self.y_, self.classes_ = X, y, np.unique(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.classes_[0])


def pipeline():
    columns = (SimpleImputer(), ["a"]), (OneHotEncoder(handle_unknown="ignore"), ["colour"])
    return make_pipeline(make_column_transformer(*columns), LogisticRegression())


ESTIMATORS = [
    LogisticRegression(max_iter=500),
    KNeighborsClassifier(),
    LinearDiscriminantAnalysis(),
    CalibratedClassifierCV(DecisionTreeClassifier(random_state=0)),
    LinearSVC(random_state=0),
    SVC(kernel="linear", decision_function_shape="ovo"),
    GaussianNB(var_smoothing=0.02),
    SGDClassifier("log_loss", random_state=0, learning_rate="constant", eta0=0.1, average=True),
    pipeline(),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)
def test_a_messy_stream_is_learned_however_it_is_cut(estimator):
    X, y = messy(330)
    X.loc[::17, "colour"] = None
    weights = np.random.default_rng(0).choice([0.5, 1, 1, 2], len(y))
    whole = Alone(estimator).predict_then_learn_many(X, y, weights)
    np.testing.assert_array_equal(whole, one_by_one(Alone(estimator), records(X), y, weights))
    np.testing.assert_allclose(whole[1:].sum(axis=1), 1)
    assert accuracy(whole, y, 70) > 0.6
    assert not hasattr(estimator, "classes_")


@pytest.mark.parametrize("estimator", [LogisticRegression(), GaussianNB(), pipeline()])
@pytest.mark.parametrize("labels", [["no", "yes"], [("a", 1), 2.5]])
def test_one_class_for_long_and_any_labels(estimator, labels):
    X, y = blobs(600)
    order = np.r_[np.flatnonzero(y == 0)[:200], 0:600]
    model = Alone(estimator, classes=[*labels, "never"])
    answers = model.predict_then_learn_many(X.iloc[order], [labels[k] for k in y[order]])
    assert accuracy(answers, y[order]) > 0.9


def test_a_bare_estimator_gets_imputed_one_hot_arrays_and_the_labels():
    model = Alone(Spy())
    X = pd.DataFrame({"a": [1, None, 3, 100], "b": ["x", "y", None, "x"], "c": np.nan})
    model.learn_many(X, list("pqpq"))
    assert model.inner._model.X_.tolist() == [[1, 1, 0], [3, 0, 1], [3, 0, 0], [100, 1, 0]]
    assert model.inner._model.y_.tolist() == list("pqpq")
    assert model.predict_proba_one({"b": "new"}) == {"p": 1.0, "q": 0.0}


def test_a_pipeline_gets_the_users_columns():
    X, y = blobs(64)
    model = Alone(make_pipeline(Spy()))
    model.learn_many(X[X.columns[::-1]], y)
    pd.testing.assert_frame_equal(model.inner._model[-1].X_, X[X.columns[::-1]])


def test_partial_fit_sees_each_row_once_and_takes_late_features_and_classes():
    X, y = blobs(3200)
    model = Alone(GaussianNB())
    model.learn_many(X[["noise0"]], y)
    assert model.inner._model.class_count_.sum() == 3200
    model.learn_many(X[:1024], y[:1024])
    assert model.inner._model.n_features_in_ == 7
    model.learn_many(X[:64].assign(a=X["a"][:64] + 50), [2] * 64)
    assert model.predict_one(records(X)[0] | {"a": 52}) == 2


@pytest.mark.parametrize("named", [True, False])
def test_a_fitted_estimator_is_never_refitted(named):
    X, y = blobs(300)
    X = X[["noise0", "a"]]
    inputs = X if named else X.to_numpy()
    fitted = LogisticRegression().fit(inputs, y)
    answers = Alone(fitted, classes=[0, 1]).predict_then_learn_many(X, 1 - y)
    np.testing.assert_allclose(answers, fitted.predict_proba(inputs), atol=1e-6)
    with pytest.raises(ValueError, match="fitted on the classes"):
        Alone(fitted).learn_many(X, y + 5)


def test_a_fitted_estimator_goes_on_with_partial_fit():
    X, y = blobs(128, classes=3)
    fitted = GaussianNB().fit(X[["a"]][y < 2], y[y < 2])
    model = Alone(fitted)
    model.learn_many(X, y)
    assert model.inner.estimator.class_count_.tolist() == (2 * fitted.class_count_).tolist()


@pytest.mark.parametrize("estimator", [LogisticRegression(), GaussianNB(), pipeline()])
def test_weights_are_honoured(estimator):
    X, y = blobs(256)
    X = X.assign(a=X["noise0"], colour="grey")
    answers = []
    for heavy in (0, 1):
        model = Alone(estimator)
        model.learn_many(X, y, np.where(y == heavy, 9.0, 1.0))
        answers.append(model.predict_proba_many(X)[1].mean())
    assert answers[1] > answers[0] + 0.3


@pytest.mark.parametrize("estimator", [DecisionTreeClassifier(max_depth=2), GaussianNB()])
def test_ids_and_extremes_stay_bounded(estimator):
    X, y = blobs(26_000)
    X["id"] = [f"id{i}" for i in range(len(X))]
    X.loc[3, "noise0"] = np.inf
    model, sizes = Alone(estimator), []
    for rows in (slice(13_000), slice(13_000, None)):
        model.learn_many(X[rows], y[rows])
        sizes.append(len(pickle.dumps(model)))
    assert model.inner._model.n_features_in_ < 140
    assert sizes[1] < 1.1 * sizes[0]


def test_real_faults_are_raised():
    X, y = blobs(300)
    with pytest.raises(TypeError, match="regressor"):
        adapt(LinearRegression())
    with pytest.raises(ValueError, match="'C' parameter"):
        Alone(LogisticRegression(C=-1)).learn_many(X[:16], y[:16])
    with pytest.raises(ValueError, match="could not convert"):
        Alone(make_pipeline(LogisticRegression())).learn_many(X, y)
