"""A table as blocks, which hold just what its rows would give one at a time."""

import bisect
import copy
import datetime
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamsel.rows.block import Block, Floats, Integers, Schema
from streamsel.rows.categories import OWN_CODES
from streamsel.rows.encoder import Encoder
from streamsel.rows.numbers import LARGEST, is_missing
from streamsel.rows.table import Table, factorize
from streamsel.rows.text import MAX_CHARACTERS
from streamsel.rows.times import seconds, time_numbers
from streamsel.rows.values import Hints, read_value
from streamsel.rows.writer import BlockWriter, as_mapping

# Batches are encoded this many values at a time, which keeps a block in the processor's cache.
BLOCK_VALUES = 1 << 17
# A block also ends once it may hold this many sparse entries.
BLOCK_ENTRIES = 1 << 19

# A batch's blocks grow from this size, since its first rows bring most of its new categories.
FIRST_BLOCK = 256

# By whether the feature is nominal.
_CATEGORY_TYPES = {False: (str, bool), True: (str, bool, int)}
_ALWAYS_READABLE = frozenset({float, int, bool, type(None), datetime.datetime, np.float64})


class Step(NamedTuple):
    """A block of a table from the row `start` on, and what to do with it."""

    start: int
    block: Block
    predict: bool
    learn: bool


class Factorised(NamedTuple):
    """Row i of a column holds `distinct[positions[i]]`."""

    positions: Integers
    distinct: NDArray[np.object_]


class Batch:
    """A table's way through an encoder.

    Parameters
    ----------
    reads_values, reads_originals
        What the model needs in its blocks, as in `BlockModel`.
    """

    def __init__(
        self,
        table: Table,
        encoder: Encoder,
        reads_values: bool = True,
        reads_originals: bool = False,
    ) -> None:
        self.table, self.encoder = table, encoder
        self._reads_values, self._reads_originals = reads_values, reads_originals
        # Numeric columns are copied whole. Each has a user's feature, and its own name.
        self._numbers: Floats = np.empty((table.n_rows, 0))
        self._numeric: list[tuple[Hashable, Hashable]] = []
        self._others: dict[Hashable, Factorised] = {}
        if reads_values and table.rows is None:
            self._read_columns(encoder.hints)

    def to_predict(self) -> Iterator[Step]:
        """Blocks of all rows. The encoder does not change."""
        n_rows, start = self.table.n_rows, 0
        labels: Any = np.zeros(n_rows, self.encoder.schema.label_type)
        whole = Block(self._numbers, labels, np.ones(n_rows))
        while start < n_rows:
            block, _ = self._encode(whole, start, n_rows, learn=False)
            yield Step(start, block, predict=True, learn=False)
            start += len(block)

    def to_learn(self, y: Any, weights: Floats) -> Iterator[Step]:
        """Blocks of all rows, growing the encoder in between. All is checked before the first.

        A row that brings a column or a class comes twice: to be predicted under the old schema,
        then to be learned under the new one. A row of weight 0 is only predicted.
        """
        live = weights > 0
        labels, classes_at = self.encoder.labels.read(y, live)
        self._check_values()
        whole = Block(self._numbers, labels, weights)
        turns = (np.flatnonzero(live[1:] != live[:-1]) + 1).tolist()
        cuts, start = sorted({*classes_at, *turns, len(live)}), 0
        while start < len(live):
            stop = start + 1 if start in classes_at else cuts[bisect.bisect(cuts, start)]
            learn = bool(live[start])
            block, writer = self._encode(whole, start, stop, learn and start not in classes_at)
            n_ordinary = len(block) - (learn and (start in classes_at or bool(writer.unseen)))
            if n_ordinary:
                yield Step(start, block.slice(0, n_ordinary), predict=True, learn=learn)
            start += n_ordinary
            if n_ordinary < len(block):
                yield Step(start, block.slice(n_ordinary, len(block)), predict=True, learn=False)
                writer.register()
                self.encoder.add_classes(classes_at.get(start, []))
                block, _ = self._encode(whole, start, start + 1, learn=False)
                yield Step(start, block, predict=False, learn=True)
                start += 1

    def _encode(
        self, whole: Block, start: int, stop: int, learn: bool
    ) -> tuple[Block, BlockWriter]:
        """Some rows from `start` on, and the writer, with what is unseen in the last of them.

        When learning, new categories are registered as they come, and the block ends with the
        first row that needs more than that.
        """
        encoder = self.encoder
        stop = min(stop, start + BLOCK_VALUES // max(len(encoder.schema.features), 32) + 1)
        if learn and self._others:
            stop = min(stop, max(4 * start, FIRST_BLOCK))
        writer = BlockWriter(encoder, stop - start)
        for _ in self._write(writer, start, stop, learn or stop == start + 1):
            if learn and writer.unseen and not encoder.changes_encoding(writer.unseen):
                writer.register()
                writer.unseen.clear()
            if (learn and writer.unseen) or writer.terms.size > BLOCK_ENTRIES:
                stop = start + writer.row + 1
                writer.values = writer.values[: stop - start]
                break
            if start + writer.row + 1 < stop:
                writer.unseen.clear()
        originals = self.table.originals(start, stop) if self._reads_originals else None
        labels, weights = whole.labels[start:stop], whole.weights[start:stop]
        return Block(writer.values, labels, weights, originals, writer.finish()), writer

    def _write(
        self, writer: BlockWriter, start: int, stop: int, notes_unseen: bool
    ) -> Iterator[None]:
        """Write rows in order, and pause after each that holds more than plain values."""
        if not self._reads_values:
            return
        if self.table.rows is not None:
            for writer.row in range(stop - start):
                writer.hold(self.table.rows[start + writer.row])
                writer.write_held(writer.values[writer.row])
                yield
            return
        unplaced = self._copy_numbers(writer.values, start, stop)
        if not (notes_unseen or self.encoder.takes_any_feature):
            unplaced = []
        present = ~np.isnan(self._numbers[start:stop, unplaced])
        busy_rows = [*np.flatnonzero(present.any(axis=1)).tolist(), stop - start]
        plain, row = writer.plain, 0
        for feature, (positions, distinct) in self._others.items():
            if not self._copy_codes(feature, writer.values, positions[start:stop]):
                plain.held[feature] = distinct[positions[start:stop]].tolist()
        for busy_row in busy_rows:
            end = min(busy_row + 1, stop - start)
            while row < end:
                writer.row = row = min(plain.read_columns(writer.values, row, end), end - 1)
                for feature in plain.left:
                    writer.write(feature, plain.held[feature][row])
                for j in unplaced if row == busy_row else ():
                    number = np.clip(self._numbers[start + row, j], -LARGEST, LARGEST)
                    writer.write_number(*self._numeric[j], float(number))
                yield
                row += 1

    def _copy_numbers(self, values: Floats, start: int, stop: int) -> list[int]:
        """Copy the numeric columns that the encoder knows, and return the others."""
        known = self.encoder.number_columns
        columns = np.array([known.get(name, -1) for _, name in self._numeric], np.int64)
        placed = np.flatnonzero(columns >= 0)
        values[:, columns[placed]] = self._numbers[start:stop, placed].clip(-LARGEST, LARGEST)
        return np.flatnonzero(columns < 0).tolist()

    def _copy_codes(self, feature: Hashable, values: Floats, positions: Integers) -> bool:
        """Copy some rows of a column, if all are known categories. Return whether they are."""
        encoder, distinct = self.encoder, self._others[feature].distinct
        if feature not in encoder.codes or feature in encoder.worded or len(distinct) > OWN_CODES:
            return False
        known, types = encoder.codes[feature], _CATEGORY_TYPES[feature in encoder.nominal]
        lookup = [
            known.get(value, -1) if type(value) in types else np.nan if is_missing(value) else -1
            for value in distinct
        ]
        codes = np.array(lookup, np.float64)[positions]
        if -1 in lookup and (codes == -1).any():
            return False
        values[:, encoder.category_columns[feature]] = codes
        return True

    def _read_columns(self, hints: Hints) -> None:
        table = self.table
        plain = [j for j in table.numeric_positions() if table.features[j] not in hints.nominal]
        self._numeric = [(table.features[j], table.features[j]) for j in plain]
        numbers = [table.matrix(plain)]
        for j in sorted(set(range(len(table.features))) - set(plain)):
            feature, column = table.features[j], table.column(j)
            is_time = column.dtype.kind in "mM"
            if feature in hints.nominal or not is_time:
                positions, distinct = factorize(seconds(column) if is_time else column)
                self._others[feature] = Factorised(positions, np.fromiter(distinct, object))
            else:
                parts = time_numbers(feature, column, hints.calendar and column.dtype.kind == "M")
                self._numeric += [(feature, name) for name in parts]
                numbers += parts.values()
        self._numbers = np.column_stack(numbers) if len(numbers) > 1 else numbers[0]

    def _check_values(self) -> None:
        hints = self.encoder.hints
        if isinstance(self.table.rows, list):
            for x in self.table.rows:
                for feature, value in as_mapping(x).items() if self._reads_values else ():
                    _check(feature, value, hints)
        for feature, (_, distinct) in self._others.items():
            for value in distinct:
                _check(feature, value, hints)


def _check(feature: Hashable, value: Any, hints: Hints) -> None:
    is_short_string = type(value) is str and len(value) <= MAX_CHARACTERS
    if not (is_short_string or type(value) in _ALWAYS_READABLE):
        read_value(feature, value, hints)


def survey(table: Table, encoder: Encoder) -> tuple[Block, Schema]:
    """A table's rows, and their schema, as if they were learned next. The encoder is unchanged."""
    twin = copy.deepcopy(encoder)
    batch = Batch(table, twin)
    labels = [twin.labels.label_of(0) if twin.labels.index else 0] * table.n_rows
    for _ in batch.to_learn(labels, np.ones(table.n_rows)):
        pass
    blocks = [step.block for step in batch.to_predict()]
    return Block.concatenate(blocks), twin.schema
