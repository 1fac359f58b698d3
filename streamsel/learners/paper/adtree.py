"""Freund and Mason's alternating decision tree."""

import math
from collections.abc import Hashable, Iterable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from streamsel.compiling import (
    Booleans,
    Floats,
    Integers,
    kernel,
    lean_kernel,
)
from streamsel.learners.bayes.binning import between
from streamsel.learners.paper.base import BatchLearner
from streamsel.rows import Block, Row, Schema
from streamsel.rows.labels import Labels
from streamsel.saving import list_of, record, saved, unset_or

# Rules whose costs differ by less than this share are tied, and the first one wins.
TIE = 1e-12


class Rule(NamedTuple):
    """Rule k tests the rows of an earlier outcome, and adds the outcomes 2k + 1 and 2k + 2."""

    parent: int
    column: int
    value: float
    is_category: bool


@saved(
    rounds=int,
    _rules=unset_or(list_of(record(Rule, parent=int, column=int, value=float, is_category=bool))),
    _scores=unset_or(list_of(float)),
)
class ADTree(BatchLearner):
    """An alternating decision tree (Freund and Mason, 1999), as in Weka. For two classes only.

    Each round of boosting adds a test below any earlier outcome, and a score for each of its two
    outcomes. A row's log odds are the sum of the scores that it reaches.

    Parameters
    ----------
    rounds
        The number of tests.
    classes, nominal
        See `Learner`.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from streamsel import learners
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = learners.ADTree()
    >>> model.learn_many(X[:256], y[:256])
    >>> print(f"{(model.predict_many(X[256:]) == y[256:]).mean():.2f}")
    0.95
    """

    def __init__(
        self,
        rounds: int = 10,
        classes: Iterable[Any] | None = None,
        nominal: Iterable[Hashable] | None = None,
    ) -> None:
        if not isinstance(rounds, Integral) or rounds < 1:
            raise ValueError(f"rounds must be a whole number from 1 up, not {rounds!r}")
        super().__init__(classes, nominal)
        self.rounds: int = rounds
        self._encoder.labels = TwoLabels(self.classes)

    @property
    def _multiclass(self) -> bool:
        return False

    def predict_proba_one(self, x: Row, **kwargs: Any) -> dict[Any, float]:
        """Like river's binary classifiers, it expects False and True until it sees other labels."""
        answer = super().predict_proba_one(x)
        if all(isinstance(label, bool) for label in answer):
            return dict.fromkeys([False, True], 0.0 if answer else 0.5) | answer
        return answer

    def reshape(self, schema: Schema) -> None:
        _check_binary(len(schema.classes))
        super().reshape(schema)

    def fit(self, block: Block, schema: Schema) -> None:
        columns = np.fmin(block.values.T, np.inf, order="C")
        orders, signs = columns.argsort(), 2.0 * block.labels - 1
        weights = block.weights.copy()
        self._rules: list[Rule] = []
        self._scores: list[float] = []
        reached: list[Booleans] = [np.ones(len(block), np.bool_)]
        while True:
            for rows in reached[len(self._scores) :]:
                negative, positive = np.bincount(block.labels[rows], weights[rows], 2)
                self._scores.append(math.log((positive + 1) / (negative + 1)) / 2)
                weights[rows] *= np.exp(-self._scores[-1] * signs[rows])
            if len(self._rules) == self.rounds:
                return
            outcome, column, value = _best_rule(
                columns, orders, schema.levels, np.array(reached), block.labels, weights
            )
            if outcome < 0:
                return
            self._rules.append(Rule(outcome, column, value, bool(schema.levels[column])))
            reached += _outcomes(block.values, reached, self._rules[-1])

    def predict_fitted(self, block: Block, out: Floats) -> None:
        reached: list[Booleans] = [np.ones(len(block), np.bool_)]
        for rule in self._rules:
            reached += _outcomes(block.values, reached, rule)
        odds = sum(score * rows for score, rows in zip(self._scores, reached))
        out[:] = (1 + np.tanh(np.outer(odds, [-0.5, 0.5]))) / 2 if out.shape[1] == 2 else 1


class TwoLabels(Labels):
    """Refuses a third class before anything is learned."""

    def check(self, labels: Iterable[Any]) -> list[Any]:
        new = super().check(labels)
        _check_binary(len(self.index) + len(new))
        return new


def _check_binary(n_classes: int) -> None:
    if n_classes > 2:
        raise ValueError(f"ADTree is binary only, and there are {n_classes} classes")


def _outcomes(values: Floats, reached: list[Booleans], rule: Rule) -> list[Booleans]:
    """The rows that pass a rule's test and those that fail it. A missing value does neither."""
    tested, arrived = values[:, rule.column], reached[rule.parent]
    passed = tested == rule.value if rule.is_category else tested < rule.value
    return [arrived & passed, arrived & ~passed & ~np.isnan(tested)]


@kernel
def _best_rule(
    columns: Floats,
    orders: Integers,
    levels: Integers,
    reached: Booleans,
    labels: Integers,
    weights: Floats,
) -> tuple[int, int, float]:
    """The outcome to extend, or -1 if there is none; the column; and the category or cut."""
    best, lowest, total = (-1, 0, 0.0), np.inf, weights.sum()
    for outcome in range(len(reached)):
        sums = np.zeros(2)
        for i in range(len(labels)):
            sums[labels[i]] += weights[i] * reached[outcome, i]
        if not sums[0] or not sums[1] or total + _cost(sums[0], 0.0, sums[0], sums[1]) >= lowest:
            continue  # Not even a perfect test would win here.
        for categories in (True, False):  # Weka's order, which settles ties.
            for j in range(len(columns)):
                if (levels[j] > 0) == categories:
                    cost, value = _best_test(
                        columns[j], orders[j], categories, reached[outcome], labels, weights
                    )
                    if total + cost < lowest * (1 - TIE):
                        best, lowest = (outcome, j, value), total + cost
    return best


@kernel
def _best_test(
    column: Floats,
    order: Integers,
    is_category: bool,
    reached: Booleans,
    labels: Integers,
    weights: Floats,
) -> tuple[float, float]:
    known, passed = np.zeros(2), np.zeros(2)
    rows, n_rows = np.zeros(len(order) + 1, np.int64), 0
    for i in order:
        counted = reached[i] & (column[i] < np.inf)
        known[labels[i]] += weights[i] * counted
        rows[n_rows] = i
        n_rows += counted
    lowest, best = np.inf, 0.0
    for k in range(n_rows):
        passed[labels[rows[k]]] += weights[rows[k]]
        value = column[rows[k]]
        following = column[rows[k + 1]] if k + 1 < n_rows else np.inf
        if value < following and (is_category or following < np.inf):
            cost = _cost(passed[0], passed[1], known[0], known[1])
            if cost < lowest - TIE * (known[0] + known[1]):
                # A number passes if it is below the cut, so the cut may be the higher value.
                lowest, best = cost, value if is_category else -between(-following, -value)
            if is_category:
                passed.fill(0.0)
    return lowest, best


@lean_kernel
def _cost(negative: float, positive: float, all_negative: float, all_positive: float) -> float:
    """What a test adds to the total weight, from the weights that pass it and all that it sees."""
    passing = math.sqrt((negative + 1) * (positive + 1))
    failing = math.sqrt((all_negative - negative + 1) * (all_positive - positive + 1))
    return 2 * (passing + failing) - all_negative - all_positive
