"""The features that leaves index their arrays by: one for each column and each common category."""

import numpy as np

from streamsel.compiling import Records, lean_kernel
from streamsel.rows import Floats, Integers
from streamsel.rows.categories import OWN_CODES
from streamsel.saving import BadState, array, saved

COLUMN = np.dtype(
    [
        ("feature", np.int64),  # The column's own.
        ("first_code", np.int64),  # Where its categories start in `FeatureMap.codes`.
        ("levels", np.int64),  # The room that they have there; 0 for numbers.
    ]
)
# Feature 0 belongs to no column: leaf models keep their intercepts or totals there.
NO_FEATURE = 0
# Later categories must come twice to get a feature, so that ids cost the leaves little.
TRUSTED_CODES = 32
# A code that several categories share must be seen this often, and in this share of the rows.
SHARED_SIGHTINGS, SHARED_FRACTION = 16, 0.01


@saved(columns=array(COLUMN, None), codes=array(np.int64, None), count=int)
class FeatureMap:
    """Numbers the features in the order that they are learned.

    Attributes
    ----------
    columns
        A `COLUMN` for each.
    codes
        Each category's feature; or, until it has one, minus the number of its sightings.
    """

    def __init__(self) -> None:
        self.columns = np.zeros(0, COLUMN)
        self.codes = np.zeros(0, np.int64)
        self.count = 1

    def _check_state(self) -> None:
        levels = self.columns["levels"]
        in_order = (levels >= 0) & (self.columns["first_code"] == levels.cumsum() - levels)
        if not in_order.all() or levels.sum() != len(self.codes):
            raise BadState("has codes that do not fit its columns")

    def reshape(self, levels: Integers) -> None:
        """Make room for new columns and codes."""
        old, known = self.columns, len(self.columns)
        if old["levels"].tobytes() == levels.tobytes():
            return
        self.columns = np.zeros(len(levels), COLUMN)
        self.columns[:known] = old
        self.columns["feature"][known:] = range(self.count, self.count + len(levels) - known)
        self.count += len(levels) - known
        self.columns["levels"] = levels
        self.columns["first_code"] = levels.cumsum() - levels
        moves = np.repeat(self.columns["first_code"][:known] - old["first_code"], old["levels"])
        codes = np.zeros(levels.sum(), np.int64)
        codes[np.arange(len(self.codes)) + moves] = self.codes
        self.codes = codes

    def is_category(self, column: int) -> bool:
        """Whether this column holds categories."""
        return bool(self.columns[column]["levels"])

    def admit(self, row: Floats, rows_seen: int) -> None:
        """Give a feature to each category of this row that has earned one."""
        for column in np.flatnonzero((self.columns["levels"] > 0) & ~np.isnan(row)).tolist():
            code = int(row[column])
            place = self.columns[column]["first_code"] + code
            if _has_earned_feature(code, self.codes[place], rows_seen):
                self.codes[place] = self.count
                self.count += 1


@lean_kernel
def _has_earned_feature(code: int, entry: int, rows_seen: int) -> bool:
    if code >= OWN_CODES:
        return -entry >= SHARED_SIGHTINGS + SHARED_FRACTION * rows_seen
    return entry < 0 or (entry == 0 and code < TRUSTED_CODES)


@lean_kernel
def find_features(
    row: Floats, columns: Records, codes: Integers, rows_seen: int, row_features: Integers
) -> bool:
    """Fill `row_features`, one for each value. Return whether a category has earned a new one."""
    earned = False
    for column in range(len(row)):
        if np.isnan(row[column]):
            row_features[column] = NO_FEATURE
        elif columns[column]["levels"] == 0:
            row_features[column] = columns[column]["feature"]
        else:
            code = int(row[column])
            entry = codes[columns[column]["first_code"] + code]
            row_features[column] = entry if entry > 0 else NO_FEATURE
            if entry <= 0 and _has_earned_feature(code, entry, rows_seen):
                earned = True
    return earned
