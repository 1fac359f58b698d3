import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sklearn.base
from river import compose, naive_bayes, preprocessing
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from streamsel import Selector, learners, policies
from streamsel.integrations.sklearn import SelectorClassifier
from streamsel.saving import to_bytes
from tests.priors.tenants import CLASSES, log_loss, table, trained

pytestmark = pytest.mark.filterwarnings("error:candidate")
PRIORS = {
    "selector": Selector,
    "network": learners.Network,
    "river": lambda: preprocessing.StandardScaler() | naive_bayes.GaussianNB(),
    "scikit-learn": LogisticRegression,
    "wrapper": SelectorClassifier,
}


@pytest.fixture(scope="module")
def parent():
    return trained()


@pytest.mark.parametrize("kind", PRIORS)
def test_a_prior_answers_first_helps_and_is_not_changed(kind):
    prior, (X, y) = trained(PRIORS[kind]()), table(60, seed=1)
    x = X.iloc[0].to_dict()
    if hasattr(prior, "fit"):
        expected = dict(zip(prior.classes_, prior.predict_proba(X[:1])[0]))
    else:
        expected = prior.predict_proba_one(x)
    before = pickle.dumps(prior)
    tenant = Selector(prior=prior)
    assert tenant.leader == "prior"
    assert tenant.predict_proba_one(x) == pytest.approx(expected, abs=2e-3)
    assert log_loss(tenant, X, y) < 0.7 * log_loss(Selector(classes=CLASSES), X, y)
    tenant.feedback(tenant.serve(x).id, "yes")
    tenant.predict_proba_many(X)
    to_bytes(tenant)
    assert pickle.dumps(prior) == before


def test_batches_and_single_rows_give_the_same_answers(parent):
    X, y = table(150, seed=1)
    tenant, answers = Selector(prior=parent), []
    for x, label in zip(X.to_dict("records"), y):
        answers.append(tenant.predict_proba_one(x))
        tenant.learn_one(x, label)
    in_batch = Selector(prior=parent).predict_then_learn_many(X, y)
    np.testing.assert_allclose(in_batch, pd.DataFrame(answers), atol=1e-9)


def test_a_wrong_prior_costs_little_and_hands_off(parent):
    X, y = table(200, seed=1)
    y = pd.Series(np.where(X["a"] * X["b"] > 0, "yes", "no"))
    tenant = Selector(prior=parent)
    assert log_loss(tenant, X, y) < 1.08 * log_loss(Selector(classes=CLASSES), X, y)
    assert tenant.handoffs[0].source == "prior" != tenant.leader


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize("names", [("yes", "no"), (0, 1), ("no", "maybe")])
def test_swapped_or_renamed_classes_are_still_helped(parent, names, declared):
    X, y = table(100, seed=1)
    y = y.map(dict(zip(CLASSES, names)))
    tenant = Selector(prior=parent, classes=names if declared else None)
    assert log_loss(tenant, X, y) < log_loss(Selector(classes=names), X, y)
    assert set(tenant.labels) == set(names if declared else [*names, *CLASSES])


def test_features_may_differ(parent):
    X, y = table(60, seed=1)
    X = X.drop(columns="c").assign(colour="red")
    assert log_loss(Selector(prior=parent), X, y) < 0.8 * log_loss(Selector(classes=CLASSES), X, y)


def test_a_prior_that_fails_is_benched_with_its_cause():
    X, y = table(100, seed=1)
    X, tenant = X.drop(columns="c"), Selector(prior=trained(LogisticRegression()))
    with pytest.warns(RuntimeWarning, match="could not predict a row.*NaN"):
        assert log_loss(tenant, X, y) < 1.1 * log_loss(Selector(classes=CLASSES), X, y)


def test_a_sorted_load_is_learned_again_behind_the_prior(parent):
    X, y = table(300, seed=1)
    tenant, order = Selector(prior=parent), y.argsort()
    first_runner = tenant._order.runner
    tenant.learn_many(X.iloc[order], y.iloc[order])
    X, y = table(300, seed=2)
    assert (tenant.predict_many(X) == y).mean() > 0.88
    assert tenant._order.runner is not first_runner


def test_other_candidates_still_get_the_rows(parent):
    X, y = table(100, seed=1)
    tenant = Selector([naive_bayes.GaussianNB()], policies.Switch(), prior=parent)
    tenant.learn_many(X, y)
    assert tenant.awake == ["prior", "relabelled", "GaussianNB"]


def test_text_and_dicts_reach_a_scikit_learn_pipeline():
    texts = ["refund my order", "cannot log in"] * 5
    labels = ["billing", "access"] * 5
    words = make_pipeline(CountVectorizer(), LogisticRegression()).fit(texts, labels)
    assert Selector(prior=words).predict_one("please refund") == "billing"
    dicts = make_pipeline(DictVectorizer(), LogisticRegression())
    dicts.fit([{"text": text} for text in texts], labels)
    assert Selector(prior=dicts).predict_one({"text": texts[1]}) == "access"


def test_an_estimator_fitted_on_an_array_gets_the_first_rows_order():
    X, y = table(200)
    tenant = Selector(prior=LogisticRegression().fit(X.to_numpy(), y))
    x = X.iloc[0].to_dict()
    assert tenant.predict_proba_one(x) == tenant.predict_proba_one(dict(reversed(x.items())))


def test_every_kind_of_copy_keeps_the_same_prior(parent):
    tenant = Selector(prior=parent)
    tenant.learn_many(*table(20, seed=1))
    copies = [
        tenant.clone(),
        tenant.clone({"seed": 1}, include_attributes=True),
        Selector().clone({"prior": parent}),
        copy.deepcopy(tenant),
        compose.Pipeline(preprocessing.MaxAbsScaler(), tenant).clone()[1],
        sklearn.base.clone(tenant, safe=False),
        sklearn.base.clone(SelectorClassifier(prior=parent)),
        copy.deepcopy(SelectorClassifier(prior=parent).fit(*table(20, seed=1))),
        SelectorClassifier().set_params(prior=parent).fit(*table(20, seed=1)).selector_,
    ]
    assert [one.prior is parent for one in copies] == [True] * len(copies)


def test_a_tenant_keeps_neither_the_prior_nor_a_second_copy_of_its_rows(parent):
    cold, tenant = Selector(), Selector(prior=parent)
    for model in cold, tenant:
        log_loss(model, *table(100, seed=1))
    assert tenant._raw_memory_usage < cold._raw_memory_usage + 25_000


def test_tenants_follow_a_prior_that_learns_or_is_replaced(parent):
    prior, (X, y) = Selector(), table(1500)
    tenant = Selector(prior=prior, classes=CLASSES)
    assert (tenant.predict_proba_many(X[:5]) == 0.5).all(axis=None)
    for start in range(0, 1500, 500):
        prior.learn_many(X[start : start + 500], y[start : start + 500])
        answers = tenant.predict_proba_many(X[:5])
        np.testing.assert_allclose(answers, prior.predict_proba_many(X[:5]), atol=0.02)
    tenant.prior = parent
    expected = Selector(prior=parent).predict_proba_many(X[:5])
    np.testing.assert_allclose(tenant.predict_proba_many(X[:5]), expected)


def test_the_priors_last_labels_do_not_sway_its_tenants():
    prior, noise = Selector(), np.random.default_rng(0).normal(size=(1000, 1))
    prior.predict_then_learn_many(noise, np.arange(1000) // 50 % 2)
    own, lent = (model.predict_proba_one({0: 0.0})[1] for model in (prior, Selector(prior=prior)))
    assert lent < own - 0.1


def test_tenants_in_threads_answer_as_they_do_alone(parent):
    def run(seed):
        return log_loss(Selector(prior=parent), *table(100, seed))

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(run, range(4))) == list(map(run, range(4)))


@pytest.mark.parametrize("prior", [Selector, "model.streamsel", LogisticRegression()])
def test_what_cannot_be_a_prior_is_refused(prior):
    with pytest.raises((TypeError, ValueError), match="prior must be"):
        Selector(prior=prior)


def test_explanations_reach_through_the_prior(parent, tmp_path):
    X, y = table(40, seed=1)
    tenant = Selector(prior=parent)
    why = tenant.explain_one(dict.fromkeys(X, 0.0) | {"a": 3.0})
    assert why.prediction == "yes"
    assert max(why.contributions, key=why.contributions.get) == "a"
    log_loss(tenant, X, y)
    importances = tenant.importances
    assert sum(importances[name] for name in "abde") > sum(importances[name] for name in "cfil")
    tenant.report(tmp_path / "report.html")
