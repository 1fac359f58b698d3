"""What the order of labels costs: sorted tables, changes of concept, nightly labels, samplers."""

import time
from functools import partial

import numpy as np
import pandas as pd
from river import imblearn
from sklearn.metrics import average_precision_score

from benchmarks import datasets, peers
from benchmarks.datasets import Dataset
from streamsel import Selector
from streamsel.saving import to_bytes

TABLES = {
    "paper17": ["tictactoe", "spam", "adult", "pima", "hypothyroid"],
    "streams": ["segment", "nursery", "letter", "bananas", "phishing", "weather"],
}
MOST_ROWS, CHUNK = 15_000, 200
PAYMENT_FEATURES, FIRST_SCORED_DAY = ["amount", "ratio", "terminal_frauds", "customer_frauds"], 25


def accuracy(model, test: Dataset) -> float:
    return float(np.mean(np.asarray(model.predict_many(test.X)) == test.y.to_numpy()))


def at_once(train: Dataset, test: Dataset) -> float:
    model = Selector(nominal=train.nominal)
    model.learn_many(train.X, train.y)
    return accuracy(model, test)


def watched(train: Dataset, test: Dataset, chunk: int = CHUNK) -> float:
    """A few other rows are predicted after each chunk."""
    model = Selector(nominal=train.nominal)
    for start in range(0, len(train), chunk):
        model.learn_many(train.X[start : start + chunk], train.y[start : start + chunk])
        model.predict_many(test.X[:5])
    return accuracy(model, test)


def as_run_saves(train: Dataset, test: Dataset) -> float:
    model = Selector(nominal=train.nominal)
    model.predict_then_learn_many(train.X, train.y)
    model._order.take_for_table(True)
    return accuracy(model, test)


def river_forest(make, train: Dataset, test: Dataset) -> float:
    X = pd.concat([train.X, test.X], ignore_index=True)
    both = peers.one_hot(Dataset(train.name, X, pd.concat([train.y, test.y]), train.nominal))
    model, rows = make(both, 1), both.rows()
    for x, y in zip(rows, train.y):
        model.learn_one(x, y)
    return float(np.mean([model.predict_one(x) == y for x, y in zip(rows[len(train) :], test.y)]))


def split(data: Dataset) -> tuple[Dataset, Dataset]:
    data = data.shuffled(0).take(slice(MOST_ROWS))
    return data.take(slice(len(data) // 5, None)), data.take(slice(len(data) // 5))


def sorted_by(data: Dataset, key: pd.Series) -> Dataset:
    return data.take(key.sort_values(kind="stable").index)


def tables(options) -> None:
    """Points of accuracy lost against the same model on the shuffled table."""
    doors = {"learn_many": at_once, "watched": watched, "run --save": as_run_saves}
    if options.peers:
        doors |= {f"river {m.__name__}": partial(river_forest, m) for m in (peers.arf, peers.amf)}
    lost = {}
    for group, names in TABLES.items():
        for data in datasets.load(group, options.data, names):
            train, test = split(data)
            keys = {"class": train.y, "first": train.X.iloc[:, 0], "last": train.X.iloc[:, -1]}
            ours = at_once(train, test)
            for door, learn in doors.items():
                fair = learn(train, test) if door.startswith("river") else ours
                for name, key in keys.items():
                    gap = 100 * (fair - learn(sorted_by(train, key), test))
                    lost.setdefault(data.name, {})[door, name] = gap
    frame = pd.DataFrame(lost).T
    print(pd.concat([frame, frame.agg(["mean", "max"])]).round(1).to_string())


def generated(n: int, seed: int) -> Dataset:
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n, 6))).rename(columns=str)
    regions = random.integers(10, size=n)
    slopes = np.random.default_rng(1).normal(size=10)[regions]
    score = X["0"] + X["1"] * X["2"] + slopes * X["3"] + 0.3 * random.normal(size=n)
    return Dataset("generated", X.assign(region=[f"r{k}" for k in regions]), score > 0, [])


def million(options) -> None:
    train, test = generated(1_000_000, 0), generated(20_000, 1)
    orders = {"shuffled": None, "class": train.y, "number": train.X["1"], "region": train.X.region}
    for name, key in orders.items():
        data, model = train if key is None else sorted_by(train, key), Selector()
        started = time.perf_counter()
        model.learn_many(data.X, data.y)
        loaded = time.perf_counter()
        model.predict_many(test.X[:1])
        print(
            f"{name}: accuracy {100 * accuracy(model, test):.1f}, load {loaded - started:.1f} s, "
            f"first prediction {time.perf_counter() - loaded:.2f} s, "
            f"{len(to_bytes(model)) / 1e6:.0f} MB"
        )


def changes(options) -> None:
    """Accuracy on the new concept after 20,000 rows, by the row at which it changed."""
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(22_000, 5))).rename(columns=str)
    old = X["0"] + X["1"] * X["2"] > 0
    concepts = {"flipped": ~old, "rarer": X["3"] - X["0"] > 1}
    extras = {"no time": {}, "time": {"t": 1.7e9 + 60 * X.index}, "day": {"t": X.index // 400}}
    table = {}
    for concept, new in concepts.items():
        for extra, columns in extras.items():
            for row in (4000, 14_000, 19_500):
                data = Dataset("change", X.assign(**columns), old.where(X.index < row, new), [])
                train, test = data.take(slice(20_000)), data.take(slice(20_000, None))
                in_order = Selector()
                in_order.predict_then_learn_many(train.X, train.y)
                table[concept, extra, row] = {
                    "test-then-train": accuracy(in_order, test),
                    "learn_many": at_once(train, test),
                    "watched": watched(train, test),
                    "run --save": as_run_saves(train, test),
                }
    print(pd.DataFrame(table).T.round(2).to_string())


def nightly(options) -> None:
    """Payments whose frauds are known after 1 to 3 days, and the others after 7."""
    data = pd.read_csv(options.data / "payments.csv.gz", parse_dates=["time"])
    y, scored = data["class"], data.day >= FIRST_SCORED_DAY
    data["id"] = data.index
    runs = [("learn_many", []), ("feedback", []), ("feedback", ["time"]), ("feedback", ["id"])]
    for door, extra in runs + [("river arf", []), ("river amf", [])] * options.peers:
        X = data[PAYMENT_FEATURES + extra]
        rows, risk = X.to_dict("records"), np.zeros(len(y))
        model = Selector(classes=[0, 1])
        if door.startswith("river"):
            model = getattr(peers, door.split()[1])(Dataset("payments", X, y, []), 1)
        for day in range(data.day.max() + 1):
            today, known = (np.flatnonzero(data[c] == day).tolist() for c in ("day", "label_day"))
            if door == "learn_many":
                risk[today] = model.predict_proba_many(X.iloc[today])[1]
                model.learn_many(X.iloc[known], y.iloc[known])
            elif door == "feedback":
                risk[today] = [model.serve(rows[i], id=i).proba[1] for i in today]
                for i in known:
                    model.feedback(i, int(y[i]))
            else:
                risk[today] = [model.predict_proba_one(rows[i]).get(1, 0) for i in today]
                for i in known:
                    model.learn_one(rows[i], int(y[i]))
        print(
            f"{door} {extra}: average precision "
            f"{average_precision_score(y[scored], risk[scored]):.3f}, "
            f"mean risk {risk[scored].mean() / y[scored].mean():.2f} of the true rate"
        )


def samplers(options) -> None:
    """Recall and precision of a class of 2%, inside river's samplers."""
    random = np.random.default_rng(0)
    y = random.random(10_000) < 0.02
    rows = [dict(enumerate(x)) for x in random.normal(size=(len(y), 4)) + np.outer(y, [1, 1, 0, 0])]
    for sampler in imblearn.RandomOverSampler, imblearn.RandomUnderSampler, imblearn.RandomSampler:
        model, flagged = sampler(Selector(), {False: 0.5, True: 0.5}, seed=1), []
        for x, label in zip(rows, y.tolist()):
            flagged.append(bool(model.predict_one(x)))
            model.learn_one(x, label)
        print(f"{sampler.__name__}: {np.mean(np.array(flagged)[y]):.2f}, {y[flagged].mean():.3f}")


def main() -> None:
    parts = {part.__name__: part for part in (tables, million, changes, nightly, samplers)}
    parser = datasets.parser(__doc__)
    parser.add_argument("part", choices=parts, nargs="?", default="tables")
    parser.add_argument("--peers", action="store_true", help="run river's forests too")
    options = parser.parse_args()
    parts[options.part](options)


if __name__ == "__main__":
    main()
