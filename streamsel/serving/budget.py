"""Spends a share of a stream's labels on the rows that are most in doubt."""

import numpy as np

from streamsel.rows import Floats
from streamsel.saving import array, saved
from streamsel.selection.order.history import GOLDEN

# A row's doubt is ranked among this many before it. More is steadier, and lags a learning model.
REMEMBERED = 256
# The unspent labels at which rows are asked for at exactly the budget's rate, and the most kept.
RESERVE, MOST_CREDIT = 2.0, 32.0
# This share of the labels goes to rows at random, or a change where the model is sure stays unseen.
AT_RANDOM = 0.1


def doubts(probabilities: Floats) -> Floats:
    """1 where the two likeliest classes tie or only one is known, and 0 where one is certain."""
    if probabilities.shape[1] < 2:
        return np.ones(len(probabilities))
    ordered = np.sort(probabilities)
    return 1 - (ordered[:, -1] - ordered[:, -2]) ** 2


@saved(offered=int, credit=float, recent=array(np.float64, REMEMBERED))
class Budget:
    """Each row earns `share` of a label, and a yes spends one. The first row's comes on credit."""

    def __init__(self) -> None:
        self.offered, self.credit = 0, 0.0
        self.recent = np.zeros(REMEMBERED)

    def wants(self, doubt: float, share: float) -> bool:
        self.recent[self.offered % REMEMBERED] = doubt
        self.offered += 1
        self.credit = min(self.credit + share, MOST_CREDIT)
        if self.credit <= 1e-9 or not share:
            return False
        recent, chance = self.recent[: self.offered], self.offered * GOLDEN % 1
        above = np.count_nonzero(recent > doubt) + chance * np.count_nonzero(recent == doubt)
        rate = share * (self.credit + 1) / RESERVE
        wanted = self.offered == 1 or above <= rate * len(recent) or chance < AT_RANDOM * share
        self.credit -= bool(wanted)
        return bool(wanted)
