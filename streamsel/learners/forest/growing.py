"""Growing part of a randomised tree from rows of the window."""

from typing import NamedTuple

import numpy as np

from streamsel.compiling import (
    Floats,
    Indices,
    Integers,
    Reals,
    Record,
    Records,
    inlined,
    lean_kernel,
)
from streamsel.learners.forest.cuts import CutSearch, choose_cut
from streamsel.learners.forest.leaves import settle_answer
from streamsel.learners.target import Target
from streamsel.learners.window import Rows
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
# The field `queued` of the first few cursors lists the trees that have work left.
CURSOR = np.dtype([("at", "i4"), ("parent", "i4"), ("side", "i4"), ("queued", "u4")], align=True)
# A leaf that waits to be split: its rows are order[start:stop].
TASK = np.dtype([("leaf", "i4"), ("parent", "i4"), ("side", "i4"), ("start", "i4"), ("stop", "i4")])

SETTLING_ROWS = 256
# Enough for the longest window, since the smaller side of a split is finished first.
MAX_WAITING = 18


class Trees(NamedTuple):
    """Arrays with one line for each tree.

    Attributes
    ----------
    shares
        Shape (trees, leaves, classes): the answer of each leaf.
    gaps
        Shape (trees, slots): how much older the previous row of the same leaf is, or 0 for none.
    """

    nodes: Records
    leaves: Records
    shares: Reals
    gaps: Indices


class Tree(NamedTuple):
    """One line of `Trees`, and where the present row is in it."""

    cursor: Record
    nodes: Records
    leaves: Records
    shares: Reals
    gaps: Indices


class Growth(NamedTuple):
    """What growing needs beside the rows: the columns' levels, and working memory."""

    levels: Integers
    order: Indices
    tasks: Records
    cut_search: CutSearch
    target: Target


@inlined
def inside(node: Record, value: float) -> int:
    return int((node.low <= value) & (value <= node.high))


@lean_kernel
def grow(
    state: Record, window: Rows, tree: Tree, work: Growth, n_rows: int, n_classes: int
) -> None:
    """Split the leaf that the tree is at, which holds the slots `order[:n_rows]`, newest first."""
    cursor, nodes = tree.cursor, tree.nodes
    levels, order, tasks, cut_search, _ = work
    _plan(tasks[0], ~cursor.at, cursor.parent, cursor.side, 0, n_rows)
    waiting = 1
    limit = min(state.most_leaves, state.seen // 2 + 2)
    while waiting:
        waiting -= 1
        task = tasks[waiting]
        leaf, start, stop = task.leaf, task.start, task.stop
        new = nodes[0].child[N_LEAVES]
        slots = order[start:stop]
        room = new < limit and waiting + 2 <= MAX_WAITING
        if not (room and choose_cut(state, window, levels, slots, cut_search, nodes[new])):
            _link(state, tree, leaf, order, start, stop)
            continue
        nodes[0].child[N_LEAVES] += 1
        nodes[task.parent].child[task.side] = new
        nodes[new].child[0], nodes[new].child[1] = ~leaf, ~new
        middle = _partition(window.values, nodes[new], order, start, stop)
        settle(window, tree, leaf, new, order[middle:stop], n_classes)
        settle(window, tree, leaf, leaf, order[start:middle], n_classes)
        # The smaller side goes first, so that few tasks wait.
        small_outside = int(middle - start < stop - middle)
        _plan(tasks[waiting + small_outside], leaf, new, 0, start, middle)
        _plan(tasks[waiting + 1 - small_outside], new, new, 1, middle, stop)
        waiting += 2


@inlined
def settle(
    window: Rows, tree: Tree, parent: int, leaf: int, slots: Indices, n_classes: int
) -> None:
    """Set a leaf's answer from its rows, leaning on the one that `parent` has now."""
    answer, rows = tree.shares[leaf, :n_classes], slots[:SETTLING_ROWS]
    tree.leaves[leaf].mass = settle_answer(answer, tree.shares[parent], window, rows)


@inlined
def _plan(task: Record, leaf: int, parent: int, side: int, start: int, stop: int) -> None:
    task.leaf, task.parent, task.side, task.start, task.stop = leaf, parent, side, start, stop


@inlined
def _link(state: Record, tree: Tree, leaf: int, order: Indices, start: int, stop: int) -> None:
    """Chain a finished leaf's rows: each slot holds the distance to the next older one."""
    leaves, gaps, mask = tree.leaves, tree.gaps, state.window - 1
    leaves[leaf].newest = state.seen - ((state.seen - 1 - order[start]) & mask)
    for i in range(start, stop - 1):
        gaps[order[i]] = (np.int64(order[i]) - np.int64(order[i + 1])) & mask
    gaps[order[stop - 1]] = 0


@inlined
def _partition(values: Floats, node: Record, order: Indices, start: int, stop: int) -> int:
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
    return int(np.int64(n_outside))
