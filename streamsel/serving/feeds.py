"""The kernel that sees each row on its way in: it fills windows, and times the labels.

There are two feeds, which can break apart: the rows that are predicted, and those that are
learned without that. They share one idea of what is usual.
"""

import math
from typing import NamedTuple

import numpy as np

from streamsel.compiling import Floats, Reals, Record, Records, inlined, lean_kernel
from streamsel.rows.categories import OWN_CODES
from streamsel.rows.terms import SUMMARY_WIDTH
from streamsel.serving import faults
from streamsel.serving.faults import CATEGORY, CONFIRMED, IGNORED, TERMS, WINDOW

PREDICTED, LEARNED = range(2)
# What is done with the rows, as bits. A SERVED row is learned, and was seen when it was served.
PREDICT, LEARN, SERVED = 1, 2, 4
# Bits of `news`.
FEATURE_NEWS, SORTED_NEWS, SILENCE_NEWS = 1, 2, 4

# Labels have stopped after so many times the longest recent gap between two, and at least so
# many rows. The first allows for a weekend.
SILENT_GAPS, SHORTEST_SILENCE = 3.5, 1000
# The longest gap fades over so many gaps, and is trusted from so many on.
GAP_MEMORY, FEWEST_GAPS = 64, 2
# A label or a category sorts the rows while each value has come in one run, this long on average.
SORTED_RUN = 16
# Labels that usually change so often in a window are sorted where they hardly do.
MIXED_LABELS = 8
# The `n_runs` of a column once a category has come back, so that it does not sort the rows.
MIXED = -1

STATE = np.dtype(
    [(name, "i8") for name in ("n_rows", "n_predicted", "n_learned", "just_predicted", "news")]
    + [(name, "i8") for name in ("n_classes", "label_runs", "loaded_sorted")]
    + [(name, "i8") for name in ("silence", "n_gaps", "stopped")]
    + [(name, "f8") for name in ("longest_gap", "last_label", "usual_label_changes")]
)
FEED = np.dtype([("n_rows", "i8"), ("label_changes", "i8")])


class Feeds(NamedTuple):
    """`tallies` has shape (feeds, columns), and `usual` (columns, measures)."""

    states: Records
    windows: Records
    columns: Records
    tallies: Records
    usual: Records


@lean_kernel
def watch_rows(values: Floats, labels: Reals, start: int, use: int, feeds: Feeds) -> int:
    """Go through the rows from `start`. At news, stop and return the next row; otherwise 0."""
    state = feeds.states[0]
    for i in range(start, len(values)):
        if use & PREDICT:
            _see_predicted(values[i], feeds)
        if use & (LEARN | SERVED):
            _see_learned(values[i], float(labels[i]), bool(use & SERVED), feeds)
        if state.news:
            return i + 1
    return 0


@lean_kernel
def hear_label(states: Records) -> None:
    """A real label has come."""
    state = states[0]
    if state.silence:
        state.longest_gap = max(state.longest_gap * (1 - 1 / GAP_MEMORY), state.silence)
        state.n_gaps += 1
    state.silence = state.stopped = 0


@inlined
def _see_predicted(row: Floats, feeds: Feeds) -> None:
    state = feeds.states[0]
    if state.loaded_sorted:
        state.loaded_sorted = 0
        _start_again(feeds)
    state.n_predicted, state.just_predicted = state.n_predicted + 1, 1
    state.silence += 1
    is_long = state.silence > max(SILENT_GAPS * state.longest_gap, SHORTEST_SILENCE)
    if is_long and state.n_gaps >= FEWEST_GAPS and not state.stopped:
        state.stopped, state.news = 1, state.news | SILENCE_NEWS
    _count_row(row, PREDICTED, feeds)


@inlined
def _see_learned(row: Floats, label: float, served: bool, feeds: Feeds) -> None:
    state = feeds.states[0]
    unasked = not (served or state.just_predicted)
    state.n_learned += 1
    if label != state.last_label or not state.label_runs:
        state.last_label, state.label_runs = label, state.label_runs + 1
        feeds.windows[LEARNED if unasked else PREDICTED].label_changes += 1
        _begin_run(state.label_runs, state.n_classes, unasked, feeds)
    for j in range(len(row)):
        column = feeds.columns[j]
        if column.role == CATEGORY and not math.isnan(row[j]):
            column.learned = max(column.learned, min(row[j] + 1, OWN_CODES))
            if column.n_runs != MIXED and row[j] != column.last_learned:
                column.last_learned, column.n_runs = row[j], column.n_runs + 1
                if unasked:
                    _begin_run(column.n_runs, int(column.learned), unasked, feeds)
                if column.n_runs > column.learned:
                    column.n_runs = MIXED
    if not served:
        state.just_predicted = 0
        hear_label(feeds.states)
    if unasked:
        _count_row(row, LEARNED, feeds)


@inlined
def _begin_run(n_runs: int, n_values: int, unasked: bool, feeds: Feeds) -> None:
    """Each group of a sorted table may be unlike the last, and so may the rows after the table."""
    state = feeds.states[0]
    if 1 < n_runs <= n_values + 1 and state.n_learned >= SORTED_RUN * n_runs:
        state.loaded_sorted = unasked and n_runs <= n_values
        _start_again(feeds)


@lean_kernel
def _start_again(feeds: Feeds) -> None:
    feeds.states[0].news |= SORTED_NEWS
    feeds.states[0].usual_label_changes = 0
    for j in range(len(feeds.columns)):
        faults.forget(feeds.usual[j])
        for feed in range(len(feeds.windows)):
            feeds.tallies[feed, j].streak = 0


@lean_kernel
def _count_row(row: Floats, feed: int, feeds: Feeds) -> None:
    tallies, window = feeds.tallies[feed], feeds.windows[feed]
    for j in range(len(row)):
        column = feeds.columns[j]
        if column.role != IGNORED:
            value = _fingerprint(row, j) if column.role == TERMS else row[j]
            faults.count_value(tallies[j], column, value)
    feeds.states[0].n_rows += 1
    window.n_rows += 1
    if window.n_rows == WINDOW:
        _close_windows(len(row), feed, feeds)


@inlined
def _fingerprint(row: Floats, first: int) -> float:
    """One number for a row's terms, from their summary; missing if it has none."""
    total = 0.0
    for k in range(SUMMARY_WIDTH):
        total += (k + math.pi) * row[first + k]
    return total or math.nan


@lean_kernel
def _close_windows(n_columns: int, feed: int, feeds: Feeds) -> None:
    state, window = feeds.states[0], feeds.windows[feed]
    in_one_class = window.label_changes <= 1 and state.usual_label_changes >= MIXED_LABELS
    if not in_one_class:
        state.usual_label_changes += (window.label_changes - state.usual_label_changes) / 4
    if feed == LEARNED and in_one_class:
        state.news |= SORTED_NEWS
    for j in range(n_columns):
        tally, column = feeds.tallies[feed, j], feeds.columns[j]
        if column.role != IGNORED and not (feed == LEARNED and in_one_class):
            news = faults.close_window(tally, feeds.tallies[1 - feed, j], column, feeds.usual[j])
            if news and not (news == CONFIRMED and _is_echo(column, feed)):
                column.news, state.news = news, state.news | FEATURE_NEWS
        faults.clear_window(tally)
    window.n_rows = window.label_changes = 0


@inlined
def _is_echo(column: Record, feed: int) -> bool:
    """Whether these may be rows whose fault was reported when they were predicted."""
    is_echo = feed == LEARNED and column.echo != 0
    column.echo = feed == PREDICTED
    return is_echo
