"""A value as an id."""

import math

from streamsel.compiling import Floats, Records, inlined
from streamsel.rows.categories import OWN_CODES
from streamsel.rows.sparse import mix

MISSING = -1
_LARGEST_ID = 2.0**62


@inlined
def id_hash(row: Floats, entries: Records, column: int, is_category: bool) -> int:
    """The hash of a row's whole number or category in a column, or MISSING."""
    value = row[column]
    if math.isnan(value):
        return MISSING
    if is_category and value >= OWN_CODES:  # The code is shared, and the entry is its own.
        for entry in entries:
            if entry["column"] == column:
                return int(entry["index"])
    whole = int(min(max(value, -_LARGEST_ID), _LARGEST_ID))
    return combine(combine(column, whole >> 32), whole & 0xFFFF_FFFF)


@inlined
def combine(one: int, other: int) -> int:
    """The hash of two numbers, in this order."""
    return mix(mix(one + 1) + other)
