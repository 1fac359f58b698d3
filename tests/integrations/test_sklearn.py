"""The scikit-learn classifier: that library's own checks, and what they do not cover."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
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


def test_classes_may_be_declared_on_a_later_partial_fit():
    X, y = blobs(100)
    model = SelectorClassifier().partial_fit(X[:50], y[:50])
    model.partial_fit(X[50:], y[50:], classes=[7, 0, -1, 1])
    assert model.classes_.tolist() == [-1, 0, 1, 7]
    assert model.predict_proba(X).shape == (100, 4) and model.score(X, y) > 0.9


@pytest.mark.parametrize(
    ("names", "expected"), [([1, 0], 1), ([1, 5], 1), (["x", "code"], "code"), ([4, 5], 5)]
)
def test_a_nominal_number_is_a_name_or_else_a_position(names, expected):
    codes = np.arange(60) % 6
    X = pd.DataFrame({name: codes if name == expected else codes * 0.5 for name in names})
    model = SelectorClassifier(nominal=[1]).fit(X, codes % 2)
    assert model.selector_.nominal == [expected]
    assert model.selector_.predict_many(X[[expected]]).tolist() == (codes % 2).tolist()
    with pytest.raises(ValueError, match="no column 'cod'"):
        SelectorClassifier(nominal=["cod"]).fit(X, codes % 2)


def test_numbered_columns_are_read_by_name_in_any_order():
    X, y = blobs(100)
    X.columns = [3, 0, 2, 1]
    model = SelectorClassifier().fit(X, y)
    same(model.predict_proba(X[[0, 1, 2, 3]]), model.predict_proba(X))
    same(model.predict_proba(X.to_numpy()), model.predict_proba(X))


def test_weights_are_routed_to_it():
    X, y = load_iris(return_X_y=True)
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        model = make_pipeline(scaler, SelectorClassifier().set_fit_request(sample_weight=True))
        assert set(model.fit(X, y, sample_weight=1.0 * (y < 2)).predict(X)) == {0, 1}
