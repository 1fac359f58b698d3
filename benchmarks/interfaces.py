"""Every learner and every way into the Selector, on tables of many shapes, beside a peer.

Figures are microseconds to predict and learn a row. One core.
"""

import gc
import time
from dataclasses import replace

import pandas as pd
import polars as pl
from river import forest, naive_bayes, neighbors
from sklearn.ensemble import RandomForestClassifier

from benchmarks import datasets, peers
from benchmarks.shapes import SHAPES, synthetic
from streamsel import Selector, learners, policies
from streamsel.integrations.sklearn import SelectorClassifier

# Calls on dicts stop after this many values, where river's models can take minutes.
MOST_VALUES = 100_000
FORESTS = [forest.ARFClassifier(seed=1), forest.AMFClassifier(seed=1)]
# name: (our model, its peers)
LEARNERS = {
    "Forest": (learners.Forest(), FORESTS),
    "Network": (learners.Network(), FORESTS),
    "KernelRidge": (learners.KernelRidge(), [neighbors.KNNClassifier()]),
    "VFI": (learners.VFI(), [naive_bayes.GaussianNB()]),
    "NaiveBayes": (learners.NaiveBayes(), [naive_bayes.GaussianNB()]),
}
SCHEDULE = policies.Schedule({0: "kernel", 256: "forest"})


def timed(call, rows: int) -> float:
    """The best of a few calls, unless one takes long enough to trust."""
    seconds: list[float] = []
    while len(seconds) < 5 and sum(seconds) < 0.3:
        gc.collect()
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return 1e6 * min(seconds) / rows


def head(data):
    return data.take(slice(max(MOST_VALUES // max(data.X.shape[1], data.y.nunique()), 500)))


def by_dicts(model, data) -> float:
    rows, labels = data.rows(), data.y.tolist()

    def run():
        fresh = model.clone()
        for x, y in zip(rows, labels):
            fresh.predict_proba_one(x)
            fresh.learn_one(x, y)

    return timed(run, len(rows))


def numbers_for_peers(data):
    """One-hot and imputed beforehand, with no id column. That is not timed."""
    return peers.one_hot(replace(data, X=data.X.drop(columns="id", errors="ignore")))


def in_batch(model, X, y) -> float:
    return timed(lambda: model.clone().predict_then_learn_many(X, y), len(y))


def served(data) -> float:
    rows, labels = data.rows(), data.y.tolist()

    def run():
        model = Selector()
        for x, y in zip(rows, labels):
            model.feedback(model.serve(x).id, y)

    return timed(run, len(rows))


def selector(data) -> dict[str, float]:
    few, X, y = head(data), data.X, data.y
    numbers = numbers_for_peers(few)
    return {
        "river forest": min(by_dicts(peer, numbers) for peer in FORESTS),
        "dicts": by_dicts(Selector(), few),
        "Switch": by_dicts(Selector(policy=policies.Switch()), few),
        "Schedule": by_dicts(Selector(policy=SCHEDULE), few),
        "serve": served(few),
        "pandas": in_batch(Selector(), X, y),
        "Polars": in_batch(Selector(), pl.from_pandas(X), pl.Series(y)),
        "NumPy": in_batch(Selector(), X.to_numpy(), y.to_numpy()),
    }


def each_learner(data) -> dict[str, float]:
    few, line, known = head(data), {}, {}
    numbers = numbers_for_peers(few)
    for name, (model, rivals) in LEARNERS.items():
        for rival in rivals:
            if str(rival) not in known:
                known[str(rival)] = by_dicts(rival, numbers)
        peer = min(known[str(rival)] for rival in rivals)
        line[f"{name} dicts"] = peer / by_dicts(model, few)
        line[f"{name} batch"] = peer / in_batch(model, few.X, few.y)
    return line


def wrapper(data) -> dict[str, float]:
    few = head(data)
    numbers = numbers_for_peers(few).X

    def fit_and_predict(model, X):
        return timed(lambda: model.fit(X, few.y).predict_proba(X), len(X))

    return {
        "SelectorClassifier": fit_and_predict(SelectorClassifier(), few.X),
        "RandomForestClassifier": fit_and_predict(RandomForestClassifier(40), numbers),
    }


def main() -> None:
    parts = {"selector": selector, "learners": each_learner, "wrapper": wrapper}
    parser = datasets.parser(__doc__)
    parser.add_argument("part", choices=parts, help="`learners` prints times as fast as the peer")
    parser.add_argument("--only", nargs="+", choices=SHAPES, default=list(SHAPES))
    options = parser.parse_args()
    parts[options.part](synthetic("warm-up", 300, kind="id"))
    table = {name: parts[options.part](synthetic(name, **SHAPES[name])) for name in options.only}
    print(pd.DataFrame(table).T.round(1).to_string())


if __name__ == "__main__":
    main()
