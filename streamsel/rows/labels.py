"""Labels to class indices, and the checks on labels and weights."""

import copy
import datetime
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
lazy import pandas as pd

from streamsel.compiling import Booleans
from streamsel.rows.block import Floats, Integers
from streamsel.rows.numbers import is_missing, parse_number
from streamsel.rows.table import as_column, factorize
from streamsel.saving import dict_of, saved

MAX_CLASSES = 1024
# Weights are clipped to these, beyond which sums in single precision overflow or vanish.
LIGHTEST, HEAVIEST = 1e-15, 1e15


@saved(index=dict_of(int), shown=dict_of(int), declared=bool, _spellings=dict)
class Labels:
    """The classes declared or seen so far.

    Attributes
    ----------
    index
        The class index of each label.
    shown
        The same, in the order that users see: as declared, or else sorted if labels allow it.
    """

    def __init__(self, declared: Iterable[Any] | None = None) -> None:
        if isinstance(declared, str):
            raise TypeError(f"classes must be a list of labels, not the text {declared!r}")
        self.index: dict[Any, int] = {}
        self.shown: dict[Any, int] = {}
        self.declared = declared is not None
        self._spellings: dict[Any, Any] = {}
        for label in self.check(() if declared is None else declared):
            self.add(label)

    def check(self, labels: Iterable[Any]) -> list[Any]:
        """Return the classes that these labels bring, or raise if one cannot be a class.

        Unless classes were declared, a first label that is a bool brings both False and True.
        """
        new: dict[Any, None] = {}
        spellings = dict(self._spellings)
        for given in labels:
            if is_missing(given):
                raise ValueError(f"the label is missing ({given!r}); learn only labelled rows")
            label = _plain(given)
            try:
                if label in self.index or label in new:
                    continue
            except TypeError:
                raise TypeError(f"a label must be hashable, and {label!r} is not") from None
            twin = spellings.setdefault(spelling_of(label), label)
            if isinstance(twin, str) != isinstance(label, str):
                raise ValueError(
                    f"the label {label!r} looks like the class {twin!r} but has another type; "
                    "give all labels one type"
                )
            if twin is not label and isinstance(label, datetime.date):
                continue
            if isinstance(label, bool) and not (self.declared or self.index or new):
                new[label], label = None, not label
                spellings[label] = label
            new[label] = None
            if len(self.index) + len(new) > MAX_CLASSES:
                raise ValueError(
                    f"more than {MAX_CLASSES:,} classes: is the target continuous, or an id?"
                )
        return list(new)

    def find(self, label: Any) -> int | None:
        """The class of a label that is given just as it was registered."""
        try:
            return self.index.get(label)
        except TypeError:
            return None

    def label_of(self, code: int) -> Any:
        return next(itertools.islice(self.index, code, None))

    def check_declared(self, labels: Iterable[Any], argument: str) -> list[Any]:
        """As `check`, for labels in an argument, which must be among any declared classes."""
        new = self.check(labels)
        if new and self.declared:
            raise ValueError(f"{argument} names {new[0]!r}, which is not among the classes")
        return new

    def index_of(self, label: Any) -> int:
        """The class of a registered label, however it is given."""
        label = _plain(label)
        return self.index[label if label in self.index else self._spellings[spelling_of(label)]]

    def read(self, y: Any, live: Booleans) -> tuple[Integers, dict[int, list[Any]]]:
        """The class that each live row will have, and the new classes by the row that brings them.

        Nothing is registered.
        """
        positions, distinct = factorize(as_column(y))
        if len(positions) != len(live):
            raise ValueError(f"there are {len(live):,} rows but {len(positions):,} labels")
        firsts = _first_rows(positions, live)
        new = self.check(distinct[position] for position in firsts)
        future = self._copy() if new else self
        for label in new:
            future.add(label)
        indices = np.zeros(len(distinct), np.int64)
        indices[list(firsts)] = [future.index_of(distinct[position]) for position in firsts]
        class_rows = _first_rows(indices[positions], live) if new else {}
        classes_at: dict[int, list[Any]] = {}
        for k, label in enumerate(new):
            # The second of two bools comes with the first.
            comes_along = k == 1 and not (self.declared or self.index) and isinstance(new[0], bool)
            row = class_rows[0 if comes_along else len(self.index) + k]
            classes_at.setdefault(row, []).append(label)
        return indices[positions], classes_at

    def add(self, label: Any) -> None:
        """Register a label that `check` returned."""
        self.index[label] = len(self.index)
        self._spellings.setdefault(spelling_of(label), label)
        sortable = all(isinstance(known, str) for known in self.index) or all(
            isinstance(known, int | float) for known in self.index
        )
        in_order = sortable and not self.declared
        self.shown = dict(sorted(self.index.items()) if in_order else self.index.items())

    def _copy(self) -> Labels:
        twin = copy.copy(self)
        twin.index, twin._spellings = dict(self.index), dict(self._spellings)
        return twin


def _plain(label: Any) -> Any:
    """A NumPy scalar as the Python or pandas value that it stands for."""
    if isinstance(label, np.datetime64):
        return pd.Timestamp(label)
    if isinstance(label, np.timedelta64):
        return pd.Timedelta(label)
    return label.item() if isinstance(label, np.number | np.bool | np.str_) else label


def spelling_of(label: Any) -> Any:
    """What a label has in common with the text that spells it, and a date with its midnight."""
    if isinstance(label, str):
        number = parse_number(label)
        return {"True": True, "False": False}.get(label, label) if number is None else number
    if type(label) is datetime.date:
        return datetime.datetime.combine(label, datetime.time())
    return label


def _first_rows(positions: Integers, live: Booleans) -> dict[int, int]:
    """The first live row that holds each position, in the order of those rows."""
    firsts = np.full(positions.max(initial=0) + 1, len(positions))
    rows = np.flatnonzero(live)
    np.minimum.at(firsts, positions[rows], rows)
    found = np.argsort(firsts)[: np.count_nonzero(firsts < len(positions))]
    return dict(zip(found.tolist(), firsts[found].tolist()))


def read_weights(weights: Any, n_rows: int) -> Floats:
    """Return one weight per row, from a number or a sequence, or raise."""
    given = np.asarray(1.0 if weights is None else weights, dtype=np.float64)
    if given.ndim and given.shape != (n_rows,):
        raise ValueError(f"there are {n_rows:,} rows but {given.size:,} weights")
    bad = ~(np.isfinite(given) & (given >= 0))
    if bad.any():
        raise ValueError(f"a weight must be finite and not negative, not {given[bad].flat[0]}")
    return np.full(n_rows, np.where(given > 0, given.clip(LIGHTEST, HEAVIEST), 0.0))
