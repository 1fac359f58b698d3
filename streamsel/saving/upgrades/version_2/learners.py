"""The learners."""

import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from streamsel.saving.kinds import UNSET
from streamsel.saving.upgrades.records import Parts, Record, Step, take

# The most rows that a window held unless it was told otherwise.
_WINDOW = 8192
_NORMAL = np.dtype([("precision", "f8"), ("weight", "f8"), ("mean", "f8"), ("squares", "f8")])


def window_record(
    capacity: int, seen: int, values: Any, labels: Any, weights: Any, originals: Iterable[Any] = ()
) -> Record:
    """A window whose row n is in slot n % capacity."""
    rows = {
        "values": np.array(values[:capacity], np.float64, order="C"),
        "labels": np.array(labels[:capacity], np.int64),
        "weights": np.array(weights[:capacity], np.float64),
    }
    parts = {"capacity": capacity, "seen": seen, "rows": rows, "originals": list(originals)}
    return Record("Window", parts)


def _fields(items: Iterable[Any], *names: str) -> Parts:
    return dict(zip(names, items, strict=True))


def _windowed(old: Parts) -> Parts:
    rows = _fields(old.pop("_rows"), "values", "labels", "weights")
    return take(old, "_state", "_levels", "_n_classes", "_target") | {"rows": rows}


def _forest(old: Parts) -> Parts:
    trees = _fields(old.pop("_trees"), "nodes", "leaves", "shares", "gaps")
    return take(old, "n_trees", "window", "seed", "_n_planted") | {"trees": trees}


def _network(old: Parts) -> Parts:
    layers = _fields(old.pop("_layers"), "columns", "inputs", "middle", "outputs")
    return take(old, "seed") | {"layers": layers}


def _kernel_ridge(old: Parts) -> Parts:
    solution = _fields(old.pop("_fit"), "columns", "places", "factor", "coefficients", "means")
    return take(old, "window", "forget") | {"solution": solution}


def _counting(old: Parts) -> Parts:
    """Its arrays came with the first row. A kept row ended with its label and weight."""
    kept = old.pop("_kept", np.zeros((0, 2)))
    capacity, seen = old.pop("_window", old["window"] or _WINDOW), old.pop("_seen")
    return take(old, "window") | {
        "recent": window_record(capacity, seen, kept[:, :-2], _labels(kept[:, -2]), kept[:, -1]),
        "histograms": {
            "starts": old.pop("_starts", np.zeros(1, np.int64)),
            "edges": old.pop("_edges", np.zeros(0)),
            "counts": old.pop("_counts", np.zeros((0, 0))),
            "totals": old.pop("_totals", np.zeros(0)),
        },
        "numeric": old.pop("_numeric", np.zeros(0, np.int64)),
        "drawn_for": old.pop("_drawn_for", {}),
        "due": old.pop("_due", 1),
    }


def _labels(column: Any) -> Any:
    """Slots that were not yet in use held NaN."""
    return np.nan_to_num(column)


def _vfi(old: Parts) -> Parts:
    return take(old, "weight_by_confidence") | {"ends": old.pop("_ends", np.zeros((0, 0, 2)))}


def _naive_bayes(old: Parts) -> Parts:
    old.pop("_settings", None)
    old.pop("_exact_rows", None)
    normals = np.ascontiguousarray(old.pop("_normals", np.zeros((0, 0, 4))))
    settings = "grouping", "selective", "smoothing", "missing", "unseen"
    return take(old, *settings, discretiser="numeric") | {
        "pools": old.pop("_pools", np.zeros(0, np.int64)),
        "pooled": old.pop("_pooled", np.zeros((0, 0))),
        "parts": old.pop("_parts", np.zeros(0, np.int64)),
        "exponents": old.pop("_exponents", np.zeros(0)),
        "normals": normals.view(_NORMAL)[:, :, 0].copy(),
    }


def _refitted(old: Parts) -> Parts:
    recent: Any = UNSET
    if "_values" in old:
        arrays = [old.pop(name) for name in ("_values", "_labels", "_weights", "_originals")]
        seen = old.pop("_seen", 0)
        # Its class knew the capacity. Until the ring is full, the arrays do not show it.
        used = int(np.count_nonzero(arrays[2]))
        recent = window_record(used if used < seen else sys.maxsize, seen, *arrays)
    return take(old, "window", "_schema", "_fitted") | {"recent": recent}


def _adtree(old: Parts) -> Parts:
    rules = old.pop("_rules", UNSET)
    if rules is not UNSET:
        rules = [_fields(rule, "parent", "column", "value", "is_category") for rule in rules]
    return take(old, "rounds", "_scores") | {"rules": rules}


def _estimator(*settings: str) -> Step:
    def step(old: Parts) -> Parts:
        old.pop("_sklearn_version", None)
        return take(old, *settings)

    return step


STEPS: dict[str, Step] = {
    "ADTree": _adtree,
    "C45": lambda old: take(old, "_nodes", "_sizes", "_shares"),
    "Cart": _estimator(),
    "Counting": _counting,
    "Forest": _forest,
    "KernelRidge": _kernel_ridge,
    "Logistic": _estimator(),
    "NaiveBayes": _naive_bayes,
    "NearestNeighbour": _estimator("graded"),
    "Network": _network,
    "RandomForest": _estimator("trees", "seed"),
    "Refitted": _refitted,
    "SVM": _estimator("kernel", "graded"),
    "VFI": _vfi,
    "Windowed": _windowed,
}
RENAMED: dict[str, str] = {}
