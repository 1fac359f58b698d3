"""How C4.5 chooses a node's test: the best gain ratio among gains that are at least average."""

import math

import numpy as np

from streamsel.compiling import (
    Booleans,
    Floats,
    Integers,
    kernel,
    lean_kernel,
)
from streamsel.learners.bayes.binning import between
from streamsel.learners.information import information, x_log_x

NO_TEST = -1
LEAF_WEIGHT = 2.0
# Each side of a numeric test needs this share of the weight per class, up to a limit.
SIDE_SHARE, SIDE_LIMIT = 0.1, 25.0
# Weka's tolerances: numbers this close are equal, and a gain this far below average passes.
SMALL, NEAR_AVERAGE = 1e-6, 1e-3


@kernel
def best_test(
    columns: Floats,
    orders: Integers,
    labels: Integers,
    weights: Floats,
    n_codes: Integers,
    averaged: Booleans,
    n_classes: int,
) -> tuple[int, float]:
    """Return a column or NO_TEST, and the cut if that column is numeric.

    `columns` has inf for missing, and `orders` sorts each numeric one. `n_codes` is 0 for those.
    Only `averaged` columns count toward the average gain.
    """
    gains, ratios, cuts = np.zeros(len(columns)), np.zeros(len(columns)), np.zeros(len(columns))
    total, summed, n_summed, numeric = weights.sum(), 0.0, 0, 0
    for j in range(len(columns)):
        branches = np.zeros((n_codes[j] or 2, n_classes))
        if n_codes[j]:
            for i in range(len(labels)):
                if columns[j, i] < np.inf:
                    branches[int(columns[j, i]), labels[i]] += weights[i]
            n_cuts = 1
        else:
            cuts[j], n_cuts = _best_cut(columns[j], orders[numeric], labels, weights, branches)
            numeric += 1
        gain, split_entropy, n_heavy = _measure(branches, total)
        gain -= math.log2(max(n_cuts, 1)) / total
        if n_cuts and n_heavy > 1 and (n_codes[j] or gain >= SMALL):
            gains[j], ratios[j] = gain, gain / split_entropy
            summed += gain * averaged[j]
            n_summed += averaged[j]
    best, highest = NO_TEST, 0.0
    for j in range(len(columns) if n_summed else 0):
        if gains[j] >= summed / n_summed - NEAR_AVERAGE and ratios[j] > highest + SMALL:
            best, highest = j, ratios[j]
    return best, cuts[best] if best != NO_TEST else 0.0


@kernel
def _best_cut(
    column: Floats, order: Integers, labels: Integers, weights: Floats, best: Floats
) -> tuple[float, int]:
    """Return the cut with the most gain and how many were tried. Its two sides go in `best`."""
    left, right = np.zeros(best.shape[1]), np.zeros(best.shape[1])
    n_known = 0
    for i in range(len(labels)):
        if column[i] < np.inf:
            right[labels[i]] += weights[i]
            n_known += 1
    known, least = right.sum(), information(right)
    side = min(max(SIDE_SHARE * known / len(left), LEAF_WEIGHT), SIDE_LIMIT) - SMALL
    tolerance = SMALL * math.log(2) * weights.sum()
    cut, n_cuts, on_left = 0.0, 0, 0.0
    for k in range(n_known - 1):
        i, following = order[k], order[k + 1]
        left[labels[i]] += weights[i]
        right[labels[i]] -= weights[i]
        on_left += weights[i]
        if column[i] < column[following] and side <= on_left <= known - side:
            n_cuts += 1
            remaining = information(left) + information(right)
            if remaining < least - tolerance:
                cut, least = between(column[i], column[following]), remaining
                for label in range(len(left)):
                    best[0, label], best[1, label] = left[label], right[label]
    return cut, n_cuts


@lean_kernel
def _measure(branches: Floats, total: float) -> tuple[float, float, int]:
    """The gain and the entropy of the split, in bits per row, and the branches fit for a leaf."""
    known = sizes = gain = 0.0
    n_heavy = 0
    for branch in branches:
        size = branch.sum()
        known += size
        sizes += x_log_x(size)
        gain -= information(branch)
        n_heavy += size >= LEAF_WEIGHT - SMALL
    gain += x_log_x(known)
    for label in range(branches.shape[1]):
        gain -= x_log_x(branches[:, label].sum())
    split_entropy = x_log_x(total) - sizes - x_log_x(total - known)
    return gain / (total * math.log(2)), split_entropy / (total * math.log(2)), n_heavy
