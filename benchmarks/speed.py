"""The default Selector's time and memory, beside river's forests in the same run. One core."""

import os
import pickle
import subprocess
import sys
import tempfile
import time
import timeit
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
from river import linear_model, naive_bayes, tree

from benchmarks import datasets, peers
from benchmarks.scoring import geometric_mean, through_batch, through_dicts
from streamsel import Selector, policies

LONG = 10_000
# The sets of `throughput`, by group, and how many of their rows are timed.
NINE_SETS = {
    "streams": ["elec2", "weather", "shuttle", "nursery", "letter", "covertype"],
    "paper17": ["adult"],
    "raw": ["access"],
}
PAYMENT_FEATURES = ["amount", "ratio", "terminal_frauds", "customer_frauds"]
FIRST_ROWS = 20_000
# river's forests are timed on fewer. That favours them, since their trees go on growing.
PEER_ROWS = 5000
# A peer gets a column with more categories as their codes, which is far quicker than one-hot.
MOST_ONE_HOT = 64


def made_up(rows: int, features: int, classes: int, seed: int = 0) -> datasets.Dataset:
    """A noisy, curved boundary, on which trees never stop growing."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features))
    scores = np.tanh(X[:, :8] @ rng.normal(size=(min(features, 8), 16))) @ rng.normal(
        size=(16, classes)
    )
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return datasets.Dataset("made up", pd.DataFrame(X).add_prefix("x"), pd.Series(y), [])


def fastest(make, forms) -> float:
    """A peer's least time per row over some forms of input, each a table and its dicts."""
    return min(through_dicts(make(data, 1), rows, data.y).microseconds for data, rows in forms)


def streams(options) -> None:
    """Microseconds per row. Each peer gets numbers only, or declared categories if faster."""
    table = {}
    for data in datasets.load("streams", options.data, options.only):
        rows, numeric = data.rows(), peers.one_hot(data)
        forms = [(numeric, numeric.rows()), *([(data, rows)] if data.nominal else [])]
        table[data.name] = {
            "rows": len(data),
            "dicts": through_dicts(Selector(nominal=data.nominal), rows, data.y).microseconds,
            "batch": through_batch(Selector(nominal=data.nominal), data).microseconds,
            "ARF": fastest(peers.arf, forms),
            "AMF": fastest(peers.amf, forms[:1]),
            "tree": fastest(peers.hoeffding_tree, forms),
        }
    frame = pd.DataFrame(table).T
    for path in ("dicts", "batch"):
        frame[f"{path} ratio"] = frame[["ARF", "AMF"]].min(axis=1) / frame[path]
        long = frame.loc[frame["rows"] > LONG, f"{path} ratio"]
        print(f"{path}: {geometric_mean(long):.1f} times the faster forest above {LONG:,} rows")
    print(frame.round(1).to_string())


def nine_sets(folder) -> list[datasets.Dataset]:
    sets = [
        one for group, names in NINE_SETS.items() for one in datasets.load(group, folder, names)
    ]
    payments = pd.read_csv(folder / "payments.csv.gz", nrows=FIRST_ROWS)
    sets.append(datasets.Dataset("payments", payments[PAYMENT_FEATURES], payments["class"], []))
    return [data.take(slice(FIRST_ROWS)) for data in sets]


def as_numbers(data: datasets.Dataset) -> datasets.Dataset:
    many = [name for name in data.nominal if data.X[name].nunique() > MOST_ONE_HOT]
    X = data.X.assign(**{name: pd.factorize(data.X[name])[0] for name in many})
    return peers.one_hot(replace(data, X=X, nominal=[n for n in data.nominal if n not in many]))


def throughput(options) -> None:
    """Microseconds per row on the first rows of nine sets, and times the faster forest's speed."""
    table = {}
    for data in nine_sets(options.data):
        if options.only and data.name not in options.only:
            continue
        rows, head = data.rows(), data.take(slice(PEER_ROWS))
        forms = [(one, one.rows()) for one in [as_numbers(head), *([head] if data.nominal else [])]]
        # The first run of the Selector also loads the kernels that this set needs.
        table[data.name] = {
            "dicts": min(through_dicts(Selector(), rows, data.y).microseconds for _ in range(2)),
            "batch": min(through_batch(Selector(), data).microseconds for _ in range(2)),
            "ARF": fastest(peers.arf, forms),
            "AMF": fastest(peers.amf, forms[:1]),
        }
    frame = pd.DataFrame(table).T
    for path in ("dicts", "batch"):
        ratios = frame[f"{path} ratio"] = frame[["ARF", "AMF"]].min(axis=1) / frame[path]
        print(
            f"{path}: {geometric_mean(ratios):.1f} times as fast, and at least {ratios.min():.1f}"
        )
    print(frame.round(1).to_string())


def growth(options) -> None:
    """Time and state over a million rows of 50 features and 10 classes."""
    data, model, times = made_up(1_000_000, 50, 10), Selector(), []
    for start in range(0, len(data), 100_000):
        times.append(through_batch(model, data.take(slice(start, start + 100_000))).microseconds)
        size = len(pickle.dumps(model)) / 1e6
        print(f"{start + 100_000:>9,} rows {times[-1]:5.1f} us {size:5.1f} MB")
    print(f"last over first: {times[-1] / times[0]:.2f}")


def latency(options) -> None:
    """Each predict + learn at 50 features, with a change at half way that wakes every sleeper."""
    model, times = Selector(), []
    for seed in (0, 1):
        data = made_up(50_000, 50, 10, seed)
        for x, y in zip(data.rows(), data.y.tolist()):
            start = time.perf_counter()
            model.predict_proba_one(x)
            model.learn_one(x, y)
            times.append(time.perf_counter() - start)
    print(
        "ms at 50%, 99%, 99.9%, 100%:", (1e3 * np.percentile(times, [50, 99, 99.9, 100])).round(3)
    )


def small(options) -> None:
    """Many small selectors."""
    print(f"made in {min(timeit.repeat(Selector, number=200, repeat=5)) / 200 * 1e6:.0f} us")
    for rows, classes in ((50, 2), (50, 10), (100, 2)):
        data, models = made_up(rows, 10, classes), []
        tracemalloc.start()
        for _ in range(50):
            models.append(Selector())
            through_dicts(models[-1], data.rows(), data.y)
        held = tracemalloc.get_traced_memory()[0] / len(models)
        tracemalloc.stop()
        saved = len(pickle.dumps(models[0]))
        print(
            f"{rows} rows, {classes} classes: {saved / 1e3:.0f} kB saved, {held / 1e3:.0f} kB held"
        )


class SideBySide:
    """Models that each predict and learn every row, with nothing to combine them."""

    def __init__(self, models) -> None:
        self.models = [model.clone() for model in models]

    def predict_proba_one(self, x):
        for model in self.models:
            answer = model.predict_proba_one(x)
        return answer

    def learn_one(self, x, y) -> None:
        for model in self.models:
            model.learn_one(x, y)


def overhead(options) -> None:
    """What the Selector adds to river candidates that all stay awake."""
    data = made_up(20_000, 10, 2)
    rows = data.rows()
    everyone = [
        linear_model.LogisticRegression(), tree.HoeffdingTreeClassifier(), naive_bayes.GaussianNB()
    ]  # fmt: skip
    for models in (everyone[:2], everyone):
        pairs = [
            (Selector(models, policies.Blend(sleep=False)), SideBySide(models)) for _ in range(5)
        ]
        times = [[through_dicts(one, rows, data.y).microseconds for one in pair] for pair in pairs]
        together, alone = np.min(times, axis=0)
        print(f"{len(models)} candidates: {alone:.1f} us a row, and {together - alone:.1f} more")


FIRST_PREDICTION = """
import time, river.base
start = time.perf_counter()
from streamsel import Selector
model = Selector()
for i in range(4):
    model.predict_one({"a": i}); model.learn_one({"a": i}, i % 2)
print(f"{time.perf_counter() - start:.2f} s")
"""


def start(options) -> None:
    """The first predictions in a new process: compiling, and then from the cache."""
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(2):
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run([sys.executable, "-c", FIRST_PREDICTION], env=environment, check=True)


def main() -> None:
    parts = {
        part.__name__: part
        for part in (streams, throughput, growth, latency, small, overhead, start)
    }
    parser = datasets.parser(__doc__)
    parser.add_argument("parts", choices=parts, nargs="+")
    parser.add_argument("--only", nargs="+", help="these streams")
    options = parser.parse_args()
    warm = made_up(600, 4, 2)
    through_dicts(Selector(), warm.rows(), warm.y)
    through_batch(Selector(), warm)
    for part in options.parts:
        parts[part](options)


if __name__ == "__main__":
    main()
