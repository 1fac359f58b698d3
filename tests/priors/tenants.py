"""A task that takes hundreds of rows to learn, and models that have learned it."""

import numpy as np
import pandas as pd

from streamsel import Selector

CLASSES = ["no", "yes"]


def table(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 12)), columns=list("abcdefghijkl"))
    scores = X.to_numpy() @ np.resize([1, -1, 0.5], 12) + rng.normal(0, 0.5, n_rows)
    return X, pd.Series(np.where(scores > 0, "yes", "no"))


def trained(model=None, n_rows=2000):
    model = Selector() if model is None else model
    X, y = table(n_rows)
    if hasattr(model, "fit"):
        return model.fit(X, y)
    if hasattr(model, "predict_then_learn_many"):
        model.learn_many(X, y)
    else:
        for x, label in zip(X.to_dict("records"), y):
            model.learn_one(x, label)
    return model


def log_loss(model, X, y):
    """Test-then-train, one row at a time."""
    chances = []
    for x, label in zip(X.to_dict("records"), y):
        chances.append(model.predict_proba_one(x).get(label, 0))
        model.learn_one(x, label)
    return -np.log(np.clip(chances, 1e-3, 1)).mean()
