"""A shortcut past `Encoder.encode_row` for the usual row: plain values, none of them new."""

import math
import operator
import struct
from typing import Any

import numpy as np

from streamsel.rows.block import Block, Row
from streamsel.rows.encoder import Encoder
from streamsel.rows.values import LARGEST

_are_numbers = frozenset({float, int, np.float64}).issuperset


class UsualRow:
    """A block of one row under the encoder's present schema, and room for its probabilities."""

    def __init__(self, encoder: Encoder) -> None:
        schema = encoder.schema
        self._width = width = len(schema.features)
        self.block = Block(np.empty((1, width)), np.zeros(1, np.int64), np.ones(1))
        self.out = np.empty((1, len(schema.classes)))
        self.answer: Any = self.out.reshape(-1).data
        self.label: Any = self.block.labels.data
        self._blank = dict.fromkeys(schema.features, math.nan)
        # Each feature must have one column, and an item getter needs two keys to return a tuple.
        usable = len(self._blank) == width > 1
        self._fetch = operator.itemgetter(*schema.features) if usable else None
        self._categories = [
            (column, encoder.codes[feature], feature in encoder.nominal)
            for feature, column in encoder.category_columns.items()
        ]
        self._pack = struct.Struct(f"{width}d").pack_into
        self._buffer = self.block.values.reshape(-1).data
        self._loaded: tuple[Any, ...] = (object(),)

    def load(self, x: Row) -> bool:
        """Encode `x` into the block; or return False, and leave it to the encoder."""
        if type(x) is not dict or self._fetch is None:
            return False
        if len(x) != self._width and len(x := self._blank | x) != self._width:
            return False
        try:
            values = given = self._fetch(x)
            if given[0] is self._loaded[0] and all(map(operator.is_, given, self._loaded)):
                return True
            if self._categories:
                values = list(given)
                for column, codes, is_nominal in self._categories:
                    value = given[column]
                    if value is math.nan:
                        continue
                    if not is_nominal and type(value) is not str and type(value) is not bool:
                        return False  # The number 1 would pass for the category True.
                    values[column] = codes[value]
            if not _are_numbers(map(type, values)):
                return False
            if not math.hypot(*values) < LARGEST and any(map(LARGEST.__lt__, map(abs, values))):
                return False
        except (KeyError, TypeError, OverflowError):
            return False
        self._pack(self._buffer, 0, *values)
        self._loaded = given
        return True
