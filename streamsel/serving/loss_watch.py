"""Finds a jump in the loss of the answers that were served."""

import math
from typing import NamedTuple

import numpy as np

from streamsel.compiling import Floats
from streamsel.saving import saved

# Labels in a window. Each is judged once JUDGED windows have come, which gives a broken feature
# the time to be found first.
WINDOW, JUDGED = 25, 16
# The usual loss is that of about MEMORY windows, and is trusted from SETTLED on. The first of all
# are SKIPPED, since a young model's loss falls fast.
MEMORY, SETTLED, SKIPPED = 200, 16, 8
# The mean of so many windows has jumped if it is so many of a window's standard deviations above
# the usual. The model recovers from many changes within 100 labels, so short spans count too.
DEVIATIONS = {2: 4.5, 4: 3.2, JUDGED: 1.6}
# A jump is at least this share of the usual loss, and shows in its first so many windows.
LEAST_SHARE, ONSET = 0.25, 4
# A fault explains a jump for so many labels after its own rows' labels have come.
EXPLAINED_FOR = 1000


class Jump(NamedTuple):
    """The mean loss of the windows that jumped, and before them."""

    now: float
    usual: float


@saved(_judged=list, _count=int, _usual=float, _mean=float, _variance=float, _explained=list)
class LossWatch:
    """Takes each window in turn: its mean loss, and a tamed one that no single label can raise."""

    def __init__(self) -> None:
        self._explained: list[tuple[int, int]] = []  # Spans of label counts.
        self.start_again()

    def start_again(self) -> None:
        self._judged: list[tuple[float, float]] = []
        self._count, self._usual = -SKIPPED, 0.0
        self._mean = self._variance = 0.0  # Of the tamed losses.

    def explain(self, n_labels: int, n_waiting: int) -> None:
        """A known cause appeared after `n_labels` labels, while `n_waiting` were still to come."""
        start, stop = n_labels, n_labels + n_waiting + EXPLAINED_FOR
        if self._explained and self._explained[-1][1] >= start:
            start, earlier_stop = self._explained.pop()
            stop = max(stop, earlier_stop)
        self._explained.append((start, stop))

    def add(self, loss: float, tamed: float, n_labels: int, least_jump: float) -> Jump | None:
        """Add the window that ends at label `n_labels`. Return a jump that has no known cause."""
        if self._explained and self._explained[0][1] < n_labels:
            self._explained = [span for span in self._explained if span[1] >= n_labels]
        self._judged.append((loss, tamed))
        if len(self._judged) < JUDGED:
            return None
        jump = self._find_jump(least_jump) if self._count >= SETTLED else None
        if jump is None:
            self._add_usual(*self._judged.pop(0))
            return None
        self.start_again()
        return None if any(start < n_labels for start, _ in self._explained) else jump

    def _find_jump(self, least_jump: float) -> Jump | None:
        deviation = math.sqrt(self._variance * (1 + SETTLED / self._count))
        if self._judged[0][1] <= self._mean + deviation:
            return None
        losses, tamed = zip(*self._judged)
        if sum(tamed[:ONSET]) / ONSET - self._mean <= DEVIATIONS[JUDGED] * deviation:
            return None
        for span, n_deviations in DEVIATIONS.items():
            now, rise = sum(losses[:span]) / span, sum(tamed[:span]) / span - self._mean
            least = max(LEAST_SHARE * self._usual, least_jump * JUDGED / span)
            if rise > n_deviations * deviation and now - self._usual > least:
                return Jump(now, self._usual)
        return None

    def _add_usual(self, loss: float, tamed: float) -> None:
        self._count = min(self._count + 1, MEMORY)
        if self._count > 0:
            gap = tamed - self._mean
            self._usual += (loss - self._usual) / self._count
            self._mean += gap / self._count
            self._variance += (gap * (tamed - self._mean) - self._variance) / self._count


def window_means(losses: Floats, weights: Floats) -> tuple[list[float], list[float]]:
    """Of whole windows: plain, and tamed, where the largest loss counts as the second largest."""
    losses, weights = losses.reshape(-1, WINDOW), weights.reshape(-1, WINDOW)
    weights = weights / weights.sum(axis=1, keepdims=True)
    tamed = np.minimum(losses, np.sort(losses)[:, -2:-1])
    return (losses * weights).sum(axis=1).tolist(), (tamed * weights).sum(axis=1).tolist()
