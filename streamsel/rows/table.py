"""A pandas, Polars or NumPy batch, read column by column and checked."""

from collections.abc import Container, Hashable, Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from streamsel.rows.block import Floats, Integers, Row
from streamsel.rows.values import read_value, seconds


class Categories(NamedTuple):
    """One feature's categories: row i holds `distinct[positions[i]]`, and None is missing."""

    feature: Hashable
    positions: Integers
    distinct: list[Hashable]


class Table:
    """A user's batch. The features of an array are 0, 1, 2, ...

    Attributes
    ----------
    numbers
        After `read`: shape (rows, len(numeric)), not yet clipped.
    numeric
        After `read`: the feature of each column of `numbers`.
    categories
        After `read`: the features that hold categories.
    """

    def __init__(self, batch: Any) -> None:
        self.frame: Any = None
        if isinstance(batch, np.ndarray):
            if batch.ndim != 2:
                raise ValueError(f"X must have two dimensions, not the shape {batch.shape}")
            masked = isinstance(batch, np.ma.MaskedArray)
            self.array = np.array(batch.tolist(), dtype=object) if masked else np.asarray(batch)
            self.features: list[Any] = list(range(batch.shape[1]))
        else:
            self.frame = nw.from_native(batch, eager_only=True, pass_through=True)
            if not isinstance(self.frame, nw.DataFrame):
                raise TypeError(
                    f"X must be a data frame or a NumPy array, not {type(batch).__name__}"
                )
            self.features = self.frame.columns
        self.n_rows = len(batch)
        self.numbers: Floats = np.empty((self.n_rows, 0))
        self.numeric: list[Hashable] = []
        self.categories: list[Categories] = []

    def read(self, nominal: Container[Hashable]) -> None:
        """Sort every value into numbers and categories, or raise for one that is neither."""
        plain = [j for j in self._numeric_positions() if self.features[j] not in nominal]
        self.numeric = [self.features[j] for j in plain]
        columns = [self._matrix(plain)]
        for j in sorted(set(range(len(self.features))) - set(plain)):
            feature, column = self.features[j], self._column(j)
            column = seconds(column) if column.dtype.kind in "mM" else _unboxed(column)
            if isinstance(column, np.ndarray) and column.dtype == float and feature not in nominal:
                self.numeric.append(feature)
                columns.append(column)
                continue
            positions, distinct = factorize(column)
            read = [read_value(feature, value, feature in nominal) for value in distinct]
            numbers = np.array([number for number, _ in read], dtype=np.float64)
            if not np.isnan(numbers).all():
                self.numeric.append(feature)
                columns.append(numbers[positions])
            if any(category is not None for _, category in read):
                self.categories.append(Categories(feature, positions, [c for _, c in read]))
        self.numbers = np.column_stack(columns) if len(columns) > 1 else columns[0]

    def originals(self, start: int, stop: int) -> list[Row]:
        """Some rows as the dicts that a user would have passed."""
        if not self.features:
            return [{} for _ in range(start, stop)]
        if self.frame is None:
            return [dict(enumerate(row)) for row in self.array[start:stop].tolist()]
        rows: list[Row] = self.frame[start:stop].rows(named=True)
        return rows

    def wrap_probabilities(self, probabilities: Floats, labels: Sequence[Any]) -> Any:
        """One column per label, in the type of this batch and with its index."""
        if self.frame is None:
            return probabilities
        if self.frame.implementation.is_pandas_like():
            pandas = nw.get_native_namespace(self.frame)
            columns = pandas.Index(labels, tupleize_cols=False)
            return pandas.DataFrame(probabilities, self.frame.to_native().index, columns)
        named = {str(label): probabilities[:, k] for k, label in enumerate(labels)}
        return nw.from_dict(named, backend=self.frame.implementation).to_native()

    def wrap_labels(self, positions: Integers, labels: Sequence[Any]) -> Any:
        """`labels[position]` for each row, in the type of this batch and with its index."""
        kinds = {type(label) for label in labels}
        uniform = kinds in ({bool}, {int}, {float}, {str})
        choices = np.array(labels) if uniform else np.fromiter(labels, object, len(labels))
        if self.frame is None:
            return choices[positions]
        if self.frame.implementation.is_pandas_like():
            pandas = nw.get_native_namespace(self.frame)
            return pandas.Series(choices[positions], self.frame.to_native().index)
        series = nw.new_series("prediction", choices.tolist(), backend=self.frame.implementation)
        return series[positions].to_native()

    def _numeric_positions(self) -> list[int]:
        if self.frame is None:
            return self.features if self.array.dtype.kind in "fiu" else []
        if self.frame.implementation.is_pandas_like():
            return [j for j, t in enumerate(self.frame.to_native().dtypes) if t.kind in "fiu"]
        types = self.frame.schema.dtypes()
        return [j for j, t in enumerate(types) if t.is_float() or t.is_integer()]

    def _matrix(self, positions: list[int]) -> Floats:
        if not positions:
            return np.empty((self.n_rows, 0))
        everything = len(positions) == len(self.features)
        if self.frame is None:
            return np.asarray(self.array if everything else self.array[:, positions], np.float64)
        if self.frame.implementation.is_pandas_like():
            native = self.frame.to_native()
            native = native if everything else native.iloc[:, positions]
            return np.asarray(native.to_numpy(np.float64, na_value=np.nan))
        return np.asarray(self.frame.select(nw.nth(positions).cast(nw.Float64)).to_numpy())

    def _column(self, position: int) -> Any:
        if self.frame is None:
            return self.array[:, position]
        return as_column(self.frame.get_column(self.features[position]).to_native())


def as_column(sequence: Any) -> Any:
    """A series, array or list as an array that `factorize` takes, with no value changed."""
    series = nw.from_native(sequence, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        if series.implementation.is_pandas_like():
            if isinstance(sequence.dtype, np.dtype):
                return sequence.to_numpy()
            is_time = sequence.dtype.kind in "mM"
            return sequence.to_numpy(object) if is_time else sequence.array
        exact = series.dtype.is_numeric() or series.dtype in (nw.Datetime, nw.Date, nw.Duration)
        if exact and not (series.dtype.is_integer() and series.null_count()):
            return series.to_numpy()
        sequence = series.to_list()
    elif hasattr(sequence, "shape"):
        array = np.asarray(sequence)
        if array.ndim != 1 and array.shape[1:] != (1,):
            raise ValueError(f"expected one column, not the shape {array.shape}")
        return array.reshape(-1)
    return np.fromiter(sequence, object)


def _unboxed(column: Any) -> Any:
    """Floats that are held as objects, as in an array of mixed columns, become an array of them."""
    if column.dtype == object and {float, np.float64}.issuperset(map(type, column)):
        return column.astype(float)
    return column


def factorize(column: NDArray[Any]) -> tuple[Integers, list[Any]]:
    """Return each row's position in a list of values, in order of first appearance."""
    if column.dtype == object and pd.api.types.infer_dtype(column) not in ("string", "boolean"):
        # Hashing would merge True with 1, and fail on a list without naming the feature.
        return np.arange(len(column)), column.tolist()
    positions, distinct = pd.factorize(column, use_na_sentinel=False)
    return positions.astype(np.int64, copy=False), distinct.tolist()
