"""The Hoeffding tree."""

import numpy as np

from streamsel.saving.upgrades.records import Parts, Step, take

_COLUMN = np.dtype([("feature", np.int64), ("first_code", np.int64), ("levels", np.int64)])


def _classifier(old: Parts) -> Parts:
    return take(
        old, "leaf_model", "leaf_prediction", "inherit", "adaptive", "grace_period", "max_depth",
        "split_criterion", "delta", "tau", "min_branch_fraction", "max_share_to_split", "max_size",
        "nominal_attributes", "reads_originals", "_store",
    )  # fmt: skip


def _cells(old: Parts) -> Parts:
    columns = np.ascontiguousarray(old.pop("columns")).reshape(-1).view(_COLUMN)
    return take(old, "codes", "count") | {"columns": columns}


def _store(old: Parts) -> Parts:
    del old["found"]
    return take(
        old, "budget", "clock", "n_classes", "n_nodes", "n_active", "nodes", "counts", "scales",
        "owners", "summaries", feature_room="cell_room", features="cells",
    )  # fmt: skip


def _linear_leaves(old: Parts) -> Parts:
    del old["work"]
    return take(old, "models", global_model="trunk")


def _plug_in_leaves(old: Parts) -> Parts:
    models = {leaf: tenant.extras for leaf, tenant in old.pop("tenants").items()}
    return {"leaf_models": models} | take(
        old, "prototype", "inherit", "adaptive", "prototype_bytes", model_bytes="tenant_bytes"
    )


STEPS: dict[str, Step] = {
    "HoeffdingTreeClassifier": _classifier,
    "KeepingRows": lambda old: take(old, "kept", "n_kept"),
    "Store": _store,
    "TreeBayesLeaves": lambda old: take(old, "bins", "partitions", categories="tallies"),
    "TreeCells": _cells,
    "TreeLinearLeaves": _linear_leaves,
    "TreePlugInLeaves": _plug_in_leaves,
}
RENAMED = {"TreeCells": "TreeFeatures"}
