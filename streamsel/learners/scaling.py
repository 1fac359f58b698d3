"""Robust standardisation of numeric columns, fitted on a learner's kept rows."""

import math
from typing import Any

import numpy as np

from streamsel.compiling import inlined, lean_kernel

# The fields that these kernels expect in a learner's record for each column.
SCALE = [("levels", "i8"), ("centre", "f8"), ("gain", "f8")]
# Rows read to fit a scale: more are steadier, and take longer to sort.
SCALING_ROWS = 128
# In a column that never varied, any other value is as far away as a value can be.
CONSTANT_GAIN = 1e200
FARTHEST = 16.0
# Values beyond this many interquartile ranges from the median are pulled in for the fit.
REACH = 3.0


@inlined
def standardise(value: float, centre: float, gain: float) -> Any:
    """About the z-score near the centre, flattening to +-3."""
    score = min(max((value - centre) * gain, -FARTHEST), FARTHEST)
    return np.float32(score) / np.sqrt(np.float32(1 + 0.5 * abs(score) + 0.1 * score * score))


@lean_kernel
def measure(values: Any, n_rows: int, j: int, ranked: Any) -> tuple[float, float]:
    """The centre and gain of column j, with outliers pulled in. `ranked` is work space."""
    count = 0
    for i in range(min(n_rows, len(ranked))):
        value = values[i * 8191 % n_rows, j]  # A prime stride falls in step with no season.
        if not math.isnan(value):
            place = count
            while place and ranked[place - 1] > value:
                ranked[place] = ranked[place - 1]
                place -= 1
            ranked[place] = value
            count += 1
    if not count:
        return 0.0, 0.0
    tail = count // 4
    while tail and ranked[tail] == ranked[count - 1 - tail]:
        tail //= 2
    median, reach = ranked[count // 2], REACH * (ranked[count - 1 - tail] - ranked[tail])
    total, squares = 0.0, 0.0
    for i in range(count):
        offset = min(max(ranked[i] - median, -reach), reach)
        total += offset
        squares += offset * offset
    variance = squares / count - (total / count) ** 2
    return median + total / count, 1 / math.sqrt(variance) if variance > 0 else CONSTANT_GAIN


def with_levels(columns: Any, levels: Any) -> Any:
    """One record per column of a schema, keeping what the earlier ones hold."""
    grown = np.zeros(len(levels), columns.dtype)
    grown[: len(columns)] = columns
    grown["levels"] = levels
    return grown
