"""Numeric targets, test-then-train, beside river's regressors and a refitted LightGBM.

    python -m benchmarks.regression --data DIR [--peers | --speed] [--sets NAME ...]

The peers' errors are kept in `--out`; `--peers` only computes those.
"""

import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from river import forest, linear_model, preprocessing, tree
lazy import lightgbm

from benchmarks import datasets
from benchmarks.raw_rows import with_calendar
from streamsel import RegressionSelector

ROWS, FIRST_ROWS, SEEDS, LEVEL = 20_000, 64, 3, 0.9
# The defaults were tuned without these.
HELD_BACK = "california", "cpu_act", "concrete"
# river's faster forest is found on so many rows, and then timed on all.
TRIAL_ROWS = 500


def scaled(model):
    return preprocessing.StandardScaler() | preprocessing.TargetStandardScaler(model)


RIVER: dict[str, Callable] = {
    "linear": lambda seed: scaled(linear_model.LinearRegression()),
    "Hoeffding tree": lambda seed: scaled(tree.HoeffdingTreeRegressor()),
    "ARF": lambda seed: scaled(forest.ARFRegressor(seed=seed)),
    "AMF": lambda seed: scaled(forest.AMFRegressor(seed=seed)),
}
FORESTS = forest.ARFRegressor, forest.AMFRegressor


def read(folder: Path, name: str) -> datasets.Dataset:
    X = pd.read_csv(folder / f"{name}.csv.gz", nrows=ROWS)
    return datasets.Dataset(name, X.drop(columns="target"), X["target"].astype(float), [])


def prepared(data: datasets.Dataset, kinds: dict) -> pd.DataFrame:
    """With calendar fields for times, and a column for each category."""
    return pd.get_dummies(with_calendar(data.X, kinds), columns=kinds["nominal"]).astype(float)


def through_dicts(model, rows: list[dict], y: pd.Series) -> np.ndarray:
    """An abstention counts as 0."""
    predictions = []
    for x, target in zip(rows, y.tolist()):
        predictions.append(model.predict_one(x) or 0.0)
        model.learn_one(x, target)
    return np.array(predictions)


def refitted_lightgbm(X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """Refitted on all rows so far at each doubling."""
    predictions = np.zeros(len(y))
    predictions[1] = y[0]
    for n in 2 ** np.arange(1, (len(y) - 1).bit_length()):
        model = lightgbm.LGBMRegressor(n_jobs=1, verbose=-1).fit(X.to_numpy()[:n], y[:n])
        predictions[n : 2 * n] = model.booster_.predict(X.to_numpy()[n : 2 * n], num_threads=1)
    return predictions


def peers(data: datasets.Dataset, kinds: dict, out: Path) -> pd.DataFrame:
    """Each one's mean absolute error on all rows, with one seed, and on the first, with several."""
    cache = out / f"regression-peers-{data.name}.json"
    if not cache.exists():
        X, y = prepared(data, kinds), data.y.to_numpy()
        rows, results = X.to_dict("records"), {}
        for name, new in RIVER.items():
            early = [through_dicts(new(seed), rows[:FIRST_ROWS], data.y) for seed in range(SEEDS)]
            results[name] = scores(through_dicts(new(0), rows, data.y), y)
            results[name]["first"] = abs(np.array(early) - y[:FIRST_ROWS]).mean()
        results["previous value"] = scores(np.append(0, y[:-1]), y)
        results["LightGBM"] = scores(refitted_lightgbm(X, y), y)
        cache.write_text(json.dumps(results))
    return pd.DataFrame(json.loads(cache.read_text())).T


def scores(predictions: np.ndarray, y: np.ndarray) -> dict[str, float]:
    errors = abs(predictions - y)
    return {"all": errors.mean(), "first": errors[:FIRST_ROWS].mean()}


def coverage(data: datasets.Dataset) -> float:
    model, n_held = RegressionSelector(), 0
    for x, target in zip(data.rows(), data.y.tolist()):
        low, high = model.predict_interval_one(x, LEVEL)
        n_held += low <= target <= high
        model.learn_one(x, target)
    return n_held / len(data)


def quality(sets: list[datasets.Dataset], manifest: dict, out: Path) -> None:
    lines, early = {}, {}
    for data in sets:
        theirs, y = peers(data, manifest[data.name], out), data.y.to_numpy()
        models = [RegressionSelector(seed=seed) for seed in range(SEEDS)]
        runs = [model.predict_then_learn_many(data.X, y).to_numpy() for model in models]
        ours = pd.DataFrame([scores(run, y) for run in runs]).mean()
        online = theirs["all"].drop("LightGBM")
        early[data.name] = ours["first"] / theirs["first"][list(RIVER)]
        lines[data.name] = {
            "ours": ours["all"],
            "best online": online.min(),
            "which": online.idxmin(),
            "LightGBM": theirs["all"]["LightGBM"],
            "over online": ours["all"] / online.min(),
            "over all": ours["all"] / theirs["all"].min(),
            "coverage": coverage(data),
        }
    table = pd.DataFrame.from_dict(lines, orient="index")
    print(table.round(3).to_string())
    ratios = table[["over online", "over all"]]
    print("means: {:.3f} (target: at most 0.75), {:.3f} (at most 0.93)".format(*ratios.mean()))
    print("held back: {:.3f}, {:.3f}".format(*ratios[table.index.isin(HELD_BACK)].mean()))
    print(f"first {FIRST_ROWS} rows, our error over each peer's (target: below 1):")
    print(pd.DataFrame(early).mean(axis=1).round(3).to_string())


def microseconds(run: Callable, *arguments) -> float:
    start = time.perf_counter()
    n_rows = len(run(*arguments))
    return (time.perf_counter() - start) / n_rows * 1e6


def speed(sets: list[datasets.Dataset], manifest: dict) -> None:
    """The forests get prepared rows and no scaler. Our time includes reading the raw rows."""
    for data in sets:
        plain, rows = prepared(data, manifest[data.name]).to_dict("records"), data.rows()
        through_dicts(RegressionSelector(), rows[:600], data.y)
        RegressionSelector().predict_then_learn_many(data.X[:600], data.y[:600])
        few = plain[:TRIAL_ROWS]
        trials = {new: microseconds(through_dicts, new(seed=0), few, data.y) for new in FORESTS}
        faster = min(trials, key=trials.get)
        theirs = microseconds(through_dicts, faster(seed=0), plain, data.y)
        dicts = microseconds(through_dicts, RegressionSelector(), rows, data.y)
        batch = microseconds(RegressionSelector().predict_then_learn_many, data.X, data.y)
        print(
            f"{data.name}: us a row: {faster.__name__} {theirs:.0f}, the other at first "
            f"{max(trials.values()):.0f}; dicts {dicts:.1f}, {theirs / dicts:.1f} "
            f"times as fast (target 5); batches {batch:.1f}, {theirs / batch:.1f} (target 10)"
        )


def main() -> None:
    parser = datasets.parser(__doc__)
    parser.add_argument("--peers", action="store_true", help="only run the peers")
    parser.add_argument("--speed", action="store_true", help="time the models instead")
    parser.add_argument("--sets", nargs="+", metavar="NAME")
    options = parser.parse_args()
    if options.data is None:
        parser.error("--data is required: a folder with numbers/")
    manifest = json.loads((options.data / "numbers" / "manifest.json").read_text())
    sets = [read(options.data / "numbers", name) for name in options.sets or manifest]
    options.out.mkdir(parents=True, exist_ok=True)
    if options.speed:
        speed(sets, manifest)
    elif options.peers:
        for data in sets:
            print(peers(data, manifest[data.name], options.out).rename_axis(data.name), flush=True)
    else:
        quality(sets, manifest, options.out)


if __name__ == "__main__":
    main()
