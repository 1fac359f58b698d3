"""What a leaf holds: the shares of the classes, as singles, or the mean number, as a double."""

from functools import partial

import numpy as np

from streamsel.compiling import Floats, Indices, Records, Singles, by_dtype, inlined
from streamsel.compiling.lanes import convert, full, load, positions, store, where
from streamsel.learners.label_scale import typical_error
from streamsel.learners.numerics import LANES
from streamsel.learners.target import Target, by_target
from streamsel.learners.window import Rows

# A new leaf counts its parent's answer as this many rows. More smooths noisy labels.
INHERITED, INHERITED_MEAN = 0.7, 0.3
# A leaf is split when it gave a row's class less than this share, or missed its number by this
# many of the forest's typical errors. Stricter fits finer, and takes longer.
WRONG, FAR_OFF = 0.45, 1.2
# Added to shares, so that none is ever a slow subnormal number.
TRACE, ZERO = np.float32(1e-12), np.float32(0)

by_leaf_type = partial(by_dtype, np.float64)


@inlined
def _clear_shares(share: Singles, window: Rows) -> None:
    for k in range(len(share)):
        share[k] = 1 / len(share)


@inlined
def _clear_mean(mean: Floats, window: Rows) -> None:
    mean[0] = window.labels[0]


@inlined
def _settle_shares(share: Singles, parent: Singles, window: Rows, slots: Indices) -> float:
    labels, weights, mass = window.labels, window.weights, INHERITED
    for k in range(0, len(share), LANES):
        sums = load(parent, k, LANES, 0) * INHERITED + TRACE
        mass = INHERITED
        for slot in slots:
            sums += where(positions(LANES) == labels[slot] - k, weights[slot], full(LANES, ZERO))
            mass += weights[slot]
        store(share, k, sums * (1 / mass))
    return mass


@inlined
def _settle_mean(mean: Floats, parent: Floats, window: Rows, slots: Indices) -> float:
    total, mass = 0.0, INHERITED_MEAN
    for slot in slots:
        total += window.weights[slot] * (window.labels[slot] - parent[0])
        mass += window.weights[slot]
    mean[0] = parent[0] + total / mass
    return mass


@inlined
def _move_shares(target: Target, share: Singles, label: int, step: float) -> bool:
    wrong = share[label] < WRONG
    for k in range(0, len(share), LANES):
        added = where(positions(LANES) == label - k, step, full(LANES, TRACE))
        store(share, k, load(share, k, LANES, 0) * (1 - step) + added)
    return bool(wrong)


@inlined
def _move_mean(target: Records, mean: Floats, label: float, step: float) -> bool:
    error = label - mean[0]
    mean[0] += step * error
    return bool(abs(error) > FAR_OFF * typical_error(target[0]) * target[0].spread)


@inlined
def _vote_shares(shares: Singles, leaves: Records, cursors: Records, out: Floats) -> None:
    whole = 0.0
    for k in range(0, len(out), LANES):
        votes = full(LANES, TRACE)
        for t in range(len(cursors)):
            votes += load(shares[t, np.uint64(~cursors[t].at), : len(out)], k, LANES, 0)
        store(out, k, convert(votes, out))
    for k in range(len(out)):
        whole += out[k]
    for k in range(len(out)):
        out[k] *= 1 / whole


@inlined
def _vote_means(means: Floats, leaves: Records, cursors: Records, out: Floats) -> None:
    """A tree that has just been planted has no vote."""
    first, total, n_votes = means[0, np.uint64(~cursors[0].at), 0], 0.0, 1
    for t in range(1, len(cursors)):
        if leaves[t, 0].mass:
            total += means[t, np.uint64(~cursors[t].at), 0] - first
            n_votes += 1
    out[0] = first + total / n_votes


# Give a root the answer of a leaf that knows nothing.
clear = by_leaf_type(_clear_mean, _clear_shares)
# Set a leaf's answer from its rows, leaning on its parent's, and return its mass.
settle_answer = by_leaf_type(_settle_mean, _settle_shares)
# Move a leaf's answer towards a label, and return whether it was wrong enough to be split.
move_answer = by_target(_move_mean, _move_shares)
# Write the mean answer of the leaves that the cursors are at.
vote = by_leaf_type(_vote_means, _vote_shares)
