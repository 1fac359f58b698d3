"""Robust standardisation of numeric columns, fitted on a learner's kept rows."""

import math

import numpy as np

from streamsel.compiling import (
    Floats,
    Integers,
    Records,
    inlined,
    lean_kernel,
)
from streamsel.compiling.lanes import full, highest, load, where
from streamsel.learners.numerics import LANES

# The fields that these kernels expect in a learner's record for each column.
SCALE = [("levels", "i8"), ("centre", "f8"), ("gain", "f8")]
# Rows read to fit a scale: more are steadier, and take longer to rank.
SCALING_ROWS = 128
# In a column that never varied, any other value is as far away as a value can be.
CONSTANT_GAIN = 1e200
FARTHEST = 16.0
# Values beyond this many interquartile ranges from the median are pulled in for the fit.
REACH = 3.0


@inlined
def standardise(value: float, centre: float, gain: float) -> np.float32:
    """About the z-score near the centre, flattening to +-3."""
    score = min(max((value - centre) * gain, -FARTHEST), FARTHEST)
    return np.float32(score) / np.sqrt(np.float32(1 + 0.5 * abs(score) + 0.1 * score * score))


@lean_kernel
def measure(values: Floats, n_rows: int, j: int, room: Floats) -> tuple[float, float]:
    """The centre and gain of column j, with outliers pulled in, from as many rows as fit `room`."""
    count, i = 0, 0
    for _ in range(min(n_rows, len(room))):
        room[count] = values[i, j]
        count += not math.isnan(room[count])
        i = (i + 8191) % n_rows  # A prime stride falls in step with no season.
    if not count:
        return 0.0, 0.0
    sample, tail = room[:count], count // 4
    low, median, high = _quantiles(sample, tail)
    while tail and low == high:
        tail //= 2
        low, median, high = _quantiles(sample, tail)
    reach, total, squares = REACH * (high - low), 0.0, 0.0
    for value in sample:
        offset = min(max(value - median, -reach), reach)
        total += offset
        squares += offset * offset
    variance = squares / count - (total / count) ** 2
    return median + total / count, 1 / math.sqrt(variance) if variance > 0 else CONSTANT_GAIN


@lean_kernel
def _quantiles(sample: Floats, tail: int) -> tuple[float, float, float]:
    """The values that sorting would put at `tail`, in the middle, and `tail` from the end.

    Each is the greatest with no more than so many below it. Counting those needs no branches.
    """
    low = median = high = full(LANES, -math.inf)
    for i in range(0, len(sample), LANES):
        some, n_below = load(sample, i, LANES, -math.inf), full(LANES, 0)
        for value in sample:
            n_below = where(value < some, n_below + 1, n_below)
        low = where((n_below <= tail) & (some > low), some, low)
        median = where((n_below <= len(sample) // 2) & (some > median), some, median)
        high = where((n_below < len(sample) - tail) & (some > high), some, high)
    return highest(low), highest(median), highest(high)


def with_levels(columns: Records, levels: Integers) -> Records:
    """One record per column of a schema, keeping what the earlier ones hold."""
    grown = np.zeros(len(levels), columns.dtype)
    grown[: len(columns)] = columns
    grown["levels"] = levels
    return grown
