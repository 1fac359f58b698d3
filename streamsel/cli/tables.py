"""A file as features and labels, in batches or whole."""

import warnings
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from streamsel.cli.cells import Cells
from streamsel.cli.columns import Columns
from streamsel.cli.formats import Source
from streamsel.rows import Encoder

# JSON Lines has no header, so a column counts as absent only after this many rows without it.
PATIENCE = 100_000


class Batch(NamedTuple):
    """Rows of a file, indexed by their number from 1. `y` is a `pd.Categorical`."""

    X: pd.DataFrame
    y: Any
    nominal: list[str]

    def take(self, rows: Any) -> Batch:
        """The rows at these positions, in this slice or under this mask."""
        return Batch(self.X.iloc[rows], self.y[rows], self.nominal)


class Reader:
    """Iterates once over the batches of a file, or of standard input for "-".

    `options` has `target` and the reading options. `known` is the encoder of a saved model;
    with `only_known`, columns that are not among its features are left out.
    """

    def __init__(
        self, path: str, options: Namespace, known: Encoder | None = None, only_known: bool = False
    ) -> None:
        known = known or Encoder()
        self._drop, self._only_known = options.drop, only_known
        self._columns = Columns(options, known)
        self._cells = Cells(options, self._columns, known)
        self.source = Source(path, options, self._columns, self._cells)

    def __iter__(self) -> Iterator[Batch]:
        columns, name, rows = self._columns, self.source.name, 0
        for frame in self.source:
            target = frame.pop(columns.target) if columns.target in frame.columns else None
            unused = [n for n in frame if n not in columns.features] if self._only_known else []
            X = self._cells.features(frame.drop(columns=[*self._drop, *unused], errors="ignore"))
            if target is None:
                y = pd.Categorical.from_codes(np.full(len(frame), -1), pd.Index([], dtype=object))
            else:
                y = self._cells.labels(target)  # Only now: features may show the decimal mark.
            if (blank := pd.isna(y)).any():
                blank[blank] = (frame[blank].isna() | (frame[blank] == "")).all(axis=1)
                X, y = X[~blank], y[~blank]
            X = X.rename(columns=columns.features)
            X.index = pd.RangeIndex(rows + 1, rows + 1 + len(X))
            rows += len(X)
            if rows > PATIENCE:
                columns.check(name)
            if len(X):
                yield Batch(X, y, sorted(columns.nominal))
        if not rows:
            raise ValueError(f"{name} has no rows")
        columns.check(name)
        if unseen := columns.unseen_features():
            warnings.warn(f"{name} lacks the model's {', '.join(unseen)}", stacklevel=1)

    def whole(self) -> Batch:
        """All rows at once."""
        batches = list(self)
        X = pd.concat([batch.X for batch in batches])
        return Batch(
            X, pd.api.types.union_categoricals([batch.y for batch in batches]), batches[0].nominal
        )


def with_progress(batches: Iterable[Batch], done: Callable[[float], float]) -> Iterator[Batch]:
    """Show a bar on a terminal. `done(rows)` is their share of all rows, or 0 if unknown."""
    with tqdm(unit=" rows", unit_scale=True, disable=None, leave=False, delay=0.5) as bar:
        for batch in batches:
            yield batch
            rows = bar.n + len(batch.y)
            bar.total = rows / share if (share := done(rows)) else None
            bar.update(len(batch.y))
