"""Entropy of class weights, in nats."""

import math

import numpy as np

from streamsel.compiling import inlined, lean_kernel
from streamsel.rows import Floats

# Weights are mostly whole numbers, and a look-up is several times faster than a logarithm.
_X_LOG_X = np.arange(4097) * np.log(np.arange(4097).clip(1))


@inlined
def x_log_x(x: float) -> float:
    if 0 <= x < len(_X_LOG_X) and x == int(x):
        return float(_X_LOG_X[int(x)])
    return x * math.log(x) if x > 0 else 0.0


@lean_kernel
def information(counts: Floats) -> float:
    """The entropy of these weights times their sum."""
    total = terms = 0.0
    for count in counts:
        total += count
        terms += x_log_x(count)
    return x_log_x(total) - terms
