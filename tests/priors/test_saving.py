import pickle

import numpy as np
import pytest
from river import compose, naive_bayes

import streamsel
from streamsel import Selector, learners, tree
from streamsel.integrations.sklearn import SelectorClassifier
from streamsel.saving import from_bytes, to_bytes
from tests.priors.tenants import log_loss, table, trained

pytestmark = pytest.mark.filterwarnings("error:candidate")
PRIORS = {
    "selector": Selector,
    "with river": lambda: Selector([naive_bayes.GaussianNB(), learners.Forest()]),
    "tenant": lambda: Selector(prior=trained(learners.Network())),
    "pipeline": lambda: compose.Pipeline(compose.FuncTransformer(dict), Selector()),
    "wrapper": SelectorClassifier,
    "forest": learners.Forest,
    "booster": learners.Booster,
    "kernel": learners.KernelRidge,
    "linear": learners.SparseLinear,
    "bayes": learners.NaiveBayes,
    "tree": lambda: tree.HoeffdingTreeClassifier(leaf_prediction="nb"),
}


@pytest.fixture(scope="module")
def tenant():
    model = Selector(prior=trained())
    log_loss(model, *table(30, seed=1))
    return model


def rows_in(data, X):
    """How many rows have two neighbouring values in these bytes, or one in their text."""
    pairs = X[["a", "b"]].to_numpy()
    return sum(pair.tobytes() in data or repr(float(pair[0])).encode() in data for pair in pairs)


@pytest.mark.parametrize("kind", PRIORS)
def test_a_saved_tenant_goes_on_alone_without_the_priors_rows(kind):
    prior, learned = trained(PRIORS[kind](), n_rows=600), table(600)[0][::10]
    tenant = Selector(prior=prior)
    log_loss(tenant, *table(30, seed=1))
    data = to_bytes(tenant)
    assert rows_in(data, learned) == rows_in(pickle.dumps(tenant), learned) == 0
    assert rows_in(pickle.dumps(prior), learned) > 0
    loaded = from_bytes(to_bytes(from_bytes(data, trusted=True)), trusted=True)
    X, y = table(50, seed=2)
    expected = tenant.predict_then_learn_many(X, y)
    np.testing.assert_allclose(loaded.predict_then_learn_many(X, y), expected, atol=1e-9)


def test_the_priors_requests_stay_out_of_the_file():
    prior = trained(n_rows=300)
    prior.serve({"a": 1.0, "note": "another customer"}, id="their request")
    assert b"another customer" in to_bytes(prior)
    data = to_bytes(Selector(prior=prior))
    assert b"another customer" not in data and b"their request" not in data


def test_tenants_are_stored_without_their_prior(tenant, tmp_path):
    path, X = tmp_path / "tenant", table(5, seed=2)[0]
    tenant.save(path, with_prior=False)
    assert path.stat().st_size < 200_000
    with pytest.raises(ValueError, match="saved without its prior"):
        streamsel.load(path)
    loaded = streamsel.load(path, prior=tenant.prior)
    assert loaded.prior is tenant.prior
    assert loaded.predict_proba_many(X).equals(tenant.predict_proba_many(X))


def test_a_loaded_prior_starts_new_tenants_and_may_be_replaced(tenant):
    data, X = to_bytes(tenant), table(5, seed=2)[0]
    expected = Selector(prior=tenant.prior).predict_proba_many(X)
    assert from_bytes(data).clone().predict_proba_many(X).equals(expected)
    newer = trained(learners.Network())
    assert from_bytes(data, prior=newer).prior is newer


def test_one_pickle_of_many_tenants_holds_the_prior_once(tenant):
    tenants = [tenant.clone() for _ in range(10)]
    data = pickle.dumps(tenants)
    assert len(data) < len(pickle.dumps(tenants[0])) + 9 * 100_000
    assert len({id(one.prior) for one in pickle.loads(data)}) == 1


def test_the_wrapper_is_pickled_without_the_priors_rows(tenant):
    X, y = table(30, seed=1)
    model = SelectorClassifier(prior=tenant.prior).fit(X, y)
    data = pickle.dumps(model)
    assert rows_in(data, table(2000)[0][::50]) == 0
    np.testing.assert_array_equal(pickle.loads(data).predict_proba(X), model.predict_proba(X))
