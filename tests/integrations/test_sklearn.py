"""The scikit-learn classifier: that library's own checks, and what they do not cover."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.datasets import load_diabetes, load_iris
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from streamsel import Selector, policies
from streamsel.integrations.shuffling import shuffle
from streamsel.integrations.sklearn import SelectorClassifier, SelectorRegressor
from tests.streams import blobs, messy
from tests.test_contract import same


@parametrize_with_checks([SelectorClassifier(), SelectorRegressor()])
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


TICKETS = [f"{'invoice is overdue' if i % 2 else 'courier came late'} ref{i}" for i in range(120)]
QUEUES = np.arange(120) % 2


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pl.Series])
def test_plain_strings(wrap):
    model = SelectorClassifier().fit(wrap(TICKETS), QUEUES)
    assert model.predict(wrap(["overdue invoice", "late courier"])).tolist() == [1, 0]
    with pytest.raises(ValueError, match="list of strings"):
        model.predict(np.ones((2, 2)))


def test_a_text_column_by_position():
    X = pd.DataFrame({"subject": [text.replace(" ", "-") for text in TICKETS]})
    model = SelectorClassifier(text=[0]).fit(X[:80], QUEUES[:80])
    assert model.selector_.text == ["subject"] and model.score(X[80:], QUEUES[80:]) > 0.95


@pytest.mark.parametrize("wrap", [pd.DataFrame, pl.DataFrame, list])
@pytest.mark.parametrize(
    "cell",
    [
        lambda a: [a, 1.0],
        lambda a: {"inner": a},
        lambda a: [f"tag{round(a)}", "high" if a > 2 else "low"],
    ],
)
def test_cells_that_hold_containers_in_any_order(cell, wrap):
    X, y = blobs(200)
    rows = [{"cell": cell(a)} for a in X["a"].tolist()]
    model = SelectorClassifier().fit(wrap(rows), y)
    assert model.score(wrap(rows), y) > 0.9
    backwards = SelectorClassifier().fit(wrap(rows[::-1]), y[::-1])
    same(backwards.predict_proba(wrap(rows)), model.predict_proba(wrap(rows)))


def test_long_vectors_that_differ_only_in_the_middle_are_not_merged():
    vectors = np.zeros((20, 1200))
    vectors[:, 600] = np.arange(20)
    rows, _ = shuffle(pd.DataFrame({"v": list(vectors)}), np.zeros(20), np.ones(20), 0)
    assert sorted(rows) == list(range(20))


def test_a_wide_sparse_matrix_in_any_order_and_its_dense_twin():
    X = CountVectorizer().fit_transform([f"{text} x{i} y{i}" for i, text in enumerate(TICKETS)])
    model = SelectorClassifier().fit(X[:90], QUEUES[:90])
    assert model.score(X[90:], QUEUES[90:]) > 0.95
    same(model.predict_proba(X.toarray()), model.predict_proba(X.tocoo()))
    same(
        SelectorClassifier().fit(X[89::-1], QUEUES[89::-1]).predict_proba(X), model.predict_proba(X)
    )


def test_long_ids_beside_nulls_in_polars_stay_apart():
    X = pl.DataFrame({"id": [None, *(2**62 + QUEUES[1:]).tolist()]})
    assert SelectorClassifier(nominal="id").fit(X, QUEUES).score(X, QUEUES) > 0.95


def test_the_regressor_learns_raw_rows_in_any_order_and_survives_a_pickle():
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    X["sex"] = np.where(X["sex"] > 0, "one", "other")
    model, order = SelectorRegressor().fit(X[:350], y[:350]), y[:350].argsort()
    assert model.score(X[350:], y[350:]) > 0.35
    again = pickle.loads(pickle.dumps(SelectorRegressor().fit(X.iloc[order], y[order])))
    assert again.predict(X).tolist() == model.predict(X).tolist()
    assert again.partial_fit(X[350:], y[350:]).selector_.n_seen == len(X)
