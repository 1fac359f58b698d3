"""Made-up tables of many shapes, for timings. Nothing was tuned on them."""

import numpy as np
import pandas as pd

from benchmarks import datasets

SHAPES = {
    "100 rows": {"rows": 100},
    "10,000 rows": {},
    "100,000 rows": {"rows": 100_000},
    "1,000,000 rows": {"rows": 1_000_000},
    "5 features": {"features": 5},
    "100 features": {"features": 100},
    "1,000 features": {"features": 1000},
    "10 classes": {"classes": 10},
    "100 classes": {"classes": 100},
    "all categories": {"kind": "categories"},
    "half missing": {"kind": "missing"},
    "an id column": {"kind": "id"},
}


def synthetic(name, rows=10_000, features=10, classes=2, kind=None) -> datasets.Dataset:
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=rows)
    centres = rng.normal(size=(classes, features)) * 2 / np.sqrt(features)
    X = pd.DataFrame(rng.normal(size=(rows, features)) + centres[y])
    X = X.rename(columns="x{}".format)
    if kind == "categories":
        X = X.round().map("c{}".format)
    elif kind == "missing":
        X = X.mask(rng.random(X.shape) < 0.5)
    elif kind == "id":
        X["id"] = [f"id{i}" for i in range(rows)]
    return datasets.Dataset(name, X, pd.Series(y), [])
