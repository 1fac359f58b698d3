"""A forest of randomised trees over a sliding window."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from streamsel.learners.base import Learner
from streamsel.learners.forest import growing, streaming
from streamsel.learners.numerics import new_state
from streamsel.learners.window import Window
from streamsel.rows import Block, Floats, Schema, widen

# Slots and nodes are numbered in 16 bits.
MAX_WINDOW = 32_768
# Leaves times classes per tree. It bounds memory when there are hundreds of classes.
MAX_SHARES = 1 << 17
_STUMP = np.array((0, 0, 0, [~0, ~0]), growing.NODE)


class Forest(Learner):
    """Randomised trees that follow the last `window` rows.

    Each row updates the leaf it reaches in every tree, and splits the leaves that were wrong.
    Old rows fade from the leaves, and the trees are regrown from the window one at a time, so
    the forest follows drift with no detector and no long pause.

    Parameters
    ----------
    n_trees
        The number of trees.
    window
        Rows kept: a power of two. Long windows learn more; short ones follow drift sooner.
    classes
        Labels that are known in advance.
    nominal
        Features whose numbers are categories.
    seed
        For the random cuts.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> score = evaluate.progressive_val_score(datasets.Bananas(), Forest(), metrics.Accuracy())
    >>> round(score.get(), 1)
    0.9
    """

    def __init__(
        self,
        n_trees: int = 16,
        window: int = 8192,
        classes: Iterable[Any] | None = None,
        nominal: Iterable[Hashable] | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(classes, nominal)
        if n_trees < 1:
            raise ValueError(f"n_trees must be at least 1, not {n_trees}")
        if not 16 <= window <= MAX_WINDOW or window & (window - 1):
            raise ValueError(f"window must be a power of two from 16 to {MAX_WINDOW}, not {window}")
        self.n_trees, self.window, self.seed = n_trees, window, seed
        self._kept = Window(window)
        self._state = new_state(growing.STATE, seed)
        self._state["window"] = window
        # One line per tree: its header, nodes, leaves, leaves' class shares, and row chains.
        self._trees: Any = (
            np.ones(n_trees, growing.TREE),
            np.full((n_trees, 1), _STUMP),
            np.zeros((n_trees, 1), growing.LEAF),
            np.zeros((n_trees, 1, 0), np.float32),
            np.zeros((n_trees, 0), np.uint16),
        )

    def reshape(self, schema: Schema) -> None:
        self._levels, self._n_classes = schema.levels, len(schema.classes)
        self._state["most_leaves"] = min(self.window // 2, MAX_SHARES // self._n_classes)
        self._allocate()

    def predict_block(self, block: Block, out: Floats) -> None:
        _, nodes, _, shares, _ = self._trees
        streaming.predict(block.values, out, nodes, shares)

    def learn_block(self, block: Block, out: Floats) -> None:
        if self._kept.expect(len(block.labels)):
            self._allocate()
        window = *self._kept.rows, self._levels
        streaming.learn(
            block.values, block.labels, block.weights, out, self._state, window, self._trees
        )

    def _allocate(self) -> None:
        self._kept.allocate(len(self._levels))
        headers, nodes, leaves, shares, gaps = self._trees
        n_leaves = min(self._kept.room // 2 + 2, int(self._state["most_leaves"][0]))
        self._trees = (
            headers,
            widen(nodes, (0, n_leaves)),
            widen(leaves, (0, n_leaves)),
            widen(shares, (0, n_leaves, self._n_classes)),
            widen(gaps, (0, self._kept.room)),
        )
