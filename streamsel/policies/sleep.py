"""When an outgrown candidate sleeps, and when it gets another trial."""

from streamsel.policies.base import Progress, Standing
from streamsel.saving import dict_of, saved

# Examples before which nobody listed before the leader sleeps, and nobody listed after it.
EARLIEST, EARLIEST_IF_LATER = 512, 3072
# A candidate stays if its climb beyond the leader's would close the gap in this many doublings.
DOUBLINGS = 2
# A candidate stays if it saves this share of the loss, plus this much for each unit of its cost.
# More sleeps sooner.
WORTH_SHARE, WORTH_PER_COST = 0.004, 0.0001
# Worths below about this are chance, so that among such candidates the dearest sleeps first.
SLIGHT_WORTH = 1e-4
# Rows for which a candidate must look outgrown, so that a dull patch does not cost its place.
PATIENCE = 1536
# Rows of a trial, and of one after a jump in the loss, when a candidate must learn afresh.
TRIAL, TRIAL_AFTER_JUMP = 256, 1536
# Sleeps double from the first length to the last. Longer saves time, and finds changes later.
FIRST_SLEEP, LONGEST_SLEEP = 4096, 16384
# A late learner cannot grow up in its sleep. So the trials of one listed after the leader last
# until it has learned this share of the stream, or this many rows. More costs time.
SCHOOLING_SHARE, SCHOOLING_ROWS = 1 / 3, 131_072


@saved(
    lengths=dict_of(int), useful_at=dict_of(int), learned=dict_of(int), n=int, all_awake_until=int
)
class Sleep:
    """The rules of sleep, with what they remember of each candidate.

    Attributes
    ----------
    lengths
        The last sleep of each candidate that is asleep or on trial.
    useful_at
        When each candidate last earned its place.
    learned
        The rows that each candidate has been awake for, as of `n` examples.
    """

    def __init__(self) -> None:
        self.lengths: dict[str, int] = {}
        self.useful_at: dict[str, int] = {}
        self.learned: dict[str, int] = {}
        self.n = self.all_awake_until = 0

    def awake(self, curves: Progress) -> list[Standing]:
        """The candidates that should be awake until the next review."""
        for one in curves.candidates:
            self.learned[one.name] = self.learned.get(one.name, 0) + one.awake * (curves.n - self.n)
        self.n = curves.n
        if curves.jumped:
            self.all_awake_until = curves.n + TRIAL_AFTER_JUMP
        if not curves.has_evidence:
            return curves.candidates
        leader = max(curves.candidates, key=lambda candidate: candidate.weight)
        awake, regulars, earliest, owed = [], [], EARLIEST, 0.0
        for one in curves.candidates:
            waited, on_trial = curves.n - one.since, one.name in self.lengths
            if one is leader:
                earliest, owed = EARLIEST_IF_LATER, min(SCHOOLING_SHARE * curves.n, SCHOOLING_ROWS)
            if not one.awake:
                if curves.jumped or waited >= self.lengths.get(one.name, 0):
                    awake.append(one)
                continue
            if one is leader or not _outgrown(one, leader, curves):
                self.useful_at[one.name] = curves.n
                if one is leader or waited >= PATIENCE:
                    self.lengths.pop(one.name, None)
            elif curves.n < max(earliest, self.all_awake_until) or self.learned[one.name] < owed:
                pass
            elif on_trial and waited >= TRIAL:
                self.lengths[one.name] = min(2 * self.lengths[one.name], LONGEST_SLEEP)
                continue
            elif not on_trial and curves.n - self.useful_at.get(one.name, 0) >= PATIENCE:
                regulars.append(one)
            awake.append(one)
        if regulars:  # One at a time: each of two may be of no use only because of the other.
            sleeper = min(regulars, key=lambda one: (one.worth + SLIGHT_WORTH) / one.cost)
            self.lengths[sleeper.name] = FIRST_SLEEP
            awake = [one for one in awake if one is not sleeper]
        return awake


def _outgrown(candidate: Standing, leader: Standing, curves: Progress) -> bool:
    """Behind, too flat to catch up, and of less use to the others than it costs."""
    gap = candidate.behind["selector"]
    climb = candidate.climb.value - max(leader.climb.value, 0)
    trifle = WORTH_SHARE * abs(curves.loss.value) + WORTH_PER_COST * candidate.cost
    # Under the pool's own loss, `worth` protects a useful candidate; else only doubt can.
    behind = gap.value > (-trifle if curves.metric in ("log_loss", "mae", "rmse") else gap.stderr)
    catching_up = climb > 2 * trifle and DOUBLINGS * climb > gap.value - gap.stderr
    return behind and not catching_up and candidate.worth < trifle
