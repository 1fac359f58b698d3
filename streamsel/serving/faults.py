"""Kernels that compare a window of one column with its earlier windows, and name its fault."""

import math

import numpy as np

from streamsel.compiling import Record, Records, inlined, lean_kernel

# Rows in a window. A fault is reported after CONFIRMING odd windows in a row, so within one window
# more than that. Fewer rows report sooner, and more often by chance.
WINDOW, CONFIRMING = 100, 3
# A column is judged once it has so many usual windows, and remembers about so many.
SETTLED, MEMORY = 5, 200
# A fault is over after so many usual windows, so that one which comes and goes is reported once.
CALM = 10
# After so many odd windows, a new unit or new categories are taken for usual.
ACCEPTED_AFTER = 50
# A share is odd so many standard deviations below its mean. The squares of those must add up to
# ENOUGH_EVIDENCE, which takes longer for a feature that is seldom there or seldom changes.
ODD_SHARE, ENOUGH_EVIDENCE = 2.5, 40.0
# A column is stuck if it changes less than this share of the usual.
STUCK_SHARE = 0.05
# Sizes and new categories are odd so many standard deviations from their mean, if they also
# differ by LEAST_DOUBLINGS or by LEAST_NEW of the rows. Less finds more, and more drift.
ODD_LEVEL, LEAST_DOUBLINGS, LEAST_NEW = 4.0, math.log2(1.5), 0.3
# A window with fewer values than this says nothing about them.
FEWEST_VALUES = 8

# A column's role. TERMS is the first column of the summary, and stands for all of it.
NUMBER, CATEGORY, TERMS, IGNORED = range(4)
NO_FAULT, VANISHED, STUCK, UNIT, NEW_CATEGORIES = range(5)
# What a window is measured by: the shares of values present, changed, risen and new; their size,
# as a mean logarithm; and the step in size from the last usual window.
PRESENT, CHANGED, RISEN, NEW, SIZE, STEP = range(6)
N_MEASURES = 6
# What a column has to tell.
NO_NEWS, SUSPECTED, CONFIRMED = range(3)

MOMENTS = np.dtype([(name, "f8") for name in ("count", "mean", "variance")])
# One feed's window of one column. `streak` counts odd windows, the last of which had `fault` and
# measured `odd`. `calm` counts down once a fault has been reported.
TALLY = np.dtype(
    [(name, "f8") for name in ("last", "sizes", "evidence", "odd")]
    + [(name, "i4") for name in ("present", "changed", "risen", "new", "nonzero")]
    + [(name, "i4") for name in ("streak", "fault", "calm")]
)
# Codes from `known` on are new. It lags `learned`, the number of codes, by way of `older` and
# `old`, so that the first rows of a fault do not make its categories known.
COLUMN = np.dtype(
    [(name, "f8") for name in ("known", "older", "old", "learned", "size", "last_learned")]
    + [(name, "i4") for name in ("role", "n_runs", "news", "echo")]
)


@inlined
def count_value(tally: Record, column: Record, value: float) -> None:
    if not math.isnan(value):
        tally.present += 1
        tally.changed += value != tally.last
        tally.risen += value > tally.last
        tally.new += value >= column.known
        tally.nonzero += value != 0
        tally.sizes += (value != 0) * _log2(abs(value))
        tally.last = value


@inlined
def _log2(size: float) -> float:
    """To within 0.05, from the bits of a float, which takes a tenth of a logarithm's time."""
    return float(np.float64(size).view(np.int64) / 2.0**52 - 1022.957)


@lean_kernel
def close_window(tally: Record, other: Record, column: Record, usual: Records) -> int:
    """Judge a full window, and return the news. `other` is the column's tally in the other feed."""
    fault, odd, evidence = _judge(tally, column, usual)
    if fault == NO_FAULT:
        # A short spell is part of what is usual, or a bursty feature would always seem odd.
        for _ in range(0 if tally.calm else min(tally.streak, CONFIRMING - 1)):
            _add(usual[measure_of(tally.fault)], tally.odd)
        tally.streak, tally.evidence, tally.calm = 0, 0.0, max(tally.calm - 1, 0)
        if not (tally.calm or other.streak):
            _take_as_usual(tally, column, usual)
        return NO_NEWS
    tally.streak, tally.fault, tally.odd = tally.streak + 1, fault, odd
    tally.evidence += evidence
    if tally.streak >= ACCEPTED_AFTER and not (tally.calm and fault in (VANISHED, STUCK)):
        forget(usual)
        return NO_NEWS
    if tally.calm:
        tally.calm = CALM
    elif tally.streak >= CONFIRMING and tally.evidence >= ENOUGH_EVIDENCE and evidence:
        tally.calm = CALM
        return NO_NEWS if other.calm else CONFIRMED
    return SUSPECTED if tally.streak == CONFIRMING - 1 and evidence else NO_NEWS


@inlined
def measure_of(fault: int) -> int:
    if fault == VANISHED:
        return PRESENT
    return CHANGED if fault == STUCK else SIZE if fault == UNIT else NEW


@inlined
def forget(usual: Records) -> None:
    for moments in usual:
        moments.count = moments.mean = moments.variance = 0


@inlined
def clear_window(tally: Record) -> None:
    tally.present = tally.changed = tally.risen = tally.new = tally.nonzero = 0
    tally.sizes = 0.0


@inlined
def _judge(tally: Record, column: Record, usual: Records) -> tuple[int, float, float]:
    """The fault that a window shows, what it measured, and the evidence that it adds."""
    if usual[PRESENT].count < SETTLED:
        return NO_FAULT, 0.0, 0.0
    present = tally.present / WINDOW
    evidence = _shortfall(usual[PRESENT], present, WINDOW)
    if evidence:
        return VANISHED, present, evidence
    if tally.present < FEWEST_VALUES:
        return NO_FAULT, 0.0, 0.0
    changed, usually_changed = tally.changed / tally.present, usual[CHANGED].mean
    # A time, an id or a sorted column moves one way; a month or a version hardly moves.
    rises, falls = usual[RISEN].mean, usually_changed - usual[RISEN].mean
    wanders = min(rises, falls) > max(usually_changed / 20, 1 / WINDOW)
    # Categories that were never learned share a code, and would seem stuck.
    if column.role == CATEGORY and wanders and usual[NEW].count:
        new = tally.new / tally.present
        if new - usual[NEW].mean > _bound(usual[NEW], LEAST_NEW):
            return NEW_CATEGORIES, new, ENOUGH_EVIDENCE
    seldom = _shortfall(usual[CHANGED], changed, tally.present)
    if seldom and changed <= STUCK_SHARE * usually_changed * wanders:
        return STUCK, changed, seldom
    if column.role == NUMBER and wanders and tally.nonzero >= FEWEST_VALUES:
        size = tally.sizes / tally.nonzero
        is_far = abs(size - usual[SIZE].mean) > _bound(usual[SIZE], LEAST_DOUBLINGS)
        is_sudden = abs(size - column.size) > _bound(usual[STEP], LEAST_DOUBLINGS)
        if is_far and is_sudden and usual[SIZE].count >= SETTLED:
            return UNIT, size, ENOUGH_EVIDENCE
    # It may have stuck in the middle of the window, which must not then count as usual.
    fault = STUCK if seldom else NO_FAULT
    return fault, changed, 0.0


@inlined
def _shortfall(usual: Record, share: float, n_values: int) -> float:
    """The squared deviations of a share that is odd and under half the usual; otherwise 0."""
    by_chance = (2 * usual.mean * (1 - usual.mean) + 1 / n_values) / n_values
    evidence = (usual.mean - share) ** 2 / max(usual.variance, by_chance)
    return float(evidence) if 2 * share < usual.mean and evidence > ODD_SHARE**2 else 0.0


@inlined
def _bound(usual: Record, least: float) -> float:
    """A variance from few windows may be far too low, so the bound starts wider."""
    return max(ODD_LEVEL * math.sqrt(usual.variance * (1 + SETTLED / (usual.count + 1))), least)


@inlined
def _take_as_usual(tally: Record, column: Record, usual: Records) -> None:
    if tally.present >= FEWEST_VALUES:
        _add(usual[CHANGED], tally.changed / tally.present)
        _add(usual[RISEN], tally.risen / tally.present)
        if usual[PRESENT].count >= CONFIRMING:
            _add(usual[NEW], tally.new / tally.present)
    if tally.nonzero >= FEWEST_VALUES:
        size = tally.sizes / tally.nonzero
        if usual[SIZE].count:
            _add(usual[STEP], size - column.size)
        _add(usual[SIZE], size)
        column.size = size
    _add(usual[PRESENT], tally.present / WINDOW)
    column.known, column.older, column.old = column.older, column.old, column.learned


@inlined
def _add(moments: Record, value: float) -> None:
    moments.count = min(moments.count + 1, MEMORY)
    gap = value - moments.mean
    moments.mean += gap / moments.count
    moments.variance += (gap * (value - moments.mean) - moments.variance) / moments.count
