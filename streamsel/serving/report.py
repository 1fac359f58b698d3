"""A live selector as one HTML page, and as a summary in a notebook."""

import os
from collections.abc import Hashable, Iterator
from typing import Any

import pandas as pd

from streamsel.curves import Curves, page
from streamsel.saving.atomic import atomic_write
lazy from streamsel.curves import plots

# The most features, words and hand-offs that the page lists.
LISTED = 15


def write(model: Any, path: str | os.PathLike[str]) -> None:
    text = page.document(f"{type(model).__name__} report", _body(model))
    with atomic_write(path, "w", encoding="utf-8", errors="replace") as file:
        file.write(text)


def summary(model: Any) -> str:
    """Only what is quick to find: a notebook asks for it at every display."""
    return page.answer(_state(model)) + _candidates(model, model.curves)


def _body(model: Any) -> Iterator[str]:
    features, words = model._importances()
    yield page.answer([*_state(model), *_what_matters(features, words)])
    if not model.n_seen:
        return
    yield from _health(model.health, model.alerts)
    if len(features) > 1:
        yield page.tag("h2", "What the answers depend on")
        yield _shares(features, "feature")
    if words:
        yield page.tag("h2", "The words that count most")
        yield _shares(words, "word")
    curves = model.curves
    yield page.tag("h2", "Candidates")
    if curves.grids():
        metric = curves.describe_metric()
        yield page.figure(
            lambda width: plots.plot_curves(curves, width=width),
            f"The {metric.title} on the examples since the point before, each predicted before it "
            f"was learned. A line has a gap where its candidate slept. {metric.meaning}",
        )
    yield _candidates(model, curves)
    yield from _handoffs(model.handoffs)


def _state(model: Any) -> Iterator[str]:
    if not model.n_seen:
        yield "The model has not been given a label yet."
        return
    leader, handoffs = model.leader, model.handoffs
    since = f", and has led since label {handoffs[-1].n:,}" if handoffs else ""
    yield (
        f"Labels so far: {model.n_seen:,}. The candidate {leader} gives "
        f"{model.weights[leader]:.0%} of the answer{since}."
    )
    health, alerts = model.health, model.alerts
    latest = f"Over its latest {health.n_labels:,} labels,"
    if health.accuracy is not None:
        yield (
            f"{latest} it was right for {health.accuracy:.1%}, and the commonest class would "
            f"have been for {health.baseline_accuracy:.1%}."
        )
    elif health.mae is not None:
        yield (
            f"{latest} it was off by {_spell(health.mae)} on average, and their median would "
            f"have been by {_spell(health.baseline_mae)}."
        )
    yield f"The latest alert was at {alerts[-1]}." if alerts else "It has raised no alert."


def _health(health: Any, alerts: list[Any]) -> Iterator[str]:
    yield page.tag("h2", "Health")
    if scores := health.scores():
        cells = pd.DataFrame(
            {"measure": title, "model": _spell(score), "baseline": _spell(baseline)}
            for title, score, baseline in scores
        )
        meanings = {
            "model": f"the answers as served, for the latest {health.n_labels:,} labels. Higher "
            "accuracy and ROC AUC are better, and for the others lower is.",
            "baseline": "the best constant answer to the same labels.",
        }
        yield page.table(cells, meanings)
    if shares := health.shares():
        cells = pd.DataFrame(
            {"class": str(label), "predicted": f"{predicted:.1%}", "observed": f"{observed:.1%}"}
            for label, predicted, observed in shares
        )
        meanings = {"predicted": "its mean probability.", "observed": "its share of the labels."}
        yield page.table(cells, meanings)
    yield from (page.tag("p", f"{line}.") for line in health.queue_lines())
    if alerts:
        yield page.tag("h2", "Alerts")
        yield page.entries((f"At row {one.n:,}", one.message) for one in alerts[::-1])


def _what_matters(features: dict[Hashable, float], words: dict[Hashable, float]) -> Iterator[str]:
    shares = words if len(features) == 1 else features
    if len(set(shares.values())) > 1:
        first = [f"{name} ({share:.0%})" for name, share in [*shares.items()][:3] if share >= 0.005]
        if first:
            yield f"Its answers depend most on: {', '.join(first)}."


def _shares(shares: dict[Hashable, float], kind: str) -> str:
    listed = [(str(name), share) for name, share in shares.items()]
    note = f" These are the first {LISTED} of {len(listed):,}." if len(listed) > LISTED else ""
    return page.bars(
        listed[:LISTED],
        f"Each {kind}'s share of all the pushes on the answers to some learned rows. It shows what "
        f"the model uses, which need not be a cause.{note}",
    )


def _candidates(model: Any, curves: Curves) -> str:
    awake = model.awake
    cells = pd.DataFrame(
        {
            "candidate": str(name),
            "state": "awake" if name in awake else "asleep",
            "weight": f"{w:.0%}",
        }
        for name, w in model.weights.items()
    )
    meanings = {"weight": "its share of the answer. One that is asleep costs no time."}
    for grid in curves.grids().values():
        scores, title = dict(zip(grid.models, grid.means[:, -1].tolist())), grid.metric.title
        cells[title] = [_spell(scores.get(name)) for name in model.weights]
        meanings[title] = f"at the last point of its curve, {grid.sizes[-1]:,} examples."
    return page.table(cells, meanings)


def _handoffs(handoffs: list[Any]) -> Iterator[str]:
    yield page.tag("h2", "Hand-offs")
    if not handoffs:
        yield page.tag("p", "The leader has never changed.")
    elif len(handoffs) > LISTED:
        yield page.tag("p", f"The last {LISTED} of {len(handoffs):,}.")
    yield page.entries(
        (f"At {n:,} labels, {source} to {target}", reason)
        for n, source, target, reason in handoffs[-LISTED:]
    )


def _spell(number: float | None) -> str:
    return "-" if number is None or number != number else f"{number:,.4g}"
