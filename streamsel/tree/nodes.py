"""The nodes, and the way down from the root."""

import numpy as np

from streamsel.compiling import Reals, Record, Records, inlined, lean_kernel
from streamsel.rows import Floats
from streamsel.tree.splits import total_of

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
        ("trust", np.float64),  # The log odds of a leaf model's share in its mixture.
    ]
)
NO_SLOT = -1
# Added to each class's weight in a leaf.
PRIOR_WEIGHT = 0.5


@inlined
def choose_child(node: Record, row: Floats) -> int:
    """The child of a branch that this row goes to."""
    value = row[node["column"]]
    if np.isnan(value):
        return node["if_missing"]
    if node["is_category"]:
        return node["left"] + (value != node["threshold"])
    return node["left"] + (value > node["threshold"])


@lean_kernel
def find_leaf(nodes: Records, row: Floats) -> int:
    """The node of the leaf that this row reaches."""
    at = 0
    for _ in range(len(nodes)):
        if not nodes[at]["left"]:
            return at
        at = choose_child(nodes[at], row)
    raise IndexError("a tree's nodes form a loop")


@lean_kernel
def fill_shares(counts: Floats, out: Reals) -> None:
    """Fill `out` with the smoothed share of each class in a leaf."""
    total = total_of(counts[: len(out)]) + PRIOR_WEIGHT * len(out)
    for k in range(len(out)):
        out[k] = (counts[k] + PRIOR_WEIGHT) / total
