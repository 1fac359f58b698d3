"""All that the pool's kernels know of classes: scores, loss, and what past labels say."""

import math

import numpy as np

from streamsel.compiling import Floats, Reals, Records, inlined
from streamsel.compiling.lanes import load, store
from streamsel.learners import numerics
from streamsel.learners.numerics import LANES, softmax
from streamsel.selection.fitting import TRACE, add_row, combine, descend

# The context: lines that say what the labels so far suggest, whatever the row holds. UNKNOWN is
# IMPOSSIBLE for a class that came unannounced, until it is seen.
USUAL, CONSTANT, LAST_LABEL, LAST_FEW, LAST_MANY, UNKNOWN = range(6)
N_CONTEXT, N_CALIBRATOR_TERMS = 6, 3
IMPOSSIBLE = -1000.0
# Added before a logarithm, so that one confident candidate cannot veto a class.
SOFTENING = 0.001
# The squared gradient, times this, stands for the curvature. Lower takes bolder steps.
CURVATURE = 0.7
# Class shares are those of about this many rows; recent labels, of the last FEW and MANY.
SHARE_MEMORY, FEW, MANY = 2500, 4, 32
# A label that the pool gave less than this probability moves the weights at once.
SURPRISE = 0.5

CLASS = np.dtype(
    [(name, "f8") for name in ("count", "log_share", "last", "few", "many", "unknown")]
)


@inlined
def to_signal(classes: Records, answer: Floats, signal: Floats) -> None:
    """A candidate's answer on the scale where answers are added: log probabilities."""
    for c in range(0, len(signal), LANES):
        store(signal, c, numerics.log(load(answer, c, LANES, 0) + SOFTENING))


@inlined
def to_answer(context: Floats, scores: Floats, answer: Floats) -> None:
    """The reverse of `to_signal`. `answer` may be `scores`."""
    for c in range(len(scores)):
        answer[c] = scores[c] + context[UNKNOWN, c]
    softmax(answer)


@inlined
def write_context(classes: Records, context: Reals) -> None:
    for c in range(len(classes)):
        context[USUAL, c] = classes[c].log_share
        context[CONSTANT, c] = c == 0
        context[LAST_LABEL, c] = classes[c].last
        context[LAST_FEW, c] = 2 * math.sqrt(classes[c].few)
        context[LAST_MANY, c] = 2 * math.sqrt(classes[c].many)
        context[UNKNOWN, c] = IMPOSSIBLE * classes[c].unknown


@inlined
def score(classes: Records, signals: Floats, terms: Records, results: Floats) -> None:
    """Calibrate each candidate, and pool them."""
    n = len(terms) - 1
    pooled, n_present, voiced = results[n], 0, False
    for k in range(n):
        scores = signals[n + N_CONTEXT + k]
        if math.isnan(signals[k, 0]):
            scores[0], results[k, 0] = math.nan, math.nan
            continue
        combine(signals, terms[k, :N_CALIBRATOR_TERMS], scores)
        to_answer(signals[n:], scores, results[k])
        n_present += 1
        voiced |= terms[n, k].prior > 0
    combine(signals, terms[n], pooled)
    if not voiced:  # Those with a say have failed, so the rest share it.
        for k in range(n):
            if not math.isnan(signals[k, 0]):
                for c in range(len(pooled)):
                    pooled[c] += signals[n + N_CONTEXT + k, c] / n_present
    to_answer(signals[n:], pooled, pooled)


@inlined
def is_foreseen(classes: Records, context: Floats, label: int) -> bool:
    return not context[UNKNOWN, label]


@inlined
def is_surprise(classes: Records, answer: Floats, label: int) -> bool:
    return bool(answer[label] < SURPRISE)


@inlined
def add_loss(
    classes: Records,
    signals: Floats,
    terms: Records,
    curvature: Floats,
    answer: Floats,
    label: int,
    weight: float,
    fade: float,
) -> None:
    """Add a row's log loss to a fit."""
    for term in terms:
        line, gradient = signals[term.line], 0.0
        if not math.isnan(line[0]):
            for c in range(len(answer)):
                gradient += answer[c] * (line[c] - line[label])
        term.gradient = gradient
    add_row(terms, curvature, weight, 1.0, CURVATURE, fade)


@inlined
def move_weights(
    classes: Records, signals: Floats, terms: Records, curvature: Floats, relative_stiffness: float
) -> None:
    descend(signals, terms, curvature, relative_stiffness, 0)


@inlined
def count_label(
    classes: Records, signals: Floats, results: Floats, label: int, weight: float, seen: int
) -> bool:
    """Add a label to the context, and return whether it is the first of its class."""
    own = classes[label]
    is_first = own.count == 0
    for one in classes:
        one.last = 0
        if one.count:
            one.count = one.count * (1 - 1 / SHARE_MEMORY) + TRACE
            one.few, one.many = one.few * (1 - 1 / FEW) + TRACE, one.many * (1 - 1 / MANY) + TRACE
            if seen % 32 == 0:  # Fading is slow, and logarithms are dear.
                one.log_share = math.log(one.count + 1)
    own.count += weight
    own.log_share = math.log(own.count + 1)
    own.last, own.few, own.many, own.unknown = 1, own.few + 1 / FEW, own.many + 1 / MANY, 0
    return bool(is_first)


@inlined
def forget_recent_labels(classes: Records) -> None:
    """Put the usual shares in their place, so that the pool leans to no class."""
    total = TRACE
    for one in classes:
        total += one.count
    for one in classes:
        one.last = one.few = one.many = one.count / total
