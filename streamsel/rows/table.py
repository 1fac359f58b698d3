"""A user's batch: its columns or rows as they are, and answers in the same type."""

import itertools
from collections.abc import Hashable, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd
lazy import scipy.sparse

from streamsel.rows.block import Floats, Integers, Row
from streamsel.rows.numbers import is_missing
from streamsel.rows.originals import copy_row

# A sparse matrix with no more columns than this is read as the dense one that it stands for.
NARROW_MATRIX = 128


class MatrixRows:
    """The rows of a sparse matrix, as dicts of the values that are not 0."""

    def __init__(self, matrix: Any, names: Sequence[Hashable] | None = None) -> None:
        self._matrix = scipy.sparse.csr_array(matrix, dtype=np.float64, copy=True)
        self._matrix.sum_duplicates()
        self._matrix.eliminate_zeros()
        self._names = names

    def __getitem__(self, row: int) -> Row:
        stored = slice(*self._matrix.indptr[row : row + 2])
        columns = self._matrix.indices[stored].tolist()
        names = columns if self._names is None else [self._names[j] for j in columns]
        return dict(zip(names, self._matrix.data[stored].tolist()))


class Table:
    """A frame, an array, a sparse matrix, or a list or series of rows.

    Attributes
    ----------
    features
        The columns; those of an array are 0, 1, 2, ... Empty if it is read by `rows`.
    rows
        The dicts or strings of a batch that has no columns to read; else None.
    is_dense
        Whether it is a frame or array in which every row has every column.
    """

    def __init__(self, batch: Any) -> None:
        self.frame: Any = None
        self.rows: list[Row] | MatrixRows | None = None
        self.features: list[Any] = []
        self.is_dense = False
        native = nw.from_native(batch, eager_only=True, allow_series=True, pass_through=True)
        if isinstance(native, nw.DataFrame):
            self._take_frame(native)
        elif isinstance(native, nw.Series):
            self.frame, self.rows = native.alias("rows").to_frame(), _as_rows(native.to_list())
        elif isinstance(batch, np.ndarray):
            self._take_array(batch)
        elif isinstance(batch, list | tuple):
            self.rows = _as_rows(batch)
        elif not scipy.sparse.issparse(batch) or batch.ndim != 2:
            raise TypeError(
                "X must be a data frame, a NumPy array, a sparse matrix, or a list of dicts or "
                f"strings, not {type(batch).__name__}"
            )
        elif batch.shape[1] <= NARROW_MATRIX:
            self.array, self.features = batch.toarray(), list(range(batch.shape[1]))
        else:
            self.rows = MatrixRows(batch)
        self.n_rows: int = batch.shape[0] if hasattr(batch, "shape") else len(batch)

    def _take_frame(self, frame: Any) -> None:
        self.frame, native = frame, frame.to_native()
        types = native.dtypes if frame.implementation.is_pandas() else []
        self.is_dense = not (len(types) and all(map(_is_sparse_type, types)))
        if self.is_dense or len(types) <= NARROW_MATRIX:
            self.features = frame.columns
        else:
            self.rows = MatrixRows(native.sparse.to_coo(), frame.columns)

    def _take_array(self, array: NDArray[Any]) -> None:
        if array.ndim == 1 and array.dtype.kind in "OUT":
            self.rows = _as_rows(array.tolist())
            return
        if array.ndim != 2:
            raise ValueError(f"X must have two dimensions, not the shape {array.shape}")
        masked = isinstance(array, np.ma.MaskedArray)
        self.array = np.array(array.tolist(), dtype=object) if masked else np.asarray(array)
        self.features, self.is_dense = list(range(array.shape[1])), True

    def originals(self, start: int, stop: int) -> list[Row]:
        """Some rows as a user would have passed them one at a time, safe to keep."""
        return self.originals_at(range(start, stop))

    def originals_at(self, positions: Sequence[int]) -> list[Row]:
        if self.rows is not None:
            rows = [self.rows[i] for i in positions]
        elif not self.features:
            rows = list(itertools.repeat({}, len(positions)))
        elif self.frame is None:
            rows = [dict(enumerate(row)) for row in self.array[list(positions)].tolist()]
        else:
            rows = self.frame[positions].rows(named=True)
        return list(map(copy_row, rows))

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

    def wrap_numbers(self, numbers: Floats) -> Any:
        """One number for each row, in the type of this batch and with its index."""
        if self.frame is None:
            return numbers
        if self.frame.implementation.is_pandas_like():
            pandas = nw.get_native_namespace(self.frame)
            return pandas.Series(numbers, self.frame.to_native().index)
        return nw.new_series("prediction", numbers, backend=self.frame.implementation).to_native()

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

    def numeric_positions(self) -> list[int]:
        """The columns whose type holds only numbers."""
        if self.frame is None:
            return self.features if self.array.dtype.kind in "fiu" else []
        if self.frame.implementation.is_pandas_like():
            return [j for j, t in enumerate(self.frame.to_native().dtypes) if t.kind in "fiu"]
        types = self.frame.schema.dtypes()
        return [j for j, t in enumerate(types) if t.is_float() or t.is_integer()]

    def matrix(self, positions: list[int]) -> Floats:
        """Some numeric columns, with NaN for a missing value."""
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

    def column(self, position: int) -> Any:
        """Any column, as `as_column` gives it."""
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
            is_nested = series.dtype.is_nested()
            return np.fromiter(sequence, object) if is_time or is_nested else sequence.array
        is_naive = isinstance(series.dtype, nw.Datetime) and series.dtype.time_zone is None
        exact = series.dtype.is_numeric() or is_naive or series.dtype == nw.Duration
        if exact and not (series.dtype.is_integer() and series.null_count()):
            return series.to_numpy()
        sequence = series.to_list()
    elif hasattr(sequence, "shape"):
        array = np.asarray(sequence)
        if array.ndim != 1 and array.shape[1:] != (1,):
            raise ValueError(f"expected one column, not the shape {array.shape}")
        return array.reshape(-1)
    return np.fromiter(sequence, object)


def _as_rows(items: Sequence[Any]) -> list[Row]:
    """A missing text is an empty one."""
    rows = ["" if is_missing(item) else item for item in items]
    for row in rows:
        if not (isinstance(row, str) or hasattr(row, "items")):
            raise TypeError(
                f"a list or series as X must hold dicts or strings, not {type(row).__name__}; "
                "pass numbers as a data frame or an array with two dimensions"
            )
    return rows


def _is_sparse_type(dtype: Any) -> bool:
    return isinstance(dtype, pd.SparseDtype) and dtype.kind in "fiu" and dtype.fill_value == 0


def factorize(column: NDArray[Any]) -> tuple[Integers, list[Any]]:
    """Return each row's position in a list of values, in order of first appearance."""
    if column.dtype == object and pd.api.types.infer_dtype(column) not in ("string", "boolean"):
        # Hashing would merge True with 1, and fail on a list without naming the feature.
        return np.arange(len(column)), column.tolist()
    positions, distinct = pd.factorize(column, use_na_sentinel=False)
    # `tolist` would turn nanosecond times into integers.
    values = list(pd.array(distinct)) if column.dtype.kind in "mM" else distinct.tolist()
    return positions.astype(np.int64, copy=False), values
