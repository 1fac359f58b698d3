"""Owns the arrays of `feeds`, and puts their news in terms of the user's features."""

import re
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from streamsel.compiling import Record
from streamsel.rows import Encoder, Schema, widen
from streamsel.rows.times import time_numbers
from streamsel.saving import array, record, saved
from streamsel.serving import faults
from streamsel.serving.alerts import Alert
from streamsel.serving.faults import COLUMN, MOMENTS, N_MEASURES, TALLY
from streamsel.serving.feeds import FEED, STATE, Feeds

# When more features than this break at once, they get one alert between them.
MOST_NAMED = 8
KINDS = {
    faults.VANISHED: "vanished",
    faults.STUCK: "stuck",
    faults.UNIT: "unit",
    faults.NEW_CATEGORIES: "new_categories",
}
_CALENDAR = tuple(str(name) for name in time_numbers("", np.datetime64(0, "s"), True) if name)


class Finding(NamedTuple):
    """A column's news. `name` is the feature, or the part of it that the column holds."""

    feature: Hashable
    name: Hashable
    confirmed: bool
    kind: str
    text: str


@saved(
    feeds=record(
        Feeds,
        states=array(STATE, 1),
        windows=array(FEED, 2),
        columns=array(COLUMN, "columns"),
        tallies=array(TALLY, 2, "columns"),
        usual=array(MOMENTS, "columns", N_MEASURES),
    ),
    transient=("state",),
)
class FeatureWatch:
    """What is usual for each column, and the windows that are being filled."""

    def __init__(self) -> None:
        by_column = np.zeros(0, COLUMN), np.zeros((2, 0), TALLY), np.zeros((0, N_MEASURES), MOMENTS)
        self.feeds = Feeds(np.zeros(1, STATE), np.zeros(2, FEED), *by_column)
        self._restore_transient()

    def _restore_transient(self) -> None:
        self.state: Record = self.feeds.states[0]

    def reshape(self, schema: Schema) -> None:
        states, windows, columns, tallies, usual = self.feeds
        width = len(schema.features)
        if width > len(columns):
            columns, tallies = widen(columns, (width,)), widen(tallies, (2, width))
            self.feeds = Feeds(states, windows, columns, tallies, widen(usual, (width, N_MEASURES)))
        roles = columns["role"]
        roles[:width] = np.where(schema.levels > 0, faults.CATEGORY, faults.NUMBER)
        if schema.summary:
            roles[list(schema.summary)] = faults.IGNORED
            roles[schema.summary[0]] = faults.TERMS
        self.state["n_classes"] = len(schema.classes)

    def begin_late(self, schema: Schema, encoder: Encoder, n_labels: int) -> None:
        """Start on a model that has already learned."""
        self.reshape(schema)
        self.state["n_rows"] = self.state["n_learned"] = n_labels
        for name, column in encoder.category_columns.items():
            self.feeds.columns["learned"][column : column + 1] = len(encoder.codes[name])

    def take_findings(self, encoder: Encoder) -> list[Finding]:
        """The news of the columns that say something about a user's feature."""
        news = self.feeds.columns["news"]
        findings = [one for j in np.flatnonzero(news).tolist() for one in self._find(j, encoder)]
        news[:] = faults.NO_NEWS
        return findings

    def _find(self, j: int, encoder: Encoder) -> Iterator[Finding]:
        if j >= len(encoder.schema.features):  # Inside another model, whose encoder has the names.
            return
        column, name = self.feeds.columns[j], encoder.schema.features[j]
        if column["role"] == faults.TERMS:
            sources = _term_sources(encoder)
            if encoder.takes_any_feature or not sources:
                return
            name = sources[0] if len(sources) == 1 else tuple(sources)
            feature = _feature_of(name, encoder) if len(sources) == 1 else None
        elif name in encoder.worded or _is_calendar_part(name, encoder):
            return
        else:
            feature = _feature_of(name, encoder)
        tally = max(self.feeds.tallies[:, j], key=lambda one: one["streak"])
        fault = int(tally["fault"])
        usual = self.feeds.usual[j, faults.measure_of(fault)]["mean"]
        text = _describe(fault, float(tally["odd"]), float(usual))
        yield Finding(feature, name, column["news"] == faults.CONFIRMED, KINDS[fault], text)


def to_alerts(findings: list[Finding], n: int) -> list[Alert]:
    """One for each feature with a confirmed fault, or one for all if they are many."""
    firsts = list({one.feature: one for one in findings[::-1] if one.confirmed}.values())[::-1]
    if len(firsts) <= MOST_NAMED:
        return [Alert(n, one.kind, one.feature, f"{one.name!r} {one.text}") for one in firsts]
    first, others = firsts[0], ", ".join(repr(one.name) for one in firsts[1:MOST_NAMED])
    message = f"{len(firsts):,} features broke at once. {first.name!r} {first.text}; see {others}"
    return [Alert(n, first.kind, first.feature, f"{message}, ...")]


def _describe(fault: int, now: float, usual: float) -> str:
    match fault:
        case faults.VANISHED:
            return f"has vanished: {now:.0%} of rows have a value of its kind, against {usual:.0%}"
        case faults.STUCK:
            return f"is stuck: it changes in {now:.0%} of rows, against {usual:.0%}"
        case faults.UNIT:
            sizes = f"{_rounded(2**now)}, against {_rounded(2**usual)}"
            return f"may have changed its unit: its typical size is {sizes}"
    return f"has filled with new categories: {now:.0%} of its values, against {usual:.0%}"


def _rounded(size: float) -> str:
    return f"{float(f'{size:.2g}'):,.12g}"


def _feature_of(name: Hashable, encoder: Encoder) -> Hashable:
    """The user's key that a column's name was made from, as "user" for "user.scores[2]"."""
    if name in encoder.inputs or not isinstance(name, str):
        return name
    keys = {str(key): key for key in encoder.inputs}
    starts = [name[: cut.start()] for cut in re.finditer(r"[.\[]", name)]
    return next((keys[start] for start in reversed(starts) if start in keys), name)


def _is_calendar_part(name: Hashable, encoder: Encoder) -> bool:
    if name in encoder.inputs or not isinstance(name, str) or not name.endswith(_CALENDAR):
        return False
    return all(name.rpartition(".")[0] + part in encoder.number_columns for part in _CALENDAR)


def _term_sources(encoder: Encoder) -> list[Hashable]:
    """Text, and the features with no column, which hold tags."""
    names = *encoder.number_columns, *encoder.category_columns, *encoder.worded
    accounted = {_feature_of(name, encoder) for name in names}
    return [*encoder.worded, *(key for key in encoder.inputs if key not in accounted)]
