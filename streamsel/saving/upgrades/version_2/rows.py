"""The encoder, and what every learner has."""

from streamsel.saving.upgrades.records import Parts, Step, take


def _learner(old: Parts) -> Parts:
    return take(old, "classes", "nominal", "max_features", "_encoder", "_started") | {"text": None}


def _encoder(old: Parts) -> Parts:
    """It goes on reading its features as it did."""
    parts = take(old, "labels", "nominal", "max_features", "schema")
    parts |= take(old, "number_columns", "category_columns", "codes")
    inputs = dict.fromkeys(parts["schema"].parts["features"])
    new: Parts = {"text": {}, "worded": {}, "spellings": {}, "takes_any_feature": False}
    return parts | new | {"inputs": inputs, "basic": True}


def _labels(old: Parts) -> Parts:
    return take(old, "index", "shown", "declared", "_spellings")


def _schema(old: Parts) -> Parts:
    new = {"sparse": False, "summary": (), "only_text": False, "ids": (), "loss": "log_loss"}
    return take(old, "features", "levels", "classes") | new


def _block(old: Parts) -> Parts:
    return take(old, "values", "labels", "weights", "originals") | {"sparse": None}


STEPS: dict[str, Step] = {
    "Block": _block,
    "Encoder": _encoder,
    "Labels": _labels,
    "Learner": _learner,
    "Schema": _schema,
}
RENAMED: dict[str, str] = {}
