"""Kernels that calibrate each candidate and pool them, by small online softmax regressions.

A row's *sheet* has one column per class and these lines, for K candidates:

    0 .. K-1      each candidate's log probabilities; NaN if it gave none
    K .. K+5      the context: what the labels so far say, whatever the row holds
    K+6 .. 2K+5   each candidate's calibrated scores
    2K+6 .. 3K+6  each candidate's calibrated probabilities, then the pool's

Fit k < K calibrates candidate k, and fit K is the pool. A fit scores a class by a weighted sum of
some lines. It keeps a quadratic approximation of its past loss, and follows that one's minimum.
"""

import math
from typing import Any

import numpy as np

from streamsel.compiling import inlined, lean_kernel
from streamsel.compiling.lanes import load, store
from streamsel.learners import numerics
from streamsel.learners.numerics import LANES, PROGRESS, count_row, softmax

# Lines of the context. UNKNOWN is IMPOSSIBLE for a class that came unannounced, until it is seen.
LOG_SHARE, FIRST_CLASS, LAST_LABEL, LAST_FEW, LAST_MANY, UNKNOWN = range(6)
N_CONTEXT = 6
IMPOSSIBLE = -1000.0
N_CALIBRATOR_TERMS = 3
# A fit remembers half the rows so far, within these bounds. Longer is steadier, and lags more.
SHORTEST_MEMORY, LONGEST_MEMORY = 32, 2500
# Added before a logarithm, so that one confident candidate cannot veto a class.
SOFTENING = 0.001
# The squared gradient, times this, stands for the curvature. Lower takes bolder steps.
CURVATURE = 0.7
# A calibrator's prior counts as this many rows of its own data, whatever the scale of its scores.
PRIOR_ROWS = 40
# In squared standard errors. More spares a calibrated candidate, and corrects others later.
DOUBT = 2.0
# From this many rows on, the minima move slowly, and are followed only once in so many rows, and
# after a label that the pool gave less than this probability. More often takes longer.
STEADY_FROM, SWEEP_EVERY, SURPRISE = 256, 4, 0.5

STATE = np.dtype([*PROGRESS, ("rows", "f8"), ("n_classes_seen", "i8")], align=True)
# The approximate loss is w' curvature w / 2 - pull' w + stiffness (w - prior)^2 / 2. A term whose
# stiffness is infinite keeps its weight.
TERM = np.dtype(
    [("line", "i4"), ("doubted", "i4")]
    + [(name, "f8") for name in ("weight", "prior", "stiffness", "lowest", "pull", "gradient")]
)
CLASS = np.dtype(
    [(name, "f8") for name in ("count", "log_share", "last", "few", "many", "unknown")]
)


@lean_kernel
def predict(answers: Any, out: Any, sheet: Any, terms: Any, classes: Any, n_awake: int) -> bool:
    """Pool `answers`, shape (candidates, rows, classes).

    The sheet is left at the last row. Returns whether fewer than `n_awake` answered that one.
    """
    n_present = 0
    for i in range(len(out)):
        _fill(sheet, answers, i, classes)
        n_present = _score(sheet, terms)
        for c in range(out.shape[1]):
            out[i, c] = sheet[-1, c]
    return n_present < n_awake


@lean_kernel
def learn(
    answers: Any, labels: Any, weights: Any, out: Any, sheet: Any, pool: Any, log: Any, late: bool
) -> None:
    """Pool each row, log the probabilities, then learn its label.

    With no `answers`, the sheet already holds the one row; if `late`, from other weights.
    """
    states, terms, curvature, classes = pool
    state, n_fits = states[0], len(terms)
    probabilities, outcomes = log
    for i in range(len(labels)):
        if len(answers):
            _fill(sheet, answers, i, classes)
            _score(sheet, terms)
        slot = state.seen % len(outcomes)
        outcomes[slot].label, outcomes[slot].weight = labels[i], count_row(state, weights[i])
        for k in range(n_fits):
            for c in range(sheet.shape[1]):
                probabilities[k, c, slot] = sheet[len(sheet) - n_fits + k, c]
        if len(out):
            for c in range(sheet.shape[1]):
                out[i, c] = sheet[-1, c]
        # With one class, every fit would learn only to ignore its candidate.
        if state.n_classes_seen > 1 and not sheet[n_fits - 1 + UNKNOWN, labels[i]]:
            if late:
                _score(sheet, terms)
            _update_fits(state, sheet, terms, curvature, labels[i], outcomes[slot].weight)
        _count(state, classes, labels[i], outcomes[slot].weight)


@inlined
def _fill(sheet: Any, answers: Any, i: int, classes: Any) -> None:
    context = len(answers)
    for k in range(context):
        sheet[k, 0] = answers[k, i, 0]
        if not math.isnan(sheet[k, 0]):
            for c in range(0, len(classes), LANES):
                store(sheet[k], c, numerics.log(load(answers[k, i], c, LANES, 0) + SOFTENING))
    for c in range(len(classes)):
        sheet[context + LOG_SHARE, c] = classes[c].log_share
        sheet[context + FIRST_CLASS, c] = c == 0
        sheet[context + LAST_LABEL, c] = classes[c].last
        sheet[context + LAST_FEW, c] = 2 * math.sqrt(classes[c].few)
        sheet[context + LAST_MANY, c] = 2 * math.sqrt(classes[c].many)
        sheet[context + UNKNOWN, c] = IMPOSSIBLE * classes[c].unknown


@lean_kernel
def _score(sheet: Any, terms: Any) -> int:
    n = len(terms) - 1
    pooled, n_present, voiced = sheet[-1], 0, False
    for k in range(n):
        scores, shares = sheet[n + N_CONTEXT + k], sheet[2 * n + N_CONTEXT + k]
        if math.isnan(sheet[k, 0]):
            scores[0], shares[0] = math.nan, math.nan
            continue
        _combine(sheet, terms[k, :N_CALIBRATOR_TERMS], scores)
        for c in range(len(scores)):
            shares[c] = scores[c] + sheet[n + UNKNOWN, c]
        softmax(shares)
        n_present += 1
        voiced |= terms[n, k].prior > 0
    _combine(sheet, terms[n], pooled)
    if not voiced:  # Those with a say have failed, so the rest share it.
        for k in range(n):
            if not math.isnan(sheet[k, 0]):
                for c in range(len(pooled)):
                    pooled[c] += sheet[n + N_CONTEXT + k, c] / n_present
    for c in range(len(pooled)):
        pooled[c] += sheet[n + UNKNOWN, c]
    softmax(pooled)
    return n_present


@inlined
def _combine(sheet: Any, terms: Any, scores: Any) -> None:
    for c in range(len(scores)):
        scores[c] = 0
    for term in terms:
        line, weight = sheet[term.line], term.weight
        if weight and not math.isnan(line[0]):
            for c in range(len(scores)):
                scores[c] += weight * line[c]


@inlined
def _update_fits(
    state: Any, sheet: Any, terms: Any, curvature: Any, label: int, weight: float
) -> None:
    n = len(terms) - 1
    fade = 1 - 1 / min(max(state.seen / 2, SHORTEST_MEMORY), LONGEST_MEMORY)
    state.rows = state.rows * fade + 1
    due = state.seen < STEADY_FROM or state.seen % SWEEP_EVERY == 0 or sheet[-1, label] < SURPRISE
    for k in range(n + 1):
        shares = sheet[2 * n + N_CONTEXT + k]
        if not math.isnan(shares[0]):
            fit = terms[k, : N_CALIBRATOR_TERMS if k < n else terms.shape[1]]
            _add_row(sheet, fit, curvature[k], shares, label, weight, fade)
            if due:
                _descend(sheet, fit, curvature[k], PRIOR_ROWS / state.rows if k < n else 0.0)


@inlined
def _add_row(
    sheet: Any, terms: Any, curvature: Any, shares: Any, label: int, weight: float, fade: float
) -> None:
    along = 0.0
    for term in terms:
        line, gradient = sheet[term.line], 0.0
        if not math.isnan(line[0]):
            for c in range(len(shares)):
                gradient += shares[c] * (line[c] - line[label])
        term.gradient = gradient
        along += gradient * term.weight
    for j in range(len(terms)):
        gradient = weight * terms[j].gradient
        terms[j].pull = fade * terms[j].pull + gradient * (CURVATURE * along - 1) + 1e-30
        for m in range(len(terms)):
            added = CURVATURE * gradient * terms[m].gradient + 1e-30  # Never a slow subnormal.
            curvature[j, m] = fade * curvature[j, m] + added


@inlined
def _descend(sheet: Any, terms: Any, curvature: Any, relative_stiffness: float) -> None:
    """One sweep of coordinate descent. The minimum moves slowly, so one keeps up with it."""
    for j in range(len(terms)):
        term = terms[j]
        if term.stiffness < math.inf and not math.isnan(sheet[term.line, 0]):
            stiffness = term.stiffness + relative_stiffness * curvature[j, j]
            force = term.pull + stiffness * (term.prior - term.weight)
            for m in range(len(terms)):
                force -= curvature[j, m] * terms[m].weight
            total = curvature[j, j] + stiffness
            shift = term.weight + force / total - term.prior
            if term.doubted:  # It stays at its prior until it is further off than chance explains.
                shift *= max(1 - DOUBT / (shift * shift * total + 1e-30), 0)
            term.weight = max(term.prior + shift, term.lowest)


@inlined
def _count(state: Any, classes: Any, label: int, weight: float) -> None:
    seen = classes[label]
    state.n_classes_seen += seen.count == 0
    for one in classes:
        one.last = 0
        if one.count:
            one.count = one.count * (1 - 1 / LONGEST_MEMORY) + 1e-30
            one.few, one.many = one.few * (1 - 1 / 4) + 1e-30, one.many * (1 - 1 / 32) + 1e-30
            if state.seen % 32 == 0:  # Fading is slow, and logarithms are dear.
                one.log_share = math.log(one.count + 1)
    seen.count += weight
    seen.log_share = math.log(seen.count + 1)
    seen.last, seen.few, seen.many, seen.unknown = 1, seen.few + 1 / 4, seen.many + 1 / 32, 0
