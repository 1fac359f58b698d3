"""Where one curve overtakes another, and the schedule of hand-offs that follows from it."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from streamsel.curves.grid import TIE, Grid
from streamsel.rows import Floats

# False alarms allowed per pair of equal models over a whole curve. A needless hand-off takes one
# in each direction. Fewer would miss real but small leads.
FALSE_ALARMS = 0.25


class Crossing(NamedTuple):
    """`after` overtakes `before` at about `n` examples; `clear` if both leads exceed the noise."""

    before: Any
    after: Any
    n: float
    low: float
    high: float
    clear: bool


def find_crossings(grid: Grid, level: float) -> Iterator[Crossing]:
    """Changes of lead between each pair. Wobbles within the noise count as one at most."""
    for one, other in itertools.combinations(range(len(grid.models)), 2):
        lead, margin = grid.lead(one, other, level)
        apart = np.abs(lead) > TIE * grid.unit
        x, lead, margin = np.log2(grid.sizes[apart]), lead[apart], margin[apart]
        clear = np.abs(lead) > margin
        anchors = [k for k in range(len(x)) if clear[k] or k in (0, len(x) - 1)]
        for start, stop in itertools.pairwise(anchors):
            if lead[start] * lead[stop] < 0:
                span = slice(start, stop + 1)
                falling = np.sign(lead[start]) * lead[span]
                zeros = _zeros(x[span], falling)
                low = _zeros(x[span], falling - margin[span])[0] if clear[start] else x[start]
                high = _zeros(x[span], falling + margin[span])[-1] if clear[stop] else np.inf
                before, after = (one, other) if lead[start] > 0 else (other, one)
                n, low, high = np.exp2([np.median(zeros), low, high]).round(1).tolist()
                both = bool(clear[start] and clear[stop])
                yield Crossing(grid.models[before], grid.models[after], n, low, high, both)


def find_schedule(grid: Grid, leave_out: Any) -> dict[int, Any]:
    """The best of the shortest schedules that never leave a clearly beaten model in charge."""
    models = [k for k, model in enumerate(grid.models) if model != leave_out] or [0]
    scores = grid.metric.sign * grid.means[models]
    scored = ~np.isnan(scores).all(axis=0)
    if not scored.any():
        raise ValueError("there are no scores to make a schedule from")
    best = np.nan_to_num(scores, nan=-np.inf).argmax(axis=0)
    level = 1 - min(0.05, FALSE_ALARMS / len(grid.sizes))
    beaten = np.isnan(scores)
    for winner in np.unique(best):
        for k, model in enumerate(models):
            lead, margin = grid.lead(models[winner], model, level)
            beaten[k] |= (best == winner) & (lead > margin)
    x, scores = np.log2(grid.sizes[scored]), scores[:, scored]
    widths = np.gradient(x) if len(x) > 1 else 1
    regrets = np.where(beaten[:, scored], np.inf, (np.nanmax(scores, axis=0) - scores) * widths)
    regrets /= grid.unit
    path = _cheapest_path(regrets)
    schedule = {0: grid.models[models[path[0]]]}
    for k, (before, after) in enumerate(itertools.pairwise(path)):
        if before != after:
            zeros = _zeros(x[k : k + 2], scores[before, k : k + 2] - scores[after, k : k + 2])
            size = round(2 ** (zeros[0] if len(zeros) else x[k + 1]))
            schedule[max(size, max(schedule) + 1)] = grid.models[models[after]]
    return schedule


def _cheapest_path(regrets: Floats) -> list[int]:
    """One model per size, by the Viterbi algorithm. A switch costs more than any regret."""
    switch = regrets[np.isfinite(regrets)].sum() + 1
    costs, origins = regrets[:, 0], []
    for column in regrets.T[1:]:
        stay = costs <= costs.min() + switch
        origins.append(np.where(stay, np.arange(len(costs)), costs.argmin()))
        costs = np.minimum(costs, costs.min() + switch) + column
    path = [int(costs.argmin())]
    for origin in reversed(origins):
        path.append(int(origin[path[-1]]))
    return path[::-1]


def _zeros(x: Floats, y: Floats) -> Floats:
    """Where the broken line through these points changes sign."""
    k = np.flatnonzero(((y[:-1] > 0) & (y[1:] <= 0)) | ((y[:-1] <= 0) & (y[1:] > 0)))
    zeros: Floats = x[k] + (x[k + 1] - x[k]) * y[k] / (y[k] - y[k + 1])
    return zeros
