"""Shapley values, estimated along paths that lead from a background row to the explained one.

A path puts in the row's parts one by one, in an order of its own. A part's value is the mean
change in the answer at its step. Paths 2k and 2k + 1 take opposite orders, which shares an
interaction of two parts evenly between them.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streamsel.compiling import Booleans, Floats, Integers

# A narrow row gets about this many answers. More are steadier, and take longer.
USUAL_ANSWERS = 400
# The pairs of paths that a row gets if it can afford them, at least and at most.
FEWEST_PAIRS, MOST_PAIRS = 8, 24
# A path has room for this many answers before another pair is added.
SHORTEST_PATH = 32
# Of a path that cannot afford every step, this share of the answers are evenly spaced.
EVEN_SHARE = 1 / 3

# From each blend's pair of paths, and which parts of the row it holds, to its answer.
type Ask = Callable[[Integers, Booleans], Floats]


class Plan(NamedTuple):
    """`n_steps` is how many answers a path gets, beside that of its background row."""

    n_parts: int
    n_pairs: int
    n_steps: int

    @staticmethod
    def within(n_parts: int, most_answers: int, most_pairs: int = MOST_PAIRS) -> Plan:
        n_pairs = min(max(USUAL_ANSWERS // (2 * n_parts), FEWEST_PAIRS), most_pairs)
        n_pairs = max(min(n_pairs, most_answers // (2 * min(n_parts, SHORTEST_PATH))), 1)
        return Plan(n_parts, n_pairs, min(n_parts, most_answers // (2 * n_pairs)))


def shapley_values(ask: Ask, plan: Plan, answer: float) -> Floats:
    """Each part's value. They sum to the row's `answer`, less the background's mean answer.

    A path that cannot afford every step halves the stretches where the answer moves most. The
    parts of a stretch that is left whole share its change evenly.
    """
    n_parts, n_pairs, n_steps = plan
    ranks, length = _ranks(n_parts, n_pairs), n_parts + 1
    n_even = n_parts if n_steps == n_parts else math.ceil(EVEN_SHARE * n_steps)
    answers = np.full((2 * n_pairs, length), np.nan)
    answers[:, -1] = answer
    flat = answers.reshape(-1)

    def visit(points: Integers) -> None:
        paths, steps = np.divmod(points, length)
        flat[points] = ask(paths // 2, ranks[paths] < steps[:, None])

    visit(
        (np.arange(0, flat.size, length)[:, None] + np.arange(n_even) * n_parts // n_even).ravel()
    )
    if n_even < n_parts:
        n_rounds = math.ceil(math.log2(n_parts / n_even))
        for _ in range(n_rounds):
            visit(_steepest_middles(flat, 2 * n_pairs * (n_steps - n_even) // n_rounds))
        known = np.flatnonzero(~np.isnan(flat))
        flat[:] = np.interp(np.arange(flat.size), known, flat[known])
    return np.asarray(np.take_along_axis(np.diff(answers), ranks, axis=1).mean(axis=0))


def _steepest_middles(answers: Floats, count: int) -> Integers:
    """Paths lie end to end. Both ends of each are known, so no gap spans two."""
    known = np.flatnonzero(~np.isnan(answers))
    gaps = np.flatnonzero(np.diff(known) > 1)
    changes = np.abs(np.diff(answers[known]))[gaps]
    steepest = gaps[np.argsort(-changes, kind="stable")[:count]]
    return (known[steepest] + known[steepest + 1]) // 2


@functools.lru_cache(maxsize=16)
def _ranks(n_parts: int, n_pairs: int) -> Integers:
    """Shape (paths, parts): the step at which each part comes in."""
    forward = np.random.default_rng(0).permuted(np.tile(np.arange(n_parts), (n_pairs, 1)), axis=1)
    return np.stack([forward, n_parts - 1 - forward], axis=1).reshape(-1, n_parts)
