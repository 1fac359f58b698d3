"""Hand-offs at fixed sizes."""

import math
import operator
from collections.abc import Mapping
from typing import Any

from streamsel.policies.base import Decision, Policy, Progress
from streamsel.saving import saved


@saved(steps=dict)
class Schedule(Policy):
    """Hand off at fixed numbers of examples.

    A candidate learns from the start, and sleeps for good after its last turn.

    Parameters
    ----------
    steps
        The candidate that answers from each number of examples on. The first is 0.

    Examples
    --------
    >>> from streamsel import Selector
    >>> model = Selector(policy=Schedule({0: "kernel", 3: "forest"}))
    >>> for i in range(3):
    ...     model.learn_one({"a": i}, i % 2)
    >>> model.leader
    'forest'
    """

    def __init__(self, steps: Mapping[int, str]) -> None:
        self.steps = {operator.index(n): steps[n] for n in sorted(steps)}
        if min(self.steps, default=None) != 0:
            raise ValueError(f"a schedule must start at 0 examples, and {steps} does not")

    @classmethod
    def from_curves(cls, curves: Any) -> Schedule:
        """The schedule that follows the best model at each size of an offline study."""
        return cls(curves.schedule())

    def review(self, curves: Progress) -> Decision:
        start = max(n for n in self.steps if n <= curves.n)
        name = self.steps[start]
        priors = {later: 0.0 for n, later in self.steps.items() if n > start} | {name: 1.0}
        return Decision(priors, f"the schedule gives {name} the lead from {start:,} examples")

    def next_review(self, n: int) -> float:
        return min((size for size in self.steps if size > n), default=math.inf)
