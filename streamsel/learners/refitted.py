"""Batch learners on a stream: a window of recent rows, refitted on a schedule."""

import abc

import numpy as np

from streamsel.compiling import (
    Floats,
)
from streamsel.learners.protocol import BlockModel
from streamsel.learners.window import Rows, Window, affordable_rows
from streamsel.rows import Block, Schema
from streamsel.saving import saved, unset_or

# Rows kept for a refit: more fit better, and make the pause of a refit longer. Fewer are kept of
# rows that are very wide.
WINDOW = 8192


@saved(
    window=unset_or(int),
    _recent=unset_or(Window),
    _schema=unset_or(Schema),
    _fitted=unset_or(Schema | None),
)
class Refitted(BlockModel):
    """Refits after 1, 2, 4, ... rows, and then whenever the window has turned over.

    A subclass writes `fit` and `predict_fitted`. Offline curves call `refit` with each training
    set, in place of `learn_block`.
    """

    window = WINDOW
    _fitted: Schema | None = None

    @abc.abstractmethod
    def fit(self, block: Block, schema: Schema) -> None:
        """Forget everything and learn these rows, of which there is at least one."""

    @abc.abstractmethod
    def predict_fitted(self, block: Block, out: Floats) -> None:
        """Fill `out`. Columns and classes are those of the last `fit`; codes may be higher."""

    def refit(self, block: Block) -> None:
        """Replace the model by one fitted on exactly these rows."""
        self.fit(block, self._schema)
        self._fitted = self._schema

    def reshape(self, schema: Schema) -> None:
        self._schema = schema
        if not self._has_rows():
            self._recent = Window(self.window, rows=Rows.empty(schema.label_type))
        self._recent.shrink(affordable_rows(self.window, len(schema.features)))

    def predict_block(self, block: Block, out: Floats) -> None:
        if self._fitted is None:
            out[:] = 0 if self._schema.is_numeric else 1 / out.shape[1]
            return
        values = np.ascontiguousarray(block.values[:, : len(self._fitted.features)])
        known = np.empty((len(block), len(self._fitted.classes)))
        self.predict_fitted(Block(values, block.labels, block.weights, block.originals), known)
        out[:] = 0
        out[:, : known.shape[1]] = known

    def learn_block(self, block: Block, out: Floats) -> None:
        recent, start = self._recent, 0
        recent.shrink(self.window)
        while start < len(block):
            due = self._next_refit()
            stop = min(len(block), start + due - recent.seen)
            piece = block.slice(start, stop)
            if len(out):
                self.predict_block(piece, out[start:stop])
            recent.append(piece, self.reads_originals)
            if recent.seen == due:
                self.refit(recent.to_block(block.values.shape[1]))
            start = stop

    def _has_rows(self) -> bool:
        """A subclass need not call `__init__`, so there is no window before `reshape`."""
        return hasattr(self, "_recent") and self._recent.seen > 0

    def _next_refit(self) -> int:
        seen, capacity = self._recent.seen, self._recent.capacity
        if seen < capacity:
            return min(1 << seen.bit_length(), capacity)
        return (seen // capacity + 1) * capacity
