"""The running mean and spread of each numeric column, proof against wild values."""

import math

import numpy as np

from streamsel.compiling import Record, lean_kernel
from streamsel.rows.numbers import LARGEST

# `first` and `second` are the first two of the `distinct` values, which are counted up to three.
SCALE = np.dtype(
    [
        (name, np.float64)
        for name in ("count", "mean", "variance", "inverse", "distinct", "first", "second")
    ]
)
# Linear leaves and the scale itself see no value as more deviations from the mean than this.
CLIP = 4.0
# Split statistics ignore values beyond this many deviations. Heavy tails stay well inside.
FENCE = 1000.0
# One of the first three values is dropped if it is this many times further off than the others.
LOPSIDED = 30.0


@lean_kernel
def standardise(scale: Record, value: float) -> float:
    """The value in deviations from the mean, clipped."""
    deviations = (value - scale["mean"]) * scale["inverse"]
    return CLIP if deviations > CLIP else -CLIP if deviations < -CLIP else deviations


@lean_kernel
def is_wild(scale: Record, value: float) -> bool:
    """Whether the value is so far out that it would ruin a variance."""
    return abs(value) >= LARGEST or abs(value - scale["mean"]) * scale["inverse"] > FENCE


@lean_kernel
def update_scale(scale: Record, value: float) -> None:
    """Learn a value."""
    if abs(value) >= LARGEST:
        return
    if scale["distinct"] < 3:
        _count_distinct(scale, value)
    deviation = value - scale["mean"]
    if scale["distinct"] == 3 and abs(deviation) * scale["inverse"] > CLIP:
        deviation = math.copysign(CLIP / scale["inverse"], deviation)
    scale["count"] += 1
    step = 1 / scale["count"]
    scale["mean"] += step * deviation
    scale["variance"] = (1 - step) * (scale["variance"] + step * deviation * deviation)
    scale["inverse"] = 1 / math.sqrt(scale["variance"]) if scale["variance"] > 0 else 0.0


@lean_kernel
def _count_distinct(scale: Record, value: float) -> None:
    """Clipping cannot catch a wild first or second value, so the third one judges them."""
    first, second = scale["first"], scale["second"]
    if scale["distinct"] == 0:
        scale["first"] = scale["second"] = value
        scale["distinct"] = 1
    elif value != first and value != second:
        scale["second"] = value
        scale["distinct"] += 1
        nearer = first if abs(value - first) < abs(value - second) else second
        if abs(first - second) > LOPSIDED * abs(value - nearer):
            scale["count"], scale["mean"] = 1, nearer
            scale["variance"] = scale["inverse"] = 0
