"""How a file is read: what a saved model remembers, so that new files are read the same way."""

from argparse import Namespace
from dataclasses import dataclass, field, replace
from typing import Any

from streamsel.cli.options import MISSING

_MARKS = {"point": ".", "comma": ","}
_ORDERS = {"day-first": "day", "month-first": "month"}


@dataclass
class Spelling:
    """Which of two spellings each column uses: a decimal mark, or the first part of a date.

    An option decides first, then the file, and then the files that the model has learned.

    Attributes
    ----------
    option
        What the command line says, if anything.
    remembered, usual
        What earlier files used in each column, and in the others.
    shown
        What this file has shown.
    is_shared
        Whether one column of this file speaks for the others.
    """

    remembered: dict[str, str] = field(default_factory=dict)
    usual: str | None = None
    option: str | None = None
    shown: dict[str, str] = field(default_factory=dict)
    is_shared: bool = True

    def of(self, column: str = "") -> str | None:
        """The spelling of a column or of the whole file, if anything settles it."""
        if settled := self.option or self.shown.get(column):
            return settled
        if self._agrees_with_earlier_files():
            return self.remembered.get(column) or self._unanimous() or self.usual
        return self._unanimous()

    def to_state(self) -> dict[str, Any]:
        """What a later file should start from."""
        if self.option:
            return {"remembered": {}, "usual": self.option}
        earlier = self.remembered if self._agrees_with_earlier_files() else {}
        return {"remembered": earlier | self.shown, "usual": self.of()}

    def _agrees_with_earlier_files(self) -> bool:
        if not (self.remembered or self.usual):
            return False
        return all(
            self.remembered.get(name, self.usual) in (spelling, None)
            for name, spelling in self.shown.items()
        )

    def _unanimous(self) -> str | None:
        spellings = set(self.shown.values()) if self.is_shared else set()
        return spellings.pop() if len(spellings) == 1 else None


@dataclass
class Conventions:
    """The reading options, and what the file has shown of itself so far.

    Attributes
    ----------
    missing
        The spellings of a missing value, or None for the usual ones.
    header
        Whether a CSV file has one; None if nobody has said so.
    numbered
        The columns' names in a file without a header.
    text
        The columns that are declared or found to hold free text.
    dates
        The columns that have held nothing but dates.
    is_sparse
        Whether ARFF rows are passed on without their zeros.
    """

    target: str | None = None
    drop: list[str] = field(default_factory=list)
    missing: list[str] | None = None
    label_case: str | None = None
    header: bool | None = None
    numbered: list[str] = field(default_factory=list)
    text: list[str] = field(default_factory=list)
    dates: list[str] = field(default_factory=list)
    is_sparse: bool = False
    decimal_mark: Spelling = field(default_factory=Spelling)
    date_order: Spelling = field(default_factory=Spelling)

    @property
    def missing_spellings(self) -> frozenset[str]:
        """Every text that stands for a missing value."""
        return frozenset(["", *(MISSING if self.missing is None else self.missing)])

    def with_options(self, options: Namespace) -> Conventions:
        """The conventions for a new file: these, except where an option says otherwise."""
        return replace(
            self,
            target=options.target or self.target,
            drop=sorted({*self.drop, *options.drop} - {options.target}),
            missing=self.missing if options.missing is None else options.missing,
            label_case=options.label_case or self.label_case,
            header=self.header if options.header is None else options.header,
            text=sorted({*self.text, *options.text}),
            decimal_mark=Spelling(
                **self.decimal_mark.to_state(), option=_MARKS.get(options.decimal), is_shared=False
            ),
            date_order=Spelling(**self.date_order.to_state(), option=_ORDERS.get(options.dates)),
        )

    def to_state(self) -> dict[str, Any]:
        """Plain values, to save beside the model."""
        return vars(self) | {
            "decimal_mark": self.decimal_mark.to_state(),
            "date_order": self.date_order.to_state(),
        }

    @classmethod
    def from_notes(cls, notes: Any) -> Conventions | None:
        """Those saved beside a model, if a run saved it."""
        if not isinstance(notes, dict) or "run" not in notes:
            return None
        if "reading" not in notes:  # It is from 0.1.0.
            return cls(drop=notes["options"]["drop"])
        state = notes["reading"]
        spellings = {name: Spelling(**state[name]) for name in ("decimal_mark", "date_order")}
        return cls(**state | spellings)
