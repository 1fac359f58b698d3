"""A shortcut past `Encoder.encode_row` for the usual row: plain values, none of them new."""

import math
import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from streamsel.rows.block import Row
from streamsel.rows.encoder import Encoder
from streamsel.rows.values import LARGEST

_are_numbers = frozenset({float, int, np.float64}).issuperset
_are_categories = frozenset({str, bool}).issuperset


class UsualRow:
    """Encodes into `buffer` under the encoder's present schema, with no Python loop."""

    def __init__(self, encoder: Encoder, buffer: memoryview) -> None:
        numbers, categories = encoder.number_columns, encoder.category_columns
        self._blank = dict.fromkeys(encoder.schema.features, math.nan)
        self._numbers, self._categories = _getter([*numbers]), _getter([*categories])
        undeclared = [feature for feature in categories if feature not in encoder.nominal]
        self._undeclared = _getter(undeclared) if undeclared else None
        self._codes = [encoder.codes[feature] for feature in categories]
        self._arrange = _getter(np.argsort([*numbers.values(), *categories.values()]).tolist())
        self._pack, self._buffer = struct.Struct(f"{len(buffer)}d").pack_into, buffer

    def load(self, x: Row) -> bool:
        """Encode `x`; or return False, and leave it to the encoder."""
        if type(x) is not dict:
            return False
        if len(x) != len(self._blank) and len(x := self._blank | x) != len(self._blank):
            return False
        try:
            values = self._numbers(x)
            if not _are_numbers(map(type, values)):
                return False
            if not math.hypot(*values) < LARGEST and any(map(LARGEST.__lt__, map(abs, values))):
                return False
            if self._codes:
                # The number 1 would pass for the category True.
                if self._undeclared and not _are_categories(map(type, self._undeclared(x))):
                    return False
                codes = map(operator.getitem, self._codes, self._categories(x))
                values = self._arrange((*values, *codes))
        except (KeyError, TypeError, OverflowError):
            return False
        self._pack(self._buffer, 0, *values)
        return True


def _getter(keys: Sequence[Any]) -> Callable[[Any], Any]:
    """Fetches these items as a sequence, which `itemgetter` does only for two or more."""
    if len(keys) > 1:
        return operator.itemgetter(*keys)
    return lambda holder: [holder[key] for key in keys]
