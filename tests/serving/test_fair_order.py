"""Labels that come sooner for one class, or never."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from streamsel import Selector
from streamsel.saving import from_bytes, to_bytes

N, RATE = 9000, 0.1


def serve_all(delays, between=lambda model, i: model):
    """`delays(rng, y)` says how many requests later each label comes. Rows hold the time."""
    rng = np.random.default_rng(0)
    y = rng.random(N) < RATE
    a, due = 1.5 * y + rng.normal(size=N), {}
    for i, delay in enumerate(delays(rng, y).tolist()):
        due.setdefault(i + delay, []).append(i)
    model, risk, n_given = Selector(classes=[False, True]), np.zeros(N), 0
    for i in range(N):
        risk[i] = model.serve({"a": a[i], "time": 1.7e9 + i}, id=i).proba[True]
        for j in sorted(due.get(i, ()), key=lambda j: not y[j]):
            model.feedback(j, bool(y[j]))
            n_given += 1
        model = between(model, i)
    assert model.n_seen == n_given
    return risk, y


def until_night(length):
    return length - 1 - np.arange(N) % length


DELAYS = {
    "positives sooner": lambda rng, y: np.where(y, rng.integers(50, size=N), 700),
    "positives later": lambda rng, y: np.where(y, rng.integers(500, 900, N), 0),
    "nightly, positives first": lambda rng, y: until_night(500),
    "sooner, and a third never": lambda rng, y: np.where(
        rng.random(N) < 1 / 3, N, np.where(y, 0, 500) + until_night(250)
    ),
}


@pytest.mark.parametrize("delays", DELAYS)
def test_the_model_is_calibrated_and_ranks_well(delays):
    risk, y = (part[N // 2 :] for part in serve_all(DELAYS[delays]))
    assert risk.mean() == pytest.approx(RATE, rel=0.25) and roc_auc_score(y, risk) > 0.82


def test_a_restart_changes_nothing():
    def restart(model, i):
        return from_bytes(to_bytes(model)) if i % 2000 == 1234 else model

    delays = DELAYS["positives sooner"]
    np.testing.assert_array_equal(serve_all(delays, restart)[0], serve_all(delays)[0])


def test_requests_that_are_never_answered_hold_no_label_back():
    model = Selector()
    for i in range(400):
        ticket = model.serve({"a": i % 7})
        if i % 3:
            model.feedback(ticket.id, i % 7 > 3)
        assert not model._late_labels.fair_order.held
    assert [model.predict_one({"a": a}) for a in (0, 6)] == [False, True]


def test_requests_stay_small_with_many_classes_and_are_scored_by_their_likeliest():
    model = Selector(classes=range(300))
    model.predict_then_learn_many(np.arange(120.0)[:, None] % 3, np.arange(120) % 3)
    model.predict_one({0: 0.0})
    before, tickets = len(to_bytes(model)), [model.serve({0: i % 3.0}) for i in range(136)]
    assert len(to_bytes(model)) - before < 136 * (3000 + 8 * 300)  # The ticket, for a retry.
    for i, ticket in enumerate(tickets):
        model.feedback(ticket.id, i % 3)
    point = model.curves.to_frame().query("model == 'selector' and metric == 'log_loss'").iloc[-1]
    served = np.mean([-np.log(ticket.proba[i % 3]) for i, ticket in enumerate(tickets)][8:])
    assert (point["n"], point["value"]) == (256, pytest.approx(served, abs=1e-3))
