"""The loop that takes a block's rows through a tree, whatever its leaves hold."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streamsel.compiling import Floats, Integers, Records, inlined, lean_kernel
from streamsel.tree.features import NO_FEATURE, find_features
from streamsel.tree.nodes import NO_SLOT, find_leaf
from streamsel.tree.scales import update_scale
from streamsel.tree.splits import observe

# What a walk does with its rows. To LEARN_OR_DECLINE is to stop before a row, and not after it,
# if its leaf would then be due.
PREDICT, LEARN, LEARN_OR_DECLINE = range(3)
# Why a walk came back. DUE comes with the leaf's node added to it.
FINISHED, NEW_CATEGORY, DECLINED, DUE = range(4)


class Tree(NamedTuple):
    """The arrays that every tree has. `Store` and `FeatureMap` describe them."""

    clock: Integers
    nodes: Records
    counts: Floats
    columns: Records
    codes: Integers
    scales: Records
    summaries: Records
    row_features: Integers


class Rows(NamedTuple):
    """A block's arrays, and `out` for its probabilities, which is empty if none are wanted."""

    values: Floats
    labels: Integers
    weights: Floats
    out: Floats


def make_walk[Models](
    visit: Callable[[Tree, Models, int, Rows, int, int], int], predicts_from_features: bool = True
) -> Callable[..., int]:
    """Compile the walk for one kind of leaf.

    `visit(tree, models, leaf, rows, i, mode)` predicts row `i` in its leaf, and lets the leaf's
    model learn it if the mode says so. It returns FINISHED; DUE if the model needs attention; or,
    having changed nothing, DECLINED.
    """

    @lean_kernel
    def walk(
        tree: Tree,
        models: Models,
        values: Floats,
        labels: Integers,
        weights: Floats,
        out: Floats,
        start: int,
        mode: int,
    ) -> int:
        """Take the rows from `start`. Stop where the arrays may have to change, and say why."""
        rows, learn = Rows(values, labels, weights, out), mode != PREDICT
        for i in range(start, len(values)):
            row = values[i]
            if learn or predicts_from_features:
                new = find_features(row, tree.columns, tree.codes, tree.clock[0], tree.row_features)
                if new and learn:
                    return NEW_CATEGORY
            leaf = find_leaf(tree.nodes, row)
            if mode == LEARN_OR_DECLINE and tree.nodes[leaf]["until_due"] <= weights[i]:
                return DECLINED
            outcome = visit(tree, models, leaf, rows, i, mode)
            if outcome == DECLINED:
                return DECLINED
            if learn and (_update_statistics(tree, leaf, row, labels[i], weights[i]) or outcome):
                return DUE + leaf
        return FINISHED

    return walk


@inlined
def _update_statistics(tree: Tree, leaf: int, row: Floats, label: int, weight: float) -> bool:
    """Learn a row. Return whether its leaf is due to try a split."""
    columns, row_features = tree.columns, tree.row_features
    tree.clock[0] += 1
    for column in range(len(row)):
        if row_features[column] != NO_FEATURE:
            if not columns[column]["levels"]:
                update_scale(tree.scales[column], row[column])
        elif not np.isnan(row[column]):
            tree.codes[columns[column]["first_code"] + int(row[column])] -= 1  # One more sighting.
    node = tree.nodes[leaf]
    if node["slot"] != NO_SLOT:
        summaries = tree.summaries[node["slot"], label]
        observe(summaries, tree.scales, columns, row_features, row, weight)
    tree.counts[leaf, label] += weight
    node["until_due"] -= weight
    return bool(node["until_due"] <= 0)
