"""Plain state as a tree that JSON can hold, and the bytes of its arrays.

None, bools, numbers and text stand for themselves. Anything else is a list that starts with a tag.
Whatever can change is numbered in order of appearance, and is ["same", number] when met again.
"""

import contextlib
import datetime
import enum
import functools
import math
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from streamsel.saving import classes, state
from streamsel.saving.kinds import UNSET

VERSION = 3

_SCALARS = frozenset({type(None), bool, int, float, str})
_CONTAINERS = frozenset({np.ndarray, list, set, dict, OrderedDict})
_FROZEN: dict[str, Any] = {"tuple": tuple, "frozenset": frozenset}
_MAPPINGS: dict[str, Any] = {"dict": dict, "OrderedDict": OrderedDict}
# The kinds of NumPy type whose bytes hold no pointer.
_PLAIN_KINDS = "biufmMSU"


def check_version(version: int, name: str) -> None:
    """Refuse what a later release wrote."""
    if version > VERSION:
        raise ValueError(
            f"{name} has format version {version}, which is newer than this release's {VERSION}; "
            "upgrade streamsel"
        )


class Shared:
    """A part of many models. Copies of them share it too, and it is not counted in their size."""

    def _before_saving(self) -> Shared:
        """What to write in its place."""
        return self

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class Sharing(enum.Enum):
    """What a writer does with a `Shared` part."""

    WRITE = enum.auto()
    # It is left to the caller's pickler, which writes it once for all the models that it meets.
    PICKLE = enum.auto()


class Writer(contextlib.ExitStack):
    """Makes one tree. `buffers` gets a view of each array's bytes, in the tree's order.

    `foreign` gets the values that only pickle can save. Use it in a `with` block: it holds the
    lock of each model that it meets until the block ends, and the views are good until then.
    The `omitted` part is written as None.
    """

    def __init__(self, sharing: Sharing = Sharing.WRITE, omitted: Shared | None = None) -> None:
        super().__init__()
        self._sharing, self._omitted = sharing, omitted
        self.holds_locks = False
        self.buffers: list[Any] = []
        self.foreign: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._kept: list[Any] = []  # An id is unique only while its object lives.

    def write(self, value: Any) -> Any:
        kind: Any = type(value)
        if kind in _SCALARS:
            return value
        if value is UNSET:
            return ["unset"]
        if kind is tuple or kind is frozenset:
            return [kind.__name__, self._each(value)]
        if kind not in _CONTAINERS:
            if isinstance(value, np.generic) and kind is not np.void:
                return ["scalar", self._array(np.asarray(value))]
            if kind is bytes:
                return ["bytes", value.hex()]
            if kind is datetime.timedelta:
                return ["timedelta", value.days, value.seconds, value.microseconds]
            if classes.is_spelled(kind):
                return ["spelled", kind.__name__, str(value)]
            if kind.__name__ == "NAType":
                return None  # pandas' missing value, which every model takes for None.
            if value is self._omitted:
                return None
        if id(value) in self._numbers:
            return ["same", self._numbers[id(value)]]
        self._number(value)
        if kind is np.ndarray and _is_plain(value.dtype):
            return ["array", *self._array(value)]
        if kind is list or kind is set:
            return [kind.__name__, self._each(value)]
        if kind is dict or kind is OrderedDict:
            return [kind.__name__, self._each(value), self._each(value.values())]
        name = classes.our_name(kind)
        if isinstance(value, Shared):
            if self._sharing is Sharing.PICKLE:
                name = None
            else:
                value = value._before_saving()
        if name:
            self.lock(value)
            return ["instance", name, *map(self._by_name, state.split(value))]
        self.foreign.append(value)
        return ["pickled", len(self.foreign) - 1]

    def lock(self, value: Any) -> None:
        """Keep other threads from changing this object, if it has a lock."""
        if hasattr(value, "_lock"):
            self.enter_context(value._lock)
            self.holds_locks = True

    def write_state(self, owner: Any, parts: dict[str, Any], extras: dict[str, Any]) -> Any:
        """The tree of an object's state alone, for a reader that already has the object."""
        self._number(owner)
        return [self._by_name(parts), self._by_name(extras)]

    def _number(self, value: Any) -> None:
        self._numbers[id(value)] = len(self._kept)
        self._kept.append(value)

    def _by_name(self, values: dict[str, Any]) -> dict[str, Any]:
        return {
            name: value if type(value) in _SCALARS else self.write(value)
            for name, value in values.items()
        }

    def _each(self, values: Iterable[Any]) -> list[Any]:
        return [value if type(value) in _SCALARS else self.write(value) for value in values]

    def _array(self, array: Any) -> list[Any]:
        order = "F" if np.isfortran(array) else "C"
        described = [_describe(array.dtype), array.shape, order]
        if array.nbytes:
            self.buffers.append(array.ravel(order).view(np.uint8))
        return described


class Reader:
    """Rebuilds one tree, taking its arrays from `data` in turn."""

    def __init__(self, data: memoryview, foreign: Sequence[Any]) -> None:
        self._data, self._position, self._foreign = data, 0, foreign
        self._numbered: list[Any] = []

    def read(self, node: Any) -> Any:
        if type(node) in _SCALARS:
            return node
        value: Any
        match node:
            case ["array", *described]:
                return self._number(self._array(*described))
            case [("tuple" | "frozenset") as tag, items]:
                return _FROZEN[tag](self._each(items))
            case [("dict" | "OrderedDict") as tag, keys, items]:
                value = self._number(_MAPPINGS[tag]())
                value.update(zip(self._each(keys), self._each(items), strict=True))
            case ["list", items]:
                value = self._number([])
                value.extend(self._each(items))
            case ["set", items]:
                value = self._number(set())
                value.update(self._each(items))
            case ["instance", str(name), parts, extras]:
                value = self._number(self._blank(name))
                self._fill(value, self._by_name(parts), self._by_name(extras))
            case ["object", str(name), attributes]:  # Before version 3.
                return self.read(["instance", name, {}, attributes])
            case ["pickled", number]:
                return self._number(self._foreign[number])
            case ["unset"]:
                return UNSET
            case ["same", number]:
                return self._numbered[number]
            case ["scalar", described]:
                return self._array(*described)[()]
            case ["bytes", digits]:
                return bytes.fromhex(digits)
            case ["timedelta", *parts]:
                return datetime.timedelta(*parts)
            case ["spelled", name, str(text)]:
                return classes.reader(name)(text)
            case _:
                raise ValueError(f"this release knows no {str(node)[:60]}")
        return value

    def read_state(self, owner: Any, tree: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """The parts and the extras that `Writer.write_state` was given."""
        self._number(owner)
        parts, extras = map(self._by_name, tree)
        return parts, extras

    def _blank(self, name: str) -> Any:
        return state.blank(name)

    def _fill(self, value: Any, parts: dict[str, Any], extras: dict[str, Any]) -> None:
        state.fill(value, parts, extras)

    def _by_name(self, nodes: dict[str, Any]) -> dict[str, Any]:
        return {
            name: node if type(node) in _SCALARS else self.read(node)
            for name, node in nodes.items()
        }

    def _each(self, nodes: Iterable[Any]) -> list[Any]:
        return [node if type(node) in _SCALARS else self.read(node) for node in nodes]

    def _number(self, value: Any) -> Any:
        self._numbered.append(value)
        return value

    def _array(self, description: Any, shape: list[int], order: Any) -> Any:
        dtype = _dtype(description)
        start, size = self._position, math.prod(shape) * dtype.itemsize
        if min(shape, default=0) < 0 or start + size > len(self._data):
            raise ValueError(f"there are no bytes for an array of shape {shape}")
        self._position += size
        # Copied as bytes, since a copy of records would leave their padding unset.
        own = np.array(self._data[start : start + size], np.uint8)
        return np.ndarray(shape, dtype, own, order=order)


@functools.lru_cache(maxsize=256)
def _is_plain(dtype: Any) -> bool:
    if dtype.names:
        return all(_is_plain(dtype[name].base) for name in dtype.names)
    return dtype.kind in _PLAIN_KINDS


def _describe(dtype: Any) -> Any:
    if dtype.subdtype:
        return [_describe(dtype.base), dtype.shape]
    return _describe_fields(dtype, dtype.isalignedstruct) if dtype.names else dtype.str


@functools.lru_cache(maxsize=256)
def _describe_fields(dtype: Any, aligned: bool) -> dict[str, Any]:
    """Types that differ only in `aligned` are equal, so the cache needs it too."""
    return {
        "names": dtype.names,
        "formats": [_describe(dtype[name]) for name in dtype.names],
        "offsets": [dtype.fields[name][1] for name in dtype.names],
        "itemsize": dtype.itemsize,
        "aligned": aligned,
    }


def _dtype(description: Any) -> Any:
    if isinstance(description, str):
        return _simple_dtype(description)
    if isinstance(description, list):
        return np.dtype((_dtype(description[0]), tuple(description[1])))
    fields: Any = description | {"formats": list(map(_dtype, description["formats"]))}
    return np.dtype(fields)


@functools.lru_cache(maxsize=256)
def _simple_dtype(description: str) -> Any:
    dtype = np.dtype(description)
    if dtype.kind not in _PLAIN_KINDS:
        raise ValueError(f"an array cannot hold {dtype}")
    return dtype
