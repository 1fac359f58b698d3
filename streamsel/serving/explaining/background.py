"""The learned rows that an explained row is compared with."""

import datetime
import math

import numpy as np

from streamsel.compiling import Floats, Integers
from streamsel.learners.window import Window
from streamsel.learners.windowed import Windowed
from streamsel.rows import Block, Encoder, Row
from streamsel.selection.order.stage import LabelOrder

# The background is picked from so many rows, by so many of their columns. More of either make it
# more typical, and take longer.
SHORTLIST, MATCHED_COLUMNS = 96, 128


def learned_rows(order: LabelOrder, count: int, n_columns: int) -> Block:
    """Rows from all over what the model holds to be today's concept. There may be none."""
    history = order.history
    rows = history.take(order.spread(count))
    if order.n_before and len(history) < SHORTLIST:
        kept = [_kept_by(one.model, n_columns) for one in order.runner.candidates]
        best = max(rows, *kept, key=lambda one: (bool(one.originals), len(one)))
        rows = best.take(np.random.default_rng(0).permutation(len(best))[:count])
    values = np.full((len(rows), n_columns), np.nan)
    values[:, : rows.values.shape[1]] = rows.values[:, :n_columns]
    rows.values = values
    return rows


def typical_rows(order: LabelOrder, n_columns: int, count: int) -> Block:
    """A few rows that stand for the learned ones; or, if none is kept, one with all missing."""
    rows = learned_rows(order, SHORTLIST, n_columns)
    if not len(rows):
        return _unlabelled(np.full((1, n_columns), np.nan))
    return rows.take(_herd(rows.values[:, :MATCHED_COLUMNS], min(count, len(rows))))


def decode(values: Floats, encoder: Encoder) -> list[Row]:
    """The numbers, times and categories of encoded rows, as dicts. All else is left out."""
    rows: list[Row] = [{} for _ in values]
    for feature in encoder.inputs:
        if feature in encoder.number_columns:
            is_time = f"{feature}.hour" in encoder.number_columns
            for row, number in zip(rows, values[:, encoder.number_columns[feature]].tolist()):
                if not math.isnan(number):
                    row[feature] = _as_time(number) if is_time else number
        if feature in encoder.codes:
            categories = dict(enumerate(encoder.codes[feature]))
            for row, code in zip(rows, values[:, encoder.category_columns[feature]].tolist()):
                if code in categories:
                    row[feature] = categories[code]
    return rows


def _as_time(seconds: float) -> datetime.datetime:
    return datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=seconds)


def _herd(values: Floats, count: int) -> Integers:
    """Pick rows in turn, each to bring the picks' mean rank in every column nearest the middle."""
    ranks = values.argsort(axis=0, kind="stable").argsort(axis=0) - (len(values) - 1) / 2
    products = ranks @ ranks.T
    costs, picks = products.diagonal() / 2, []
    for _ in range(count):
        picks.append(pick := costs.argmin())
        costs += products[pick]
        costs[pick] = np.inf
    return np.array(picks)


def _kept_by(model: object, n_columns: int) -> Block:
    """A model from release 0.1.0 starts with no history, but its candidates may hold rows."""
    if isinstance(window := getattr(model, "_recent", None), Window):
        return window.to_block(n_columns)
    return _unlabelled(model.kept_rows() if isinstance(model, Windowed) else np.zeros((0, 0)))


def _unlabelled(values: Floats) -> Block:
    return Block(values, np.zeros(len(values), np.int64), np.ones(len(values)))
