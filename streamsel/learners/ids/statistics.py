"""Gives a dense learner what each id's earlier rows say about the label."""

import dataclasses
import math
from functools import partial
from typing import NamedTuple

import numpy as np

from streamsel.compiling import (
    Floats,
    Integers,
    InTurn,
    Reals,
    Records,
    direct,
    inlined,
    lean_kernel,
)
from streamsel.learners.hash_table import ABSENT, HashTable, Slots, claim, find, has_room
from streamsel.learners.ids.hashing import MISSING, id_hash
from streamsel.learners.label_scale import add_label, in_spreads
from streamsel.learners.protocol import BlockModel, Bound, RowCalls
from streamsel.learners.target import CLASSES, SAVED_TARGET, Target, by_target, new_numeric_target
from streamsel.learners.window import Rows
from streamsel.learners.windowed import Windowed
from streamsel.rows import Block, Schema, SparseRows
from streamsel.rows.categories import levels_for
from streamsel.saving import array, saved

MOST_BYTES = 32 << 20
# An id's class shares start as those of all rows, worth this many. More trusts an id later.
PRIOR_ROWS = 2.0
# An id's counts are scaled back to this many rows. More is steadier, and follows drift later.
MEMORY_ROWS = 256.0
# A number's part in the high class flattens beyond so many spreads. Less mutes a heavy tail.
LINEAR_SPREADS = 3.0
# The row's `column`, and the two that are made from it. `likeliest` is -1 for two classes.
ID = np.dtype([("column", "i8"), ("is_category", "i8"), ("lift", "i8"), ("likeliest", "i8")])


class Counts(NamedTuple):
    """`places` has the wider row's column for each of the row's. `totals` is by class."""

    ids: Records
    places: Integers
    totals: Floats
    slots: Slots
    target: Target


@saved(
    model=Windowed,
    _schema=Schema,
    _ids=array(ID, None),
    _places=array(np.int64, None),
    _totals=array(np.float64, None),
    _table=HashTable,
    _target=SAVED_TARGET,
)
class IdStatistics(BlockModel):
    """Adds target statistics for the columns in `Schema.ids`. Without any, it only passes calls on.

    A row's statistics come from earlier rows alone, in learning as in predicting. A number
    counts partly as a low class and partly as a high one.
    """

    reads_sparse = True
    _target: Target = CLASSES

    def __init__(self, model: Windowed) -> None:
        self.model, self._schema = model, Schema((), np.zeros(0, np.int64), ())
        self._ids, self._places, self._totals = np.zeros(0, ID), np.zeros(0, np.int64), np.zeros(0)
        self._table = HashTable(n_planes=1, most_bytes=MOST_BYTES)

    @property
    def row_cost(self) -> float:  # type: ignore[override]
        return self.model.row_cost

    def reshape(self, schema: Schema) -> None:
        if schema.is_numeric and not len(self._target):
            self._target = new_numeric_target(schema)
        n_classes, features = len(schema.classes) + schema.is_numeric, list(self._schema.features)

        def add_column(name: object) -> int:
            features.append(name)
            return len(features) - 1

        places = [*self._places, *map(add_column, schema.features[len(self._places) :])]
        new_ids = [
            (j, schema.levels[j] > 0, add_column(f"{schema.features[j]}.lift"), -1)
            for j in schema.ids[len(self._ids) :]
        ]
        self._places = np.array(places, np.int64)
        self._ids = np.append(self._ids, np.array(new_ids, ID))
        for one in self._ids[:] if n_classes > 2 else ():
            if one["likeliest"] < 0:
                one["likeliest"] = add_column(f"{schema.features[one['column']]}.likeliest")
        levels = np.zeros(len(features), np.int64)
        levels[self._places] = schema.levels
        if n_classes > 2:
            levels[self._ids["likeliest"]] = levels_for(n_classes - 1)
        self._totals = np.append(self._totals, np.zeros(n_classes - len(self._totals)))
        self._table.set_classes(n_classes)
        self._schema = Schema(tuple(features), levels, schema.classes, loss=schema.loss)
        self.model.reshape(self._schema)

    def predict_block(self, block: Block, out: Floats) -> None:
        if len(self._ids):
            wider = self._wider(block)
            _describe(block.values, block.sparse_rows(), self._counts(), wider.values)
            block = wider
        self.model.predict_block(block, out)

    def learn_block(self, block: Block, out: Floats) -> None:
        self.model.learn_block(self._count(block) if len(self._ids) else block, out)

    def bind(self, block: Block, out: Floats) -> RowCalls:
        if not len(self._ids):
            return self.model.bind(block, out)
        wider, counts, sparse = self._wider(block), self._counts(), block.sparse_rows()
        inner = self.model.bind(wider, out)
        describe = direct(partial(_describe, block.values, sparse, counts, wider.values))
        is_full = direct(partial(_is_full, counts))
        count = direct(partial(_learn, Rows.of(block), sparse, counts, wider.values[:0]))
        return Bound(
            InTurn([describe, inner.predict]).run,
            InTurn([is_full, describe, inner.learn, count]).run,
            InTurn([is_full, inner.learn_predicted, count]).run,
        )

    def recent_rows(self) -> Block:
        """The dense part of the rows that the model keeps, in no particular order."""
        values = self.model.kept_rows()
        _, labels, weights = self.model._rows.select(slice(len(values)))
        labels = labels.astype(self._schema.label_type)
        return Block(values.take(self._places, axis=1), labels, weights.astype(float))

    def catch_up(self, rows: Block, n_known: int) -> None:
        """Count rows that were learned when only the first `n_known` ids were known."""
        totals = self._totals.copy()
        self._count(rows, first_id=n_known)
        if n_known:
            self._totals[:] = totals

    def _count(self, block: Block, first_id: int = 0) -> Block:
        """Count the rows, and return them with their statistics from before."""
        wider, left = self._wider(block), len(block)
        while True:
            rest, counts = block.slice(len(block) - left, len(block)), self._counts()
            counts = counts._replace(ids=counts.ids[first_id:])
            left = _learn(Rows.of(rest), rest.sparse_rows(), counts, wider.values[-left:])
            if not left:
                return wider
            self._table.make_room()

    def _counts(self) -> Counts:
        return Counts(self._ids, self._places, self._totals, self._table.slots, self._target)

    def _wider(self, block: Block) -> Block:
        return dataclasses.replace(block, values=np.empty((len(block), len(self._schema.levels))))


@lean_kernel
def _is_full(counts: Counts) -> bool:
    return not has_room(counts.slots, len(counts.ids))


@lean_kernel
def _describe(values: Floats, sparse: SparseRows, counts: Counts, wider: Floats) -> None:
    for i in range(len(values)):
        entries = sparse.entries[sparse.starts[i] : sparse.starts[i + 1]]
        _describe_row(values[i], entries, counts, wider[i])


@lean_kernel
def _learn(rows: Rows, sparse: SparseRows, counts: Counts, wider: Floats) -> int:
    """Return the number of rows that the table had no room for. `wider` may have no rows."""
    for i in range(len(rows.labels)):
        if _is_full(counts):
            return len(rows.labels) - i
        row, entries = rows.values[i], sparse.entries[sparse.starts[i] : sparse.starts[i + 1]]
        if len(wider):
            _describe_row(row, entries, counts, wider[i])
        label, share = _as_class(counts.target, rows.labels[i])
        _count_class(counts.totals, label, share)
        for one in counts.ids:
            index = id_hash(row, entries, one.column, one.is_category > 0)
            if index != MISSING:
                slot = claim(counts.slots, index, ABSENT)
                by_class = counts.slots.numbers[slot, 0]
                if counts.slots.keys[slot]["rows"] > MEMORY_ROWS:
                    for k in range(len(counts.totals)):
                        by_class[k] = by_class[k] * (1 - 1 / MEMORY_ROWS) + 1e-30
                _count_class(by_class, label, share)
    return 0


@inlined
def _class_as_class(target: Target, label: int) -> tuple[int, float]:
    return label, 1.0


@inlined
def _number_as_class(target: Records, label: float) -> tuple[int, float]:
    scale = target[0]
    distance = in_spreads(scale, add_label(scale, label, label) - scale.centre)
    return 1, 0.5 + 0.5 * distance / math.sqrt(LINEAR_SPREADS**2 + distance * distance)


# A class, and the share of the row that counts for it.
_as_class = by_target(_number_as_class, _class_as_class)


@inlined
def _count_class(by_class: Reals, label: int, share: float) -> None:
    by_class[label] += share
    by_class[0] += 1 - share


@inlined
def _describe_row(row: Floats, entries: Records, counts: Counts, wider: Floats) -> None:
    """An id's lift is what it adds to the share of its likeliest class, or the second of two."""
    for j in range(len(row)):
        wider[counts.places[j]] = row[j]
    n_classes, n_rows = len(counts.totals), 1.0
    for total in counts.totals:
        n_rows += total
    for one in counts.ids:
        index = id_hash(row, entries, one.column, one.is_category > 0)
        slot = ABSENT if index == MISSING else find(counts.slots, index)
        lift, likeliest = 0.0, math.nan
        if slot != ABSENT:
            by_class, best, n_own = counts.slots.numbers[slot, 0], n_classes - 1, 0.0
            for k in range(n_classes):
                n_own += by_class[k]
                best = k if n_classes > 2 and by_class[k] > by_class[best] else best
            lift = (by_class[best] - n_own * counts.totals[best] / n_rows) / (n_own + PRIOR_ROWS)
            likeliest = float(best)
        wider[one.lift] = lift
        if one.likeliest >= 0:
            wider[one.likeliest] = likeliest
