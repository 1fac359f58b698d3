"""Reviews: show the policy the curves, apply its decision, and record hand-offs."""

import math
from typing import NamedTuple

from streamsel.policies import Decision, Policy, Progress, Standing
from streamsel.rows import Schema
from streamsel.saving import dict_of, list_of, record, saved
from streamsel.selection.candidate import Candidate
from streamsel.selection.pool import Pool
from streamsel.selection.scoreboard import LONGEST_STRETCH, REVIEW_EVERY, Scoreboard

# Beyond this many hand-offs, those in the middle are dropped.
MAX_HANDOFFS = 1000
# From this many examples on, a calm stream is shown to the policy only once in CALM_ROWS, and when
# the leader changes. It is calm when that many rows have passed with no jump in the loss and no
# failure, and so many since a candidate woke. Fewer save time, and react later.
CALM_FROM, CALM_ROWS, ROWS_AFTER_WAKING = 2048, 1024, 256


class Handoff(NamedTuple):
    """After `n` examples, the lead passed from `source` to `target`."""

    n: int
    source: str
    target: str
    reason: str


@saved(
    candidates=list_of(Candidate),
    policy=Policy,
    pool=Pool,
    scoreboard=Scoreboard,
    due=int,
    alert_until=int,
    weights=dict_of(float),
    handoffs=list_of(record(Handoff, n=int, source=object, target=object, reason=str)),
)
class Reviewer:
    """Holds what the last review decided.

    Attributes
    ----------
    due
        The number of examples at the next review.
    weights
        Each candidate's share of the answer at the last review.
    """

    def __init__(
        self, candidates: list[Candidate], policy: Policy, pool: Pool, scoreboard: Scoreboard
    ) -> None:
        self.candidates, self.policy = candidates, policy
        self.pool, self.scoreboard = pool, scoreboard
        self.due, self.alert_until = 0, CALM_FROM
        self.weights = {one.name: 0.0 for one in candidates}
        self.handoffs: list[Handoff] = []

    @property
    def leader(self) -> str:
        return max(self.weights, key=self.weights.__getitem__)

    def review(self, n: int, schema: Schema) -> None:
        # Powers of two, then two and four sizes a doubling, up to a fixed interval.
        per_doubling = 1 if n < 32 else 2 if n < 256 else 4
        step = min(max((1 << n.bit_length()) // (2 * per_doubling), 1), REVIEW_EVERY)
        self._plan(n, step)
        self.scoreboard.score(n, schema.classes, self.pool.unit)
        source = self.leader
        self.weights = dict(zip(self.weights, self.pool.shares().tolist()))
        troubled = any(one.failed or one.failures for one in self.candidates)
        if self.scoreboard.jumped or troubled:
            self.alert_until = max(self.alert_until, n + CALM_ROWS)
        is_routine = n % CALM_ROWS == 0 or self.policy.next_review(n - 1) == n
        if n <= self.alert_until or is_routine or self.leader != source:
            self._consult(n, schema, source)
        if n >= self.alert_until:
            self._plan(n, LONGEST_STRETCH)

    def _plan(self, n: int, step: int) -> None:
        regular, asked = (n // step + 1) * step, max(self.policy.next_review(n), n + 1)
        self.due = int(min(regular, asked))

    def _consult(self, n: int, schema: Schema, source: str) -> None:
        for one in self.candidates:
            one.settle(n)
        progress = self._progress(n)
        decision = self.policy.review(progress)
        self._apply(self._check(decision), n, schema)
        self.weights = dict(zip(self.weights, self.pool.shares().tolist()))
        if any(one.awake and one.since == n for one in self.candidates):
            self.alert_until = max(self.alert_until, n + ROWS_AFTER_WAKING)
        if n and self.leader != source:
            reason = self._explain(progress, source, decision)
            self.handoffs.append(Handoff(n, source, self.leader, reason))
            if len(self.handoffs) > MAX_HANDOFFS:
                del self.handoffs[MAX_HANDOFFS // 2]

    def _progress(self, n: int) -> Progress:
        recent, names = self.scoreboard.recent(), [*self.weights, "selector"]
        shares, curves = list(self.weights.values()), self.scoreboard.curves()
        worths = self.pool.worths([n - one.since for one in self.candidates])
        standings, hidden = [], {one.name for one in self.candidates if one.dormant}
        for k, one in enumerate(self.candidates):
            if one.dormant:
                continue
            behind = {name: gap for name, gap in zip(names, recent[k]) if name not in hidden}
            own = behind.pop(one.name)
            # One that is back from the bench counts as awake, so that it gets its trial.
            awake = one.awake or (one.failures > 0 and n >= one.benched_until)
            since = one.since if awake == one.awake else n
            form = shares[k], curves[k], own, behind, worths[k]
            traits = one.model.is_borrowed, one.model.row_cost
            standings.append(Standing(one.name, awake, since, *form, *traits))
        board = self.scoreboard
        evidence = self.pool.n_classes_seen > 1
        return Progress(n, standings, recent[-1][-1], board.metric, board.jumped, evidence)

    def _check(self, decision: Decision) -> dict[str, float]:
        priors = decision.priors
        if unknown := [name for name in priors if name not in self.weights]:
            raise ValueError(
                f"the policy names {unknown[0]!r}, but the candidates are {list(self.weights)}"
            )
        if not all(0 <= prior < math.inf for prior in priors.values()) or not any(priors.values()):
            raise ValueError(f"priors must be finite, not negative and not all 0; got {priors}")
        return priors

    def _apply(self, priors: dict[str, float], n: int, schema: Schema) -> None:
        fit = [one for one in self.candidates if n >= one.benched_until and not one.dormant]
        if not any(priors.get(one.name) for one in fit):
            priors = {one.name: 1.0 for one in fit}
        for k, one in enumerate(self.candidates):
            awake = one.name in priors and one in fit
            if awake != one.awake:
                one.awake, one.since = awake, n
                if awake:
                    one.wake(schema)
                    self.scoreboard.forget(k)
        given = [priors[one.name] if one.awake else 0.0 for one in self.candidates]
        total = sum(given)
        self.pool.set_priors([prior / total if total else 0.0 for prior in given])

    def _explain(self, progress: Progress, source: str, decision: Decision) -> str:
        target, names = self.leader, list(self.weights)
        standings = {one.name: one for one in progress.candidates}
        if source not in standings:
            return f"the rows hold nothing for {source} to read"
        old, new = standings[source], standings[target]
        parts = [decision.reason] if decision.reason else []
        if self.candidates[names.index(source)].failures:
            parts.append(f"{source} failed")
        elif progress.jumped:
            parts.append("the loss jumped")
        if math.isfinite(old.recent.stderr + new.recent.stderr):
            unit, metric = self.scoreboard.shown_unit, progress.metric.replace("_", " ")
            parts.append(
                f"recent {metric} is {unit * new.recent.value:.3f} for {target} and "
                f"{unit * old.recent.value:.3f} for {source} "
                f"(gap known to ±{abs(unit) * new.behind[source].stderr:.3f})"
            )
        parts.append(
            f"{target} now has {self.weights[target]:.0%} of the weight and "
            f"{source} {self.weights[source]:.0%}"
        )
        return "; ".join(parts)
