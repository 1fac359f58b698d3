"""A row as the parts that its user would name: features, words and tags."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from streamsel.compiling import Booleans, Indices, Integers
from streamsel.rows import Encoder, Row, containers, text
from streamsel.rows.writer import BlockWriter, as_mapping

# In place of a part's position: it is always the row's own.
FIXED = -1


class Part(NamedTuple):
    """A whole feature, or one `word` or tag of it."""

    feature: Hashable
    word: Hashable = None

    def name(self, alone: bool) -> Hashable:
        """`alone`: there is no other feature that a word might come from."""
        if self.word is None:
            return self.feature
        return self.word if alone else f"{self.feature}: {self.word}"


class Words(NamedTuple):
    """A text, and the part that each character belongs to."""

    points: Indices
    parts: Integers

    def keeping(self, held: Booleans) -> str:
        kept = np.where(held[self.parts], self.points, ord(" ")).astype(np.uint32, copy=False)
        value = kept.tobytes().decode("utf-32-le", "surrogatepass")
        return "" if value.isspace() else value


class Tags(NamedTuple):
    """The part that each tag is."""

    parts: dict[Hashable, int]

    def keeping(self, held: Booleans) -> list[Hashable]:
        return [tag for tag, part in self.parts.items() if held[part]]


class RowParts:
    """Splits a row. A feature that the model has columns for is a part even where it is missing.

    Attributes
    ----------
    parts
        All of them. A mask of those that are held has one more item, which is true, for FIXED.
    whole
        The position of each feature that is one part.
    split
        The features that are split into words or tags.
    with_terms
        The whole features that add to the sparse part.
    column_parts
        The part that each column belongs to.
    rewritten
        The columns that depend on the sparse part or on words.
    """

    def __init__(self, x: Row, encoder: Encoder) -> None:
        self.is_string, self.values = isinstance(x, str), as_mapping(x)
        self.parts: list[Part] = []
        self.whole: dict[Hashable, int] = {}
        self.split: dict[Hashable, Words | Tags] = {}
        for feature, value in self.values.items():
            if type(value) is float:
                self.whole[feature] = self._add(feature)
            elif self.is_string or _is_text(feature, value, encoder):
                self.split[feature] = self._add_words(feature, value)
            elif tags := _as_tags(feature, value, encoder):
                self.split[feature] = Tags({tag: self._add(feature, tag) for tag in tags})
            else:
                self.whole[feature] = self._add(feature)
        schema, owners = encoder.schema, column_owners(encoder)
        self.rewritten = [*schema.summary]
        for column, owner in owners.items():
            if owner in self.split or schema.features[column] in encoder.worded:
                self.rewritten.append(column)
            elif owner not in self.whole and not encoder.takes_any_feature:
                self.whole[owner] = self._add(owner)
        self.column_parts = np.full(len(schema.features), FIXED)
        self.column_parts[list(owners)] = [self.whole.get(one, FIXED) for one in owners.values()]
        self.with_terms = self._find_terms(encoder) if schema.summary else []

    @property
    def n_characters(self) -> int:
        return sum(len(one.points) for one in self.split.values() if isinstance(one, Words))

    def _add(self, feature: Hashable, word: Hashable = None) -> int:
        self.parts.append(Part(feature, word))
        return len(self.parts) - 1

    def _add_words(self, feature: Hashable, value: str) -> Words:
        """All uses of a word are one part."""
        points = text.code_points(value)
        parts, known = np.full(len(points), FIXED), dict[str, int]()
        for start, stop in text.word_spans(points):
            word = text.folded(value[start:stop])
            if word not in known:
                known[word] = self._add(feature, word)
            parts[start:stop] = known[word]
        return Words(points, parts)

    def _find_terms(self, encoder: Encoder) -> list[Hashable]:
        writer, found = BlockWriter(encoder, n_rows=1), []
        for feature, value in self.values.items():
            if feature in self.whole:
                writer.terms.clear()
                writer.write(feature, value)
                found += [feature] if writer.terms.size else []
        return found


def column_owners(encoder: Encoder) -> dict[int, Hashable]:
    """The user's feature behind each column but the summary's: "sent" for "sent.hour"."""
    inputs, columns = encoder.inputs, (encoder.number_columns, encoder.category_columns)
    return {
        column: name if name in inputs else _owner(name, inputs)
        for named in columns
        for name, column in named.items()
    }


def _owner(name: Hashable, inputs: Mapping[Hashable, None]) -> Hashable:
    stem = str(name)
    while (end := max(stem.rfind("."), stem.rfind("["))) >= 0:
        if (stem := stem[:end]) in inputs:
            return stem
    unusual = (one for one in inputs if not isinstance(one, str))
    return next((one for one in unusual if str(name).startswith((f"{one}.", f"{one}["))), name)


def _is_text(feature: Hashable, value: Any, encoder: Encoder) -> bool:
    if not isinstance(value, str) or feature in encoder.nominal:
        return False
    if feature in encoder.worded:
        return True
    return feature not in encoder.codes and text.is_free_text(value, n_categories=0)


def _as_tags(feature: Hashable, value: Any, encoder: Encoder) -> list[Hashable]:
    if not containers.is_container(value) or isinstance(value, Mapping) or feature in encoder.text:
        return []
    items = np.atleast_1d(value) if hasattr(value, "__array__") else value
    if feature not in encoder.nominal and containers.as_vector(items) is not None:
        return []
    return sorted(containers.as_tags(items) or (), key=str)
