"""The selectors as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from streamsel.integrations.sklearn_base import SelectorEstimator
from streamsel.regression import RegressionSelector
from streamsel.rows import Floats
from streamsel.saving import saved, unset_or
from streamsel.selector import Selector


@saved(selector_=unset_or(Selector), classes_=unset_or(np.ndarray))
class SelectorClassifier(ClassifierMixin, SelectorEstimator):
    """A `Selector` with `fit`, `partial_fit` and `predict_proba`.

    `fit` makes one pass in a shuffled order, and does not depend on the order of its rows.
    `partial_fit` learns rows as they come. X is a frame, an array, a sparse matrix, or a list of
    strings or dicts. Text, lists and missing values need no preparation.

    Parameters
    ----------
    models, policy, metric
        As for `Selector`.
    nominal
        Columns whose numbers are categories, by name. A whole number that is no column's name is
        a position.
    random_state
        For the shuffle and the default candidates. None is the same as 0.
    text
        Columns that hold free text, given like `nominal`. Sentences need no declaration.
    prior
        A trained model that every fit starts from. Clones share it.

    Attributes
    ----------
    selector_
        The Selector, with its curves and hand-offs.
    classes_
        The labels, sorted: the order of `predict_proba`'s columns.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.model_selection import cross_val_score
    >>> scores = cross_val_score(SelectorClassifier(), *load_wine(return_X_y=True))
    >>> print(scores.mean().round(1))
    1.0
    """

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn these rows in order. `classes` is optional: a new class may come at any time."""
        first = not self.__sklearn_is_fitted__()
        X, y, weights = self._examples(X, y, sample_weight, reset=first)
        if first:
            selector = self._new_selector(y if classes is None else classes)
        else:
            selector = self.selector_
            if classes is not None:
                _declare(selector, np.unique(classes).tolist())
        return self._learn(selector, X, y, weights)

    def predict_proba(self, X: Any) -> Floats:
        """Return each row's probabilities, shape (rows, classes)."""
        check_is_fitted(self)
        answers = self.selector_.predict_proba_many(self._read(X, reset=False))
        return np.array(answers, np.float64)[:, np.argsort(self.selector_.labels)]

    def predict(self, X: Any) -> Any:
        """Return each row's likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _check_labels(self, y: Any) -> Any:
        check_classification_targets(y)
        return y

    def _new_selector(self, y: Any) -> Selector:
        return Selector(metric=self.metric, classes=np.unique(y).tolist(), **self._settings())

    def _learn(self, selector: Selector, X: Any, y: Any, weights: Floats) -> Self:
        super()._learn(selector, X, y, weights)
        self.classes_ = np.sort(np.array(selector.labels, object if y.dtype == object else None))
        return self


@saved(selector_=unset_or(RegressionSelector))
class SelectorRegressor(RegressorMixin, SelectorEstimator):
    """A `RegressionSelector` with `fit`, `partial_fit` and `predict`.

    It takes its rows as `SelectorClassifier` does. The target needs no scaling.

    Parameters
    ----------
    models, policy
        As for `RegressionSelector`.
    metric
        Likewise. None is "mae"; "rmse" suits `score`, which is R squared.
    nominal, random_state, text, prior
        As for `SelectorClassifier`.

    Attributes
    ----------
    selector_
        The RegressionSelector, with its curves, hand-offs and intervals.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn.model_selection import cross_val_score
    >>> scores = cross_val_score(SelectorRegressor(), *make_friedman1(1000, random_state=0))
    >>> print(scores.mean() > 0.7)
    True
    """

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn these rows in order."""
        first = not self.__sklearn_is_fitted__()
        X, y, weights = self._examples(X, y, sample_weight, reset=first)
        return self._learn(self._new_selector(y) if first else self.selector_, X, y, weights)

    def predict(self, X: Any) -> Floats:
        """Return each row's predicted target."""
        check_is_fitted(self)
        return np.array(self.selector_.predict_many(self._read(X, reset=False)), np.float64)

    def _check_labels(self, y: Any) -> Any:
        return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")

    def _new_selector(self, y: Any) -> RegressionSelector:
        metric = "mae" if self.metric is None else self.metric
        return RegressionSelector(metric=metric, **self._settings())


def _declare(selector: Selector, classes: list[Any]) -> None:
    with selector._lock:
        selector._encoder.add_classes(selector._encoder.labels.check(classes))
