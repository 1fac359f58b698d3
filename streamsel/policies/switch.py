"""One candidate at a time."""

from streamsel.policies.base import Decision, Policy, Progress
from streamsel.policies.sleep import Sleep
from streamsel.saving import named, saved

# Standard errors by which a challenger must be ahead. Handing back needs more than handing on.
ONWARD, BACKWARD = 0.5, 1.5
# And this many more, over the number of examples: the first few rank candidates mostly by luck.
YOUTH = 24


@saved(sleep=named("sleeps", object), _sleep=named("rules", Sleep))
class Switch(Policy):
    """Answer with one candidate, from the first on, until another is ahead on the recent rows.

    The others learn in the background, and sleep and wake as under `Blend`.

    Parameters
    ----------
    sleep
        If False, every candidate stays awake.

    Examples
    --------
    >>> from streamsel import Selector
    >>> Selector(policy=Switch()).weights["kernel"]
    1.0
    """

    def __init__(self, sleep: bool = True) -> None:
        self.sleep = sleep
        self._sleep = Sleep()

    def review(self, curves: Progress) -> Decision:
        leader = max(curves.candidates, key=lambda candidate: candidate.weight)
        chosen, best, needed = leader, 0.0, BACKWARD
        for candidate in curves.candidates:
            if candidate is leader:
                needed = ONWARD
            elif candidate.awake and curves.has_evidence:
                gap = candidate.behind[leader.name]
                if (margin := -gap.value - (needed + YOUTH / curves.n) * gap.stderr) > best:
                    chosen, best = candidate, margin
        awake = self._sleep.awake(curves) if self.sleep else curves.candidates
        return Decision({candidate.name: 0.0 for candidate in awake} | {chosen.name: 1.0})
