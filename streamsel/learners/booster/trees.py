"""The booster's trees: finding a row's leaves, summing their scores, and moving them.

The trees are a ring: the k-th to be planted is in place k % n_trees. Place t belongs to family
t % N_FAMILIES. A score is a weighted sum of *terms*: each family's leaf values, and the residuals
that the latest rows left in the same leaves.
"""

import math
from typing import NamedTuple

import numpy as np

from streamsel.compiling import (
    Bytes,
    Floats,
    Record,
    Records,
    Singles,
    inlined,
    lean_kernel,
    vector_loop,
)
from streamsel.compiling.lanes import full, load, sqrt, store
from streamsel.learners.numerics import LANES, dot

# Noisy data needs small trees, and intricate data large ones. So the first family's trees have few
# leaves for each class after the first, and the others' as many as 8 bits can number.
N_FAMILIES, SMALL_LEAVES, MOST_LEAVES = 3, 8, 256
RECENT, N_TERMS = N_FAMILIES, N_FAMILIES + 1
# The lines of a leaf: its value for each class, and AdaGrad's sum of squared residuals.
VALUE, SQUARES = 0, 1
# AdaGrad's step, and the sum of squares that it starts from. A larger step fits sooner, with more
# noise.
LEARNING_RATE, FIRST_SQUARES = 0.11, 0.1
# What a leaf keeps of its recent residuals at each new row. More follows slower swings.
RECENT_KEPT = 0.99
# Their mean counts this many times, so that its weight has the same bounds as the families'.
RECENT_SCALE = 2.0
# Keeps fading residuals from becoming slow subnormal numbers.
TRACE = 1e-20
# The step of the terms' log weights, and what they keep of their squared gradients at each row.
# A larger step, or less kept, follows a change sooner and is less steady.
TERM_RATE, TERM_KEPT = 0.1, 0.9999
# The bounds of a term's weight. A lower floor mutes a useless term better, and revives it later.
LEAST_TERM_WEIGHT, MOST_TERM_WEIGHT = 0.02, 2.0

# Large trees whose weight is below this fit noise, or a past that is gone, and get less work. More
# saves time, and fits less detail.
FULL_EFFORT = 0.4

# A row goes to child 1 if low <= value <= high. A child below 0 is the leaf ~child.
NODE = np.dtype([("low", "f8"), ("high", "f8"), ("column", "u4"), ("child", "i2", 2)])
# The values of a tree's leaves count `scale` times. `step` is its inverse. Both are 0 while
# the tree grows.
TREE = np.dtype([("scale", "f4"), ("step", "f4"), ("root", "i4")])
TERM = np.dtype([("weight", "f8"), ("squares", "f8")])
WALKER = np.dtype([("tree", "u4"), ("node", "u4")])


class Ensemble(NamedTuple):
    """The trees. Axes of classes are padded to whole lanes."""

    trees: Records  # TREE, (trees,)
    nodes: Records  # NODE, (trees, leaves)
    leaves: Singles  # (trees, leaves, VALUE and SQUARES, classes)
    recent: Singles  # (trees, leaves, classes)
    terms: Records  # TERM, (N_TERMS,)


@inlined
def n_standing(state: Record) -> int:
    return min(state.planted, state.n_trees)


@inlined
def effort(ensemble: Ensemble) -> float:
    """The share of the most work that the large trees deserve."""
    return min((ensemble.terms[1].weight + ensemble.terms[2].weight) / (2 * FULL_EFFORT), 1.0)


@inlined
def is_inside(test: Record, value: float) -> bool:
    return (value >= test.low) & (value <= test.high)


@lean_kernel
def find_leaves(
    state: Record, ensemble: Ensemble, row: Floats, n_newest: int, walkers: Records, reached: Bytes
) -> None:
    """Write the row's leaf in each of the newest trees. Walking them in step hides their waits."""
    n_walking, t = 0, state.planted % state.n_trees
    for _ in range(min(n_newest, n_standing(state))):
        t = (t if t else state.n_trees) - 1
        root = ensemble.trees[t].root
        reached[t] = 0
        walkers[n_walking].tree, walkers[n_walking].node = t, root
        n_walking += root >= 0
    for _ in range(ensemble.nodes.shape[1] + 1):
        if not n_walking:
            return
        n_walking = _descend(ensemble.nodes, row, walkers[:n_walking], reached)
    raise IndexError("a tree's nodes form a loop")


@vector_loop
def _descend(nodes: Records, row: Floats, walkers: Records, reached: Bytes) -> int:
    """Take each walker one level down. Move those not at a leaf to the front, and count them."""
    n_trees, n_left = np.uint64(min(len(nodes), len(reached))), np.uint64(0)
    for k in range(np.uint64(len(walkers))):  # No branch: when a walk ends cannot be foreseen.
        tree, number = walkers[k].tree, walkers[k].node
        if tree >= n_trees or number >= nodes.shape[1] or nodes[tree, number].column >= len(row):
            raise IndexError("a node is out of bounds")
        node = nodes[tree, number]
        child = node.child[np.uint64(is_inside(node, row[node.column]))]
        reached[tree] = ~child & 0xFF
        walkers[n_left].tree, walkers[n_left].node = tree, child
        n_left += np.uint64(child >= 0)
    return int(np.int64(n_left))


@lean_kernel
def sum_families(state: Record, ensemble: Ensemble, reached: Bytes, terms: Singles) -> None:
    for k in range(0, terms.shape[1], LANES):
        for family in range(N_FAMILIES):
            sums = full(LANES, np.float32(0))
            for t in range(np.uint64(family), np.uint64(n_standing(state)), np.uint64(N_FAMILIES)):
                values = load(ensemble.leaves[t, reached[t], VALUE], k, LANES, 0)
                sums += values * ensemble.trees[t].scale
            store(terms[family], k, sums)


@inlined
def average_recent(state: Record, ensemble: Ensemble, reached: Bytes, terms: Singles) -> None:
    for k in range(0, terms.shape[1], LANES):
        sums = full(LANES, np.float32(0))
        for t in range(np.uint64(n_standing(state))):
            sums += load(ensemble.recent[t, reached[t]], k, LANES, 0)
        store(terms[RECENT], k, sums * (RECENT_SCALE / state.n_trees))


@inlined
def combine(ensemble: Ensemble, terms: Singles, n_terms: int, scores: Floats) -> None:
    """Write the weighted sum of the first terms."""
    for k in range(len(scores)):
        score = 0.0
        for j in range(n_terms):
            score += ensemble.terms[j].weight * terms[j, k]
        scores[k] = score


@lean_kernel
def step_leaves(
    state: Record, ensemble: Ensemble, reached: Bytes, residuals: Singles, rate: float
) -> None:
    for k in range(0, len(residuals), LANES):
        residual = load(residuals, k, LANES, 0)
        push = residual * rate
        for t in range(np.uint64(n_standing(state))):
            leaf = ensemble.leaves[t, reached[t]]
            squares = load(leaf[SQUARES], k, LANES, 0) + residual * residual
            step = push * ensemble.trees[t].step / sqrt(squares + FIRST_SQUARES)
            store(leaf[VALUE], k, load(leaf[VALUE], k, LANES, 0) + step)
            store(leaf[SQUARES], k, squares)


@inlined
def remember(
    state: Record, ensemble: Ensemble, reached: Bytes, residuals: Singles, unit: float
) -> None:
    for k in range(0, len(residuals), LANES):
        residual = load(residuals, k, LANES, 0) * unit + TRACE
        for t in range(np.uint64(n_standing(state))):
            recent = ensemble.recent[t, reached[t]]
            store(recent, k, load(recent, k, LANES, 0) * RECENT_KEPT + residual)


@inlined
def step_term(term: Record, values: Singles, residuals: Singles) -> None:
    """Only a row that is new to the trees may move a weight: it then undoes their overfitting."""
    gradient = dot(values, residuals)
    term.squares = term.squares * TERM_KEPT + gradient * gradient + TRACE
    weight = term.weight * math.exp(TERM_RATE * gradient / math.sqrt(term.squares + 1))
    term.weight = min(max(weight, LEAST_TERM_WEIGHT), MOST_TERM_WEIGHT)
