"""A live selector as one HTML page, and as a summary in a notebook."""

import os
from collections.abc import Hashable, Iterator
from typing import Any

import pandas as pd

from streamsel.curves import Curves, page
from streamsel.saving.atomic import atomic_write
from streamsel.scoring import spell_amount
from streamsel.serving.alerts import Alert
from streamsel.serving.health import Health
lazy from streamsel.curves import plots

# The most features, words, alerts and hand-offs that the page lists.
LISTED = 15
# With fewer labels than this, a comparison with the baseline is mostly luck.
FEW_LABELS = 30
# A loss that is not this share below the baseline's may be so by luck.
LEAST_GAIN = 0.01


def write(model: Any, path: str | os.PathLike[str]) -> None:
    text = page.document(f"{type(model).__name__} report", _body(model))
    with atomic_write(path, "w", encoding="utf-8", errors="replace") as file:
        file.write(text)


def summary(model: Any) -> str:
    """Only what is quick to find: a notebook asks for it at every display."""
    return page.answer(_state(model, model.health, model.alerts)) + _candidates(model, model.curves)


def _body(model: Any) -> Iterator[str]:
    features, words = model._importances()
    health, alerts = model.health, model.alerts
    yield page.answer([*_state(model, health, alerts), *_what_matters(features, words)])
    if alerts:
        newest_first = [(f"At row {one.n:,}", one.message) for one in reversed(alerts)]
        yield from _list("Alerts", newest_first, health.n_alerts)
    if not model.n_seen:
        return
    yield from _health(health)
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
    if handoffs := model.handoffs[::-1]:
        newest_first = [(f"At {n:,} labels, {old} to {new}", why) for n, old, new, why in handoffs]
        yield from _list("Hand-offs", newest_first, len(handoffs))


def _state(model: Any, health: Health, alerts: list[Alert]) -> Iterator[str]:
    yield _verdict(health) if model.n_seen else "The model has not been given a label yet."
    if alerts:
        count = "One alert has" if health.n_alerts == 1 else f"{health.n_alerts:,} alerts have"
        yield f"{count} been raised. The latest, at {alerts[-1]}."
    elif model.n_seen:
        yield "No alert has been raised."
    if model.n_seen:
        leader, handoffs = model.leader, model.handoffs
        since = f", and has led since label {handoffs[-1].n:,}" if handoffs else ""
        yield (
            f"Labels so far: {model.n_seen:,}. The candidate {leader} gives "
            f"{model.weights[leader]:.0%} of the answer{since}."
        )


def _verdict(health: Health) -> str:
    if not health.n_labels:
        return "No answer has been scored yet."
    if health.mae is None:
        loss, baseline, constant = health.log_loss, health.baseline_log_loss, "the class shares"
        scores = f"it was right {health.accuracy:.1%} of the time, and always naming the commonest"
        scores += f" class would be right {health.baseline_accuracy:.1%} of the time"
    else:
        loss, baseline, constant = health.mae, health.baseline_mae, "a constant answer"
        scores = f"it was off by {_spell(loss)} on average, and their median by {_spell(baseline)}"
    if health.n_labels < FEW_LABELS or not baseline or loss is None:
        verdict = "There is too little evidence to judge the model"
    else:
        is_better = loss < (1 - LEAST_GAIN) * baseline
        verdict = f"The model does {'better' if is_better else 'no better'} than {constant}"
    return f"{verdict}: on the latest {health.n_labels:,} labels {scores}."


def _health(health: Health) -> Iterator[str]:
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
        f"Each {kind}'s share in what moved the answers to a sample of learned rows. It shows what "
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


def _list(title: str, newest_first: list[tuple[str, str]], total: int) -> Iterator[str]:
    yield page.tag("h2", title)
    if total > LISTED:
        yield page.tag("p", f"The latest {LISTED} of {total:,}.")
    yield page.entries(newest_first[:LISTED])


def _spell(number: float | None) -> str:
    return "-" if number is None or number != number else spell_amount(number)
