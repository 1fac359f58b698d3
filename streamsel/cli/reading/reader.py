"""A file as features and labels, in batches or whole."""

import itertools
import warnings
from argparse import Namespace
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd

from streamsel.cli.options import CLASSIFICATION, REGRESSION
from streamsel.cli.reading import target
from streamsel.cli.reading.batch import Batch, Parsed
from streamsel.cli.reading.columns import Columns, listing
from streamsel.cli.reading.conventions import Conventions
from streamsel.cli.reading.delimited import DelimitedParser
from streamsel.cli.reading.features import FeatureReader
from streamsel.cli.reading.known import Known
from streamsel.cli.reading.labels import LabelReader, as_numbers
from streamsel.cli.reading.source import Source
from streamsel.rows.numbers import is_missing
lazy from streamsel.cli.reading import arff, json_lines, parquet

# JSON Lines has no header, so a column counts as absent only after this many rows without it.
# Nor are more rows held back for labels that would show whether the target is continuous.
PATIENCE = 100_000


class _Unlabelled(NamedTuple):
    """A batch whose `y` is still the column as it was parsed, and all of its records."""

    batch: Batch
    frame: pd.DataFrame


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
    task
        Classification or regression. It is known by the first batch.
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
        self.task = target.given_task(options, known.task)

    def __iter__(self) -> Iterator[Batch]:
        pieces = self._pieces() if self.task else self._choosing_task(self._pieces())
        n_rows = 0
        for piece in pieces:
            batch = self._with_labels(piece, n_rows + 1)
            n_rows += len(batch.y)
            if len(batch.y):
                yield batch
        if not n_rows:
            raise ValueError(f"{self.source.name} has no rows")

    def whole(self) -> Batch:
        """All rows at once."""
        return Batch.concatenate(list(self))

    def _pieces(self) -> Iterator[_Unlabelled]:
        columns, n_rows = self._columns, 0
        with self.source.opened() as file:
            for parsed in self._parser(file):
                piece = _Unlabelled(self._read(parsed), parsed.frame)
                n_rows += len(parsed.frame)
                if n_rows > PATIENCE:
                    columns.check()
                yield piece
        if n_rows:
            columns.check()
            if unseen := columns.unseen_features():
                warnings.warn(
                    f"{self.source.name} lacks the model's {listing(unseen)}", stacklevel=1
                )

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
        y = frame.get(columns.target, pd.Series(np.nan, frame.index, name=columns.target))
        X = X.rename(columns=columns.features)
        return Batch(X, y, sorted(columns.nominal), parsed.weights, parsed.sparse)

    def _with_labels(self, piece: _Unlabelled, first_row: int) -> Batch:
        """After the features, which may show the decimal mark."""
        batch, frame = piece
        if self.task == REGRESSION:
            self._columns.has_numeric_target = True
            column = self._features.read(batch.y.to_frame()).iloc[:, 0]
            y = as_numbers(column.set_axis(range(first_row, first_row + len(column))))
        else:
            y = self._labels.read(batch.y)
        batch = batch._replace(y=y)
        if not self._to_predict and batch.sparse is None and pd.isna(y).any():
            features = frame.drop(columns=self._columns.target, errors="ignore")
            batch = batch.take(~_empty_rows(features, y))
        batch.X.index = pd.RangeIndex(first_row, first_row + len(batch.y))
        return batch

    def _choosing_task(self, pieces: Iterator[_Unlabelled]) -> Iterator[_Unlabelled]:
        """Hold the rows back while the task is in doubt."""
        labels: list[str] = []
        held, n_rows = [], 0
        for piece in pieces:
            held.append(piece)
            labels += self._label_texts(piece, target.FIRST_LABELS - len(labels))
            n_rows += len(piece.frame)
            if n_rows > PATIENCE or not target.is_in_doubt(labels, self.source.is_pipe):
                break
        self.task = REGRESSION if self._is_continuous(labels) else CLASSIFICATION
        yield from held
        for piece in pieces:
            if self.task == CLASSIFICATION and len(labels) < target.FIRST_LABELS:
                labels += self._label_texts(piece, target.FIRST_LABELS - len(labels))
                if len(labels) == target.FIRST_LABELS:
                    self._check_classes(labels)
            yield piece
        if self.task == CLASSIFICATION:
            self._check_classes(labels)

    def _label_texts(self, piece: _Unlabelled, count: int) -> list[str]:
        missing = self._columns.missing_in(str(self._columns.target))
        texts = (str(value).strip() for value in piece.batch.y if not is_missing(value))
        return list(itertools.islice((text for text in texts if text not in missing), count))

    def _is_continuous(self, labels: list[str]) -> bool:
        is_declared = self._columns.target in {*self._columns.declared, *self._columns.nominal}
        return not is_declared and target.is_continuous(labels)

    def _check_classes(self, labels: list[str]) -> None:
        if self._is_continuous(labels):
            raise ValueError(
                f"the target {self._columns.target!r} began like classes, but its first "
                f"{len(labels):,} labels hold {len(set(labels)):,} different numbers: pass "
                "--task regression, or --task classification"
            )


def _empty_rows(frame: pd.DataFrame, y: Any) -> Any:
    """A mask of the rows with no label and no value, such as a spreadsheet's bare separators."""
    empty = pd.isna(y)
    for _, column in frame.items():
        if empty.any():
            empty[empty] = [is_missing(value) for value in column[empty]]
    return empty
