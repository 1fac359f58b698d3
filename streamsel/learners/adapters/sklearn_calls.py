"""Labels, weights and probabilities in scikit-learn's terms."""

import contextlib
from collections.abc import Mapping, Sequence
from inspect import signature
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn import config_context, get_config
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.feature_selection import RFE, RFECV
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from streamsel.rows import Block, Floats, Schema

# A predicted number keeps this many bits.
NUMBER_BITS = 36


def has_pipeline(estimator: Any) -> bool:
    """Whether it is a pipeline, or a search or ensemble around one."""
    parts = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    return any(isinstance(part, Pipeline) for part in (estimator, *parts))


def targets(classes: Sequence[Any]) -> Any:
    """What stands for each class in `y`: its label if scikit-learn takes that, else its index."""
    kinds = {type(label) for label in classes}
    if kinds in ({str}, {bool}, {int}) or (kinds == {float} and all(c % 1 == 0 for c in classes)):
        labels = np.array(classes)
        if labels.dtype != object and labels.tolist() == list(classes):
            return labels
    return np.arange(len(classes))


def fit_weighted(estimator: Any, inputs: Any, labels: Any, weights: Floats) -> None:
    """Call `fit`, with the weights unless they are all 1 or cannot reach the classifier."""
    if (weights == 1).all():
        estimator.fit(inputs, labels)
        return
    if get_config()["enable_metadata_routing"] and _requests_weights(estimator):
        # With a request left open, as a scaler's or a scorer's is, only the classifier gets them.
        with contextlib.suppress(UnsetMetadataPassedError):
            estimator.fit(inputs, labels, sample_weight=weights)
            return
    keyword = _weight_keyword(estimator)
    with config_context(enable_metadata_routing=False):
        estimator.fit(inputs, labels, **({keyword: weights} if keyword else {}))


def partial_fit_weighted(
    estimator: Any, inputs: Any, labels: Any, weights: Floats, **options: Any
) -> None:
    """Call `partial_fit`, with the weights unless they are all 1 or it takes none."""
    if (weights != 1).any() and "sample_weight" in signature(estimator.partial_fit).parameters:
        options["sample_weight"] = weights
    estimator.partial_fit(inputs, labels, **options)


def probabilities(estimator: Any, inputs: Any, known: Sequence[Any]) -> Floats:
    """One column for each of the `known` targets, from whatever the estimator can tell."""
    theirs = np.asarray(getattr(estimator, "classes_", sorted(known))).tolist()
    scores = _scores(estimator, inputs, theirs)
    places = {label: place for place, label in enumerate(known)}
    shared = [k for k, label in enumerate(theirs) if label in places]
    answer = np.zeros((len(scores), len(known)))
    answer[:, [places[theirs[k]] for k in shared]] = scores[:, shared]
    return answer


def answers(estimator: Any, inputs: Any, known: Sequence[Any], schema: Schema) -> Floats:
    """A classifier's `probabilities`, or a regressor's predictions as one column."""
    if schema.is_numeric:
        return np.asarray(estimator.predict(inputs), np.float64).reshape(-1, 1)
    return probabilities(estimator, inputs, known)


def label_totals(block: Block, schema: Schema) -> Floats:
    """The weight of each class, or else the mean number."""
    if schema.is_numeric:
        return np.array([np.average(block.labels, weights=block.weights)])
    return np.bincount(block.labels, block.weights, len(schema.classes)).astype(np.float64)


def usual_answer(totals: Floats, schema: Schema) -> Floats:
    """The answer of a model that knows only `label_totals`."""
    return totals if schema.is_numeric else totals / totals.sum()


def round_off(answer: Floats, schema: Schema) -> Floats:
    """Without the last bits, which BLAS lets depend on the size of a block. Shares sum to 1."""
    if schema.is_numeric:
        fraction, exponent = np.frexp(answer)
        return np.asarray(np.ldexp(np.ldexp(fraction, NUMBER_BITS).round(), exponent - NUMBER_BITS))
    answer = answer.astype(np.float32).astype(np.float64)
    answer[answer.sum(axis=1) == 0] = 1
    normalised: Floats = answer / answer.sum(axis=1, keepdims=True)
    return normalised


def _scores(estimator: Any, inputs: Any, classes: list[Any]) -> Floats:
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(inputs))
    if hasattr(estimator, "decision_function") and not _scores_pairs(estimator, len(classes)):
        # Large margins would round to a probability of 1 and tie; arcsinh keeps their order.
        margins = np.arcsinh(estimator.decision_function(inputs))
        return softmax(np.c_[0 * margins, margins] if margins.ndim == 1 else margins, axis=1)
    return np.asarray(np.reshape(estimator.predict(inputs), (-1, 1)) == classes, np.float64)


def _scores_pairs(estimator: Any, n_classes: int) -> bool:
    """Whether a fitted estimator's `decision_function` has a column for each pair of classes."""
    if hasattr(estimator, "steps"):
        return _scores_pairs(estimator.steps[-1][1], n_classes)
    for name in ("best_estimator_", "final_estimator_", "estimator_"):
        if hasattr(estimator, name):
            return _scores_pairs(getattr(estimator, name), n_classes)
    return n_classes > 2 and getattr(estimator, "decision_function_shape", None) == "ovo"


def _requests_weights(estimator: Any) -> bool:
    return bool(get_routing_for_object(estimator).consumes("fit", ["sample_weight"]))


def _weight_keyword(estimator: Any) -> str | None:
    """The keyword of `fit` that takes weights to the classifier without metadata routing."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        keyword = _weight_keyword(last)
        return keyword and f"{name}__{keyword}"
    if isinstance(estimator, BaseSearchCV):
        # It passes its keywords on to every classifier that it tries.
        tried = all(map(_weight_keyword, _classifiers_in_grid(estimator)))
        return _weight_keyword(estimator.estimator) if tried else None
    if isinstance(estimator, RFE) and not isinstance(estimator, RFECV):
        return _weight_keyword(estimator.estimator)
    if not has_fit_parameter(estimator, "sample_weight"):
        return None
    stated = getattr(estimator, "_metadata_request", None)  # Where `set_fit_request` writes.
    refused = stated is not None and stated.fit.requests.get("sample_weight") is False
    return None if refused else "sample_weight"


def _classifiers_in_grid(search: Any) -> list[Any]:
    grids = getattr(search, "param_grid", None) or getattr(search, "param_distributions", [])
    return [
        choice
        for grid in ([grids] if isinstance(grids, Mapping) else grids)
        for choices in grid.values()
        if isinstance(choices, list | tuple)
        for choice in choices
        if hasattr(choice, "predict")
    ]
