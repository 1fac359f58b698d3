"""The Selector and its policies."""

from collections import OrderedDict
from typing import Any

import numpy as np

from streamsel.saving.upgrades.records import Parts, Record, Step, keep, take

N_CONTEXT, SOFTENING = 6, 0.001
HISTORY = (
    *("n_given", "n_rows", "n_waiting", "tidy_at", "stretch", "repeats", "at_once", "eager"),
    *("unchecked", "traffic_rows", "load_start", "reconsider"),
)
PREDICTIONS = "n_predictions", "n_dropped", "n_missed", "last_slot"


def _selector(old: Parts) -> Parts:
    runner, pending = old.pop("_team"), old.pop("_pending")
    n_before = int(runner.parts["pool"].parts["fits"]["states"]["seen"][0])
    for request in pending.parts["waiting"].values():
        request["evidence"]["asked_at"] = max(n_before - 1, 0)
    order = {"runner": runner, "history": _history(runner), "n_before": n_before, "served": {}}
    order |= {"concept_start": 0, "relearned_at": 0, "searched_at": 0, "random_at": 0}
    fair_order = {"held": [], "delays": {}, "wait": 0.0, "until_review": 0}
    late_labels = {"pending": pending, "fair_order": Record("FairOrder", fair_order), "burst": 0}
    late_labels |= {"clock": None, "in_seconds": False, "default": None, "last_label_at": 0.0}
    late_labels |= dict.fromkeys(("n_defaulted", "n_too_late", "defaults_in_a_row", "n_delays"), 0)
    late_labels |= {"delays": np.zeros(0, "i4")}
    settings = "models", "policy", "metric", "seed", "recent_labels", "max_pending"
    return take(old, *settings, "reads_values", "reads_originals", "_budget") | {
        "advice": None,
        "order": Record("LabelOrder", order),
        "examples": Record("Examples", {"rows": {}, "n_offered": 0, "due": 0}),
        "late_labels": Record("LateLabels", late_labels),
        **dict.fromkeys(("watch", "costs", "label_wait", "default_label")),
    }


def _history(runner: Record) -> Record:
    """An empty one."""
    schema = runner.parts["schema"]
    width = len((schema.parts or schema.extras)["features"])
    states = np.zeros(1, [(name, "i8") for name in HISTORY])
    states["repeats"], states["at_once"] = -1, 8
    entries = np.zeros(0, [("index", "u4"), ("value", "f4"), ("column", "i4")])
    stored = {
        "states": states,
        "rows": {"values": np.zeros((0, 0)), "labels": np.zeros(0, "i8"), "weights": np.zeros(0)},
        "sparse": {"starts": np.zeros(1, "i8"), "entries": entries},
        "numbers": np.zeros(0, "i8"),
    }
    return Record("History", {"stored": stored, "originals": [], "share": 1.0, "width": width})


def _team(old: Parts) -> Parts:
    old.pop("n")  # The pool counts them too.
    n_lines = len(old["candidates"]) + N_CONTEXT + 1
    heads = np.zeros(4, [("key", "u8"), ("asked_at", "i8"), ("number", "i8")])
    heads["asked_at"] = -1
    slots = {
        "states": np.zeros(1, [*((name, "i8") for name in PREDICTIONS), ("late_share", "f8")]),
        "heads": heads,
        "evidence": np.zeros((4, n_lines, len(old["pool"].parts["fits"]["labels"])), "f4"),
    }
    parts = take(old, "candidates", "pool", "scoreboard", "reviewer", "schema")
    return parts | {"predictions": Record("RecentPredictions", {"slots": slots}), "intervals": None}


def _candidate(old: Parts) -> Parts:
    parts = take(old, "name", "model", "original", "awake", "since")
    return (
        parts
        | take(old, "failed", "failures", "benched_until", "warned")
        | {"needs": None, "dormant": False}
    )


def _pool(old: Parts) -> Parts:
    n, width = old.pop("n_candidates"), len(old["classes"])
    fits = take(old, "terms", "curvature", states="state", labels="classes")
    fits |= {"signals": np.zeros((2 * n + N_CONTEXT, width)), "results": np.zeros((n + 1, width))}
    return take(old, "stiffness") | {"fits": fits, "loss": "log_loss"}


def _scoreboard(old: Parts) -> Parts:
    answers, outcomes = old.pop("log")
    sums = "_scored", "_sums", "_pairs", "_usual_loss", "_loss_variance", "_n_levels", "_excess"
    parts = take(old, "custom", "metric", "sign", "closed", "jumped", *sums)
    log = {"answers": answers, "outcomes": outcomes}
    return parts | {"log": log, "loss": "log_loss", "unit": 1.0}


def _reviewer(old: Parts) -> Parts:
    handoffs = [dict(zip(("n", "source", "target", "reason"), one)) for one in old.pop("handoffs")]
    parts = take(old, "candidates", "policy", "pool", "scoreboard", "due", "alert_until", "weights")
    return parts | {"handoffs": handoffs}


def _pending(old: Parts) -> Parts:
    requests = old.pop("waiting")
    first = old["served"] - len(requests)
    waiting = OrderedDict(
        (
            id,
            {"served_at": k, "number": first + k, "time": 0.0, "x": x}
            | {"answer": sheet[-1].astype("f8"), "evidence": _evidence(sheet)},
        )
        for k, (id, (x, sheet)) in enumerate(requests.items())
    )
    parts = take(old, "limit", "served", "expired", "closed")
    return parts | {
        "waiting": waiting,
        "events": len(waiting),
        "remembered": 4096,
        "has_forgotten": False,
    }


def _evidence(sheet: Any) -> Parts:
    """A sheet began with each candidate's log probabilities and the context."""
    n = (len(sheet) - N_CONTEXT - 1) // 3
    answers = (np.exp(sheet[:n]) - SOFTENING).clip(0)
    lines = np.vstack([answers, sheet[n : n + N_CONTEXT], sheet[-1:]])
    return {"asked_at": 0, "lines": lines.astype("f4"), "columns": None}


STEPS: dict[str, Step] = {
    "Selector": _selector,
    "Team": _team,
    "Pool": _pool,
    "Scoreboard": _scoreboard,
    "Reviewer": _reviewer,
    "Pending": _pending,
    "Candidate": _candidate,
    "Budget": keep("offered", "credit", "recent"),
    "Blend": keep(sleeps="sleep", rules="_sleep"),
    "Switch": keep(sleeps="sleep", rules="_sleep"),
    "Schedule": keep("steps"),
    "Sleep": keep("lengths", "useful_at", "learned", "n", "all_awake_until"),
}
RENAMED = {"Team": "Runner"}
