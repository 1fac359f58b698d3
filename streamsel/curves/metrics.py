"""What is known of a metric from its name."""

import math
from dataclasses import dataclass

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
    """

    title: str
    sign: int
    perfect: float = math.nan
    chance: float = math.nan


METRICS = {
    "roc_auc": Metric("AUC", 1, perfect=1.0, chance=0.5),
    "accuracy": Metric("accuracy", 1, perfect=1.0),
    "balanced_accuracy": Metric("balanced accuracy", 1, perfect=1.0),
    "f1_macro": Metric("macro F1", 1, perfect=1.0),
    "log_loss": Metric("log loss", -1, perfect=0.0),
}
