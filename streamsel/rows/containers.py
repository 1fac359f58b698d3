"""Lists, arrays, sets and dicts in a row: vectors, tags, and features inside features."""

import array
import numbers
from collections import deque
from collections.abc import Hashable, Iterable, Mapping, Set
from typing import Any, cast

import numpy as np

from streamsel.rows.block import Floats
from streamsel.rows.numbers import LARGEST, as_number, is_missing

# The most values in one feature, with all that is inside it, and the most levels of nesting.
MAX_ITEMS, MAX_DEPTH = 65_536, 32

_CONTAINERS = Mapping, list, tuple, Set, deque, array.array


def is_container(value: Any) -> bool:
    """Whether a value holds others. A series or a tensor counts as its array."""
    if isinstance(value, _CONTAINERS):
        return True
    return hasattr(value, "__array__") and not isinstance(value, np.generic)


def inner_name(name: Hashable, key: Hashable) -> str:
    """The feature of a value in a nested dict."""
    return f"{name}.{key}"


def item_name(name: Hashable, position: int) -> str:
    """The feature of a value in a list."""
    return f"{name}[{position}]"


def as_vector(items: Any) -> Floats | None:
    """A flat list or array of numbers, some of which may be missing; None for anything else."""
    if isinstance(items, np.ndarray) and items.dtype != object:
        if items.ndim != 1 or items.dtype.kind not in "fiub":
            return None
    elif isinstance(items, Set):
        return None
    elif not {float}.issuperset(map(type, items)):
        items = [np.nan if is_missing(item) else _as_number(item) for item in items]
        if None in items:
            return None
    vector = np.ma.filled(np.asanyarray(items, np.float64), np.nan)
    return np.minimum(np.maximum(vector, -LARGEST), LARGEST)


def as_tags(items: Iterable[Any]) -> set[Hashable] | None:
    """The distinct ones among texts, and any numbers beside them; None for anything else."""
    tags: set[Hashable] = set()
    for item in items:
        if is_missing(item):
            continue
        if isinstance(item, str):
            tags.add(str.__str__(item))
        elif isinstance(item, numbers.Real):
            tags.add(int(cast(float, item)) if item % 1 == 0 else float(item))
        else:
            return None
    return tags


def check_size(feature: Hashable, n_items: int, depth: int) -> None:
    if n_items > MAX_ITEMS:
        raise ValueError(f"feature {feature!r} holds more than the limit of {MAX_ITEMS:,} values")
    if depth > MAX_DEPTH:
        raise ValueError(f"feature {feature!r} is nested deeper than the limit of {MAX_DEPTH}")


def _as_number(item: Any) -> float | None:
    return float(item) if isinstance(item, np.bool) else as_number(item)
