"""How kernels are compiled, cached and called."""

from streamsel.compiling.calls import InTurn, direct
from streamsel.compiling.decorators import inlined, kernel, lean_kernel, vector_loop

__all__ = ["InTurn", "direct", "inlined", "kernel", "lean_kernel", "vector_loop"]
