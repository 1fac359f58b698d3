"""Active learning beside random labels: from a pool, and from a stream under a budget."""

import time

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from benchmarks import datasets, peers
from benchmarks.scoring import as_run, error_ratio, geometric_mean
from streamsel import Selector

STEP, SIZES = 4, [16, 32, 64, 80, 96, 112, 128]
POOL_ROWS = 2000
SPLITS = range(10)
BUDGETS = [0.02, 0.1]


def from_pool(data, seed: int, active: bool) -> pd.Series:
    """Test AUC at each size, from zero labels, with 15% of the rows held out."""
    train, test = train_test_split(
        np.arange(len(data)), test_size=0.15, stratify=data.y, random_state=seed
    )
    left, test = train[:POOL_ROWS], data.take(test[:POOL_ROWS])
    model, positive, scores = Selector(nominal=data.nominal, seed=seed), data.y.max(), {}
    for n in range(STEP, SIZES[-1] + 1, STEP):
        chosen = model.pick(data.X.iloc[left], STEP) if active else np.arange(STEP)
        model.learn_many(data.X.iloc[left[chosen]], data.y.iloc[left[chosen]])
        left = np.delete(left, chosen)
        if n in SIZES:
            answers = model.predict_proba_many(test.X).reindex(columns=[positive], fill_value=0.0)
            scores[n] = 100 * roc_auc_score(test.y == positive, answers[positive])
    return pd.Series(scores)


def pool(options) -> None:
    table = {
        (way, data.name): sum(from_pool(data, s, way == "pick") for s in SPLITS) / len(SPLITS)
        for data in datasets.load("paper17", options.data)
        for way in ("random", "pick")
    }
    frame = pd.DataFrame(table).T
    means = frame.groupby(level=0).mean()
    print(frame[[80, 128]].unstack(0).round(1).to_string(), means.round(2).to_string(), sep="\n\n")
    needed = np.interp(means.loc["random", 128], means.loc["pick"].cummax(), SIZES, right=np.inf)
    print(f"picked labels that match 128 random ones: {needed:.0f}")


def from_stream(data, budget: float, seed: int, active: bool) -> tuple[float, float]:
    """Accuracy over all rows, and the share that was labelled."""
    model, answers = Selector(nominal=data.nominal, seed=seed), []
    draws = np.random.default_rng(seed).random(len(data))
    for x, y, draw in zip(data.rows(), data.y.tolist(), draws):
        answers.append(model.predict_proba_one(x))
        if model.wants_label(x, budget) if active else draw < budget:
            model.learn_one(x, y)
    return as_run(answers, data.y, 0).hits.mean(), model.n_seen / len(data)


def stream(options) -> None:
    for budget in BUDGETS:
        table = {}
        for data in datasets.load("streams", options.data):
            (asked, spent), (random, _) = (
                np.mean([from_stream(data, budget, seed, active) for seed in peers.SEEDS], axis=0)
                for active in (True, False)
            )
            table[data.name] = {"wants_label": asked, "random": random, "spent": spent}
        frame = pd.DataFrame(table).T
        fewer = 1 - geometric_mean(error_ratio(frame["wants_label"], frame["random"]))
        print(f"budget {budget:.0%}: {fewer:.1%} fewer errors\n{(100 * frame).round(1)}")


def speed(options) -> None:
    rng = np.random.default_rng(0)
    for rows, k in ((100, 1), (1000, 10), (100_000, 10), (1_000_000, 10), (100_000, 1000)):
        X, model = rng.normal(size=(rows, 20)), Selector()
        model.learn_many(X[:500], X[:500, 0] > 0)
        model.pick(X[:10])
        start = time.perf_counter()
        model.pick(X, k)
        picked = time.perf_counter()
        model.predict_proba_many(X)
        print(
            f"{k:,} of {rows:,} rows: {picked - start:.3f} s; "
            f"predicting them: {time.perf_counter() - picked:.3f} s"
        )


def main() -> None:
    parts = {part.__name__: part for part in (pool, stream, speed)}
    parser = datasets.parser(__doc__)
    parser.add_argument("parts", choices=parts, nargs="+")
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options)


if __name__ == "__main__":
    main()
