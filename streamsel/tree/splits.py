"""What a leaf records in order to split, and the search for its best split.

As in MOA and river, each class's values of a numeric column are summed up as a Gaussian, which
is cut at evenly spaced points (Pfahringer, Holmes and Kirkby, 2008).
"""

import math

import numpy as np

from streamsel.compiling import Record, Records, lean_kernel
from streamsel.rows import Floats, Integers
from streamsel.tree.features import NO_FEATURE
from streamsel.tree.scales import is_wild

# One class at one feature. A category, its column as a whole, and NO_FEATURE, which counts every
# row, use only the weight.
SUMMARY = np.dtype([(name, np.float64) for name in ("weight", "mean", "squares", "low", "high")])
CUTS = 10
CRITERIA = INFO_GAIN, GINI = range(2)


@lean_kernel
def observe(
    summaries: Records,
    scales: Records,
    columns: Records,
    row_features: Integers,
    row: Floats,
    weight: float,
) -> None:
    """Add a row to the summaries of its class in its leaf."""
    summaries[NO_FEATURE]["weight"] += weight
    for column in range(len(row)):
        feature, value, scale = row_features[column], row[column], scales[column]
        if feature == NO_FEATURE:
            continue
        summary = summaries[feature]
        if columns[column]["levels"]:
            summary["weight"] += weight
            summaries[columns[column]["feature"]]["weight"] += weight
            continue
        if is_wild(scale, value):
            continue
        # A wild value can get in before the scale is known.
        if (
            not summary["weight"]
            or is_wild(scale, summary["low"])
            or is_wild(scale, summary["high"])
        ):
            summary["weight"] = summary["squares"] = 0
            summary["mean"] = summary["low"] = summary["high"] = value
        summary["weight"] += weight
        gap = value - summary["mean"]
        summary["mean"] += gap * weight / summary["weight"]
        summary["squares"] += weight * gap * (value - summary["mean"])
        summary["low"] = value if value < summary["low"] else summary["low"]
        summary["high"] = value if value > summary["high"] else summary["high"]


@lean_kernel
def search(
    summaries: Records,
    columns: Records,
    codes: Integers,
    criterion: int,
    least_share: float,
    sides: Floats,
    best: Floats,
) -> tuple[int, float, float, float]:
    """Return the best split's column, threshold and merit, and the merit of the next best column.

    `summaries` has shape (classes, features). `best`, shape (2, classes), receives the class
    weights to the left and right; `sides` is room for the same. The column is -1 if none can split.
    """
    best_column, best_threshold, best_merit, runner_up = -1, 0.0, 0.0, 0.0
    observed = 0.0
    for k in range(sides.shape[1]):
        observed += summaries[k, NO_FEATURE]["weight"]
    for column in range(len(columns)):
        whole, levels = columns[column]["feature"], columns[column]["levels"]
        low, high, weight = math.inf, -math.inf, 0.0
        for k in range(sides.shape[1]):
            summary = summaries[k, whole]
            sides[0, k] = summary["weight"]
            weight += summary["weight"]
            if summary["weight"]:
                low = summary["low"] if summary["low"] < low else low
                high = summary["high"] if summary["high"] > high else high
        if not weight or not (levels or low < high):
            continue
        before = _impurity(sides[0], weight, criterion)
        for cut in range(levels if levels else CUTS):
            feature = codes[columns[column]["first_code"] + cut] if levels else whole
            if feature <= NO_FEATURE:
                continue
            threshold = float(cut) if levels else low + (high - low) / (CUTS + 1) * (cut + 1)
            left = 0.0
            for k in range(sides.shape[1]):
                summary = summaries[k, feature]
                sides[0, k] = summary["weight"] if levels else _weight_below(summary, threshold)
                sides[1, k] = summaries[k, whole]["weight"] - sides[0, k]
                left += sides[0, k]
            right = weight - left
            if left <= least_share * weight or right <= least_share * weight:
                continue
            after = _impurity(sides[0], left, criterion) + _impurity(sides[1], right, criterion)
            merit = (before - after) / observed  # Rows that lack the value gain nothing.
            if merit > best_merit:
                runner_up = runner_up if column == best_column else best_merit
                best_column, best_threshold, best_merit = column, threshold, merit
                for k in range(sides.shape[1]):
                    best[0, k], best[1, k] = sides[0, k], sides[1, k]
            elif merit > runner_up and column != best_column:
                runner_up = merit
    if best_column >= 0:
        whole = columns[best_column]["feature"]
        heavier = int(total_of(best[1]) > total_of(best[0]))  # It gets the rows with no value.
        for k in range(sides.shape[1]):
            best[heavier, k] += summaries[k, NO_FEATURE]["weight"] - summaries[k, whole]["weight"]
    return best_column, best_threshold, best_merit, runner_up


@lean_kernel
def total_of(weights: Floats) -> float:
    """A sum that is quicker to compile than NumPy's."""
    total = 0.0
    for k in range(len(weights)):
        total += weights[k]
    return total


@lean_kernel
def _weight_below(summary: Record, threshold: float) -> float:
    weight = summary["weight"]
    if not weight or threshold < summary["low"]:
        return 0.0
    if threshold >= summary["high"]:
        return weight
    variance = summary["squares"] / (weight - 1 if weight >= 2 else weight)
    if variance <= 0:
        return weight if threshold >= summary["mean"] else 0.0
    return weight * 0.5 * math.erfc((summary["mean"] - threshold) / math.sqrt(2 * variance))


@lean_kernel
def _impurity(weights: Floats, total: float, criterion: int) -> float:
    """Entropy in bits, or Gini impurity, times the total weight."""
    impurity = 0.0
    for k in range(len(weights)):
        if weights[k] > 0:
            share = weights[k] / total
            impurity += weights[k] * (1 - share if criterion == GINI else -math.log2(share))
    return impurity
