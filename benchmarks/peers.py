"""The peers, and the forms of input that each is tried with."""

import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from river import bandit, compose, forest, linear_model, metrics, model_selection, optim, tree
lazy from capymoa import base, classifier, core, stream
lazy from moa.classifiers.meta import HeterogeneousEnsembleBlastFadingFactors
lazy from sklearn.ensemble import RandomForestClassifier

from benchmarks.datasets import Dataset
from benchmarks.scoring import Run, through_dicts

SEEDS = [1, 2, 3]


def declared(data: Dataset) -> Dataset:
    """Categories as text, for a peer that can be told which features they are."""
    return data


def one_hot(data: Dataset) -> Dataset:
    """Numbers only. Categories that spell numbers stay one column; gaps get the median."""
    X = data.X.copy()
    for name in data.nominal:
        numbers = pd.to_numeric(X[name], errors="coerce")
        if numbers.notna().equals(X[name].notna()) and numbers.nunique() <= 3:
            X[name] = numbers
    X = pd.get_dummies(X, dtype=float).astype(float)
    return replace(data, X=X.fillna(X.median()).fillna(0.0), nominal=[])


def scaled(data: Dataset) -> Dataset:
    """One-hot, with measurements standardised over the whole file, which favours the peer."""
    X = one_hot(data).X
    measured = X.columns[X.nunique() > 2]
    X[measured] = (X[measured] - X[measured].mean()) / X[measured].std()
    return replace(data, X=X, nominal=[])


def arf(data: Dataset, seed: int):
    return forest.ARFClassifier(nominal_attributes=data.nominal or None, seed=seed)


def amf(data: Dataset, seed: int):
    return forest.AMFClassifier(seed=seed)


def hoeffding_tree(data: Dataset, seed: int):
    return tree.HoeffdingTreeClassifier(nominal_attributes=data.nominal or None)


def softmax(data: Dataset, seed: int):
    with_intercept = compose.FuncTransformer(lambda x: x | {"intercept": 1.0})
    return with_intercept | linear_model.SoftmaxRegression(optim.AdaGrad(0.3))


SELECTORS = {
    "bandit": lambda models, rows, seed: model_selection.BanditClassifier(
        models, metrics.Accuracy(), bandit.EpsilonGreedy(0.1, decay=0.001, burn_in=20, seed=seed)
    ),
    "race": lambda models, rows, seed: model_selection.HoeffdingRaceClassifier(models),
    "halving": lambda models, rows, seed: model_selection.SuccessiveHalvingClassifier(
        models, metrics.Accuracy(), budget=rows
    ),
}


def _selector(name: str):
    def make(data: Dataset, seed: int):
        models = [member(data, seed) for member in (softmax, hoeffding_tree, amf, arf)]
        return SELECTORS[name](models, len(data), seed)

    return make


# name: (how to make it, the inputs to try, seeds)
RIVER = {
    "river ARF": (arf, [declared, one_hot], SEEDS),
    "river AMF": (amf, [one_hot, scaled], SEEDS),
    "river tree": (hoeffding_tree, [declared, one_hot], SEEDS[:1]),
    "river softmax": (softmax, [scaled], SEEDS[:1]),
    **{f"river {name}": (_selector(name), [scaled], SEEDS) for name in SELECTORS},
}
MOA = ["MOA BLAST", "MOA ARF", "MOA SRP"]


def run_river(name: str, data: Dataset, folder: Path, delay: int = 0) -> dict[str, list[Run]]:
    """A river peer's runs, one per seed, for each form of input that makes a difference."""
    make, forms, seeds = RIVER[name]
    runs = {}
    for form in forms:
        if form is declared and not data.nominal:
            continue
        given = form(data)
        runs[form.__name__] = [
            cached(
                folder / f"{data.name} {name} {form.__name__} {seed} {delay}.npz",
                lambda d=given, s=seed: through_dicts(make(d, s), d.rows(), d.y, delay),
            )
            for seed in seeds
        ]
    return runs


def run_refitted_forest(data: Dataset, seed: int) -> Run:
    """scikit-learn's forest of 40 trees, refitted on all earlier rows at 2, 4, 8, ..."""
    warnings.filterwarnings("ignore", "The number of unique classes")
    X, (truth, classes) = one_hot(data).X.to_numpy(), pd.factorize(data.y, sort=True)
    probabilities, start = np.zeros((len(X), len(classes))), time.perf_counter()
    for n in (1 << k for k in range((len(X) - 1).bit_length())):
        model = RandomForestClassifier(40, random_state=seed).fit(X[:n], truth[:n])
        probabilities[n : 2 * n, model.classes_] = model.predict_proba(X[n : 2 * n])
    return Run(probabilities, truth, time.perf_counter() - start)


def run_moa(name: str, data: Dataset, seed: int) -> Run:
    """A MOA ensemble at its defaults, with declared categories. Needs `capymoa` and Java."""
    truth, classes = pd.factorize(data.y, sort=True)
    X, categories = data.X.copy(), {"class": [str(label) for label in classes]}
    for feature in data.nominal:
        codes, values = pd.factorize(X[feature], sort=True)
        X[feature], categories[feature] = np.where(codes < 0, np.nan, codes), list(values)
    schema = stream.Schema.from_custom([*X.columns, "class"], "class", categories)
    if name == "MOA BLAST":
        blast = HeterogeneousEnsembleBlastFadingFactors()
        blast.prepareForUse()
        model = base.MOAClassifier(blast, schema, None, seed)
    elif name == "MOA ARF":
        model = classifier.AdaptiveRandomForestClassifier(schema, random_seed=seed)
    else:
        model = classifier.StreamingRandomPatches(schema, random_seed=seed)
    probabilities, start = np.zeros((len(X), len(classes))), time.perf_counter()
    for i, values in enumerate(X.to_numpy(float)):
        row = core.LabeledInstance.from_array(schema, values, int(truth[i]))
        answer = model.predict_proba(row)
        probabilities[i] = 0 if answer is None else answer
        model.train(row)
    return Run(probabilities, truth, time.perf_counter() - start)


def cached(path: Path, compute) -> Run:
    """A peer's run from disk, computed if it is not there. Delete the file to run it again."""
    if not path.exists():
        run = compute()
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez_compressed(path, **vars(run))
    with np.load(path) as saved:
        return Run(saved["probabilities"], saved["truth"], float(saved["seconds"]))
