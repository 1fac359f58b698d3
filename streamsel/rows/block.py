"""What learners receive: a block of encoded rows, and the schema that describes it."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]
type Row = dict[Any, Any]


@dataclass(frozen=True, eq=False)
class Schema:
    """The columns and classes known so far. Both only ever grow at the end.

    Attributes
    ----------
    features
        The user's key for each column. A feature that holds both numbers and text has two.
    levels
        Shape (columns,). 0 for a numeric column. For a category column, a bound above every
        code. It is room to allocate, not a count: results must not depend on it.
    classes
        The label of each class index. A learner may have seen no row of some of them.
    """

    features: tuple[Hashable, ...]
    levels: Integers
    classes: tuple[Any, ...]


@dataclass(slots=True, eq=False)
class Block:
    """Consecutive rows under one schema. The arrays are reused: copy what you keep.

    Attributes
    ----------
    values
        Shape (rows, columns), C order. Numbers within +-1e100, or category codes; NaN is
        missing. Codes may have gaps, and all codes that a learner never learned are alike.
    labels
        Shape (rows,). Class indices; meaningless when predicting.
    weights
        Shape (rows,). Positive and finite; meaningless when predicting.
    originals
        The user's own dicts, for a model that has `reads_originals`.
    """

    values: Floats
    labels: Integers
    weights: Floats
    originals: list[Row] | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def slice(self, start: int, stop: int) -> Block:
        """A view of some consecutive rows."""
        rows = slice(start, stop)
        originals = None if self.originals is None else self.originals[rows]
        return Block(self.values[rows], self.labels[rows], self.weights[rows], originals)

    def take(self, rows: Integers) -> Block:
        """A copy of the rows at these positions."""
        originals = None if self.originals is None else [self.originals[i] for i in rows.tolist()]
        return Block(self.values[rows], self.labels[rows], self.weights[rows], originals)


def widen(array: NDArray[Any], shape: tuple[int, ...], fill: float = 0) -> NDArray[Any]:
    """Return `array` with at least this shape, padded with `fill`.

    An axis that must grow gains at least a tenth, or else a stream that brings a new
    feature or class in every row would copy everything at every row.
    """
    room = tuple(map(grown, array.shape, shape, strict=False))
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
