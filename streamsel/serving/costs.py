"""Predictions that minimise the expected cost of a miss."""

import math
import numbers
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from streamsel.compiling import Floats, Integers
from streamsel.rows.labels import Labels

type Costs = Mapping[Any, float]


def check_costs(costs: Costs | None, labels: Labels) -> None:
    """Raise unless these are costs, of classes that `labels` has or could take."""
    if costs is None:
        return
    if not isinstance(costs, Mapping):
        raise TypeError(f"costs must be a dict of a label to the cost of missing it, not {costs!r}")
    for label, cost in costs.items():
        if not (isinstance(cost, numbers.Real) and 0 <= float(cost) < math.inf):
            raise ValueError(f"costs must be finite numbers from 0 up, and {label!r} has {cost!r}")
    labels.check_declared(costs, "costs")


def warn_of_mistyped(costs: Costs | None, labels: Labels) -> None:
    """A cost for "1" would never be used once the class has come as 1."""
    try:
        labels.check(costs or ())
    except ValueError as error:
        warnings.warn(f"a cost is not used: {error}", stacklevel=1)


def costs_of(labels: Iterable[Any], costs: Costs | None) -> Floats:
    """The cost of missing each label; 1 where none is given."""
    return np.array([(costs or {}).get(label, 1.0) for label in labels], np.float64)


def decide(probabilities: Floats, costs: Floats) -> Integers:
    """For each row, the class that it would cost most to miss; the first of a tie."""
    decisions: Integers = (probabilities * costs).argmax(axis=1)
    return decisions


def decide_one(proba: dict[Any, float], costs: Costs | None) -> Any:
    """As `decide`; None if no class is known."""
    if costs:
        proba = {label: share * costs.get(label, 1.0) for label, share in proba.items()}
    return max(proba, key=proba.__getitem__, default=None)
