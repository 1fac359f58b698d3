"""Choosing the cut that splits a leaf: the best of a few random ones, on a sample of its rows."""

import math
from typing import NamedTuple

import numpy as np

from streamsel.compiling import (
    Floats,
    Indices,
    Integers,
    Lanes,
    Record,
    Records,
    by_dtype,
    inlined,
)
from streamsel.compiling.lanes import full, gather, load, store, where
from streamsel.learners.numerics import LANES, below, uniform
from streamsel.learners.window import Rows

# Cuts are compared on at most this many rows: more choose better, and take longer.
SAMPLE = 32
# Cuts tried per split, times the root of the number of columns. More make trees alike.
CUTS = 2.0
# And no more than this many per row: few rows allow few cuts.
CUTS_PER_ROW = 1.2
# A leaf with fewer rows is not split.
FEWEST_ROWS = 4

# The classes in a sample are numbered as groups. `rival` is the slot of the next row of another.
# Numbers are in group 1 if above the sample's mean. `height` is from 0 at its least to 1.
SAMPLED = np.dtype([("slot", "u2"), ("rival", "u2"), ("group", "u4"), ("height", "f8")], align=True)
# Lines with one lane for each cut. From WITHIN on, a line is a group's weight inside the range.
LOW, HIGH, PURITY, WITHIN = range(4)


class CutSearch(NamedTuple):
    """Working memory: the sample; each class's group; each group's weight; the cuts on trial."""

    sample: Records
    group_of: Indices
    totals: Floats
    columns: Integers
    lines: Floats


def new_cut_search(n_classes: int) -> CutSearch:
    n_groups = min(max(n_classes, 2), SAMPLE)
    return CutSearch(
        np.empty(SAMPLE, SAMPLED),
        np.empty(n_classes, np.int32),
        np.empty(n_groups),
        np.zeros(LANES, np.int64),
        np.zeros((WITHIN + n_groups, LANES)),
    )


@inlined
def choose_cut(
    state: Record, window: Rows, levels: Integers, slots: Indices, work: CutSearch, best: Record
) -> bool:
    """Write a cut into the node `best`, if there is one. Each parts two rows of unlike classes."""
    values, sample, columns, lines = window.values, work.sample, work.columns, work.lines
    if len(slots) < (FEWEST_ROWS if state.seen > SAMPLE else 2):
        return False
    size, n_groups = _draw_sample(window.labels, state, window, slots, work)
    if n_groups < 2:
        return False
    sample, best_purity = sample[:size], 0.0
    _find_rivals(sample)
    n_cuts = int(min(CUTS * math.sqrt(len(levels)), CUTS_PER_ROW * size) + 0.5)
    for first in range(0, n_cuts, LANES):
        n_drawn = 0
        for _ in range(min(n_cuts - first, LANES)):
            one, other = sample[below(state, size)], sample[below(state, size)]
            rival = other.rival if other.group == one.group else other.slot
            column, low, high = _cut_between(state, values[one.slot], values[rival], levels)
            if column >= 0:
                columns[n_drawn], lines[LOW, n_drawn], lines[HIGH, n_drawn] = column, low, high
                n_drawn += 1
        if n_drawn:
            _score(window, sample, work.totals[:n_groups], columns, lines)
            winner = 0
            for k in range(1, n_drawn):
                winner = k if lines[PURITY, k] > lines[PURITY, winner] else winner
            if lines[PURITY, winner] > best_purity:
                best_purity, best.column = lines[PURITY, winner], columns[winner]
                best.low, best.high = lines[LOW, winner], lines[HIGH, winner]
    return best_purity > 0


@inlined
def _sample_classes(
    labels: Indices, state: Record, window: Rows, slots: Indices, work: CutSearch
) -> tuple[int, int]:
    """Sample rows evenly, group them by class, and return the numbers of rows and groups."""
    weights = window.weights
    sample, group_of, totals = work.sample, work.group_of, work.totals
    size = min(len(slots), SAMPLE)
    stride = len(slots) / size
    position = uniform(state) * (stride - 1)
    for k in range(0, len(group_of), LANES):
        store(group_of, k, full(LANES, np.int32(-1)))
    for k in range(0, len(totals), LANES):
        store(totals, k, full(LANES, 0.0))
    n_groups = 0
    for i in range(size):
        slot = slots[np.uint64(position + i * stride)]
        known = group_of[labels[slot]]
        group = np.uint64(n_groups if known < 0 else known)
        n_groups += known < 0
        group_of[labels[slot]] = group
        sample[i].slot, sample[i].group = slot, group
        totals[group] += weights[slot]
    if n_groups == 1 and size < len(slots):  # The sample may have missed a rare class.
        for slot in slots:
            if group_of[labels[slot]] < 0:
                totals[0] -= weights[sample[0].slot]
                sample[0].slot, sample[0].group, totals[1] = slot, 1, weights[slot]
                return size, 2
    return size, n_groups


@inlined
def _sample_numbers(
    labels: Floats, state: Record, window: Rows, slots: Indices, work: CutSearch
) -> tuple[int, int]:
    """A row weighs in group 1 by its height, and else in 0. Purer cuts then leave less variance."""
    size = min(len(slots), SAMPLE)
    sample, totals, stride = work.sample[:size], work.totals, len(slots) / size
    position, least, most = uniform(state) * (stride - 1), math.inf, -math.inf
    for i in range(size):
        slot = sample[i].slot = slots[np.uint64(position + i * stride)]
        least, most = min(least, labels[slot]), max(most, labels[slot])
    for slot in slots[: len(slots) if least == most else 0]:  # It may have missed a rare value.
        if labels[slot] != least:
            sample[0].slot, least, most = slot, min(least, labels[slot]), max(most, labels[slot])
            break
    if least == most:
        return size, 1
    totals[0] = totals[1] = mean = 0.0
    for row in sample:
        row.height = (labels[row.slot] - least) / (most - least)
        totals[0] += window.weights[row.slot] * (1 - row.height)
        totals[1] += window.weights[row.slot] * row.height
        mean += row.height
    for row in sample:
        row.group = row.height * size > mean
    return size, 2


@inlined
def _weigh_class(labels: Indices, lines: Floats, row: Record, weights: Lanes) -> None:
    store(lines[WITHIN + row.group], 0, _line(lines, WITHIN + row.group) + weights)


@inlined
def _weigh_number(labels: Floats, lines: Floats, row: Record, weights: Lanes) -> None:
    store(lines[WITHIN], 0, _line(lines, WITHIN) + weights * (1 - row.height))
    store(lines[WITHIN + 1], 0, _line(lines, WITHIN + 1) + weights * row.height)


_draw_sample = by_dtype(np.float64, _sample_numbers, _sample_classes)
_weigh = by_dtype(np.float64, _weigh_number, _weigh_class)


@inlined
def _find_rivals(sample: Records) -> None:
    """The rows after the last are the first ones again."""
    last = len(sample) - 1
    first = 0
    while sample[first].group == sample[last].group:
        first += 1
    rival = sample[last].rival = sample[first].slot
    for i in range(last - 1, -1, -1):
        following = sample[i + 1]
        rival = sample[i].rival = rival if following.group == sample[i].group else following.slot


@inlined
def _cut_between(
    state: Record, one: Floats, other: Floats, levels: Integers
) -> tuple[int, float, float]:
    """A random column, and a range that holds just one of two rows; column -1 if they are equal."""
    width, column = len(levels), 0
    for attempt in range(2 * width):
        column = below(state, width) if attempt < width else (column + 1) % width
        a, b = one[np.uint64(column)], other[np.uint64(column)]
        if a == b or (math.isnan(a) and math.isnan(b)):
            continue
        if math.isnan(a):
            a, b = b, a
        if levels[column]:
            return column, a, a
        if math.isnan(b):
            return column, -math.inf, math.inf
        threshold = a + (b - a) * uniform(state)
        threshold = threshold if min(a, b) < threshold < max(a, b) else a
        beyond = math.copysign(math.inf, a - b)
        return column, min(beyond, threshold), max(beyond, threshold)
    return -1, 0.0, 0.0


@inlined
def _score(window: Rows, sample: Records, totals: Floats, columns: Integers, lines: Floats) -> None:
    """Weigh each group inside each cut, and find the cuts' purities."""
    values, weights = window.values, window.weights
    if lines.shape[1] != LANES:
        raise IndexError("each cut needs a lane")
    low, high, zero = _line(lines, LOW), _line(lines, HIGH), full(LANES, 0.0)
    chosen = load(columns, 0, LANES, 0)
    for group in range(len(totals)):
        store(lines[WITHIN + group], 0, zero)
    for row in sample:
        value = gather(values[row.slot], chosen)
        added = where((low <= value) & (value <= high), weights[row.slot], zero)
        _weigh(window.labels, lines, row, added)
    store(lines[PURITY], 0, _gini_purity(totals, lines))


@inlined
def _gini_purity(totals: Floats, lines: Floats) -> Lanes:
    """Of each cut's two sides, times their weight."""
    zero = full(LANES, 0.0)
    weight_in = weight_out = zero + 1e-30
    squares_in = squares_out = zero
    for group in range(len(totals)):
        within = _line(lines, WITHIN + group)
        beyond = where(within < totals[group], totals[group] - within, zero)
        weight_in, squares_in = weight_in + within, squares_in + within * within
        weight_out, squares_out = weight_out + beyond, squares_out + beyond * beyond
    return squares_in / weight_in + squares_out / weight_out


@inlined
def _line(lines: Floats, line: int) -> Lanes:
    return load(lines[line], 0, LANES, 0)
