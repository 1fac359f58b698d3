"""Predictions as CSV: row, label, prediction, and a probability column for any class."""

import csv
import itertools
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow.csv

from streamsel.cli.reading import Batch
from streamsel.cli.reading.known import classes_of
from streamsel.cli.reading.numbers import readings
from streamsel.rows import Floats
from streamsel.saving.atomic import atomic_write
from streamsel.scoring import predicted_classes
from streamsel.serving.explaining.explanation import Explanation

N_REASONS = 3


def to_columns(batch: Batch, answers: Floats, model: Any) -> dict[str, Any]:
    """The output for one batch of the model's answers."""
    if (classes := classes_of(model)) is None:
        labels = pyarrow.array(batch.y, from_pandas=True)
        return {"row": batch.X.index.to_numpy(), "label": labels, "prediction": answers[:, 0]}
    predicted = predicted_classes(model._weighed(answers))
    columns = {
        "row": batch.X.index.to_numpy(),
        "label": _texts([None, *batch.y.categories]).take(batch.y.codes.astype(int) + 1),
        "prediction": _texts([None, *classes]).take(predicted + 1),
    }
    return columns | {f"p_{label}": answers[:, k] for k, label in enumerate(classes)}


def to_reasons(explanations: list[Explanation]) -> dict[str, Any]:
    """Each row's strongest reasons, and their pushes. A row may have fewer."""
    rows = [[*why.reasons(N_REASONS).items(), *[(None, None)] * N_REASONS] for why in explanations]
    columns = {}
    for k in range(N_REASONS):
        columns[f"reason_{k + 1}"] = _texts([row[k][0] for row in rows])
        columns[f"push_{k + 1}"] = pyarrow.array([row[k][1] for row in rows], pyarrow.float32())
    return columns


def write(file: IO[bytes], columns: dict[str, Any], header: bool) -> None:
    """Append rows to an open file."""
    pyarrow.csv.write_csv(
        pyarrow.table(columns), file, pyarrow.csv.WriteOptions(include_header=header)
    )
    file.flush()


class GrowingFile:
    """The predictions of a run, whose classes may come late. It keeps its first `rows` rows."""

    def __init__(self, path: Path, rows: int) -> None:
        self._path, self._rows = path.resolve(), rows
        self._header: list[str] = []
        if rows and path.exists():
            self._rewrite([])

    def add(self, columns: dict[str, Any]) -> None:
        """Append a batch."""
        if self._header and (new := [name for name in columns if name not in self._header]):
            self._rewrite(new)
        # A resumed file may have a column for a class that came after the last save.
        zeros = np.zeros(len(columns["row"]))
        ordered = dict.fromkeys(self._header, zeros) | columns
        with self._path.open("ab" if self._header else "wb") as file:
            write(file, ordered, header=not self._header)
        self._header = list(ordered)
        self._rows += len(zeros)

    def _rewrite(self, new: list[str]) -> None:
        """Drop the rows after the last save, and add columns for classes that had no chance."""
        with (
            atomic_write(self._path, "w", encoding="utf-8", newline="") as target,
            self._path.open(encoding="utf-8", newline="") as source,  # Closed first, for Windows.
        ):
            rows, writer = csv.reader(source), csv.writer(target, lineterminator="\n")
            self._header = next(rows, []) + new
            writer.writerow(self._header)
            writer.writerows(row + ["0"] * len(new) for row in itertools.islice(rows, self._rows))


def _texts(labels: list[Any]) -> Any:
    return pyarrow.array(map(_as_text, labels), pyarrow.string())


def _as_text(label: Any) -> str | None:
    """A spreadsheet would run a cell such as =A1 as a formula, but not after an apostrophe."""
    if label is None:
        return None
    text = str(label)
    return f"'{text}" if text.startswith(tuple("=+-@\t\r")) and not readings(text) else text
