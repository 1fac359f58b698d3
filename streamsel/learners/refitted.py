"""Batch learners on a stream: a window of recent rows, refitted on a schedule."""

import abc

import numpy as np

from streamsel.learners.protocol import BlockModel
from streamsel.rows import Block, Floats, Row, Schema, widen

# Rows kept for a refit: more fit better, and make the pause of a refit longer.
WINDOW = 8192


class Refitted(BlockModel):
    """Refits after 1, 2, 4, ... rows, and then whenever the window has turned over.

    A subclass writes `fit` and `predict_fitted`. Offline curves call `refit` with each training
    set, in place of `learn_block`.
    """

    window = WINDOW
    _seen = 0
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
        if not self._seen:
            self._values = np.empty((0, 0))
            self._labels = np.empty(0, np.int64)
            self._weights = np.empty(0)
            self._originals: list[Row] = []

    def predict_block(self, block: Block, out: Floats) -> None:
        if self._fitted is None:
            out[:] = 1 / out.shape[1]
            return
        values = np.ascontiguousarray(block.values[:, : len(self._fitted.features)])
        known = np.empty((len(block), len(self._fitted.classes)))
        self.predict_fitted(Block(values, block.labels, block.weights, block.originals), known)
        out[:] = 0
        out[:, : known.shape[1]] = known

    def learn_block(self, block: Block, out: Floats) -> None:
        start = 0
        while start < len(block):
            turnover = (self._seen // self.window + 1) * self.window
            due = (
                min(1 << self._seen.bit_length(), turnover) if turnover == self.window else turnover
            )
            stop = min(len(block), start + due - self._seen)
            piece = block.slice(start, stop)
            if len(out):
                self.predict_block(piece, out[start:stop])
            self._keep(piece)
            if self._seen == due:
                kept, width = min(due, self.window), block.values.shape[1]
                originals = list(self._originals) if self.reads_originals else None
                values = self._values[:kept, :width].copy()
                labels, weights = self._labels[:kept].copy(), self._weights[:kept].copy()
                self.refit(Block(values, labels, weights, originals))
            start = stop

    def _keep(self, block: Block) -> None:
        start = self._seen % self.window
        stop, width = start + len(block), block.values.shape[1]
        room = min(1 << (stop - 1).bit_length(), self.window)
        self._values = widen(self._values, (room, width), np.nan)
        self._labels = widen(self._labels, (room,))
        self._weights = widen(self._weights, (room,))
        self._values[start:stop, :width] = block.values
        self._labels[start:stop] = block.labels
        self._weights[start:stop] = block.weights
        if self.reads_originals and block.originals is not None:
            self._originals[start:stop] = block.originals
        self._seen += len(block)
