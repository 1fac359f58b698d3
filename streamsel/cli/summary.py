"""What a run prints at its end: the checkpoint table and the hand-offs, or JSON."""

import json
import sys
import textwrap
from argparse import Namespace
from typing import Any

import pandas as pd

from streamsel.cli.reading.known import classes_of, task_of
from streamsel.cli.replay import Replay
from streamsel.curves.metrics import Metric

# Of more hand-offs than this, the table lists the first and the last; JSON has them all.
LISTED = 8


def show(replay: Replay, seconds: float, options: Namespace, stopped: bool = False) -> None:
    """Print the results as `--json` asks, and draw `--plot`."""
    model = replay.model
    curves, alerts = model.curves, model.alerts
    frame = curves.to_frame().drop(columns=["dataset", "run"])
    if options.json:
        results = replay.scores.to_dict() | {
            "task": task_of(model),
            "leader": model.leader,
            "weights": model.weights,
            "classes": classes_of(model),
            "handoffs": [handoff._asdict() for handoff in model.handoffs],
            "alerts": [alert._asdict() for alert in alerts],
            "curves": json.loads(frame.to_json(orient="records")),
            "stopped": stopped,
            "seconds": round(seconds, 3),
        }
        print(json.dumps(results, default=str))
    else:
        parts = [
            f"Task: {task_of(model)}",
            _checkpoints(frame, curves.metric, curves.describe_metric(), list(model.weights)),
            _handoffs(model.handoffs),
            _alerts(alerts),
            f"{replay.scores}, leader {model.leader} ({seconds:.1f} s)",
        ]
        encoding = sys.stdout.encoding or "utf-8"
        print("\n\n".join(filter(None, parts)).encode(encoding, "replace").decode(encoding))
    if options.plot:
        curves.plot().savefig(options.plot, dpi=150)


def _checkpoints(frame: pd.DataFrame, metric: str, about: Metric, names: list[str]) -> str:
    if not (frame["metric"] == metric).any():
        return ""
    scores: Any = frame.pivot(index="n", columns=["metric", "model"], values="value")
    table = scores[metric].reindex(columns=[*names, "selector"])
    if metric != "accuracy" and "accuracy" in scores:
        table = table.assign(accuracy=scores["accuracy", "selector"])
    table = table.rename_axis(index="examples", columns=None).reset_index()
    body = table.to_string(
        index=False,
        na_rep="-",
        float_format=about.spell,
        formatters={"examples": "{:,}".format},
        col_space=9,
    )
    title = about.title[0].upper() + about.title[1:]
    return f"{title} since the checkpoint before, each row predicted first (- is asleep)\n\n{body}"


def _alerts(alerts: list[Any]) -> str:
    lines = [f"{alert.n:>9,}  {alert.message}" for alert in alerts]
    return "\n".join(["Alerts", "", *lines]) if lines else ""


def _handoffs(handoffs: list[Any]) -> str:
    lines = [
        textwrap.fill(
            f"{n:>9,}  {source} -> {target}: {reason}", width=100, subsequent_indent=" " * 11
        )
        for n, source, target, reason in handoffs
    ]
    if len(lines) > LISTED:
        lines[LISTED // 2 : -LISTED // 2] = [f"{'...':>9}  {len(lines) - LISTED:,} more"]
    return "\n".join(["Hand-offs", "", *lines]) if lines else "No hand-offs"
