"""The Hoeffding tree."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from streamsel.learners.base import Learner
from streamsel.rows import Block, Floats, Integers, Schema
from streamsel.tree import splits, walk
from streamsel.tree.store import Store

LEAF_KINDS = {"stacked": walk.STACKED, "linear": walk.LINEAR, "nb": walk.BAYES, "mc": walk.MAJORITY}
CRITERIA = {"info_gain": splits.INFO_GAIN, "gini": splits.GINI}
_NOWHERE = np.zeros(0, np.int64)


class HoeffdingTreeClassifier(Learner):
    """A decision tree that grows on a stream, with a model in each leaf."""

    def __init__(
        self,
        leaf_model: Any = None,
        *,
        leaf_prediction: str = "stacked",
        grace_period: float = 200,
        max_depth: int | None = None,
        split_criterion: str = "info_gain",
        delta: float = 1e-7,
        tau: float = 0.05,
        min_branch_fraction: float = 0.01,
        max_share_to_split: float = 0.99,
        max_size: float = 100.0,
        classes: Iterable[Any] | None = None,
        nominal: Iterable[Hashable] | None = None,
    ) -> None:
        super().__init__(classes, nominal)
        self.leaf_model = leaf_model
        self.leaf_prediction = leaf_prediction
        self.grace_period = grace_period
        self.max_depth = max_depth
        self.split_criterion = split_criterion
        self.delta = delta
        self.tau = tau
        self.min_branch_fraction = min_branch_fraction
        self.max_share_to_split = max_share_to_split
        self.max_size = max_size
        self._store = Store(LEAF_KINDS[leaf_prediction], max_size * 2**20, grace_period)

    def reshape(self, schema: Schema) -> None:
        self._store.reshape(schema)

    def predict_block(self, block: Block, out: Floats) -> None:
        self._walk(block, out, 0, -1, _NOWHERE)

    def learn_block(self, block: Block, out: Floats) -> None:
        store, start = self._store, 0
        while True:
            stop, reason = self._walk(block, out, start, store.rows_seen, _NOWHERE)
            store.rows_seen += stop - start
            start = stop
            if reason == walk.FINISHED:
                return
            if reason == walk.NEW_CATEGORY:
                row, start = block.slice(stop, stop + 1), stop + 1
                self.predict_block(row, out[stop:start])
                store.cells.admit(row.values[0], store.rows_seen)
                store.fit()
                self.learn_block(row, out[:0])
            else:
                self._review(reason)

    def _walk(
        self, block: Block, out: Floats, start: int, rows_seen: int, reached: Integers
    ) -> tuple[int, int]:
        store = self._store
        return walk.walk(
            block.values, block.labels, block.weights, out, start, rows_seen, store.leaf_kind,
            reached, store.nodes, store.counts, store.cells.columns, store.cells.codes,
            store.scales, store.summaries, store.models,
        )  # fmt: skip

    def _review(self, leaf: int) -> None:
        store = self._store
        node = store.nodes[leaf]
        node["until_due"] = self.grace_period
        if node["slot"] == walk.NO_SLOT:
            store.activate(leaf)
            return
        counts = store.counts[leaf].tolist()
        total = sum(counts)
        too_deep = self.max_depth is not None and node["depth"] >= self.max_depth
        if too_deep or max(counts) > self.max_share_to_split * total:
            return
        criterion = CRITERIA[self.split_criterion]
        sides, best = np.empty((2, 2, store.n_classes))
        column, threshold, merit, runner_up = splits.search(
            store.summaries[node["slot"]], store.cells.columns, store.cells.codes,
            criterion, float(self.min_branch_fraction), sides, best,
        )  # fmt: skip
        present = len(counts) - counts.count(0)
        merit_range = 1 if criterion == splits.GINI else math.log2(max(present, 2))
        bound = merit_range * math.sqrt(-math.log(self.delta) / (2 * total))
        if column >= 0 and (merit - runner_up > bound or bound < self.tau):
            store.split(leaf, column, threshold, best)
