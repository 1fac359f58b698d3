"""Priors of a RegressionSelector."""

import pickle

import numpy as np
import pytest
from river import linear_model, preprocessing
from sklearn.base import clone
from sklearn.linear_model import Ridge

from streamsel import RegressionSelector, Selector
from streamsel.integrations.sklearn import SelectorRegressor
from streamsel.saving import from_bytes, to_bytes
from tests.cli import command_line
from tests.priors.tenants import table, trained
from tests.priors.test_saving import rows_in

pytestmark = pytest.mark.filterwarnings("error:candidate")


def amounts(n_rows, seed=0):
    X = table(n_rows, seed)[0]
    return X, 20 + X @ np.resize([1, -1, 0.5], 12) + np.random.default_rng(9).normal(0, 0.3, n_rows)


def error(model, X, y):
    """After the first rows, which a model without a prior can only guess."""
    return (model.predict_then_learn_many(X, y) - y)[4:].abs().mean()


@pytest.fixture(scope="module")
def parent():
    model = RegressionSelector()
    model.learn_many(*amounts(1500))
    return model


@pytest.mark.parametrize("kind", ["ours", "river", "scikit-learn"])
def test_a_prior_answers_first_helps_and_is_not_changed(parent, kind):
    (X, y), prior = amounts(1500), parent
    if kind == "river":
        prior = preprocessing.StandardScaler() | linear_model.LinearRegression()
        for x, target in zip(X.to_dict("records"), y):
            prior.learn_one(x, target)
    elif kind == "scikit-learn":
        prior = Ridge().fit(X, y)
    X, y = amounts(60, seed=1)
    x = X.iloc[0].to_dict()
    expected = prior.predict(X[:1])[0] if kind == "scikit-learn" else prior.predict_one(x)
    before, tenant = pickle.dumps(prior), RegressionSelector(prior=prior).clone()
    assert tenant.predict_one(x) == pytest.approx(expected, abs=0.1)
    assert error(tenant, X, y) < 0.5 * error(RegressionSelector(), X, y)
    assert pickle.dumps(prior) == before


@pytest.mark.parametrize("unit", [1000, -1, 0.001])
def test_targets_in_another_unit_are_still_helped(parent, unit):
    X, y = amounts(100, seed=1)
    tenant = RegressionSelector(prior=parent)
    assert error(tenant, X, unit * y) < 0.7 * error(RegressionSelector(), X, unit * y)
    assert tenant.leader == "rescaled"


def test_a_saved_tenant_goes_on_alone_without_the_priors_rows(parent):
    tenant = RegressionSelector(prior=parent)
    tenant.learn_many(*amounts(30, seed=1))
    data, (X, y) = to_bytes(tenant), amounts(1500)
    assert rows_in(data, X[::20]) == 0
    assert not any(target.tobytes() in data for target in y.to_numpy()[-100:])
    X, y = amounts(30, seed=2)
    assert error(from_bytes(data), X, y) == pytest.approx(error(tenant, X, y))


def test_the_wrapper_and_the_command_line_take_one(parent, tmp_path):
    X, y = amounts(10, seed=1)
    assert clone(SelectorRegressor(prior=parent)).fit(X, y).score(*amounts(100, seed=2)) > 0.8
    parent.save(tmp_path / "prior")
    X.assign(outcome=y.round().astype(int)).to_csv(tmp_path / "own.csv", index=False)
    assert command_line.run(tmp_path / "own.csv", "--prior", tmp_path / "prior")["mae"] < 1


def test_a_prior_of_the_other_kind_is_refused(parent):
    with pytest.raises(TypeError, match="must be a classifier"):
        Selector(prior=parent)
    with pytest.raises(TypeError, match="must be a regressor"):
        RegressionSelector(prior=trained(n_rows=10))
    with pytest.raises(ValueError, match="must be a fitted"):
        RegressionSelector(prior=Ridge())
