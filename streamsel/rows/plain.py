"""A compiled shortcut for plain values: numbers that have a column, and known categories.

Whatever else a row holds is left to `BlockWriter.write`, which says what every value means.
"""

import math
from collections.abc import Hashable
from typing import Any, NoReturn

import numpy as np

from streamsel.compiling import Floats, Integers, inlined, lean_kernel
from streamsel.compiling.objects import (
    KEY,
    POSITION,
    VALUE,
    WALK_WORDS,
    advance,
    append,
    as_decimal,
    as_float,
    as_index,
    list_item,
    look_up,
    type_of,
)
from streamsel.rows.encoder import Encoder
from streamsel.rows.numbers import LARGEST

# A reader's words: the addresses of what the kernels look at, and then room for two walks. They
# are one array because each argument adds to the time of a call.
HELD, LEFT, NUMBER_COLUMNS, CATEGORY_COLUMNS, CODES, NOMINAL, WORDED, NUMBER_TYPES = range(8)
FLOAT, INTEGER, STRING, BOOL, NUMPY_BOOL, NONE = range(8, 14)
WALK = 14
OTHER_WALK = WALK + WALK_WORDS

_TYPES = float, int, str, bool, np.bool, type(None)
_NUMBER_TYPES = dict.fromkeys(np.dtype(code).type for code in "efdbhilqBHILQ")


class PlainReader:
    """Writes the plain values of a dict, or of columns, and lists the features that are left.

    Attributes
    ----------
    held
        A private dict, which keeps alive what the kernels look at: a row, or a list of values
        for each feature.
    left
        The features of the last row read whose values are not plain.
    """

    __slots__ = "_tables", "_words", "held", "left"

    def __init__(self, encoder: Encoder) -> None:
        self.held: dict[Hashable, Any] = {}
        self.left: list[Hashable] = []
        self._tables = (
            encoder.number_columns,
            encoder.category_columns,
            encoder.codes,
            encoder.nominal,
            encoder.worded,
        )
        addresses = map(id, (self.held, self.left, *self._tables, _NUMBER_TYPES, *_TYPES))
        self._words = np.array([*addresses, *[0] * 2 * WALK_WORDS], np.int64)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a reader holds addresses, and cannot be copied or saved")

    def read_row(self, row: Floats) -> None:
        """Fill `row` from the held row; all else in it is then missing."""
        self.left.clear()
        _read_row(self._words, row)

    def read_columns(self, values: Floats, start: int, stop: int) -> int:
        """Read rows from `start` on, up to and including the first that has features left.

        Return that row, or else `stop`.
        """
        self.left.clear()
        return _read_columns(self._words, values, start, stop)

    def holds(self, x: Any) -> bool:
        """Whether `x` has the very objects of the held row: equality would take True for 1."""
        return (type(x) is dict or type(x) is frozendict) and _holds(self._words, id(x))


@lean_kernel
def _read_row(words: Integers, row: Floats) -> None:
    for j in range(len(row)):
        row[j] = math.nan
    walk = words[WALK:OTHER_WALK]
    walk[POSITION] = 0
    while advance(walk, words[HELD]):
        if not _write_if_plain(words, walk[KEY], walk[VALUE], row):
            append(words[LEFT], walk[KEY])


@lean_kernel
def _read_columns(words: Integers, values: Floats, start: int, stop: int) -> int:
    walk = words[WALK:OTHER_WALK]
    for i in range(start, stop):
        walk[POSITION], all_plain = 0, True
        while advance(walk, words[HELD]):
            if not _write_if_plain(words, walk[KEY], list_item(walk[VALUE], i), values[i]):
                append(words[LEFT], walk[KEY])
                all_plain = False
        if not all_plain:
            return i
    return stop


@inlined
def _write_if_plain(words: Integers, feature: int, value: int, row: Floats) -> bool:
    kind = type_of(value)
    if kind in (words[FLOAT], words[INTEGER]):
        return _write_numeric(words, feature, value, kind, row)
    if kind == words[STRING]:
        if look_up(words[WORDED], feature):
            return False
        return _write_category(words, feature, value, row) or _write_number(
            words, feature, as_decimal(value, words[OTHER_WALK:]), row
        )
    if kind in (words[BOOL], words[NUMPY_BOOL]):
        return _write_category(words, feature, value, row)
    if look_up(words[NUMBER_TYPES], kind):
        return _write_numeric(words, feature, value, kind, row)
    return bool(kind == words[NONE])


@inlined
def _write_numeric(words: Integers, feature: int, value: int, kind: int, row: Floats) -> bool:
    number = as_float(value)
    if math.isnan(number):
        return bool(kind != words[INTEGER])
    if _write_number(words, feature, number, row):
        return True
    return look_up(words[NOMINAL], feature) != 0 and _write_category(words, feature, value, row)


@inlined
def _write_number(words: Integers, feature: int, number: float, row: Floats) -> bool:
    column = look_up(words[NUMBER_COLUMNS], feature) if abs(number) <= LARGEST else 0
    if column:
        row[as_index(column)] = number
    return bool(column)


@inlined
def _write_category(words: Integers, feature: int, value: int, row: Floats) -> bool:
    codes = look_up(words[CODES], feature)
    code = look_up(codes, value) if codes else 0
    column = look_up(words[CATEGORY_COLUMNS], feature) if code else 0
    if column:
        row[as_index(column)] = as_index(code)
    return bool(column)


@lean_kernel
def _holds(words: Integers, other: int) -> bool:
    walk, other_walk = words[WALK:OTHER_WALK], words[OTHER_WALK:]
    walk[POSITION] = other_walk[POSITION] = 0
    while advance(walk, words[HELD]):
        if not advance(other_walk, other):
            return False
        if walk[KEY] != other_walk[KEY] or walk[VALUE] != other_walk[VALUE]:
            return False
    return not advance(other_walk, other)
