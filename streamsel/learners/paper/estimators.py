"""scikit-learn estimators set up like Weka's. Each takes imputed, one-hot arrays."""

import abc
import itertools
import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances, pairwise_distances_argmin_min
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_array

from streamsel.compiling import (
    Floats,
    Integers,
    kernel,
)
from streamsel.saving import saved

# Kernel matrices are quadratic in rows, so an SVM is fitted and tuned on samples of these sizes.
SVM_ROWS, TUNING_ROWS = 4096, 256
TUNING_FOLDS = 3
# The RBF kernel's grid. Widths are in units of 1 / inputs; the first of each is LIBSVM's default.
PENALTIES, WIDTHS = (1.0, 16.0, 256.0), (1.0, 8.0, 1 / 8)
CART_FOLDS, CART_PRICES = 5, 64


@saved()
class _Estimator(ClassifierMixin, BaseEstimator, abc.ABC):
    """Gives a subclass class indices, and weights that are never None."""

    def fit(self, X: Floats, y: Any, sample_weight: Floats | None = None) -> Self:
        X = check_array(X)
        classes, labels = np.unique(y, return_inverse=True)
        self._fit(X, labels, np.ones(len(X)) if sample_weight is None else sample_weight)
        self.classes_ = classes
        return self

    def predict(self, X: Floats) -> Any:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    @abc.abstractmethod
    def _fit(self, X: Floats, labels: Integers, weights: Floats) -> None: ...

    @abc.abstractmethod
    def predict_proba(self, X: Floats) -> Any: ...


@saved(graded=object)
class NearestNeighbour(_Estimator):
    """Weka's IB1: the class of the nearest row, on inputs scaled to their range.

    Parameters
    ----------
    graded
        Score each class by the distance of its nearest row. Weka gives only 0 or 1.
    """

    def __init__(self, graded: bool = False) -> None:
        self.graded = graded

    def _fit(self, X: Floats, labels: Integers, weights: Floats) -> None:
        self.scaler_ = MinMaxScaler().fit(X)
        scaled = self.scaler_.transform(X)
        self.members_ = [scaled[labels == label] for label in range(labels.max() + 1)]

    def predict_proba(self, X: Floats) -> Any:
        scaled = self.scaler_.transform(X)
        distances = [pairwise_distances_argmin_min(scaled, rows)[1] for rows in self.members_]
        return _as_probabilities(-np.column_stack(distances), self.graded)


@saved(kernel=object, graded=object)
class SVM(_Estimator):
    """LIBSVM's C-SVC on inputs scaled to their range, fitted on at most 4,096 rows.

    Parameters
    ----------
    kernel
        "linear" with C = 1, or "rbf" with C and the width chosen by cross-validation at each fit.
    graded
        Score by the margin. Weka's wrapper gives only 0 or 1.
    """

    def __init__(self, kernel: str = "linear", graded: bool = False) -> None:
        self.kernel = kernel
        self.graded = graded

    def _fit(self, X: Floats, labels: Integers, weights: Floats) -> None:
        if self.kernel not in ("linear", "rbf"):
            raise ValueError(f"kernel must be 'linear' or 'rbf', not {self.kernel!r}")
        self.scaler_ = MinMaxScaler().fit(X)
        rows = _sample(labels, SVM_ROWS)
        self.rows_, labels, weights = self.scaler_.transform(X[rows]), labels[rows], weights[rows]
        penalty, self.width_ = self._tune(labels) if self.kernel == "rbf" else (1.0, 0.0)
        self.model_ = SVC(kernel="precomputed", C=penalty, break_ties=True)
        self.model_.fit(self._similarities(self.rows_), labels, weights)

    def predict_proba(self, X: Floats) -> Any:
        margins = self.model_.decision_function(self._similarities(self.scaler_.transform(X)))
        scores = np.column_stack([0 * margins, margins]) if margins.ndim == 1 else margins
        return _as_probabilities(scores, self.graded)

    def _similarities(self, scaled: Floats) -> Any:
        if self.kernel == "linear":
            return scaled @ self.rows_.T
        return _rbf(scaled, self.rows_, self.width_)

    def _tune(self, labels: Integers) -> tuple[float, float]:
        rows = _sample(labels, TUNING_ROWS)
        inputs, labels = self.rows_[rows], labels[rows]
        hits = dict.fromkeys(itertools.product(PENALTIES, WIDTHS), 0)
        for train, test in _folds(labels, TUNING_FOLDS):
            if np.ptp(labels[train]) == 0:
                continue
            for width in WIDTHS:
                similar = _rbf(inputs, inputs[train], width)
                for penalty in PENALTIES:
                    model = SVC(kernel="precomputed", C=penalty).fit(similar[train], labels[train])
                    hits[penalty, width] += np.sum(model.predict(similar[test]) == labels[test])
        return max(hits, key=hits.__getitem__)


class Logistic(_Estimator):
    """Weka's Logistic: standardised inputs and a ridge of 1e-8."""

    def _fit(self, X: Floats, labels: Integers, weights: Floats) -> None:
        self.scaler_ = StandardScaler().fit(X)
        model = LogisticRegression()  # scikit-learn 1.10 replaces C with its inverse, alpha.
        model.set_params(**{"alpha": 2e-8} if hasattr(model, "alpha") else {"C": 5e7})
        # With so small a ridge, separable rows have no optimum within reach.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.model_ = model.fit(self.scaler_.transform(X), labels, weights)

    def predict_proba(self, X: Floats) -> Any:
        return self.model_.predict_proba(self.scaler_.transform(X))


@saved(trees=object, seed=object)
class RandomForest(_Estimator):
    """Weka's RandomForest: information gain, and floor(log2(inputs + 1)) + 1 inputs per split.

    Parameters
    ----------
    trees
        The number of trees.
    seed
        For the samples of rows and inputs.
    """

    def __init__(self, trees: int = 10, seed: int = 1) -> None:
        self.trees = trees
        self.seed = seed

    def _fit(self, X: Floats, labels: Integers, weights: Floats) -> None:
        tried = min((X.shape[1] + 1).bit_length(), X.shape[1])
        self.model_ = RandomForestClassifier(
            self.trees, criterion="entropy", max_features=tried, random_state=self.seed
        ).fit(X, labels, weights)

    def predict_proba(self, X: Floats) -> Any:
        return self.model_.predict_proba(X)


class Cart(_Estimator):
    """Weka's SimpleCart: Gini, 2 rows per leaf, and cost-complexity pruning by 5 folds.

    scikit-learn's own pruning counts impurity where CART counts errors, and refits for each price.
    """

    def _fit(self, X: Floats, labels: Integers, weights: Floats) -> None:
        # The price of a leaf, as a share of the weight. Falling, so that a tie prunes the most.
        prices = np.geomspace(1, 0.1 / len(X), CART_PRICES)
        errors = np.zeros(CART_PRICES)
        for train, test in _folds(labels, CART_FOLDS):
            model = self._grow(X[train], labels[train], weights[train])
            guesses = model.classes_[model.tree_.value[:, 0].argmax(axis=1)]
            wrong = guesses[self._ends(model, prices)[:, model.apply(X[test])]] != labels[test]
            errors += wrong @ weights[test]
        self.model_ = self._grow(X, labels, weights)
        self.ends_ = self._ends(self.model_, prices[[errors.argmin()]])[0]

    def predict_proba(self, X: Floats) -> Any:
        return self.model_.tree_.value[self.ends_[self.model_.apply(X)], 0]

    @staticmethod
    def _grow(X: Floats, labels: Integers, weights: Floats) -> Any:
        return DecisionTreeClassifier(min_samples_leaf=2, random_state=1).fit(X, labels, weights)

    @staticmethod
    def _ends(model: Any, prices: Floats) -> Integers:
        tree = model.tree_
        shares = tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]
        errors = shares * (1 - tree.value[:, 0].max(axis=1))
        return _prune(tree.children_left.copy(), tree.children_right.copy(), errors, prices)


@kernel
def _prune(left: Integers, right: Integers, errors: Floats, prices: Floats) -> Integers:
    """For each price and node, the node or the ancestor that becomes a leaf. Parents come first."""
    ends = np.zeros((len(prices), len(left)), np.int64)
    costs = np.zeros(len(left))
    for k, price in enumerate(prices):
        for node in range(len(left) - 1, -1, -1):
            below = costs[left[node]] + costs[right[node]] if left[node] >= 0 else np.inf
            costs[node] = min(errors[node] + price, below)
        for node in range(len(left)):
            if left[node] >= 0:
                stops = ends[k, node] != node or costs[node] == errors[node] + price
                ends[k, left[node]] = ends[k, node] if stops else left[node]
                ends[k, right[node]] = ends[k, node] if stops else right[node]
    return ends


def _rbf(one: Floats, other: Floats, width: float) -> Any:
    similar = euclidean_distances(one, other, squared=True)
    similar *= -width / one.shape[1]
    return np.exp(similar, out=similar)


def _as_probabilities(scores: Floats, graded: bool) -> Any:
    if graded:  # arcsinh keeps large scores from rounding to a tie.
        return softmax(np.arcsinh(scores - scores.mean(axis=1, keepdims=True)), axis=1)
    return np.eye(scores.shape[1])[scores.argmax(axis=1)]


def _sample(labels: Integers, size: int) -> Integers:
    """About this many rows, evenly spaced, with at least one of each class."""
    spaced = np.linspace(0, len(labels) - 1, min(size, len(labels))).round().astype(np.int64)
    absent = np.setdiff1d(labels, labels[spaced])
    return np.append(spaced, [np.argmax(labels == label) for label in absent]).astype(np.int64)


def _folds(labels: Integers, n_folds: int) -> Iterator[tuple[Any, Any]]:
    """Stratified folds that, unlike scikit-learn's, allow classes with fewer rows than folds."""
    folds = np.argsort(np.argsort(labels, kind="stable")) % n_folds
    for fold in range(min(n_folds, len(labels)) if len(labels) > 1 else 0):
        yield folds != fold, folds == fold
