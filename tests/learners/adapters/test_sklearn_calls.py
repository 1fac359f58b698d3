"""Weights and scores through scikit-learn's pipelines and searches."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.datasets import load_iris
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from streamsel.learners.adapters.sklearn_calls import fit_weighted, probabilities

X, y = load_iris(return_X_y=True)
NO_THIRD_CLASS = np.where(y == 2, 1e-6, 1.0)


def pairwise():
    return SVC(kernel="linear", decision_function_shape="ovo")


def logistic():
    return LogisticRegression(max_iter=500)


def scaled(model):
    return Pipeline([("scale", StandardScaler()), ("last", model)])


@pytest.mark.parametrize(
    "estimator",
    [
        GridSearchCV(pairwise(), {"C": [1]}, cv=2),
        GridSearchCV(SVC(), {"decision_function_shape": ["ovo"]}, cv=2),
        GridSearchCV(scaled(pairwise()), {"last__C": [1]}, cv=2),
        scaled(GridSearchCV(pairwise(), {"C": [1]}, cv=2)),
        RFE(pairwise()),
        FrozenEstimator(scaled(pairwise()).fit(X, y)),
    ],
)
def test_scores_of_pairs_are_not_taken_for_scores_of_classes(estimator):
    assert (probabilities(estimator.fit(X, y), X, [0, 1, 2]).argmax(axis=1) == y).mean() > 0.9


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        logistic,
        lambda: scaled(logistic()),
        lambda: GridSearchCV(logistic(), {"tol": [1e-3]}, cv=2),
        lambda: RandomizedSearchCV(scaled(logistic()), {"last__tol": [1e-3]}, n_iter=1, cv=2),
        lambda: scaled(GridSearchCV(logistic(), {"tol": [1e-3]}, cv=2)),
        lambda: RFE(logistic()),
    ],
)
def test_weights_reach_the_classifier(make, routing):
    with config_context(enable_metadata_routing=routing):
        fit_weighted(estimator := make(), X, y, NO_THIRD_CLASS)
    assert set(estimator.predict(X)) == {0, 1}


@pytest.mark.parametrize(
    ("scaler_request", "classifier_request"), [(True, True), (None, True), (False, False)]
)
def test_requests_for_weights_are_followed(scaler_request, classifier_request):
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=scaler_request)
        model = make_pipeline(scaler, logistic().set_fit_request(sample_weight=classifier_request))
        fit_weighted(model, X, y, NO_THIRD_CLASS)
    assert (2 in model.predict(X)) != classifier_request
    assert scaler.mean_ == pytest.approx((X[y < 2] if scaler_request else X).mean(0), abs=1e-3)


def test_a_search_among_classifiers_that_take_no_weights_tries_them_all():
    search = GridSearchCV(scaled(logistic()), {"last": [logistic(), KNeighborsClassifier()]}, cv=2)
    fit_weighted(search, X, y, NO_THIRD_CLASS)
    assert search.cv_results_["mean_test_score"].min() > 0.9
