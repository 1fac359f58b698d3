"""Online boosted trees."""

from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any

import numpy as np

from streamsel.compiling import Floats, Integers, aligned
from streamsel.learners.booster import growing, streaming, trees
from streamsel.learners.numerics import LANES
from streamsel.learners.window import Rows, oldest_first
from streamsel.learners.windowed import KernelCalls, Windowed
from streamsel.rows import Block, widen
from streamsel.saving import array, record, saved

# Leaves times classes per tree. It bounds memory when there are hundreds of classes.
MOST_VALUES = 1 << 14
# A young booster has smaller trees, which keeps thousands of small models light.
ROWS_PER_LEAF = 8
# The most samples that a tree grows on. More find better splits, and take longer.
MOST_SAMPLES = 8192
# The window is halved until it holds no more values than this for each row that was asked for.
VALUES_PER_ROW = 32
# So many trees take about as long as a small network.
TREES_PER_COST = 8


@saved(
    n_trees=object,
    window=object,
    seed=object,
    _state=array(streaming.STATE, 1),
    _ensemble=record(
        trees.Ensemble,
        trees=array(trees.TREE, "trees"),
        nodes=array(trees.NODE, "trees", "leaves"),
        leaves=array(np.float32, "trees", "leaves", 2, "classes"),
        recent=array(np.float32, "trees", "leaves", "classes"),
        terms=array(trees.TERM, trees.N_TERMS),
    ),
    _visits=array(streaming.VISIT, "visits"),
    _reached=array(np.uint8, "visits", None),
    _samples=array(growing.SAMPLE, None),
    _growing_on=array(growing.SAMPLE, None),
    _buds=array(growing.BUD, None),
)
class Booster(Windowed):
    """Gradient-boosted trees for a stream: the strongest learner here on long tables.

    Each row takes a step in the leaf that it reaches in every tree, and so do a few older rows.
    At growing intervals a tree is grown on their residuals, a few splits with each row, and
    replaces the oldest. After a jump in the error, it learns only from the rows since.

    Parameters
    ----------
    n_trees
        The number of trees. The first is grown after 128 rows.
    window
        Rows kept to learn again: a power of two. Beyond 32 columns, it is halved as often as
        needed to stay within the same memory: 8 MB by default.
    classes
        Labels that are known in advance.
    nominal
        Features whose numbers are categories.
    seed
        For the splits that are tried.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> score = evaluate.progressive_val_score(datasets.Bananas(), Booster(), metrics.Accuracy())
    >>> round(score.get(), 1)
    0.9
    """

    def __init__(
        self,
        n_trees: int = 32,
        window: int = 32_768,
        classes: Iterable[Any] | None = None,
        nominal: Iterable[Hashable] | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(classes, nominal)
        if n_trees < trees.N_FAMILIES:
            raise ValueError(f"n_trees must be at least {trees.N_FAMILIES}, not {n_trees}")
        if window < 16 or window & (window - 1):
            raise ValueError(f"window must be a power of two, at least 16, not {window}")
        self.n_trees, self.window, self.seed = n_trees, window, seed
        self._start(streaming.STATE, window, seed)
        self._state["n_trees"] = n_trees
        self._visits = np.zeros(0, streaming.VISIT)
        self._reached = np.zeros((0, 0), np.uint8)
        self._samples = np.zeros(0, growing.SAMPLE)
        self._growing_on = np.zeros(0, growing.SAMPLE)
        self._clear_trees()

    @property
    def row_cost(self) -> float:  # type: ignore[override]
        return self.n_trees / TREES_PER_COST

    def _clear_trees(self) -> None:
        """Leave one tree of one leaf, which learns the class shares."""
        self._ensemble = trees.Ensemble(
            trees=np.array([(1, 1, ~0)], trees.TREE),
            nodes=np.zeros((1, 1), trees.NODE),
            leaves=np.zeros((1, 1, 2, 0), np.float32),
            recent=np.zeros((1, 1, 0), np.float32),
            terms=np.array([(1, 0)] * trees.N_FAMILIES + [(1 / trees.RECENT_SCALE, 0)], trees.TERM),
        )
        self._buds = np.zeros(1, growing.BUD)
        self._visits["planted"] = 0
        self._state["planted"], self._state["n_buds"] = 1, 0

    def _padded_classes(self) -> int:
        return -(-self._n_classes // LANES) * LANES

    def _affordable_rows(self, window: int) -> int:
        while window > 1 and window * len(self._levels) > self.window * VALUES_PER_ROW:
            window //= 2
        return window

    def _move_slots(self, slots: Integers) -> None:
        super()._move_slots(slots)
        self._visits, self._reached = self._visits[slots], self._reached[slots]

    def _allocate(self, room: int) -> None:
        width = self._padded_classes()
        # A power of two, so that classes that come one by one seldom lower it.
        affordable = MOST_VALUES >> (width - 1).bit_length()
        if affordable < self._state["most_leaves"].item():
            self._clear_trees()
        n_trees = n_leaves = 1
        if room >= streaming.FIRST_TREE:
            n_started = 1 + (room - streaming.FIRST_TREE) // streaming.SHORTEST_INTERVAL
            n_trees = min(1 + n_started, self.n_trees)
            n_leaves = min(room // ROWS_PER_LEAF, trees.MOST_LEAVES, affordable)
        self._state["most_leaves"] = n_leaves
        # The scores of two classes mirror each other, so that each step counts twice.
        self._state["learning_rate"] = trees.LEARNING_RATE / (2 if self._n_classes == 2 else 1)
        old = self._ensemble
        self._ensemble = old._replace(
            trees=widen(old.trees, (n_trees,)),
            nodes=widen(old.nodes, (n_trees, n_leaves)),
            leaves=widen(old.leaves, (n_trees, n_leaves, 2, width)),
            recent=widen(old.recent, (n_trees, n_leaves, width)),
        )
        self._buds = widen(self._buds, (n_leaves,))
        n_slots = len(self._rows.labels)
        self._visits = widen(self._visits, (n_slots,))
        self._reached = widen(self._reached, (n_slots, n_trees))
        self._widen_samples(min(room, MOST_SAMPLES))

    def _widen_samples(self, capacity: int) -> None:
        if capacity > len(self._samples):
            places = oldest_first(self._state["n_sampled"].item(), len(self._samples) or 1)
            self._samples = widen(self._samples[places], (capacity,))
            self._state["n_sampled"] = len(places)
        if self._state["most_leaves"].item() > 1:  # The last place is room for a swap.
            self._growing_on = widen(self._growing_on, (len(self._samples) + 1,))

    def _calls(self, block: Block, out: Floats, learned: Floats) -> KernelCalls:
        ensemble = self._ensemble = self._ensemble._replace(leaves=aligned(self._ensemble.leaves))
        n_trees, width = self._reached.shape[1], self._padded_classes()
        memory = streaming.Memory(self._rows, self._visits, self._reached, self._samples)
        growth = growing.Growth(
            self._growing_on,
            self._buds,
            self._rows.values,
            self._levels,
            projected=np.empty(len(self._growing_on), growing.PROJECTED),
            teams=np.empty(max(self._n_classes, 2), np.uint8),
        )
        scratch = streaming.Scratch(
            walkers=np.empty(n_trees, trees.WALKER),
            reached=np.zeros(n_trees, np.uint8),
            terms=np.empty((trees.N_TERMS, width), np.float32),
            residuals=np.zeros(width, np.float32),
            prediction=np.empty(self._n_classes),
            target=self._target,
        )
        arguments = Rows.of(block), learned, self._state, ensemble, memory, growth, scratch
        return KernelCalls(
            partial(streaming.predict, block.values, out, self._state, ensemble, scratch),
            partial(streaming.learn, *arguments, False),
            partial(streaming.learn, *arguments, True),
        )
