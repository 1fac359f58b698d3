"""Naive Bayes leaves: the model of `learners.NaiveBayes()`, held in the tree's own arrays.

A leaf chooses its bins when it is born and whenever its rows have doubled, for as long as it
still has all of them. After that the bins stay until the leaf splits.
"""

from typing import NamedTuple

import numpy as np

from streamsel.compiling import Record, Records, inlined, lean_kernel, vector_loop
from streamsel.learners.bayes.binning import BINS, equal_frequency
from streamsel.rows import Floats, Integers, Schema
from streamsel.saving import array, saved
from streamsel.tree.features import NO_FEATURE, find_features
from streamsel.tree.leaves.recent import KEPT_ROWS, KeepingRows, keep_row
from streamsel.tree.nodes import NO_SLOT, fill_shares
from streamsel.tree.splits import total_of
from streamsel.tree.store import Layout, Walk
from streamsel.tree.walk import (
    DECLINED,
    DUE,
    FINISHED,
    LEARN_OR_DECLINE,
    PREDICT,
    Rows,
    Tree,
    make_walk,
)

# One column in one leaf. `parts` counts its bins or categories in use, missing included.
PARTITION = np.dtype([("cuts", np.float64, BINS - 1), ("parts", np.int32), ("state", np.int32)])
# A numeric column's values are not counted while it is WAITING for bins: the kept rows hold them.
UNSEEN, WAITING, BINNED = range(3)
# The feature that holds the weight of each class.
TOTALS = NO_FEATURE
# Likelihoods are multiplied, and scaled up after this many columns, before they can underflow.
SAFE_COLUMNS = 8


class _Models(NamedTuple):
    """The arrays of `BayesLeaves`."""

    kept: Floats
    n_kept: Integers
    bins: Floats
    categories: Floats
    partitions: Records


class _Table(NamedTuple):
    """One slot's model."""

    bins: Floats
    categories: Floats
    partitions: Records


@saved(
    bins=array(np.float64, "slots", "columns", BINS, "classes"),
    categories=array(np.float64, "slots", "features", "classes"),
    partitions=array(PARTITION, "slots", "columns"),
)
class BayesLeaves(KeepingRows):
    """Naive Bayes on ten bins of equal frequency, with one added to every count.

    Attributes
    ----------
    bins
        Shape (slots, columns, BINS, classes): the weights of numbers.
    categories
        Shape (slots, features, classes): the weights of categories and, in a column's own
        feature, of its missing values.
    partitions
        Shape (slots, columns).
    """

    bins: Floats
    categories: Floats
    partitions: Records

    def _walk(self) -> Walk:
        models = _Models(self.kept, self.n_kept, self.bins, self.categories, self.partitions)
        return Walk(_walk, models)

    def reshape(self, schema: Schema) -> None:
        known = self.n_columns
        super().reshape(schema)
        totals = self.categories[:, TOTALS, None]  # Earlier rows lacked the new columns.
        self.categories[:, self.features.columns["feature"][known:]] = totals
        self.partitions["parts"][:, known : self.n_columns] = totals.any(axis=2)

    def _layout(self) -> Layout:
        n_columns, n_classes = len(self.scales), self.counts.shape[1]
        return super()._layout() | {
            "bins": (np.float64, (n_columns, BINS, n_classes)),
            "categories": (np.float64, (self.feature_room, n_classes)),
            "partitions": (PARTITION, (n_columns,)),
        }

    def _inherit(self, parent: int, slots: tuple[int, int]) -> None:
        for slot in slots:
            self._keep_own_rows(slot)
            self._choose_bins(slot)

    def _review(self, leaf: int) -> None:
        slot = self.nodes["slot"].item(leaf)
        if slot != NO_SLOT and _wants_bins(self.n_kept.item(slot), self.partitions[slot]):
            self._choose_bins(slot)

    def _choose_bins(self, slot: int) -> None:
        """Choose bins from the kept rows: for every column, or else for those that wait."""
        rows = self._recent(slot)
        bins, partitions = self.bins[slot], self.partitions[slot]
        if self.n_kept[slot] <= KEPT_ROWS:
            table = _Table(bins, self.categories[slot], partitions)
            for part in table:
                part.view(np.uint8).fill(0)
            _recount(self._tree(), table, rows.values, rows.labels, rows.weights)
        waiting = np.flatnonzero(partitions["state"] == WAITING)
        numbers = np.fmax(rows.values.T[waiting], -np.inf, order="C")
        cuts = equal_frequency(numbers, numbers.argsort(), rows.labels, rows.weights)
        _fill_bins(rows.values, rows.labels, rows.weights, waiting, cuts, bins, partitions)


@inlined
def _visit(tree: Tree, models: _Models, leaf: int, rows: Rows, i: int, mode: int) -> int:
    slot, row = tree.nodes[leaf]["slot"], rows.values[i]
    if slot == NO_SLOT:
        if len(rows.out):
            fill_shares(tree.counts[leaf], rows.out[i])
        return FINISHED
    if mode == LEARN_OR_DECLINE and _may_choose_bins(models.n_kept[slot] + 1):
        return DECLINED
    table = _Table(models.bins[slot], models.categories[slot], models.partitions[slot])
    if len(rows.out):
        _predict(row, tree.columns, tree.row_features, table, tree.counts[leaf], rows.out[i])
    if mode == PREDICT:
        return FINISHED
    label, weight = rows.labels[i], rows.weights[i]
    _count(row, label, weight, tree.columns, tree.row_features, table)
    keep_row(models.kept[slot], models.n_kept[slot], row, label, weight)
    models.n_kept[slot] += 1
    return DUE if _wants_bins(models.n_kept[slot], table.partitions) else FINISHED


_walk = make_walk(_visit)


@inlined
def _may_choose_bins(n_kept: int) -> bool:
    return n_kept % KEPT_ROWS == 0 or (n_kept < KEPT_ROWS and n_kept & (n_kept - 1) == 0)


@lean_kernel
def _wants_bins(n_kept: int, partitions: Records) -> bool:
    if not _may_choose_bins(n_kept):
        return False
    wanted = n_kept <= KEPT_ROWS
    for column in range(len(partitions)):
        wanted |= partitions[column]["state"] == WAITING
    return wanted


@inlined
def _find_bin(partition: Record, value: float) -> int:
    cuts, below = partition["cuts"], 0
    for k in range(BINS - 1):
        below += value > cuts[k]
    return below


@inlined
def _is_empty(weights: Floats) -> bool:
    empty = True
    for k in range(len(weights)):
        if weights[k]:
            empty = False
            break
    return empty


@inlined
def _add(weights: Floats, partition: Record, label: int, weight: float) -> None:
    if not weights[label]:
        partition["parts"] += _is_empty(weights)
    weights[label] += weight


@lean_kernel
def _count(
    row: Floats, label: int, weight: float, columns: Records, row_features: Integers, table: _Table
) -> None:
    bins, categories, partitions = table.bins, table.categories, table.partitions
    categories[TOTALS, label] += weight
    for column in range(len(row)):
        partition, value = partitions[column], row[column]
        if np.isnan(value):
            _add(categories[columns[column]["feature"]], partition, label, weight)
        elif partition["state"] == BINNED:
            _add(bins[column, _find_bin(partition, value)], partition, label, weight)
        elif not columns[column]["levels"]:
            partition["state"] = WAITING
        elif row_features[column] != NO_FEATURE:
            _add(categories[row_features[column]], partition, label, weight)


@lean_kernel
def _predict(
    row: Floats,
    columns: Records,
    row_features: Integers,
    table: _Table,
    counts: Floats,
    out: Floats,
) -> None:
    """A value that the leaf never learned is left out."""
    bins, categories, partitions = table.bins, table.categories, table.partitions
    for k in range(len(out)):
        out[k] = counts[k] + 1
    for column in range(len(row)):
        if column % SAFE_COLUMNS == SAFE_COLUMNS - 1:
            _normalise(out)
        partition, value = partitions[column], row[column]
        if np.isnan(value):
            weights = categories[columns[column]["feature"]]
        elif partition["state"] == BINNED:
            weights = bins[column, _find_bin(partition, value)]
        elif row_features[column] != NO_FEATURE and columns[column]["levels"]:
            weights = categories[row_features[column]]
        else:
            continue
        if not _is_empty(weights):
            _multiply(out, weights, categories[TOTALS], partition["parts"])
    _normalise(out)


@vector_loop
def _multiply(scores: Floats, weights: Floats, totals: Floats, parts: int) -> None:
    for k in range(min(len(scores), len(weights), len(totals))):
        scores[k] *= (weights[k] + 1) / (totals[k] + parts)


@lean_kernel
def _normalise(scores: Floats) -> None:
    total = total_of(scores)
    for k in range(len(scores)):
        scores[k] /= total


@lean_kernel
def _recount(tree: Tree, table: _Table, values: Floats, labels: Integers, weights: Floats) -> None:
    for i in range(len(values)):
        find_features(values[i], tree.columns, tree.codes, 0, tree.row_features)
        _count(values[i], labels[i], weights[i], tree.columns, tree.row_features, table)


@lean_kernel
def _fill_bins(
    values: Floats,
    labels: Integers,
    weights: Floats,
    waiting: Integers,
    cuts: Floats,
    bins: Floats,
    partitions: Records,
) -> None:
    for place, column in enumerate(waiting):
        partition = partitions[column]
        partition["state"] = BINNED
        for k in range(BINS - 1):
            partition["cuts"][k] = cuts[place, k]
        for i in range(len(values)):
            if not np.isnan(values[i, column]):
                weights_there = bins[column, _find_bin(partition, values[i, column])]
                _add(weights_there, partition, labels[i], weights[i])
