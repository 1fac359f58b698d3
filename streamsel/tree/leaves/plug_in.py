"""Any classifier in the leaves.

Growth does not depend on the models. So the kernel runs ahead through a block, and each model
then gets its leaf's rows as one block.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from streamsel.compiling import Records, inlined, lean_kernel
from streamsel.learners.protocol import BlockModel, RowCalls
from streamsel.rows import Block, Floats, Integers, Row, Schema
from streamsel.saving import dict_of, record, saved
from streamsel.saving.size import size_of
from streamsel.tree.leaves.recent import KEPT_ROWS, KeepingRows, keep_row
from streamsel.tree.mixture import mix, model_share, update_trust
from streamsel.tree.nodes import NO_SLOT, fill_shares, find_leaf
from streamsel.tree.store import Walk
from streamsel.tree.walk import (
    FINISHED,
    PREDICT,
    Rows,
    Tree,
    make_walk,
)

type Action = Callable[[int, Block, Floats], None]

# Below the root, a leaf's class weights answer until its model has learned this many rows.
WARM_ROWS = 16
# A model is measured again when its rows have grown by this factor.
REMEASURE = 1.25
# The models are charged for more growth than that, since some will double their arrays meanwhile.
CHARGE = 1.6
# In `_reached`, a row that no model is waiting for.
SETTLED = -1


@dataclass(eq=False)
class LeafModel:
    """A leaf's model, with what the tree knows of it."""

    model: BlockModel
    cold_rows: int  # The rows that it must still learn before it answers.
    originals: list[Row] = field(default_factory=list)  # The user's dicts of the kept rows.
    n_bytes: int = 0
    measured_rows: int = 0  # The rows that it had learned when it took `n_bytes`.
    born_at: int = 0  # The leaf's rows from before those.


class _Routes(NamedTuple):
    """The rings of `KeepingRows`, and the leaf that each row of a block has reached."""

    kept: Floats
    n_kept: Integers
    reached: Integers


_LEAF_MODEL = record(
    LeafModel,
    model=BlockModel,
    cold_rows=int,
    originals=list,
    n_bytes=int,
    measured_rows=int,
    born_at=int,
)


@saved(
    prototype=BlockModel,
    inherit=str,
    adaptive=object,
    leaf_models=dict_of(_LEAF_MODEL),
    model_bytes=int,
    prototype_bytes=int,
    transient=["_learning", "_reached"],
)
class PlugInLeaves(KeepingRows):
    """Each active leaf has a copy of `prototype`, which starts from its parent's rows or model."""

    # The block that is being learned and its `out`; and the leaf of each of its rows.
    _learning: tuple[Block, Floats] | None = None
    _reached: Integers

    def __init__(
        self,
        budget: float,
        grace_period: float,
        prototype: BlockModel,
        inherit: str,
        adaptive: bool,
    ) -> None:
        super().__init__(budget, grace_period)
        self.prototype = prototype
        self.inherit = inherit
        self.adaptive = adaptive
        self.leaf_models = {0: LeafModel(copy.deepcopy(prototype), 0)}
        self.model_bytes = self.prototype_bytes = 0

    def _walk(self) -> Walk:
        return Walk(_walk, _Routes(self.kept, self.n_kept, self._reached))

    def predict(self, block: Block, out: Floats) -> None:
        if len(out) == 1 and (leaf := find_leaf(self.nodes, block.values[0])) in self.leaf_models:
            fill_shares(self.counts[leaf], out[0])
            self._predict_in_leaf(leaf, block, out)
            return
        self._reached = np.empty(len(out), np.int64)
        super().predict(block, out)
        self._visit_all(block, out, self._predict_in_leaf)

    def learn(self, block: Block, out: Floats, on_due: Callable[[int], None]) -> None:
        if self.adaptive and not len(out):  # The trust learns from predictions.
            out = np.empty((len(block), self.n_classes))
        self._reached = np.empty(len(block.labels), np.int64)
        self._reached.fill(SETTLED)
        self._learning = block, out
        try:
            super().learn(block, out, on_due)
        finally:
            self._learning = None
        self._visit_all(block, out, self._learn_in_leaf)

    def bind(self, block: Block, out: Floats) -> RowCalls | None:
        return None

    def reshape(self, schema: Schema) -> None:
        for model in (
            self.prototype,
            *(leaf_model.model for leaf_model in self.leaf_models.values()),
        ):
            model.reshape(schema)
        super().reshape(schema)

    def _outside_bytes(self) -> int:
        return int(CHARGE * self.model_bytes / len(self.leaf_models))

    def _shared_bytes(self) -> int:
        return super()._shared_bytes() + self.prototype_bytes

    def _inherit(self, parent: int, slots: tuple[int, int]) -> None:
        inherited = self._evict(parent)
        for slot in slots:
            leaf, own = self.owners.item(slot), self._keep_own_rows(slot).tolist()
            originals = [inherited.originals[i] for i in own] if inherited.originals else []
            self.nodes["trust"][leaf] = self.nodes["trust"][parent]  # It has only now caught up.
            if self.inherit == "model":
                self.leaf_models[leaf] = LeafModel(
                    copy.deepcopy(inherited.model), inherited.cold_rows, originals
                )
                self._measure(slot)
            else:
                self._start_from_rows(slot, originals)
        self._fit()

    def _start(self, slot: int) -> None:
        self._catch_up(self.owners.item(slot))
        self._start_from_rows(slot, [])

    def _start_from_rows(self, slot: int, originals: list[Row]) -> None:
        leaf, rows = self.owners.item(slot), self._recent(slot)
        born_at = self.n_kept.item(slot) - len(rows)
        self.leaf_models[leaf] = LeafModel(
            copy.deepcopy(self.prototype), WARM_ROWS, born_at=born_at
        )
        if len(rows):
            rows.originals = originals or None
            self._learn_in_leaf(leaf, rows, np.empty((0, self.n_classes)))
        self._measure(slot)

    def _review(self, leaf: int) -> None:
        if (leaf_model := self.leaf_models.get(leaf)) is None:
            return
        slot = self.nodes["slot"].item(leaf)
        if self.n_kept[slot] - leaf_model.born_at < REMEASURE * leaf_model.measured_rows:
            return
        self._catch_up(leaf)
        self._measure(slot)
        self.prototype_bytes = self.prototype_bytes or size_of(self.prototype)
        outgrown = REMEASURE * leaf_model.n_bytes > self.budget - self._shared_bytes()
        if outgrown and leaf_model.measured_rows > 2 * KEPT_ROWS:  # Freeing others would not help.
            self._start_from_rows(slot, self._evict(leaf).originals)
        self._fit()

    def _release(self, leaf: int) -> None:
        self._evict(leaf)
        super()._release(leaf)

    def _measure(self, slot: int) -> None:
        leaf_model = self.leaf_models[self.owners.item(slot)]
        self.model_bytes -= leaf_model.n_bytes
        leaf_model.n_bytes = size_of(leaf_model.model)
        leaf_model.measured_rows = self.n_kept.item(slot) - leaf_model.born_at
        if leaf_model.originals:
            leaf_model.n_bytes += KEPT_ROWS * size_of(leaf_model.originals[-1])
        self.model_bytes += leaf_model.n_bytes

    def _evict(self, leaf: int) -> LeafModel:
        self._catch_up(leaf)
        self.model_bytes -= self.leaf_models[leaf].n_bytes
        return self.leaf_models.pop(leaf)

    def _catch_up(self, leaf: int) -> None:
        """Bring one leaf's model up to the row that the kernel has come to."""
        if self._learning is None:
            return
        block, out = self._learning
        rows = np.flatnonzero(self._reached == leaf)
        self._reached[rows] = SETTLED
        if len(rows) and leaf in self.leaf_models:
            wanted = rows if len(out) else rows[:0]
            answers = out[wanted]
            self._learn_in_leaf(leaf, block.take(rows), answers)
            out[wanted] = answers

    def _visit_all(self, block: Block, out: Floats, action: Action) -> None:
        """Call `action` for each leaf that has a model, with its part of the block and of `out`."""
        reached = self._reached
        del self._reached
        if len(reached) == 1:
            if (leaf := reached.item()) in self.leaf_models:
                action(leaf, block, out)
            return
        order = reached.argsort(kind="stable")
        leaves, starts = np.unique(reached[order], return_index=True)
        block, answers = block.take(order), out[order] if len(out) else out
        for leaf, (start, stop) in zip(leaves.tolist(), pairwise([*starts.tolist(), len(order)])):
            if leaf in self.leaf_models:
                action(leaf, block.slice(start, stop), answers[start:stop])
        if len(out):
            out[order] = answers

    def _predict_in_leaf(self, leaf: int, block: Block, out: Floats) -> None:
        """`out` comes holding the leaf's class shares."""
        leaf_model = self.leaf_models[leaf]
        if leaf_model.cold_rows:
            return
        answers = np.empty_like(out) if self.adaptive and leaf else out
        leaf_model.model.predict_block(block, answers)
        if answers is not out:
            _mix_rows(self.nodes, leaf, answers, block.labels, block.weights, False, out)

    def _learn_in_leaf(self, leaf: int, block: Block, out: Floats) -> None:
        """Like `_predict_in_leaf`, but the model also learns the rows."""
        leaf_model = self.leaf_models[leaf]
        if block.originals:
            leaf_model.originals += block.originals
            del leaf_model.originals[:-KEPT_ROWS]
        if leaf_model.cold_rows:
            cold = min(leaf_model.cold_rows, len(block)) if len(out) else len(block)
            leaf_model.cold_rows = max(0, leaf_model.cold_rows - cold)
            leaf_model.model.learn_block(block.slice(0, cold), out[:0])
            if cold == len(block):
                return
            block, out = block.slice(cold, len(block)), out[cold:]
        answers = np.empty_like(out) if self.adaptive and leaf else out
        leaf_model.model.learn_block(block, answers)
        if answers is not out:
            _mix_rows(self.nodes, leaf, answers, block.labels, block.weights, True, out)


@inlined
def _visit(tree: Tree, routes: _Routes, leaf: int, rows: Rows, i: int, mode: int) -> int:
    """Answer with the class shares, and note the row for the leaf's model."""
    if len(rows.out):
        fill_shares(tree.counts[leaf], rows.out[i])
    routes.reached[i] = leaf
    slot = tree.nodes[leaf]["slot"]
    if mode != PREDICT and slot != NO_SLOT:
        seen = routes.n_kept[slot]
        keep_row(routes.kept[slot], seen, rows.values[i], rows.labels[i], rows.weights[i])
        routes.n_kept[slot] += 1
    return FINISHED


_walk = make_walk(_visit, predicts_from_features=False)


@lean_kernel
def _mix_rows(
    nodes: Records,
    leaf: int,
    answers: Floats,
    labels: Integers,
    weights: Floats,
    learn: bool,
    out: Floats,
) -> None:
    """Replace the class shares in `out` by their mixture with the model's answers."""
    for i in range(len(out)):
        node, label = nodes[leaf], labels[i]
        share = model_share(node)
        if learn:
            update_trust(node, share, answers[i, label], out[i, label], weights[i])
        mix(answers[i], out[i], share, out[i])
