"""The Selector's curves, hand-offs and metrics."""

import math
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from river import base, dummy, metrics
from sklearn.metrics import roc_auc_score

from streamsel import Selector, learners, policies
from tests.streams import blobs, messy, one_by_one, records


class Reads(base.Classifier):
    """Answers with the probability in one feature, so that a test can script its curve."""

    def __init__(self, feature):
        self.feature = feature

    def learn_one(self, x, y):
        pass

    def predict_proba_one(self, x):
        return {False: 1 - x[self.feature], True: x[self.feature]}


def scripted(seed=0, **skills):
    """Each feature is a calibrated probability, from a signal of this strength in each row."""
    rng = np.random.default_rng(seed)
    y = rng.random(len(next(iter(skills.values())))) < 0.5
    odds = {k: 2 * s * (s * (2 * y - 1) + rng.normal(size=len(y))) for k, s in skills.items()}
    return 1 / (1 + np.exp(-pd.DataFrame(odds))), pd.Series(y)


def readers(X):
    return {name: Reads(name) for name in X}


def test_a_point_is_the_score_since_the_checkpoint_before():
    X, y = scripted(a=np.full(256, 0.7), b=np.full(256, 0.3))
    model = Selector(readers(X))
    answers = model.predict_then_learn_many(X, y).to_numpy()
    points = model.curves.to_frame().query("model == 'selector'").set_index(["metric", "n"])
    assert points.loc["log_loss"].index.tolist() == [2, 4, 8, 16, 32, 64, 128, 256]
    for n in (32, 256):
        part, truth = answers[n // 2 : n], y[n // 2 : n].to_numpy(int)
        losses = -np.log(part[np.arange(n // 2), truth].clip(1e-3))
        assert points.loc[("log_loss", n), "value"] == pytest.approx(losses.mean(), abs=1e-5)
        assert points.loc[("accuracy", n), "value"] == pytest.approx(
            np.mean(part.argmax(1) == truth)
        )
    stderr = losses.std() / math.sqrt(len(losses))
    assert points.loc[("log_loss", 256), "stderr"] == pytest.approx(stderr, rel=0.05)
    assert points.loc[("roc_auc", 256), "value"] == pytest.approx(
        roc_auc_score(truth, part[:, 1]), abs=0.02
    )


@pytest.mark.parametrize("policy", [policies.Blend(), policies.Switch()], ids=str)
def test_the_lead_passes_where_the_curves_cross_and_the_early_learner_sleeps(policy):
    n = np.arange(6000)
    X, y = scripted(early=np.where(n < 500, 1.0, 0.0), late=np.where(n < 500, 0.0, 1.5))
    model = Selector(readers(X), policy)
    model.learn_many(X[:500], y[:500])
    assert model.leader == "early"
    model.learn_many(X[500:], y[500:])
    [handoff] = model.handoffs
    assert (handoff.source, handoff.target) == ("early", "late") and 500 < handoff.n <= 1024
    assert "log loss" in handoff.reason and model.awake == ["late"]
    assert sum(model.weights.values()) == pytest.approx(1)
    assert len(model.curves.plot().axes[0].texts) > 0


@pytest.mark.parametrize("policy", [policies.Blend(), policies.Switch()], ids=str)
def test_a_change_wakes_the_sleeper_that_it_favours(policy):
    before = np.arange(14_000) < 12_000
    X, y = scripted(first=1.5 * before, second=1.5 * ~before)
    model = Selector(readers(X), policy)
    model.learn_many(X[:12_000], y[:12_000])
    assert model.awake == ["first"]
    model.learn_many(X[12_000:], y[12_000:])
    assert model.leader == "second"


def test_a_candidate_that_ranks_well_is_calibrated():
    X, y = scripted(timid=np.full(2000, 1.2))
    sure = -np.log(np.where(y, X["timid"], 1 - X["timid"]))[1000:].mean()
    answers = Selector(readers(X)).predict_then_learn_many(0.45 + X / 10, y).to_numpy()
    assert -np.log(answers[np.arange(2000), y.to_numpy(int)][1000:]).mean() < sure + 0.06


def test_always_no_does_not_lead_at_two_percent_positives():
    rng = np.random.default_rng(0)
    y = rng.random(4000) < 0.02
    X = pd.DataFrame({"a": 2 * y + rng.normal(size=4000), "no": 0.0})
    model = Selector({"no": Reads("no"), "vfi": learners.VFI(), "network": learners.Network()})
    answers = model.predict_then_learn_many(X, y)
    assert model.weights["no"] < 0.2 and roc_auc_score(y[2000:], answers[True][2000:]) > 0.8


def test_with_one_class_seen_odd_rows_lean_to_the_declared_other():
    model = Selector(classes=["fine", "fraud"])
    model.learn_many(np.random.default_rng(0).normal(size=(30, 3)), ["fine"] * 30)
    usual, odd = model.predict_proba_many(np.array([[0.0, 0, 0], [5, -5, 5]]))[:, 1]
    assert usual < odd < 0.5


@pytest.mark.parametrize(
    ("metric", "name"),
    [("accuracy", "accuracy"), ("roc_auc", "roc_auc"), (metrics.F1(), "F1"),
     (metrics.ROCAUC(), "ROCAUC"), (metrics.LogLoss(), "log_loss")],
)  # fmt: skip
def test_any_metric_finds_the_better_candidate(metric, name):
    X, y = scripted(poor=np.full(1024, 0.2), good=np.full(1024, 1.5))
    model = Selector(readers(X), metric=metric)
    expected = one_by_one(model.clone(), records(X), y)
    np.testing.assert_array_equal(model.predict_then_learn_many(X, y), expected)
    assert model.weights["good"] > 0.8 and model.curves.metric == name


def test_recent_labels_count_only_where_labels_come_in_runs():
    y, X = np.arange(2000) // 50 % 2, np.zeros((2000, 1))

    def accuracy(**settings):
        model = Selector([dummy.PriorClassifier()], **settings)
        return np.mean(model.predict_then_learn_many(X, y).argmax(axis=1) == y)

    assert accuracy() > 0.9 and accuracy(recent_labels=False) < 0.7


@pytest.mark.parametrize(
    ("settings", "error", "cause"),
    [
        ({"models": []}, ValueError, "empty"),
        ({"models": learners.VFI()}, TypeError, "dict or a list"),
        ({"models": [learners.VFI]}, TypeError, "not its class"),
        ({"models": {"selector": learners.VFI()}}, ValueError, "another name"),
        ({"policy": "blend"}, TypeError, "Policy"),
        ({"metric": "f1"}, ValueError, "metric must be"),
    ],
)
def test_bad_settings_are_named(settings, error, cause):
    with pytest.raises(error, match=cause):
        Selector(**settings)


def test_threads_lose_no_row():
    X, y = messy(1200)
    model, rows = Selector(), records(X)

    def work(i):
        if i % 2:
            return model.feedback(model.serve(rows[i]).id, y[i])
        answer = model.predict_proba_one(rows[i])
        assert not answer or sum(answer.values()) == pytest.approx(1)
        model.learn_many(X[i : i + 1], y[i : i + 1]) if i % 10 else model.learn_one(rows[i], y[i])

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(work, range(1200)))
    assert (model.n_seen, model.pending) == (1200, 0)
    assert np.mean(model.predict_many(X[-300:]) == y[-300:]) > 0.9


def test_another_process_gets_the_same_results_from_a_seed():
    script = (
        "import pickle, sys; from streamsel import Selector; from tests.streams import messy\n"
        "answers = Selector(seed=5).predict_then_learn_many(*messy(700)).to_numpy()\n"
        "sys.stdout.buffer.write(pickle.dumps(answers))"
    )
    own = Selector(seed=5).predict_then_learn_many(*messy(700))
    environment = os.environ | {"PYTHONHASHSEED": "77"}
    theirs = subprocess.check_output([sys.executable, "-c", script], env=environment)
    np.testing.assert_array_equal(pickle.loads(theirs), own)
    assert not own.equals(Selector(seed=6).predict_then_learn_many(*messy(700)))


def test_state_stops_growing():
    X, y = blobs(300_000, noise=4)
    model, sizes = Selector(policy=policies.Blend(sleep=False)), []  # Sleepers fill up later.
    for half in (slice(150_000), slice(150_000, None)):
        model.learn_many(X[half], y[half])
        sizes.append(len(pickle.dumps(model)))
    assert sizes[1] < 1.1 * sizes[0]
