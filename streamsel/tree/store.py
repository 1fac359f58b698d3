"""The arrays of a tree, and the budget that they are kept within."""

import numpy as np

from streamsel.rows import Floats, Integers, Schema, widen
from streamsel.tree import bayes, linear
from streamsel.tree.cells import Cells
from streamsel.tree.scales import INHERITED_ROWS, SCALE
from streamsel.tree.splits import SUMMARY
from streamsel.tree.walk import BAYES, LINEAR, MAJORITY, NO_SLOT, NODE, PRIOR_WEIGHT

# A leaf takes another's slot only if it is this many times as useful. Lower makes a full tree
# grow on, at the price of leaves that had use for their models.
TAKEOVER = 4.0
# The share of the budget that nodes may take; the rest is for slots.
NODE_SHARE = 0.5


class Store:
    """Nodes, which are small, and slots, which hold an active leaf's statistics and model.

    A leaf without a slot predicts its class weights, and cannot split until it has one again.

    Attributes
    ----------
    counts
        Shape (nodes, classes): each node's class weights.
    owners
        The leaf in each slot that is in use. These are the first slots.
    scales, summaries, models
        Shapes (slots, columns), (slots, classes, cells) and (slots, cells, fields, classes).
    plug_in_bytes
        What a slot's plug-in model takes, on average.
    """

    def __init__(self, leaf_kind: int, budget: float, grace_period: float) -> None:
        self.leaf_kind = leaf_kind
        self.budget = budget
        self.rows_seen = 0
        self.n_nodes = 1
        self.n_classes = 0
        self.plug_in_bytes = 0
        self.cells = Cells()
        self.nodes = np.zeros(1, NODE)
        self.nodes["until_due"] = grace_period
        self.counts = np.zeros((1, 0))
        self.owners = [0]
        fields = {MAJORITY: 0, BAYES: bayes.FIELDS}.get(leaf_kind, linear.FIELDS)
        self.scales = np.zeros((1, 0), SCALE)
        self.summaries = np.zeros((1, 0, 0), SUMMARY)
        self.models = np.zeros((1, 0, fields, 0), np.float32)

    @property
    def n_bytes(self) -> int:
        """The size of the arrays and the plug-in models."""
        slots = self.scales.nbytes + self.summaries.nbytes + self.models.nbytes
        nodes = self.nodes.nbytes + self.counts.nbytes
        return slots + nodes + self.plug_in_bytes * len(self.owners)

    def reshape(self, schema: Schema) -> None:
        """Make room for new columns, codes and classes."""
        self.cells.reshape(schema.levels)
        self.n_classes = len(schema.classes)
        self.counts = widen(self.counts, (len(self.nodes), self.n_classes))
        self.fit()

    def fit(self, spare: int = 0) -> bool:
        """Size the slots for the cells and classes, and free as many as the budget demands.

        Returns whether there was also room for `spare` unused slots.
        """
        n_columns = _room(self.scales.shape[1], len(self.cells.columns))
        n_cells = _room(self.summaries.shape[2], self.cells.count)
        n_classes, fields = self.counts.shape[1], self.models.shape[2]
        cell_bytes = n_classes * (SUMMARY.itemsize + fields * self.models.itemsize)
        slot_bytes = n_columns * SCALE.itemsize + n_cells * cell_bytes + self.plug_in_bytes
        free_bytes = self.budget - self.nodes.nbytes - self.counts.nbytes
        limit = int(max(1, min(free_bytes / slot_bytes, 2**31)))
        if (excess := len(self.owners) - limit) > 0:
            owners = np.array(self.owners)
            for leaf in owners[self._usefulness(owners).argsort(kind="stable")[:excess]].tolist():
                self._release(leaf)
        n_slots = min(limit, _room(len(self.scales), len(self.owners) + spare))
        self.scales = _resized(self.scales, (n_slots, n_columns))
        self.summaries = _resized(self.summaries, (n_slots, n_classes, n_cells))
        self.models = _resized(self.models, (n_slots, n_cells, fields, n_classes))
        return len(self.owners) + spare <= n_slots

    def split(self, leaf: int, column: int, threshold: float, sides: Floats) -> bool:
        """Give a leaf two children with these class weights, if the budget allows it."""
        if not self._add_node_room() or not self._find_slot(leaf):
            return False
        left, slot, spare = self.n_nodes, int(self.nodes["slot"][leaf]), len(self.owners)
        self.n_nodes += 2
        node, children = self.nodes[leaf], self.nodes[left : left + 2]
        node["column"], node["threshold"], node["left"] = column, threshold, left
        node["is_category"] = self.cells.is_category(column)
        node["if_missing"] = left + int(sides.sum(axis=1).argmax())
        node["slot"] = NO_SLOT
        children["slot"] = slot, spare
        children["depth"] = node["depth"] + 1
        children["until_due"] = node["until_due"]
        children["counted_from"], children["observed_from"] = node["observed_from"], self.rows_seen
        self.counts[left : left + 2, : self.n_classes] = sides
        self.owners[slot] = left
        self.owners.append(left + 1)
        self._loosen(slot)
        self._copy_slot(slot, spare)
        return True

    def activate(self, leaf: int) -> bool:
        """Give a slot back to a leaf, if one is free or is of much less use to its owner."""
        if not self._find_slot(leaf):
            return False
        slot = len(self.owners)
        self.owners.append(leaf)
        self.nodes["slot"][leaf], self.nodes["observed_from"][leaf] = slot, self.rows_seen
        self.scales[slot] = self.summaries[slot] = self.models[slot] = 0
        if self.leaf_kind >= LINEAR:
            linear.start_linear(self.models[slot], self.counts[leaf] + PRIOR_WEIGHT)
        return True

    def _add_node_room(self) -> bool:
        room = _room(len(self.nodes), self.n_nodes + 2)
        if room * (NODE.itemsize + self.counts[0].nbytes) > NODE_SHARE * self.budget:
            return False
        self.nodes = _resized(self.nodes, (room,))
        self.counts = _resized(self.counts, (room, self.counts.shape[1]))
        return True

    def _find_slot(self, leaf: int) -> bool:
        """Try to leave a slot unused for this leaf's sake."""
        was_active = self.nodes["slot"][leaf] != NO_SLOT
        has_room = self.fit(spare=1)
        if was_active and self.nodes["slot"][leaf] == NO_SLOT:
            return False  # More nodes left room for fewer slots, and its own had to go.
        if not has_room:
            usefulness = self._usefulness(np.array([*self.owners, leaf]))
            least = int(usefulness[:-1].argmin())
            if usefulness[-1] <= TAKEOVER * usefulness[least]:
                return False
            self._release(self.owners[least])
        return True

    def _usefulness(self, leaves: Integers) -> Floats:
        """The errors per row of the whole stream that each leaf would make without a model."""
        counts = self.counts[leaves]
        rows = self.rows_seen - self.nodes["counted_from"][leaves]
        return (counts.sum(axis=1) - counts.max(axis=1)) / (rows + 1)

    def _release(self, leaf: int) -> None:
        slot, last = int(self.nodes["slot"][leaf]), self.owners.pop()
        if last != leaf:
            self._copy_slot(len(self.owners), slot)
            self.owners[slot] = last
            self.nodes["slot"][last] = slot
        self.nodes["slot"][leaf] = NO_SLOT

    def _copy_slot(self, source: int, target: int) -> None:
        for array in self.scales, self.summaries, self.models:
            array[target] = array[source]

    def _loosen(self, slot: int) -> None:
        """Turn a parent's slot into what its children start from."""
        self.summaries[slot] = 0
        self.scales["count"][slot] = self.scales["count"][slot].clip(max=INHERITED_ROWS)
        if self.leaf_kind != MAJORITY:
            bayes.loosen_bayes(self.models[slot], self.cells.columns, self.cells.codes)
        if self.leaf_kind >= LINEAR:
            linear.loosen_linear(self.models[slot])


def _room(size: int, wanted: int) -> int:
    """Growing by a quarter keeps the copying in proportion to the size."""
    return size if wanted <= size else max(wanted, size + size // 4)


def _resized(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Like `widen`, but to exactly this shape, which may have fewer slots."""
    if array.shape == shape:
        return array
    resized = np.zeros(shape, array.dtype)
    shared = tuple(slice(min(sizes)) for sizes in zip(shape, array.shape))
    resized[shared] = array[shared]
    return resized
