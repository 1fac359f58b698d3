"""Labels, weights and probabilities in scikit-learn's terms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from streamsel.rows import Floats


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


def weight_argument(estimator: Any, weights: Floats) -> dict[str, Floats]:
    """The keyword that passes these weights; nothing if they are all 1 or cannot be passed."""
    if (weights == 1).all():
        return {}
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    takes_weights = has_fit_parameter(estimator, "sample_weight")
    return {f"{prefix}sample_weight": weights} if takes_weights else {}


def probabilities(estimator: Any, inputs: Any, known: Sequence[Any]) -> Floats:
    """One column for each of the `known` targets, from whatever the estimator can tell."""
    theirs = np.asarray(getattr(estimator, "classes_", sorted(known))).tolist()
    scores = _scores(estimator, inputs, theirs)
    places = {label: place for place, label in enumerate(known)}
    shared = [k for k, label in enumerate(theirs) if label in places]
    answer = np.zeros((len(scores), len(known)))
    answer[:, [places[theirs[k]] for k in shared]] = scores[:, shared]
    return answer


def settle(answer: Floats) -> Floats:
    """Rows that sum to 1, without the last bits, which BLAS lets depend on the size of a block."""
    answer = answer.astype(np.float32).astype(np.float64)
    answer[answer.sum(axis=1) == 0] = 1
    settled: Floats = answer / answer.sum(axis=1, keepdims=True)
    return settled


def _scores(estimator: Any, inputs: Any, classes: list[Any]) -> Floats:
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(inputs))
    final = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    pairwise = getattr(final, "decision_function_shape", None) == "ovo"
    if hasattr(estimator, "decision_function") and not pairwise:
        # Large margins would round to a probability of 1 and tie; arcsinh keeps their order.
        margins = np.arcsinh(estimator.decision_function(inputs))
        return softmax(np.c_[0 * margins, margins] if margins.ndim == 1 else margins, axis=1)
    return np.asarray(np.reshape(estimator.predict(inputs), (-1, 1)) == classes, np.float64)
