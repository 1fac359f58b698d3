"""The titles and headings of the tables of findings, and what each measure means."""

import math
from typing import Any, NamedTuple

from streamsel.curves.metrics import Metric

# In place of a number of digits: the metric says how its scores are written.
SCORE = -1


class Column(NamedTuple):
    """`digits` is None for text. In the texts, {metric} and {goal} are filled in."""

    heading: str
    digits: int | None = None
    meaning: str = ""

    def spell(self, value: Any, metric: Metric) -> str:
        if self.digits is None:
            return str(value)
        if isinstance(value, tuple):
            ends = (self.spell(end, metric) for end in value)
            return " to ".join(ends) if math.isfinite(value[0]) else "-"
        if not math.isfinite(value):
            return "never" if value == math.inf else "-"
        if self.digits == SCORE:
            return metric.spell(value)
        text = f"{value:,.{self.digits}f}"
        return text.removesuffix(".0")


TITLES = {
    "summary": "The models, from the best down",
    "labels_needed": "Labels needed for {metric} {goal}",
    "best_size": "The cheapest size",
    "forecast": "Forecast",
    "crossings": "Where curves cross",
    "failures": "Points with no score",
}
_NAMES = {"dataset": Column("data set"), "model": Column("model")}
COLUMNS = {
    "summary": _NAMES
    | {
        "place": Column("place", 1, "by {metric} at the largest size, averaged over data sets"),
        "final": Column("final", SCORE, "the model's last {metric}"),
        "final_n": Column("at size", 0),
        "alc": Column(
            "ALC",
            SCORE,
            "the area under the learning curve: its mean height, with every doubling of the "
            "examples counting alike. For AUC it is rescaled, so that guessing is 0",
        ),
        "rank": Column("ALC rank", 1, "by ALC, averaged over data sets"),
        "alc_64": Column("ALC to 64", SCORE, "the same area over the first 64 examples"),
        "criterion": Column("criterion", SCORE, "the mean of ALC to 64 and the final score"),
        "variance": Column(
            "variance", 2, "between runs, in squared percentage points (for an error, of its mean)"
        ),
        "worst_drop": Column("worst drop", SCORE, "the most that more examples made it worse"),
        "violations": Column("violations", 0, "sizes that score clearly worse than a smaller one"),
        "failures": Column("failures", 0, "points with no score; the areas count them as guesses"),
    },
    "labels_needed": _NAMES
    | {
        "verdict": Column("goal"),
        "n": Column(
            "examples", 0, "where it gets there; never is not within 1,024 times the largest size"
        ),
        "interval": Column("90% interval", 0),
    },
    "best_size": _NAMES
    | {
        "cost": Column("cost", 0, "of the new labels, and of the errors that are still expected"),
        "n": Column("examples", 0, "the size with the least cost, counting those that you have"),
        "interval": Column("90% interval", 0),
    },
    "forecast": _NAMES
    | {
        "n": Column("examples", 0),
        "score": Column(
            "{metric}", SCORE, "expected, if each doubling gains less than the one before"
        ),
        "interval": Column("90% interval", SCORE),
    },
    "crossings": _NAMES
    | {
        "after": Column("this model"),
        "before": Column("overtakes", None, "listed if each leads beyond the noise on its side"),
        "n": Column("at size", 0),
        "interval": Column("95% interval", 0),
    },
    "failures": _NAMES
    | {
        "points": Column("points", 0, "one point is one run at one size"),
        "reason": Column("first reason"),
    },
}
