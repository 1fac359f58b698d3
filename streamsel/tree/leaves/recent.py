"""The recent rows of each leaf, which its children start from."""

import numpy as np

from streamsel.compiling import Records, inlined, lean_kernel
from streamsel.learners.window import Rows, oldest_first, store_row
from streamsel.rows import Block, Floats, Integers, Schema
from streamsel.saving import BadState, array, saved
from streamsel.tree.nodes import find_leaf
from streamsel.tree.store import Layout, Store

# More rows give a new leaf a better start, and make each leaf larger and each split slower.
KEPT_ROWS = 256


@saved(kept=array(np.float64, "slots", KEPT_ROWS, None), n_kept=array(np.int64, "slots"))
class KeepingRows(Store):
    """A store whose slots hold the last rows that reached them.

    Attributes
    ----------
    kept
        Shape (slots, KEPT_ROWS, columns + 2): rings of rows, each ending in its label and weight.
    n_kept
        The rows that each ring has ever been given.
    """

    kept: Floats
    n_kept: Integers

    def reshape(self, schema: Schema) -> None:
        known = self.kept.shape[2] - 2
        super().reshape(schema)
        if self.kept.shape[2] > known + 2:
            self.kept[:, :, -2:] = self.kept[:, :, known : known + 2].copy()
            self.kept[:, :, known:-2] = np.nan

    def _check_state(self) -> None:
        super()._check_state()
        if self.kept.shape[2] != len(self.scales) + 2:
            raise BadState("has kept rows that do not fit its columns")

    def _layout(self) -> Layout:
        kept = KEPT_ROWS, len(self.scales) + 2
        return super()._layout() | {"kept": (np.float64, kept), "n_kept": (np.int64, ())}

    def _recent(self, slot: int) -> Block:
        """A slot's rows, from the oldest."""
        rows = self._unrolled(slot)
        values = rows[:, : self.n_columns].copy()
        return Block(values, rows[:, -2].astype(np.int64), rows[:, -1].copy())

    def _keep_own_rows(self, slot: int) -> Integers:
        """Drop from a copy of its parent's ring what does not reach this slot's leaf.

        Returns the places of the remaining rows among the parent's, counted from the oldest.
        """
        rows = self._unrolled(slot)
        reached = np.zeros(len(rows), np.int64)
        _route(self.nodes, rows, reached)
        own = np.flatnonzero(reached == self.owners[slot])
        self.kept[slot, : len(own)], self.n_kept[slot] = rows[own], len(own)
        return own

    def _unrolled(self, slot: int) -> Floats:
        return self.kept[slot][oldest_first(self.n_kept.item(slot), KEPT_ROWS)]


@inlined
def keep_row(ring: Floats, seen: int, row: Floats, label: int, weight: float) -> None:
    """Write a row over the oldest one of a slot's ring."""
    store_row(Rows(ring, ring[:, -2], ring[:, -1]), seen % len(ring), row, label, weight)


@lean_kernel
def _route(nodes: Records, rows: Floats, reached: Integers) -> None:
    for i in range(len(rows)):
        reached[i] = find_leaf(nodes, rows[i])
