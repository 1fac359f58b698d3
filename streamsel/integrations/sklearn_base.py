"""What the scikit-learn classifier and regressor share: parameters, `fit`, and reading X."""

import abc
import copy
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import validate_data

from streamsel.integrations.shuffling import shuffle
from streamsel.policies import Policy
from streamsel.priors.shared import Prior
from streamsel.rows import Floats
from streamsel.rows.labels import read_weights
from streamsel.saving import saved, unset_or

# What the first fit was given.
type Layout = Literal["table", "sparse", "rows"]


@saved(
    models=object,
    policy=object,
    metric=object,
    nominal=object,
    random_state=object,
    text=object,
    _prior=Prior | None,
    n_features_in_=unset_or(int),
    feature_names_in_=unset_or(np.ndarray),
    _columns=unset_or(list),
    _layout=unset_or(str),
)
class SelectorEstimator(BaseEstimator, abc.ABC):
    """Subclasses say how to check the labels and make the selector, and they predict."""

    selector_: Any

    def __init__(
        self,
        models: Any = None,
        policy: Policy | None = None,
        metric: Any = None,
        nominal: Iterable[Hashable] | None = None,
        random_state: Any = None,
        text: Iterable[Hashable] | None = None,
        prior: Any = None,
    ) -> None:
        self.models, self.policy, self.metric = models, policy, metric
        self.nominal, self.random_state, self.text = nominal, random_state, text
        self.prior = prior

    @property
    def prior(self) -> Any:
        return self._prior and self._prior.shown

    @prior.setter
    def prior(self, model: Any) -> None:
        self._prior = None if model is None else Prior.of(model)

    def __sklearn_clone__(self) -> Self:
        """scikit-learn's own would make the prior forget."""
        unshared = copy.copy(self)
        unshared.prior = None
        clone: Self = BaseEstimator.__sklearn_clone__(unshared)
        clone.prior = self.prior
        return clone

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
        selector = self._new_selector(y)
        rows, weights = shuffle(X, y, weights, selector.seed)
        return self._learn(
            selector, X[rows] if self._layout == "sparse" else X.iloc[rows], y[rows], weights
        )

    @abc.abstractmethod
    def _check_labels(self, y: Any) -> Any:
        """Return them in the type that is learned."""

    @abc.abstractmethod
    def _new_selector(self, y: Any) -> Any: ...

    def _settings(self) -> dict[str, Any]:
        seed = self.random_state or 0
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        return {
            "models": self.models,
            "policy": self.policy,
            "nominal": self._named(self.nominal),
            "text": self._named(self.text),
            "seed": int(seed),
            "prior": self.prior,
            # Rows are predicted long after the last label, which then says nothing about them.
            "recent_labels": False,
        }

    def _learn(self, selector: Any, X: Any, y: Any, weights: Floats) -> Self:
        selector.learn_many(X, y, weights)
        self.selector_ = selector
        return self

    def _examples(self, X: Any, y: Any, weights: Any, reset: bool) -> tuple[Any, Any, Floats]:
        if y is None:
            raise ValueError("fitting requires y to be passed, but the target y is None")
        X = self._read(X, reset)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(X, y)
        return X, self._check_labels(y), read_weights(weights, len(y))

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
