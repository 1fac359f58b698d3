"""What learners receive: a block of encoded rows, and the schema that describes it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamsel.rows.originals import copy_row, size_of_row
from streamsel.rows.sparse import ENTRY, SparseRows
from streamsel.saving import array, optional, record, saved

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]
# A dict of features. A plain string is a row too.
type Row = Any


@saved(
    features=tuple,
    levels=array(np.int64, None),
    classes=tuple,
    sparse=bool,
    summary=tuple,
    only_text=bool,
    ids=tuple,
    loss=str,
)
@dataclass(frozen=True, eq=False)
class Schema:
    """The columns and classes known so far. Both only ever grow at the end.

    Attributes
    ----------
    features
        The name of each column: the user's key, or one made from it, such as "sent.hour". A
        feature that holds both numbers and text has two columns.
    levels
        Shape (columns,). 0 for a numeric column. For a category column, a bound above every
        code. It is room to allocate, not a count: results must not depend on it.
    classes
        The label of each class index. A learner may have seen no row of some of them.
    sparse
        Whether blocks have a sparse part. Once true, it stays so.
    summary
        The numeric columns that stand in for the sparse part. A learner that reads that part
        skips them.
    only_text
        Whether every feature so far is free text.
    ids
        The columns that a Selector has found to hold ids, in the order found.
    loss
        What learners minimise: "log_loss" for classes, and "mae" or "rmse" for numbers. These
        have one placeholder for `classes`, so that an answer is always as wide as that.
    """

    features: tuple[Hashable, ...]
    levels: Integers
    classes: tuple[Any, ...]
    sparse: bool = False
    summary: tuple[int, ...] = ()
    only_text: bool = False
    ids: tuple[int, ...] = ()
    loss: str = "log_loss"

    @property
    def is_numeric(self) -> bool:
        return self.loss != "log_loss"

    @property
    def label_type(self) -> type:
        return np.float64 if self.is_numeric else np.int64


@saved(
    values=array(np.float64, "rows", None),
    labels=array((np.int64, np.float64), "rows"),
    weights=array(np.float64, "rows"),
    originals=object,
    sparse=optional(record(SparseRows, starts=array(np.int64, None), entries=array(ENTRY, None))),
)
@dataclass(slots=True, eq=False)
class Block:
    """Consecutive rows under one schema. The arrays are reused: copy what you keep.

    Attributes
    ----------
    values
        The dense part: shape (rows, columns), C order. Numbers within +-1e100, or category
        codes; NaN is missing. Codes may have gaps, and all that a learner never learned are alike.
    labels
        Shape (rows,). Class indices, or numbers; meaningless when predicting.
    weights
        Shape (rows,). Positive and finite; meaningless when predicting.
    originals
        The user's own rows, for a model that has `reads_originals`.
    sparse
        The sparse part: words, tags, ids and sparse features. None is the same as empty rows.
    """

    values: Floats
    labels: NDArray[Any]
    weights: Floats
    originals: list[Row] | None = None
    sparse: SparseRows | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def nbytes(self) -> int:
        """About the memory that a copy takes."""
        dense = self.values.nbytes + self.labels.nbytes + self.weights.nbytes
        sparse = 0 if self.sparse is None else self.sparse.nbytes
        return dense + sparse + sum(map(size_of_row, self.originals or ()))

    def slice(self, start: int, stop: int) -> Block:
        """A view of some consecutive rows."""
        rows = slice(start, stop)
        originals = None if self.originals is None else self.originals[rows]
        sparse = None if self.sparse is None else self.sparse.slice(start, stop)
        return Block(self.values[rows], self.labels[rows], self.weights[rows], originals, sparse)

    def take(self, rows: Integers) -> Block:
        """A copy of the rows at these positions, which shares nothing that can change."""
        taken = Block(self.values[rows], self.labels[rows], self.weights[rows])
        if self.originals is not None:
            taken.originals = [copy_row(self.originals[i]) for i in rows.tolist()]
        if self.sparse is not None:
            taken.sparse = self.sparse.take(rows)
        return taken

    @staticmethod
    def concatenate(blocks: Sequence[Block]) -> Block:
        """The rows of one or more blocks, in new arrays. Columns that a block lacks are missing."""
        labels = np.concatenate([block.labels for block in blocks])
        weights = np.concatenate([block.weights for block in blocks])
        values = np.full((len(labels), max(block.values.shape[1] for block in blocks)), np.nan)
        start = 0
        for block in blocks:
            values[start : start + len(block), : block.values.shape[1]] = block.values
            start += len(block)
        joined = Block(values, labels, weights)
        if any(block.originals is not None for block in blocks):
            joined.originals = [row for block in blocks for row in block.originals or ()]
        if any(block.sparse is not None for block in blocks):
            joined.sparse = SparseRows.concatenate([block.sparse_rows() for block in blocks])
        return joined

    def sparse_rows(self) -> SparseRows:
        """The sparse part, or else as many empty rows."""
        return SparseRows.empty(len(self)) if self.sparse is None else self.sparse


def widen(array: NDArray[Any], shape: tuple[int, ...], fill: float = 0) -> NDArray[Any]:
    """Return `array` with at least this shape, padded with `fill`.

    An axis that must grow gains at least a tenth, or else a stream that brings a new
    feature or class in every row would copy everything at every row.
    """
    room = tuple(map(grown, array.shape, shape))
    if room == array.shape:
        return array
    wider = np.zeros(room, array.dtype)
    if fill:
        wider.fill(fill)
    if array.size:
        wider[tuple(map(slice, array.shape))] = array
    return wider


def grown(size: int, wanted: int, parts: int = 10) -> int:
    """A size of at least `wanted`. One that must grow gains at least one part in `parts`."""
    return size if wanted <= size else max(wanted, size + size // parts)
