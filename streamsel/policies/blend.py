"""The gradual hand-off."""

import math

from streamsel.policies.base import Decision, Policy, Progress, Standing
from streamsel.policies.sleep import Sleep
from streamsel.saving import named, saved

# The prior is even at this size; before it, the first candidate has most of the weight.
EVEN_AT = 256
# The prior of a candidate on trial: evidence can raise its weight, and a poor one does no harm.
ON_TRIAL = 0.01
# Behind a trained model, the first of the others starts with this much. More recovers sooner from
# a model that does not fit, and dilutes one that does.
UNDERSTUDY = 0.2


@saved(sleep=named("sleeps", object), _sleep=named("rules", Sleep))
class Blend(Policy):
    """Mix the candidates, starting from the first, and put outgrown ones to sleep.

    A few dozen labels cannot rank candidates, so the prior weight starts on the first one and
    spreads as examples come, to those that are not clearly behind; the evidence then moves the
    weights. A candidate sleeps when it is behind, its curve is too flat to catch up, and it adds
    nothing to the mix. Sleepers get a trial after a jump in the loss, and at growing intervals.

    Parameters
    ----------
    sleep
        If False, every candidate stays awake.

    Examples
    --------
    >>> from streamsel import Selector
    >>> Selector(policy=Blend(sleep=False)).leader
    'kernel'
    """

    def __init__(self, sleep: bool = True) -> None:
        self.sleep = sleep
        self._sleep = Sleep()

    def review(self, curves: Progress) -> Decision:
        awake = self._sleep.awake(curves) if self.sleep else curves.candidates
        late = min(1.0, (curves.n * curves.has_evidence + 1) / EVEN_AT) ** 2
        first_own = next(one for one in curves.candidates if not one.is_borrowed)
        priors = {}
        for candidate in awake:
            prior = 1.0 if candidate is curves.candidates[0] else late
            if candidate.is_borrowed or candidate is first_own:
                prior = max(prior, UNDERSTUDY)
            if candidate.name in self._sleep.lengths:
                prior *= ON_TRIAL
            if (curves.has_evidence or candidate.is_borrowed) and candidate.awake:
                prior *= math.exp(-(min(_lag(candidate), 5) ** 2) / 2)
            priors[candidate.name] = prior
        if curves.n == 0 and curves.candidates[0].is_borrowed:
            priors = dict.fromkeys(priors, 0.0) | {curves.candidates[0].name: 1.0}
        return Decision(priors)


def _lag(candidate: Standing) -> float:
    """The most standard errors by which it is behind another candidate."""
    gaps = (gap.value / gap.stderr for name, gap in candidate.behind.items() if name != "selector")
    return max([0.0, *gaps])
