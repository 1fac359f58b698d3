"""Labels to class indices, and the checks on labels and weights."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from streamsel.rows.block import Floats
from streamsel.rows.values import is_missing, read_value

MAX_CLASSES = 1024
# Weights are clipped to these, beyond which sums in single precision overflow or vanish.
LIGHTEST, HEAVIEST = 1e-15, 1e15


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
        """Return the new ones among these labels, or raise if one cannot be a class."""
        new: dict[Any, None] = {}
        spellings = dict(self._spellings)
        for label in labels:
            if is_missing(label):
                raise ValueError(f"the label is missing ({label!r}); learn only labelled rows")
            try:
                if label in self.index or label in new:
                    continue
            except TypeError:
                raise TypeError(f"a label must be hashable, and {label!r} is not") from None
            label = label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label
            twin = spellings.setdefault(_spelling(label), label)
            if isinstance(twin, str) != isinstance(label, str):
                raise ValueError(
                    f"the label {label!r} looks like the class {twin!r} but has another type; "
                    "give all labels one type"
                )
            new[label] = None
            if len(self.index) + len(new) > MAX_CLASSES:
                raise ValueError(
                    f"more than {MAX_CLASSES:,} classes: is the target continuous, or an id?"
                )
        return list(new)

    def add(self, label: Any) -> None:
        """Register a label that `check` returned."""
        self.index[label] = len(self.index)
        self._spellings.setdefault(_spelling(label), label)
        sortable = all(isinstance(known, str) for known in self.index) or all(
            isinstance(known, int | float) for known in self.index
        )
        in_order = sortable and not self.declared
        self.shown = dict(sorted(self.index.items()) if in_order else self.index.items())


def _spelling(label: Any) -> Any:
    """What a label and the text that spells it have in common."""
    if isinstance(label, str):
        number, _ = read_value("label", label, nominal=False)
        return number if number == number else {"True": True, "False": False}.get(label, label)
    return label


def read_weights(weights: Any, n_rows: int) -> Floats:
    """Return one weight per row, from a number or a sequence, or raise."""
    given = np.asarray(1.0 if weights is None else weights, dtype=np.float64)
    if given.ndim and given.shape != (n_rows,):
        raise ValueError(f"there are {n_rows:,} rows but {given.size:,} weights")
    bad = ~(np.isfinite(given) & (given >= 0))
    if bad.any():
        raise ValueError(f"a weight must be finite and not negative, not {given[bad].flat[0]}")
    return np.full(n_rows, np.where(given > 0, given.clip(LIGHTEST, HEAVIEST), 0.0))
