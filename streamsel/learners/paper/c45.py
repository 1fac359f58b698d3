"""Quinlan's C4.5."""

import itertools
from collections.abc import Iterator

import numpy as np

from streamsel.compiling import (
    Floats,
    Integers,
)
from streamsel.learners.paper.base import BatchLearner
from streamsel.learners.paper.c45_nodes import NODE, estimated_errors, partition, predict, refill
from streamsel.learners.paper.c45_splits import LEAF_WEIGHT, NO_TEST, SMALL, best_test
from streamsel.rows import Block, Schema, widen
from streamsel.saving import array, saved, unset_or

# A feature with this many categories per row is left out of the average gain.
MANY_CATEGORIES = 0.3
# A simpler tree wins if its estimated errors are within this.
PRUNING_SLACK = 0.1
# A subtree must save this many training errors to be kept for pruning.
LEAST_SAVING = 1e-3
DEEPEST = 200  # Keeps the recursion within Python's limit.


@saved(
    _nodes=unset_or(array(NODE, "nodes")),
    _sizes=unset_or(array(np.float64, "nodes")),
    _shares=unset_or(array(np.float64, "nodes", None)),
)
class C45(BatchLearner):
    """A pruned C4.5 decision tree (Quinlan, 1993), with the default settings of Weka's J48.

    Parameters
    ----------
    classes, nominal
        See `Learner`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from streamsel import learners
    >>> X, y = load_wine(return_X_y=True)
    >>> model = learners.C45()
    >>> model.learn_many(X[::2], y[::2])
    >>> model.refresh()
    >>> print(f"{(model.predict_many(X[1::2]) == y[1::2]).mean():.2f}")
    0.87
    """

    def fit(self, block: Block, schema: Schema) -> None:
        tree = _Builder(block, schema)
        rows = np.arange(len(block))
        tree.grow(0, rows, block.weights, 0)
        tree.prune(0, rows, block.weights)
        self._nodes, counts = tree.nodes[: tree.size].copy(), tree.counts[: tree.size]
        self._sizes = counts.sum(axis=1)
        self._shares = counts / np.where(self._sizes, self._sizes, 1)[:, None]

    def predict_fitted(self, block: Block, out: Floats) -> None:
        predict(self._nodes, self._shares, self._sizes, block.values, out)


class _Builder:
    """Grows a tree on a block, then prunes it."""

    def __init__(self, block: Block, schema: Schema) -> None:
        self.values, self.labels, self.n_classes = block.values, block.labels, len(schema.classes)
        self.columns = np.fmin(block.values.T, np.inf, order="C")
        self.numeric = np.flatnonzero(schema.levels == 0)
        highest = np.fmax.reduce(block.values, initial=0)
        self.n_codes = np.where(schema.levels > 0, highest + 1, 0).astype(np.int64)
        self.averaged = np.ones(len(self.columns), np.bool_)
        for j in np.flatnonzero(self.n_codes >= MANY_CATEGORIES * len(block)):
            n_values = np.isfinite(np.unique(self.columns[j])).sum()
            self.averaged[j] = n_values < MANY_CATEGORIES * len(block)
        self.averaged |= not self.averaged.any()
        self.nodes, self.counts, self.size = np.zeros(1, NODE), np.zeros((1, self.n_classes)), 1
        self.trial_counts = self.counts.copy()

    def grow(self, index: int, rows: Integers, weights: Floats, depth: int) -> float:
        """Grow the subtree of a node, and return its training errors."""
        labels = self.labels[rows]
        self.counts[index] = counts = np.bincount(labels, weights, self.n_classes)
        total = sum(counts.tolist())
        as_leaf: float = total - max(counts.tolist())
        if total < 2 * LEAF_WEIGHT - SMALL or as_leaf < SMALL or depth == DEEPEST:
            return as_leaf
        column, cut = self._choose(rows, labels, weights)
        if column == NO_TEST:
            return as_leaf
        first, n_children = self.size, self.n_codes.item(column) or 2
        self.size += n_children
        if self.size > len(self.nodes):
            self.nodes = widen(self.nodes, (self.size,))
            self.counts = widen(self.counts, (self.size, self.n_classes))
        self.nodes[index] = column, cut, first, n_children
        errors = sum(self.grow(*child, depth + 1) for child in self._children(index, rows, weights))
        if errors < as_leaf - LEAST_SAVING:
            return errors
        self.nodes[index], self.counts[first : self.size] = 0, 0
        self.nodes[first : self.size], self.size = 0, first
        return as_leaf

    def prune(self, index: int, rows: Integers, weights: Floats) -> float:
        """Keep a subtree, or put a leaf or its largest branch in its place; return its errors."""
        as_leaf = estimated_errors(self.counts[index])
        _, _, first, n_children = self.nodes.item(index)
        if not n_children:
            return as_leaf
        as_tree = sum(self.prune(*child) for child in self._children(index, rows, weights))
        sizes = self.counts[first : first + n_children].sum(axis=1)
        largest = first + np.flatnonzero(sizes.max() - sizes < SMALL).item(-1)
        training = self.values, self.labels, rows, weights
        self.trial_counts = widen(self.trial_counts, self.counts.shape)
        as_branch = refill(self.nodes, self.trial_counts, largest, *training)
        if as_leaf <= min(as_tree, as_branch) + PRUNING_SLACK + SMALL:
            self.nodes[index] = 0
            return as_leaf
        if as_branch <= as_tree + PRUNING_SLACK + SMALL:
            self.nodes[index] = self.nodes[largest]
            refill(self.nodes, self.counts, index, *training)
            return self.prune(index, rows, weights)
        return as_tree

    def _choose(self, rows: Integers, labels: Integers, weights: Floats) -> tuple[int, float]:
        columns = self.columns.take(rows, axis=1)
        orders = columns[self.numeric].argsort()
        column, cut = best_test(
            columns, orders, labels, weights, self.n_codes, self.averaged, self.n_classes
        )
        if column == NO_TEST or self.n_codes[column]:
            return column, np.nan
        everywhere = self.columns[column]  # C4.5 moves a cut down to a value that occurs.
        return column, everywhere.max(where=everywhere <= cut, initial=-np.inf)

    def _children(
        self, index: int, rows: Integers, weights: Floats
    ) -> Iterator[tuple[int, Integers, Floats]]:
        """Each child that gets rows, with those rows and their weights."""
        node = self.nodes[index]
        rows, weights, starts = partition(node, self.values, rows, weights)
        spans = itertools.pairwise(starts.tolist())
        for child, (start, stop) in enumerate(spans, int(node["first_child"])):
            if start < stop:
                yield child, rows[start:stop], weights[start:stop]
