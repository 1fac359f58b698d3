"""The two targets, classes and numbers: all that differs between them outside the kernels."""

import abc
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from streamsel.compiling import Floats, Integers, Records
from streamsel.learners.label_scale import typical_error
from streamsel.rows.numeric_labels import quantile_groups
from streamsel.scoring import FLOOR
from streamsel.selection import class_target, number_target, score_sums
from streamsel.selection.class_target import N_CONTEXT

# Numbers are cut into this many groups, to judge their order. More finds a finer order, later.
N_GROUPS = 8
# In a comparison of two models, a number's loss flattens below this share of the labels' spread.
SMALL_ERROR = 0.1


class Layout(NamedTuple):
    """The pool's signals for some number of candidates.

    Attributes
    ----------
    context
        The lines of the pool's terms after the candidates'.
    """

    n_lines: int
    context: list[int]


class Target(abc.ABC):
    """It holds no state. `labels` is the pool's record of the labels so far.

    Attributes
    ----------
    loss
        As in `Schema`. The pool's weights minimise it.
    metrics
        The compiled metrics, with their columns in `score_sums`.
    compiled
        The river metrics that one of those stands in for.
    answer_type
        The precision in which answers are logged and kept.
    calibrates_each
        Whether each candidate has a calibrator, beside the pool's corrections.
    sum_stiffness
        How firmly the candidates' weights are held to their sum.
    doubt
        What one unseen row adds to the variance of a curve's point.
    least_jump
        A smaller rise in 400 labels' mean `served_losses` is no alert: three could make it.
    """

    kind: str
    loss: str
    metrics: Mapping[str, int]
    compiled: Mapping[str, str]
    answer_type: type
    label_type: type
    outcome: np.dtype
    has_intervals = False
    calibrates_each: bool
    sum_stiffness: float
    doubt: float
    least_jump: float
    add_rows: Callable[..., None]

    @abc.abstractmethod
    def layout(self, n_candidates: int, recent_labels: bool) -> Layout: ...

    @abc.abstractmethod
    def new_labels(self, width: int, is_late: bool) -> Records:
        """For answers of this width. `is_late`: rows have been learned before."""

    @abc.abstractmethod
    def unit(self, labels: Records) -> float:
        """The size of a typical loss, in which policies see the losses."""

    @abc.abstractmethod
    def finish_point(self, point: Floats) -> None:
        """Turn mean losses into metrics, in place; shape (models, columns, value and stderr)."""

    @abc.abstractmethod
    def groups(self, labels: Any) -> Integers:
        """Some rows' labels as classes."""

    @abc.abstractmethod
    def group_of(self, labels: Records, label: Any) -> int:
        """One label's class. Labels of a class are taken to come about as late."""

    @abc.abstractmethod
    def losses(self, answers: Floats, labels: Any, is_sorted: bool) -> Floats:
        """Losses in nats, to compare models on the last rows of a table."""

    @abc.abstractmethod
    def served_losses(self, answers: Floats, labels: Any) -> Floats:
        """Each row's loss as a user measures it: log loss, or absolute error."""


class Classes(Target):
    kind, loss = "classification", "log_loss"
    metrics = frozendict(
        log_loss=score_sums.LOSS, accuracy=score_sums.ACCURACY, roc_auc=score_sums.AUC
    )
    compiled = frozendict(LogLoss="log_loss", CrossEntropy="log_loss")
    answer_type, label_type, outcome = np.float32, np.int64, score_sums.OUTCOME
    calibrates_each, sum_stiffness, doubt = True, 0.0, score_sums.DOUBT
    least_jump = 0.05
    add_rows = staticmethod(score_sums.add_rows)

    def layout(self, n_candidates: int, recent_labels: bool) -> Layout:
        context = [class_target.USUAL]
        if recent_labels:
            context += [class_target.LAST_LABEL, class_target.LAST_FEW, class_target.LAST_MANY]
        n_spare = class_target.N_CALIBRATOR_TERMS - n_candidates - len(context)
        context += [class_target.UNKNOWN] * n_spare
        return Layout(2 * n_candidates + N_CONTEXT, [n_candidates + line for line in context])

    def new_labels(self, width: int, is_late: bool) -> Records:
        labels = np.zeros(width, class_target.CLASS)
        labels["unknown"] = is_late
        return labels

    def unit(self, labels: Records) -> float:
        return 1.0

    def finish_point(self, point: Floats) -> None:
        pass

    def groups(self, labels: Integers) -> Integers:
        return labels

    def group_of(self, labels: Records, label: int) -> int:
        return label

    def losses(self, answers: Floats, labels: Integers, is_sorted: bool) -> Floats:
        """At the class shares of these rows, so that a run of one class is no evidence."""
        shares = np.bincount(labels, minlength=answers.shape[1]) / len(labels)
        probabilities = answers + 0.01
        for _ in range(10):
            probabilities *= shares / (probabilities.mean(axis=0) + 1e-30)
            probabilities /= probabilities.sum(axis=1, keepdims=True)
        return -np.log(probabilities[np.arange(len(labels)), labels])

    def served_losses(self, answers: Floats, labels: Any) -> Floats:
        given = answers[np.arange(len(labels)), labels.astype(np.int64)]
        losses: Floats = -np.log(np.maximum(given, FLOOR))
        return losses


class Numbers(Target):
    kind, has_intervals = "regression", True
    metrics = frozendict(mae=score_sums.ABSOLUTE, rmse=score_sums.SQUARED)
    compiled = frozendict(MAE="mae", RMSE="rmse", MSE="rmse", R2="rmse")
    answer_type, label_type, outcome = np.float64, np.float64, score_sums.NUMERIC_OUTCOME
    calibrates_each, sum_stiffness, doubt = False, 1e7, 0.0
    least_jump = 0.0
    add_rows = staticmethod(score_sums.add_numeric_rows)

    def __init__(self, loss: str) -> None:
        self.loss = loss

    def layout(self, n_candidates: int, recent_labels: bool) -> Layout:
        n, lines = n_candidates, number_target
        n_lines = 2 * n + N_CONTEXT + lines.N_DERIVED
        context = [n_lines + lines.FROM_CENTRE, n + lines.TYPICAL_ERROR]
        if recent_labels:
            context += [n + lines.FEW_ERRORS, n + lines.LAST_ERROR, n + lines.LAST_STEP]
            context += [n_lines + lines.TO_LAST_LABEL]
        return Layout(n_lines, context)

    def new_labels(self, width: int, is_late: bool) -> Records:
        labels = np.zeros(width, number_target.NUMBER)
        labels["squared"], labels["last"] = self.loss == "rmse", math.nan
        return labels

    def unit(self, labels: Records) -> float:
        scale = labels.view(np.recarray)[0]
        return float(typical_error(scale) * scale.spread) or 1.0

    def finish_point(self, point: Floats) -> None:
        root = point[:, score_sums.SQUARED, 0] = np.sqrt(point[:, score_sums.SQUARED, 0])
        point[:, score_sums.SQUARED, 1] /= 2 * np.where(root > 0, root, 1)

    def groups(self, labels: Floats) -> Integers:
        return quantile_groups(labels, N_GROUPS)

    def group_of(self, labels: Records, label: float) -> int:
        """Low, middling or high."""
        distance, spread = label - labels["centre"].item(), labels["spread"].item()
        return int(distance > spread / 2) - int(distance < -spread / 2)

    def losses(self, answers: Floats, labels: Floats, is_sorted: bool) -> Floats:
        """The last rows of a sorted table have a level of their own, which is no evidence."""
        errors, spread = labels - answers[:, 0], np.median(abs(labels - np.median(labels)))
        if is_sorted:
            errors -= np.median(errors)
        least = SMALL_ERROR * (spread or labels.std()) + np.finfo(float).tiny
        losses: Floats = np.log(abs(errors) + least)
        return losses

    def served_losses(self, answers: Floats, labels: Any) -> Floats:
        losses: Floats = abs(answers[:, 0] - labels)
        return losses


TARGETS: Mapping[str, Target] = frozendict(
    log_loss=Classes(), mae=Numbers("mae"), rmse=Numbers("rmse")
)
