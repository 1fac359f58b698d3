"""The latest labels, each with the answer that it was scored by."""

import numpy as np

from streamsel.compiling import Floats
from streamsel.saving import array, saved
from streamsel.selection.score_sums import Log

# `health` is over so many labels. More is steadier, and shows a change later.
KEPT = 1000


@saved(
    answers=array(np.float64, "rows", None),
    labels=array(np.float64, "rows"),
    weights=array(np.float64, "rows"),
    count=int,
)
class LatestLabels:
    """Copied from the scoreboard's log, oldest first.

    Attributes
    ----------
    count
        The number of labels that were ever added.
    """

    def __init__(self) -> None:
        self.answers: Floats = np.zeros((0, 0))
        self.labels: Floats = np.zeros(0)
        self.weights: Floats = np.zeros(0)
        self.count = 0

    def add(self, log: Log, start: int, stop: int, width: int) -> None:
        """Add the selector's answers to examples `start` to `stop`."""
        slots = np.arange(start, stop) % len(log.outcomes)
        older, newer = self.answers, log.answers[-1, :width].T[slots]
        if older.shape[1] < width:
            older = np.hstack([older, np.zeros((len(older), width - older.shape[1]))])
        self.answers = np.concatenate([older, newer], dtype=np.float64)[-KEPT:]
        self.labels = np.concatenate([self.labels, log.outcomes["label"][slots]])[-KEPT:]
        self.weights = np.concatenate([self.weights, log.outcomes["weight"][slots]])[-KEPT:]
        self.count += stop - start
