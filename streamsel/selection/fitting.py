"""Kernels of the small online regressions that calibrate each candidate and pool them.

A *fit* scores a row by a weighted sum of some signals. It keeps a quadratic approximation of its
past loss, and follows that one's minimum.
"""

import math

import numpy as np

from streamsel.compiling import Floats, Record, Records, inlined

# In squared standard errors. More spares a calibrated candidate, and corrects others later.
DOUBT = 2.0
# Keeps sums that fade from ever being slow subnormal numbers.
TRACE = 1e-30

# The approximate loss is w' curvature w / 2 - pull' w + stiffness (w - prior)^2 / 2. A term whose
# stiffness is infinite keeps its weight. `line` is that of its signal.
TERM = np.dtype(
    [("line", "i4"), ("doubted", "i4")]
    + [(name, "f8") for name in ("weight", "prior", "stiffness", "lowest", "pull", "gradient")]
)


@inlined
def combine(signals: Floats, terms: Records, scores: Floats) -> None:
    """Sum the weighted signals. One that starts with NaN is absent."""
    for c in range(len(scores)):
        scores[c] = 0
    for term in terms:
        line, weight = signals[term.line], term.weight
        if weight and not math.isnan(line[0]):
            for c in range(len(scores)):
                scores[c] += weight * line[c]


@inlined
def add_row(
    terms: Records, curvature: Floats, weight: float, slope: float, bend: float, fade: float
) -> None:
    """Add a row's loss, whose gradient is `slope` and curvature `bend` along `terms.gradient`."""
    along = 0.0
    for term in terms:
        along += term.gradient * term.weight
    for j in range(len(terms)):
        gradient = weight * terms[j].gradient
        terms[j].pull = fade * terms[j].pull + gradient * (bend * along - slope) + TRACE
        for m in range(len(terms)):
            added = bend * gradient * terms[m].gradient + TRACE
            curvature[j, m] = fade * curvature[j, m] + added


@inlined
def descend(
    signals: Floats, terms: Records, curvature: Floats, relative_stiffness: float, first: int
) -> None:
    """One sweep of coordinate descent. The minimum moves slowly, so one keeps up with it."""
    for j in range(first, len(terms)):
        term = terms[j]
        if _is_free(signals, term):
            stiffness = term.stiffness + relative_stiffness * curvature[j, j]
            force = _force(terms, curvature, j, stiffness)
            total = curvature[j, j] + stiffness
            shift = term.weight + force / total - term.prior
            if term.doubted:  # It stays at its prior until it is further off than chance explains.
                shift *= max(1 - DOUBT / (shift * shift * total + TRACE), 0)
            term.weight = max(term.prior + shift, term.lowest)


@inlined
def trade(signals: Floats, terms: Records, curvature: Floats, n: int) -> None:
    """One sweep over the first `n` weights, which sum to 1: each trades with the heaviest."""
    top, total = 0, 0.0
    for j in range(n):
        total += terms[j].weight
        top = j if terms[j].weight > terms[top].weight else top
    heaviest = terms[top]
    for j in range(n if _is_free(signals, heaviest) and total else 0):
        terms[j].weight /= total
    for j in range(n if _is_free(signals, heaviest) else 0):
        term = terms[j]
        if j != top and _is_free(signals, term):
            force = _force(terms, curvature, j, term.stiffness)
            force -= _force(terms, curvature, top, heaviest.stiffness)
            bend = max(curvature[j, j] + curvature[top, top] - 2 * curvature[j, top], 0.0)
            step = force / (bend + term.stiffness + heaviest.stiffness)
            step = min(max(step, -term.weight), heaviest.weight)
            term.weight, heaviest.weight = term.weight + step, heaviest.weight - step


@inlined
def _is_free(signals: Floats, term: Record) -> bool:
    return bool(term.stiffness < math.inf and not math.isnan(signals[term.line, 0]))


@inlined
def _force(terms: Records, curvature: Floats, j: int, stiffness: float) -> float:
    """The approximate loss's negative gradient in one weight."""
    force = terms[j].pull + stiffness * (terms[j].prior - terms[j].weight)
    for m in range(len(terms)):
        force -= curvature[j, m] * terms[m].weight
    return force
