"""Entropy of class weights, in nats."""

import math

from streamsel.compiling import lean_kernel
from streamsel.rows import Floats


@lean_kernel
def x_log_x(x: float) -> float:
    return x * math.log(x) if x > 0 else 0.0


@lean_kernel
def information(counts: Floats) -> float:
    """The entropy of these weights times their sum."""
    total = terms = 0.0
    for count in counts:
        total += count
        terms += x_log_x(count)
    return x_log_x(total) - terms
