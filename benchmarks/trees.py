"""The Hoeffding tree beside river's: accuracy, leaf models, speed and scaling."""

import functools
import time

import numpy as np
import pandas as pd
import river.tree
from river import linear_model, naive_bayes, preprocessing
from river.datasets import synth

from benchmarks import datasets, scoring
from benchmarks.datasets import Dataset
from streamsel import Selector, learners
from streamsel.tree import HoeffdingTreeClassifier

GENERATORS = {
    "agrawal": synth.Agrawal(classification_function=2, seed=2, perturbation=0.05),
    "rbf": synth.RandomRBF(seed_model=2, seed_sample=2, n_classes=4),
    "randomtree": synth.RandomTree(seed_tree=2, seed_sample=2, n_classes=3, max_tree_depth=6),
    "hyperplane": synth.Hyperplane(seed=2, n_drift_features=0),
}
LOGISTIC = preprocessing.StandardScaler() | linear_model.LogisticRegression()
LEAVES = {
    "majority": {"leaf_prediction": "mc"},
    "naive Bayes": {"leaf_model": learners.NaiveBayes()},
    "VFI": {"leaf_model": learners.VFI()},
    "linear, tau=0.05": {"tau": 0.05},
    "linear": {},
    "Selector": {"leaf_model": Selector(seed=0)},
}
RIVER_LEAVES = {"GaussianNB": naive_bayes.GaussianNB(), "logistic": LOGISTIC}
# Rows, features and classes.
SHAPES = [
    (100, 10, 2), (10_000, 10, 2), (1_000_000, 10, 2), (100_000, 5, 2), (50_000, 50, 10),
    (5000, 1000, 2), (20_000, 10, 100),
]  # fmt: skip
# Timings through dicts stop after this many values, where river's tree can take minutes.
MOST_VALUES = 2_000_000
LAST_ROWS = 50_000


def generated(name: str, n_rows: int) -> Dataset:
    return datasets.from_river(name, GENERATORS[name].take(n_rows))


def ours(data: Dataset, **settings) -> scoring.Run:
    return scoring.through_batch(HoeffdingTreeClassifier(nominal=data.nominal, **settings), data)


def rivers(data: Dataset, rows: list[dict], **settings) -> scoring.Run:
    model = river.tree.HoeffdingTreeClassifier(nominal_attributes=data.nominal or None, **settings)
    return scoring.through_dicts(model, rows, data.y[: len(rows)])


def accuracy(streams: list[Dataset], n_rows: int) -> pd.DataFrame:
    """Default leaves, and majority leaves on numeric data, against river's."""
    table = {}
    for data in (*streams, *(generated(name, n_rows) for name in GENERATORS)):
        rows = data.rows()
        runs = {"ours": ours(data), "river": rivers(data, rows)}
        if not data.nominal:
            runs["ours mc"] = ours(data, leaf_prediction="mc")
            runs["river mc"] = rivers(data, rows, leaf_prediction="mc")
        line = {name: 100 * run.hits.mean() for name, run in runs.items()}
        line["error ratio"] = scoring.error_ratio(line["ours"] / 100, line["river"] / 100)
        line |= {f"{name} loss": runs[name].losses.mean() for name in ("ours", "river")}
        if data.name in GENERATORS:
            line["ours, 6 MiB, last"] = 100 * ours(data, max_size=6).hits[-LAST_ROWS:].mean()
            line["river, last"] = 100 * runs["river"].hits[-LAST_ROWS:].mean()
        table[data.name] = line
    frame = pd.DataFrame(table).T
    ratios = frame["error ratio"]
    print(f"error ratio: streams {scoring.geometric_mean(ratios[: len(streams)]):.3f}", end=", ")
    print(f"all {scoring.geometric_mean(ratios):.3f}")
    return frame


def leaves(streams: list[Dataset], n_rows: int) -> pd.DataFrame:
    """Each kind of leaf: accuracy, and errors relative to river's tree."""
    baseline = pd.Series({data.name: rivers(data, data.rows()).hits.mean() for data in streams})
    return compare(streams, LEAVES, baseline)


def inheritance(streams: list[Dataset], n_rows: int) -> pd.DataFrame:
    """River's models as leaves, started from the parent's rows or from its model."""
    numeric = [data for data in streams if not data.nominal and data.y.nunique() == 2]
    baseline = pd.Series({data.name: rivers(data, data.rows()).hits.mean() for data in numeric})
    choices = {
        f"{name}, {inherit}": {"leaf_model": model, "inherit": inherit, "tau": 0.1}
        for name, model in RIVER_LEAVES.items()
        for inherit in ("rows", "model")
    }
    return compare(numeric, choices, baseline)


def compare(streams: list[Dataset], choices: dict, baseline: pd.Series) -> pd.DataFrame:
    hits = pd.DataFrame(
        {
            name: {data.name: ours(data, **settings).hits.mean() for data in streams}
            for name, settings in choices.items()
        }
    )
    ratios = hits.apply(
        lambda column: scoring.geometric_mean(scoring.error_ratio(column, baseline))
    )
    return pd.concat([100 * hits, ratios.to_frame("error ratio").T])


def timings(data: Dataset, kinds: list[str]) -> dict[str, float]:
    """Microseconds to predict and learn a row: the better of two runs."""
    few = data.take(slice(MOST_VALUES // data.X.shape[1] // (10 if data.nominal else 1)))
    rows = few.rows()
    line = {"river": min(rivers(few, rows).microseconds for _ in range(2))}
    for kind in kinds:
        make = functools.partial(HoeffdingTreeClassifier, nominal=data.nominal, **LEAVES[kind])
        batches = (scoring.through_batch(make(), data) for _ in range(2))
        line[f"{kind}, batch"] = min(run.microseconds for run in batches)
        singles = (scoring.through_dicts(make(), rows, few.y) for _ in range(2))
        line[f"{kind}, dicts"] = min(run.microseconds for run in singles)
    return line


def speed(streams: list[Dataset], n_rows: int) -> pd.DataFrame:
    """Times on the streams, and on generated rows."""
    kinds = ["naive Bayes", "linear", "VFI"]
    sets = [*streams, generated("rbf", n_rows)]
    return pd.DataFrame({data.name: timings(data, kinds) for data in sets}).T


def synthetic(n_rows: int, width: int, n_classes: int) -> Dataset:
    """Two Gaussian clusters for each class."""
    rng = np.random.default_rng(0)
    clusters = rng.integers(2 * n_classes, size=n_rows)
    centres = rng.normal(size=(2 * n_classes, width)) * 3 / np.sqrt(width)
    X = pd.DataFrame(centres[clusters] + rng.normal(size=(n_rows, width))).rename(columns=str)
    return Dataset(f"{n_rows:,} x {width}, {n_classes} classes", X, pd.Series(clusters // 2), [])


def scaling(streams: list[Dataset], n_rows: int) -> pd.DataFrame:
    """Times on tables of many shapes, and the slowest calls at 50 features and 10 classes."""
    sets = [synthetic(*shape) for shape in SHAPES]
    X, y = (plain := synthetic(20_000, 10, 2)).X, plain.y
    holes = np.random.default_rng(1).random(X.shape) < 0.5
    sets += [
        Dataset("all categories", X.round().astype(str), y, list(X)),
        Dataset("half missing", X.mask(holes), y, []),
        Dataset("an id column", X.assign(id=[f"id-{i}" for i in X.index]), y, ["id"]),
    ]
    model, data, seconds = HoeffdingTreeClassifier(max_size=6), synthetic(200_000, 50, 10), []
    table = pd.DataFrame({data.name: timings(data, ["naive Bayes", "linear"]) for data in sets}).T
    for values, label in zip(data.X.to_numpy(), data.y):
        x = dict(enumerate(values.tolist()))
        start = time.perf_counter()
        model.predict_proba_one(x)
        model.learn_one(x, label)
        seconds.append(time.perf_counter() - start)
    print(
        "predict and learn, ms (median, 99.9%, most):", 1e3 * np.quantile(seconds, [0.5, 0.999, 1])
    )
    print(model._memory_usage, model.summary)
    return table


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, leaves, inheritance, speed, scaling)}
    options = datasets.parser(__doc__)
    options.add_argument("part", choices=parts)
    options.add_argument("--rows", type=int, default=1_000_000, help="of each generated stream")
    given = options.parse_args()
    streams = [] if given.part == "scaling" else datasets.load("streams", given.data)
    table = parts[given.part](streams, given.rows)
    print(table.round(3).to_string())
    given.out.mkdir(parents=True, exist_ok=True)
    table.to_csv(given.out / f"trees-{given.part}.csv")


if __name__ == "__main__":
    main()
