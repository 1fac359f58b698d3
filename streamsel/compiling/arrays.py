"""The types of kernels' parameters, and arrays that suit the processor."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Singles = NDArray[np.float32]
type Reals = NDArray[np.floating]
type Integers = NDArray[np.int64]
# Whole numbers of any width, as in an array that is kept narrow to save memory.
type Indices = NDArray[np.integer]
type Booleans = NDArray[np.bool]
type Bytes = NDArray[np.uint8]
# An array with a structured dtype.
type Records = NDArray[np.void]
# A short vector from `compiling.lanes`, which behaves as a small array does.
type Lanes = NDArray[Any]

CACHE_LINE = 64


class Record(Protocol):
    """One item of `Records`, in a kernel. Setting a field writes to the array."""

    def __getattr__(self, field: str) -> Any: ...
    def __setattr__(self, field: str, value: Any) -> None: ...
    def __getitem__(self, field: str) -> Any: ...
    def __setitem__(self, field: str, value: Any) -> None: ...


def aligned[Item: np.generic](array: NDArray[Item]) -> NDArray[Item]:
    """The array, or a copy that starts on a cache line, where lanes are read twice as fast."""
    if array.ctypes.data % CACHE_LINE == 0:
        return array
    room = np.empty(array.nbytes + CACHE_LINE, np.uint8)
    copy: NDArray[Item] = np.ndarray(
        array.shape, array.dtype, room.data, -room.ctypes.data % CACHE_LINE
    )
    copy[:] = array
    return copy
