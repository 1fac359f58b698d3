"""Log loss on a fifth of each shuffled table, after one pass over the rest, beside LightGBM."""

import time
from functools import partial

import lightgbm
import numpy as np
import pandas as pd

from benchmarks import datasets, peers
from benchmarks.datasets import Dataset
from benchmarks.scoring import Run, as_run, geometric_mean
from streamsel import Selector, learners

TABLES = {
    "paper17": ["adult", "spam", "hypothyroid", "sickeuthyroid"],
    "streams": ["bananas", "weather", "letter", "covertype", "elec2"],
}
LEARNED, VALIDATED = 0.8, 0.1
# Added to both sides of a ratio of log losses, so that a nearly solved table cannot swing it.
LOSS_OFFSET = 0.01


def split(data: Dataset, share: float) -> tuple[Dataset, Dataset]:
    cut = int(share * len(data))
    return data.take(slice(cut)), data.take(slice(cut, None))


def run_ours(model, data: Dataset) -> Run:
    train, test = split(data, LEARNED)
    start = time.perf_counter()
    model.learn_many(train.X, train.y)
    seconds = time.perf_counter() - start
    return as_run(model.predict_proba_many(test.X), test.y, seconds)


def run_lightgbm(data: Dataset, seed: int, rounds: int) -> Run:
    """At a rate of 0.05, stopped early on a tenth of its rows."""
    X = data.X.astype(dict.fromkeys(data.nominal, "category"))
    X = X.set_axis(range(X.shape[1]), axis=1)  # LightGBM refuses some characters in names.
    codes, classes = pd.factorize(data.y)
    n_learned = int(LEARNED * len(data))
    fitted = slice(int((1 - VALIDATED) * n_learned))
    validated = slice(fitted.stop, n_learned)
    settings = {"learning_rate": 0.05, "seed": seed, "num_threads": 1, "verbose": -1}
    is_binary = len(classes) == 2
    settings |= (
        {"objective": "binary"}
        if is_binary
        else {"objective": "multiclass", "num_class": len(classes)}
    )
    start = time.perf_counter()
    model = lightgbm.train(
        settings,
        lightgbm.Dataset(X[fitted], codes[fitted]),
        rounds,
        valid_sets=[lightgbm.Dataset(X[validated], codes[validated])],
        callbacks=[lightgbm.early_stopping(30, verbose=False)],
    )
    seconds = time.perf_counter() - start
    answers = np.asarray(model.predict(X[n_learned:]))
    answers = np.column_stack([1 - answers, answers]) if is_binary else answers
    return as_run(pd.DataFrame(answers, columns=classes), data.y[n_learned:], seconds)


def compare(data: Dataset, seed: int, options) -> dict[str, float]:
    data = data.shuffled(seed)
    path = options.out / "peers" / f"{data.name} LightGBM {options.rounds} {seed}.npz"
    runs = {
        "LightGBM": peers.cached(path, partial(run_lightgbm, data, seed, options.rounds)),
        "Booster": run_ours(learners.Booster(nominal=data.nominal, seed=seed), data),
        "Selector": run_ours(Selector(nominal=data.nominal, seed=seed), data),
    }
    losses = {name: run.losses.mean() for name, run in runs.items()}
    return losses | {f"{name} seconds": runs[name].seconds for name in ("LightGBM", "Selector")}


def main() -> None:
    parser = datasets.parser(__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=peers.SEEDS, help="of the shuffle")
    parser.add_argument("--rounds", type=int, default=1000, help="the most that LightGBM may boost")
    options = parser.parse_args()
    rows = {}
    for group, names in TABLES.items():
        for data in datasets.load(group, options.data, names):
            runs = [compare(data, seed, options) for seed in options.seeds]
            rows[data.name] = pd.DataFrame(runs).mean()
    table = pd.DataFrame(rows).T
    table["ratio"] = (table["Selector"] + LOSS_OFFSET) / (table["LightGBM"] + LOSS_OFFSET)
    print(table.round(3).to_string())
    print(f"The Selector has {geometric_mean(table['ratio']):.3f} of LightGBM's log loss")


if __name__ == "__main__":
    main()
