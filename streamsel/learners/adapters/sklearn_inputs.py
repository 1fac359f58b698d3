"""What a scikit-learn estimator is given: imputed one-hot arrays, or the user's own columns."""

import copy
import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from streamsel.compiling import lean_kernel
from streamsel.rows import Block, Floats, Integers, Row, Schema
from streamsel.rows.numbers import is_missing
from streamsel.saving import array, dict_of, saved

# Columns per category feature: more keep rarer categories, and cost more on a column of ids.
MOST_CATEGORIES = 128
# Among more categories than this, those seen only once are taken for ids.
FEW_CATEGORIES = 32
# A median is taken from at most this many rows; sorting all would cost more than many a fit.
MEDIAN_ROWS = 512
# Trees work in single precision.
LARGEST = 1e30


@saved(
    numeric=array(np.int64, "numbers"),
    medians=array(np.float64, "numbers"),
    categories=dict_of(array(np.int64, None)),
)
class OneHot:
    """Numbers, with the median where one is missing, then a 0/1 column per category.

    All of it is taken from the training block. Missing and unknown categories are all zeros.

    Attributes
    ----------
    numeric, medians
        The block's columns that held a number, and what fills their gaps.
    categories
        The codes that have a column, by the block's column.
    """

    def __init__(self, block: Block, schema: Schema) -> None:
        highest = np.fmax.reduce(block.values, axis=0)
        self.numeric = np.flatnonzero(~np.isnan(highest) & (schema.levels == 0))
        self.categories = {
            column: _commonest(block.values[:, column])
            for column in np.flatnonzero(~np.isnan(highest) & (schema.levels > 0)).tolist()
        }
        sample = block.values[:: math.ceil(len(block) / MEDIAN_ROWS)]
        ordered = np.sort(sample.T[self.numeric])  # NaN comes last.
        counts, each = np.sum(~np.isnan(ordered), axis=1), np.arange(len(self.numeric))
        medians = (ordered[each, (counts - 1) // 2] + ordered[each, counts // 2]) / 2
        self.medians = np.where(counts > 0, medians, highest[self.numeric])

    def __call__(self, block: Block) -> Floats:
        start = len(self.numeric)
        width = start + sum(len(codes) for codes in self.categories.values())
        inputs = np.zeros((len(block), max(width, 1)))
        _impute(block.values, self.numeric, self.medians, inputs)
        for column, codes in self.categories.items():
            inputs[:, start : start + len(codes)] = block.values[:, column, None] == codes
            start += len(codes)
        return inputs

    def dicts(self, block: Block, features: tuple[Hashable, ...]) -> list[Row]:
        """The same inputs as dicts, whose keys mean the same in every `OneHot` of one schema."""
        names = [features[column] for column in self.numeric]
        names += [f"{features[j]}={code}" for j, codes in self.categories.items() for code in codes]
        return [dict(zip(names, row)) for row in self(block).tolist()]

    def misses(self, newer: OneHot, block: Block, share: float) -> bool:
        """Whether `newer` has an input that this lacks, in at least this share of the rows."""
        added = np.setdiff1d(newer.numeric, self.numeric)
        shares = np.mean(~np.isnan(block.values[:, added]), axis=0).tolist()
        for column, codes in newer.categories.items():
            added = np.setdiff1d(codes, self.categories.get(column, ()))
            shares += np.mean(block.values[:, column, None] == added, axis=0).tolist()
        return max(shares, default=0) >= share


@saved(names=list)
class Columns:
    """The user's own values as a frame, with NaN for every kind of missing value.

    Rows that are plain strings stay a list of them, as a vectorizer takes it.

    Parameters
    ----------
    names
        The features, in order.
    """

    def __init__(self, names: list[Hashable]) -> None:
        self.names = names

    @classmethod
    def of(cls, block: Block) -> Columns:
        """The features of these rows, in the user's order."""
        rows = block.originals if isinstance(block.originals, list) else []
        names = (name for row in rows if not isinstance(row, str) for name in row)
        return cls(list(dict.fromkeys(names)))

    @classmethod
    def by_position(cls, estimator: Any, names: Sequence[Hashable]) -> Columns:
        """For one fitted on an array: the features 0, 1, 2, ... or else those of a first row."""
        numbered: list[Any] = list(range(getattr(estimator, "n_features_in_", len(names))))
        return cls(numbered if set(names) <= set(numbered) else list(names))

    def __call__(self, block: Block, empty_dtype: Any = object) -> Any:
        """`empty_dtype` is for a column with no value. Objects pass as numbers and as text."""
        rows = block.originals
        # For what is not a list, see `FromSklearn.takes_frames`.
        if not isinstance(rows, list) or isinstance(rows[0], str):
            return copy.copy(rows)  # A step may work in place.
        columns: dict[Hashable, Any] = {}
        for name in self.names:
            cells = [np.nan if is_missing(cell := row.get(name)) else cell for row in rows]
            empty = all(cell is np.nan for cell in cells)
            columns[name] = pd.Series(cells, dtype=empty_dtype) if empty else cells
        return pd.DataFrame(columns, index=pd.RangeIndex(len(rows)))


def _commonest(column: Floats) -> Integers:
    counts = np.bincount(column[~np.isnan(column)].astype(np.int64))
    fewest = 1 if np.count_nonzero(counts) <= FEW_CATEGORIES else 2
    codes = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
    return np.sort(codes[counts[codes] >= fewest])


@lean_kernel
def _impute(values: Floats, columns: Integers, medians: Floats, inputs: Floats) -> None:
    for row in range(len(values)):
        for k in range(len(columns)):
            value = values[row, columns[k]]
            inputs[row, k] = max(-LARGEST, min(medians[k] if np.isnan(value) else value, LARGEST))
