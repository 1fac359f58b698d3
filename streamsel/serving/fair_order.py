"""Holds labels that come sooner for some classes, and releases them in the order served.

Time is counted in *events*: requests and labels. A label is released once every earlier request
has its own, or once it is as old as the slowest class's labels usually are.
"""

import heapq
import math
from collections.abc import Hashable
from typing import Any, NamedTuple

from streamsel.rows import Row
from streamsel.saving import dict_of, list_of, record, saved
from streamsel.selection.evidence import SAVED_EVIDENCE, Evidence

# A class's delay is that of about its last MEMORY labels.
MEMORY = 128
# Classes differ once the mean delay of one is so many standard errors from that of all.
STANDARD_ERRORS = 4.0
# A label waits for the slowest class's mean delay, and so many of its standard deviations.
DEVIATIONS = 2.0
# The wait is worked out after so many labels for each class, or at once after an unusual delay.
REVIEW_EVERY = 8


class Labelled(NamedTuple):
    """A request, with its label. `served_at` counts events."""

    served_at: int
    x: Row
    y: Any
    weight: float
    evidence: Evidence


@saved(count=int, mean=float, variance=float)
class Delay:
    """The running mean and variance of one class's delays."""

    def __init__(self) -> None:
        self.count, self.mean, self.variance = 0, 0.0, 0.0

    def add(self, delay: int) -> bool:
        """Return whether it is unusual."""
        self.count = min(self.count + 1, MEMORY)
        gap = delay - self.mean
        unusual = gap * gap > 9 * self.variance + 1
        self.mean += gap / self.count
        self.variance += (gap * (delay - self.mean) - self.variance) / self.count
        return unusual


@saved(
    held=list_of(
        record(Labelled, served_at=int, x=object, y=object, weight=float, evidence=SAVED_EVIDENCE)
    ),
    delays=dict_of(Delay),
    wait=float,
    _until_review=int,
)
class FairOrder:
    """A queue of labelled requests, the first served first.

    Attributes
    ----------
    wait
        The age at which a label is released; 0 while no class is sooner than another.
    """

    def __init__(self) -> None:
        self.held: list[Labelled] = []
        self.delays: dict[Hashable, Delay] = {}
        self.wait, self._until_review = 0.0, 0

    def add(self, labelled: Labelled, group: Hashable, now: int) -> None:
        self.push(labelled)
        delay = self.delays.get(group) or self.delays.setdefault(group, Delay())
        self._until_review -= 1
        if delay.add(now - labelled.served_at) or self._until_review <= 0:
            self.wait, self._until_review = self._find_wait(), REVIEW_EVERY * len(self.delays)

    def is_due(self, now: int, oldest_waiting: float, most_held: int) -> bool:
        """Whether the first label may be learned."""
        served_at = self.held[0].served_at
        is_old = served_at < oldest_waiting or now - served_at >= self.wait
        return is_old or len(self.held) > most_held

    def push(self, labelled: Labelled) -> None:
        heapq.heappush(self.held, labelled)

    def pop(self) -> Labelled:
        return heapq.heappop(self.held)

    def _find_wait(self) -> float:
        delays = self.delays.values()
        count = sum(one.count for one in delays)
        mean = sum(one.count * one.mean for one in delays) / count
        variance = sum(one.count * one.variance for one in delays) / count
        bound = STANDARD_ERRORS**2 * (variance + 1)
        if all(one.count * (one.mean - mean) ** 2 <= bound for one in delays):
            return 0.0
        return max(one.mean + DEVIATIONS * math.sqrt(one.variance) for one in delays)
