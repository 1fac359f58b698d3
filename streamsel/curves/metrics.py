"""What is known of a metric from its name."""

import math
from dataclasses import dataclass

from streamsel.scoring import spell_amount

# The reason for a missing score that is no fault of the model.
UNDEFINED = "the test rows hold one class, so they have no AUC"


@dataclass(frozen=True)
class Metric:
    """How to read a score.

    Attributes
    ----------
    title
        Its name in a sentence.
    sign
        1 where bigger is better, and -1 where smaller is.
    perfect
        The score that cannot be beaten, or NaN if it is not known.
    chance
        The score of guessing, or NaN if that depends on the data.
    meaning
        A sentence for a reader who does not know it.
    has_unit
        Whether it is the error of a numeric target, in that target's unit.
    """

    title: str
    sign: int
    perfect: float = math.nan
    chance: float = math.nan
    meaning: str = ""
    has_unit: bool = False

    @property
    def priced(self) -> str:
        """The metric of the same task in which errors have a price."""
        return "mae" if self.has_unit else "accuracy"

    def allows(self, score: float) -> bool:
        return 0 <= score <= (1 if self.sign > 0 else math.inf)

    def spell(self, score: float) -> str:
        return spell_amount(score) if self.has_unit else f"{score:.3f}"


METRICS = {
    "roc_auc": Metric(
        "AUC",
        sign=1,
        perfect=1.0,
        chance=0.5,
        meaning="AUC is the chance that a row of a class is ranked above a row of another: "
        "0.5 is guessing, and 1 is perfect.",
    ),
    "accuracy": Metric(
        "accuracy", sign=1, perfect=1.0, meaning="Accuracy is the share of right answers."
    ),
    "balanced_accuracy": Metric(
        "balanced accuracy",
        sign=1,
        perfect=1.0,
        meaning="Balanced accuracy is each class's share of right answers, averaged.",
    ),
    "f1_macro": Metric(
        "macro F1",
        sign=1,
        perfect=1.0,
        meaning="Macro F1 is each class's harmonic mean of precision and recall, averaged.",
    ),
    "log_loss": Metric(
        "log loss",
        sign=-1,
        perfect=0.0,
        meaning="Log loss grows as the true class gets less probability: 0 is perfect.",
    ),
    "mae": Metric(
        "MAE",
        sign=-1,
        perfect=0.0,
        meaning="MAE is the mean absolute error, in the unit of the target: 0 is perfect.",
        has_unit=True,
    ),
    "rmse": Metric(
        "RMSE",
        sign=-1,
        perfect=0.0,
        meaning="RMSE is the root of the mean squared error, in the unit of the target: "
        "large errors count most, and 0 is perfect.",
        has_unit=True,
    ),
}
