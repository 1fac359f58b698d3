"""One dict to one encoded row, by a kernel that walks the dict through Python's C API.

Objects are passed by address. Calls hold the GIL, and the walk is over a private copy of the
dict, which keeps its keys and values alive.
"""

import ctypes
import math
from collections.abc import Hashable, Sequence
from typing import Any, NoReturn

import numpy as np
from numba import types

from streamsel.compiling import inlined, lean_kernel
from streamsel.compiling.decorators import JIT_IS_OFF
from streamsel.rows.block import Floats, Row
from streamsel.rows.encoder import Encoder
from streamsel.rows.values import LARGEST

# A reader's words: the addresses of what the kernel looks at, and then two walks over dicts.
HELD, LEFT, NUMBER_COLUMNS, CATEGORY_COLUMNS, CODES, NOMINAL = range(6)
FLOAT, NUMPY_FLOAT, INTEGER, TEXT, BOOL, NONE = range(6, 12)
WALK, OTHER_WALK, N_WORDS = 12, 15, 18
# The words of a walk.
POSITION, KEY, VALUE = range(3)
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
_get = _api("PyDict_GetItem", 2)  # 0 if the key is absent, or there is no dict; it never raises.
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

    __slots__ = "_encoder", "_held", "_left", "_row", "_tables", "_words"

    def __init__(self, encoder: Encoder, row: Floats) -> None:
        self._encoder, self._row = encoder, row
        self._held: Row = {}
        self._left: list[Hashable] = []
        self._tables = (
            encoder.number_columns,
            encoder.category_columns,
            encoder.codes,
            encoder.nominal,
        )
        plain_types = float, np.float64, int, str, bool, type(None)
        self._words = np.zeros(N_WORDS, np.intp)
        self._words[:WALK] = [*map(id, (self._held, self._left, *self._tables, *plain_types))]

    def __reduce__(self) -> NoReturn:
        raise TypeError("a reader holds addresses, and cannot be copied or saved")

    def read(self, x: Row, encode: bool = True) -> Sequence[tuple[Hashable, Hashable]]:
        """Hold a row and encode it. Return its (feature, category or None) pairs that are new."""
        if type(x) is not dict:
            if not hasattr(x, "items"):
                raise TypeError(f"a row must be a dict of features, not {type(x).__name__}")
            x = dict(x.items())
        self._left.clear()
        self._held.clear()
        self._held.update(x)
        if encode:
            _read(self._words, self._row)
        if not self._left:
            return ()
        news: list[tuple[Hashable, Hashable]] = []
        for feature in self._left:
            self._encoder.encode_value(feature, self._held[feature], self._row, news)
        return news

    def holds(self, x: Row) -> bool:
        """Whether `x` has the very objects that were read last: equality would take True for 1."""
        return type(x) is dict and _holds(self._words, id(x))


@lean_kernel
def _read(words: Any, row: Floats) -> None:
    """Encode the held dict, and list the features that are left."""
    for j in range(len(row)):
        row[j] = math.nan
    words[WALK + POSITION] = 0
    while _advance(words, WALK, words[HELD]):
        key, value = words[WALK + KEY], words[WALK + VALUE]
        kind = _new_type(value)
        _release(kind)
        if kind in (words[FLOAT], words[NUMPY_FLOAT], words[INTEGER]):
            number = _as_double(value)
            if number == -1 and _raised():  # An integer beyond any float.
                _forgive()
                number = math.inf
            if math.isnan(number):
                continue
            column = _get(words[NUMBER_COLUMNS], key)
            if column and abs(number) <= LARGEST:
                row[_as_index(column)] = number
                continue
            is_category = _get(words[NOMINAL], key) != 0
        elif kind == words[NONE]:
            continue
        else:
            is_category = kind in (words[TEXT], words[BOOL])
        column = _get(words[CATEGORY_COLUMNS], key) if is_category else 0
        codes = _get(words[CODES], key) if column else 0
        code = _get(codes, value) if codes else 0
        if code:
            row[_as_index(column)] = _as_index(code)
        elif _append(words[LEFT], key):
            _forgive()
            raise MemoryError


@lean_kernel
def _holds(words: Any, other: int) -> bool:
    words[WALK + POSITION] = words[OTHER_WALK + POSITION] = 0
    while _advance(words, WALK, words[HELD]):
        if not _advance(words, OTHER_WALK, other):
            return False
        for part in KEY, VALUE:
            if words[WALK + part] != words[OTHER_WALK + part]:
                return False
    return not _advance(words, OTHER_WALK, other)


@inlined
def _advance(words: Any, walk: int, items: int) -> bool:
    """Step to the next key and value of the dict `items`, if there is one."""
    size = words.itemsize
    start = np.intp(words.ctypes.data) + walk * size
    return bool(
        _next_item(items, start + POSITION * size, start + KEY * size, start + VALUE * size)
    )
