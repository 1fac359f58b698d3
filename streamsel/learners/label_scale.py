"""The running centre and spread of numeric labels, which one wild label does not move."""

import math

from streamsel.compiling import Floats, Record, inlined, lean_kernel

# The scale is that of about this many labels. More is steadier, and lags a trend.
MEMORY = 4096
# Up to this many labels it is worked out anew from all of them: the first may be the wild one.
FIRST_LABELS = 16
# A label is pulled in to this many times the range of the others, beyond that range. More keeps
# more of a heavy tail, and lets a wild label do more harm.
REACH = 1.5
# A label so many times further out is wild, and stands for the centre.
WILD = 10.0
# After so many labels in a row that were pulled in, the level has moved, and the scale follows.
MOVED_AFTER = 3
# The range shrinks by one part in this many with each label.
RANGE_MEMORY = 2048
# The typical error is that of a quarter of the rows so far, within these bounds.
SHORTEST_ERRORS, LONGEST_ERRORS = 2, 512
# The bounds of an error that counts towards it, in spreads.
LEAST_ERROR, MOST_ERROR = 1e-6, 8.0

# `spread` is the mean distance from the centre, and `error` that from the predictions, in spreads.
LABEL_SCALE = [
    *((name, "f8") for name in ("centre", "spread", "low", "high", "error")),
    ("n_labels", "i8"),
    ("n_outside", "i8"),
    ("first", "f8", FIRST_LABELS),
]


@inlined
def tamed(scale: Record, label: float) -> float:
    """The label, unless it is far beyond all others."""
    bounded = _bounded(scale, label)
    return scale.centre if abs(label - bounded) > WILD * _reach(scale) else bounded


@inlined
def _reach(scale: Record) -> float:
    return (scale.high - scale.low) * REACH * (1 + FIRST_LABELS / max(scale.n_labels, 1))


@inlined
def _bounded(scale: Record, label: float) -> float:
    return min(max(label, scale.low - _reach(scale)), scale.high + _reach(scale))


@inlined
def in_spreads(scale: Record, distance: float) -> float:
    """0 while all labels have been equal."""
    return distance / scale.spread if scale.spread else 0.0


@inlined
def typical_error(scale: Record) -> float:
    """In spreads."""
    return max(scale.error, LEAST_ERROR) if scale.error else 1.0


@lean_kernel
def add_label(scale: Record, label: float, prediction: float) -> float:
    """Count a label and the error of its prediction, and return it tamed."""
    n = scale.n_labels = scale.n_labels + 1
    if n <= FIRST_LABELS:
        scale.first[n - 1] = label
        _fit_first_labels(scale, scale.first[:n])
        label = tamed(scale, label)
    else:
        scale.n_outside = scale.n_outside + 1 if _bounded(scale, label) != label else 0
        if scale.n_outside == MOVED_AFTER:
            half = (scale.high - scale.low) / 2
            scale.low, scale.high = label - half, label + half
            scale.centre, scale.n_labels, scale.n_outside = label, FIRST_LABELS + 1, 0
        # Among equal labels, the first that differs only opens the range.
        bound = _bounded(scale, label) if scale.high > scale.low else label
        label = tamed(scale, label)
        scale.low = min(scale.low + (scale.centre - scale.low) / RANGE_MEMORY, bound)
        scale.high = max(scale.high + (scale.centre - scale.high) / RANGE_MEMORY, bound)
        scale.centre += (label - scale.centre) / min(n, MEMORY)
        scale.spread += (abs(label - scale.centre) - scale.spread) / min(n, MEMORY)
    if scale.spread:
        error = min(max(abs(label - prediction) / scale.spread, LEAST_ERROR), MOST_ERROR)
        memory = min(max(n / 4, SHORTEST_ERRORS), LONGEST_ERRORS)
        scale.error = typical_error(scale) + (error - typical_error(scale)) / memory
    return label


@inlined
def _fit_first_labels(scale: Record, labels: Floats) -> None:
    """From four labels on, the range leaves out the lowest and the highest."""
    lowest = low = math.inf
    highest = high = -math.inf
    for label in labels:
        lowest, low = min(lowest, label), min(low, max(lowest, label))
        highest, high = max(highest, label), max(high, min(highest, label))
    scale.low, scale.high = (low, high) if len(labels) >= 4 else (lowest, highest)
    scale.centre, offset, spread = (scale.low + scale.high) / 2, 0.0, 0.0
    for label in labels:
        offset += tamed(scale, label) - scale.low
    scale.centre = scale.low + offset / len(labels)
    for label in labels:
        spread += abs(tamed(scale, label) - scale.centre)
    scale.spread = spread / len(labels)
