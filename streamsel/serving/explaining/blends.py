"""Rows that hold some parts of the explained row, and otherwise those of a background row.

Words, tags and sparse features are not swapped for another row's: they are left out.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np

from streamsel.compiling import Booleans, Integers
from streamsel.rows import Block, Encoder, Row, SparseRows, copy_row, text
from streamsel.rows.values import Hints
from streamsel.rows.writer import BlockWriter, as_mapping
from streamsel.serving.explaining.parts import RowParts, Words


class Blender:
    """Blends one row, given both encoded and as its parts, with the rows of `background`."""

    def __init__(self, encoder: Encoder, row: Block, parts: RowParts, background: Block) -> None:
        self._encoder, self._row, self._parts, self._background = encoder, row, parts, background
        # Few words, with the others left out, must not pass for a category.
        self._hints = {
            feature: Hints(text=[feature])
            for feature, one in parts.split.items()
            if isinstance(one, Words) and (parts.is_string or feature not in encoder.worded)
        }

    def blend(self, others: Integers, held: Booleans) -> Block:
        """`held` has shape (blends, parts). `others` are positions in the background."""
        n_rows, parts = len(others), self._parts
        held = np.column_stack([held, np.ones(n_rows, bool)])
        own_columns = held.take(parts.column_parts, axis=1)
        values = np.where(own_columns, self._row.values, self._background.values[others])
        block = Block(values, np.zeros(n_rows, np.int64), np.ones(n_rows))
        shortened: list[dict[Hashable, Any]] = [{}] * n_rows
        if parts.split:
            shortened = [{f: one.keeping(kept) for f, one in parts.split.items()} for kept in held]
        if self._encoder.schema.sparse:
            block.sparse = _side_by_side(
                self._write_terms(block, held, shortened),
                _ids(self._row.sparse_rows().take(np.zeros_like(others)), own_columns),
                _ids(self._background.sparse_rows().take(others), ~own_columns),
            )
        if self._row.originals is not None:
            block.originals = [*map(self._original, others.tolist(), held.tolist(), shortened)]
        return block

    def _write_terms(
        self, block: Block, held: Booleans, shortened: list[dict[Hashable, Any]]
    ) -> SparseRows:
        parts, writer = self._parts, BlockWriter(self._encoder, len(block))
        for writer.row, kept in enumerate(held):
            for feature, value in shortened[writer.row].items():
                writer.write(feature, value, self._hints.get(feature))
            for feature in parts.with_terms:
                if kept[parts.whole[feature]]:
                    writer.write(feature, parts.values[feature])
        sparse = writer.finish()
        assert sparse is not None
        block.values[:, parts.rewritten] = writer.values[:, parts.rewritten]
        return _where(sparse, sparse.used["column"] < 0)

    def _original(self, other: int, held: list[bool], shortened: dict[Hashable, Any]) -> Row:
        parts, originals = self._parts, self._background.originals
        if parts.is_string:
            return shortened[text.WHOLE_ROW]
        sources = as_mapping(originals[other]) if originals else {}, parts.values
        swapped = {
            feature: source[feature]
            for feature, part in parts.whole.items()
            if feature in (source := sources[held[part]])
        }
        return copy_row(swapped) | shortened


def _ids(sparse: SparseRows, wanted: Booleans) -> SparseRows:
    """The entries that belong to the wanted columns of each row."""
    columns = sparse.used["column"]
    kept = columns >= 0
    kept[kept] = wanted[_row_of_entries(sparse)[kept], columns[kept]]
    return _where(sparse, kept)


def _where(sparse: SparseRows, kept: Booleans) -> SparseRows:
    before = np.cumulative_sum(kept, include_initial=True)
    return SparseRows(before[sparse.starts], sparse.used.compress(kept))


def _side_by_side(first: SparseRows, *others: SparseRows) -> SparseRows:
    if not any(len(one.entries) for one in others):
        return first
    every = first, *others
    order = np.concatenate([*map(_row_of_entries, every)]).argsort(kind="stable")
    entries = np.concatenate([one.entries for one in every])
    return SparseRows(np.sum([one.starts for one in every], axis=0), entries.take(order))


def _row_of_entries(sparse: SparseRows) -> Integers:
    return np.arange(len(sparse.starts) - 1).repeat(np.diff(sparse.starts))
