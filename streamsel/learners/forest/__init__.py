"""A forest of randomised trees over a sliding window."""

import math
from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any

import numpy as np

from streamsel.compiling import Floats, Integers
from streamsel.learners.forest import cuts, growing, streaming
from streamsel.learners.forest.growing import Growth, Trees
from streamsel.learners.window import Rows
from streamsel.learners.windowed import KernelCalls, Windowed
from streamsel.rows import Block, widen
from streamsel.saving import array, record, saved, unset_or

# Slots and nodes are numbered in 16 bits.
MAX_WINDOW = 32_768
# Leaves per tree, and leaves times classes. They bound memory on noisy labels and many classes.
MAX_LEAVES, MAX_SHARES = 4096, 1 << 17
# A young forest has fewer trees, which keeps thousands of small models light.
FIRST_TREES, ROWS_PER_TREE = 3, 32
# So many levels of trees take about as long as a small network.
LEVELS_PER_COST = 80


@saved(
    n_trees=object,
    window=object,
    seed=object,
    _state=array(growing.STATE, 1),
    _n_planted=unset_or(int),
    _trees=record(
        Trees,
        nodes=array(growing.NODE, "trees", "leaves"),
        leaves=array(growing.LEAF, "trees", "leaves"),
        shares=array((np.float32, np.float64), "trees", "leaves", None),
        gaps=array(np.uint16, "trees", None),
    ),
)
class Forest(Windowed):
    """Randomised trees that follow the last `window` rows.

    Each row updates the leaf it reaches in every tree, and splits the leaves that were wrong.
    Old rows fade from the leaves, and the trees are regrown from the window one at a time, so
    the forest follows drift with no detector and no long pause.

    Parameters
    ----------
    n_trees
        The number of trees, reached after at most 32 rows for each.
    window
        Rows kept: a power of two. Long windows learn more; short ones follow drift sooner.
        Beyond 256 columns, it is halved as often as needed to stay within 16 MB.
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
        self._start(growing.STATE, window, seed)
        self._trees = Trees(
            np.zeros((0, 1), growing.NODE),
            np.zeros((0, 1), growing.LEAF),
            np.zeros((0, 1, 0), np.float32),
            np.zeros((0, 0), np.uint16),
        )

    @property
    def row_cost(self) -> float:  # type: ignore[override]
        return self.n_trees * math.log2(self.window) / LEVELS_PER_COST

    def _allocate(self, room: int) -> None:
        nodes, leaves, shares, gaps = self._trees
        window = self._state["window"].item()
        most_leaves = min(window // 2, MAX_LEAVES, MAX_SHARES // self._n_classes)
        self._state["most_leaves"] = most_leaves
        if len(self._target):
            shares = shares.astype(np.float64, copy=False)
        n_leaves = min(room // 2 + 2, most_leaves)
        n_trees = min(self.n_trees, max(FIRST_TREES, room // ROWS_PER_TREE))
        if n_leaves > nodes.shape[1]:  # Most of the old room is unused, and not worth copying.
            used = nodes["child"][:, 0, growing.N_LEAVES].max(initial=1)
            nodes, leaves, shares = nodes[:, :used], leaves[:, :used], shares[:, :used]
        self._trees = Trees(
            widen(nodes, (n_trees, n_leaves)),
            widen(leaves, (n_trees, n_leaves)),
            widen(shares, (n_trees, n_leaves, self._n_classes)),
            widen(gaps, (n_trees, min(room, window))),
        )
        self._trees.nodes["child"][len(nodes) :, 0, growing.ROOT] = ~0
        self._n_planted = n_trees

    def _move_slots(self, slots: Integers) -> None:
        super()._move_slots(slots)
        self._trees = self._trees._replace(gaps=self._trees.gaps.take(slots, axis=1))

    def _calls(self, block: Block, out: Floats, learned: Floats) -> KernelCalls:
        cursors = np.empty(self._n_planted, growing.CURSOR)
        work = Growth(
            self._levels,
            np.empty(2 * len(self._rows.labels) + 2, np.uint16),
            np.empty(growing.MAX_WAITING, growing.TASK),
            cuts.new_cut_search(self._n_classes),
            self._target,
        )
        answer = np.zeros(self._n_classes)
        arguments = Rows.of(block), learned, self._state, self._rows, cursors, self._trees, work
        return KernelCalls(
            partial(streaming.predict, block.values, out, cursors, self._trees),
            partial(streaming.learn, *arguments, answer, False),
            partial(streaming.learn, *arguments, answer, True),
        )
