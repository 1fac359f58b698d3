"""The arrays of a tree, and the budget that they are kept within."""

import abc
import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from streamsel.compiling import Records, direct
from streamsel.learners.protocol import Bound, RowCalls
from streamsel.rows import Block, Floats, Integers, Schema, widen
from streamsel.rows.block import grown
from streamsel.saving import BadState, array, length, saved
from streamsel.tree.features import FeatureMap
from streamsel.tree.nodes import NO_SLOT, NODE
from streamsel.tree.scales import SCALE
from streamsel.tree.splits import SUMMARY
from streamsel.tree.walk import (
    DUE,
    LEARN,
    LEARN_OR_DECLINE,
    NEW_CATEGORY,
    PREDICT,
    Tree,
)

# The dtype of each array that has one entry per slot, and the shape of an entry.
type Layout = dict[str, tuple[Any, tuple[int, ...]]]

# A leaf takes another's slot, to split or to have a model again, only if it is this many times as
# useful. Lower makes a full tree change more, at the price of models that were of use.
TO_SPLIT, TO_RETURN = 16.0, 4.0
# The share of the budget that nodes may take; the rest is for slots.
NODE_SHARE = 0.5
# Slots are sized to leave this share of the budget free, so that they are seldom copied.
SLACK = 1 / 16
# What a tree takes besides its arrays: Python objects, and the encoder's entry for each column.
BASE_BYTES, COLUMN_BYTES = 16384, 256


class Walk(NamedTuple):
    """A kernel from `make_walk`, and the arrays of the leaves' models that it takes."""

    kernel: Callable[..., int]
    models: tuple[np.ndarray, ...]


@saved(
    budget=float,
    clock=array(np.int64, 1),
    n_classes=int,
    n_nodes=int,
    n_active=int,
    feature_room=length("features"),
    features=FeatureMap,
    nodes=array(NODE, "nodes"),
    counts=array(np.float64, "nodes", "classes"),
    scales=array(SCALE, "columns"),
    owners=array(np.int64, "slots"),
    summaries=array(SUMMARY, "slots", "classes", "features"),
    transient=["row_features"],
)
class Store(abc.ABC):
    """Nodes, which are small, and slots, which hold an active leaf's statistics and model.

    A leaf without a slot goes on counting classes, and cannot split until it has one again.
    A subclass writes `_walk`, and extends `_layout`, `_inherit` and `_start` for its models.

    Attributes
    ----------
    clock
        Shape (1,): the number of rows learned.
    counts
        Shape (nodes, classes): each node's class weights.
    owners
        The leaf in each slot. The first `n_active` are in use.
    summaries
        Shape (slots, classes, features): the split statistics.
    row_features
        Shape (columns,): the kernels' room for the feature of each value of a row.
    """

    owners: Integers
    summaries: Records

    def __init__(self, budget: float, grace_period: float) -> None:
        self.budget = budget
        self.clock = np.zeros(1, np.int64)
        self.n_classes = self.feature_room = 0
        self.n_nodes = self.n_active = 1
        self.features = FeatureMap()
        self.nodes = np.zeros(1, NODE)
        self.nodes["until_due"] = grace_period
        self.counts = np.zeros((1, 0))
        self.scales = np.zeros(0, SCALE)
        for name, (dtype, shape) in self._layout().items():
            setattr(self, name, np.zeros((1, *shape), dtype))
        self._restore_transient()

    def _restore_transient(self) -> None:
        self.row_features = np.zeros(self.n_columns, np.int64)

    def _check_state(self) -> None:
        for name, used, room in [
            ("nodes", self.n_nodes, len(self.nodes)),
            ("active leaves", self.n_active, len(self.owners)),
            ("classes", self.n_classes, self.counts.shape[1]),
            ("columns", self.n_columns, len(self.scales)),
        ]:
            if not 0 <= used <= room:
                raise BadState(f"has {used} {name}, and room for {room}")

    @property
    def n_columns(self) -> int:
        """The number of columns in a row."""
        return len(self.features.columns)

    @property
    def rows_seen(self) -> int:
        """The number of rows learned."""
        return self.clock.item()

    def predict(self, block: Block, out: Floats) -> None:
        """Fill `out` with probabilities."""
        self._call(block, out, 0, PREDICT)()

    def learn(self, block: Block, out: Floats, on_due: Callable[[int], None]) -> None:
        """Predict and learn the rows, calling `on_due` with each leaf that should try to split."""
        first = self.rows_seen
        while reason := self._call(block, out, self.rows_seen - first, LEARN)():
            if reason == NEW_CATEGORY:
                reason = self._learn_new_category(block, out, self.rows_seen - first)
            if reason >= DUE:
                self._review(reason - DUE)
                if self.nodes["until_due"][reason - DUE] <= 0:
                    on_due(reason - DUE)

    def bind(self, block: Block, out: Floats) -> RowCalls | None:
        """The calls for one row at a time, if the kernel alone can make them."""
        learn = direct(self._call(block, out[:0], 0, LEARN_OR_DECLINE))
        return Bound(direct(self._call(block, out, 0, PREDICT)), learn, learn)

    def reshape(self, schema: Schema) -> None:
        """Make room for new columns, codes and classes."""
        self.features.reshape(schema.levels)
        self.n_classes = len(schema.classes)
        self.counts = widen(self.counts, (len(self.nodes), self.n_classes))
        self.scales = widen(self.scales, schema.levels.shape)
        self.row_features = np.zeros(len(schema.levels), np.int64)
        self._fit()

    def split(self, leaf: int, column: int, threshold: float, sides: Floats) -> None:
        """Give a leaf two children with these class weights, if the budget allows it."""
        has_room = self.n_nodes + 2 <= len(self.nodes) and self.n_active < len(self.owners)
        needs_fitting = not has_room or self._outside_bytes()
        if needs_fitting and not (self._add_node_room() and self._free_slot_for(leaf, TO_SPLIT)):
            return
        left, node = self.n_nodes, self.nodes[leaf]
        slots = int(node["slot"]), self.n_active
        self.n_nodes += 2
        self.n_active += 1
        node["column"], node["threshold"], node["left"] = column, threshold, left
        node["is_category"] = self.features.is_category(column)
        node["if_missing"] = left + int(sides.sum(axis=1).argmax())
        node["slot"] = NO_SLOT
        children = self.nodes[left : left + 2]
        children["slot"], children["depth"] = slots, node["depth"] + 1
        children["until_due"], children["trust"] = node["until_due"], node["trust"]
        children["counted_from"], children["observed_from"] = node["observed_from"], self.rows_seen
        self.counts[left : left + 2, : self.n_classes] = sides
        self.summaries[slots[0]].view(np.uint8).fill(0)
        self._copy_slot(*slots)
        for child, slot in enumerate(slots, left):
            self.owners[slot] = child
        self._inherit(leaf, slots)

    def activate(self, leaf: int) -> None:
        """Give a slot back to a leaf, if one is free or is of much less use to its owner."""
        if self._free_slot_for(leaf, TO_RETURN):
            slot = self.n_active
            self.n_active += 1
            for name in self._layout():
                getattr(self, name)[slot] = 0
            self.owners[slot] = leaf
            self.nodes["slot"][leaf], self.nodes["observed_from"][leaf] = slot, self.rows_seen
            self._start(slot)

    @abc.abstractmethod
    def _walk(self) -> Walk:
        """The walk for this kind of leaf."""

    def _tree(self) -> Tree:
        return Tree(
            self.clock, self.nodes, self.counts, self.features.columns, self.features.codes,
            self.scales, self.summaries, self.row_features,
        )  # fmt: skip

    def _call(self, block: Block, out: Floats, start: int, mode: int) -> partial[int]:
        kernel, models = self._walk()
        rows = block.values, block.labels, block.weights
        return partial(kernel, self._tree(), models, *rows, out, start, mode)

    def _layout(self) -> Layout:
        summaries = self.counts.shape[1], self.feature_room
        return {"owners": (np.int64, ()), "summaries": (SUMMARY, summaries)}

    def _inherit(self, parent: int, slots: tuple[int, int]) -> None:  # noqa: B027
        """Turn two copies of a parent's slot into what its children start from."""

    def _start(self, slot: int) -> None:  # noqa: B027
        """Start the model in a slot of zeros, for a leaf that had been without one."""

    def _review(self, leaf: int) -> None:  # noqa: B027
        """Attend to a leaf that the kernel came back for."""

    def _outside_bytes(self) -> int:
        """What an active leaf takes outside the arrays."""
        return 0

    def _shared_bytes(self) -> int:
        """What the tree takes apart from its slots."""
        columns = self.n_columns * COLUMN_BYTES + self.scales.nbytes
        return BASE_BYTES + columns + self.nodes.nbytes + self.counts.nbytes

    def _learn_new_category(self, block: Block, out: Floats, row: int) -> int:
        """The row is predicted before its category has a feature, and learned after."""
        so_far = block.slice(0, row + 1)
        self._call(so_far, out, row, PREDICT)()
        self.features.admit(block.values[row], self.rows_seen)
        if self.features.count > self.feature_room:
            self._fit()
        return self._call(so_far, out[:0], row, LEARN)()

    def _fit(self, spare: int = 0) -> None:
        """Size the slots for the features and classes, with `spare` unused if the budget allows."""
        self.feature_room = _room(self.feature_room, self.features.count)
        layout = self._layout()
        slot_bytes = sum(np.dtype(kind).itemsize * math.prod(s) for kind, s in layout.values())
        affordable = (self.budget - self._shared_bytes()) / (slot_bytes + self._outside_bytes())
        n_slots, most = len(self.owners), max(1, (1 - SLACK) * affordable)
        if n_slots > affordable:
            n_slots = int(most)
        elif n_slots < most:
            n_slots = int(min(most, _room(n_slots, self.n_active + spare)))
        if self.n_active > n_slots:
            leaves = self.owners[: self.n_active]
            for leaf in leaves[self._usefulness(leaves).argsort(kind="stable")[:-n_slots]].tolist():
                self._release(leaf)
        for name, (_, shape) in layout.items():
            setattr(self, name, resized(getattr(self, name), (n_slots, *shape)))

    def _add_node_room(self) -> bool:
        room = _room(len(self.nodes), self.n_nodes + 2)
        if room * (NODE.itemsize + self.counts[0].nbytes) > NODE_SHARE * self.budget:
            return False
        self.nodes = resized(self.nodes, (room,))
        self.counts = resized(self.counts, (room, self.counts.shape[1]))
        return True

    def _free_slot_for(self, leaf: int, margin: float) -> bool:
        """Try to leave a slot unused for this leaf's sake."""
        was_active = self.nodes["slot"][leaf] != NO_SLOT
        self._fit(spare=1)
        if was_active and self.nodes["slot"][leaf] == NO_SLOT:
            return False  # More nodes left room for fewer slots, and its own had to go.
        if self.n_active == len(self.owners):
            usefulness = self._usefulness(np.append(self.owners, leaf))
            least = usefulness[:-1].argmin()
            if usefulness[-1] <= margin * usefulness[least]:
                return False
            self._release(int(self.owners[least]))
        return True

    def _usefulness(self, leaves: Integers) -> Floats:
        """The errors per row of the whole stream that each leaf would make without a model."""
        counts = self.counts[leaves]
        rows = self.rows_seen - self.nodes["counted_from"][leaves]
        return (counts.sum(axis=1) - counts.max(axis=1)) / (rows + 1)

    def _release(self, leaf: int) -> None:
        slot = int(self.nodes["slot"][leaf])
        self.n_active -= 1
        self._copy_slot(self.n_active, slot)
        self.nodes["slot"][self.owners[slot]] = slot
        self.nodes["slot"][leaf] = NO_SLOT

    def _copy_slot(self, source: int, target: int) -> None:
        for name in self._layout():
            slots = getattr(self, name)
            slots[target] = slots[source]


def resized(old: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Like `widen`, but to exactly this shape, which may be smaller."""
    if old.shape == shape:
        return old
    new = np.zeros(shape, old.dtype)
    shared = tuple(slice(min(sizes)) for sizes in zip(shape, old.shape))
    new[shared] = old[shared]
    return new


def _room(size: int, wanted: int) -> int:
    """Growing by a quarter keeps the copying in proportion to the size."""
    return grown(size, wanted, parts=4)
