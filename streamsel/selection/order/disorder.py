"""Tests of whether rows came in a random order, and of what they are sorted by."""

import enum
import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamsel.compiling import Booleans, Floats, Integers, Reals
from streamsel.rows import Block

# A random order fails a test about once in e^this times. Lower finds slighter disorder.
SURE = 6.0
# Rows are compared in this many equal parts, and in ever shorter last ones.
N_PARTS, SHORTEST_PART = 16, 8
# Only the commonest labels are looked at one by one.
MOST_LABELS = 32
# Numbers that rise from above this are times, in seconds or finer.
EARLIEST_TIME = 1e8


class Disorder(NamedTuple):
    """How some new rows differ from a random draw: among themselves, and from the older rows."""

    within: bool
    from_older: bool


class SortKey(enum.Enum):
    NONE = enum.auto()
    NUMBER = enum.auto()
    CATEGORY = enum.auto()  # Or the label.


def find_disorder(rows: Block, n_older: int, clocks: Booleans, levels: Integers) -> Disorder:
    """The first `n_older` rows are a sample of those before the rest. Clocks are left out."""
    signs = _signs(rows, clocks, levels)
    new, labels = signs[n_older:], rows.labels[n_older:]
    tails = [len(new) - (SHORTEST_PART << k) for k in range((len(new) // 16).bit_length())]
    parts = np.unique(np.arange(N_PARTS + 1) * len(new) // N_PARTS).tolist()
    spans = [*itertools.pairwise(parts), *((start, len(new)) for start in tails)]
    within = has_runs(labels) or _stands_out(new, spans)
    return Disorder(within, n_older > 0 and _stands_out(signs, [(n_older, len(signs))]))


def find_clocks(values: Floats, numbers: Integers, levels: Integers) -> Booleans:
    """The columns that only say when a row came: times, counters and serial ids.

    `numbers` are those of the rows in the stream, and rise.
    """
    steps = np.diff(values, axis=0)
    rates = steps / np.diff(numbers)[:, None]
    is_time = (steps >= 0).all(axis=0) & (values[0] >= EARLIEST_TIME)
    is_serial = (steps >= 1).all(axis=0) & (values == values.round()).all(axis=0)
    is_even = (rates[:1] > 0).all(axis=0) & (abs(rates - rates[:1]) <= 1e-3 * rates[:1]).all(axis=0)
    clocks: Booleans = is_serial | ((is_time | is_even) & (levels == 0))
    return clocks


def find_sort_key(rows: Block, clocks: Booleans, levels: Integers) -> SortKey:
    """What kind of column the rows are sorted or grouped by, other than a clock."""
    categories = rows.values.T[(levels > 0) & ~clocks]
    if _is_grouped(rows.labels) or any(map(_is_grouped, categories)):
        return SortKey.CATEGORY
    for column in rows.values.T[(levels == 0) & ~clocks]:
        steps = np.diff(column[~np.isnan(column)])
        is_full = 2 * len(steps) > len(column)
        if is_full and ((steps > 0).any() != (steps < 0).any() or _is_grouped(column)):
            return SortKey.NUMBER
    return SortKey.NONE


def _is_grouped(column: Reals | Integers) -> bool:
    """Whether each of several values comes in one long run."""
    column = column[column == column]
    n_runs = 1 + np.count_nonzero(np.diff(column))
    return bool(1 < n_runs <= len(column) / 4 and n_runs == len(np.unique(column)))


def _signs(rows: Block, clocks: Booleans, levels: Integers) -> NDArray[np.int8]:
    """Columns of -1, 0 and 1: each number's side of its median, bits of codes, and labels.

    Codes are given in order of appearance, so in any order the later rows have the higher ones.
    """
    values = rows.values[:, ~clocks & (levels == 0)]
    codes = np.nan_to_num(rows.values[:, ~clocks & (levels > 0)], nan=-1).astype(np.int64)
    sample = np.sort(values[:: len(values) // 64 + 1], axis=0)
    middles = np.count_nonzero(sample == sample, axis=0) // 2
    medians = sample[middles, np.arange(values.shape[1])]
    sides = (values > medians).view(np.int8) - (values < medians).view(np.int8)
    commonest = np.argsort(-np.bincount(rows.labels), kind="stable")[:MOST_LABELS]
    is_label = (rows.labels[:, None] == commonest).view(np.int8)
    return np.hstack([sides, codes & 1, codes >> 1 & 1, is_label], dtype=np.int8)


def _stands_out(signs: NDArray[np.int8], spans: list[tuple[int, int]]) -> bool:
    """Whether a column's sum over a span of rows is further from its mean than chance explains."""
    starts, stops = np.array(spans).T
    sums = np.cumulative_sum(signs, axis=0, dtype=np.int32, include_initial=True)
    n_rows, sizes = len(signs), (stops - starts)[:, None]
    means = sums[-1] / n_rows
    variances = (np.count_nonzero(signs, axis=0) / n_rows - means**2) * sizes * (1 - sizes / n_rows)
    excess = abs(sums[stops] - sums[starts] - sizes * means)
    return bool((excess > _bernstein(variances.clip(0), excess.size)).any())


def has_runs(labels: Integers) -> bool:
    """Whether a label is the same as the one before more often than chance explains."""
    counts, n_pairs = np.bincount(labels), len(labels) - 1
    chance = (counts * (counts - 1)).sum() / max(len(labels) * n_pairs, 1)
    shares = counts / len(labels)
    variance = n_pairs * (chance + chance**2 - 2 * (shares**3).sum())
    excess = np.count_nonzero(labels[1:] == labels[:-1]) - n_pairs * chance
    return bool(excess > _bernstein(max(variance, 0), 1))


def _bernstein(variance: Floats | float, n_tests: int) -> Floats:
    """Bernstein's bound on a sum of bounded values, which holds for rare ones too."""
    sure = SURE + math.log(n_tests)
    bound: Floats = np.sqrt(2 * variance * sure) + sure / 3
    return bound
