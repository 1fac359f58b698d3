"""Tells a change of concept, which the model must follow, from an order that it must undo.

After a change, a small forest of the rows before the last ones predicts those last ones clearly
better than a forest of all earlier rows does.
"""

import math

import numpy as np

from streamsel.compiling import Floats, Integers
from streamsel.learners.forest import Forest
from streamsel.rows import Block, Schema
from streamsel.selection.order.history import History

N_TREES, PROBE_ROWS = 8, 4096
# The last rows that are held out: few to find a late change, and a tenth to find a slight one.
FEW, MANY = 128, 1024
# The fall in loss that shows a change on each. A sorted table too favours its last rows a little.
GAIN_ON_FEW, GAIN_ON_MANY = 0.3, 0.1
STANDARD_ERRORS = 3.0


def find_change(history: History, first: int, schema: Schema, is_sorted: bool) -> int | None:
    """The position from which the rows hold a new concept, among those from `first` on.

    If they are sorted by a number, the last ones are a region of their own, where a local model
    does better anyway. Then only a concept that the older rows contradict counts as new.
    """
    n_rows, random = len(history) - first, np.random.default_rng(0)
    for n_held, needed in (FEW, GAIN_ON_FEW), (min(n_rows // 10, MANY), GAIN_ON_MANY):
        if not FEW <= n_held <= n_rows // 8:
            continue
        end = len(history) - n_held
        held_out = history.take(np.arange(end, len(history)))
        sampled = first + np.flatnonzero(history.in_sample(history.numbers[first:end]))
        general = _losses(history.take(random.permutation(sampled)[:PROBE_ROWS]), held_out, schema)
        blind = _rescaled_losses(np.ones((n_held, len(schema.classes))), held_out.labels)
        if is_sorted and not _is_clear(general - blind, 0):
            continue
        for start in (end - 2 * n_held, end - 8 * n_held):
            if 2 * (start - first) > n_rows and end - start <= PROBE_ROWS:
                local = _losses(history.take(np.arange(start, end)), held_out, schema)
                if _is_clear(general - local, needed):
                    return start
    return None


def _losses(learned: Block, held_out: Block, schema: Schema) -> Floats:
    forest, answers = Forest(N_TREES, PROBE_ROWS), np.empty((len(held_out), len(schema.classes)))
    forest.reshape(schema)
    forest.learn_block(learned, answers[:0])
    forest.predict_block(held_out, answers)
    return _rescaled_losses(answers, held_out.labels)


def _rescaled_losses(probabilities: Floats, labels: Integers) -> Floats:
    """Log losses at the class shares of these rows, so that a run of one class is no evidence."""
    shares = np.bincount(labels, minlength=probabilities.shape[1]) / len(labels)
    probabilities = probabilities + 0.01
    for _ in range(10):
        probabilities *= shares / (probabilities.mean(axis=0) + 1e-30)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    return -np.log(probabilities[np.arange(len(labels)), labels])


def _is_clear(gains: Floats, needed: float) -> bool:
    return bool(gains.mean() > max(needed, STANDARD_ERRORS * gains.std() / math.sqrt(len(gains))))
