"""Any classifier in the leaves.

Growth does not depend on the models. So the kernel runs ahead through a block, and each model
then gets its leaf's rows as one block.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from streamsel.compiling import lean_kernel
from streamsel.learners.protocol import BlockModel, RowCalls
from streamsel.rows import Block, Floats, Integers, Row, Schema
from streamsel.saving.size import size_of
from streamsel.tree.leaves.majority import walk_counting
from streamsel.tree.leaves.recent import KEPT_ROWS, KeepingRows
from streamsel.tree.nodes import fill_shares, find_leaf
from streamsel.tree.scales import Records
from streamsel.tree.store import Kernel
from streamsel.tree.trust import mix, say_of, update_trust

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
class Tenant:
    """A leaf's model, with what the tree knows of it."""

    model: BlockModel
    cold_rows: int  # The rows that it must still learn before it answers.
    originals: list[Row] = field(default_factory=list)  # The user's dicts of the kept rows.
    n_bytes: int = 0
    measured_rows: int = 0  # The rows that it had learned when it took `n_bytes`.
    born_at: int = 0  # The leaf's rows from before those.


class PlugInLeaves(KeepingRows):
    """Each active leaf has a copy of `prototype`, which starts from its parent's rows or model."""

    # The block that is being learned and its `out`; and the leaf of each of its rows.
    _lesson: tuple[Block, Floats] | None = None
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
        self.tenants = {0: Tenant(copy.deepcopy(prototype), 0)}
        self.tenant_bytes = self.prototype_bytes = 0

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("_lesson", "_reached")}

    def _kernel(self) -> Kernel:
        return walk_counting, (self.kept, self.n_kept, self._reached)

    def predict(self, block: Block, out: Floats) -> None:
        if len(out) == 1 and (leaf := find_leaf(self.nodes, block.values[0])) in self.tenants:
            fill_shares(self.counts[leaf], out[0])
            self._ask(leaf, block, out)
            return
        self._reached = np.empty(len(out), np.int64)
        super().predict(block, out)
        self._visit_all(block, out, self._ask)

    def learn(self, block: Block, out: Floats, on_due: Callable[[int], None]) -> None:
        if self.adaptive and not len(out):  # The trust learns from predictions.
            out = np.empty((len(block), self.n_classes))
        self._reached = np.empty(len(block.labels), np.int64)
        self._reached.fill(SETTLED)
        self._lesson = block, out
        try:
            super().learn(block, out, on_due)
        finally:
            self._lesson = None
        self._visit_all(block, out, self._teach)

    def bind(self, block: Block, out: Floats) -> RowCalls | None:
        return None

    def reshape(self, schema: Schema) -> None:
        for model in self.prototype, *(tenant.model for tenant in self.tenants.values()):
            model.reshape(schema)
        super().reshape(schema)

    def _outside_bytes(self) -> int:
        return int(CHARGE * self.tenant_bytes / len(self.tenants))

    def _shared_bytes(self) -> int:
        return super()._shared_bytes() + self.prototype_bytes

    def _inherit(self, parent: int, slots: tuple[int, int]) -> None:
        elder = self._evict(parent)
        for slot in slots:
            leaf, own = self.owners.item(slot), self._keep_own_rows(slot).tolist()
            originals = [elder.originals[i] for i in own] if elder.originals else []
            self.nodes["trust"][leaf] = self.nodes["trust"][parent]  # It has only now caught up.
            if self.inherit == "model":
                self.tenants[leaf] = Tenant(copy.deepcopy(elder.model), elder.cold_rows, originals)
                self._measure(slot)
            else:
                self._start_from_rows(slot, originals)
        self._fit()

    def _start(self, slot: int) -> None:
        self._settle(self.owners.item(slot))
        self._start_from_rows(slot, [])

    def _start_from_rows(self, slot: int, originals: list[Row]) -> None:
        leaf, rows = self.owners.item(slot), self._recent(slot)
        born_at = self.n_kept.item(slot) - len(rows)
        self.tenants[leaf] = Tenant(copy.deepcopy(self.prototype), WARM_ROWS, born_at=born_at)
        if len(rows):
            rows.originals = originals or None
            self._teach(leaf, rows, np.empty((0, self.n_classes)))
        self._measure(slot)

    def _review(self, leaf: int) -> None:
        tenant, slot = self.tenants.get(leaf), self.nodes["slot"].item(leaf)
        if tenant is None or self.n_kept[slot] - tenant.born_at < REMEASURE * tenant.measured_rows:
            return
        self._settle(leaf)
        self._measure(slot)
        self.prototype_bytes = self.prototype_bytes or size_of(self.prototype)
        outgrown = REMEASURE * tenant.n_bytes > self.budget - self._shared_bytes()
        if outgrown and tenant.measured_rows > 2 * KEPT_ROWS:  # Freeing others would not help.
            self._start_from_rows(slot, self._evict(leaf).originals)
        self._fit()

    def _release(self, leaf: int) -> None:
        self._evict(leaf)
        super()._release(leaf)

    def _measure(self, slot: int) -> None:
        tenant = self.tenants[self.owners.item(slot)]
        self.tenant_bytes -= tenant.n_bytes
        tenant.n_bytes = size_of(tenant.model)
        tenant.measured_rows = self.n_kept.item(slot) - tenant.born_at
        if tenant.originals:
            tenant.n_bytes += KEPT_ROWS * size_of(tenant.originals[-1])
        self.tenant_bytes += tenant.n_bytes

    def _evict(self, leaf: int) -> Tenant:
        self._settle(leaf)
        self.tenant_bytes -= self.tenants[leaf].n_bytes
        return self.tenants.pop(leaf)

    def _settle(self, leaf: int) -> None:
        """Bring one leaf's model up to the row that the kernel has come to."""
        if self._lesson is None:
            return
        block, out = self._lesson
        rows = np.flatnonzero(self._reached == leaf)
        self._reached[rows] = SETTLED
        if len(rows) and leaf in self.tenants:
            wanted = rows if len(out) else rows[:0]
            answers = out[wanted]
            self._teach(leaf, block.take(rows), answers)
            out[wanted] = answers

    def _visit_all(self, block: Block, out: Floats, action: Action) -> None:
        """Call `action` for each leaf that has a model, with its part of the block and of `out`."""
        reached = self._reached
        del self._reached
        if len(reached) == 1:
            if (leaf := reached.item()) in self.tenants:
                action(leaf, block, out)
            return
        order = reached.argsort(kind="stable")
        leaves, starts = np.unique(reached[order], return_index=True)
        block, answers = block.take(order), out[order] if len(out) else out
        for leaf, (start, stop) in zip(leaves.tolist(), pairwise([*starts.tolist(), len(order)])):
            if leaf in self.tenants:
                action(leaf, block.slice(start, stop), answers[start:stop])
        if len(out):
            out[order] = answers

    def _ask(self, leaf: int, block: Block, out: Floats) -> None:
        """`out` comes holding the leaf's class shares."""
        tenant = self.tenants[leaf]
        if tenant.cold_rows:
            return
        answers = np.empty_like(out) if self.adaptive and leaf else out
        tenant.model.predict_block(block, answers)
        if answers is not out:
            _mix_rows(self.nodes, leaf, answers, block.labels, block.weights, False, out)

    def _teach(self, leaf: int, block: Block, out: Floats) -> None:
        """Like `_ask`, but the model also learns the rows."""
        tenant = self.tenants[leaf]
        if block.originals:
            tenant.originals += block.originals
            del tenant.originals[:-KEPT_ROWS]
        if tenant.cold_rows:
            cold = min(tenant.cold_rows, len(block)) if len(out) else len(block)
            tenant.cold_rows = max(0, tenant.cold_rows - cold)
            tenant.model.learn_block(block.slice(0, cold), out[:0])
            if cold == len(block):
                return
            block, out = block.slice(cold, len(block)), out[cold:]
        answers = np.empty_like(out) if self.adaptive and leaf else out
        tenant.model.learn_block(block, answers)
        if answers is not out:
            _mix_rows(self.nodes, leaf, answers, block.labels, block.weights, True, out)


@lean_kernel
def _mix_rows(
    nodes: Records,
    leaf: int,
    answers: Floats,
    labels: Integers,
    weights: Floats,
    learn: bool,
    shares: Floats,
) -> None:
    """Replace `shares` by their mixture with the model's answers."""
    for i in range(len(shares)):
        say = say_of(nodes[leaf])
        if learn:
            update_trust(nodes[leaf], say, answers[i, labels[i]], shares[i, labels[i]], weights[i])
        mix(answers[i], shares[i], say, shares[i])
