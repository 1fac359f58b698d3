"""The compiled shortcut for plain values, beside the writer's own reading of each value."""

import collections
import datetime
import enum
import math
import random
import sys

import numpy as np

from streamsel.rows import Encoder
from streamsel.rows.writer import BlockWriter

Key = enum.Enum("Key", "one")
KEYS = ["a", "b", "code", 1, (1, 2), None, Key.one]
VALUES = [
    *(0, 1, -1, -1.0, 2.5, 10**400, -(10**101), 2**63 + 1, math.inf, math.nan, None, True, False),
    *(np.float64(3), np.float32(3), np.float16("nan"), np.int64(1), np.uint8(7), np.bool(True)),
    *("", "nan", "-nan", "infinity", "inf", "1", "-1", "2.5", " 2", "1_0", "1e999", "0x1", "1\0"),
    *("red", "é", "\ud800", "٣", np.str_("red"), "a few more words", datetime.date(2020, 1, 1)),
]


def written(encoder, x):
    writer = BlockWriter(encoder, 1)
    writer.hold(x)
    writer.write_held(writer.values[0])
    return writer


def test_any_row_is_read_as_value_by_value():
    for seed in range(40):
        rng, encoder = random.Random(seed), Encoder(nominal=["code"])
        for _ in range(40):
            x = {key: rng.choice(VALUES) for key in rng.sample(KEYS, rng.randrange(len(KEYS)))}
            expected = BlockWriter(encoder, 1)
            for feature, value in x.items():
                expected.write(feature, value)
            got = written(encoder, rng.choice([dict, frozendict, collections.UserDict])(x))
            assert got.unseen == expected.unseen and got.terms.size == expected.terms.size
            np.testing.assert_array_equal(got.values, expected.values)
            got.register()


def test_a_row_is_held_only_while_it_has_the_same_objects():
    x = {"a": 1, "b": 2.5}
    writer = written(Encoder(), x)
    assert writer.holds(x) and writer.holds(dict(x)) and writer.holds(frozendict(x))
    others = [x | {"a": True}, {"a": 1}, x | {"c": 0}, {"c": 1, "b": x["b"]}, {}, [1], "a", None]
    assert not any(map(writer.holds, others))
    x["a"] = 2
    assert not writer.holds(x)


def test_reading_leaks_no_references():
    encoder, key, value = Encoder(), "".join(["k", "ey"]), "".join(["val", "ue"])
    written(encoder, {key: value}).register()

    def counts_after(times):
        for _ in range(times):
            written(encoder, {key: value, value: key, "n": 1.5})
        return [sys.getrefcount(one) for one in (key, value, float)]

    assert counts_after(100) == counts_after(1000)
