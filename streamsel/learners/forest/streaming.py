"""The forest's work for each row: find its leaves, vote, update them, and regrow a tree."""

import numpy as np

from streamsel.compiling import (
    Floats,
    Indices,
    Record,
    Records,
    inlined,
    lean_kernel,
)
from streamsel.compiling.lanes import prefetch
from streamsel.learners.forest.growing import (
    N_LEAVES,
    ROOT,
    Growth,
    Tree,
    Trees,
    grow,
    inside,
    settle,
)
from streamsel.learners.forest.leaves import clear, move_answer, vote
from streamsel.learners.target import Target, observe
from streamsel.learners.window import Rows
from streamsel.learners.windowed import keep_row, prefetch_row

# A leaf that splits between regrowths looks at this many of its newest rows.
LEAF_ROWS = 8
# A leaf's past counts half after this part of the window. Less follows drift, with more noise.
MEMORY = 0.15
# Trees regrown while the window turns over once. More follow drift, and take longer.
REGROWTHS = 1.75
# Before about this many rows they are regrown more often: it is cheap, and each row matters.
YOUTH = 256


@lean_kernel
def predict(values: Floats, out: Floats, cursors: Records, trees: Trees) -> None:
    for i in range(len(values)):
        _descend(values[i], cursors, trees)
        vote(trees.shares, trees.leaves, cursors, out[i])


@lean_kernel
def learn(
    block: Rows,
    out: Floats,
    states: Records,
    window: Rows,
    cursors: Records,
    trees: Trees,
    work: Growth,
    answer: Floats,
    descended: bool,
) -> int:
    """If `descended`, the cursors are already at the leaves of the block's one row."""
    values, labels, weights = block
    nodes, leaves, shares, gaps = trees
    state, n_classes = states[0], out.shape[1]
    for i in range(len(values)):
        if state.seen == state.room:
            return len(values) - i
        if not descended:
            _descend(values[i], cursors, trees)
        if len(out) or len(work.target):  # A number's error says which leaves to split.
            vote(shares, leaves, cursors, answer)
            for k in range(n_classes if len(out) else 0):
                out[i, k] = answer[k]
        label = observe(work.target, answer[0], labels[i], window.labels)
        slot = state.seen & (state.window - 1)
        keep_row(state, window, slot, values[i], label, weights[i])
        due = _next_regrowth(state, len(cursors)) if state.seen >= state.next_regrowth else -1
        n_growing = 0  # Queued with no branch, since which leaves were wrong cannot be foreseen.
        for t in range(len(cursors)):
            tree = Tree(cursors[t], nodes[t], leaves[t], shares[t], gaps[t])
            wrong = _absorb(state, tree, work.target, slot, label, window.weights[slot], n_classes)
            cursors[n_growing].queued = t
            n_growing += wrong | (t == due) | (nodes[t, 0].child[N_LEAVES] == 0)
        for k in range(n_growing):  # Each will soon need its leaf's row before this one.
            chain = gaps[cursors[k].queued]
            older = (slot - chain[slot]) & (state.window - 1)
            prefetch(chain, older)
            prefetch_row(window.values[older])
        for k in range(n_growing):
            t = cursors[k].queued
            tree = Tree(cursors[t], nodes[t], leaves[t], shares[t], gaps[t])
            if t == due or not nodes[t, 0].child[N_LEAVES]:
                n_rows = _uproot(state, window, tree, work.order, n_classes)
            else:
                n_rows = _gather(state, window.values, tree, work.order)
            grow(state, window, tree, work, n_rows, n_classes)
    return 0


@inlined
def _next_regrowth(state: Record, n_trees: int) -> int:
    """Return the tree to regrow now, and set the time for the next."""
    interval = min(state.seen, state.window) / REGROWTHS * state.seen / (state.seen + YOUTH)
    state.next_regrowth = state.seen + int(interval)
    state.regrown += 1
    return int(state.regrown % n_trees)


@inlined
def _descend(row: Floats, cursors: Records, trees: Trees) -> None:
    """Leave each tree at the row's leaf. Walking them in step hides the wait for memory."""
    nodes, leaves, shares = trees.nodes, trees.leaves, trees.shares
    for t in range(len(cursors)):
        cursors[t].at, cursors[t].parent, cursors[t].side = nodes[t, 0].child[ROOT], 0, ROOT
    for _ in range(nodes.shape[1] + 1):
        moving = False
        for t in range(len(cursors)):
            cursor = cursors[t]
            if cursor.at >= 0:
                node = nodes[t, cursor.at]
                side = inside(node, row[np.uint64(node.column)])
                cursor.parent, cursor.side, cursor.at = cursor.at, side, node.child[side]
                prefetch(nodes[t], cursor.at)
                moving = True
        if not moving:
            for t in range(len(cursors)):
                prefetch(leaves[t], ~cursors[t].at)
                prefetch(shares[t, np.uint64(~cursors[t].at)], shares.shape[2] - 1)
            return
    raise IndexError("a tree's nodes form a loop")


@inlined
def _absorb(
    state: Record,
    tree: Tree,
    target: Target,
    slot: int,
    label: float,
    weight: float,
    n_classes: int,
) -> bool:
    """Add the row to its leaf, and return whether the leaf was wrong enough to be split."""
    at = np.uint64(~tree.cursor.at)
    leaf, share = tree.leaves[at], tree.shares[at, :n_classes]
    gap = state.seen - leaf.newest
    tree.gaps[slot] = gap * ((leaf.newest != 0) & (gap < state.window))
    memory = MEMORY * state.window
    leaf.mass = leaf.mass * memory / (memory + gap) + weight
    leaf.newest = state.seen
    return bool(move_answer(target, share, label, weight / leaf.mass))


@inlined
def _gather(state: Record, values: Floats, tree: Tree, order: Indices) -> int:
    """List the slots of the leaf's newest rows that are still in the window."""
    gaps, age, count = tree.gaps, 0, 0
    while count < LEAF_ROWS and age < state.window:
        order[count] = (state.seen - 1 - age) & (state.window - 1)
        prefetch_row(values[order[count]])
        gap = gaps[order[count]]
        age += gap if gap else state.window
        count += 1
    return count


@lean_kernel
def _uproot(state: Record, window: Rows, tree: Tree, order: Indices, n_classes: int) -> int:
    """Turn a tree into one leaf that holds the whole window."""
    cursor, nodes, shares = tree.cursor, tree.nodes, tree.shares
    n_rows = min(state.seen, state.window)
    for age in range(n_rows):
        order[age] = (state.seen - 1 - age) & (state.window - 1)
    cursor.at, cursor.parent, cursor.side = ~0, 0, ROOT
    nodes[0].child[ROOT], nodes[0].child[N_LEAVES] = ~0, 1
    clear(shares[0, :n_classes], window)
    settle(window, tree, 0, 0, order[:n_rows], n_classes)
    return n_rows
