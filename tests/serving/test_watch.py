import copy
import datetime as dt

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from streamsel import RegressionSelector, Selector
from streamsel.saving import from_bytes, to_bytes
from tests.cli.command_line import call, run

FAULTS = {
    "vanished": ("size", lambda column: column * np.nan),
    "stuck": ("size", lambda column: column * 0 + 7),
    "unit": ("size", lambda column: column * 100),
    "new_categories": ("city", lambda column: column + "2"),
}
START = dt.datetime(2026, 1, 1)


def table(n=2600, kind=None, at=2030):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"signal": rng.normal(size=n), "size": rng.lognormal(size=n), "id": range(n)})
    X["city"] = rng.choice(list("abcd"), n)
    X["time"] = pd.date_range(START, periods=n, freq="3min")
    if kind:
        feature, fault = FAULTS[kind]
        X.loc[at:, feature] = fault(X.loc[at:, feature])
    return X, (X["signal"] + rng.normal(0, 0.3, n) > 0).to_numpy()


@pytest.mark.parametrize("kind", FAULTS)
@pytest.mark.parametrize("door", ["predict_many", "learn_many", "predict_then_learn_many", "serve"])
def test_a_fault_gives_one_alert_through_every_door(kind, door, caplog):
    (X, y), model = table(kind=kind), Selector()
    model.learn_many(X[:2000], y[:2000])
    model = from_bytes(to_bytes(model))
    if door == "serve":
        for x in X[2000:].to_dict("records"):
            model.serve(x)
    else:
        getattr(model, door)(X[2000:], *([y[2000:]] if "learn" in door else []))
    (alert,) = model.alerts
    assert (alert.kind, alert.feature) == (kind, FAULTS[kind][0]) and 2030 < alert.n <= 2530
    assert alert.message in caplog.text


def test_alerts_and_health_do_not_depend_on_how_calls_are_cut():
    (X, y), whole, by_row = table(5000, "unit", 4000), Selector(), Selector()
    y = y ^ (X.index >= 2000)
    answers = whole.predict_then_learn_many(X, y).to_numpy()[-1000:, 1]
    for x, label in zip(X.to_dict("records"), y):
        by_row.predict_one(x), by_row.learn_one(x, label)
    assert [alert.kind for alert in whole.alerts] == ["loss", "unit"]
    assert whole.alerts == by_row.alerts and whole.health == by_row.health
    assert whole.health.roc_auc == pytest.approx(roc_auc_score(y[-1000:], answers), abs=1e-4)
    assert whole.health.log_loss == pytest.approx(log_loss(y[-1000:], answers), abs=0.01)
    assert all(type(value) in (int, float) for value in whole.health.to_dict().values())


def test_a_sorted_table_raises_nothing():
    (X, _), model = table(4500), Selector()
    y = np.arange(4500) // 1500
    X["size"] *= 100.0**y
    model.learn_many(X, y)
    model.predict_many(X.sample(900, random_state=0))
    assert model.alerts == [] and model.health.accuracy > 0.9


def test_a_new_class_and_stopped_labels():
    (X, y), model = table(1500), Selector()
    model.predict_then_learn_many(X, y.astype(int))
    model.learn_one(X.iloc[-1].to_dict(), 2)
    model.predict_many(X)
    assert [alert.kind for alert in model.alerts] == ["new_class", "labels_stopped"]


def test_numbers():
    (X, _), model = table(3000), RegressionSelector(label_wait=5, default_label=0)
    y = (X["signal"] * np.where(X.index < 2200, 1, -1)).to_numpy()
    errors = np.asarray(model.predict_then_learn_many(X, y)) - y
    assert model.health.mae == pytest.approx(abs(errors[-1000:]).mean())
    assert [alert.kind for alert in model.alerts] == ["loss"]
    for _ in range(9):
        model.serve({"signal": 1.0})
    assert (model.n_seen, model.pending) == (3004, 5)


def test_costs_move_predictions_and_not_probabilities(tmp_path):
    (X, y), plain, model = table(600), Selector(), Selector(costs={True: 20})
    assert plain.predict_then_learn_many(X, y).equals(model.predict_then_learn_many(X, y))
    expected = (model.predict_proba_many(X)[True] > 1 / 21).tolist()
    assert model.predict_many(X).tolist() == expected != plain.predict_many(X).tolist()
    assert [model.serve(x).prediction for x in X.to_dict("records")] == expected
    X.assign(outcome=np.where(y, "yes", "no")).to_csv(path := tmp_path / "a.csv", index=False)
    costly, free = run(path, "--class-costs", "yes:50,no:1"), run(path)
    assert costly["accuracy"] < free["accuracy"] and costly["log_loss"] == free["log_loss"]
    with pytest.raises(ValueError, match="not among the classes"):
        Selector(classes=["a"], costs={"b": 2})


def test_run_prints_alerts(tmp_path):
    X, y = table(kind="unit")
    X.assign(outcome=y).to_csv(path := tmp_path / "a.csv", index=False)
    result = call("run", path, "--target", "outcome")
    assert "'size' may have changed its unit" in result.out and "alert: row" in result.err


def test_a_retry_gets_the_same_ticket():
    model, x = Selector(classes=[0, 1]), {"a": float("nan"), "v": np.arange(3.0)}
    model.learn_one({"a": 1.0}, 1)
    ticket = model.serve(x, id=1)
    model.learn_one({"a": 2.0}, 0)
    assert model.serve(copy.deepcopy(x), id=1) == ticket and model.pending == 1
    with pytest.raises(ValueError, match="another row"):
        model.serve({"a": 1.0}, id=1)


@pytest.mark.parametrize("max_pending", [100_000, 60])
def test_defaults_keep_the_class_shares(max_pending):
    model = Selector(label_wait=100, default_label="no", max_pending=max_pending)
    positive = np.random.default_rng(0).random(2500) < 0.2
    for i in range(2500):
        model.serve({"a": i % 7}, id=i)
        if i >= 10 and positive[i - 10]:
            model.feedback(i - 10, "yes")
        if i == 1200:
            model = from_bytes(to_bytes(model))
    assert model.health.observed_shares["yes"] == pytest.approx(0.2, abs=0.04)
    model.feedback(int(positive.argmin()), "yes")
    assert model.health.too_late and model.pending <= max_pending


@pytest.mark.parametrize("days", [[400, 0], [-400, 0], [3, 3]])
def test_an_outage_or_a_wild_time_defaults_nothing_early(days):
    model = Selector(label_wait=dt.timedelta(minutes=100), default_label=0)
    for i in range(400):
        shift = 0 if i < 50 else days[i > 50]
        model.serve({"a": i}, at=START + dt.timedelta(days=shift, minutes=i))
        assert model.health.defaulted <= max(i - 99, 0) + (i == 149)  # The wild request itself.
    assert model.pending <= 101


def test_defaults_pause_when_real_labels_stop():
    model = Selector(label_wait=50, default_label=0)
    for i in range(2000):
        model.serve({"a": i % 5}, id=i)
        if i < 300 and i % 5 == 0:
            model.feedback(i, 1)
    assert "labels_stopped" in [alert.kind for alert in model.alerts] and model.pending > 700
