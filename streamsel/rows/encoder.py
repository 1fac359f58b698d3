"""What a model has learned of its inputs: columns, codes and classes, in order of arrival."""

import dataclasses
import enum
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from streamsel.rows.block import Schema
from streamsel.rows.categories import AMBIGUOUS, OWN_CODES, levels_for, spelling, stable_name
from streamsel.rows.labels import Labels
from streamsel.rows.numeric_labels import NumericLabels
from streamsel.rows.table import Table
from streamsel.rows.terms import SUMMARY_WIDTH
from streamsel.rows.values import Hints
from streamsel.saving import BadState, dict_of, saved

MAX_FEATURES = 4096
# Rows are sparse if, with more features than this, one that brings new ones holds less than a
# share of them all. Counts, as of words, are positive; other tables must be emptier to qualify.
ALWAYS_DENSE = 64
SPARSE_SHARE_IF_POSITIVE, SPARSE_SHARE = 1 / 3, 1 / 16


class Need(enum.Enum):
    """What the encoder lacks to write a value in full."""

    NUMBER_COLUMN = enum.auto()
    CODE = enum.auto()
    # A code for a category that is read as another one, spelled alike, until it is learned.
    OWN_CODE = enum.auto()
    WORDS = enum.auto()
    TERMS = enum.auto()
    IDS = enum.auto()


class Unseen(NamedTuple):
    """A value that cannot be written in full before it is registered.

    `feature` is the user's key, and `name` is that or one made from it.
    """

    need: Need
    feature: Hashable
    name: Hashable
    content: Any = None


@saved(
    labels=Labels | NumericLabels,
    nominal=dict,
    text=dict,
    max_features=float,
    basic=bool,
    takes_any_feature=bool,
    inputs=dict,
    worded=dict,
    number_columns=dict_of(int),
    category_columns=dict_of(int),
    codes=dict_of(dict_of(int)),
    spellings=dict_of(dict_of(int)),
    schema=Schema,
)
class Encoder:
    """Only `register` changes it, and only for a row that is learned.

    Parameters
    ----------
    classes
        Labels that are known in advance.
    nominal
        Features whose numbers are categories.
    text
        Features that hold free text.

    Attributes
    ----------
    inputs
        The user's features that have been learned, in order.
    takes_any_feature
        Whether rows were found to be sparse. A feature with no column is then a term.
    worded
        The features whose strings are split into words.
    spellings
        For each feature, the code of each category apart from case and spacing.
    basic
        Whether it reads as release 0.1.0 did: every string is a number or a category, a time is
        one number, and ids share codes.
    """

    def __init__(
        self,
        classes: Iterable[Any] | None = None,
        nominal: Iterable[Hashable] | None = None,
        text: Iterable[Hashable] | None = None,
    ) -> None:
        self.labels: Any = Labels(classes)
        self.nominal, self.text = _names(nominal), _names(text)
        if both := [name for name in self.text if name in self.nominal]:
            raise ValueError(f"the feature {both[0]!r} cannot be both nominal and text")
        self.max_features = MAX_FEATURES
        self.basic = self.takes_any_feature = False
        self.inputs: dict[Hashable, None] = {}
        self.worded = dict(self.text)
        self.number_columns: dict[Hashable, int] = {}
        self.category_columns: dict[Hashable, int] = {}
        self.codes: dict[Hashable, dict[Hashable, int]] = {}
        self.spellings: dict[Hashable, dict[str, int]] = {}
        self.schema = Schema((), np.zeros(0, np.int64), tuple(self.labels.index))

    def expect_numbers(self, loss: str) -> None:
        """Read labels as numbers, to be learned under "mae" or "rmse". Call it before any row."""
        self.labels = NumericLabels()
        self.schema = dataclasses.replace(self.schema, classes=tuple(self.labels.index), loss=loss)

    @property
    def hints(self) -> Hints:
        return Hints(self.nominal, self.text, calendar=not self.basic)

    def check_overlap(self, table: Table) -> None:
        """Refuse to predict a dense table that has none of the known features."""
        if not (table.is_dense and table.features and self.inputs) or self.takes_any_feature:
            return
        known = self.inputs, self.number_columns, self.codes
        if not any(feature in names for feature in table.features for names in known):
            raise ValueError(
                f"X has none of the model's features: its columns start with {table.features[:5]}, "
                f"and the model's with {list(self.inputs)[:5]}"
            )

    def changes_encoding(self, unseen: Sequence[Unseen]) -> bool:
        """Whether a row must be written again once these are registered.

        A new category of a known feature was already written with the code that it will get.
        """
        return any(one.need is not Need.CODE or one.name not in self.codes for one in unseen)

    def register(self, unseen: Sequence[Unseen], n_present: int) -> None:
        """Make room for what a row brought, beside `n_present` values that had a column."""
        if self.changes_encoding(unseen):
            self._add_features(unseen, n_present)
        for one in unseen:
            if one.need in (Need.CODE, Need.OWN_CODE) and one.name in self.codes:
                self._add_category(one.name, one.content)

    def add_classes(self, labels: Sequence[Any]) -> None:
        """Register labels that `labels.check` returned."""
        for label in labels:
            self.labels.add(label)
        if labels:
            self.schema = dataclasses.replace(self.schema, classes=tuple(self.labels.index))

    def _check_state(self) -> None:
        columns = [*self.number_columns.values(), *self.category_columns.values()]
        fit = sorted([*columns, *self.schema.summary]) == list(range(len(self.schema.features)))
        if not fit or self.codes.keys() != self.category_columns.keys():
            raise BadState("has columns that do not fit its schema")

    def _add_features(self, unseen: Sequence[Unseen], n_present: int) -> None:
        numbers = {one.name: one.content for one in unseen if one.need is Need.NUMBER_COLUMN}
        coded = {one.name for one in unseen if one.need is Need.CODE} - self.codes.keys()
        parts = [(name, False) for name in numbers] + [(name, True) for name in coded]
        if not self.takes_any_feature:
            positive = all(number > 0 for number in numbers.values())
            self.takes_any_feature = self._is_sparse(len(parts), n_present, positive)
        if not self.takes_any_feature:
            self._add_columns(sorted(parts, key=stable_key))
        for one in sorted(unseen, key=lambda one: stable_key((one.feature, False))):
            if not self.takes_any_feature:
                self.inputs[one.feature] = None
            if one.need is Need.WORDS and (one.name in self.codes or not self.takes_any_feature):
                self.worded[one.name] = None
        needs = {one.need for one in unseen}
        if self.takes_any_feature or needs & {Need.WORDS, Need.TERMS}:
            self._add_summary()
        elif Need.IDS in needs:
            self.schema = dataclasses.replace(self.schema, sparse=True)
        only_text = self.inputs.keys() <= self.worded.keys() and not self.takes_any_feature
        if only_text != self.schema.only_text:
            self.schema = dataclasses.replace(self.schema, only_text=only_text)

    def _is_sparse(self, n_new: int, n_present: int, positive: bool) -> bool:
        width = len(self.schema.features) - len(self.schema.summary) + n_new
        n_features = len({*self.number_columns, *self.codes}) if width > self.max_features else 0
        if max(n_features + n_new, len(self.inputs), len(self.worded)) > self.max_features:
            return True
        share = SPARSE_SHARE_IF_POSITIVE if positive else SPARSE_SHARE
        thin = width > ALWAYS_DENSE and n_present + n_new < share * width
        return thin and n_new > 0 and not self.basic

    def _add_columns(self, parts: list[tuple[Hashable, bool]]) -> None:
        for column, (name, is_category) in enumerate(parts, len(self.schema.features)):
            if is_category:
                self.category_columns[name], self.codes[name] = column, {}
            else:
                self.number_columns[name] = column
        levels = [levels_for(1) if is_category else 0 for _, is_category in parts]
        self._extend([name for name, _ in parts], levels)

    def _add_summary(self) -> None:
        if not self.schema.summary:
            width = len(self.schema.features)
            self._extend([f"<terms {k}>" for k in range(SUMMARY_WIDTH)], [0] * SUMMARY_WIDTH)
            summary = tuple(range(width, width + SUMMARY_WIDTH))
            self.schema = dataclasses.replace(self.schema, sparse=True, summary=summary)

    def _extend(self, names: list[Hashable], levels: list[int]) -> None:
        if names:
            features = *self.schema.features, *names
            all_levels = np.append(self.schema.levels, levels)
            self.schema = dataclasses.replace(self.schema, features=features, levels=all_levels)

    def _add_category(self, name: Hashable, category: Hashable) -> None:
        known = self.codes[name]
        if len(known) >= OWN_CODES or category in known:
            return
        known[category] = len(known)
        if isinstance(category, str) and not self.basic:
            spellings, spelled = self.spellings.setdefault(name, {}), spelling(category)
            spellings[spelled] = AMBIGUOUS if spelled in spellings else known[category]
        column = self.category_columns[name]
        if levels_for(len(known)) > self.schema.levels[column]:
            levels = self.schema.levels.copy()
            levels[column] = levels_for(len(known))
            self.schema = dataclasses.replace(self.schema, levels=levels)


def stable_key(part: tuple[Hashable, bool]) -> tuple[bool, Any, bool]:
    """An order of (name, is it a category) that depends on neither a dict nor the process."""
    name, is_category = part
    if isinstance(name, int | np.integer):
        return False, int(name), is_category
    return True, stable_name(name), is_category


def _names(given: Iterable[Hashable] | None) -> dict[Hashable, None]:
    return dict.fromkeys([given] if isinstance(given, str) else () if given is None else given)
