"""All that the pool's kernels know of numbers: how they are mixed, and what past labels say.

The pool's answer is the *mix*, a weighted mean of the candidates' answers, plus a weighted sum of
corrections. Each correction is in the labels' own units, and losses are in typical errors, so no
weight depends on the labels' scale or offset.
"""

import math

import numpy as np

from streamsel.compiling import Floats, Reals, Record, Records, inlined
from streamsel.learners.label_scale import LABEL_SCALE, add_label, tamed, typical_error
from streamsel.selection.class_target import N_CONTEXT
from streamsel.selection.fitting import add_row, combine, descend, trade

# The context. The errors are those of the mix, and a step is from one label to the next. The last
# four are NaN when the latest labels say nothing about the next row.
CENTRE, TYPICAL_ERROR, LAST_LABEL, LAST_STEP, LAST_ERROR, FEW_ERRORS = range(N_CONTEXT)
# The last lines of the signals: the mix, its distance from the centre, and to the last label.
N_DERIVED = 3
MIX, FROM_CENTRE, TO_LAST_LABEL = range(-N_DERIVED, 0)
# FEW_ERRORS is the mean of about this many.
FEW = 12
# The absolute loss is rounded within this many typical errors of 0, and has about this curvature.
ROUNDED, CURVATURE = 0.25, 0.9
# The mean squared error, in squared typical errors.
MEAN_SQUARE = 1.6
# A label this many typical errors away moves the weights at once.
SURPRISE = 3.0
# So many labels, of which none is negative, show that no answer should be.
SIGN_KNOWN_FROM = 32

# `least` is 0 until a label is negative, and no answer is below it.
NUMBER = np.dtype(
    LABEL_SCALE
    + [(name, "f8") for name in ("last", "step", "last_error", "few_errors", "least")]
    + [("squared", "?")],
    align=True,
)


@inlined
def to_signal(labels: Records, answer: Floats, signal: Floats) -> None:
    """A candidate that has gone wild is held near the labels."""
    scale = labels[0]
    signal[0] = tamed(scale, answer[0]) if scale.spread else answer[0]


@inlined
def write_context(labels: Records, context: Reals) -> None:
    scale = labels[0]
    context[CENTRE, 0] = scale.centre
    context[TYPICAL_ERROR, 0] = typical_error(scale) * scale.spread
    context[LAST_LABEL, 0], context[LAST_STEP, 0] = scale.last, scale.step
    context[LAST_ERROR, 0], context[FEW_ERRORS, 0] = scale.last_error, scale.few_errors


@inlined
def score(labels: Records, signals: Floats, terms: Records, results: Floats) -> None:
    n = len(terms) - 1
    mix = _mix(signals, terms[n, :n])
    for k in range(n):
        results[k, 0], signals[n + N_CONTEXT + k, 0] = signals[k, 0], signals[k, 0] - mix
    signals[MIX, 0], signals[FROM_CENTRE, 0] = mix, mix - signals[n + CENTRE, 0]
    signals[TO_LAST_LABEL, 0] = signals[n + LAST_LABEL, 0] - mix
    combine(signals, terms[n, n:], results[n])
    results[n, 0] += mix
    if labels[0].n_labels >= SIGN_KNOWN_FROM:
        results[n, 0] = max(results[n, 0], labels[0].least)


@inlined
def _mix(signals: Floats, terms: Records) -> float:
    """If those with a say have failed, the rest share it."""
    mix = total = 0.0
    for is_fallback in (False, True):
        for k in range(len(terms)):
            weight = 1.0 if is_fallback else terms[k].weight
            if weight and not math.isnan(signals[k, 0]):
                total += weight
                mix += (signals[k, 0] - mix) * (weight / total)
        if total:
            break
    return mix


@inlined
def is_foreseen(labels: Records, context: Floats, label: float) -> bool:
    return bool(context[TYPICAL_ERROR, 0] > 0)


@inlined
def is_surprise(labels: Records, answer: Floats, label: float) -> bool:
    return bool(abs(label - answer[0]) > SURPRISE * typical_error(labels[0]) * labels[0].spread)


@inlined
def add_loss(
    labels: Records,
    signals: Floats,
    terms: Records,
    curvature: Floats,
    answer: Floats,
    label: float,
    weight: float,
    fade: float,
) -> None:
    """The mix is judged alone. Else a correction could hide a poor candidate, who would stay."""
    n, scale = _count_candidates(signals), labels[0]
    unit, label = signals[n + TYPICAL_ERROR, 0], tamed(scale, label)
    for term in terms:
        term.gradient = 0.0 if math.isnan(signals[term.line, 0]) else signals[term.line, 0] / unit
    slope, bend = _derivatives(scale, (label - signals[MIX, 0]) / unit)
    add_row(terms[:n], curvature[:n, :n], weight, slope, bend, fade)
    slope, bend = _derivatives(scale, (label - answer[0]) / unit)
    add_row(terms[n:], curvature[n:, n:], weight, slope, bend, fade)


@inlined
def _derivatives(scale: Record, error: float) -> tuple[float, float]:
    """The loss's slope and bend in the answer."""
    if scale.squared:
        return -error / MEAN_SQUARE, 1 / MEAN_SQUARE
    return -error / max(abs(error), ROUNDED), CURVATURE / max(abs(error), 1.0)


@inlined
def _count_candidates(signals: Floats) -> int:
    return (len(signals) - N_CONTEXT - N_DERIVED) // 2


@inlined
def move_weights(
    labels: Records, signals: Floats, terms: Records, curvature: Floats, relative_stiffness: float
) -> None:
    n = _count_candidates(signals)
    trade(signals, terms, curvature, n)
    descend(signals, terms, curvature, relative_stiffness, n)


@inlined
def count_label(
    labels: Records, signals: Floats, results: Floats, label: float, weight: float, seen: int
) -> int:
    """Add a label to the context. Return how many of the first two distinct values it brings."""
    scale, was_constant = labels[0], labels[0].spread == 0
    if not seen:  # It was not predicted.
        return 0
    scale.least = -math.inf if label < 0 else scale.least
    label = add_label(scale, label, results[-1, 0])
    _remember(scale, label, label - tamed(scale, signals[MIX, 0]))
    return int(scale.n_labels == 1 or (was_constant and scale.spread > 0))


@inlined
def _remember(scale: Record, label: float, error: float) -> None:
    few = 0.0 if math.isnan(scale.few_errors) else scale.few_errors
    reach = FEW * (scale.high - scale.low)  # What a wild first label left is cut off.
    scale.few_errors = min(max(few + (error - few) / FEW, -reach), reach)
    scale.step = label - tamed(scale, scale.last) if scale.last == scale.last else math.nan
    scale.last, scale.last_error = label, error


@inlined
def forget_recent_labels(labels: Records) -> None:
    scale = labels[0]
    scale.last = scale.step = scale.last_error = scale.few_errors = math.nan
