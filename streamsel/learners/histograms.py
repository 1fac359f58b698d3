"""The class weights in each bin of each column, and the kernels that move them to new bins."""

from typing import NamedTuple

import numpy as np

from streamsel.compiling import (
    Floats,
    Integers,
    inlined,
    kernel,
    lean_kernel,
)
from streamsel.learners.window import Rows

# Rows copied at a time when columns become rows, so that they stay in the processor's cache.
TILE = 64


class Histograms(NamedTuple):
    """One histogram for each column, end to end.

    Attributes
    ----------
    starts
        Column j owns the bins from `starts[j]` to `starts[j + 1]`. The first is for missing values.
    edges
        A number falls in the first bin whose edge is not below it: a column's edges run from -inf
        to inf. A category has the bin of its code, with NaN for an edge.
    counts, totals
        Shapes (bins, classes) and (classes,).
    """

    starts: Integers
    edges: Floats
    counts: Floats
    totals: Floats


@inlined
def is_numeric(histograms: Histograms, column: int) -> bool:
    return histograms.edges[histograms.starts[column]] == -np.inf


@inlined
def find_bin(histograms: Histograms, column: int, value: float) -> int:
    starts, edges = histograms.starts, histograms.edges
    first = starts[column]
    if not is_numeric(histograms, column):
        return first + 1 + int(value) if value == value else first
    # Counting edges has no branch to mispredict, and unsigned indices need no wrap-around.
    bin_index = first
    for k in range(np.uint64(first), np.uint64(starts[column + 1] - 1)):
        bin_index += value > edges[k]
    return bin_index


@inlined
def is_worth_a_table(values: Floats, edges: Floats) -> bool:
    """Whether to work out every bin's answer once, before predicting these rows."""
    return values.size > 2 * len(edges)


@kernel
def as_columns(values: Floats, columns: Integers) -> Floats:
    """These columns as rows, with -inf for missing."""
    turned = np.empty((len(columns), len(values)))
    for start in range(0, len(values), TILE):
        tile = values[start : start + TILE]
        for k, j in enumerate(columns):
            row = turned[k, start:]
            for i in range(len(tile)):
                row[i] = tile[i, j] if tile[i, j] == tile[i, j] else -np.inf
    return turned


@kernel
def recount(
    old: Histograms, cuts: Floats, kept: Rows, complete: bool
) -> tuple[Integers, Floats, Floats]:
    """Return starts, edges and counts under `cuts`: a rising, inf-padded row per numeric column.

    `complete` says that `kept` holds every row that was counted. The result is a plain tuple,
    since numba is slow to hand a named one to Python.
    """
    starts, edges = _lay_out(old, cuts)
    new = Histograms(starts, edges, np.zeros((len(edges), len(old.totals))), old.totals)
    redone, n_redone = np.zeros(len(starts), np.int64), 0
    for j in range(len(starts) - 1):
        if not _has_moved(old, new, j):
            for offset in range(starts[j + 1] - starts[j]):
                for label in range(len(old.totals)):
                    count = old.counts[old.starts[j] + offset, label]
                    new.counts[starts[j] + offset, label] = count
        elif complete:
            redone[n_redone] = j
            n_redone += 1
        else:
            _share_out(old, new, kept, j)
    _count(new, kept, redone[:n_redone])
    return new.starts, new.edges, new.counts


@lean_kernel
def _count(histograms: Histograms, kept: Rows, columns: Integers) -> None:
    for i in range(len(kept.values)):
        label, weight = kept.labels[i], kept.weights[i]
        for j in columns:
            histograms.counts[find_bin(histograms, j, kept.values[i, j]), label] += weight


@lean_kernel
def _has_moved(old: Histograms, new: Histograms, column: int) -> bool:
    """The last edge is inf, so a change in the number of bins shows before either list ends."""
    if is_numeric(old, column):
        for offset in range(old.starts[column + 1] - old.starts[column]):
            if old.edges[old.starts[column] + offset] != new.edges[new.starts[column] + offset]:
                return True
    return False


@kernel
def _lay_out(old: Histograms, cuts: Floats) -> tuple[Integers, Floats]:
    starts, edges = old.starts, old.edges
    new_starts = np.zeros(len(starts), np.int64)
    new_edges = np.zeros(len(edges) + cuts.size)
    bin_index = numeric = 0
    for j in range(len(starts) - 1):
        if is_numeric(old, j):
            new_edges[bin_index] = -np.inf
            for k in range(cuts.shape[1]):
                if new_edges[bin_index] < cuts[numeric, k] < np.inf:
                    bin_index += 1
                    new_edges[bin_index] = cuts[numeric, k]
            new_edges[bin_index + 1] = np.inf
            bin_index += 2
            numeric += 1
        else:
            for _ in range(starts[j + 1] - starts[j]):
                new_edges[bin_index] = np.nan
                bin_index += 1
        new_starts[j + 1] = bin_index
    return new_starts, new_edges[:bin_index]


@kernel
def _share_out(old: Histograms, new: Histograms, kept: Rows, column: int) -> None:
    """Divide each old count among the new bins as the kept rows of its bin and class divide."""
    first, stop = old.starts[column], old.starts[column + 1]
    sampled = np.zeros((stop - first, len(old.totals)))
    for i in range(len(kept.values)):
        bin_index = find_bin(old, column, kept.values[i, column])
        sampled[bin_index - first, kept.labels[i]] += kept.weights[i]
    for i in range(len(kept.values)):
        value, label = kept.values[i, column], kept.labels[i]
        bin_index = find_bin(old, column, value)
        share = kept.weights[i] / sampled[bin_index - first, label]
        new.counts[find_bin(new, column, value), label] += share * old.counts[bin_index, label]
    for bin_index in range(first, stop):
        middle = (
            np.nan
            if bin_index == first
            else _inside(old.edges[bin_index - 1], old.edges[bin_index])
        )
        new_index = find_bin(new, column, middle)
        for label in range(len(old.totals)):
            if sampled[bin_index - first, label] == 0:
                new.counts[new_index, label] += old.counts[bin_index, label]


@lean_kernel
def _inside(low: float, high: float) -> float:
    """A value above `low` and not above `high`."""
    if low == -np.inf:
        return high
    middle = (low + high) / 2
    return middle if low < middle < np.inf else np.nextafter(low, np.inf)
