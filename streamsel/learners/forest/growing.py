"""Growing part of a randomised tree from rows of the window."""

import math
from typing import Any

import numpy as np

from streamsel.compiling import inlined, lean_kernel, vector_loop
from streamsel.learners.numerics import add_scaled, below, uniform
from streamsel.learners.windowed import WINDOWED

STATE = np.dtype([*WINDOWED, ("most_leaves", "i8"), ("next_regrowth", "i8"), ("regrown", "i8")])
# A row is inside when low <= value <= high, so a missing value is outside. One form serves
# thresholds, categories and "is it missing?". A child is a node, or ~leaf when negative.
# Node 0 holds the root and the number of leaves in place of children.
ROOT, N_LEAVES = range(2)
NODE = np.dtype([("low", "f8"), ("high", "f8"), ("column", "i4"), ("child", "i2", 2)], align=True)
# `newest` is the number of the leaf's last row, from 1, and 0 for none.
LEAF = np.dtype([("newest", "i8"), ("mass", "f4")])
# Where a row is in a tree: at a node or ~leaf, on this side of this parent.
CURSOR = np.dtype([("at", "i8"), ("parent", "i8"), ("side", "i8")], align=True)
# A leaf that waits to be split: its rows are order[start:stop].
TASK = np.dtype([("leaf", "i4"), ("parent", "i4"), ("side", "i4"), ("start", "i4"), ("stop", "i4")])
SAMPLED = np.dtype([("slot", "u4"), ("group", "u4"), ("weight", "f8")], align=True)

# Cuts are compared on at most this many rows: more choose better, and take longer.
SAMPLE = 32
# Cuts tried per split, times the root of the number of columns. More make trees alike.
CUTS = 2.0
# And no more than this many per row: few rows allow few cuts.
CUTS_PER_ROW = 0.6
# A leaf with fewer rows is not split.
FEWEST_ROWS = 4
# A new leaf counts its parent's class shares as this many rows. More smooths noisy labels.
INHERITED = 0.7
SETTLING_ROWS = 256
MAX_WAITING = 32


@inlined
def inside(node: Any, value: float) -> int:
    return int((node.low <= value) & (value <= node.high))


@lean_kernel
def grow(state: Any, window: Any, tree: Any, work: Any, n_rows: int, n_classes: int) -> None:
    """Split the leaf that the tree is at, which holds the slots `order[:n_rows]`, newest first."""
    cursor, nodes, _, shares, _ = tree
    order, tasks, _, _ = work
    _plan(tasks[0], ~cursor.at, cursor.parent, cursor.side, 0, n_rows)
    waiting = 1
    limit = min(state.most_leaves, state.seen // 2 + 2)
    while waiting:
        waiting -= 1
        task = tasks[waiting]
        leaf, start, stop = task.leaf, task.start, task.stop
        new = nodes[0].child[N_LEAVES]
        room = new < limit and waiting + 2 <= MAX_WAITING
        if not (room and _choose_cut(state, window, work, start, stop, n_classes, nodes[new])):
            _link(state, tree, leaf, order, start, stop)
            continue
        nodes[0].child[N_LEAVES] += 1
        nodes[task.parent].child[task.side] = new
        nodes[new].child[0], nodes[new].child[1] = ~leaf, ~new
        middle = _partition(window[0], nodes[new], order, start, stop)
        rescale(shares[new], n_classes, 0.0)
        add_scaled(shares[new, :n_classes], np.float32(1), shares[leaf])
        settle(window, tree, leaf, order, start, middle, n_classes)
        settle(window, tree, new, order, middle, stop, n_classes)
        # The smaller side goes first, so that few tasks wait.
        small_outside = int(middle - start < stop - middle)
        _plan(tasks[waiting + small_outside], leaf, new, 0, start, middle)
        _plan(tasks[waiting + 1 - small_outside], new, new, 1, middle, stop)
        waiting += 2


@inlined
def settle(
    window: Any, tree: Any, leaf: int, order: Any, start: int, stop: int, n_classes: int
) -> None:
    """Set a leaf's class shares from its rows, leaning on the shares that it inherited."""
    _, labels, weights, _ = window
    _, _, leaves, shares, _ = tree
    mass = INHERITED
    rescale(shares[leaf], n_classes, INHERITED)
    for i in range(start, min(stop, start + SETTLING_ROWS)):
        shares[leaf, labels[order[i]]] += weights[order[i]]
        mass += weights[order[i]]
    rescale(shares[leaf], n_classes, 1 / mass)
    leaves[leaf].mass = mass


@vector_loop
def rescale(share: Any, n_classes: int, factor: float) -> None:
    for k in range(min(n_classes, len(share))):
        share[k] = share[k] * np.float32(factor) + np.float32(1e-12)  # Never a slow subnormal.


@inlined
def _plan(task: Any, leaf: int, parent: int, side: int, start: int, stop: int) -> None:
    task.leaf, task.parent, task.side, task.start, task.stop = leaf, parent, side, start, stop


@inlined
def _link(state: Any, tree: Any, leaf: int, order: Any, start: int, stop: int) -> None:
    """Chain a finished leaf's rows: each slot holds the distance to the next older one."""
    _, _, leaves, _, gaps = tree
    mask = state.window - 1
    leaves[leaf].newest = state.seen - ((state.seen - 1 - order[start]) & mask)
    for i in range(start, stop - 1):
        gaps[order[i]] = (np.int64(order[i]) - np.int64(order[i + 1])) & mask
    gaps[order[stop - 1]] = 0


@inlined
def _partition(values: Any, node: Any, order: Any, start: int, stop: int) -> Any:
    """Put the rows outside the node's range first, keeping their order, with no branches."""
    spare = np.uint64(len(order) // 2)
    n_outside, n_inside = np.uint64(start), spare
    low, high, column = node.low, node.high, np.uint64(node.column)
    for i in range(np.uint64(start), np.uint64(stop)):
        slot = order[i]
        value = values[slot, column]
        is_inside = np.uint64((low <= value) & (value <= high))
        order[n_outside], order[n_inside] = slot, slot
        n_inside += is_inside
        n_outside += np.uint64(1) - is_inside
    for i in range(n_inside - spare):
        order[n_outside + i] = order[spare + i]
    return np.int64(n_outside)


@inlined
def _choose_cut(
    state: Any, window: Any, work: Any, start: int, stop: int, n_classes: int, best: Any
) -> bool:
    """Write the best of a few random cuts into `best`. Each parts two rows of unlike classes."""
    values, _, _, levels = window
    _, _, sample, sums = work
    if stop - start < (FEWEST_ROWS if state.seen > SAMPLE else 2):
        return False
    size, n_groups = _draw_sample(state, window, work, start, stop, n_classes)
    if n_groups < 2:
        return False
    best_purity = 0.0
    total = 0.0
    for group in range(n_groups):
        total += sums[0, group]
    for _ in range(int(min(CUTS * math.sqrt(len(levels)), CUTS_PER_ROW * size) + 0.5)):
        if best_purity > 0.999 * total:  # Both sides are pure.
            break
        one, other = below(state, size), below(state, size)
        while sample[other].group == sample[one].group:
            other = other + 1 if other + 1 < size else 0
        column, low, high = _cut_between(
            state, values, levels, sample[one].slot, sample[other].slot
        )
        if column >= 0:
            purity = _purity(values, sample, size, sums, n_groups, column, low, high)
            if purity > best_purity:
                best_purity, best.column, best.low, best.high = purity, column, low, high
    return best_purity > 0


@inlined
def _draw_sample(
    state: Any, window: Any, work: Any, start: int, stop: int, n_classes: int
) -> tuple[int, int]:
    """Sample rows evenly, number the classes among them, and sum each one's weight in sums[0]."""
    _, labels, weights, _ = window
    order, _, sample, sums = work
    size = min(stop - start, SAMPLE)
    stride = (stop - start) / size
    position = start + uniform(state) * (stride - 1)
    group_of = sums[2]
    for k in range(n_classes):
        group_of[k] = -1
    n_groups = 0
    for i in range(size):
        slot = order[int(position + i * stride)]
        if group_of[labels[slot]] < 0:
            group_of[labels[slot]], sums[0, n_groups] = n_groups, 0
            n_groups += 1
        group = int(group_of[labels[slot]])
        sample[i].slot, sample[i].group, sample[i].weight = slot, group, weights[slot]
        sums[0, group] += weights[slot]
    if n_groups == 1 and size < stop - start:  # The sample may have missed a rare class.
        for i in range(start, stop):
            if group_of[labels[order[i]]] < 0:
                sums[0, 0] -= sample[0].weight
                sample[0].slot, sample[0].group, sample[0].weight = order[i], 1, weights[order[i]]
                sums[0, 1] = sample[0].weight
                return size, 2
    return size, n_groups


@inlined
def _cut_between(
    state: Any, values: Any, levels: Any, one: int, other: int
) -> tuple[int, float, float]:
    """A random column, and a range that holds just one of two rows; column -1 if they are equal."""
    width, column = len(levels), 0
    for attempt in range(2 * width):
        column = below(state, width) if attempt < width else (column + 1) % width
        a, b = values[one, column], values[other, column]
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
        return (column, -math.inf, threshold) if a < b else (column, threshold, math.inf)
    return -1, 0.0, 0.0


@inlined
def _purity(
    values: Any,
    sample: Any,
    size: int,
    sums: Any,
    n_groups: int,
    column: int,
    low: float,
    high: float,
) -> float:
    """Gini purity of the two sides, times their weight."""
    for group in range(n_groups):
        sums[1, group] = 0
    for i in range(size):
        value = values[sample[i].slot, np.uint64(column)]
        sums[1, sample[i].group] += sample[i].weight * ((low <= value) & (value <= high))
    weight_in, weight_out, squares_in, squares_out = 1e-30, 1e-30, 0.0, 0.0
    for group in range(n_groups):
        within, beyond = sums[1, group], max(sums[0, group] - sums[1, group], 0.0)
        weight_in += within
        weight_out += beyond
        squares_in += within * within
        squares_out += beyond * beyond
    return squares_in / weight_in + squares_out / weight_out
