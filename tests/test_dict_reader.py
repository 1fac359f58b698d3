"""The kernel that reads dicts, beside the encoder's own reading of each value."""

import collections
import datetime
import enum
import math
import random
import sys

import numpy as np

from streamsel.rows import Encoder
from streamsel.rows.dicts import DictReader

Key = enum.Enum("Key", "one")
KEYS = ["a", "b", "code", 1, (1, 2), None, Key.one]
VALUES = [
    *(0, 1, -1, -1.0, 2.5, 10**400, -(10**101), 2**63 + 1, math.inf, math.nan, None, True, False),
    *(np.float64(3), np.float32(3), np.int64(1), np.bool_(True), datetime.date(2020, 1, 1)),
    *("", "nan", "1", "2.5", "red", "é", np.str_("red")),
]


def reader_for(encoder):
    row = np.empty(len(encoder.schema.features))
    return DictReader(encoder, row), row


def test_any_row_is_read_as_value_by_value():
    for seed in range(60):
        rng, encoder = random.Random(seed), Encoder(nominal=["code"])
        for _ in range(40):
            x = {key: rng.choice(VALUES) for key in rng.sample(KEYS, rng.randrange(len(KEYS)))}
            reader, row = reader_for(encoder)
            expected, news = np.full(len(row), np.nan), []
            for feature, value in x.items():
                encoder.encode_value(feature, value, expected, news)
            assert list(reader.read(rng.choice([dict, collections.UserDict])(x))) == news
            np.testing.assert_array_equal(row, expected)
            encoder.register(news, "label")


def test_a_row_is_held_only_while_it_has_the_same_objects():
    reader, _ = reader_for(Encoder())
    x = {"a": 1, "b": 2.5}
    reader.read(x)
    assert reader.holds(x) and reader.holds(dict(x))
    others = [
        {"a": True, "b": x["b"]},
        {"a": 1},
        x | {"c": 0},
        {"c": 1, "b": x["b"]},
        {},
        [1],
        None,
    ]
    assert not any(map(reader.holds, others))
    x["a"] = 2
    assert not reader.holds(x)


def test_reading_leaks_no_references():
    encoder, key, value = Encoder(), "".join(["k", "ey"]), "".join(["val", "ue"])
    encoder.register([(key, value)], "label")
    reader, _ = reader_for(encoder)

    def counts_after(times):
        for _ in range(times):
            reader.read({key: value, value: key, "n": 1.5})
        return [sys.getrefcount(one) for one in (key, value, float)]

    assert counts_after(100) == counts_after(1000)
