"""The forest's work for each row: find its leaves, vote, update them, and regrow a tree."""

from typing import Any

import numpy as np

from streamsel.compiling import inlined, kernel, lean_kernel
from streamsel.learners.forest.growing import (
    MAX_WAITING,
    SAMPLE,
    SAMPLED,
    TASK,
    TREE,
    grow,
    inside,
    settle,
)
from streamsel.learners.window import keep

# A leaf that splits between regrowths looks at this many of its newest rows.
LEAF_ROWS = 10
# A leaf is split when it gave a row's class less than this share.
WRONG = 0.45
# A leaf's past counts half after this part of the window. Less follows drift, with more noise.
MEMORY = 0.15
# Trees regrown while the window turns over once. More follow drift, and take longer.
REGROWTHS = 2.5
# Before about this many rows they are regrown more often: it is cheap, and each row matters.
YOUTH = 1024


@kernel
def predict(values: Any, out: Any, nodes: Any, shares: Any) -> None:
    headers = np.empty(len(nodes), TREE)
    for i in range(len(values)):
        _descend(values[i], headers, nodes)
        _vote(headers, shares, out[i])


@kernel
def learn(
    values: Any, labels: Any, weights: Any, out: Any, states: Any, window: Any, forest: Any
) -> None:
    sample, sums = np.empty(SAMPLE, SAMPLED), np.empty((3, out.shape[1]))
    work = np.empty(2 * len(window[1]) + 2, np.uint16), np.empty(MAX_WAITING, TASK), sample, sums
    _learn(values, labels, weights, out, states[0], window, forest, work)


@lean_kernel
def _learn(
    values: Any,
    labels: Any,
    weights: Any,
    out: Any,
    state: Any,
    window: Any,
    forest: Any,
    work: Any,
) -> None:
    headers, nodes, leaves, shares, gaps = forest
    n_classes = out.shape[1]
    for i in range(len(values)):
        _descend(values[i], headers, nodes)
        if len(out):
            _vote(headers, shares, out[i])
        slot = state.seen & (state.window - 1)
        keep(state, window[:3], slot, values[i], labels[i], weights[i])
        due = state.regrown % len(headers) if state.seen >= state.next_regrowth else -1
        for t in range(len(headers)):
            tree = headers[t], nodes[t], leaves[t], shares[t], gaps[t]
            if t == due:
                n_rows = _uproot(state, window, tree, work[0], n_classes)
            elif _absorb(state, tree, slot, labels[i], window[2][slot], n_classes):
                n_rows = _gather(state, tree, work[0])
            else:
                continue
            grow(state, window, tree, work, n_rows, n_classes)


@inlined
def _descend(row: Any, headers: Any, nodes: Any) -> None:
    """Leave each tree at the row's leaf. Walking them in step hides the wait for memory."""
    for t in range(len(headers)):
        headers[t].at, headers[t].parent, headers[t].side = nodes[t, 0].child[0], 0, 0
    moving = True
    while moving:
        moving = False
        for t in range(len(headers)):
            header = headers[t]
            if header.at >= 0:
                node = nodes[t, header.at]
                side = inside(node, row[np.uint64(node.column)])
                header.parent, header.side, header.at = header.at, side, node.child[side]
                moving = True


@inlined
def _vote(headers: Any, shares: Any, out: Any) -> None:
    for k in range(len(out)):
        out[k] = 1e-12
    for t in range(len(headers)):
        leaf = shares[t, ~headers[t].at]
        for k in range(len(out)):
            out[k] += leaf[k]
    total = 0.0
    for k in range(len(out)):
        total += out[k]
    for k in range(len(out)):
        out[k] *= 1 / total


@inlined
def _absorb(state: Any, tree: Any, slot: int, label: int, weight: float, n_classes: int) -> bool:
    """Add the row to its leaf, and return whether the leaf was wrong enough to be split."""
    header, _, leaves, shares, gaps = tree
    leaf, share = leaves[~header.at], shares[~header.at]
    gap = state.seen - leaf.newest
    gaps[slot] = gap if leaf.newest and gap < state.window else 0
    wrong = share[label] < WRONG
    memory = MEMORY * state.window
    leaf.mass = leaf.mass * memory / (memory + gap) + weight
    leaf.newest = state.seen
    step = weight / leaf.mass
    for k in range(n_classes):
        share[k] = share[k] * (1 - step) + 1e-12
    share[label] += step
    return wrong


@inlined
def _gather(state: Any, tree: Any, order: Any) -> int:
    """List the slots of the leaf's newest rows that are still in the window."""
    gaps, age, count = tree[4], 0, 0
    while count < LEAF_ROWS and age < state.window:
        order[count] = (state.seen - 1 - age) & (state.window - 1)
        gap = gaps[order[count]]
        age += gap if gap else state.window
        count += 1
    return count


@lean_kernel
def _uproot(state: Any, window: Any, tree: Any, order: Any, n_classes: int) -> int:
    """Turn a tree into one leaf that holds the whole window."""
    header, nodes, _, shares, _ = tree
    n_rows = min(state.seen, state.window)
    state.regrown += 1
    state.next_regrowth = state.seen + int(n_rows / REGROWTHS * state.seen / (state.seen + YOUTH))
    for age in range(n_rows):
        order[age] = (state.seen - 1 - age) & (state.window - 1)
    header.n_leaves, header.at, header.parent, header.side = 1, ~0, 0, 0
    nodes[0].child[0] = ~0
    for k in range(n_classes):
        shares[0, k] = 1 / n_classes
    settle(window, tree, ~header.at, order, header.parent, n_rows, n_classes)
    return n_rows
