"""Small kernels that several learners share: random numbers, weights, sums and the softmax."""

import math
import operator

import numpy as np

from streamsel.compiling import (
    Lanes,
    Reals,
    Record,
    Records,
    Singles,
    inlined,
    lean_kernel,
    vector_loop,
)
from streamsel.compiling.lanes import convert, full, load, store, total, view, where

# The fields that these kernels expect in a learner's record of scalars.
PROGRESS = [("seen", "i8"), ("mean_weight", "f8"), ("random", "u8")]
# Weights are compared with their mean over about this many rows.
WEIGHT_MEMORY = 1024
# A row counts as at most this many times the mean weight. More honours extreme weights, and lets
# one such row make those after it negligible for longer.
HEAVIEST_RATIO = 1000.0
# Classes that are worked on at once.
LANES = 8
# A double is a sign, a power of two plus BIAS, and a fraction of FRACTION_BITS.
BIAS, FRACTION_BITS = 1023, 52
LOG_2 = math.log(2)
ROOT_HALF_BITS = np.float64(math.sqrt(0.5)).view(np.int64).item()
# From the highest power down: the series of exp(x), and of log((1 + x) / (1 - x)) / x in x^2.
EXP_SERIES = tuple(1 / math.factorial(k) for k in range(10, -1, -1))
LOG_SERIES = tuple(2 / k for k in range(15, 0, -2))


def new_state(dtype: np.dtype, seed: int | None) -> Records:
    """A learner's scalars, as an array of one record. No seed is the same as 0."""
    state = np.zeros(1, dtype)
    state["random"] = 0 if seed is None else operator.index(seed) % 2**64
    return state


@inlined
def _random_bits(state: Record) -> np.uint64:
    """By SplitMix64."""
    state.random += np.uint64(0x9E3779B97F4A7C15)
    bits = state.random
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    return (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)


@inlined
def uniform(state: Record) -> float:
    """A number in [0, 1)."""
    return np.int64(_random_bits(state) >> np.uint64(11)) * 2.0**-53


@inlined
def below(state: Record, bound: int) -> int:
    """A whole number in [0, bound), for a bound below 2^31."""
    return int(np.int64(_random_bits(state) >> np.uint64(32)) * bound >> 32)


@inlined
def count_row(state: Record, weight: float) -> float:
    """Count a row, and return its weight relative to the mean, so that the unit does not matter."""
    state.seen += 1
    if state.seen == 2:  # The first row had no mean to be compared with.
        state.mean_weight = min(state.mean_weight, HEAVIEST_RATIO * weight)
    if state.seen > 1:
        weight = min(weight, HEAVIEST_RATIO * state.mean_weight)
    state.mean_weight += (weight - state.mean_weight) / min(state.seen, WEIGHT_MEMORY)
    return weight / state.mean_weight


@vector_loop
def add_scaled(target: Singles, factor: np.float32, source: Singles) -> None:
    for i in range(min(len(target), len(source))):
        target[i] += factor * source[i]


@inlined
def dot(one: Singles, other: Singles) -> np.float32:
    """Of singles, as far as the shorter goes."""
    sums, length = full(LANES, np.float32(0)), min(len(one), len(other))
    whole = length - length % LANES
    for i in range(0, whole, LANES):
        sums += load(one, i, LANES, 0) * load(other, i, LANES, 0)
    rest = np.float32(0)
    for i in range(whole, length):
        rest += one[i] * other[i]
    return total(sums) + rest


@inlined
def exp(x: Lanes) -> Lanes:
    """Of double lanes that are not above 0, to 12 digits."""
    ordinary = x > -700
    x, extreme = where(ordinary, x, 0), where(x <= -700, 0, x)
    power = convert(x * (1 / LOG_2) - 0.5, np.int32)
    rest, series = x - convert(power, np.float64) * LOG_2, full(LANES, 0.0)
    for coefficient in EXP_SERIES:
        series = series * rest + coefficient
    scale = view((convert(power, np.int64) + BIAS) << FRACTION_BITS, np.float64)
    return where(ordinary, series * scale, extreme)


@inlined
def log(x: Lanes) -> Lanes:
    """Of double lanes that are positive and finite, to 12 digits; NaN for the others."""
    power = (view(x, np.int64) - ROOT_HALF_BITS) >> FRACTION_BITS
    near_one = view(view(x, np.int64) - (power << FRACTION_BITS), np.float64)
    ratio, series = (near_one - 1) / (near_one + 1), full(LANES, 0.0)
    for coefficient in LOG_SERIES:
        series = series * (ratio * ratio) + coefficient
    result = ratio * series + convert(convert(power, np.int32), np.float64) * LOG_2
    return where((x > 0) & (x < math.inf), result, math.nan)


@inlined
def softmax(scores: Reals) -> None:
    """Turn scores into probabilities in place."""
    if len(scores) == 2:  # The commonest case needs only one exponential.
        ahead = int(scores[1] > scores[0])
        odds = math.exp(scores[1 - ahead] - scores[ahead])
        scores[ahead], scores[1 - ahead] = 1 / (1 + odds), odds / (1 + odds)
    else:
        _softmax_in_lanes(scores)


@lean_kernel
def _softmax_in_lanes(scores: Reals) -> None:
    highest, sums = scores[0], full(LANES, 0.0)
    for k in range(1, len(scores)):
        highest = max(highest, scores[k])
    for k in range(0, len(scores), LANES):
        odds = exp(convert(load(scores, k, LANES, -math.inf) - highest, np.float64))
        store(scores, k, convert(odds, scores))
        sums += odds
    factor = 1 / total(sums)
    for k in range(0, len(scores), LANES):
        store(scores, k, load(scores, k, LANES, 0) * factor)
