"""What `explain_one` returns."""

import itertools
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

# The most contributions that are printed.
PRINTED = 12


@dataclass(frozen=True)
class Explanation:
    """Why a row got its prediction.

    Attributes
    ----------
    prediction
        None while the model knows no class.
    contributions
        Each feature's or word's push towards the prediction, the strongest first. A negative one
        pushes away from it. They sum to `value - baseline`.
    value
        The probability of the predicted class; or the predicted number.
    baseline
        What that is for typical rows, without their words.
    is_probability
        Which of the two it is.
    """

    prediction: Any
    contributions: dict[Hashable, float]
    value: float = 0.0
    baseline: float = 0.0
    is_probability: bool = True

    def reasons(self, count: int = 3) -> dict[Hashable, float]:
        """The strongest pushes: towards the predicted class, or either way for a number."""
        pushes = self.contributions.items()
        wanted = (one for one in pushes if one[1] > 0 or (one[1] and not self.is_probability))
        return dict(itertools.islice(wanted, count))

    def spell(self, number: float, sign: str = "") -> str:
        """A value or a push, to as many digits as are worth reading."""
        return format(number, sign + ("z.3f" if self.is_probability else ",.5g"))

    def __str__(self) -> str:
        if self.prediction is None:
            return "No prediction: the model has not seen a label yet."
        pushes = [(str(name), push) for name, push in self.contributions.items()]
        if len(rest := pushes[PRINTED - 1 :]) > 1:
            pushes[PRINTED - 1 :] = [(f"{len(rest):,} others", sum(push for _, push in rest))]
        title = f"probability of {self.prediction}" if self.is_probability else "prediction"
        lines = [
            ("a typical row", self.spell(self.baseline)),
            *((f"  {name}", self.spell(push, "+")) for name, push in pushes),
            (title, self.spell(self.value)),
        ]
        left, right = (max(map(len, column)) for column in zip(*lines))
        return "\n".join(f"{name:<{left}}  {number:>{right}}" for name, number in lines)
