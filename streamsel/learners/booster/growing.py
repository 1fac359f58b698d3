"""Growing one tree, best split first and a few splits at a time, on a sample of residuals.

It only chooses the splits. The leaves start at 0, and the rows that follow give them values.
"""

import math
from typing import NamedTuple

import numpy as np

from streamsel.compiling import (
    Bytes,
    Floats,
    Integers,
    Lanes,
    Record,
    Records,
    inlined,
    lean_kernel,
)
from streamsel.compiling.lanes import bits, full, highest, lowest_bit, positions, where
from streamsel.learners.booster.trees import (
    MOST_LEAVES,
    N_FAMILIES,
    SMALL_LEAVES,
    Ensemble,
    effort,
    is_inside,
    n_standing,
)
from streamsel.learners.numerics import LANES, below

# Columns tried for a split, and the most that are looked at to find so many that vary. More find
# better splits, and take longer.
COLUMNS_TRIED, COLUMNS_SEEN = 12, 48
# The search for distinct cuts ends after so many known values in a row, and one more for each so
# many rows. A longer one finds the rare values of a mostly constant column.
MOST_REPEATS, ROWS_PER_REPEAT = 6, 32
# Added to each side's hessian. More prefers even splits.
RIDGE = 0.5
# The least gain of a split, and of a tree's first, below which the old tree stays. More gives
# smaller and quicker trees.
LEAST_GAIN, LEAST_ROOT_GAIN = 0.4, 0.02
# Bounds on a leaf that may be split. Looser ones fit finer detail, and take longer.
FEWEST_ROWS, DEEPEST = 8, 16
# What each tree keeps of its values when another is planted. Less fits less noise, and less detail.
KEPT = 0.965
# Rows that stand in a node for the fixed cost of trying a column, when work is counted.
COLUMN_WORK = 64
# Rows with which the classes are divided into two teams. More separate more confused pairs.
TEAM_ROWS = 32
NO_TEAM = 2

# Row number `row` of the stream had a residual of `gradient` for its label and against its rival.
SAMPLE = np.dtype(
    [("row", "i8"), ("label", "u2"), ("rival", "u2"), ("gradient", "f4"), ("hessian", "f4")]
)
# A sample's residual for one team of classes against the other.
PROJECTED = np.dtype([("slot", "u4"), ("gradient", "f4"), ("hessian", "f4")])
# A leaf of the growing tree: its samples, the child that points to it, and its best split.
BUD = np.dtype(
    [("low", "f8"), ("high", "f8"), ("gain", "f4")]
    + [(name, "i4") for name in ("column", "start", "stop", "parent", "side", "depth")],
    align=True,
)


class Growth(NamedTuple):
    """The tree that is growing, which has `state.n_buds` leaves; and what it grows on."""

    samples: Records  # SAMPLE, in the order of the buds
    buds: Records  # BUD
    values: Floats  # The window's
    levels: Integers
    # Scratch
    projected: Records  # PROJECTED
    teams: Bytes  # One for each class


@inlined
def sprout(state: Record, ensemble: Ensemble, growth: Growth, n_samples: int) -> None:
    """Start a tree in the place of the oldest, unless there is nothing to gain."""
    root = growth.buds[0]
    root.start, root.stop, root.parent, root.depth = 0, n_samples, -1, 0
    find_split(state, growth, root)
    if root.gain > LEAST_ROOT_GAIN:
        tree = ensemble.trees[state.planted % state.n_trees]
        tree.scale, tree.step, tree.root = 0, 0, ~0
        state.n_buds = 1


@inlined
def grow(state: Record, ensemble: Ensemble, growth: Growth) -> int:
    """Split the best bud, or else plant the tree. Return the work, in values read."""
    place, buds = state.planted % state.n_trees, growth.buds
    best = 0
    for k in range(1, state.n_buds):
        if buds[k].gain > buds[best].gain:
            best = k
    small = SMALL_LEAVES * max(len(growth.teams) - 1, 1)
    deserved = max(MOST_LEAVES * effort(ensemble), small) if place % N_FAMILIES else small
    is_full = state.n_buds >= min(deserved, state.most_leaves)
    if is_full or (state.n_buds > 1 and buds[best].gain <= LEAST_GAIN):
        _plant(state, ensemble, place)
        return 0
    outside, inside, number = buds[best], buds[state.n_buds], state.n_buds - 1
    node = ensemble.nodes[place, number]
    node.low, node.high, node.column = outside.low, outside.high, outside.column
    node.child[0], node.child[1] = ~best, ~state.n_buds
    if outside.parent >= 0:
        ensemble.nodes[place, outside.parent].child[outside.side] = number
    state.n_buds += 1
    middle = _partition(state, growth, outside)
    inside.start, inside.stop, outside.stop = middle, outside.stop, middle
    inside.parent = outside.parent = number
    inside.depth = outside.depth = outside.depth + 1
    outside.side, inside.side = 0, 1
    return find_split(state, growth, outside) + find_split(state, growth, inside)


@inlined
def _plant(state: Record, ensemble: Ensemble, place: int) -> None:
    for t in range(n_standing(state)):
        ensemble.trees[t].scale *= KEPT
        ensemble.trees[t].step /= KEPT
    for leaf in range(state.n_buds):
        for k in range(ensemble.recent.shape[2]):
            ensemble.leaves[place, leaf, 0, k] = ensemble.leaves[place, leaf, 1, k] = 0
            ensemble.recent[place, leaf, k] = 0
    tree = ensemble.trees[place]
    tree.scale, tree.step, tree.root = 1, 1, 0 if state.n_buds > 1 else ~0
    state.planted += 1
    state.n_buds = 0


@inlined
def copy_sample(source: Record, target: Record) -> None:
    target.row, target.label, target.rival = source.row, source.label, source.rival
    target.gradient, target.hessian = source.gradient, source.hessian


@inlined
def _partition(state: Record, growth: Growth, bud: Record) -> int:
    """Move the samples that are outside the bud's split to the front, and return their end."""
    samples, middle = growth.samples, bud.start
    spare = samples[len(samples) - 1]
    for i in range(bud.start, bud.stop):
        value = growth.values[samples[i].row & (state.window - 1), bud.column]
        copy_sample(samples[i], spare)
        copy_sample(samples[middle], samples[i])
        copy_sample(spare, samples[middle])
        middle += not is_inside(bud, value)
    return middle


@lean_kernel
def find_split(state: Record, growth: Growth, bud: Record) -> int:
    """Give the bud the best of some random splits. Return the work, in values read."""
    bud.gain = 0
    if bud.stop - bud.start < FEWEST_ROWS or bud.depth >= DEEPEST:
        return 0
    rows = growth.projected[: _project(state, growth, growth.samples[bud.start : bud.stop])]
    n_columns, n_tried = len(growth.levels), 0
    if not (len(rows) and n_columns):
        return 0
    gradient = hessian = 0.0
    for row in rows:
        gradient += row.gradient
        hessian += row.hessian
    column, stride = below(state, n_columns), _coprime(state, n_columns)
    for _ in range(min(n_columns, COLUMNS_SEEN)):
        column += stride - n_columns * (column + stride >= n_columns)
        highs = _draw_cuts(state, growth.values, rows, column)
        if bits(highs == highs) > 1:
            is_category = growth.levels[column] > 0
            lows = where(highs < (math.inf if is_category else -math.inf), highs, -math.inf)
            gains = score_cuts(growth.values, rows, column, lows, highs, gradient, hessian)
            if bits(gains > bud.gain):
                bud.gain, bud.column = highest(gains), column
                is_best = positions(LANES) == lowest_bit(bits(gains == bud.gain))
                bud.low = highest(where(is_best, lows, -math.inf))
                bud.high = highest(where(is_best, highs, -math.inf))
            n_tried += 1
            if n_tried == COLUMNS_TRIED:
                break
    return (n_tried + 1) * (len(rows) + COLUMN_WORK)


@inlined
def _coprime(state: Record, count: int) -> int:
    """A random stride that visits each of so many places once."""
    stride = 1 + below(state, count)
    while count > COLUMNS_TRIED and math.gcd(stride, count) > 1:
        stride -= 1
    return stride if count > COLUMNS_TRIED else 1


@inlined
def _project(state: Record, growth: Growth, samples: Records) -> int:
    """Divide the classes into two teams. List and count the samples that oppose them."""
    teams, count = growth.teams, 0
    for sample in samples:
        teams[sample.label] = teams[sample.rival] = NO_TEAM
    for _ in range(min(len(samples), TEAM_ROWS) if len(teams) > 2 else 0):
        _oppose(state, teams, samples[below(state, len(samples))])
    for sample in samples:
        _oppose(state, teams, sample)
        sign = np.int64(teams[sample.label]) - np.int64(teams[sample.rival])
        row = growth.projected[count]
        row.slot = sample.row & (state.window - 1)
        row.gradient, row.hessian = sign * sample.gradient, sample.hessian
        count += sign != 0
    return count


@inlined
def _oppose(state: Record, teams: Bytes, sample: Record) -> None:
    """Put the label and the rival in opposite teams, unless both have one."""
    if teams[sample.label] == NO_TEAM:
        is_free = teams[sample.rival] == NO_TEAM
        teams[sample.label] = below(state, 2) if is_free else 1 - np.int64(teams[sample.rival])
    if teams[sample.rival] == NO_TEAM:
        teams[sample.rival] = 1 - np.int64(teams[sample.label])


@inlined
def _draw_cuts(state: Record, values: Floats, rows: Records, column: int) -> Lanes:
    """Distinct values of the column, then NaN. Infinity, for a missing one, tests for presence."""
    cuts, n_cuts, n_repeats = full(LANES, math.nan), 0, 0
    most_repeats = MOST_REPEATS + len(rows) // ROWS_PER_REPEAT
    i, stride = below(state, len(rows)), 1 + len(rows) // (LANES * most_repeats)
    for _ in range(len(rows)):
        i += stride - len(rows) * (i + stride >= len(rows))
        value = values[rows[i].slot, column]
        value = value if value == value else math.inf
        is_new = bits(cuts == value) == 0
        cuts = where(positions(LANES) == (n_cuts if is_new else LANES), value, cuts)
        n_cuts += is_new
        n_repeats = 0 if is_new else n_repeats + 1
        if n_cuts == LANES or n_repeats == most_repeats:
            break
    return cuts


@inlined
def score_cuts(
    values: Floats,
    rows: Records,
    column: int,
    lows: Lanes,
    highs: Lanes,
    gradient: float,
    hessian: float,
) -> Lanes:
    """Twice the loss that a Newton step on each side would save, beyond one step for all."""
    nothing = full(LANES, np.float32(0))
    gradients, hessians = full(LANES, np.float32(0)), full(LANES, np.float32(0))
    for i in range(np.uint64(len(rows))):
        value = values[rows[i].slot, np.uint64(column)]
        inside = (lows <= value) & (highs >= value)
        gradients += where(inside, rows[i].gradient, nothing)
        hessians += where(inside, rows[i].hessian, nothing)
    others = gradient - gradients
    split = gradients * gradients / (hessians + RIDGE) + others * others / (
        hessian + RIDGE - hessians
    )
    return split - gradient * gradient / (hessian + RIDGE)
