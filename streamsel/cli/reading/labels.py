"""What the values in the target's column mean: a class, a number, or no label."""

import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from streamsel.cli.reading.batch import categorical
from streamsel.cli.reading.columns import Columns
from streamsel.cli.reading.conventions import Conventions
from streamsel.cli.reading.known import Known
from streamsel.cli.reading.spelling import canonical
from streamsel.rows import Floats
from streamsel.rows.numbers import is_missing
from streamsel.rows.table import as_column, factorize


class LabelReader:
    """Reads one file's labels, and matches them to the earlier ones and to a saved model's."""

    def __init__(self, conventions: Conventions, columns: Columns, known: Known) -> None:
        self._conventions, self._columns = conventions, columns
        self._labels = dict(known.labels)
        self._first_spellings = {_loosely(text): text for text in self._labels}

    def read(self, series: pd.Series) -> Any:
        """Each row's label, as a `pd.Categorical`."""
        positions, values = factorize(as_column(series))
        name, mark = str(series.name), self._conventions.decimal_mark.of()
        missing, is_declared = self._columns.missing_in(name), name in self._columns.declared
        labels = []
        for value in values:
            text = "" if is_missing(value) else canonical(value, mark)
            if text not in self._labels and text not in missing:
                self._labels[text] = text if is_declared else self._new_label(text)
            labels.append(self._labels.get(text))
        return categorical(labels, positions)

    def _new_label(self, text: str) -> Any:
        twin = self._first_spellings.setdefault(_loosely(text), text)
        if twin != text and self._conventions.label_case is None:
            raise ValueError(
                f"the labels {twin!r} and {text!r} differ only in letter case or a full stop: "
                "pass --label-case merge if they are one class, or --label-case keep"
            )
        return self._labels.get(twin, text) if self._conventions.label_case == "merge" else text


def as_numbers(column: pd.Series) -> Floats:
    """A target that has been read as a feature is. Its index holds the rows' numbers."""
    numbers = pd.to_numeric(
        column if column.dtype.kind in "fiub" else column.astype(object), "coerce"
    )
    values: Floats = numbers.to_numpy(np.float64, na_value=np.nan)
    is_bad = column.notna().to_numpy() & ~np.isfinite(values)
    if is_bad.any():
        first = is_bad.argmax()
        raise ValueError(
            f"the target {column.name!r} holds {str(column.iloc[first])!r} in row "
            f"{column.index[first]:,}, which is not a finite number: list it in --missing if it "
            "means no label, or pass --task classification"
        )
    return values


def _loosely(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".")
