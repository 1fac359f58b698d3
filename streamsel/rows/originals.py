"""Users' own rows, for the parts that keep them. Callers reuse their dicts, lists and arrays."""

import array
import sys
from collections import deque
from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from streamsel.rows.numbers import is_missing

_SCALARS = frozenset({float, int, str, bool, type(None), np.float64, np.float32, np.int64})
_SEQUENCES = list, tuple, deque


def copy_row(x: Any) -> Any:
    """A row, or a value in one, as plain containers that share nothing that can change."""
    if isinstance(x, Mapping | frozendict):
        if holds_only_scalars(x):
            return dict(x)
        return {feature: copy_row(value) for feature, value in x.items()}
    if isinstance(x, _SEQUENCES):
        items = x if _SCALARS.issuperset(map(type, x)) else map(copy_row, x)
        return tuple(items) if isinstance(x, tuple) else list(items)
    if isinstance(x, Set):
        return set(x)
    if isinstance(x, np.ndarray):
        return copy_row(x.tolist()) if x.dtype == object else x.copy()
    if isinstance(x, np.generic):
        return x
    if isinstance(x, array.array) or hasattr(x, "__array__"):
        return dict(x.items()) if _is_labelled(x) else copy_row(np.asarray(x))
    return x


def is_same_row(kept: Any, x: Any) -> bool:
    """Whether `copy_row(x)` would equal `kept`, where one missing value is as good as another."""
    return _is_same(kept, copy_row(x))


def _is_same(one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_is_same(one[key], other[key]) for key in one)
    one, other = (item.tolist() if isinstance(item, np.ndarray) else item for item in (one, other))
    if isinstance(one, _SEQUENCES) and isinstance(other, _SEQUENCES):
        return len(one) == len(other) and all(map(_is_same, one, other))
    if is_missing(one) or is_missing(other):
        return is_missing(one) and is_missing(other)
    return (one == other) is True or (one == other) is np.True_


def holds_only_scalars(x: Mapping[Any, Any]) -> bool:
    """Whether all values are of the common types that cannot change."""
    return _SCALARS.issuperset(map(type, x.values()))


def size_of_row(x: Any) -> int:
    """About the bytes that a row or a value takes, without its keys, which rows share."""
    if type(x) in _SCALARS:
        return sys.getsizeof(x)
    if isinstance(x, np.ndarray):
        return x.nbytes
    items = x.values() if isinstance(x, Mapping) else x if isinstance(x, (*_SEQUENCES, Set)) else ()
    return sys.getsizeof(x) + sum(map(size_of_row, items))


def _is_labelled(x: Any) -> bool:
    """Whether this is a pandas Series, whose index names its values as a dict's keys do."""
    return hasattr(x, "items")
