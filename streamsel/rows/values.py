"""What one value means, whatever was learned before it. Each kind has a file of its own."""

import datetime
import enum
from collections.abc import Container, Hashable, Mapping, Sized
from typing import Any, NamedTuple

import numpy as np

from streamsel.rows import containers
from streamsel.rows.numbers import as_number, is_missing, parse_number
from streamsel.rows.text import MAX_CHARACTERS, too_long
from streamsel.rows.times import parse_time, time_numbers

_MISSING_TEXT = frozenset({"", "nan", "NaN"})


class Kind(enum.IntEnum):
    """What a reading holds. A string is a category until the encoder finds it to be text."""

    NUMBER = enum.auto()
    CATEGORY = enum.auto()
    TEXT = enum.auto()
    VECTOR = enum.auto()
    TAGS = enum.auto()


class Reading(NamedTuple):
    """One thing that a value says, under its feature's name or one made from that."""

    name: Hashable
    kind: Kind
    content: Any


class Hints(NamedTuple):
    """The features that hold categories, those that hold text, and whether times have parts."""

    nominal: Container[Hashable] = ()
    text: Container[Hashable] = ()
    calendar: bool = True


def read_value(feature: Hashable, value: Any, hints: Hints) -> list[Reading]:
    """All that a value says, which is nothing if it is missing. Raises if it cannot be read."""
    if isinstance(value, str):
        return _read_string(feature, str.__str__(value), hints)
    if containers.is_container(value):
        return _read_container(feature, value, hints)
    return _read_scalar(feature, value, hints)


def _read_string(name: Hashable, value: str, hints: Hints) -> list[Reading]:
    if value in _MISSING_TEXT:
        return []
    if len(value) > MAX_CHARACTERS:
        raise too_long(name, value)
    if name in hints.text:
        return [Reading(name, Kind.TEXT, value)]
    may_be_number = len(value) <= len("Infinity") or not value[0].isalpha()
    if may_be_number and name not in hints.nominal:
        if (number := parse_number(value)) is not None:
            return [Reading(name, Kind.NUMBER, number)]
        if hints.calendar and (time := parse_time(value)):
            return _read_time(name, time, hints)
    return [Reading(name, Kind.CATEGORY, value)]


def _read_scalar(name: Hashable, value: Any, hints: Hints) -> list[Reading]:
    if is_missing(value):
        return []
    if isinstance(value, datetime.date | np.datetime64):
        return _read_time(name, value, hints)
    if isinstance(value, bool | np.bool):
        return [Reading(name, Kind.CATEGORY, bool(value))]
    if type(value).__name__ in ("Interval", "Period"):  # As `pd.cut` and `to_period` make.
        return [Reading(name, Kind.CATEGORY, str(value))]
    if (number := as_number(value)) is None:
        raise TypeError(
            f"feature {name!r} holds a value of type {type(value).__name__}; "
            "use a number, text, a bool, a date, a list, a dict or None"
        )
    if name not in hints.nominal:
        return [Reading(name, Kind.NUMBER, number)]
    is_whole = isinstance(value, int | np.integer) and not isinstance(value, np.timedelta64)
    return [_as_category(name, value if is_whole else number)]  # Long ids collide as floats.


def _read_time(name: Hashable, time: Any, hints: Hints) -> list[Reading]:
    numbers = time_numbers(name, time, hints.calendar)
    if name in hints.nominal:
        return [_as_category(name, float(numbers[name]))]
    return [Reading(part, Kind.NUMBER, float(number)) for part, number in numbers.items()]


def _as_category(name: Hashable, number: Any) -> Reading:
    return Reading(name, Kind.CATEGORY, int(number) if number.is_integer() else number)


def _read_container(feature: Hashable, whole: Any, hints: Hints) -> list[Reading]:
    readings: list[Reading] = []
    waiting, n_items = [(feature, whole, 1)], 0
    while waiting:
        name, value, depth = waiting.pop()
        if hasattr(value, "__array__") and containers.is_container(value):
            value = np.asanyarray(value)
            value = value if value.ndim else value.item()
        if not containers.is_container(value):
            readings += read_value(name, value, hints)
            continue
        n_items += len(value)
        containers.check_size(feature, n_items, depth)
        if isinstance(value, Mapping):
            inner = [(containers.inner_name(name, key), item) for key, item in value.items()]
        elif (flat := _read_flat(name, value, hints)) is not None:
            readings += flat
            continue
        elif isinstance(value, set | frozenset):
            raise TypeError(f"feature {name!r} holds a set of something other than text or numbers")
        else:
            inner = [(containers.item_name(name, k), item) for k, item in enumerate(value)]
        waiting += [(inner_name, item, depth + 1) for inner_name, item in inner]
    return readings


def _read_flat(name: Hashable, items: Any, hints: Hints) -> list[Reading] | None:
    """A vector or tags; None if the items are neither."""
    if name not in hints.nominal and (vector := containers.as_vector(items)) is not None:
        return _unless_empty(name, Kind.VECTOR, vector)
    if (tags := containers.as_tags(items)) is None:
        return None
    if name in hints.text:
        sentences = [item for item in items if isinstance(item, str)]
        ordered = sorted(sentences) if isinstance(items, set | frozenset) else sentences
        return _read_string(name, " ".join(ordered), hints)
    return _unless_empty(name, Kind.TAGS, tags)


def _unless_empty(name: Hashable, kind: Kind, content: Sized) -> list[Reading]:
    return [Reading(name, kind, content)] if len(content) else []
