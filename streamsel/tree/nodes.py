"""The nodes, and the steps that a row takes through them whatever the leaves hold."""

from typing import Any

import numpy as np

from streamsel.compiling import inlined, lean_kernel
from streamsel.rows import Floats, Integers
from streamsel.tree.cells import FIRST_CODE, LEVELS, NO_CELL
from streamsel.tree.scales import Records, update_scale
from streamsel.tree.splits import observe, total_of

NODE = np.dtype(
    [
        ("threshold", np.float64),  # Numbers up to it go left; of categories, this code alone.
        ("column", np.int32),
        ("is_category", np.int32),
        ("left", np.int32),  # 0 in a leaf. The right child comes next.
        ("if_missing", np.int32),  # The child that had more weight at the split.
        ("slot", np.int32),  # Where a leaf's statistics and model are, or NO_SLOT.
        ("depth", np.int32),
        ("until_due", np.float64),  # The weight that a leaf must learn before it tries to split.
        ("counted_from", np.int64),  # The row from which its class weights were gathered.
        ("observed_from", np.int64),  # The same for its split statistics.
        ("trust", np.float64),  # The log odds of a leaf model's say against its fallback's.
    ]
)
NO_SLOT = -1
# What a kernel does with its rows. To LEARN_OR_DECLINE is to stop before a row, and not after it,
# if its leaf would then be due.
PREDICT, LEARN, LEARN_OR_DECLINE = range(3)
# Why a kernel came back. DUE comes with the leaf's node added to it.
FINISHED, NEW_CATEGORY, DECLINED, DUE = range(4)
# Added to each class's weight in a leaf.
PRIOR_WEIGHT = 0.5


@lean_kernel
def find_leaf(nodes: Records, row: Floats) -> int:
    """The node of the leaf that this row reaches."""
    at = 0
    for _ in range(len(nodes)):
        node = nodes[at]
        if not node["left"]:
            return at
        value = row[node["column"]]
        if np.isnan(value):
            at = node["if_missing"]
        elif node["is_category"]:
            at = node["left"] + (value != node["threshold"])
        else:
            at = node["left"] + (value > node["threshold"])
    raise IndexError("a tree's nodes form a loop")


@lean_kernel
def fill_shares(counts: Floats, out: Records) -> None:
    """Fill `out` with the smoothed share of each class in a leaf."""
    total = total_of(counts[: len(out)]) + PRIOR_WEIGHT * len(out)
    for k in range(len(out)):
        out[k] = (counts[k] + PRIOR_WEIGHT) / total


@inlined
def declines(mode: int, node: Any, weight: float) -> bool:
    """Whether to leave this row of this leaf to a caller that can split."""
    return mode == LEARN_OR_DECLINE and node["until_due"] <= weight


@lean_kernel
def grow(row: Floats, label: int, weight: float, leaf: int, found: Integers, tree: tuple) -> bool:
    """Learn a row into the statistics. Return whether its leaf is due to try a split."""
    clock, nodes, counts, columns, codes, scales, summaries = tree
    clock[0] += 1
    for column in range(len(row)):
        if found[column] != NO_CELL:
            if not columns[column, LEVELS]:
                update_scale(scales[column], row[column])
        elif not np.isnan(row[column]):
            codes[columns[column, FIRST_CODE] + int(row[column])] -= 1  # One more sighting.
    node = nodes[leaf]
    if node["slot"] != NO_SLOT:
        observe(summaries[node["slot"], label], scales, columns, found, row, weight)
    counts[leaf, label] += weight
    node["until_due"] -= weight
    return bool(node["until_due"] <= 0)


@lean_kernel
def wipe(work: Records) -> None:
    """Zero a kernel's working memory, so that predicting leaves no trace in a saved model."""
    for k in range(len(work)):
        work[k] = 0
