"""A C4.5 tree as arrays, and the kernels that send rows down it.

A node's children are consecutive: the two sides of a cut, or one for each category code. A row
that lacks the tested value goes to all of them, in proportion to their weights.
"""

import math

import numpy as np

from streamsel.compiling import (
    Floats,
    Integers,
    Record,
    Records,
    kernel,
    lean_kernel,
)

# A leaf has no children, and a test on a category has NaN for a cut.
NODE = np.dtype([("column", "i8"), ("cut", "f8"), ("first_child", "i8"), ("n_children", "i8")])
# Pruning takes the upper 25% confidence limit of a leaf's error rate; Z is that normal quantile.
CONFIDENCE, Z = 0.25, 0.6744897501960817


@lean_kernel
def _branch(node: Record, value: float) -> int:
    return int(value) if math.isnan(node.cut) else int(value > node.cut)


@kernel
def partition(
    node: Record, values: Floats, rows: Integers, weights: Floats
) -> tuple[Integers, Floats, Integers]:
    """The children's rows and weights, end to end, and where each child's start."""
    column, n_children = node.column, node.n_children
    shares, starts = np.zeros(n_children), np.zeros(n_children + 1, np.int64)
    n_missing = 0
    for k, i in enumerate(rows):
        if math.isnan(values[i, column]):
            n_missing += 1
        else:
            shares[_branch(node, values[i, column])] += weights[k]
            starts[_branch(node, values[i, column]) + 1] += 1
    known = shares.sum()
    for child in range(n_children):
        shares[child] = shares[child] / known if known else 1 / n_children
        starts[child + 1] += starts[child] + (n_missing if shares[child] else 0)
    new_rows, new_weights = np.zeros(starts[-1], np.int64), np.zeros(starts[-1])
    filled = starts.copy()
    for k, i in enumerate(rows):
        missing = math.isnan(values[i, column])
        first = 0 if missing else _branch(node, values[i, column])
        for child in range(first, n_children if missing else first + 1):
            if shares[child]:
                new_rows[filled[child]] = i
                new_weights[filled[child]] = weights[k] * (shares[child] if missing else 1.0)
                filled[child] += 1
    return new_rows, new_weights, starts


@kernel
def refill(
    nodes: Records,
    counts: Floats,
    root: int,
    values: Floats,
    labels: Integers,
    rows: Integers,
    weights: Floats,
) -> float:
    """Recount a subtree from these rows, and return the estimated errors of its leaves."""
    errors = 0.0
    waiting = [(root, rows, weights)]
    while waiting:
        index, rows, weights = waiting.pop()
        counts[index].fill(0.0)
        for k, i in enumerate(rows):
            counts[index, labels[i]] += weights[k]
        node = nodes[index]
        if not node.n_children:
            errors += estimated_errors(counts[index])
            continue
        rows, weights, starts = partition(node, values, rows, weights)
        for child in range(node.n_children):
            start, stop = starts[child], starts[child + 1]
            waiting.append((node.first_child + child, rows[start:stop], weights[start:stop]))
    return errors


@lean_kernel
def estimated_errors(counts: Floats) -> float:
    """The pessimistic number of errors of a leaf with these class weights."""
    total = commonest = 0.0
    for count in counts:
        total += count
        commonest = max(commonest, count)
    errors = total - commonest
    if total == 0 or errors >= 1:
        return errors + _margin(total, errors)
    pure = total * (1 - CONFIDENCE ** (1 / total))
    return float(errors + pure + errors * (_margin(total, 1.0) - pure))


@lean_kernel
def _margin(total: float, errors: float) -> float:
    if errors + 0.5 >= total:
        return max(total - errors, 0.0)
    rate, spread = (errors + 0.5) / total, Z * Z / total
    limit = rate + spread / 2 + math.sqrt(spread * (rate - rate * rate + spread / 4))
    return total * limit / (1 + spread) - errors


@kernel
def predict(nodes: Records, shares: Floats, sizes: Floats, values: Floats, out: Floats) -> None:
    """`shares` holds each node's class frequencies, and `sizes` its weight."""
    out.fill(0.0)
    for i in range(len(values)):
        waiting = [(0, 1.0)]
        while waiting:
            index, weight = waiting.pop()
            node = nodes[index]
            first, n_children = node.first_child, node.n_children
            if n_children:
                value = values[i, node.column]
                if math.isnan(value):
                    for child in range(first, first + n_children):
                        if sizes[child]:
                            waiting.append((child, weight * sizes[child] / sizes[index]))
                    continue
                if _branch(node, value) < n_children and sizes[first + _branch(node, value)]:
                    waiting.append((first + _branch(node, value), weight))
                    continue
            for label in range(out.shape[1]):
                out[i, label] += weight * shares[index, label]
