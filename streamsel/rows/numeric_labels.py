"""Labels that are numbers."""

import math
import numbers
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np

from streamsel.compiling import Booleans
from streamsel.rows.block import Floats, Integers
from streamsel.rows.numbers import LARGEST, clipped, is_missing, parse_number
from streamsel.rows.table import as_column
from streamsel.saving import saved


@saved()
class NumericLabels:
    """Stands in for `Labels`. It has nothing to register: each label is its own code."""

    # The one column of an answer.
    index = shown = frozendict(prediction=0)

    def find(self, label: Any) -> float:
        """Raise unless the label is a finite number, or spells one."""
        if label.__class__ is float and -LARGEST < label < LARGEST:
            return label
        if is_missing(label):
            raise ValueError(f"the target is missing ({label!r}); learn only labelled rows")
        if isinstance(label, str):
            is_finite = parse_number(label) is not None and math.isfinite(label := float(label))
        else:
            is_number = isinstance(label, numbers.Real | Decimal | np.bool)
            is_finite = (
                is_number and not isinstance(label, np.timedelta64) and abs(label) != math.inf
            )
        if not is_finite:
            raise ValueError(f"the target must be a finite number, not {label!r}")
        return clipped(label if isinstance(label, int) else float(label))

    index_of = find

    def label_of(self, code: float) -> float:
        return code

    def check(self, labels: Iterable[Any]) -> list[Any]:
        for label in labels:
            self.find(label)
        return []

    def check_declared(self, labels: Iterable[Any], argument: str) -> list[Any]:
        return self.check(labels)

    def read(self, y: Any, live: Booleans) -> tuple[Floats, dict[int, list[Any]]]:
        """Each live row's number, and no new classes."""
        column = as_column(y)
        if len(column) != len(live):
            raise ValueError(f"there are {len(live):,} rows but {len(column):,} labels")
        labels, unread = np.zeros(len(live)), live
        if isinstance(column, np.ndarray) and column.dtype.kind in "fiub":
            labels[live] = column[live]
            unread = ~(abs(labels) < LARGEST)
        labels[unread] = [self.find(label) for label in column[unread]]
        return labels, {}


def quantile_groups(labels: Floats, n_groups: int) -> Integers:
    """Numbers as classes of about equal size, from low to high. Equal numbers share one."""
    if not len(labels):
        return np.zeros(0, np.int64)
    ordered = np.sort(labels)
    return ordered[np.arange(1, n_groups) * len(labels) // n_groups].searchsorted(labels)
