"""When an outgrown candidate sleeps, and when it gets another trial."""

from streamsel.policies.base import Progress, Standing

# Nobody sleeps before this many examples, and one listed after the leader waits longer.
EARLIEST, EARLIEST_IF_LATER = 512, 4096
# A candidate stays if its climb would close the gap within this many doublings.
DOUBLINGS = 2
# A candidate stays if it saves this share of the log loss, plus this much. More sleeps sooner.
WORTH_SHARE, WORTH_LEAST = 0.01, 0.0005
# Rows of a trial, and of one after a jump in the loss, when a candidate must learn afresh.
TRIAL, TRIAL_AFTER_JUMP = 256, 1536
# Sleeps double from the first length to the last. Longer saves time, and finds changes later.
FIRST_SLEEP, LONGEST_SLEEP = 1024, 8192


class Sleep:
    """Remembers how long each candidate is to sleep, and until when a trial is safe."""

    def __init__(self) -> None:
        self.lengths: dict[str, int] = {}
        self.jumped_at: int | None = None

    def awake(self, curves: Progress) -> list[Standing]:
        """The candidates that should be awake until the next review."""
        if not curves.has_evidence:
            return curves.candidates
        if curves.jumped:
            self.jumped_at = curves.n
        if self.jumped_at is not None and curves.n < self.jumped_at + TRIAL_AFTER_JUMP:
            return curves.candidates
        leader = max(curves.candidates, key=lambda candidate: candidate.weight)
        awake, earliest = [], EARLIEST
        for candidate in curves.candidates:
            length, waited = self.lengths.get(candidate.name, 0), curves.n - candidate.since
            if candidate is leader:
                awake.append(candidate)
                earliest = EARLIEST_IF_LATER
            elif not candidate.awake:
                awake += [candidate] if waited >= length else []
            elif curves.n < earliest or waited < TRIAL or not _outgrown(candidate, curves):
                awake.append(candidate)
            else:
                self.lengths[candidate.name] = min(max(2 * length, FIRST_SLEEP), LONGEST_SLEEP)
        return awake

    def on_trial(self, candidate: Standing) -> bool:
        """Whether it has been put to sleep before, and has not yet earned a real share again."""
        return candidate.name in self.lengths and candidate.weight < 0.1


def _outgrown(candidate: Standing, curves: Progress) -> bool:
    """Behind, too flat to catch up, and of no use to the others."""
    gap = candidate.behind["selector"]
    if gap.value - gap.stderr <= DOUBLINGS * max(candidate.climb.value, 0):
        return False
    return candidate.worth < WORTH_SHARE * abs(curves.loss.value) + WORTH_LEAST
