"""What is kept of a served prediction, to score it when its label comes."""

from typing import NamedTuple

import numpy as np

from streamsel.compiling import Integers, Reals
from streamsel.saving import array, optional, record
from streamsel.selection.class_target import IMPOSSIBLE, N_CONTEXT, UNKNOWN

# Of a wider answer, only this many likeliest classes are kept, and the mean of the others.
KEPT_COLUMNS = 32


class Evidence(NamedTuple):
    """Each candidate's answer, the context, and the pool's answer, after `asked_at` examples.

    Attributes
    ----------
    columns
        If some columns were merged, the places of those that were not, and then the whole width.
    """

    asked_at: int
    lines: Reals
    columns: Integers | None = None

    @classmethod
    def of(cls, asked_at: int, lines: Reals) -> Evidence:
        width = lines.shape[1]
        if width <= KEPT_COLUMNS + 1:
            return cls(asked_at, lines.copy())
        kept = np.argpartition(lines[-1], -KEPT_COLUMNS)[-KEPT_COLUMNS:]
        others = (lines.sum(axis=1) - lines[:, kept].sum(axis=1)) / (width - KEPT_COLUMNS)
        others[UNKNOWN - N_CONTEXT - 1] = 0
        merged = np.column_stack([lines[:, kept], others]).astype(np.float32)
        return cls(asked_at, merged, np.append(kept, width))

    @classmethod
    def none(cls) -> Evidence:
        """That of a model that knows no class yet."""
        return cls(0, np.zeros((1, 0), np.float32))

    def restore(self, lines: Reals) -> None:
        """Fill lines of today's width. Classes that have come since had no chance."""
        width = self.lines.shape[1] if self.columns is None else self.columns[-1]
        if width < lines.shape[1]:
            lines[:] = 0
            lines[UNKNOWN - N_CONTEXT - 1] = IMPOSSIBLE
        if self.columns is None:
            lines[:, :width] = self.lines
        else:
            lines[:, :width] = self.lines[:, -1:]
            lines[:, self.columns[:-1]] = self.lines[:, :-1]


SAVED_EVIDENCE = record(
    Evidence,
    asked_at=int,
    lines=array((np.float32, np.float64), None, None),
    columns=optional(array(np.int64, None)),
)
