"""One dict to one encoded row, by a kernel that walks the dict through Python's C API.

Objects are passed by address. Calls hold the GIL, and the walk is over a private copy of the
dict, which keeps its keys and values alive.
"""

import ctypes
import math
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numba import types

from streamsel.compiling import direct, inlined, lean_kernel
from streamsel.compiling.decorators import JIT_IS_OFF
from streamsel.rows.block import Floats, Row
from streamsel.rows.encoder import Encoder
from streamsel.rows.values import LARGEST

# A dict, and a walk's position, key and value in it.
WALK = np.dtype([(name, np.intp) for name in ("items", "position", "key", "value")])
_PLAIN_TYPES = id(float), id(np.float64), id(int), id(str), id(bool), id(type(None))
_C_TYPES: Any = {
    types.intp: ctypes.c_ssize_t,
    types.intc: ctypes.c_int,
    types.double: ctypes.c_double,
}


def _api(name: str, n_arguments: int = 1, result: Any = types.intp) -> Any:
    """A function of Python's stable ABI whose arguments are all addresses or indices."""
    if JIT_IS_OFF:
        prototype = ctypes.PYFUNCTYPE(_C_TYPES.get(result), *[ctypes.c_ssize_t] * n_arguments)
        return prototype((name, ctypes.pythonapi))
    return types.ExternalFunction(name, result(*[types.intp] * n_arguments))


_next_item = _api("PyDict_Next", 4, types.intc)
_get = _api("PyDict_GetItem", 2)  # 0 if the key is absent; it never raises.
_list_item = _api("PyList_GetItem", 2)
_append = _api("PyList_Append", 2, types.intc)
_as_index = _api("PyLong_AsSsize_t")
_as_double = _api("PyFloat_AsDouble", 1, types.double)
_raised = _api("PyErr_Occurred", 0)
_forgive = _api("PyErr_Clear", 0, types.void)
_new_type = _api("PyObject_Type")
_release = _api("Py_DecRef", 1, types.void)


class DictReader:
    """Encodes into `row` under the encoder's present schema.

    The kernel reads plain values that are not new, and leaves the rest to `Encoder.encode_value`.
    """

    __slots__ = "_encoder", "_held", "_left", "_read", "_row", "_same", "_tables", "_walks"

    def __init__(self, encoder: Encoder, row: memoryview) -> None:
        self._encoder, self._row = encoder, row
        self._held: Row = {}
        self._left: list[Hashable] = []
        codes = list(map(encoder.codes.get, encoder.schema.features))
        self._tables = encoder.number_columns, encoder.category_columns, codes, encoder.nominal
        walks = np.zeros(2, WALK)
        walks["items"] = id(self._held)
        self._walks = walks.view(np.intp).data
        tables = tuple(map(id, self._tables))
        self._read = direct(
            partial(_read, walks[1:], tables, _PLAIN_TYPES, id(self._left), np.asarray(row))
        )
        self._same = direct(partial(_are_same, walks))

    def read(self, x: Row, encode: bool = True) -> Sequence[tuple[Hashable, Hashable]]:
        """Hold a row and encode it. Return its (feature, category or None) pairs that are new."""
        held = self._held
        if x.__class__ is not dict:
            if not hasattr(x, "items"):
                raise TypeError(f"a row must be a dict of features, not {type(x).__name__}")
            x = dict(x.items())
        self._left.clear()
        held.clear()
        held.update(x)
        if not (encode and self._read()):
            return ()
        news: list[tuple[Hashable, Hashable]] = []
        for feature in self._left:
            self._encoder.encode_value(feature, held[feature], self._row, news)
        return news

    def holds(self, x: Row) -> bool:
        """Whether `x` has the very objects that were read last: equality would take True for 1."""
        self._walks[0] = id(x)
        return type(x) is dict and self._same()


@lean_kernel
def _read(walks: Any, tables: Any, plain_types: Any, left: int, row: Floats) -> bool:
    """List in `left` the features that were not encoded, and return whether there are any."""
    number_columns, category_columns, codes, nominal = tables
    floating, numpy_floating, integer, text, boolean, nothing = plain_types
    for j in range(len(row)):
        row[j] = math.nan
    walk, unfinished = walks[0], False
    walk.position = 0
    while _advance(walks, 0):
        kind = _new_type(walk.value)
        _release(kind)
        if kind in (floating, numpy_floating, integer):
            number = _as_double(walk.value)
            if number == -1 and _raised():  # An integer beyond any float.
                _forgive()
                number = math.inf
            if math.isnan(number):
                continue
            column = _get(number_columns, walk.key)
            if column and abs(number) <= LARGEST:
                row[_as_index(column)] = number
                continue
            is_category = _get(nominal, walk.key) != 0
        elif kind == nothing:
            continue
        else:
            is_category = kind in (text, boolean)
        column = _get(category_columns, walk.key) if is_category else 0
        code = _get(_list_item(codes, _as_index(column)), walk.value) if column else 0
        if code:
            row[_as_index(column)] = _as_index(code)
            continue
        if _append(left, walk.key):
            _forgive()
            raise MemoryError
        unfinished = True
    return unfinished


@lean_kernel
def _are_same(walks: Any) -> bool:
    one, other = walks[0], walks[1]
    one.position = other.position = 0
    while _advance(walks, 0):
        if not (_advance(walks, 1) and one.key == other.key and one.value == other.value):
            return False
    return not _advance(walks, 1)


@inlined
def _advance(walks: Any, k: int) -> bool:
    word = walks.itemsize // 4
    position = np.intp(walks.ctypes.data) + k * walks.itemsize + word
    return bool(_next_item(walks[k].items, position, position + word, position + 2 * word))
