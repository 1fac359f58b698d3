"""Rows on their way from a file to a model."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from streamsel.rows import Floats, Integers

# Sparse rows of up to this many features become columns, so that they give what the dense file
# gives. Beyond it, the gaps would cost more than the values that are present.
WIDEST_DENSE = 256


class Parsed(NamedTuple):
    """Records as a format's parser gives them. `weights` and `sparse` are as in `Batch`."""

    frame: pd.DataFrame
    weights: Floats | None = None
    sparse: Any = None


class Batch(NamedTuple):
    """Rows of a file.

    Attributes
    ----------
    X
        The features, indexed by the rows' numbers from 1.
    y
        The labels: a `pd.Categorical` of classes, or an array of numbers. NaN is no label.
    nominal
        The features that the options or the file declare to be categories.
    weights
        None in a format that has none.
    sparse
        In a sparse file, an array that holds each row's further features as a dict.
    """

    X: pd.DataFrame
    y: Any
    nominal: list[str]
    weights: Floats | None = None
    sparse: Any = None

    @property
    def is_numeric(self) -> bool:
        return isinstance(self.y, np.ndarray)

    def take(self, rows: Any) -> Batch:
        """The rows at these positions, in this slice or under this mask."""
        weights = None if self.weights is None else self.weights[rows]
        sparse = None if self.sparse is None else self.sparse[rows]
        return Batch(self.X.iloc[rows], self.y[rows], self.nominal, weights, sparse)

    @staticmethod
    def concatenate(batches: Sequence[Batch]) -> Batch:
        """The rows of these batches of one file, in order."""
        first, weights, sparse = batches[0], None, None
        if first.weights is not None:
            weights = np.concatenate([one.weights for one in batches if one.weights is not None])
        if any(batch.sparse is not None for batch in batches):
            sparse = np.concatenate(
                [np.full(len(one.y), {}) if one.sparse is None else one.sparse for one in batches]
            )
        join: Any = np.concatenate if first.is_numeric else pd.api.types.union_categoricals
        return Batch(
            pd.concat([batch.X for batch in batches]),
            join([batch.y for batch in batches]),
            first.nominal,
            weights,
            sparse,
        )

    def features(self) -> Any:
        """What a model's batch methods take."""
        return self.X if self.sparse is None else self.dicts()

    def dicts(self) -> list[dict[Any, Any]]:
        """Each row's features."""
        names = list(self.X.columns)
        rows = [dict(zip(names, values)) for values in self.X.to_numpy(object).tolist()]
        return rows if self.sparse is None else list(map(dict.__or__, rows, self.sparse))

    def learning_weights(self) -> Floats:
        """Each row's weight, which is 0 for a row with no label."""
        labelled: Floats = pd.notna(self.y).astype(float)
        return labelled if self.weights is None else labelled * self.weights


def categorical(values: Sequence[Any], positions: Integers) -> Any:
    """`values[positions]`, in a form that spares every later step from hashing each row."""
    codes, distinct = pd.factorize(np.fromiter(values, object))
    index = pd.Index(distinct, dtype=object)
    return pd.Categorical.from_codes(codes[positions], index, validate=False)
