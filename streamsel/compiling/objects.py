"""Python's own objects, as kernels see them through the stable C API.

An object is passed by its address, and 0 stands for none. Calls hold the GIL. The caller must
keep alive, and unchanged, all that it gives a kernel the address of.
"""

import ctypes
import math
from typing import Any

import numpy as np
from numba import types

from streamsel.compiling.arrays import Integers
from streamsel.compiling.decorators import JIT_IS_OFF, inlined

# The words of a walk over a dict, which C functions write to. `as_decimal` needs as many.
POSITION, KEY, VALUE = range(3)
WALK_WORDS = 3
_LENGTH, _END = range(2)
_C_TYPES: Any = {
    types.intp: ctypes.c_ssize_t,
    types.intc: ctypes.c_int,
    types.double: ctypes.c_double,
}


def _api(name: str, n_arguments: int = 1, result: Any = types.intp) -> Any:
    """A function whose arguments are all addresses or indices."""
    if not JIT_IS_OFF:
        return types.ExternalFunction(name, result(*[types.intp] * n_arguments))
    prototype = ctypes.PYFUNCTYPE(_C_TYPES.get(result), *[ctypes.c_ssize_t] * n_arguments)
    function = prototype((name, ctypes.pythonapi))

    def call(*arguments: int) -> Any:
        try:
            return function(*arguments)
        except OverflowError, ValueError:  # ctypes raises where C returns a sign of failure.
            return math.nan if result is types.double else 0

    return call


# A dict's value for a key; 0 if the key is absent. It never raises.
look_up = _api("PyDict_GetItem", 2)
list_item = _api("PyList_GetItem", 2)
as_index = _api("PyLong_AsSsize_t")
_next_item = _api("PyDict_Next", 4, types.intc)
_append = _api("PyList_Append", 2, types.intc)
_as_double = _api("PyFloat_AsDouble", 1, types.double)
_as_utf8 = _api("PyUnicode_AsUTF8AndSize", 2)
_parse_double = _api("PyOS_string_to_double", 3, types.double)
_raised = _api("PyErr_Occurred", 0)
_clear_error = _api("PyErr_Clear", 0, types.void)
_new_type = _api("PyObject_Type")
_release = _api("Py_DecRef", 1, types.void)


@inlined
def type_of(value: int) -> Any:
    kind = _new_type(value)
    _release(kind)
    return kind


@inlined
def advance(walk: Integers, items: int) -> bool:
    """Step to the next key and value of a dict, if there is one. Position 0 starts a walk."""
    position, key, value = _address(walk, POSITION), _address(walk, KEY), _address(walk, VALUE)
    return bool(_next_item(items, position, key, value))


@inlined
def append(items: int, value: int) -> None:
    if _append(items, value):
        _clear_error()
        raise MemoryError


@inlined
def as_float(number: int) -> Any:
    """NaN for an integer beyond any float."""
    value = _as_double(number)
    if value == -1 and _raised():
        _clear_error()
        return math.nan
    return value


@inlined
def as_decimal(text: int, room: Integers) -> Any:
    """The number that all of a string spells, with no spaces or underscores; or else NaN."""
    start = _as_utf8(text, _address(room, _LENGTH))
    value = _parse_double(start, _address(room, _END), 0) if start else -1.0
    if value == -1 and (_raised() or not start):
        _clear_error()
        return math.nan
    return value if room[_END] == start + room[_LENGTH] else math.nan


@inlined
def _address(words: Integers, index: int) -> Any:
    return np.intp(words.ctypes.data) + index * words.itemsize
