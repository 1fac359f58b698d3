"""Which columns hold ids: values that matter one by one, and not through their order.

A number's class shares are about those of the numbers beside it. An id's are its own.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from streamsel.compiling import Floats, Indices, Integers, lean_kernel
from streamsel.rows import Block, Schema
from streamsel.rows.categories import OWN_CODES
from streamsel.rows.numeric_labels import quantile_groups

# Rows are looked at from so many on, and at least once in so many.
FIRST_LOOK, LONGEST_WAIT = 256, 65_536
# The most rows examined in a young stream. More finds rarer ids, and costs plain tables time.
MOST_EXAMINED = 4096
# More ids cost time in every row.
MAX_IDS = 16
# Dense learners tell this many numbers, or categories, apart without help.
FEW_NUMBERS, FEW_CATEGORIES = 32, 128
# A column in which one value fills more of the rows is an amount that is mostly 0, or the like.
COMMONEST_SHARE = 0.75
# The evidence, in standard errors, that makes a first id. More finds ids later; less makes plain
# tables pay for them. Once there is one, the table pays anyway.
FIRST_EVIDENCE, LATER_EVIDENCE = 5.0, 0.5
# The share of the labels' variance that a first id must explain beyond its order.
FIRST_EFFECT = 0.03
# Numbers this far apart are codes, whatever the labels say, if this share of them are repeats.
# The first such column also has no value below LOW_CODE, as amounts do.
CODE_GAP, REPEATED_CODES, LATER_REPEATED, LOW_CODE = 8, 0.4, 0.05, 1000
# Pairs are tried among so many columns, each with at least so many values.
PAIRED_COLUMNS, FEW_IN_A_PAIR = 3, 20


class Finding(NamedTuple):
    """What some rows show of one column.

    Attributes
    ----------
    effect, evidence
        How far values have class shares of their own: as a variance, and in standard errors.
    commonest
        The share of the rows that hold the commonest value.
    repeated
        The share of the rows whose value came before.
    scattered
        Whether the values lie far apart and on no grid. Amounts that repeat seldom do.
    """

    effect: float
    evidence: float
    n_values: int
    commonest: float
    repeated: float
    scattered: bool


def is_time_to_look(n: int, schema: Schema) -> bool:
    """After 256, 512, ... rows. A plain table gains nothing, so it gets half of those looks."""
    if n < FIRST_LOOK or (n.bit_count() > 1 and n % LONGEST_WAIT):
        return False
    return schema.sparse or bool(schema.ids) or n.bit_length() % 2 == 1 or n >= LONGEST_WAIT


def find_ids(rows: Block, schema: Schema, n: int) -> tuple[int, ...]:
    """`schema.ids`, and the columns that these last rows of `n` show to be ids, alone or paired."""
    found = _overflowing(rows.values, schema, has_first_rows=len(rows) >= n)
    rows = rows.slice(0, max(MOST_EXAMINED, n // (2 if schema.ids else 4)))
    labels, n_classes = rows.labels, len(schema.classes)
    if schema.is_numeric:
        labels, n_classes = quantile_groups(labels, 2), 2
    variance = 1 - np.square(np.bincount(labels) / max(len(labels), 1)).sum()

    def stands_out(finding: Finding) -> bool:
        return finding.evidence > FIRST_EVIDENCE and finding.effect > FIRST_EFFECT * variance

    findings = {
        j: finding
        for j in _whole_columns(rows.values, schema)
        if (finding := _examine(rows.values[:, j], labels, n_classes)).commonest <= COMMONEST_SHARE
    }
    many = {
        j: finding
        for j, finding in sorted(findings.items(), key=lambda item: -item[1].evidence)
        if finding.n_values > (FEW_CATEGORIES if schema.levels[j] else FEW_NUMBERS)
    }
    has_codes = any(
        one.scattered and one.repeated > REPEATED_CODES and np.nanmin(rows.values[:, j]) >= LOW_CODE
        for j, one in many.items()
    )
    if found or schema.ids or has_codes or any(map(stands_out, many.values())):
        found += [
            j
            for j, one in many.items()
            if one.evidence > LATER_EVIDENCE or (one.scattered and one.repeated > LATER_REPEATED)
        ]
    paired = [j for j, finding in findings.items() if finding.n_values >= FEW_IN_A_PAIR]
    paired.sort(key=lambda j: (not schema.levels[j], findings[j].n_values))
    for pair in itertools.combinations(paired[:PAIRED_COLUMNS], 2):
        # In both orders, or else a pair would stand out for what one of its columns says.
        keys = (_pair_keys(rows.values, *order) for order in (pair, pair[::-1]))
        if all(stands_out(_examine(key, labels, n_classes)) for key in keys):
            found += pair
    return tuple(dict.fromkeys([*schema.ids, *found]))[:MAX_IDS]


def _overflowing(values: Floats, schema: Schema, has_first_rows: bool) -> list[int]:
    """The columns with more categories than codes, unless none of the first has come again."""
    found = []
    for j in np.flatnonzero(schema.levels > OWN_CODES).tolist():
        own = values[values[:, j] < OWN_CODES, j]
        n_repeats = len(own) - len(np.unique(own)) * has_first_rows
        if n_repeats > 1 and (values[:, j] >= OWN_CODES).any():
            found.append(j)
    return found


def _whole_columns(values: Floats, schema: Schema) -> list[int]:
    """Those with only whole numbers, over a range that has room for many."""
    sample = values[:: len(values) // 64 + 1]
    is_whole = ~(sample != np.floor(sample)).any(axis=0, where=~np.isnan(sample))
    is_whole[list(schema.summary)] = False
    spans = np.fmax.reduce(sample, initial=-np.inf) - np.fmin.reduce(sample, initial=np.inf)
    return np.flatnonzero(is_whole & (spans >= FEW_IN_A_PAIR - 4)).tolist()


def _pair_keys(values: Floats, major: int, minor: int) -> Floats:
    """One number for each pair of values, which sorts by the major column first."""
    first, second = (values[:, j] - np.nanmin(values[:, j]) for j in (major, minor))
    if np.nanmax(first) * np.nanmax(second) > 2**50:
        first, second = (
            np.unique(part, return_inverse=True)[1] + 0 * part for part in (first, second)
        )
    keys: Floats = first * (np.nanmax(second) + 1) + second
    return keys


def _examine(column: Floats, labels: Integers, n_classes: int) -> Finding:
    present = ~np.isnan(column)
    column, labels = column[present], labels[present]
    order = column.argsort()
    ordered, n_rows = column[order], max(len(column), 1)
    starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    effect, evidence = _compare_with_neighbours(starts, labels[order], np.zeros(n_classes))
    gaps, n_values = np.diff(ordered[starts[:-2]]).clip(max=2**53), len(starts) - 1
    scattered = (gaps >= CODE_GAP).sum() > len(gaps) / 2 and np.gcd.reduce(gaps.astype(int)) == 1
    commonest, repeated = np.diff(starts).max() / n_rows, 1 - n_values / n_rows
    return Finding(effect, evidence, n_values, commonest, repeated, bool(scattered))


@lean_kernel
def _compare_with_neighbours(
    starts: Integers, labels: Indices, counts: Floats
) -> tuple[float, float]:
    """The mean of (p - before) . (p - after), without bias, over the class shares p of each value.

    It is the variance of p among ids. For shares that rise or fall with a number, it is at most 0.
    """
    total = squares = weights = 0.0
    for k in range(1, len(starts) - 2):
        before, own = labels[starts[k - 1] : starts[k]], labels[starts[k] : starts[k + 1]]
        after, n = labels[starts[k + 1] : starts[k + 2]], len(own)
        if n > 1:
            within = (_agreement(own, own, counts) * n - 1) / (n - 1)
            beside = _agreement(own, before, counts) + _agreement(own, after, counts)
            weight = n / (n + 4)
            term = weight * (within - beside + _agreement(before, after, counts))
            total, squares, weights = total + term, squares + term * term, weights + weight
    return (total / weights, total / math.sqrt(squares)) if squares > 1e-12 else (0.0, 0.0)


@lean_kernel
def _agreement(some: Indices, others: Indices, counts: Floats) -> float:
    """The chance that a label of each is the same. `counts` is zero before and after."""
    matches = 0.0
    for label in some:
        counts[label] += 1
    for label in others:
        matches += counts[label]
    for label in some:
        counts[label] = 0
    return matches / (len(some) * len(others))
