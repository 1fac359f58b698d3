"""Kernels that calibrate each candidate's answer, pool the results, and learn to do both.

With K candidates, fit k < K calibrates candidate k, and fit K is the pool. Their inputs are the
*signals*, which have one column for each value of an answer, and these lines:

    0 .. K-1      each candidate's answer, on the scale of scores; NaN if it gave none
    K .. K+5      the context
    K+6 .. 2K+5   each candidate's calibrated scores

What differs between classes and numbers is in `class_target` and `number_target`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from streamsel.compiling import Floats, Reals, Record, Records, by_dtype, inlined, lean_kernel
from streamsel.learners.numerics import PROGRESS, count_row
from streamsel.learners.window import Rows
from streamsel.selection import class_target, number_target
from streamsel.selection.class_target import N_CALIBRATOR_TERMS, N_CONTEXT
from streamsel.selection.score_sums import Log

# A fit remembers half the rows so far, within these bounds. Longer is steadier, and lags more.
SHORTEST_MEMORY, LONGEST_MEMORY = 32, 2500
# A calibrator's prior counts as this many rows of its own data, whatever the scale of its scores.
PRIOR_ROWS = 40
# From this many rows on, the minima move slowly, and are followed only once in so many rows, and
# after a surprising label. More often takes longer.
STEADY_FROM, SWEEP_EVERY = 256, 4

# A label's timing says which prediction of its row is fair to judge the candidates by.
(
    PROMPT,  # Nothing was learned between the two: the present one.
    LATE,  # The one that the user got.
    STALE,  # For the curves, that one; for the fits, the present one, as the model has grown.
    UNASKED,  # The user asks about other rows: the present one, without the recent labels.
    UNMATCHED,  # The user's is lost, while labels come late: the present one, for the curves only.
    REPEATED,  # The one of the row before, which is the same row.
    REHEARSED,  # None: the candidates may know the row.
) = range(7)

STATE = np.dtype([*PROGRESS, ("rows", "f8"), ("n_classes_seen", "i8")], align=True)


def _of_target(name: str) -> Any:
    """A kernel of the target that its first argument, the record of labels, belongs to."""
    return by_dtype(number_target.NUMBER, getattr(number_target, name), getattr(class_target, name))


to_signal, write_context, score = map(_of_target, ("to_signal", "write_context", "score"))
is_foreseen, is_surprise = map(_of_target, ("is_foreseen", "is_surprise"))
add_loss, move_weights = map(_of_target, ("add_loss", "move_weights"))
count_label, forget_labels = map(_of_target, ("count_label", "forget_recent_labels"))


class Fits(NamedTuple):
    """The pool's arrays. `signals` and each fit's answer, in `results`, are of the last row."""

    states: Records
    terms: Records
    curvature: Floats
    labels: Records
    signals: Floats
    results: Floats


class Served(NamedTuple):
    """What the user was told about each row of a block.

    Attributes
    ----------
    rows
        Each one's `timing`, and the number of examples `asked_at` if a request brought it.
    evidence
        Shape (rows, K + N_CONTEXT + 1, width): each candidate's answer, the context, and the
        pool's answer. Only for the rows that are LATE or STALE.
    """

    rows: Records
    evidence: Reals


@lean_kernel
def predict(answers: Floats, out: Floats, fits: Fits) -> None:
    """Pool `answers`, shape (candidates, rows, width)."""
    for i in range(len(out)):
        _read_answers(fits, answers, i)
        _score(fits)
        _copy(fits.results[-1], out[i])


@lean_kernel
def learn(
    answers: Floats, rows: Rows, served: Served, out: Floats, fits: Fits, log: Log, scored: bool
) -> None:
    """Pool each row, log the answers, then learn its label. `scored`: the one row is pooled."""
    state, n = fits.states[0], len(answers)
    for i in range(len(rows.labels)):
        label, timing = rows.labels[i], served.rows[i].timing
        if timing in (UNASKED, STALE, REHEARSED):
            forget_labels(fits.labels)
        if timing == REHEARSED:
            state.n_classes_seen += count_label(
                fits.labels, fits.signals, fits.results, label, 1.0, 0
            )
            forget_labels(fits.labels)
            continue
        if timing in (LATE, STALE):
            _read_evidence(fits, served.evidence[i])
            _score(fits)
        elif timing != REPEATED and not (scored and timing == PROMPT):
            _read_answers(fits, answers, i)
            _score(fits)
        if len(out):
            _copy(fits.results[-1], out[i])
        slot = state.seen % len(log.outcomes)
        outcome = log.outcomes[slot]
        outcome.label, outcome.weight = label, count_row(state, rows.weights[i])
        for k in range(n + 1):
            for c in range(fits.results.shape[1]):
                log.answers[k, c, slot] = fits.results[k, c]
        if timing in (LATE, STALE):
            for c in range(fits.results.shape[1]):
                log.answers[n, c, slot] = served.evidence[i, -1, c]
        if timing == STALE:
            _read_answers(fits, answers, i)
            _score(fits)
        # With one class, every fit would learn only to ignore its candidate.
        informative = state.n_classes_seen > 1 and is_foreseen(fits.labels, fits.signals[n:], label)
        if informative and timing != UNMATCHED:
            _update_fits(state, fits, label, outcome.weight)
        state.n_classes_seen += count_label(
            fits.labels, fits.signals, fits.results, label, outcome.weight, state.seen
        )
        if timing in (UNASKED, STALE):
            forget_labels(fits.labels)


@lean_kernel
def forget_recent_labels(labels: Records) -> None:
    forget_labels(labels)


@inlined
def _copy(source: Reals, copy: Floats) -> None:
    for c in range(len(copy)):
        copy[c] = source[c]


@lean_kernel
def _read_answers(fits: Fits, answers: Floats, i: int) -> None:
    for k in range(len(answers)):
        fits.signals[k, 0] = answers[k, i, 0]
        if not math.isnan(answers[k, i, 0]):
            to_signal(fits.labels, answers[k, i], fits.signals[k])
    write_context(fits.labels, fits.signals[len(answers) :])


@lean_kernel
def _read_evidence(fits: Fits, evidence: Reals) -> None:
    n = len(fits.terms) - 1
    for k in range(n + N_CONTEXT):
        _copy(evidence[k], fits.signals[k])
        if k < n and not math.isnan(evidence[k, 0]):
            to_signal(fits.labels, fits.signals[k], fits.signals[k])


@lean_kernel
def _score(fits: Fits) -> None:
    score(fits.labels, fits.signals, fits.terms, fits.results)


@inlined
def _update_fits(state: Record, fits: Fits, label: float, weight: float) -> None:
    n = len(fits.terms) - 1
    fade = 1 - 1 / min(max(state.seen / 2, SHORTEST_MEMORY), LONGEST_MEMORY)
    state.rows = state.rows * fade + 1
    due = state.seen < STEADY_FROM or state.seen % SWEEP_EVERY == 0
    due = due or is_surprise(fits.labels, fits.results[n], label)
    for k in range(n + 1):
        if (k == n or fits.terms[k, 0].weight) and not math.isnan(fits.results[k, 0]):
            terms = fits.terms[k, : N_CALIBRATOR_TERMS if k < n else fits.terms.shape[1]]
            curvature, answer = fits.curvature[k], fits.results[k]
            add_loss(fits.labels, fits.signals, terms, curvature, answer, label, weight, fade)
            if due:
                stiffness = PRIOR_ROWS / state.rows if k < n else 0.0
                move_weights(fits.labels, fits.signals, terms, curvature, stiffness)
