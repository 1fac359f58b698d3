"""Writes users' values into a block. Dicts, frames and sparse matrices all come through here."""

import math
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from streamsel.rows import containers, text
from streamsel.rows.block import Floats, Integers, Row
from streamsel.rows.categories import (
    AMBIGUOUS,
    OWN_CODES,
    TEXT_CODES,
    shared_code,
    spelling,
    stable_hash,
)
from streamsel.rows.encoder import Encoder, Need, Unseen
from streamsel.rows.numbers import clipped
from streamsel.rows.plain import PlainReader
from streamsel.rows.sparse import SparseRows
from streamsel.rows.terms import Terms
from streamsel.rows.values import Hints, Kind, read_value

_WHOLE_ROW_HINTS = Hints(text=[text.WHOLE_ROW])


class VectorColumns(NamedTuple):
    """The positions in a vector that have a column, their columns, and the other positions."""

    placed: Integers
    columns: Integers
    unplaced: list[int]


class BlockWriter:
    """Writes rows under the encoder's present columns, and changes nothing in the encoder.

    Attributes
    ----------
    values
        The dense part.
    row
        The row that is being written.
    unseen
        What the values written so far need the encoder to register. Callers clear it.
    met_container
        Whether a value was one that its owner can change in place.
    """

    def __init__(self, encoder: Encoder, n_rows: int) -> None:
        self.encoder, self.plain, self.terms = encoder, PlainReader(encoder), Terms()
        self.values = np.full((n_rows, len(encoder.schema.features)), np.nan)
        self.row = 0
        self.unseen: list[Unseen] = []
        self.met_container = False
        self._hints = encoder.hints
        self._string: str | None = None
        self._text_seeds: dict[Hashable, int] = {}
        self._vectors: dict[Hashable, VectorColumns] = {}

    def hold(self, x: Row) -> None:
        """Take a dict or a string as the row to write."""
        held = self.plain.held
        held.clear()
        self._string = None
        if type(x) is dict or type(x) is frozendict:
            held.update(x)
        elif isinstance(x, str):
            self._string = x
        else:
            held.update(as_mapping(x))

    def holds(self, x: Row) -> bool:
        """Whether `x` has the very objects of the held row."""
        return self.plain.holds(x) if self._string is None else x is self._string

    def write_held(self, dense: Floats) -> None:
        """Write the held row. `dense` is `values[row]`, which callers may keep at hand."""
        plain = self.plain
        plain.read_row(dense)
        for feature in plain.left:
            self.write(feature, plain.held[feature])
        if self._string is not None:
            self.write(text.WHOLE_ROW, self._string, _WHOLE_ROW_HINTS)

    def write(self, feature: Hashable, value: Any, hints: Hints | None = None) -> None:
        """Write any value of a feature."""
        hints = hints or self._hints
        if (type(value) is float or type(value) is int) and feature not in hints.nominal:
            return self.write_number(feature, feature, clipped(value))
        if type(value) is not str and containers.is_container(value):
            self.met_container = True
        for name, kind, content in read_value(feature, value, hints):
            _WRITERS[kind](self, feature, name, content)

    def write_number(self, feature: Hashable, name: Hashable, number: float) -> None:
        encoder = self.encoder
        if name in encoder.number_columns:
            self.values[self.row, encoder.number_columns[name]] = number
        elif math.isnan(number):
            pass
        elif not encoder.takes_any_feature:
            self.unseen.append(Unseen(Need.NUMBER_COLUMN, feature, name, number))
        elif number:
            self.terms.add(self.row, stable_hash(name), number)

    def finish(self, sparse: SparseRows | None = None) -> SparseRows | None:
        """Write the summary, and return the sparse part: in `sparse`, if that has the room."""
        schema = self.encoder.schema
        if not schema.sparse:
            return None
        if sparse is None or len(sparse.entries) < self.terms.size:
            # A buffer that is reused grows seldom, since each time its calls must be bound again.
            room = self.terms.size if sparse is None else 4 * self.terms.size
            sparse = SparseRows.empty(len(self.values), room)
        self.terms.write(sparse, self.values, schema.summary)
        return sparse

    def register(self) -> None:
        """Have the encoder make room for the present row."""
        dense, summary = self.values[self.row], self.encoder.schema.summary
        n_present = 0
        if self.encoder.changes_encoding(self.unseen):
            n_present = int(np.count_nonzero(~np.isnan(np.delete(dense, summary))))
        self.encoder.register(self.unseen, n_present)

    def _write_vector(self, feature: Hashable, name: Hashable, vector: Floats) -> None:
        layout = self._vectors.get(name)
        if layout is None or len(layout.placed) + len(layout.unplaced) != len(vector):
            known = self.encoder.number_columns
            found = np.array(
                [known.get(containers.item_name(name, k), -1) for k in range(len(vector))]
            )
            placed = np.flatnonzero(found >= 0)
            layout = VectorColumns(placed, found[placed], np.flatnonzero(found < 0).tolist())
            if len(placed):
                self._vectors[name] = layout
        self.values[self.row][layout.columns] = vector[layout.placed]
        for k in layout.unplaced:
            self.write_number(feature, containers.item_name(name, k), vector.item(k))

    def _write_tags(self, feature: Hashable, name: Hashable, tags: set[Hashable]) -> None:
        if self._takes_terms(feature, name):
            seed = stable_hash(name)
            for tag in tags:
                self.terms.add(self.row, stable_hash(tag, seed), 1.0)

    def _write_text(self, feature: Hashable, name: Hashable, value: str) -> None:
        if name in self._text_seeds:
            self.terms.add_text(self.row, self._text_seeds[name], value)
        elif name not in self.encoder.worded and not self.encoder.takes_any_feature:
            self.unseen.append(Unseen(Need.WORDS, feature, name))
        elif self._takes_terms(feature, name):
            seed = stable_hash(name)
            if name in self.encoder.worded:
                self._text_seeds[name] = seed
            self.terms.add_text(self.row, seed, value)

    def _write_category(self, feature: Hashable, name: Hashable, category: Hashable) -> None:
        encoder = self.encoder
        known = encoder.codes.get(name, {})
        is_text = isinstance(category, str) and self._is_text(feature, name, category, known)
        if category in known:
            code = known[category]
        elif name not in encoder.codes and encoder.takes_any_feature:
            self.terms.add(self.row, stable_hash(category, stable_hash(name)), 1.0)
            return
        elif is_text and (len(known) >= TEXT_CODES or len(str(category)) > text.LONGEST_CATEGORY):
            return
        else:
            code = self._new_code(feature, name, category, known)
        if name in encoder.codes:
            self.values[self.row, encoder.category_columns[name]] = code

    def _is_text(
        self, feature: Hashable, name: Hashable, value: str, known: dict[Hashable, int]
    ) -> bool:
        """Whether a string is free text. If so, its words are written, or noted as unseen."""
        encoder = self.encoder
        if name not in encoder.worded:
            if encoder.basic or value in known or name in encoder.nominal:
                return False
            if not text.is_free_text(value, len(known)):
                return False
            if name in encoder.codes:
                self.unseen.append(Unseen(Need.WORDS, feature, name))
        self._write_text(feature, name, value)
        return True

    def _new_code(
        self, feature: Hashable, name: Hashable, category: Hashable, known: dict[Hashable, int]
    ) -> int:
        """For a category that has none: that of one spelled alike, the next, or a shared one."""
        spellings = self.encoder.spellings.get(name, {})
        alike = AMBIGUOUS
        if spellings and isinstance(category, str):
            alike = spellings.get(spelling(category), AMBIGUOUS)
        if len(known) < OWN_CODES:
            need = Need.CODE if alike == AMBIGUOUS else Need.OWN_CODE
            self.unseen.append(Unseen(need, feature, name, category))
            return len(known) if alike == AMBIGUOUS else alike
        # Where known categories differ only in case, as short ids may, so do later ones.
        if alike != AMBIGUOUS and len(spellings) == len(known):
            return alike
        if self.encoder.schema.sparse and not self.encoder.basic:
            index = stable_hash(category, stable_hash(name))
            self.terms.add(self.row, index, 1.0, self.encoder.category_columns[name])
        elif not self.encoder.basic:
            self.unseen.append(Unseen(Need.IDS, feature, name))
        return shared_code(category)

    def _takes_terms(self, feature: Hashable, name: Hashable) -> bool:
        """Whether a feature's terms can be written. If not, that is noted as unseen."""
        encoder = self.encoder
        if encoder.takes_any_feature or (encoder.schema.summary and feature in encoder.inputs):
            return True
        self.unseen.append(Unseen(Need.TERMS, feature, name))
        return False


_WRITERS: dict[Kind, Any] = {
    Kind.NUMBER: BlockWriter.write_number,
    Kind.CATEGORY: BlockWriter._write_category,
    Kind.TEXT: BlockWriter._write_text,
    Kind.VECTOR: BlockWriter._write_vector,
    Kind.TAGS: BlockWriter._write_tags,
}


def as_mapping(x: Row) -> Mapping[Hashable, Any]:
    """A row as features and their values."""
    if isinstance(x, str):
        return {text.WHOLE_ROW: x}
    if not hasattr(x, "items"):
        raise TypeError(f"a row must be a dict of features or a string, not {type(x).__name__}")
    return dict(x.items())
