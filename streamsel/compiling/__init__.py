"""How kernels are compiled, cached and called: all that goes below ordinary numba."""

from streamsel.compiling.arrays import (
    Booleans,
    Bytes,
    Floats,
    Indices,
    Integers,
    Lanes,
    Reals,
    Record,
    Records,
    Singles,
    aligned,
)
from streamsel.compiling.calls import InTurn, direct
from streamsel.compiling.choices import by_dtype
from streamsel.compiling.decorators import inlined, kernel, lean_kernel, vector_loop

__all__ = [
    "Booleans",
    "Bytes",
    "Floats",
    "InTurn",
    "Indices",
    "Integers",
    "Lanes",
    "Reals",
    "Record",
    "Records",
    "Singles",
    "aligned",
    "by_dtype",
    "direct",
    "inlined",
    "kernel",
    "lean_kernel",
    "vector_loop",
]
