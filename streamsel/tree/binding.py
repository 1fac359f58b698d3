"""Calls to a kernel that skip numba's look at the types, which takes longer than a row does."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numba
from numba import float64, int64
from numba.extending import is_jitted

from streamsel.tree.scales import Records

Walk: TypeAlias = Callable[..., tuple[int, int]]

# A block's values, labels and weights, and `out`, with any strides; `start` and `rows_seen`.
_BLOCK_TYPES = float64[:, :], int64[:], float64[:], float64[:, :], int64, int64


def bind(kernel: Any, arrays: tuple[Records, ...]) -> Walk:
    """Give a kernel its first arguments, a store's own C-order arrays. The block's come later."""
    kinds = tuple((array.dtype, array.ndim) for array in arrays)
    compiled = _compiled(kernel, kinds) if is_jitted(kernel) else kernel

    # With a `functools.partial`, river's `_memory_usage` would count numba as part of the model.
    def walk(*block: Any) -> Any:
        return compiled(*(arrays + block))

    return walk


@functools.cache
def _compiled(kernel: Any, kinds: tuple[tuple[Any, int], ...]) -> Any:
    types = [numba.types.Array(numba.from_dtype(dtype), ndim, "C") for dtype, ndim in kinds]
    return kernel.compile((*types, *_BLOCK_TYPES))
