"""A user's labelled tables, checked and encoded once for a whole study."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from streamsel.compiling import lean_kernel
from streamsel.rows import Encoder, Floats, Integers, Row, Table
from streamsel.rows.batches import survey
from streamsel.rows.categories import OWN_CODES
from streamsel.rows.encoder import stable_key
from streamsel.rows.labels import Labels
from streamsel.rows.numbers import is_missing
from streamsel.rows.table import as_column, factorize


@dataclass(frozen=True)
class Encoded:
    """A table's values, with each category as a number that no learner sees.

    Attributes
    ----------
    values
        Shape (rows, columns). The categories of all columns are numbered in one sequence.
    features, levels
        As in `Schema`.
    shared_codes
        The code of each category in a draw that has run out of codes of their own.
    """

    values: Floats
    features: tuple[Hashable, ...]
    levels: Integers
    shared_codes: Integers

    @classmethod
    def read(cls, X: Any, nominal: Iterable[Hashable]) -> Encoded:
        # Which categories get a code of their own must not depend on the order of the file.
        order = np.random.default_rng(0).permutation(len(X))
        shuffled = X[order] if isinstance(X, np.ndarray) else nw.from_native(X)[order].to_native()
        block, schema = survey(Table(shuffled), Encoder(nominal=nominal))
        values, features = block.values[np.argsort(order)], schema.features
        levels: list[int] = []
        for column, room in zip(values.T, schema.levels):
            n_codes = int(np.nanmax(column)) + 1 if room else 0
            column += sum(levels) if room else 0
            levels.append(n_codes if n_codes <= OWN_CODES else 2 * OWN_CODES)
        shared_codes = OWN_CODES + np.arange(sum(levels)) % OWN_CODES
        # As in a stream, neither the order of the columns nor an empty one changes a result.
        filled = np.flatnonzero(~np.isnan(values).all(axis=0)).tolist()
        if not filled:
            raise ValueError("the table has no values to predict from: every column is empty")
        kept = sorted(filled, key=lambda j: stable_key((features[j], levels[j] > 0)))
        kept_features, kept_levels = tuple(features[j] for j in kept), np.array(levels)[kept]
        return cls(values.take(kept, axis=1), kept_features, kept_levels, shared_codes)

    def take(self, rows: Integers) -> Floats:
        """These rows with their categories coded in order of appearance, as a stream would.

        Codes in the order of the file would give away the labels of a file sorted by class.
        """
        values = np.asarray(self.values).take(rows, axis=0)
        if len(columns := np.flatnonzero(self.levels)):
            codes, used = np.full(len(self.shared_codes), -1), np.zeros(len(columns), np.int64)
            _recode(values, columns, np.array(self.shared_codes), codes, used)
        return values


@dataclass(frozen=True)
class Dataset:
    """One labelled table.

    Attributes
    ----------
    X
        The user's frame or array.
    labels
        Each row's index in `classes`.
    encoded
        Filled in for each model, which may declare nominal features of its own.
    """

    X: Any
    labels: Integers
    classes: tuple[Any, ...]
    nominal: tuple[Hashable, ...]
    encoded: Encoded | None = None

    def original(self, rows: Integers) -> Any:
        """These rows in the type of `X`."""
        if isinstance(self.X, np.ndarray):
            return self.X[rows]
        return nw.from_native(self.X, eager_only=True)[rows].to_native()

    def dicts(self, rows: Integers) -> list[Row]:
        """These rows as river expects them: missing values are absent, and categories are text."""
        dicts = Table(self.original(rows)).originals(0, len(rows))
        for row in dicts:
            for feature in [feature for feature, value in row.items() if is_missing(value)]:
                del row[feature]
            for feature in self.nominal:
                if feature in row:
                    row[feature] = str(row[feature])
        return dicts


def read_datasets(X: Any, y: Any, nominal: Any) -> dict[Any, Dataset]:
    """The tables of a study by name; see `learning_curves` for the forms that they can take."""
    if not isinstance(X, Mapping):
        return {"data": _read(X, y, nominal, strict=True)}
    if not X:
        raise ValueError("there are no data sets")
    datasets = {}
    for name, table in X.items():
        own = isinstance(nominal, Mapping)
        labels = y.get(name) if isinstance(y, Mapping) else y
        if isinstance(table, tuple):
            table, labels = table
        try:
            datasets[name] = _read(table, labels, nominal.get(name) if own else nominal, own)
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"data set {name!r}: {error}") from error
    if not isinstance(nominal, Mapping):
        _check_named(_names(nominal), [f for data in datasets.values() for f in data.nominal])
    return datasets


def _read(X: Any, y: Any, nominal: Any, strict: bool) -> Dataset:
    X = pd.DataFrame(X) if isinstance(X, list) else X
    table = Table(X)
    if y is None:
        raise TypeError("give the labels as y, or the name of their column")
    if isinstance(y, str):
        if y not in table.features:
            raise ValueError(f"there is no column {y!r}; there are {table.features}")
        X, y = table.frame.drop(y).to_native(), table.frame[y].to_native()
        table = Table(X)
    if not table.features:
        raise ValueError("the table has no columns to predict from")
    names = _names(nominal)
    if strict:
        _check_named(names, table.features)
    if table.frame is not None:
        types = table.frame.schema
        names += [name for name in types if types[name] in (nw.Categorical, nw.Enum)]
    nominal = tuple(feature for feature in table.features if feature in names)
    return Dataset(X, *_read_labels(y, table.n_rows), nominal)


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
            f"{len(classes):,} classes in {n_rows:,} rows: is the target continuous, or an id?"
        )
    index = {label: k for k, label in enumerate(classes)}
    return np.array([index[label] for label in distinct], np.int64)[positions], classes


def _names(nominal: Any) -> list[Hashable]:
    return [] if nominal is None else [nominal] if isinstance(nominal, str) else list(nominal)


def _check_named(nominal: list[Hashable], features: list[Hashable]) -> None:
    if unknown := [name for name in nominal if name not in features]:
        raise ValueError(f"nominal names {unknown}, which the data does not have as features")


@lean_kernel
def _recode(
    values: Floats, columns: Integers, shared_codes: Integers, codes: Integers, used: Integers
) -> None:
    for row in range(len(values)):
        for k in range(len(columns)):
            value = values[row, columns[k]]
            if not np.isnan(value):
                category = int(value)
                if codes[category] < 0:
                    codes[category] = used[k] if used[k] < OWN_CODES else shared_codes[category]
                    used[k] += 1
                values[row, columns[k]] = codes[category]
