"""The scikit-learn classifier: that library's own checks, and what they do not cover."""

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from streamsel import Selector, policies
from streamsel.integrations.sklearn import SelectorClassifier
from tests.streams import blobs, messy
from tests.test_contract import same


@parametrize_with_checks([SelectorClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_column_names_are_checked():
    check_dataframe_column_names_consistency("SelectorClassifier", SelectorClassifier())


def test_a_grid_search_over_a_pipeline_on_rows_sorted_by_class():
    grid = {"selectorclassifier__policy": [policies.Blend(), policies.Switch()]}
    search = GridSearchCV(make_pipeline(StandardScaler(), SelectorClassifier()), grid, cv=3)
    assert search.fit(*load_iris(return_X_y=True)).cv_results_["mean_test_score"].min() > 0.9


def test_fit_takes_messy_frames_in_any_order():
    X, y = messy(300)
    model = SelectorClassifier().fit(X, y)
    assert model.score(X, y) > 0.9
    same(SelectorClassifier().fit(X[::-1], y[::-1]).predict_proba(X), model.predict_proba(X))


def test_frames_and_arrays_are_interchangeable():
    X, y = blobs(100)
    model = SelectorClassifier().fit(X, y)
    same(model.predict_proba(pl.from_pandas(X)), model.predict_proba(X))
    with pytest.warns(UserWarning, match="feature names"):
        same(model.predict_proba(X.to_numpy()), model.predict_proba(X))


def test_partial_fit_is_the_selector_with_sorted_columns():
    X, y = messy(300)
    y = np.array(["z", "m", "a"])[y]
    model = SelectorClassifier().partial_fit(X[:50], y[:50], classes=["z", "m"])
    model.partial_fit(X[50:], y[50:])
    plain = Selector(classes=["m", "z"], recent_labels=False)
    plain.learn_many(X, y)
    assert model.classes_.tolist() == ["a", "m", "z"]
    same(model.predict_proba(X), plain.predict_proba_many(X)[["a", "m", "z"]])
    same(model.predict(X), plain.predict_many(X))
