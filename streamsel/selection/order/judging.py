"""Chooses the rows of a history on which its order is judged."""

import numpy as np

from streamsel.compiling import Booleans, Integers
from streamsel.rows import Block
from streamsel.selection.order.disorder import (
    Disorder,
    SortKey,
    find_clocks,
    find_disorder,
    find_sort_key,
)
from streamsel.selection.order.history import History
from streamsel.selection.runner import Runner

# At most so many new rows, beside so many older ones. More finds slighter disorder, and is slower.
NEW_ROWS, OLDER_ROWS = 4096, 1024


def disorder_from(history: History, runner: Runner, start: int, first: int) -> Disorder:
    """That of the rows from position `start` on, beside those from `first`."""
    older = _thinned(history.sample(first, start), OLDER_ROWS)
    middle = max(start, len(history) - NEW_ROWS // 2)
    new = _thinned(np.arange(start, middle), NEW_ROWS // 2), np.arange(middle, len(history))
    rows, clocks = _with_clocks(history, runner, np.hstack([older, *new]))
    return find_disorder(rows, len(older), clocks, runner.schema.levels)


def sort_key_of_load(history: History, runner: Runner, first: int) -> SortKey:
    """What the rows since the last traffic are sorted by, going no further back than `first`."""
    start = max(first, history.position(history.state.load_start))
    rows, clocks = _with_clocks(history, runner, _thinned(np.arange(start, len(history)), NEW_ROWS))
    return find_sort_key(rows, clocks, runner.schema.levels)


def _with_clocks(history: History, runner: Runner, positions: Integers) -> tuple[Block, Booleans]:
    """Some rows, with their labels as classes, and which of their columns are clocks."""
    rows = history.take_dense(positions)
    rows.labels = runner.target.groups(rows.labels)
    return rows, find_clocks(rows.values, history.numbers[positions], runner.schema.levels)


def _thinned(positions: Integers, most: int) -> Integers:
    return positions[:: len(positions) // most + 1]
