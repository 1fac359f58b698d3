"""Test-then-train on a stream, and the rules that score it."""

import time
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.datasets import Dataset

FLOOR = 1e-3
# Added to both sides of a ratio of error rates, so that a few rows cannot swing it.
ERROR_OFFSET = 0.005


@dataclass(frozen=True)
class Run:
    """Each row's probabilities from before it was learned. All zeros is an abstention."""

    probabilities: np.ndarray
    truth: np.ndarray
    seconds: float

    @property
    def losses(self) -> np.ndarray:
        return -np.log(self.probabilities[np.arange(len(self.truth)), self.truth].clip(FLOOR))

    @property
    def hits(self) -> np.ndarray:
        answered = self.probabilities.any(axis=1)
        return answered & (self.probabilities.argmax(axis=1) == self.truth)

    @property
    def microseconds(self) -> float:
        return 1e6 * self.seconds / len(self.truth)


def through_dicts(model, rows: list[dict], y, delay: int = 0) -> Run:
    """Predict then learn each row; a label arrives `delay` rows after its prediction."""
    labels, answers = list(y), []
    start = time.perf_counter()
    for i, x in enumerate(rows):
        answers.append(model.predict_proba_one(x))
        if i >= delay:
            model.learn_one(rows[i - delay], labels[i - delay])
    return as_run(answers, labels, time.perf_counter() - start)


def through_batch(model, data: Dataset) -> Run:
    start = time.perf_counter()
    answers = model.predict_then_learn_many(data.X, data.y)
    return as_run(answers, data.y, time.perf_counter() - start)


def as_run(answers, y, seconds: float) -> Run:
    """From a frame of probabilities or a list of dicts. Columns are the sorted labels."""
    truth, classes = pd.factorize(pd.Series(y), sort=True)
    table = pd.DataFrame(answers).reindex(columns=classes).fillna(0.0)
    return Run(table.to_numpy(np.float64), truth, seconds)


def error_ratio(ours, theirs):
    """From two accuracies."""
    return (1 - ours + ERROR_OFFSET) / (1 - theirs + ERROR_OFFSET)


def geometric_mean(ratios) -> float:
    return float(np.exp(np.mean(np.log(np.asarray(ratios, float)))))
