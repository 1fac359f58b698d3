"""One tenant's dealings with its prior."""

import dataclasses
from collections.abc import Hashable
from typing import Any

import numpy as np

from streamsel.priors.asking import is_regressor
from streamsel.priors.shared import Prior
from streamsel.rows import Block, Floats, Row
from streamsel.saving import dict_of, saved


@saved(
    prior=Prior | None,
    columns=dict_of(int),
    is_numeric=bool,
    replaces_rows=bool,
    _features=list,
    transient=("failure", "_last"),
)
class Advice:
    """Asks the prior about each row once, and packs the answer into a few bytes.

    Those stand in for the row in `Block.originals`, so the tenant need not keep its rows twice.
    They are empty if the prior failed.

    Attributes
    ----------
    prior
        None only in a file that was saved without it.
    columns
        The place of each of the prior's classes in an answer. It only grows, so old answers hold
        when the prior gains a class or is replaced.
    replaces_rows
        False if another candidate needs the rows themselves.
    failure
        Why the prior last failed.
    """

    def __init__(self, prior: Prior, is_numeric: bool) -> None:
        self.is_numeric = is_numeric
        self.check(prior)
        self.prior: Prior | None = prior
        self.columns = {label: k for k, label in enumerate(prior.asker.labels())}
        self.replaces_rows = True
        self._features: list[Hashable] = []  # Those of the first row, in its order.
        self._restore_transient()

    def _restore_transient(self) -> None:
        self.failure = "it gave no answer"
        self._last: tuple[Any, Row, list[bytes]] | None = None

    def check(self, prior: Prior) -> None:
        """Raise unless this can be the tenant's prior."""
        prior.asker.labels()
        if is_regressor(prior.model) != self.is_numeric:
            kind = "regressor" if self.is_numeric else "classifier"
            raise TypeError(f"prior must be a {kind}, and {type(prior.model).__name__} is not")

    def condense(self, block: Block) -> Block:
        """The block with answers in place of its rows, if nobody else needs those."""
        if not self.replaces_rows:
            return block
        originals: Any = self._packed(block)
        return dataclasses.replace(block, originals=originals)

    def read(self, block: Block) -> Floats:
        """The prior's answers, shape (rows, columns); NaN where it failed."""
        packed = self._packed(block)
        answers = np.zeros((len(packed), max(len(self.columns), 1)))
        for line, answer in zip(answers, packed):
            values = np.frombuffer(answer)
            line[: len(values)] = values
            if not answer:
                line[:] = np.nan
        return answers

    def _packed(self, block: Block) -> list[bytes]:
        rows: Any = block.originals
        if not rows or isinstance(rows[0], bytes):
            return list(rows or ())
        if len(rows) > 1:
            return self._ask(rows)
        if not (self._last and self._last[0] is rows and self._last[1] is rows[0]):
            self._last = rows, rows[0], self._ask(rows)
        return self._last[2]

    def _ask(self, rows: list[Row]) -> list[bytes]:
        assert self.prior is not None
        if not self._features and not isinstance(rows[0], str):
            self._features = list(rows[0])
        try:
            labels, values = self.prior.answer(rows, self._features)
        except Exception as error:  # It may be anybody's model, and the tenant can do without.
            if half := len(rows) // 2:
                return self._ask(rows[:half]) + self._ask(rows[half:])
            self.failure = f"{type(error).__name__}: {error}"
            return [b""]
        if self.is_numeric:
            return [line.tobytes() if np.isfinite(line[0]) else b"" for line in values]
        places = [self.columns.setdefault(label, len(self.columns)) for label in labels]
        answers = np.zeros((len(rows), max(len(self.columns), 1)))
        answers[:, places] = values
        return [line.tobytes() for line in answers]
