"""`learning_curves`: every model on every draw of every table, in parallel and resumable."""

import math
import os
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from tqdm import tqdm

from streamsel.curves.cache import Cache, fingerprint
from streamsel.curves.curves import Curves
from streamsel.curves.data import Dataset, read_datasets
from streamsel.curves.encoded import Encoded
from streamsel.curves.metrics import METRICS, UNDEFINED
from streamsel.curves.models import Template, is_regressor
from streamsel.curves.trial import run_trial
from streamsel.protocols import PowersOfTwo, Protocol
from streamsel.selection.candidate import name_models

# Tasks per model and table: more share out evenly and lose less when interrupted, and each costs
# a copy of the table to a worker.
TASKS = 20
# A study that is done by then shows no progress bar.
QUIET_SECONDS = 1


def learning_curves(
    models: Any,
    X: Any,
    y: Any = None,
    protocol: Protocol | None = None,
    metric: str | list[str] | None = None,
    n_jobs: int | None = None,
    seed: int = 0,
    nominal: Any = None,
    cache: str | os.PathLike[str] | None = None,
    progress: bool = True,
    text: Any = None,
) -> Curves:
    """Score each model after it has learned more and more rows of a labelled table.

    Parameters
    ----------
    models
        A dict or list of classifiers or regressors, or one: streamsel's, river's or
        scikit-learn's. Each draw starts from an untrained copy.
    X
        A pandas or Polars frame, an array, a sparse matrix, or a list of rows or strings. For
        several data sets, a dict of them or of (X, y) pairs.
    y
        The labels, or the name of their column. For several data sets, it may be a dict.
    protocol
        One of `streamsel.protocols`. By default, `PowersOfTwo(folds=10, draws=10)`.
    metric
        "roc_auc", "accuracy", "balanced_accuracy", "f1_macro" or "log_loss" for classes; "mae" or
        "rmse" for numbers; or a list, the main one first. By default "roc_auc", or "mae" if a
        model is a regressor.
    n_jobs
        The number of workers, as in joblib. The results do not depend on it.
    seed
        Decides the draws, and seeds the models that have no seed.
    nominal
        Columns whose numbers are categories; for several data sets, it may be a dict. Text and
        the category dtype need no declaration.
    cache
        A folder for finished work, from which the same study resumes.
    progress
        On a terminal, show a progress bar once the study has taken a second.
    text
        Columns that hold free text, given like `nominal`. Sentences need no declaration.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_wine(return_X_y=True)
    >>> curves = learning_curves({"bayes": GaussianNB()}, X, y, PowersOfTwo(folds=5, draws=2))
    >>> print(f"{curves.summary().loc['bayes', 'final']:.2f}")
    1.00
    """
    models = _named(models)
    metrics = _read_metrics(metric, any(map(is_regressor, models.values())))
    numeric = METRICS[metrics[0]].has_unit
    protocol = PowersOfTwo() if protocol is None else protocol
    if not isinstance(protocol, Protocol):
        raise TypeError(f"protocol must be like protocols.PowersOfTwo(), not {protocol!r}")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise ValueError(f"seed must be a whole number that is not negative, not {seed!r}")
    templates = {name: Template(model, numeric) for name, model in models.items()}
    datasets = read_datasets(X, y, nominal, text, numeric)
    tasks = list(_plan(templates, datasets, protocol, metrics, int(seed), cache is not None))
    outcomes = _execute(tasks, n_jobs, None if cache is None else Cache(cache), progress)
    frame = _tabulate(tasks, outcomes, metrics)
    curves = Curves(frame)
    messages = list(_describe_failures(curves)) if "failure" in frame else []
    said = {
        (task.model, kind): f"{task.model} warned: {message}"
        for task, outcome in zip(tasks, outcomes)
        for kind, message in outcome.said.items()
    }
    for message in [*messages, *said.values()]:
        warnings.warn(message, stacklevel=2)
    return curves


class _Outcome(NamedTuple):
    """A row of (run, fold, n, failure, *scores) for each point, and a warning of each kind."""

    rows: list[Any]
    said: dict[str, str]


@dataclass(frozen=True)
class _Task:
    """Some draws of one table for one model."""

    dataset: Any
    model: Any
    data: Dataset
    encoded: Encoded
    template: Template
    protocol: Protocol
    draws: range
    metrics: list[str]
    seed: int
    key: str

    def run(self) -> _Outcome:
        sizes, rows = self.protocol.sizes(len(self.data.labels)), []
        draws = self.protocol.generate(self.data.strata, self.seed, self.draws)
        # NumPy need not warn, since a NaN that matters is a failure.
        with (
            warnings.catch_warnings(record=True, action="always") as caught,
            np.errstate(all="ignore"),
        ):
            for number, draw in zip(self.draws, draws):
                seed = (self.seed * len(self.protocol) + number) % 2**31
                points = run_trial(
                    self.template, self.data, self.encoded, draw, sizes, self.metrics, seed
                )
                for size, (scores, failure) in zip(sizes, points):
                    rows.append((draw.run, draw.fold, size, failure, *scores))
        return _Outcome(rows, {one.category.__name__: str(one.message) for one in caught})


def _read_metrics(metric: Any, has_regressor: bool) -> list[str]:
    if metric is None:
        return ["mae" if has_regressor else "roc_auc"]
    metrics = list(dict.fromkeys(metric)) if isinstance(metric, list | tuple) else [metric]
    if not metrics or not all(name in list(METRICS) for name in metrics):
        raise ValueError(f"metric must be one of {list(METRICS)} or a list of them, not {metric!r}")
    if len({METRICS[name].has_unit for name in metrics}) > 1:
        raise ValueError(f"the metrics {metrics} are not all for classes, or all for numbers")
    return metrics


def _named(models: Any) -> Mapping[Any, Any]:
    """The same names that a Selector would give, so that a schedule fits it."""
    if isinstance(models, Mapping | list | tuple) and not models:
        raise ValueError("there are no models")
    if isinstance(models, Mapping):
        return models
    return name_models(models if isinstance(models, list | tuple) else [models])


def _plan(
    templates: dict[Any, Template],
    datasets: dict[Any, Dataset],
    protocol: Protocol,
    metrics: list[str],
    seed: int,
    keyed: bool,
) -> Iterator[_Task]:
    step = max(1, len(protocol) // TASKS)
    for dataset, table in datasets.items():
        protocol.sizes(len(table.labels))  # Refuses a table that is too small.
        encodings: dict[tuple[frozenset[Any], ...], Encoded] = {}
        for model, template in templates.items():
            sample = template.make(0, sparse=table.is_sparse_matrix)
            text = frozenset([*table.text, *(getattr(sample, "text", None) or ())])
            nominal = frozenset([*table.nominal, *(getattr(sample, "nominal", None) or ())]) - text
            if (nominal, text) not in encodings:
                encodings[nominal, text] = Encoded.read(table.X, nominal, text)
            encoded = encodings[nominal, text]
            data = table if sample.reads_originals else replace(table, X=None)
            settings = template.settings(0), protocol, metrics, seed
            key = fingerprint(data, encoded, *settings) if keyed else ""
            for start in range(0, len(protocol), step):
                draws = range(start, min(start + step, len(protocol)))
                yield _Task(
                    dataset,
                    model,
                    data,
                    encoded,
                    template,
                    protocol,
                    draws,
                    metrics,
                    seed,
                    f"{key}-{start}",
                )


def _execute(
    tasks: list[_Task], n_jobs: int | None, cache: Cache | None, progress: bool
) -> list[_Outcome]:
    stored = [cache.load(task.key) if cache else None for task in tasks]
    outcomes = {k: _Outcome(*found) for k, found in enumerate(stored) if found}
    bar = tqdm(
        total=sum(len(task.draws) for task in tasks),
        initial=sum(len(tasks[k].draws) for k in outcomes),
        desc="learning curves",
        unit="draw",
        delay=QUIET_SECONDS,
        leave=False,
        disable=None if progress else True,  # None hides it unless it has a terminal.
    )
    jobs = [joblib.delayed(_run)(k, task) for k, task in enumerate(tasks) if k not in outcomes]
    # Tasks in threads would leave each other's warning filters behind.
    with bar, warnings.catch_warnings():
        for k, outcome in joblib.Parallel(n_jobs, return_as="generator_unordered")(jobs):
            outcomes[k] = outcome
            if cache and any(failure is None for _, _, _, failure, *_ in outcome.rows):
                cache.store(tasks[k].key, outcome)
            bar.update(len(tasks[k].draws))
    return [outcomes[k] for k in range(len(tasks))]


def _run(position: int, task: _Task) -> tuple[int, _Outcome]:
    return position, task.run()


def _tabulate(tasks: list[_Task], outcomes: list[_Outcome], metrics: list[str]) -> pd.DataFrame:
    """The tidy table. A run of several draws has their mean, and fails if one of them does."""
    draws_of = defaultdict(list)
    for task, outcome in zip(tasks, outcomes):
        head = task.dataset, task.model, len(task.data.labels)
        for run, fold, n, *point in outcome.rows:
            draws_of[*head, run, fold, n].append(point)
    rows = []
    for k, metric in enumerate(metrics, 1):
        rows += [(*key, metric, *_average(points, k)) for key, points in draws_of.items()]
    columns = ["dataset", "model", "rows", "run", "fold", "n", "metric", "value", "failure"]
    frame = pd.DataFrame(rows, columns=columns)
    return frame if any(row[-1] for row in rows) else frame.drop(columns="failure")


def _average(points: list[Any], column: int) -> tuple[float, str | None]:
    scores = []
    for point in points:
        if point[0] not in (None, UNDEFINED):
            return math.nan, point[0]
        if not math.isnan(point[column]):
            scores.append(point[column])
    return (sum(scores) / len(scores), None) if scores else (math.nan, UNDEFINED)


def _describe_failures(curves: Curves) -> Iterator[str]:
    for model, failures in curves.failures.groupby("model", sort=False):
        first = failures.iloc[0]
        yield (
            f"{model} has no score at {len(failures):,} points. "
            f"The first, at n = {first['n']:,}: {first['reason']}"
        )
