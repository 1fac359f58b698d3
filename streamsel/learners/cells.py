"""A table of class weights per cell of each column, and the kernels that fill it.

Column j owns the rows `starts[j]` to `starts[j + 1]` of the table, and the first of them is for
missing values. A category has the cell of its code. A number falls in the first cell whose edge
is not below it; the edges of a column run from -inf, for the missing cell, to inf. The cells of
a category column have NaN for an edge.
"""

import numpy as np

from streamsel.compiling import inlined, kernel, lean_kernel
from streamsel.rows import Floats, Integers

# Rows copied at a time when columns become rows, so that they stay in the processor's cache.
TILE = 64


@inlined
def is_numeric(starts: Integers, edges: Floats, column: int) -> bool:
    return edges[starts[column]] == -np.inf


@inlined
def find_cell(starts: Integers, edges: Floats, column: int, value: float) -> int:
    first = starts[column]
    if not is_numeric(starts, edges, column):
        return first + 1 + int(value) if value == value else first
    # Counting edges has no branch to mispredict, and unsigned indices need no wrap-around.
    cell = first
    for k in range(np.uint64(first), np.uint64(starts[column + 1] - 1)):
        cell += value > edges[k]
    return cell


@inlined
def is_worth_a_table(values: Floats, edges: Floats) -> bool:
    """Whether to work out every cell's answer once, before predicting these rows."""
    return values.size > 2 * len(edges)


@inlined
def keep_row(kept: Floats, seen: int, row: Floats, label: int, weight: float) -> None:
    """Write a row, then its label and weight in the last two places, over the oldest one."""
    slot = seen % len(kept)
    for j in range(len(row)):
        kept[slot, j] = row[j]
    kept[slot, -2] = label
    kept[slot, -1] = weight


@kernel
def as_columns(kept: Floats, columns: Integers) -> Floats:
    """These columns as rows, with -inf for missing."""
    turned = np.empty((len(columns), len(kept)))
    for start in range(0, len(kept), TILE):
        tile = kept[start : start + TILE]
        for k, j in enumerate(columns):
            row = turned[k, start:]
            for i in range(len(tile)):
                row[i] = tile[i, j] if tile[i, j] == tile[i, j] else -np.inf
    return turned


@kernel
def recount(
    starts: Integers, edges: Floats, counts: Floats, cuts: Floats, kept: Floats, complete: bool
) -> tuple[Integers, Floats, Floats]:
    """Return the table under new cuts: a rising row per numeric column, padded with inf.

    `complete` says that `kept` holds every row that was counted.
    """
    new_starts, new_edges = _lay_out(starts, edges, cuts)
    new_counts = np.zeros((len(new_edges), counts.shape[1]))
    redone, n_redone = np.zeros(len(starts), np.int64), 0
    for j in range(len(starts) - 1):
        if not _has_moved(starts, edges, new_starts, new_edges, j):
            for offset in range(starts[j + 1] - starts[j]):
                for label in range(counts.shape[1]):
                    new_counts[new_starts[j] + offset, label] = counts[starts[j] + offset, label]
        elif complete:
            redone[n_redone] = j
            n_redone += 1
        else:
            _share_out(starts, edges, counts, new_starts, new_edges, new_counts, kept, j)
    _count(new_starts, new_edges, new_counts, kept, redone[:n_redone])
    return new_starts, new_edges, new_counts


@lean_kernel
def _count(
    starts: Integers, edges: Floats, counts: Floats, kept: Floats, columns: Integers
) -> None:
    for i in range(len(kept)):
        label, weight = int(kept[i, -2]), kept[i, -1]
        for j in columns:
            counts[find_cell(starts, edges, j, kept[i, j]), label] += weight


@lean_kernel
def _has_moved(
    starts: Integers, edges: Floats, new_starts: Integers, new_edges: Floats, column: int
) -> bool:
    """The last edge is inf, so a change in the number of cells shows before either list ends."""
    if is_numeric(starts, edges, column):
        for offset in range(starts[column + 1] - starts[column]):
            if edges[starts[column] + offset] != new_edges[new_starts[column] + offset]:
                return True
    return False


@kernel
def _lay_out(starts: Integers, edges: Floats, cuts: Floats) -> tuple[Integers, Floats]:
    new_starts = np.zeros(len(starts), np.int64)
    new_edges = np.zeros(len(edges) + cuts.size)
    cell = numeric = 0
    for j in range(len(starts) - 1):
        if is_numeric(starts, edges, j):
            new_edges[cell] = -np.inf
            for k in range(cuts.shape[1]):
                if new_edges[cell] < cuts[numeric, k] < np.inf:
                    cell += 1
                    new_edges[cell] = cuts[numeric, k]
            new_edges[cell + 1] = np.inf
            cell += 2
            numeric += 1
        else:
            for _ in range(starts[j + 1] - starts[j]):
                new_edges[cell] = np.nan
                cell += 1
        new_starts[j + 1] = cell
    return new_starts, new_edges[:cell]


@kernel
def _share_out(
    starts: Integers,
    edges: Floats,
    counts: Floats,
    new_starts: Integers,
    new_edges: Floats,
    new_counts: Floats,
    kept: Floats,
    column: int,
) -> None:
    """Divide each old count among the new cells as the kept rows of its cell and class divide."""
    first = starts[column]
    sampled = np.zeros((starts[column + 1] - first, counts.shape[1]))
    for i in range(len(kept)):
        cell = find_cell(starts, edges, column, kept[i, column])
        sampled[cell - first, int(kept[i, -2])] += kept[i, -1]
    for i in range(len(kept)):
        value, label = kept[i, column], int(kept[i, -2])
        cell = find_cell(starts, edges, column, value)
        share = kept[i, -1] / sampled[cell - first, label]
        new_cell = find_cell(new_starts, new_edges, column, value)
        new_counts[new_cell, label] += share * counts[cell, label]
    for cell in range(first, starts[column + 1]):
        middle = np.nan if cell == first else _inside(edges[cell - 1], edges[cell])
        new_cell = find_cell(new_starts, new_edges, column, middle)
        for label in range(counts.shape[1]):
            if sampled[cell - first, label] == 0:
                new_counts[new_cell, label] += counts[cell, label]


@lean_kernel
def _inside(low: float, high: float) -> float:
    """A value above `low` and not above `high`."""
    if low == -np.inf:
        return high
    middle = (low + high) / 2
    return middle if low < middle < np.inf else np.nextafter(low, np.inf)
