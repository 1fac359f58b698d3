"""Small seeded streams, and the slow obvious way to run one."""

import numpy as np
import pandas as pd


def blobs(n, seed=0, classes=2, noise=2):
    """Rows whose class shows in "a" and, less so, in "colour"; the rest is noise."""
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=n)
    X = pd.DataFrame({"a": 4 * y + rng.normal(size=n)})
    X["colour"] = [f"c{k}" for k in np.where(rng.random(n) < 0.6, y, rng.integers(4, size=n))]
    for j in range(noise):
        X[f"noise{j}"] = rng.normal(size=n)
    return X, pd.Series(y)


def messy(n, seed=0, classes=3):
    """Missing values, mixed types, and features, categories and a class that arrive late."""
    rng = np.random.default_rng(seed)
    X, y = blobs(n, seed, classes)
    late = np.arange(n) >= n // 3
    if classes > 2:
        y = y.where(late, y % 2)
    X["a"] = X["a"].mask(rng.random(n) < 0.1)
    X["late"] = np.where(late, rng.normal(size=n), np.nan)
    X["shop"] = [f"s{rng.integers(1 + i // 10)}" for i in range(n)]
    choices = [None, "few", "2.5", 7, True]
    X["mixed"] = pd.Series([choices[k] for k in rng.integers(5, size=n)], dtype=object)
    return X, y


def records(X):
    return X.to_dict("records")


def one_by_one(model, rows, y, weights=None):
    """Each row's probabilities from before it was learned, one column per sorted label."""
    answers = []
    for i, (x, label) in enumerate(zip(rows, y)):
        answers.append(model.predict_proba_one(x))
        model.learn_one(x, label, w=1.0 if weights is None else weights[i])
    labels = sorted(set(y))
    return np.array([[answer.get(label, 0.0) for label in labels] for answer in answers])


def accuracy(probabilities, y, last=200):
    return (np.asarray(probabilities).argmax(axis=1) == np.asarray(y))[-last:].mean()
