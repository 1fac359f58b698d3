"""The adapters and integrations."""

import numpy as np

from streamsel.saving.kinds import UNSET
from streamsel.saving.upgrades.records import Parts, Step, keep, take
from streamsel.saving.upgrades.version_2.learners import window_record
lazy from streamsel.saving import upgrades

_WINDOW = 8192


def _incremental(old: Parts) -> Parts:
    """Its window was a list of blocks, of which later ones could be wider."""
    blocks = [block.extras | block.parts for block in old.pop("_window")]
    labels = [label for block in blocks for label in block["labels"]]
    weights = [weight for block in blocks for weight in block["weights"]]
    values = np.full((len(labels), blocks[-1]["values"].shape[1] if blocks else 0), np.nan)
    for kept, row in zip(values, (row for block in blocks for row in block["values"])):
        kept[: len(row)] = row
    recent = window_record(_WINDOW, len(labels), values, labels, weights)
    parts = take(old, "estimator", "_model", "_frequencies", "_inputs", "_targets")
    return parts | {"recent": recent}


def _river_tree(old: Parts) -> Parts:
    old.pop("_bequest")
    return take(old, "leaf_model", "adaptive", "options")


def _selector_classifier(old: Parts) -> Parts:
    """It held its Selector as a pickle of its own, and numbered the columns without text names."""
    parts = take(old, "models", "policy", "metric", "nominal", "random_state")
    parts["text"] = parts["prior"] = None
    parts |= take(old, "selector_", "classes_", "n_features_in_", "feature_names_in_")
    if parts["selector_"] is UNSET:
        return parts | {"columns": UNSET, "layout": UNSET}
    names = parts["feature_names_in_"]
    return parts | {
        "selector_": upgrades.load_pickle(2, memoryview(parts["selector_"])),
        "layout": "table",
        "columns": list(range(parts["n_features_in_"]) if names is UNSET else names),
    }


_READS = "reads_values", "reads_originals"
STEPS: dict[str, Step] = {
    "Columns": keep("names"),
    "FromRiver": keep("model", "_takes_weight", "_binary", "_has_probabilities", "_labels"),
    "FromSklearn": keep(
        "estimator", "streaming", *_READS, "_model", "_frequencies", "_inputs", "_targets"
    ),
    "Incremental": _incremental,
    "ModelLeaf": keep("adaptive", "is_deepest", "model", "rows", "lead"),
    "OneHot": keep("numeric", "medians", "categories"),
    "Pretrained": keep("estimator", "_named", "_columns"),
    "RiverHoeffdingTreeClassifier": _river_tree,
    "RiverMetric": keep("metric", "name", "bigger_is_better", "judges_thresholds", "_spans"),
    "SelectorClassifier": _selector_classifier,
    "Standalone": keep("model", *_READS),
    "Stepwise": keep("_seen", "_waiting", "_schema"),
}
RENAMED: dict[str, str] = {}
