"""Any classifier in the leaves.

Growth does not depend on the models. So the kernel runs ahead through a block, and each model
then gets its leaf's rows as one block.
"""

import copy
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from river import base

from streamsel.compiling import lean_kernel
from streamsel.learners.base import BlockModel
from streamsel.rows import Block, Floats, Integers, Row, Schema
from streamsel.tree.leaves.majority import walk_counting
from streamsel.tree.leaves.recent import KEPT_ROWS, KeepingRows
from streamsel.tree.nodes import PREDICT_ONLY
from streamsel.tree.scales import Records
from streamsel.tree.trust import mix, say_of, update_trust

Action: TypeAlias = Callable[[int, Block, Floats], None]

# Below the root, a leaf's class weights answer until its model has learned this many rows.
WARM_ROWS = 16
# A model is measured again when its rows have grown by this factor, and is charged for as much.
REMEASURE = 1.25
# In `_Lesson.reached`, a row that no model is waiting for.
SETTLED = -1


@dataclass(eq=False)
class Tenant:
    """A leaf's model, with what the tree knows of it."""

    model: BlockModel
    cold_rows: int  # The rows that it must still learn before it answers.
    originals: list[Row] = field(default_factory=list)  # The user's dicts of the kept rows.
    n_bytes: int = 0
    measured_at: int = 0


@dataclass(eq=False)
class _Lesson:
    """The block that is being learned, and the leaf of each row that its model has yet to see."""

    block: Block
    out: Floats
    reached: Integers


class PlugInLeaves(KeepingRows):
    """Each active leaf has a copy of `prototype`, which starts from its parent's rows or model."""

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
        self._lesson: _Lesson | None = None

    def walk(self, block: Block, out: Floats, start: int, rows_seen: int) -> tuple[int, int]:
        assert self._lesson is not None
        return walk_counting(
            block.values, block.labels, block.weights, out, start, rows_seen,
            self.nodes, self.counts, self.cells.columns, self.cells.codes, self.scales,
            self.summaries, self.found, self.kept, self.n_kept, self._lesson.reached,
        )  # fmt: skip

    def predict(self, block: Block, out: Floats) -> None:
        self._lesson = lesson = _Lesson(block, out, np.empty(len(out), np.int64))
        try:
            self.walk(block, out, 0, PREDICT_ONLY)
            self._visit_all(lesson, self._ask)
        finally:
            self._lesson = None

    def learn(self, block: Block, out: Floats, on_due: Callable[[int], None]) -> None:
        if self.adaptive and not len(out):  # The trust learns from predictions.
            out = np.empty((len(block), self.n_classes))
        self._lesson = lesson = _Lesson(block, out, np.array([SETTLED]).repeat(len(block.labels)))
        try:
            super().learn(block, out, on_due)
            self._visit_all(lesson, self._teach)
        finally:
            self._lesson = None

    def reshape(self, schema: Schema) -> None:
        for model in self.prototype, *(tenant.model for tenant in self.tenants.values()):
            model.reshape(schema)
        super().reshape(schema)

    def _outside_bytes(self) -> int:
        return int(REMEASURE * self.tenant_bytes / len(self.tenants))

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
                continue
            self.tenants[leaf] = Tenant(copy.deepcopy(self.prototype), WARM_ROWS)
            if own:
                rows = self._recent(slot)
                rows.originals = originals or None
                self._teach(leaf, rows, np.empty((0, self.n_classes)))
        for slot in slots:
            self._measure(slot)
        self._fit()

    def _start(self, slot: int) -> None:
        leaf = self.owners.item(slot)
        self._settle(leaf)
        self.tenants[leaf] = Tenant(copy.deepcopy(self.prototype), WARM_ROWS)
        self._measure(slot)

    def _review(self, leaf: int) -> None:
        tenant, slot = self.tenants.get(leaf), self.nodes["slot"].item(leaf)
        if tenant and self.n_kept[slot] >= REMEASURE * tenant.measured_at:
            self._settle(leaf)
            self._measure(slot)
            self.prototype_bytes = self.prototype_bytes or _size(self.prototype)
            self._fit()

    def _release(self, leaf: int) -> None:
        self._evict(leaf)
        super()._release(leaf)

    def _measure(self, slot: int) -> None:
        tenant = self.tenants[self.owners.item(slot)]
        self.tenant_bytes -= tenant.n_bytes
        tenant.n_bytes, tenant.measured_at = _size(tenant.model), self.n_kept.item(slot)
        if tenant.originals:
            newest = tenant.originals[-1]
            tenant.n_bytes += KEPT_ROWS * sum(map(sys.getsizeof, [newest, *newest.values()]))
        self.tenant_bytes += tenant.n_bytes

    def _evict(self, leaf: int) -> Tenant:
        self._settle(leaf)
        self.tenant_bytes -= self.tenants[leaf].n_bytes
        return self.tenants.pop(leaf)

    def _settle(self, leaf: int) -> None:
        """Bring one leaf's model up to the row that the kernel has come to."""
        if (lesson := self._lesson) is not None:
            rows = np.flatnonzero(lesson.reached == leaf)
            lesson.reached[rows] = SETTLED
            if len(rows) and leaf in self.tenants:
                wanted = rows if len(lesson.out) else rows[:0]
                out = lesson.out[wanted]
                self._teach(leaf, lesson.block.take(rows), out)
                lesson.out[wanted] = out

    def _visit_all(self, lesson: _Lesson, action: Action) -> None:
        if len(lesson.reached) == 1:
            if (leaf := lesson.reached.item()) in self.tenants:
                action(leaf, lesson.block, lesson.out)
            return
        order = lesson.reached.argsort(kind="stable")
        leaves, starts = np.unique(lesson.reached[order], return_index=True)
        block, out = lesson.block.take(order), lesson.out[order] if len(lesson.out) else lesson.out
        for leaf, (start, stop) in zip(leaves.tolist(), pairwise([*starts.tolist(), len(order)])):
            if leaf in self.tenants:
                action(leaf, block.slice(start, stop), out[start:stop])
        if len(out):
            lesson.out[order] = out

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


def _size(model: BlockModel) -> int:
    """River's count of the bytes that an object reaches, arrays and Rust models included."""
    return int(vars(base.Base)["_raw_memory_usage"].fget(model))
