"""Finds a lasting jump in the loss of the answers that were served."""

import math
from typing import NamedTuple

from streamsel.saving import saved

# Labels in a window. A jump is judged on so many windows, which gives a broken feature the time
# to be found first. Fewer report sooner, and report more passing spells.
WINDOW, JUDGED = 100, 4
# The usual loss is that of about MEMORY windows, and is trusted from SETTLED on. The first of all
# are SKIPPED, since a young model's loss falls fast.
MEMORY, SETTLED, SKIPPED = 50, 4, 2
# A jump is so many of a window's standard deviations, and so large a share of the usual loss.
DEVIATIONS, LEAST_SHARE = 3.0, 0.25
# A fault explains a jump for so many labels after its own rows' labels have come.
EXPLAINED_FOR = 1000


class Jump(NamedTuple):
    """The mean loss of the judged windows, and before them."""

    now: float
    usual: float


@saved(_judged=list, _count=int, _mean=float, _variance=float, _explained=list)
class LossWatch:
    """Takes the mean loss of each window in turn."""

    def __init__(self) -> None:
        self._explained: list[tuple[int, int]] = []  # Spans of label counts.
        self.start_again()

    def start_again(self) -> None:
        self._judged: list[float] = []
        self._count, self._mean, self._variance = -SKIPPED, 0.0, 0.0

    def explain(self, n_labels: int, n_waiting: int) -> None:
        """A known cause appeared after `n_labels` labels, while `n_waiting` were still to come."""
        start, stop = n_labels, n_labels + n_waiting + EXPLAINED_FOR
        if self._explained and self._explained[-1][1] >= start:
            start, earlier_stop = self._explained.pop()
            stop = max(stop, earlier_stop)
        self._explained.append((start, stop))

    def add(self, loss: float, n_labels: int, least_jump: float) -> Jump | None:
        """Add the window that ends at label `n_labels`. Return a jump that has no known cause."""
        self._explained = [span for span in self._explained if span[1] >= n_labels]
        self._judged.append(loss)
        if len(self._judged) < JUDGED:
            return None
        now, oldest = sum(self._judged) / JUDGED, self._judged.pop(0)
        deviation = math.sqrt(self._variance * (1 + SETTLED / max(self._count, 1)))
        bound = self._mean + max(DEVIATIONS * deviation, LEAST_SHARE * self._mean, least_jump)
        # One window alone may hold one wild label.
        lasts = sum(self._judged) - max(self._judged) > (JUDGED - 2) * self._mean + deviation
        is_high = self._count >= SETTLED and min(now, oldest) > bound
        if not is_high or not (lasts or self._judged[0] > bound):
            self._add_usual(oldest)
            return None
        jump = Jump(now, self._mean)
        self.start_again()
        return None if any(start < n_labels for start, _ in self._explained) else jump

    def _add_usual(self, loss: float) -> None:
        self._count = min(self._count + 1, MEMORY)
        if self._count > 0:
            gap = loss - self._mean
            self._mean += gap / self._count
            self._variance += (gap * (loss - self._mean) - self._variance) / self._count
