"""Each kind of value: what it is read as, and that every door reads it alike."""

import datetime
import os
import subprocess
import sys
import zoneinfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

from streamsel import learners
from streamsel.rows import Encoder, Table
from streamsel.rows.batches import survey
from streamsel.saving import from_bytes, to_bytes
from tests.streams import accuracy, one_by_one, records

same = np.testing.assert_array_equal


def dense(x, **hints):
    block, schema = survey(Table([x]), Encoder(**hints))
    return {
        name: block.values[0, j]
        for j, name in enumerate(schema.features)
        if j not in schema.summary
    }


def terms(x, **hints):
    return set(survey(Table([x]), Encoder(**hints))[0].sparse_rows().used["index"].tolist())


def varied(n):
    """A column of each kind, some of which change their kind or start late."""
    rng = np.random.default_rng(0)
    y, words = (
        rng.integers(3, size=n),
        ["red", "green", "blue", "one", "two", "three", "four", "five"],
    )
    X = pd.DataFrame({"number": rng.normal(size=n)})
    X["note"] = [" ".join([words[k], *rng.choice(words, i // 20 % 6)]) for i, k in enumerate(y)]
    X["sent"] = pd.Timestamp("2024-03-01") + pd.to_timedelta(rng.integers(1e7, size=n), "s")
    X["zoned"] = X["sent"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    X["vector"] = [rng.normal(size=2 + i // 100).tolist() for i in range(n)]
    X["tags"] = [rng.choice(words, i % 3).tolist() for i in range(n)]
    X["user"] = [
        {"age": float(i % 7), "city": str(rng.choice(["Oslo", "OSLO", "Rome"]))} for i in range(n)
    ]
    X["id"] = [f"u{k}" for k in rng.integers(5 * n, size=n)]
    return X, y


@pytest.mark.parametrize("make", [learners.SparseLinear, learners.Network])
def test_every_door_gives_the_same_answers(make):
    X, y = varied(700)
    weights = np.random.default_rng(1).choice([0, 1, 1, 1, 2], len(y))
    expected = one_by_one(make(), records(X), y, weights)
    backwards = [dict(reversed(x.items())) for x in records(X)]
    for batch in X, pl.from_pandas(X), backwards:
        same(np.asarray(make().predict_then_learn_many(batch, y, weights)), expected)
    model = make()
    model.learn_many(X[:300], y[:300], weights[:300])
    rest = X[300:], y[300:], weights[300:]
    same(from_bytes(to_bytes(model)).predict_then_learn_many(*rest), expected[300:])


@pytest.mark.parametrize(
    "time",
    [
        datetime.datetime(2024, 3, 3, 23, 30),
        datetime.datetime(2024, 3, 3, 23, 30, tzinfo=zoneinfo.ZoneInfo("America/Lima")),
        pd.Timestamp("2024-03-03 23:30", tz="Asia/Tokyo"),
        np.datetime64("2024-03-03T23:30"),
        "2024-03-03T23:30:00-08:00",
        "2024-03-03 23:30",
    ],
)
def test_a_time_gives_its_calendar_as_written(time):
    got = dense({"t": time})
    assert got["t"] == pd.Timestamp(time).timestamp()
    assert (got["t.hour"], got["t.weekday"]) == (23.5, 6)
    assert got["t.day_of_year"] == pytest.approx(62, abs=1)


def test_vectors_and_nested_values_are_flattened():
    got = dense({"v": np.array([1, np.inf]), "a": {"b": {"c": "2"}, "d": [{"e": 3}, None]}})
    assert got == {"v[0]": 1, "v[1]": 1e100, "a.b.c": 2, "a.d[0].e": 3}
    assert dense({"v": [None, 2, True]}) == {"v[1]": 2, "v[2]": 1}


def test_tags_have_no_order_and_numbers_can_be_tags():
    assert terms({"t": ["a", "b", "a"]}) == terms({"t": {"b", "a"}}) != terms({"u": ["a", "b"]})
    assert terms({"t": [7, 9]}, nominal="t") == terms({"t": {9, 7}}) != set()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Where is my parcel today", "where  is my PARCEL"),
        ("Моя посылка ещё не пришла", "где же моя ПОСЫЛКА сейчас"),
        ("我的包裹还没有送到家里", "请问包裹什么时候能到"),
        ("พัสดุของฉันยังไม่มาถึง", "ติดตามพัสดุได้ที่ไหน"),
    ],
)
def test_texts_in_any_script_share_terms_from_the_first_row(one, other):
    assert len(terms({"m": one}) & terms({"m": other})) >= 2


def test_names_are_categories_unless_hinted_and_sentences_are_text_unless_nominal():
    assert not terms({"city": "New York City"}) and terms({"city": "Oslo"}, text="city")
    assert not terms({"m": "one two three four five"}, nominal="m")


def test_a_string_is_a_row_through_every_door():
    texts, y = ["late parcel", "refund", "", "parcel", "refund now"] * 4, [0, 1, 0, 0, 1] * 4
    expected = one_by_one(learners.SparseLinear(), texts, y)
    for X in texts, np.array(texts), pd.Series(texts), pl.Series(texts):
        same(np.asarray(learners.SparseLinear().predict_then_learn_many(X, y)), expected)
    assert accuracy(expected, y, 5) == 1


def test_hashes_are_the_same_in_another_process():
    x = {"t": {"a", "b"}, "m": "a few more words"}
    code = f"from tests.rows.test_kinds import terms; print(sorted(terms({x})))"
    env = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
    assert printed.strip() == str(sorted(terms(x)))


def test_sparse_rows_meet_no_limit_and_get_few_columns():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    rows = [dict.fromkeys([*rng.integers(10**6, size=20).tolist(), int(k)], 1.0) for k in y]
    matrix = scipy.sparse.dok_array((len(y), 10**6))
    for i, x in enumerate(rows):
        matrix[[i] * len(x), list(x)] = 1
    model = learners.SparseLinear()
    expected = one_by_one(model, rows, y)
    assert accuracy(expected, y) > 0.95 and len(model._encoder.schema.features) < 128
    same(learners.SparseLinear().predict_then_learn_many(matrix, y), expected)


def test_a_dense_learner_sees_a_summary_of_the_words():
    y = np.random.default_rng(0).integers(3, size=600)
    notes = [{"tags": [f"t{k}", f"other{i % 5}"]} for i, k in enumerate(y)]
    assert accuracy(learners.Forest().predict_then_learn_many(notes, y), y) > 0.95


def test_a_buffer_changed_between_predict_and_learn():
    vectors, buffer = np.random.default_rng(0).normal(size=(60, 3)), np.zeros(3)
    reusing, plain = learners.Network(), learners.Network()
    for vector in vectors:
        reusing.predict_one({"v": buffer})
        buffer[:] = vector
        reusing.learn_one({"v": buffer}, vector[0] > 0)
        plain.learn_one({"v": vector}, vector[0] > 0)
    assert reusing.predict_proba_one({"v": buffer}) == plain.predict_proba_one({"v": buffer})


def test_endless_and_exploding_nesting_is_refused():
    loop, wide = {}, [None]
    loop["again"] = loop
    for _ in range(30):
        wide = [wide] * 10
    for value in loop, wide:
        with pytest.raises(ValueError, match=r"'deep'.*limit"):
            learners.VFI().learn_one({"deep": value}, 1)


def test_a_category_spelled_like_exactly_one_other_is_predicted_as_it():
    model = learners.NaiveBayes()
    model.learn_many([{"c": c} for c in ["New York", "Rome", "ab", "AB"] * 5], [0, 1, 0, 1] * 5)

    def answer(category):
        return model.predict_proba_one({"c": category})

    assert answer(" new  york") == answer("New York") != answer("Lima") == answer("Ab")
    model.learn_many([{"c": "NEW YORK"}] * 5, [1] * 5)
    assert (model.predict_one({"c": "New York"}), model.predict_one({"c": "NEW YORK"})) == (0, 1)


def test_only_a_dense_batch_with_no_known_column_is_refused():
    model, X = learners.VFI(), pd.DataFrame({"a": [1.0, 2.0]})
    model.learn_many(X, [0, 1])
    with pytest.raises(ValueError, match="none of the model's features"):
        model.predict_many(X.to_numpy())
    for fine in [{"b": 1}], scipy.sparse.eye_array(2), X.assign(b=1):
        assert set(model.predict_many(fine)) <= {0, 1}
    model.learn_many(X.to_numpy(), [0, 1])


def test_a_time_is_one_class_however_it_is_given():
    day, model = datetime.datetime(2020, 1, 1), learners.VFI()
    for y in pd.Series([day], dtype="M8[ns]"), pl.Series([day]), np.array([day], "M8[D]"), [day]:
        model.learn_many(np.ones((1, 1)), y)
    for label in day, day.date(), pd.Timestamp(day), np.datetime64(day, "ns"):
        model.learn_one({0: 1}, label)
    assert model.labels == [day]


@pytest.mark.parametrize("first", [True, np.False_])
def test_a_first_bool_label_brings_both(first):
    one, many, declared = learners.VFI(), learners.VFI(), learners.VFI(classes=[first])
    one.learn_one({0: 1}, first)
    many.learn_many(np.ones((1, 1)), [first])
    declared.learn_one({0: 1}, first)
    assert one.labels == many.labels == [False, True] and declared.labels == [first]
