"""Features to columns and categories to codes, in the order that they are learned."""

import copy
import itertools
import math
import zlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from streamsel.rows.block import Block, Floats, Integers, Schema
from streamsel.rows.labels import Labels
from streamsel.rows.table import Categories, Table, as_column, factorize
from streamsel.rows.values import LARGEST, read_value

MAX_FEATURES = 4096
# A feature's first categories get a code each. Later ones, such as ids, share as many again.
OWN_CODES = 512
# Batches are encoded this many values at a time, which keeps a block in the processor's cache.
BLOCK_VALUES = 1 << 17

# A feature, and whether it is its categories (or else its numbers) that have no column yet.
Part = tuple[Hashable, bool]


class Encoder:
    """Turns rows into blocks. Only `register` and `lessons` change it.

    Parameters
    ----------
    classes
        Labels that are known in advance.
    nominal
        Features whose numbers are categories.
    max_features
        More features than this are refused.
    """

    def __init__(
        self,
        classes: Iterable[Any] | None = None,
        nominal: Iterable[Hashable] | None = None,
        max_features: int = MAX_FEATURES,
    ) -> None:
        self.labels = Labels(classes)
        names = [nominal] if isinstance(nominal, str) else () if nominal is None else nominal
        self.nominal = dict.fromkeys(names)
        self.max_features = max_features
        self.number_columns: dict[Hashable, int] = {}
        self.category_columns: dict[Hashable, int] = {}
        self.codes: dict[Hashable, dict[Hashable, int]] = {}
        self.schema = Schema((), np.zeros(0, np.int64), tuple(self.labels.index))

    def encode_value(
        self, feature: Hashable, value: Any, row: Any, news: list[tuple[Hashable, Hashable]]
    ) -> None:
        """Write a value into its column of `row`. Add (feature, category or None) if it is new."""
        number, category = read_value(feature, value, feature in self.nominal)
        if category is not None:
            known = self.codes.get(feature, {})
            if feature in self.codes:
                row[self.category_columns[feature]] = _code(known, category)
            if category not in known and len(known) < OWN_CODES:
                news.append((feature, category))
        elif feature in self.number_columns:
            row[self.number_columns[feature]] = number
        elif number == number:
            news.append((feature, None))

    def register(self, news: Sequence[tuple[Hashable, Hashable]], label: Any) -> None:
        """Learn what `encode_value` found new, and the label; or raise and change nothing."""
        labels = self.labels.check([label])
        parts = [(f, c is not None) for f, c in news if c is None or f not in self.codes]
        self._check_width(parts)
        self._extend(parts, labels)
        for feature, category in news:
            if category is not None:
                self._add_categories(feature, [category])

    def queries(self, table: Table, originals: bool) -> Iterator[tuple[int, Block]]:
        """Yield (first row, block) for a table to predict."""
        lookups = [self._lookup(categories) for categories in table.categories]
        unused = Block(table.numbers, np.zeros(table.n_rows, np.int64), np.ones(table.n_rows))
        return self._blocks(table, lookups, unused, 0, table.n_rows, originals)

    def survey(self, table: Table) -> tuple[Floats, Integers]:
        """A table's values and levels if its rows were learned next, which they are not."""
        twin, label = copy.deepcopy(self), next(iter(self.labels.index), 0)
        for _ in twin.lessons(table, [label] * table.n_rows, np.ones(table.n_rows), False):
            pass
        blocks = [block.values for _, block in twin.queries(table, False)]
        return np.concatenate(blocks), twin.schema.levels

    def lessons(
        self, table: Table, y: Any, weights: Floats, originals: bool
    ) -> Iterator[tuple[int, Block, bool, bool]]:
        """Yield (first row, block, predict it, learn it), growing the schema in between.

        A row that brings a column or a class comes twice: to be predicted under the old schema,
        then to be learned under the new one. All is checked before the first yield.
        """
        positions, distinct = factorize(as_column(y))
        if len(positions) != table.n_rows:
            raise ValueError(f"there are {table.n_rows:,} rows but {len(positions):,} labels")
        live = weights > 0
        firsts = _first_rows(positions, live)
        new_labels = self.labels.check(distinct[position] for position in firsts)
        index = self.labels.index | {
            k: len(self.labels.index) + i for i, k in enumerate(new_labels)
        }
        indices = np.zeros(len(distinct), np.int64)
        indices[list(firsts)] = [index[distinct[position]] for position in firsts]
        whole = Block(table.numbers, indices[positions], weights)
        class_rows = _first_rows(whole.labels, live) if new_labels else {}
        labels_at = {class_rows[index[label]]: [label] for label in new_labels}
        parts_at, categories = self._arrivals(table, live)
        self._check_width([part for parts in parts_at.values() for part in parts])

        for feature in categories.keys() & self.codes.keys():
            self._add_categories(feature, categories[feature])
        lookups = [self._lookup(column) for column in table.categories]
        arrivals = parts_at.keys() | labels_at.keys()
        turns = (np.flatnonzero(live[1:] != live[:-1]) + 1).tolist()
        cuts = sorted({0, table.n_rows, *arrivals, *turns})
        for start, stop in itertools.pairwise(cuts):
            if start in arrivals:
                _, block = next(self._blocks(table, lookups, whole, start, start + 1, originals))
                yield start, block, True, False
                parts = parts_at.get(start, [])
                self._extend(parts, labels_at.get(start, []))
                for k, column in enumerate(table.categories):
                    if (column.feature, True) in parts:
                        self._add_categories(column.feature, categories[column.feature])
                        lookups[k] = self._lookup(column)
                _, block = next(self._blocks(table, lookups, whole, start, start + 1, originals))
                yield start, block, False, True
                start += 1
            for first, block in self._blocks(table, lookups, whole, start, stop, originals):
                yield first, block, True, bool(live[first])

    def _arrivals(
        self, table: Table, live: Any
    ) -> tuple[Mapping[int, list[Part]], dict[Hashable, list[Hashable]]]:
        """The new columns by their first row, and each feature's categories in order."""
        parts_at: dict[int, list[Part]] = defaultdict(list)
        for j, feature in enumerate(table.numeric):
            if feature not in self.number_columns:
                present = live & ~np.isnan(table.numbers[:, j])
                if present.any():
                    parts_at[int(present.argmax())].append((feature, False))
        categories = {}
        for feature, positions, distinct in table.categories:
            known = self.codes.get(feature, {})
            if len(known) < OWN_CODES and any(c is not None and c not in known for c in distinct):
                rows = _first_rows(positions, live)
                found = [position for position in rows if distinct[position] is not None]
                categories[feature] = [distinct[position] for position in found]
                if found and feature not in self.codes:
                    parts_at[rows[found[0]]].append((feature, True))
        return parts_at, categories

    def _blocks(
        self,
        table: Table,
        lookups: list[Floats],
        whole: Block,
        start: int,
        stop: int,
        originals: bool,
    ) -> Iterator[tuple[int, Block]]:
        width = len(self.schema.features)
        sources = [j for j, feature in enumerate(table.numeric) if feature in self.number_columns]
        targets = [self.number_columns[table.numeric[j]] for j in sources]
        step = BLOCK_VALUES // max(width, 32) + 1
        for first in range(start, stop, step):
            last = min(first + step, stop)
            values = np.full((last - first, width), np.nan)
            values[:, targets] = table.numbers[first:last, sources].clip(-LARGEST, LARGEST)
            for (feature, positions, _), lookup in zip(table.categories, lookups):
                if feature in self.codes:
                    values[:, self.category_columns[feature]] = lookup[positions[first:last]]
            rows = table.originals(first, last) if originals else None
            yield first, Block(values, whole.labels[first:last], whole.weights[first:last], rows)

    def _lookup(self, categories: Categories) -> Floats:
        known = self.codes.get(categories.feature, {})
        codes = [math.nan if c is None else _code(known, c) for c in categories.distinct]
        return np.array(codes, dtype=np.float64)

    def _check_width(self, parts: list[Part]) -> None:
        if len(self.schema.features) + len(parts) <= self.max_features:
            return
        if len({*self.schema.features, *(feature for feature, _ in parts)}) > self.max_features:
            raise ValueError(
                f"more than {self.max_features:,} features: raise `max_features` on the model, "
                "or, for sparse rows, give a Selector only river candidates"
            )

    def _extend(self, parts: list[Part], labels: list[Any]) -> None:
        if not parts and not labels:
            return
        for label in labels:
            self.labels.add(label)
        features, levels = list(self.schema.features), self.schema.levels.tolist()
        for feature, is_category in sorted(parts, key=stable_key):
            if is_category:
                self.category_columns[feature] = len(features)
                self.codes[feature] = {}
            else:
                self.number_columns[feature] = len(features)
            features.append(feature)
            levels.append(_levels(1) if is_category else 0)
        self.schema = Schema(tuple(features), np.array(levels, np.int64), tuple(self.labels.index))

    def _add_categories(self, feature: Hashable, categories: list[Hashable]) -> None:
        known = self.codes[feature]
        for category in categories:
            if len(known) < OWN_CODES:
                known.setdefault(category, len(known))
        column = self.category_columns[feature]
        if _levels(len(known)) > self.schema.levels[column]:
            levels = self.schema.levels.copy()
            levels[column] = _levels(len(known))
            self.schema = Schema(self.schema.features, levels, self.schema.classes)


def _code(known: dict[Hashable, int], category: Hashable) -> int:
    """A category's code, or the one that it would get if it were learned next."""
    if category in known:
        return known[category]
    if len(known) < OWN_CODES:
        return len(known)
    return OWN_CODES + zlib.crc32(ascii(category).encode()) % OWN_CODES


def _levels(n_categories: int) -> int:
    return max(4, 1 << n_categories.bit_length())


def stable_key(part: Part) -> tuple[bool, Any, bool]:
    """An order that depends on neither the order of a dict nor the process."""
    feature = part[0].item() if isinstance(part[0], np.generic) else part[0]
    if isinstance(feature, int):
        return False, feature, part[1]
    if isinstance(feature, frozenset):
        feature = sorted(map(repr, feature))
    return True, repr(feature), part[1]


def _first_rows(positions: Integers, live: Any) -> dict[int, int]:
    """The first live row that holds each position, in the order of those rows."""
    firsts = np.full(positions.max(initial=0) + 1, len(positions))
    rows = np.flatnonzero(live)
    np.minimum.at(firsts, positions[rows], rows)
    found = np.argsort(firsts)[: np.count_nonzero(firsts < len(positions))]
    return dict(zip(found.tolist(), firsts[found].tolist()))
