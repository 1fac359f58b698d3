"""The booster's work for each row: predict it, learn it, replay old rows, and grow a little."""

import math
from typing import NamedTuple

import numpy as np

from streamsel.compiling import Bytes, Floats, Record, Records, Singles, inlined, lean_kernel
from streamsel.learners.booster import loss
from streamsel.learners.booster.growing import Growth, copy_sample, grow, sprout
from streamsel.learners.booster.trees import (
    N_FAMILIES,
    N_TERMS,
    RECENT,
    Ensemble,
    average_recent,
    combine,
    effort,
    find_leaves,
    remember,
    step_leaves,
    step_term,
    sum_families,
)
from streamsel.learners.numerics import count_row, uniform
from streamsel.learners.target import Target, link, observe
from streamsel.learners.window import Rows, store_row
from streamsel.learners.windowed import WINDOWED, prefetch_row

# Until this many rows there is one leaf and no replay, which keeps small models light and quick.
FIRST_TREE = 128
# A tree is planted each time the rows since the last change have grown by this share, within these
# bounds. More often follows the residuals more closely, and takes longer.
GROWTH, SHORTEST_INTERVAL, LONGEST_INTERVAL = 0.09, 16, 4096
# Values that growing may read for one row, before it stops at the end of a split. More is a longer
# pause; less leaves the ensemble longer without the tree.
WORK_PER_ROW = 16_384
# Old rows replayed for each new one, up to so many rows; then fewer, since new rows are plenty.
# More fit closer, and take longer.
REPLAYS, REPLAYED_UNTIL = 4, 32_768
# Old rows looked at to find those. More replay more where few rows are wrong.
ROWS_SWEPT = 48
# The sweep starts to fetch a row from memory this many rows before it gets there.
FETCHED_AHEAD = 8
# A row with the mean error is replayed in this share of the sweeps, and one with none in the least
# share. Lower shares spend more on the hard rows, whose weights then vary more.
MEAN_SHARE, LEAST_SHARE = 0.3, 1 / 40
# A stream whose mean error is lower is nearly solved, and is replayed less.
LEAST_MEAN_ERROR = 0.01
# A row whose weighted error is smaller moves no leaf. More saves time, and fits less sharply.
NEGLIGIBLE = 1e-3
# No row weighs more than this many usual ones, or it would freeze the leaves that it reaches.
HEAVIEST = 64.0
# The concept has changed when the mean error of the short run exceeds that of the long run by so
# many standard errors, plus a margin. Less forgets the old rows sooner, and sometimes wrongly.
SHORT_RUN, LONG_RUN, JUMP, JUMP_MARGIN = 256, 4096, 5.0, 0.05

STATE = np.dtype(
    [
        *WINDOWED,
        ("n_trees", "i8"),
        ("most_leaves", "i8"),
        ("learning_rate", "f8"),
        ("planted", "i8"),  # Trees ever planted
        ("n_buds", "i8"),  # Leaves of the growing tree; 0 while none grows
        ("next_tree", "i8"),  # The row at which the next one starts
        ("first_row", "i8"),  # The first since the concept changed
        ("n_sampled", "i8"),  # Samples ever taken
        ("n_unused", "i8"),  # Of those, since the last tree started
        ("swept", "i8"),  # The row that the replay looked at last
        ("credit", "f8"),  # A row is replayed each time that the rows' shares add up to 1
        ("replay_error", "f8"),
        ("short_error", "f8"),
        ("long_error", "f8"),
    ],
    align=True,
)
# The weighted error of a row when it was last learned, and the trees that had been planted.
VISIT = np.dtype([("error", "f4"), ("planted", "u4")])


class Memory(NamedTuple):
    """What is kept of past rows."""

    rows: Rows
    visits: Records  # VISIT, (slots,)
    reached: Bytes  # (slots, trees): each row's leaves, as of its last visit
    samples: Records  # SAMPLE: a ring of the latest


class Scratch(NamedTuple):
    """Room for the work on one row."""

    walkers: Records  # WALKER, (trees,)
    reached: Bytes  # (trees,)
    terms: Singles  # (N_TERMS, padded classes)
    residuals: Singles  # (padded classes,)
    prediction: Floats  # (classes,)
    target: Target


@lean_kernel
def predict(
    values: Floats, out: Floats, states: Records, ensemble: Ensemble, scratch: Scratch
) -> None:
    for i in range(len(values)):
        _predict_row(states[0], ensemble, values[i], scratch)
        for k in range(out.shape[1]):
            out[i, k] = scratch.prediction[k]


@lean_kernel
def learn(
    block: Rows,
    out: Floats,
    states: Records,
    ensemble: Ensemble,
    memory: Memory,
    growth: Growth,
    scratch: Scratch,
    predicted: bool,
) -> int:
    """Return how many rows found no room. If `predicted`, `scratch` holds the block's one row."""
    state = states[0]
    for i in range(len(block.labels)):
        if state.seen == state.room:
            return len(block.labels) - i
        if not predicted:
            _predict_row(state, ensemble, block.values[i], scratch)
        for k in range(out.shape[1] if len(out) else 0):
            out[i, k] = scratch.prediction[k]
        slot = state.seen & (state.window - 1)
        weight = min(count_row(state, block.weights[i]), HEAVIEST)
        label = observe(scratch.target, scratch.prediction[0], block.labels[i], memory.rows.labels)
        store_row(memory.rows, slot, block.values[i], label, weight)
        _learn_new_row(state, ensemble, memory, scratch, slot)
        if state.seen >= FIRST_TREE:
            _replay(state, ensemble, memory, scratch)
            _tend(state, ensemble, memory, growth)
    return 0


@lean_kernel
def _predict_row(state: Record, ensemble: Ensemble, row: Floats, scratch: Scratch) -> None:
    find_leaves(state, ensemble, row, state.planted, scratch.walkers, scratch.reached)
    sum_families(state, ensemble, scratch.reached, scratch.terms)
    average_recent(state, ensemble, scratch.reached, scratch.terms)
    combine(ensemble, scratch.terms, N_TERMS, scratch.prediction)
    link(scratch.target, scratch.prediction)


@inlined
def _learn_new_row(
    state: Record, ensemble: Ensemble, memory: Memory, scratch: Scratch, slot: int
) -> None:
    label, weight = memory.rows.labels[slot], np.float64(memory.rows.weights[slot])
    loss.find_residuals(scratch.target, scratch.prediction, label, weight, scratch.residuals)
    step_term(ensemble.terms[RECENT], scratch.terms[RECENT], scratch.residuals)
    remember(state, ensemble, scratch.reached, scratch.residuals, loss.step_unit(scratch.target))
    for t in range(len(scratch.reached)):
        memory.reached[slot, t] = scratch.reached[t]
    error = _fit(state, ensemble, memory, scratch, state.seen - 1, 1.0)
    for family in range(N_FAMILIES):
        step_term(ensemble.terms[family], scratch.terms[family], scratch.residuals)
    _watch_for_change(state, error)


@lean_kernel
def _fit(
    state: Record, ensemble: Ensemble, memory: Memory, scratch: Scratch, row: int, factor: float
) -> float:
    """Learn a kept row, whose families are summed, and sample it. Return its error.

    The recent residuals are left out: they say nothing about an old row.
    """
    slot = row & (state.window - 1)
    label, weight = memory.rows.labels[slot], factor * memory.rows.weights[slot]
    combine(ensemble, scratch.terms, N_FAMILIES, scratch.prediction)
    link(scratch.target, scratch.prediction)
    error = loss.find_residuals(
        scratch.target, scratch.prediction, label, weight, scratch.residuals
    )
    visit = memory.visits[slot]
    visit.error, visit.planted = error * memory.rows.weights[slot], state.planted
    if weight * error > NEGLIGIBLE:
        rate = state.learning_rate * loss.step_unit(scratch.target)
        step_leaves(state, ensemble, memory.reached[slot], scratch.residuals, rate)
        sample = memory.samples[state.n_sampled % len(memory.samples)]
        sample.row = row
        loss.write_sample(scratch.target, sample, scratch.prediction, label, weight, uniform(state))
        state.n_sampled += 1
        state.n_unused += 1
    return error


@inlined
def _replay(state: Record, ensemble: Ensemble, memory: Memory, scratch: Scratch) -> None:
    """Sweep on through the window, learning rows again in proportion to their last errors.

    One that is seldom replayed weighs more when it is, so that the loss stays the same.
    """
    age = state.seen - state.first_row
    oldest = max(state.first_row, state.seen - state.window)
    need = min(effort(ensemble), REPLAYED_UNTIL / age, state.long_error / LEAST_MEAN_ERROR)
    n_wanted = max(math.ceil(REPLAYS * need), 1)
    share_per_error = MEAN_SHARE / max(state.replay_error, LEAST_MEAN_ERROR)
    for _ in range(ROWS_SWEPT * n_wanted // REPLAYS):
        state.swept = state.swept + 1 if oldest <= state.swept + 1 < state.seen else oldest
        slot = state.swept & (state.window - 1)
        prefetch_row(memory.rows.values[min(slot + FETCHED_AHEAD, len(memory.visits) - 1)])
        share = min(LEAST_SHARE + share_per_error * memory.visits[slot].error, 1.0)
        state.credit += share
        if state.credit >= 1:
            state.credit -= 1
            row, reached = memory.rows.values[slot], memory.reached[slot]
            n_new = state.planted - memory.visits[slot].planted
            find_leaves(state, ensemble, row, n_new, scratch.walkers, reached)
            sum_families(state, ensemble, reached, scratch.terms)
            _fit(state, ensemble, memory, scratch, state.swept, MEAN_SHARE / share)
            n_wanted -= 1
        state.replay_error += (memory.visits[slot].error - state.replay_error) * (1 / LONG_RUN)
        if not n_wanted:
            break


@inlined
def _watch_for_change(state: Record, error: float) -> None:
    """After a jump in the error, start again from the latest rows, and so plant often."""
    age = state.seen - state.first_row
    state.short_error += (error - state.short_error) / min(age, SHORT_RUN)
    state.long_error += (error - state.long_error) / min(age, LONG_RUN)
    spread = math.sqrt(abs(state.long_error * (1 - state.long_error)) / (2 * SHORT_RUN))
    if state.short_error > state.long_error + JUMP * spread + JUMP_MARGIN:
        state.first_row = state.seen - SHORT_RUN // 2
        state.long_error = state.short_error
        state.next_tree = min(state.next_tree, state.seen + SHORTEST_INTERVAL)
    if state.seen < FIRST_TREE:
        state.replay_error = state.long_error


@inlined
def _tend(state: Record, ensemble: Ensemble, memory: Memory, growth: Growth) -> None:
    """Go on with the growing tree, or start one if it is time."""
    work = 0
    while state.n_buds and work < WORK_PER_ROW:
        work += grow(state, ensemble, growth)
    if not work and state.seen >= state.next_tree:
        interval = min(int(GROWTH * (state.seen - state.first_row)), state.window)
        state.next_tree = state.seen + min(max(interval, SHORTEST_INTERVAL), LONGEST_INTERVAL)
        sprout(state, ensemble, growth, _take_samples(state, memory.samples, growth.samples))


@inlined
def _take_samples(state: Record, ring: Records, taken: Records) -> int:
    """Copy the unused samples and as many before them, if their rows still count."""
    oldest, count = max(state.first_row, state.seen - state.window), 0
    n_samples = min(2 * state.n_unused, state.n_sampled, len(ring))
    for k in range(state.n_sampled - n_samples, state.n_sampled):
        copy_sample(ring[k % len(ring)], taken[count])
        count += taken[count].row >= oldest
    state.n_unused = 0
    return count
