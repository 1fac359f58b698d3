"""An order in which to learn a table that does not depend on the order of its rows."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray

from streamsel.rows import Floats, Integers
from streamsel.rows.containers import is_container

# Whole weights count as copies of a row, up to this many times the rows given: more take longer.
MOST_COPIES = 4


def shuffle(X: Any, y: Any, weights: Floats, seed: Any) -> tuple[Integers, Floats]:
    """Rows to learn and their weights: the same for any order, and for weights as for copies.

    `X` is a pandas frame, a CSR matrix without duplicates, or a series of rows.
    """
    keys = _row_hashes(X) + np.unique(y, return_inverse=True)[1].astype(np.uint64)
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    totals = np.bincount(groups, weights)
    copies = np.ceil(totals / max(1, totals.sum() / (MOST_COPIES * len(y)))).astype(np.int64)
    order = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(firsts)), copies))
    return firsts[order], totals[order] / copies[order]


def _row_hashes(X: Any) -> NDArray[np.uint64]:
    if scipy.sparse.issparse(X):
        entries = _row_hashes(pd.DataFrame({"column": X.indices.astype(np.int64), "value": X.data}))
        return np.diff(np.cumulative_sum(entries, include_initial=True)[X.indptr])
    frame = pd.DataFrame(X).copy(deep=False)
    for position, (_, column) in enumerate(frame.items()):
        may_nest = column.dtype == object or isinstance(column.dtype, pd.ArrowDtype)
        if may_nest and any(map(is_container, column)):
            frame.isetitem(position, [repr(_canonical(value)) for value in column])
    hashes: NDArray[np.uint64] = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    return hashes


def _canonical(value: Any) -> Any:
    """Equal contents get an equal `repr`, which leaves nothing out as that of a long array does."""
    if not is_container(value):
        return value
    if isinstance(value, Mapping):
        return tuple(sorted(repr((key, _canonical(item))) for key, item in value.items()))
    if isinstance(value, Set):
        return sorted(map(repr, value))
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        return _canonical(array.tolist()) if array.dtype == object else array.tolist()
    return list(map(_canonical, value))
