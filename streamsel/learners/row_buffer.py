"""The block of one row that `predict_proba_one` and `learn_one` reuse."""

from typing import Any

import numpy as np

from streamsel.learners.protocol import RowCalls
from streamsel.rows import Block, Encoder, Row, copy_row
from streamsel.rows.originals import holds_only_scalars
from streamsel.rows.writer import BlockWriter


class RowBuffer:
    """Buffers for one row under one schema, and a model's calls on them. Never saved.

    Attributes
    ----------
    calls
        None until they are bound, and again whenever they must be bound anew.
    predicted
        Whether the loaded row has just been predicted.
    """

    def __init__(self, encoder: Encoder, reads_values: bool, reads_originals: bool) -> None:
        self.schema = encoder.schema
        self.writer = BlockWriter(encoder, n_rows=1)
        self.block = Block(self.writer.values, np.zeros(1, self.schema.label_type), np.ones(1))
        self.block.sparse = self.writer.finish()
        self.out = np.empty((1, len(self.schema.classes)))
        # Memory views read and write one item several times faster than arrays.
        self.answer: Any = self.out.reshape(-1).data
        self.label: Any = self.block.labels.data
        self.weight: Any = self.block.weights.data
        self.calls: RowCalls | None = None
        self.predicted = False
        self._dense = self.writer.values[0]
        self._reads_values, self._reads_originals = reads_values, reads_originals

    def load(self, x: Row) -> None:
        """Encode a row into the block."""
        writer, block = self.writer, self.block
        self.predicted = writer.met_container = False
        writer.unseen.clear()
        if block.sparse is not None:
            writer.terms.clear()
        writer.hold(x)
        if self._reads_values:
            writer.write_held(self._dense)
        if block.sparse is not None and (sparse := writer.finish(block.sparse)) is not block.sparse:
            block.sparse, self.calls = sparse, None
        if self._reads_originals:
            held = writer.plain.held
            writer.met_container |= not holds_only_scalars(held)
            kept = copy_row(held) if writer.met_container else dict(held)
            block.originals = [x if isinstance(x, str) else kept]

    def has_predicted(self, x: Row) -> bool:
        """Whether this very row was predicted last. One with a list or a dict may have changed."""
        return self.predicted and not self.writer.met_container and self.writer.holds(x)
