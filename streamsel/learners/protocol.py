"""The block protocol: what the runner, a tree's leaves and offline curves ask of a learner."""

import abc
import functools
from typing import Any, NamedTuple, Protocol

from streamsel.rows import Block, Floats, Schema


class RowCalls(Protocol):
    """A model's calls for one reused block of one row.

    A call that learns may decline, by returning something true. The caller must then use
    `learn_block`. That, and `reshape`, end the life of these calls.
    """

    def predict(self) -> Any: ...

    def learn(self) -> Any: ...

    def learn_predicted(self) -> Any:
        """Only straight after `predict`, whose work it may reuse."""


class Bound(NamedTuple):
    """`RowCalls` made of three functions."""

    predict: Any
    learn: Any
    learn_predicted: Any


class BlockModel(abc.ABC):
    """A learner of encoded rows. Results never depend on how rows are cut into blocks.

    Attributes
    ----------
    reads_values
        Whether it needs encoded rows. `Block.values` includes a summary of the sparse part.
    reads_sparse
        Whether it reads `Block.sparse` in place of that summary.
    reads_originals
        Whether it needs `Block.originals`.
    learns_numbers
        Whether a classifier becomes a regressor when `reshape` brings a numeric schema. An
        answer is then one column: the prediction.
    is_borrowed
        Whether it answers from a prior, and so knows something before its first row.
    row_cost
        About how much work a row takes, where a small network's is 1. It follows from the
        settings and never from a clock, so that results repeat.
    """

    row_cost = 1.0
    reads_values = True
    reads_sparse = False
    reads_originals = False
    learns_numbers = False
    is_borrowed = False

    @abc.abstractmethod
    def reshape(self, schema: Schema) -> None:
        """Make room for this schema. Called before the first block and whenever it has grown."""

    @abc.abstractmethod
    def predict_block(self, block: Block, out: Floats) -> None:
        """Fill `out`, shape (rows, classes), with probabilities, and change nothing else.

        Before it has learned a row, a model is uniform.
        """

    @abc.abstractmethod
    def learn_block(self, block: Block, out: Floats) -> None:
        """Learn the rows in order, filling `out` with each one's probabilities from before.

        `out` has shape (rows, classes), or (0, classes) when no predictions are wanted.
        """

    def bind(self, block: Block, out: Floats) -> RowCalls:
        """Prepare the calls for one row at a time. Override it only to save time."""
        learn = functools.partial(self.learn_block, block, out[:0])
        return Bound(functools.partial(self.predict_block, block, out), learn, learn)
