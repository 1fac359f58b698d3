"""A user's labelled tables, checked once for a whole study."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray

from streamsel.rows import Integers, Row, Table
from streamsel.rows.encoder import ALWAYS_DENSE, SPARSE_SHARE_IF_POSITIVE
from streamsel.rows.labels import Labels
from streamsel.rows.numbers import is_missing
from streamsel.rows.numeric_labels import NumericLabels, quantile_groups
from streamsel.rows.table import as_column, factorize

# The folds of a numeric target are stratified by this many of its quantiles.
STRATA = 10


@dataclass(frozen=True)
class Dataset:
    """One labelled table.

    Attributes
    ----------
    X
        The user's frame, array or sparse matrix, or a list of strings or of sparse dicts.
    labels
        Each row's index in `classes`, or its number.
    classes
        For numbers, the one column of an answer.
    """

    X: Any
    labels: NDArray[Any]
    classes: tuple[Any, ...]
    nominal: tuple[Hashable, ...]
    text: tuple[Hashable, ...]

    @property
    def is_numeric(self) -> bool:
        return self.labels.dtype.kind == "f"

    @property
    def strata(self) -> Integers:
        return quantile_groups(self.labels, STRATA) if self.is_numeric else self.labels

    @property
    def is_sparse_matrix(self) -> bool:
        return bool(scipy.sparse.issparse(self.X))

    def river_rows(self, rows: Integers) -> list[Row]:
        """These rows as river expects them: missing values are absent, and categories are text."""
        originals = Table(take_rows(self.X, rows)).originals(0, len(rows))
        for row in (row for row in originals if not isinstance(row, str)):
            for feature in [feature for feature, value in row.items() if is_missing(value)]:
                del row[feature]
            for feature in self.nominal:
                if feature in row:
                    row[feature] = str(row[feature])
        return originals


def take_rows(X: Any, rows: Integers) -> Any:
    """These rows in the type of `X`."""
    if isinstance(X, list):
        return [X[row] for row in rows.tolist()]
    if isinstance(X, np.ndarray) or scipy.sparse.issparse(X):
        return X[rows]
    return nw.from_native(X, eager_only=True)[rows].to_native()


def read_datasets(
    X: Any, y: Any, nominal: Any, text: Any, numeric: bool = False
) -> dict[Any, Dataset]:
    """The tables of a study by name; see `learning_curves` for the forms that they can take."""
    if not isinstance(X, Mapping):
        datasets = {"data": _read(X, y, nominal, text, numeric)}
    elif not X:
        raise ValueError("there are no data sets")
    else:
        datasets = {
            name: _read_named(name, table, y, nominal, text, numeric) for name, table in X.items()
        }
    for hint, given in ("nominal", nominal), ("text", text):
        if isinstance(given, Mapping):
            for name, data in datasets.items():
                _check_named(hint, given.get(name), [data])
        else:
            _check_named(hint, given, list(datasets.values()))
    return datasets


def _read_named(name: Any, table: Any, y: Any, nominal: Any, text: Any, numeric: bool) -> Dataset:
    y, nominal, text = (
        one.get(name) if isinstance(one, Mapping) else one for one in (y, nominal, text)
    )
    X, y = table if isinstance(table, tuple) else (table, y)
    try:
        return _read(X, y, nominal, text, numeric)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"data set {name!r}: {error}") from error


def _read(X: Any, y: Any, nominal: Any, text: Any, numeric: bool) -> Dataset:
    X = _indexable(X)
    if y is None:
        raise TypeError("give the labels as y, or the name of their column")
    if isinstance(y, str):
        X, y = _split_off(X, y)
    table, nominal, text = Table(X), _names(nominal), _names(text)
    if table.rows is None:
        if not table.features:
            raise ValueError("the table has no columns to predict from")
        if table.frame is not None:
            types = table.frame.schema
            declared = [name for name in types if types[name] in (nw.Categorical, nw.Enum)]
            nominal += [name for name in declared if name not in text]
        nominal, text = ([f for f in table.features if f in names] for names in (nominal, text))
    labels, classes = (_read_numbers if numeric else _read_labels)(y, table.n_rows)
    return Dataset(X, labels, classes, tuple(nominal), tuple(text))


def _indexable(X: Any) -> Any:
    """In a form that `take_rows` takes. A list is a frame, unless it is text or mostly gaps."""
    if scipy.sparse.issparse(X):
        return X.tocsr()
    if isinstance(X, list) and not any(isinstance(row, str) for row in X):
        return X if _are_sparse_dicts(X) else pd.DataFrame(X)
    rows = Table(X).rows
    return rows if isinstance(rows, list) else X


def _are_sparse_dicts(rows: list[Any]) -> bool:
    if not all(isinstance(row, Mapping) for row in rows):
        return False
    width, n_values = len(set().union(*rows)), sum(map(len, rows))
    return width > ALWAYS_DENSE and n_values < SPARSE_SHARE_IF_POSITIVE * width * len(rows)


def _split_off(X: Any, target: str) -> tuple[Any, Any]:
    table = Table(X)
    if target in table.features:
        return table.frame.drop(target).to_native(), table.frame[target].to_native()
    if isinstance(X, list) and any(isinstance(row, Mapping) and target in row for row in X):
        rows = list(map(dict, X))
        return rows, [row.pop(target, None) for row in rows]
    raise ValueError(f"there is no column {target!r}; there are {table.features}")


def _read_numbers(y: Any, n_rows: int) -> tuple[NDArray[Any], tuple[Any, ...]]:
    return NumericLabels().read(y, np.ones(n_rows, bool))[0], tuple(NumericLabels.index)


def _read_labels(y: Any, n_rows: int) -> tuple[Integers, tuple[Any, ...]]:
    positions, distinct = factorize(as_column(y))
    if len(positions) != n_rows:
        raise ValueError(f"there are {n_rows:,} rows but {len(positions):,} labels")
    labels = Labels()
    for label in labels.check(distinct):
        labels.add(label)
    classes = tuple(labels.shown)
    if len(classes) < 2:
        raise ValueError(f"a learning curve needs two classes or more, and there are {[*classes]}")
    if len(classes) > max(n_rows // 2, 10):
        raise ValueError(
            f"{len(classes):,} classes in {n_rows:,} rows: is the target an id? "
            'If it is continuous, pass metric="mae"'
        )
    index = {label: k for k, label in enumerate(classes)}
    return np.array([index[label] for label in distinct], np.int64)[positions], classes


def _names(given: Any) -> list[Hashable]:
    return [] if given is None else [given] if isinstance(given, str) else list(given)


def _check_named(hint: str, given: Any, datasets: list[Dataset]) -> None:
    found = {feature for data in datasets for feature in getattr(data, hint)}
    if unknown := [name for name in _names(given) if name not in found]:
        raise ValueError(f"{hint} names {unknown}, which the data does not have as features")
