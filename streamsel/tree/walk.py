"""The kernel that takes each row to its leaf, predicts it there and learns it."""

import math

import numpy as np

from streamsel.compiling import kernel, lean_kernel
from streamsel.rows import Floats, Integers
from streamsel.tree.bayes import Model, add_likelihoods, update_bayes
from streamsel.tree.cells import LEVELS, count_sightings, find_cells
from streamsel.tree.linear import score_linear, update_linear
from streamsel.tree.scales import Records, standardise
from streamsel.tree.splits import observe

NODE = np.dtype(
    [
        ("threshold", np.float64),  # Numbers up to it go left; of categories, this code alone.
        ("until_due", np.float64),  # The weight that a leaf must learn before its next review.
        ("counted_from", np.int64),  # The row from which its class weights were gathered.
        ("observed_from", np.int64),  # The same for its split statistics.
        ("column", np.int32),
        ("left", np.int32),  # 0 in a leaf. The right child comes next.
        ("if_missing", np.int32),  # The child that had more weight at the split.
        ("is_category", np.int32),
        ("slot", np.int32),  # Where a leaf's statistics and model are, or NO_SLOT.
        ("depth", np.int32),
    ]
)
NO_SLOT = -1
# The built-in leaves. STACKED is the linear model with naive Bayes as one more input.
MAJORITY, BAYES, LINEAR, STACKED = range(4)
# Why `walk` came back, unless it was for a leaf that is due, whose node it then gives.
FINISHED, NEW_CATEGORY = -1, -2
# Added to each class's weight in a leaf.
PRIOR_WEIGHT = 0.5
# Naive Bayes is overconfident, so the linear model hears of no log odds below this.
LOWEST_ADVICE = -8.0


@kernel
def walk(
    values: Floats,
    labels: Integers,
    weights: Floats,
    out: Floats,
    start: int,
    rows_seen: int,
    leaf_kind: int,
    reached: Integers,
    nodes: Records,
    counts: Floats,
    columns: Integers,
    codes: Integers,
    scales: Records,
    summaries: Records,
    models: Model,
) -> tuple[int, int]:
    """Predict the rows from `start` on, and learn them unless `rows_seen` is negative.

    Fills `out` with probabilities and `reached` with leaves, unless they are empty. Stops where
    the tree may have to grow, and returns the first row not done and the reason.
    """
    learn, n_classes, width = rows_seen >= 0, out.shape[1], values.shape[1]
    found = np.empty(width, np.int64)
    room = np.empty(width + 2 * n_classes, np.float64)
    inputs, advice, scores = room[:width], room[width:-n_classes], room[-n_classes:]
    for i in range(start, len(values)):
        row = values[i]
        if find_cells(row, columns, codes, rows_seen + i - start, found) and learn:
            return i, NEW_CATEGORY
        leaf = find_leaf(nodes, row)
        slot = nodes[leaf]["slot"]
        kind = MAJORITY if slot == NO_SLOT else leaf_kind
        if kind != MAJORITY:
            for j in range(width):
                inputs[j] = 1.0 if columns[j, LEVELS] else standardise(scales[slot, j], row[j])
        if kind >= LINEAR or (kind == BAYES and len(out)):
            for k in range(n_classes):
                advice[k] = 0.0 if kind == LINEAR else math.log(counts[leaf, k] + PRIOR_WEIGHT)
            if kind != LINEAR:
                add_likelihoods(models[slot], columns, found, inputs, advice)
            if kind == BAYES:
                _softmax(advice, scores)
            else:
                _temper(advice)
                score_linear(models[slot], columns, found, inputs, advice, scores)
                _softmax(scores, scores)
        elif len(out):
            _shares(counts[leaf], scores)
        if len(out):
            for k in range(n_classes):
                out[i, k] = scores[k]
        if len(reached):
            reached[i] = leaf
        if not learn:
            continue

        label, weight = labels[i], weights[i]
        counts[leaf, label] += weight
        count_sightings(row, columns, codes, found)
        if kind >= LINEAR:
            scores[label] -= 1
            for k in range(n_classes):
                scores[k] *= weight
            update_linear(models[slot], columns, found, inputs, advice, scores)
        if kind in (BAYES, STACKED):
            update_bayes(models[slot], columns, found, inputs, label, weight)
        if slot != NO_SLOT:
            observe(summaries[slot, label], scales[slot], columns, found, row, weight)
        nodes[leaf]["until_due"] -= weight
        if nodes[leaf]["until_due"] <= 0:
            return i + 1, leaf
    return len(values), FINISHED


@lean_kernel
def find_leaf(nodes: Records, row: Floats) -> int:
    """The node of the leaf that this row reaches."""
    at = 0
    while nodes[at]["left"]:
        node = nodes[at]
        value = row[node["column"]]
        if np.isnan(value):
            at = node["if_missing"]
        elif node["is_category"]:
            at = node["left"] + (value != node["threshold"])
        else:
            at = node["left"] + (value > node["threshold"])
    return at


@lean_kernel
def _shares(counts: Floats, out: Floats) -> None:
    total = 0.0
    for k in range(len(out)):
        total += counts[k] + PRIOR_WEIGHT
    for k in range(len(out)):
        out[k] = (counts[k] + PRIOR_WEIGHT) / total


@lean_kernel
def _largest(scores: Floats) -> float:
    largest = scores[0]
    for k in range(1, len(scores)):
        largest = scores[k] if scores[k] > largest else largest
    return largest


@lean_kernel
def _temper(scores: Floats) -> None:
    largest = _largest(scores)
    for k in range(len(scores)):
        odds = scores[k] - largest
        scores[k] = odds / (1 + odds / LOWEST_ADVICE)


@lean_kernel
def _softmax(scores: Floats, out: Floats) -> None:
    largest, total = _largest(scores), 0.0
    for k in range(len(scores)):
        out[k] = math.exp(scores[k] - largest)
        total += out[k]
    for k in range(len(scores)):
        out[k] /= total
