"""Small kernels that several learners share: random numbers, weights, sums and the softmax."""

import math
import operator
from typing import Any

import numpy as np

from streamsel.compiling import inlined, vector_loop

# The fields that these kernels expect in a learner's record of scalars.
PROGRESS = [("seen", "i8"), ("mean_weight", "f8"), ("random", "u8")]
# Weights are compared with their mean over about this many rows.
WEIGHT_MEMORY = 1024


def new_state(dtype: np.dtype, seed: int | None) -> Any:
    """A learner's scalars, as an array of one record. No seed is the same as 0."""
    state = np.zeros(1, dtype)
    state["random"] = 0 if seed is None else operator.index(seed) % 2**64
    return state


@inlined
def uniform(state: Any) -> float:
    """A number in [0, 1), by SplitMix64."""
    state.random += np.uint64(0x9E3779B97F4A7C15)
    bits = state.random
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@inlined
def below(state: Any, bound: int) -> int:
    """A whole number in [0, bound)."""
    return int(uniform(state) * bound)


@inlined
def count_row(state: Any, weight: float) -> float:
    """Count a row, and return its weight relative to the mean, so that the unit does not matter."""
    state.seen += 1
    state.mean_weight += (weight - state.mean_weight) / min(state.seen, WEIGHT_MEMORY)
    return weight / state.mean_weight


@vector_loop
def add_scaled(target: Any, factor: Any, source: Any) -> None:
    for i in range(min(len(target), len(source))):
        target[i] += factor * source[i]


@vector_loop
def dot(one: Any, other: Any) -> Any:
    """In single precision."""
    total = np.float32(0)
    for i in range(min(len(one), len(other))):
        total += one[i] * other[i]
    return total


@inlined
def softmax(scores: Any, n_classes: int) -> None:
    """Turn the first scores into probabilities in place."""
    highest = scores[0]
    for k in range(1, n_classes):
        highest = max(highest, scores[k])
    total = 0.0
    for k in range(n_classes):
        scores[k] = math.exp(scores[k] - highest)
        total += scores[k]
    for k in range(n_classes):
        scores[k] *= 1 / total
