"""Tells a change of concept, which the model must follow, from an order that it must undo.

After a change, a small forest of the rows before the last ones predicts those last ones clearly
better than a forest of all earlier rows does.
"""

import math

import numpy as np

from streamsel.compiling import Floats
from streamsel.learners.forest import Forest
from streamsel.rows import Block, Schema
from streamsel.selection.order.history import History
from streamsel.selection.target import TARGETS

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
        sampled = history.sample(first, end)
        general = _losses(
            history.take(random.permutation(sampled)[:PROBE_ROWS]), held_out, schema, is_sorted
        )
        blind = _losses(None, held_out, schema, is_sorted)
        if is_sorted and not _is_clear(general - blind, 0):
            continue
        for start in (end - 2 * n_held, end - 8 * n_held):
            if 2 * (start - first) > n_rows and end - start <= PROBE_ROWS:
                local = _losses(history.take(np.arange(start, end)), held_out, schema, is_sorted)
                if _is_clear(general - local, needed):
                    return start
    return None


def _losses(learned: Block | None, held_out: Block, schema: Schema, is_sorted: bool) -> Floats:
    """Those of a forest of some rows, or else of the same answer for all."""
    answers = np.full((len(held_out), len(schema.classes)), 1.0)
    if learned is not None:
        forest = Forest(N_TREES, PROBE_ROWS)
        forest.reshape(schema)
        forest.learn_block(learned, answers[:0])
        forest.predict_block(held_out, answers)
    return TARGETS[schema.loss].losses(answers, held_out.labels, is_sorted)


def _is_clear(gains: Floats, needed: float) -> bool:
    return bool(gains.mean() > max(needed, STANDARD_ERRORS * gains.std() / math.sqrt(len(gains))))
