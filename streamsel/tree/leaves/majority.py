"""Leaves that predict their class weights."""

import numpy as np

from streamsel.compiling import lean_kernel
from streamsel.learners.cells import keep_row
from streamsel.rows import Floats, Integers
from streamsel.tree.cells import find_cells
from streamsel.tree.nodes import (
    DECLINED,
    DUE,
    FINISHED,
    NEW_CATEGORY,
    NO_SLOT,
    PREDICT,
    declines,
    fill_shares,
    find_leaf,
    grow,
    wipe,
)
from streamsel.tree.scales import Records
from streamsel.tree.store import Kernel, Store

_NO_ROWS, _NO_COUNTS = np.zeros((0, 0, 0)), np.zeros(0, np.int64)


class MajorityLeaves(Store):
    """No model: a leaf predicts the share of each class in it."""

    def _kernel(self) -> Kernel:
        return walk_counting, (_NO_ROWS, _NO_COUNTS, _NO_COUNTS)


@lean_kernel
def walk_counting(
    clock: Integers,
    nodes: Records,
    counts: Floats,
    columns: Integers,
    codes: Integers,
    scales: Records,
    summaries: Records,
    found: Integers,
    kept: Floats,
    n_kept: Integers,
    reached: Integers,
    values: Floats,
    labels: Integers,
    weights: Floats,
    out: Floats,
    start: int,
    mode: int,
) -> int:
    """Unless `kept` and `reached` are empty, it also keeps rows and notes their leaves."""
    tree = clock, nodes, counts, columns, codes, scales, summaries
    learn, reason = mode != PREDICT, FINISHED
    for i in range(start, len(values)):
        row = values[i]
        if learn and find_cells(row, columns, codes, clock[0], found):
            reason = NEW_CATEGORY
            break
        leaf = find_leaf(nodes, row)
        if declines(mode, nodes[leaf], weights[i]):
            reason = DECLINED
            break
        if len(out):
            fill_shares(counts[leaf], out[i])
        if len(reached):
            reached[i] = leaf
        if not learn:
            continue
        slot = nodes[leaf]["slot"]
        if len(kept) and slot != NO_SLOT:
            keep_row(kept[slot], n_kept[slot], row, labels[i], weights[i])
            n_kept[slot] += 1
        if grow(row, labels[i], weights[i], leaf, found, tree):
            reason = DUE + leaf
            break
    wipe(found)
    return reason
