"""Naive Bayes leaves: the model of `learners.NaiveBayes()`, held in the tree's own arrays.

A leaf chooses its bins when it is born and whenever its rows have doubled, for as long as it
still has all of them. After that the bins stay until the leaf splits.
"""

from typing import Any

import numpy as np

from streamsel.compiling import inlined, lean_kernel, vector_loop
from streamsel.learners.bayes.binning import BINS, equal_frequency
from streamsel.learners.cells import keep_row
from streamsel.rows import Floats, Integers, Schema
from streamsel.tree.cells import CELL, LEVELS, NO_CELL, find_cells
from streamsel.tree.leaves.recent import KEPT_ROWS, KeepingRows
from streamsel.tree.nodes import (
    DECLINED,
    DUE,
    FINISHED,
    LEARN_OR_DECLINE,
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
from streamsel.tree.splits import total_of
from streamsel.tree.store import Kernel, Layout

# One column in one leaf. `parts` counts its bins or categories in use, missing included.
PARTITION = np.dtype([("cuts", np.float64, BINS - 1), ("parts", np.int32), ("state", np.int32)])
# A numeric column's values are not counted while it is WAITING for bins: the kept rows hold them.
UNSEEN, WAITING, DRAWN = range(3)
# The cell that holds the weight of each class.
TOTALS = NO_CELL
# Likelihoods are multiplied, and scaled up after this many columns, before they can underflow.
SAFE_COLUMNS = 8


class BayesLeaves(KeepingRows):
    """Naive Bayes on ten bins of equal frequency, with one added to every count.

    Attributes
    ----------
    bins
        Shape (slots, columns, BINS, classes): the weights of numbers.
    tallies
        Shape (slots, cells, classes): the weights of categories and, in a column's own cell, of
        its missing values.
    partitions
        Shape (slots, columns).
    """

    bins: Floats
    tallies: Floats
    partitions: Records

    def _kernel(self) -> Kernel:
        return _walk, (self.kept, self.n_kept, self.bins, self.tallies, self.partitions)

    def reshape(self, schema: Schema) -> None:
        known = len(self.found)
        super().reshape(schema)
        totals = self.tallies[:, TOTALS, None]  # Earlier rows lacked the new columns.
        self.tallies[:, self.cells.columns[known:, CELL]] = totals
        self.partitions["parts"][:, known : len(self.found)] = totals.any(axis=2)

    def _layout(self) -> Layout:
        n_columns, n_classes = len(self.scales), self.counts.shape[1]
        return super()._layout() | {
            "bins": (np.float64, (n_columns, BINS, n_classes)),
            "tallies": (np.float64, (self.cell_room, n_classes)),
            "partitions": (PARTITION, (n_columns,)),
        }

    def _inherit(self, parent: int, slots: tuple[int, int]) -> None:
        for slot in slots:
            self._keep_own_rows(slot)
            self._draw(slot)

    def _review(self, leaf: int) -> None:
        slot = self.nodes["slot"].item(leaf)
        if slot != NO_SLOT and _wants_bins(self.n_kept.item(slot), self.partitions[slot]):
            self._draw(slot)

    def _draw(self, slot: int) -> None:
        """Choose bins from the kept rows: for every column, or else for those that wait."""
        rows, columns = self._recent(slot), self.cells.columns
        table = bins, tallies, partitions = (
            self.bins[slot],
            self.tallies[slot],
            self.partitions[slot],
        )
        if self.n_kept[slot] <= KEPT_ROWS:
            for array in bins, tallies, partitions:
                array.view(np.uint8).fill(0)
            _recount(
                rows.values,
                rows.labels,
                rows.weights,
                columns,
                self.cells.codes,
                self.found,
                *table,
            )
        waiting = np.flatnonzero(partitions["state"] == WAITING)
        numbers = np.fmax(rows.values.T[waiting], -np.inf, order="C")
        cuts = equal_frequency(numbers, numbers.argsort(), rows.labels, rows.weights)
        _fill_bins(rows.values, rows.labels, rows.weights, waiting, cuts, bins, partitions)


@lean_kernel
def _walk(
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
    bins: Floats,
    tallies: Floats,
    partitions: Records,
    values: Floats,
    labels: Integers,
    weights: Floats,
    out: Floats,
    start: int,
    mode: int,
) -> int:
    tree = clock, nodes, counts, columns, codes, scales, summaries
    learn, reason = mode != PREDICT, FINISHED
    for i in range(start, len(values)):
        row = values[i]
        if find_cells(row, columns, codes, clock[0], found) and learn:
            reason = NEW_CATEGORY
            break
        leaf = find_leaf(nodes, row)
        if declines(mode, nodes[leaf], weights[i]):
            reason = DECLINED
            break
        slot, due = nodes[leaf]["slot"], False
        if slot == NO_SLOT:
            if len(out):
                fill_shares(counts[leaf], out[i])
        elif mode == LEARN_OR_DECLINE and _may_draw(n_kept[slot] + 1):
            reason = DECLINED
            break
        else:
            table = bins[slot], tallies[slot], partitions[slot]
            if len(out):
                _predict(row, columns, found, table, counts[leaf], out[i])
            if learn:
                _count(row, labels[i], weights[i], columns, found, table)
                keep_row(kept[slot], n_kept[slot], row, labels[i], weights[i])
                n_kept[slot] += 1
                due = _wants_bins(n_kept[slot], partitions[slot])
        if learn and (grow(row, labels[i], weights[i], leaf, found, tree) or due):
            reason = DUE + leaf
            break
    wipe(found)
    return reason


@inlined
def _may_draw(n_kept: int) -> bool:
    return n_kept % KEPT_ROWS == 0 or (n_kept < KEPT_ROWS and n_kept & (n_kept - 1) == 0)


@lean_kernel
def _wants_bins(n_kept: int, partitions: Records) -> bool:
    if not _may_draw(n_kept):
        return False
    wanted = n_kept <= KEPT_ROWS
    for column in range(len(partitions)):
        wanted |= partitions[column]["state"] == WAITING
    return wanted


@inlined
def _find_bin(partition: Any, value: float) -> int:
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
def _add(weights: Floats, partition: Any, label: int, weight: float) -> None:
    if not weights[label]:
        partition["parts"] += _is_empty(weights)
    weights[label] += weight


@lean_kernel
def _count(
    row: Floats, label: int, weight: float, columns: Integers, found: Integers, table: tuple
) -> None:
    bins, tallies, partitions = table
    tallies[TOTALS, label] += weight
    for column in range(len(row)):
        partition, value = partitions[column], row[column]
        if np.isnan(value):
            _add(tallies[columns[column, CELL]], partition, label, weight)
        elif partition["state"] == DRAWN:
            _add(bins[column, _find_bin(partition, value)], partition, label, weight)
        elif not columns[column, LEVELS]:
            partition["state"] = WAITING
        elif found[column] != NO_CELL:
            _add(tallies[found[column]], partition, label, weight)


@lean_kernel
def _predict(
    row: Floats, columns: Integers, found: Integers, table: tuple, counts: Floats, out: Floats
) -> None:
    """A value that the leaf never learned is left out."""
    bins, tallies, partitions = table
    for k in range(len(out)):
        out[k] = counts[k] + 1
    for column in range(len(row)):
        if column % SAFE_COLUMNS == SAFE_COLUMNS - 1:
            _normalise(out)
        partition, value = partitions[column], row[column]
        if np.isnan(value):
            weights = tallies[columns[column, CELL]]
        elif partition["state"] == DRAWN:
            weights = bins[column, _find_bin(partition, value)]
        elif found[column] != NO_CELL and columns[column, LEVELS]:
            weights = tallies[found[column]]
        else:
            continue
        if not _is_empty(weights):
            _multiply(out, weights, tallies[TOTALS], partition["parts"])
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
def _recount(
    values: Floats,
    labels: Integers,
    weights: Floats,
    columns: Integers,
    codes: Integers,
    found: Integers,
    bins: Floats,
    tallies: Floats,
    partitions: Records,
) -> None:
    for i in range(len(values)):
        find_cells(values[i], columns, codes, 0, found)
        _count(values[i], labels[i], weights[i], columns, found, (bins, tallies, partitions))
    wipe(found)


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
        partition["state"] = DRAWN
        for k in range(BINS - 1):
            partition["cuts"][k] = cuts[place, k]
        for i in range(len(values)):
            if not np.isnan(values[i, column]):
                weights_there = bins[column, _find_bin(partition, values[i, column])]
                _add(weights_there, partition, labels[i], weights[i])
