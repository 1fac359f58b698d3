"""Kernels that read and set the pool's weights at a review.

`pool` is the pool's terms, which start with the candidates', and `curvature` is their matrix.
"""

import math

from streamsel.compiling import Floats, Record, Records, inlined, lean_kernel

# A weak prior, or the real one's pull toward an even mix would count as worth.
WORTH_STIFFNESS = 1e-3


@lean_kernel
def find_shares(pool: Records, shares: Floats) -> None:
    """Each candidate's share of the weight; of the prior, if all weights are 0."""
    weight, prior = 0.0, 0.0
    for k in range(len(shares)):
        weight += pool[k].weight
        prior += pool[k].prior
    for k in range(len(shares)):
        shares[k] = pool[k].weight / weight if weight else pool[k].prior / prior if prior else 0.0


@lean_kernel
def find_worths(pool: Records, curvature: Floats, worths: Floats) -> None:
    """Twice the rise in the summed loss without each term, once the others make up for it.

    `curvature` must be a copy: the part for the free terms is inverted in place, by Gauss-Jordan.
    """
    for k in range(len(pool)):
        curvature[k, k] += WORTH_STIFFNESS
    for k in range(len(pool)):
        if not _is_free(pool[k]):
            continue
        pivot, curvature[k, k] = curvature[k, k], 1
        for m in range(len(pool)):
            curvature[k, m] /= pivot
        for j in range(len(pool)):
            if j != k:
                factor, curvature[j, k] = curvature[j, k], 0
                for m in range(len(pool)):
                    curvature[j, m] -= factor * curvature[k, m]
    for k in range(len(worths)):
        worths[k] = pool[k].weight * pool[k].weight / curvature[k, k] if _is_free(pool[k]) else 0.0


@inlined
def _is_free(term: Record) -> bool:
    return bool(term.stiffness < math.inf and term.weight)


@lean_kernel
def set_priors(
    pool: Records,
    curvature: Floats,
    priors: Floats,
    shares: Floats,
    stiffness: float,
    at_once: bool,
) -> None:
    """If `at_once`, each weight moves as far as its prior does, without waiting for descent."""
    lost = 0.0
    for k in range(len(priors)):
        term = pool[k]
        term.stiffness = stiffness if priors[k] else math.inf
        if priors[k] and not term.prior:
            _join(pool, curvature, k, shares)
        weight = max(term.weight + priors[k] - term.prior, 0) if at_once else term.weight
        lost += 0 if priors[k] else weight
        term.weight, term.prior = weight if priors[k] else 0, priors[k]
    for k in range(len(priors)):
        pool[k].weight += lost * priors[k]


@inlined
def _join(pool: Records, curvature: Floats, k: int, shares: Floats) -> None:
    """Give a newcomer the past of the pool's average member, so that only new rows count."""
    pull = 0.0
    for j in range(len(shares)):
        pull += shares[j] * pool[j].pull
    pool[k].pull = pull
    for m in range(len(pool)):
        average = 0.0
        for j in range(len(shares)):
            average += shares[j] * curvature[j, m]
        curvature[k, m] = average
    for m in range(len(pool)):
        average = 0.0
        for j in range(len(shares)):
            average += shares[j] * curvature[m, j]
        curvature[m, k] = average
