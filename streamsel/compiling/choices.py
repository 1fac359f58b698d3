"""One name for two kernels, of which only the one that suits the arguments is compiled."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import extending
from numpy.typing import DTypeLike

from streamsel.compiling.decorators import JIT_IS_OFF
from streamsel.compiling.pipeline import CalleeCompiler


def by_dtype(
    dtype: DTypeLike, special: Callable[..., Any], usual: Callable[..., Any]
) -> Callable[..., Any]:
    """Call the kernel `special` if the first argument is an array of `dtype`, and else `usual`.

    In a kernel, the choice is made while compiling, and costs nothing.
    """
    wanted = np.dtype(dtype)

    def call(first: Any, *others: Any) -> Any:
        found = getattr(first, "dtype", np.dtype(object))
        suits = found.names == wanted.names if wanted.names else found == wanted
        return (special if suits else usual)(first, *others)

    if not JIT_IS_OFF:
        alternatives: Any = usual, special
        item = numba.from_dtype(wanted)
        options: Any = {
            "_nrt": False,
            "forceinline": True,
            "boundscheck": True,
            "error_model": "numpy",
            "pipeline_class": CalleeCompiler,
        }

        def choose(*kinds: Any) -> Any:
            return alternatives[getattr(kinds[0], "dtype", None) == item].py_func

        extending.overload(call, jit_options=options, strict=False)(choose)
        vars(call)["alternatives"] = str(wanted), *alternatives  # For its fingerprint.
    return call
