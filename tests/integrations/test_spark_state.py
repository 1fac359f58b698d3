"""One key's work on Spark, without Spark. `tests/spark` checks that Spark's JSON is like this."""

import datetime
import decimal
import json
from dataclasses import replace

import pandas as pd
import pytest

from streamsel import RegressionSelector, Selector, learners
from streamsel.integrations.spark_state import KeyUpdater, compress, decompress
from streamsel.integrations.spark_values import decoder, sort_order
from streamsel.saving import to_bytes
from tests.streams import blobs, records

TYPES = {"a": "double", "colour": "string", "step": "long", "label": "string"}


class State:
    """The part of Spark's `GroupState` that is used."""

    hasTimedOut, timeout = False, None

    def __init__(self, saved=None):
        self.get = (saved,)

    @property
    def exists(self):
        return self.get[0] is not None

    def update(self, value):
        self.get = value

    def remove(self):
        self.get = (None,)

    def setTimeoutDuration(self, milliseconds):
        self.timeout = milliseconds


def updater(model=None, **types):
    types = TYPES | types
    features = [name for name in types if name not in ("step", "label")]
    return KeyUpdater(types, features, "label", "step", compress(model or Selector()))


def run(updater, rows, state):
    frames = [pd.DataFrame({"row": [json.dumps(row)]}) for row in rows]
    [result] = updater.update(("shop",), frames, state)
    return [answer and json.loads(answer) for answer in result["answer"]]


def stream(n):
    X, y = blobs(n, noise=0)
    return records(X.assign(step=range(n), label=y.map("class {}".format)))


def test_rows_are_answered_in_order_as_a_plain_selector_would():
    rows, state, plain = stream(90), State(), Selector()
    for row, gap in zip(rows[::7], [None, ""] * 7):
        row["label"] = gap
    answers = run(updater(), rows[:40][::-1], state) + run(updater(), rows[40:], state)
    for row, answer in zip(rows, answers, strict=True):
        x = {"a": row["a"], "colour": row["colour"]}
        assert answer["probabilities"] == pytest.approx(plain.predict_proba_one(x))
        assert answer["prediction"] == plain.predict_one(x)
        if row["label"]:
            plain.learn_one(x, row["label"])


def test_long_ids_and_labels_beside_nulls_stay_apart():
    big = 2**62
    rows = [{"step": i, "id": big + i % 2, "label": big + i % 2} for i in range(30)]
    rows[3] = {"step": 3}
    model = learners.NaiveBayes(nominal=["id"])
    answers = run(updater(model, id="long", label="long"), rows, State())
    assert [answer["prediction"] for answer in answers[-2:]] == [big, big + 1]


def test_uncompressed_state_resumes_and_is_compressed():
    rows, model = stream(300), Selector()
    model.learn_many(pd.DataFrame(rows)[["a", "colour"]], [row["label"] for row in rows])
    state = State(plain := to_bytes(model))
    run(updater(), rows[:1], state)
    assert decompress(state.get[0], False).n_seen == 301
    assert len(state.get[0]) < 0.7 * len(plain)


def test_an_idle_key_is_forgotten_and_one_without_labels_keeps_nothing():
    forgetful, state = replace(updater(), idle_milliseconds=5), State()
    run(forgetful, [{"step": 0, "a": 1.0}], state)
    assert not state.exists
    run(forgetful, stream(3), state)
    assert state.exists and state.timeout == 5
    state.hasTimedOut = True
    assert not list(forgetful.update(("shop",), [], state)) and not state.exists


def test_a_refused_row_is_predicted_and_logged_and_the_others_are_learned(caplog):
    rows, state = stream(9), State()
    rows[5]["label"] = "1"
    answers = run(updater(Selector(classes=[1])), rows, state)
    assert decompress(state.get[0], False).n_seen == 8 and answers[5]["probabilities"]
    assert len(caplog.messages) == 1 and "looks like the class 1" in caplog.text


@pytest.mark.parametrize(
    "text", ["9999-12-31T23:59:59.999999Z", "+10000-01-01T00:59:59.000000+01:00", "0001-01-01"]
)
@pytest.mark.parametrize("kind", ["date", "timestamp"])
def test_distant_dates_are_learned(kind, text, caplog):
    rows, state = [row | {"until": "2025-01-01"} for row in stream(9)], State()
    rows[4]["until"] = text
    run(updater(until=kind), rows, state)
    assert decompress(state.get[0], False).n_seen == 9 and not caplog.text


@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        (
            "timestamp",
            "2025-06-01T09:00:00.000001+02:00",
            datetime.datetime(2025, 6, 1, 9, 0, 0, 1),
        ),
        ("decimal(30,2)", "12345678901234567890.01", decimal.Decimal("12345678901234567890.01")),
        ("interval day to hour", "1.5", 5400.0),
        ({"elementType": "double"}, ["0.5", None, "-Infinity"], [0.5, None, -float("inf")]),
        ({"fields": [{"name": "m", "type": {"valueType": "float"}}]}, {"m": {"k": "0.5"}}, None),
        ({"class": "ml.VectorUDT"}, {"size": 3, "indices": [1], "values": ["2.0"]}, [0, 2, 0]),
    ],
)
def test_values_are_read_by_their_type(kind, given, expected):
    assert decoder(kind)(given) == (expected or {"m": {"k": 0.5}})


def test_the_repeated_hour_of_autumn_is_in_order():
    times = [None, "2025-10-26T02:10:00.000000+01:00", "2025-10-26T02:50:00.000000+02:00"]
    assert sort_order(times, "timestamp") == [2, 1, 0]


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        ({"elementType": "float"}, lambda y: [y + 0.5, None, "NaN"]),
        ({"elementType": "string"}, lambda y: ["any", f"tag{y}"]),
        ({"valueType": "long"}, lambda y: {"clicks": y, "absent": None}),
        ({"fields": [{"name": "day", "type": "date"}]}, lambda y: {"day": f"202{y}-01-01"}),
    ],
)
def test_arrays_maps_and_structs_are_learned(kind, cell, caplog):
    rows = [{"step": i, "cell": cell(i % 2), "label": i % 2} for i in range(60)]
    del rows[7]["cell"]
    answers = run(updater(cell=kind, label="long"), rows, State())
    assert [answer["prediction"] for answer in answers[-10:]] == [0, 1] * 5 and not caplog.text


def test_a_numeric_target_is_answered_as_a_plain_regressor_would():
    rows, state, plain = stream(60), State(), RegressionSelector()
    for row in rows:
        row["label"] = {7: None, 8: "Infinity", 9: "NaN"}.get(row["step"], 3 * row["a"])
    numeric = updater(plain, label="double")
    answers = run(numeric, rows[:30], state) + run(numeric, rows[30:], state)
    for row, answer in zip(rows, answers, strict=True):
        x = {"a": row["a"], "colour": row["colour"]}
        assert answer == {"prediction": pytest.approx(plain.predict_one(x))}
        if isinstance(row["label"], float):
            plain.learn_one(x, row["label"])
    with pytest.raises(ValueError, match="between classes and numbers"):
        run(updater(), stream(1), state)
