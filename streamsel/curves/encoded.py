"""A study's table, encoded once for all its draws."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from streamsel.compiling import lean_kernel
from streamsel.curves.data import take_rows
from streamsel.rows import Block, Encoder, Floats, Integers, Schema, Table
from streamsel.rows.batches import survey
from streamsel.rows.categories import OWN_CODES
from streamsel.rows.encoder import stable_key


@dataclass(frozen=True)
class Encoded:
    """All rows as one block, whose labels mean nothing.

    Attributes
    ----------
    positions
        Where each row of the table is in `block`.
    """

    block: Block
    schema: Schema
    positions: Integers

    @classmethod
    def read(cls, X: Any, nominal: Iterable[Hashable], text: Iterable[Hashable] = ()) -> Encoded:
        # The first categories and words get codes and columns of their own. In the order of a
        # file that is sorted by class, having one would give away the label.
        order = np.random.default_rng(0).permutation(Table(X).n_rows)
        block, schema = survey(Table(take_rows(X, order)), Encoder(nominal=nominal, text=text))
        if not schema.features:
            raise ValueError("the table has no values to predict from: every column is empty")
        return cls(*_by_name(block, schema), np.argsort(order))

    def take(self, rows: Integers) -> Block:
        """These rows, with their categories coded in order of appearance, as a stream would.

        A column with more categories than have codes of their own keeps the codes that it has.
        """
        rows, levels, sparse = self.positions[rows], self.schema.levels, self.block.sparse
        values = np.asarray(self.block.values).take(rows, axis=0)  # A worker has a memory map.
        if len(columns := np.flatnonzero((levels > 0) & (levels <= OWN_CODES))):
            _recode(values, columns, np.full((len(columns), levels[columns].max() + 1), -1))
        labels, weights = np.zeros(len(rows), np.int64), np.ones(len(rows))
        return Block(values, labels, weights, sparse=None if sparse is None else sparse.take(rows))


def _by_name(block: Block, schema: Schema) -> tuple[Block, Schema]:
    """With the columns in an order that does not depend on the rows, and the summary last."""
    named = sorted(
        set(range(len(schema.features))) - set(schema.summary),
        key=lambda column: stable_key((schema.features[column], bool(schema.levels[column]))),
    )
    order = np.array([*named, *schema.summary])
    block.values = block.values.take(order, axis=1)
    if block.sparse is not None:
        columns = block.sparse.entries["column"]
        columns[columns >= 0] = np.argsort(order)[columns[columns >= 0]]
    return block, replace(
        schema,
        features=tuple(schema.features[column] for column in order),
        levels=schema.levels[order],
        summary=tuple(range(len(named), len(order))),
    )


@lean_kernel
def _recode(values: Floats, columns: Integers, codes: Integers) -> None:
    """`codes[k]` starts as all -1. It gets each old code's new one, and ends with the latest."""
    for row in range(len(values)):
        for k in range(len(columns)):
            value = values[row, columns[k]]
            if not np.isnan(value):
                if codes[k, int(value)] < 0:
                    codes[k, -1] += 1
                    codes[k, int(value)] = codes[k, -1]
                values[row, columns[k]] = codes[k, int(value)]
