"""A copy of a model that predicts as it does, without the rows that it keeps for learning."""

import copy
import functools
from typing import Any

import numpy as np

from streamsel.estimator import BaseSelector
from streamsel.learners import Booster, KernelRidge, SparseLinear
from streamsel.learners.base import BaseLearner
from streamsel.learners.window import Rows, Window
from streamsel.learners.windowed import Windowed
from streamsel.rows import Block
from streamsel.saving import state
from streamsel.selection.recall import RecentPredictions
from streamsel.selection.runner import Runner
from streamsel.tree.leaves.plug_in import LeafModel
from streamsel.tree.leaves.recent import KeepingRows


def without_rows(model: Any) -> Any:
    """Our models are stripped wherever they are, inside other libraries' too. It must not learn."""
    memo: dict[int, Any] = {}
    twin = copy.deepcopy(model, memo)
    parts = list(memo.values())
    for part in parts:
        if isinstance(part, BaseLearner):
            part._ready()
        if isinstance(part, BaseSelector):
            part._order.answering()
    # Those calls may have made new parts, which a second copy lists.
    twin = copy.deepcopy(twin, memo := {})
    for part in list(memo.values()):
        _strip(part)
    return twin


@functools.singledispatch
def _strip(part: Any) -> None:
    """Most parts hold no rows."""


@_strip.register
def _strip_selector(selector: BaseSelector) -> None:
    """Start from a new one and add what predicts, so that nothing else can stay by oversight."""
    runner = selector._order.runner
    new = state.attributes_of(selector.clone())
    kept = {"_encoder", "_started", "_advice", "reads_values", "reads_originals"}
    for name in state.declaration(type(selector)).kinds.keys() & new.keys() - kept:
        setattr(selector, name, new[name])
    selector._order.runner, selector.models = runner, None
    del selector._watch
    selector._restore_transient()


@_strip.register
def _strip_runner(runner: Runner) -> None:
    for one, share in zip(runner.candidates, runner.pool.shares()):
        one.original = None
        if not share:
            one.model, one.awake, one.dormant = KernelRidge(), False, True
    runner.intervals = None
    runner.predictions = RecentPredictions(len(runner.candidates), runner.pool.target.answer_type)
    runner.predictions.reshape(runner.pool.fits.results.shape[1])
    runner.pool.forget_recent_labels()
    for last_rows in (*runner.scoreboard.log, runner.pool.fits.signals, runner.pool.fits.results):
        last_rows.fill(0)


@_strip.register
def _strip_windowed(model: Windowed) -> None:
    model._move_slots(np.zeros(0, np.int64))
    if isinstance(model, Booster):
        model._samples, model._growing_on = model._samples[:0], model._growing_on[:0]


@_strip.register
def _strip_kernel(model: KernelRidge) -> None:
    """Its solution keeps each row's scaled values, since it predicts from those."""
    _blank(model._rows)


@_strip.register
def _strip_linear(model: SparseLinear) -> None:
    model._recent.fill(np.nan)


@_strip.register
def _strip_window(window: Window) -> None:
    _blank(window.rows)
    window.originals = []


@_strip.register
def _strip_block(block: Block) -> None:
    """One that waits for a model's next step."""
    _blank(Rows.of(block))
    block.originals = block.sparse = None


@_strip.register
def _strip_leaves(leaves: KeepingRows) -> None:
    leaves.kept.fill(0)


@_strip.register
def _strip_leaf_model(leaf: LeafModel) -> None:
    leaf.originals = []


def _blank(rows: Rows) -> None:
    for array in rows:
        array.fill(0)
