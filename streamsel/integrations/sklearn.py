"""The Selector as a scikit-learn classifier."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from streamsel.integrations.shuffling import shuffle
from streamsel.policies import Policy
from streamsel.rows import Floats
from streamsel.rows.labels import read_weights
from streamsel.saving import saved, unset_or
from streamsel.selector import Selector

# What the first fit was given.
type Layout = Literal["table", "sparse", "rows"]


@saved(
    models=object,
    policy=object,
    metric=object,
    nominal=object,
    random_state=object,
    text=object,
    selector_=unset_or(Selector),
    classes_=unset_or(np.ndarray),
    n_features_in_=unset_or(int),
    feature_names_in_=unset_or(np.ndarray),
    _columns=unset_or(list),
    _layout=unset_or(str),
)
class SelectorClassifier(ClassifierMixin, BaseEstimator):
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

    def __init__(
        self,
        models: Any = None,
        policy: Policy | None = None,
        metric: Any = None,
        nominal: Iterable[Hashable] | None = None,
        random_state: Any = None,
        text: Iterable[Hashable] | None = None,
    ) -> None:
        self.models, self.policy, self.metric = models, policy, metric
        self.nominal, self.random_state, self.text = nominal, random_state, text

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "selector_")

    @property
    def _lock(self) -> Any:
        """Pickling holds it, so that a copy made while another thread learns is whole."""
        return self.selector_._lock

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Forget everything, and learn these rows."""
        X, y, weights = self._examples(X, y, sample_weight, reset=True)
        if not weights.any():
            raise ValueError("sample_weight is zero for every row")
        selector = self._new_selector(np.unique(y))
        rows, weights = shuffle(X, y, weights, selector.seed)
        return self._learn(
            selector, X[rows] if self._layout == "sparse" else X.iloc[rows], y[rows], weights
        )

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn these rows in order. `classes` is optional: a new class may come at any time."""
        first = not self.__sklearn_is_fitted__()
        X, y, weights = self._examples(X, y, sample_weight, reset=first)
        if first:
            selector = self._new_selector(np.unique(y if classes is None else classes))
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

    def _new_selector(self, classes: Any) -> Selector:
        seed = self.random_state or 0
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        # Rows are predicted long after the last label, which then says nothing about them.
        return Selector(
            self.models,
            self.policy,
            self.metric,
            classes=classes.tolist(),
            nominal=self._named(self.nominal),
            text=self._named(self.text),
            seed=int(seed),
            recent_labels=False,
        )

    def _learn(self, selector: Selector, X: Any, y: Any, weights: Floats) -> Self:
        selector.learn_many(X, y, weights)
        kind = object if y.dtype == object else None
        self.selector_, self.classes_ = selector, np.sort(np.array(selector.labels, kind))
        return self

    def _examples(self, X: Any, y: Any, weights: Any, reset: bool) -> tuple[Any, Any, Floats]:
        if y is None:
            raise ValueError("fitting requires y to be passed, but the target y is None")
        X = self._read(X, reset)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(X, y)
        check_classification_targets(y)
        return X, y, read_weights(weights, len(y))

    def _read(self, X: Any, reset: bool) -> Any:
        """X in the layout of the first fit: a frame, a sparse matrix or a series of rows."""
        layout: Layout = "sparse" if scipy.sparse.issparse(X) else "table"
        layout = "rows" if _holds_rows(X) else layout
        if reset:
            self._layout = layout
        if (layout == "rows") != (self._layout == "rows"):
            wanted = "a list of strings or dicts" if self._layout == "rows" else "two-dimensional"
            raise ValueError(f"X must be {wanted}, as it was in fit. Reshape your data")
        if layout == "rows":
            for name in vars(self).keys() & {"n_features_in_", "feature_names_in_"}:
                delattr(self, name)
            self._columns: list[Hashable] = []
            return pd.Series(list(X), dtype=object)
        if layout == "sparse":
            X = check_array(X, accept_sparse="csr", ensure_all_finite=False, estimator=self)
            if self._layout == "table":
                return self._frame(X.toarray(), reset)
            validate_data(self, X, reset=reset, skip_check_array=True)
            self._columns = []
            return _canonical_matrix(X)
        frame = self._frame(X, reset)
        return _canonical_matrix(frame.to_numpy()) if self._layout == "sparse" else frame

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """X under the column names of the first fit, whether or not it has any now."""
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            table = _to_pandas(frame)
        else:
            array = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
            X = table = pd.DataFrame(array, copy=False)
        validate_data(self, X, reset=reset, skip_check_array=True)
        if reset:
            self._columns = table.columns.tolist()
        elif isinstance(frame, nw.DataFrame) and set(table.columns) == set(self._columns):
            return table  # scikit-learn checks the order of names only if they are text.
        names = self._columns or range(table.shape[1])
        return table.set_axis(pd.Index(names, tupleize_cols=False), axis=1)

    def _named(self, wanted: Iterable[Hashable] | None) -> list[Hashable] | None:
        """The columns that a parameter means."""
        if wanted is None:
            return None
        names: list[Hashable] = [wanted] if isinstance(wanted, str) else list(wanted)
        if self._layout != "table":
            return names
        positions: dict[Hashable, Hashable] = dict(enumerate(self._columns))
        known = positions | {name: name for name in self._columns}
        if unknown := [name for name in names if name not in known]:
            raise ValueError(f"X has no column {unknown[0]!r}; it has {self._columns[:20]}")
        return [known[name] for name in names]


def _declare(selector: Selector, classes: list[Any]) -> None:
    with selector._lock:
        selector._encoder.add_classes(selector._encoder.labels.check(classes))


def _holds_rows(X: Any) -> bool:
    """Whether X is a list, series or flat array of strings or dicts."""
    is_flat = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
    return is_flat and any(isinstance(row, str | Mapping) for row in X)


def _to_pandas(frame: Any) -> pd.DataFrame:
    """Left to itself, the conversion rounds long integers beside nulls."""
    table: pd.DataFrame = frame.to_pandas()
    if not frame.implementation.is_pandas():
        for name, dtype in frame.schema.items():
            if dtype.is_integer() and frame[name].null_count():
                table[name] = pd.array(frame[name].to_list())
    return table


def _canonical_matrix(X: Any) -> Any:
    matrix = scipy.sparse.csr_array(X, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix
