"""Where a leaf keeps what it knows: one cell for each column, and one for each common category."""

import numpy as np

from streamsel.compiling import lean_kernel
from streamsel.rows import Floats, Integers
from streamsel.rows.encoder import OWN_CODES

# Fields of `Cells.columns`. A numeric column has no levels.
CELL, FIRST_CODE, LEVELS = range(3)
# Cell 0 belongs to no column: leaf models keep their intercepts or totals there.
NO_CELL = 0
# Later categories must come twice to get a cell, so that ids cost the leaves little.
TRUSTED_CODES = 32
# A code that several categories share must be seen this often, and in this share of the rows.
SHARED_SIGHTINGS, SHARED_FRACTION = 16, 0.01


class Cells:
    """Numbers the cells in the order that they are learned.

    Attributes
    ----------
    columns
        Shape (columns, 3): the column's own cell, where its codes start in `codes`, and the
        room that they have there.
    codes
        Each category's cell; or, until it has one, minus the number of its sightings.
    """

    def __init__(self) -> None:
        self.columns = np.zeros((0, 3), np.int64)
        self.codes = np.zeros(0, np.int64)
        self.count = 1

    def reshape(self, levels: Integers) -> None:
        """Make room for new columns and codes."""
        old, known = self.columns, len(self.columns)
        if old[:, LEVELS].tobytes() == levels.tobytes():
            return
        self.columns = np.zeros((len(levels), 3), np.int64)
        self.columns[:known] = old
        self.columns[known:, CELL] = range(self.count, self.count + len(levels) - known)
        self.count += len(levels) - known
        self.columns[:, LEVELS] = levels
        self.columns[:, FIRST_CODE] = levels.cumsum() - levels
        moves = np.repeat(self.columns[:known, FIRST_CODE] - old[:, FIRST_CODE], old[:, LEVELS])
        codes = np.zeros(levels.sum(), np.int64)
        codes[np.arange(len(self.codes)) + moves] = self.codes
        self.codes = codes

    def is_category(self, column: int) -> bool:
        """Whether this column holds categories."""
        return bool(self.columns[column, LEVELS])

    def admit(self, row: Floats, rows_seen: int) -> None:
        """Give a cell to each category of this row that has earned one."""
        for column in np.flatnonzero((self.columns[:, LEVELS] > 0) & ~np.isnan(row)).tolist():
            code = int(row[column])
            place = self.columns[column, FIRST_CODE] + code
            if _has_earned_cell(code, self.codes[place], rows_seen):
                self.codes[place] = self.count
                self.count += 1


@lean_kernel
def _has_earned_cell(code: int, entry: int, rows_seen: int) -> bool:
    if code >= OWN_CODES:
        return -entry >= SHARED_SIGHTINGS + SHARED_FRACTION * rows_seen
    return entry < 0 or (entry == 0 and code < TRUSTED_CODES)


@lean_kernel
def find_cells(
    row: Floats, columns: Integers, codes: Integers, rows_seen: int, found: Integers
) -> bool:
    """Fill `found` with the cell of each value. Return whether a category has earned a new one."""
    earned = False
    for column in range(len(row)):
        if np.isnan(row[column]):
            found[column] = NO_CELL
        elif columns[column, LEVELS] == 0:
            found[column] = columns[column, CELL]
        else:
            code = int(row[column])
            entry = codes[columns[column, FIRST_CODE] + code]
            found[column] = entry if entry > 0 else NO_CELL
            if entry <= 0 and _has_earned_cell(code, entry, rows_seen):
                earned = True
    return earned
