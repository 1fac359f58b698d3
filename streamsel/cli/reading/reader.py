"""A file as features and labels, in batches or whole."""

import warnings
from argparse import Namespace
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
import pandas as pd

from streamsel.cli.reading import target
from streamsel.cli.reading.batch import Batch, Parsed, categorical
from streamsel.cli.reading.columns import Columns, listing
from streamsel.cli.reading.conventions import Conventions
from streamsel.cli.reading.delimited import DelimitedParser
from streamsel.cli.reading.features import FeatureReader
from streamsel.cli.reading.known import Known
from streamsel.cli.reading.labels import LabelReader
from streamsel.cli.reading.source import Source
from streamsel.rows.numbers import is_missing
lazy from streamsel.cli.reading import arff, json_lines, parquet

# JSON Lines has no header, so a column counts as absent only after this many rows without it.
# Nor are more rows held back for labels that would show whether the target is continuous.
PATIENCE = 100_000


class Reader:
    """Iterates once over the batches of a file, or of standard input for "-".

    Parameters
    ----------
    options
        Has `target` and the reading options.
    model, remembered
        A saved model, and how its files were read.
    to_predict
        Whether to keep records that hold nothing, and leave out columns that the model cannot use.

    Attributes
    ----------
    conventions
        How this file has been read so far, to be saved with the model.
    """

    def __init__(
        self,
        path: str,
        options: Namespace,
        model: Any = None,
        remembered: Conventions | None = None,
        to_predict: bool = False,
    ) -> None:
        self.source = Source(path, options)
        self._known = known = Known() if model is None else Known.of(model)
        remembered = remembered or Conventions(text=list(known.text))
        self.conventions = remembered.with_options(options)
        self._columns = Columns(self.source.name, options, self.conventions, known)
        self._features = FeatureReader(self.conventions, self._columns, known)
        self._labels = LabelReader(self.conventions, self._columns, known)
        self._to_predict = to_predict
        self._has_classes = to_predict or bool(known.labels or options.task or options.classes)

    def __iter__(self) -> Iterator[Batch]:
        return self._batches() if self._has_classes else self._unless_continuous(self._batches())

    def whole(self) -> Batch:
        """All rows at once."""
        return Batch.concatenate(list(self))

    def _batches(self) -> Iterator[Batch]:
        columns, name, n_rows = self._columns, self.source.name, 0
        with self.source.opened() as file:
            for parsed in self._parser(file):
                batch = self._read(parsed)
                batch.X.index = pd.RangeIndex(n_rows + 1, n_rows + 1 + len(batch.y))
                n_rows += len(batch.y)
                if n_rows > PATIENCE:
                    columns.check()
                if len(batch.y):
                    yield batch
        if not n_rows:
            raise ValueError(f"{name} has no rows")
        columns.check()
        if unseen := columns.unseen_features():
            warnings.warn(f"{name} lacks the model's {listing(unseen)}", stacklevel=1)

    def _parser(self, file: IO[bytes]) -> Iterable[Parsed]:
        source, columns = self.source, self._columns
        if source.format in ("parquet", "pq"):
            return parquet.parse(file, source, columns)
        if source.format in ("jsonl", "ndjson", "json"):
            return json_lines.parse(source.lines(file), source, columns)
        parser = arff.ArffParser if source.format == "arff" else DelimitedParser
        return parser(source.lines(file), source, columns, self.conventions, self._known)

    def _read(self, parsed: Parsed) -> Batch:
        frame, columns = parsed.frame, self._columns
        unused = {columns.target, *self.conventions.drop}
        if self._to_predict and self.conventions.target not in columns.features:
            unused.add(self.conventions.target)
        if self._to_predict and not self._known.takes_any_column:
            unused.update(name for name in frame.columns if name not in columns.features)
        X = self._features.read(frame.drop(columns=list(unused & set(frame.columns))))
        if columns.target in frame.columns:
            y = self._labels.read(frame[columns.target])  # Features may show the decimal mark.
        else:
            y = categorical([None], np.zeros(len(frame), np.int64))
        X = X.rename(columns=columns.features)
        batch = Batch(X, y, sorted(columns.nominal), parsed.weights, parsed.sparse)
        if self._to_predict or parsed.sparse is not None or not y.isna().any():
            return batch
        return batch.take(~_empty_rows(frame.drop(columns=columns.target, errors="ignore"), y))

    def _unless_continuous(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """Refuse a continuous target. A file's rows are held back while that is in doubt."""
        labels: list[Any] = []
        held: list[Batch] = []
        for batch in batches:
            labels += list(batch.y.dropna()[: target.FIRST_LABELS - len(labels)])
            held.append(batch)
            if len(labels) == target.FIRST_LABELS:
                break
            may_hold = not self.source.is_pipe and batch.X.index[-1] <= PATIENCE
            if not (may_hold and self._is_continuous(labels)):
                yield from held
                held = []
        if self._is_continuous(labels):
            raise ValueError(
                f"the target {self._columns.target!r} looks continuous: its first {len(labels):,} "
                f"labels hold {len(set(labels)):,} different values, and only classes can be "
                "learned. If these are classes, pass --task classification"
            )
        yield from held
        yield from batches

    def _is_continuous(self, labels: list[Any]) -> bool:
        return self._columns.target not in self._columns.declared and target.is_continuous(labels)


def _empty_rows(frame: pd.DataFrame, y: Any) -> Any:
    """A mask of the rows with no label and no value, such as a spreadsheet's bare separators."""
    empty = y.isna()
    for _, column in frame.items():
        if empty.any():
            empty[empty] = [is_missing(value) for value in column[empty]]
    return empty
