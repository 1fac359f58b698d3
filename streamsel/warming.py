"""Compiles every kernel ahead, by running small made-up streams that need them all."""

import logging
import threading
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import SGDClassifier

from streamsel import learners
from streamsel.curves.study import learning_curves
from streamsel.regression import RegressionSelector
from streamsel.selection.order.stage import LabelOrder
from streamsel.selector import Selector
from streamsel.serving import alerts
from streamsel.tree import HoeffdingTreeClassifier

# Enough for ids to be found, a sorted load to be noticed and a tree to split.
N_ROWS = 1200


def warm_up() -> None:
    """Compile all kernels, or load them from disk, so that no stream pauses for one later.

    Run it when building an image, to fill the cache, and again when a service starts.
    """
    thread = threading.get_ident()

    def is_real(alert: logging.LogRecord) -> bool:
        return threading.get_ident() != thread

    alerts.logger.addFilter(is_real)
    try:
        _run_streams()
    finally:
        alerts.logger.removeFilter(is_real)


def _run_streams() -> None:
    random = np.random.default_rng(0)
    level, shop = random.random(N_ROWS), random.integers(60, size=N_ROWS)
    target = level + shop % 2
    labels = (1.5 * target).astype(int)
    plain = pd.DataFrame({"level": level, "kind": np.where(shop % 2, "odd", "even")})
    rich = plain.assign(shop=1000 + shop**2 * 17 + shop, note=[f"a note on {k}" for k in shop])
    for new_selector, y in (Selector, labels), (RegressionSelector, target):
        for X in plain, rich:
            _use_selector(model := new_selector(), X, y)
        _use_learner(new_selector(prior=model), rich[:9], y[:9])
    Selector().pick(plain)
    for model in _other_learners():
        _use_learner(model, plain, labels.clip(max=1))
    models = {"vfi": learners.VFI(), "sgd": SGDClassifier()}
    metrics = ["roc_auc", "accuracy", "log_loss"]
    learning_curves(models, plain[:40], labels[:40], metric=metrics, n_jobs=1, progress=False)


def _use_learner(model: Any, X: pd.DataFrame, y: np.ndarray) -> None:
    model.learn_many(X, y)
    model.predict_many(X[:9])
    rows = X[:3].to_dict("records")
    for x, label in zip(rows, y.tolist()):
        model.predict_one(x)
        model.learn_one(x, label)
        model.learn_one(x, label)
    model.predict_then_learn_many(rows, y[:3])


def _use_selector(model: Any, X: pd.DataFrame, y: np.ndarray) -> None:
    _use_learner(model, X, y)
    x = X[:1].to_dict("records")[0]
    model.feedback(model.serve(x).id, y.item(0))
    model.explain_one(x)
    if isinstance(model, RegressionSelector):
        model.predict_interval_one(x)
        model.predict_interval_many(X[:9])
    by_label = y.argsort()
    model.learn_many(X.iloc[by_label], y[by_label])
    model.predict_one(x)
    _imitate_long_stream(model._order)


def _imitate_long_stream(order: LabelOrder) -> None:
    """What follows a change of concept, and a history that is full."""
    order.runner.pool.forget_recent_labels()
    order.history.share = 0.5
    order.history.tidy(loading=False)


def _other_learners() -> list[Any]:
    paper = learners.paper()
    return [
        *(model for model in paper.values() if isinstance(model, learners.Learner)),
        Selector([paper["W-SCart"], SGDClassifier()]),
        *(HoeffdingTreeClassifier(leaf_prediction=kind) for kind in ("linear", "nb", "mc")),
        HoeffdingTreeClassifier(learners.VFI()),
    ]
