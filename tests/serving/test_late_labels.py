"""`serve` and `feedback`."""

import pickle

import numpy as np
import pytest

from streamsel import Selector
from tests.streams import blobs, messy, one_by_one, records


def test_a_label_at_once_is_the_same_as_learn_one():
    X, y = messy(600)
    served, plain = Selector(), Selector()
    one_by_one(plain, records(X), y)
    for x, label in zip(records(X), y):
        served.feedback(served.serve(x).id, label)
    np.testing.assert_allclose(served.predict_proba_many(X), plain.predict_proba_many(X), atol=1e-6)


def test_curves_score_the_prediction_that_was_served_in_any_order():
    X, y = blobs(128)
    model = Selector(classes=[0, 1])
    model.learn_many(X[:4], y[:4])
    tickets = {i: model.serve(x, id=i) for i, x in enumerate(records(X)) if i >= 4}
    order = np.random.default_rng(0).permutation(list(tickets)).tolist()
    for i in order:
        model.feedback(i, y[i])
    expected = np.mean([-np.log(tickets[i].proba[y[i]]) for i in order[-64:]])
    point = model.curves.to_frame().query("model == 'selector' and metric == 'log_loss'").iloc[-1]
    assert (point["n"], point["value"]) == (128, pytest.approx(expected, abs=1e-5))


def test_a_row_edited_after_serving_is_learned_as_it_was():
    model, x = Selector(), {}
    for n in range(40):
        x["a"] = n % 2
        ticket = model.serve(x)
        x["a"] = 1 - n % 2
        model.feedback(ticket.id, n % 2)
    assert [model.predict_one({"a": a}) for a in (0, 1, 1)] == [0, 1, 1]


def test_a_refused_id_or_label_changes_nothing():
    model = Selector(max_pending=2)
    for id in "abcd":
        model.serve({"x": 1}, id)
    model.feedback("c", "yes")
    before = pickle.dumps(model)
    for id, cause in ("z", "unknown"), ("a", "expired"), ("c", "already had"):
        with pytest.raises(KeyError, match=cause):
            model.feedback(id, "no")
    with pytest.raises(ValueError, match="already waits"):
        model.serve({"x": 2}, "d")
    with pytest.raises(ValueError, match="missing"):
        model.feedback("d", None)
    assert pickle.dumps(model) == before and (model.pending, model.expired) == (1, 2)
