"""What a policy sees, and what it answers."""

import abc
import math
from dataclasses import dataclass
from typing import NamedTuple

from river import base


class Estimate(NamedTuple):
    """A mean and its standard error. With no rows behind it, the error is infinite."""

    value: float = 0.0
    stderr: float = math.inf


class Point(NamedTuple):
    """A point of a learning curve: the loss on the examples from n / 2 to n."""

    n: int
    loss: float
    stderr: float


@dataclass
class Standing:
    """One candidate's curve and recent form. A loss is the metric, negated if bigger is better.

    Under "mae" and "rmse", losses are in units of the selector's recent mean absolute error.

    Attributes
    ----------
    name
        The candidate's name.
    awake
        Whether it is learning and being scored.
    since
        The number of examples at which it last woke or fell asleep.
    weight
        Its share of the answer.
    points
        Its learning curve, with gaps where it slept.
    recent
        Its loss on the last rows.
    behind
        How far that is above each other candidate's, and the "selector"'s, on the same rows.
    worth
        How much the Selector's log loss would rise without it.
    is_borrowed
        Whether it answers from the Selector's `prior`. Such candidates come first.
    cost
        About how much work it takes for each row; 1 for a small network, or if it is not known.
    """

    name: str
    awake: bool
    since: int
    weight: float
    points: list[Point]
    recent: Estimate
    behind: dict[str, Estimate]
    worth: float = 0.0
    is_borrowed: bool = False
    cost: float = 1.0

    @property
    def climb(self) -> Estimate:
        """The fall in loss per doubling of examples, over the last three points."""
        if len(self.points) < 2:
            return Estimate()
        first, last = self.points[-3:][0], self.points[-1]
        doublings = math.log2(last.n / first.n)
        stderr = math.hypot(first.stderr, last.stderr)
        return Estimate((first.loss - last.loss) / doublings, stderr / doublings)


@dataclass
class Progress:
    """The curves so far.

    Attributes
    ----------
    n
        Examples learned.
    candidates
        From early to late.
    loss
        The Selector's own recent loss.
    metric
        The name of the metric behind the losses.
    jumped
        Whether the Selector's log loss has just risen by more than chance explains.
    has_evidence
        False until two classes have been seen: before that, losses say nothing about ranking.
    """

    n: int
    candidates: list[Standing]
    loss: Estimate
    metric: str = "log_loss"
    jumped: bool = False
    has_evidence: bool = True


class Decision(NamedTuple):
    """Who is awake, and with what prior weight.

    Attributes
    ----------
    priors
        A weight for each awake candidate; the others sleep. One with weight 0 learns and is
        scored, but has no say. The others' weights then move with the evidence.
    reason
        Words to add to the record, should the leader change.
    """

    priors: dict[str, float]
    reason: str = ""


class Policy(base.Base, abc.ABC):
    """Reads the curves at each review: before the first example, then at growing intervals."""

    @abc.abstractmethod
    def review(self, curves: Progress) -> Decision:
        """Decide who is awake until the next review."""

    def next_review(self, n: int) -> float:
        """A size after `n` at which this policy needs a review of its own."""
        return math.inf
