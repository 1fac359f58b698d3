"""False alerts on steady streams, the rows until a fault is reported, and the cost of watching."""

import logging
import time
from collections import Counter

import numpy as np
import pandas as pd

from benchmarks import datasets
from streamsel import Selector
from streamsel.serving import feeds

BREAK_AT, REAL_ROWS = 3000, 20_000
FAULTS = {
    "vanished": ("amount", lambda column: column * np.nan),
    "stuck": ("score", lambda column: column * 0 + 1),
    "times 100": ("amount", lambda column: column * 100),
    "Fahrenheit": ("celsius", lambda column: column * 1.8 + 32),
    "new categories": ("city", lambda column: column + "-2"),
}


def generated(n: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "time": pd.Timestamp("2026-01-01")
            + pd.to_timedelta(rng.exponential(60, n).cumsum(), "s"),
            "id": np.arange(n),
            "user": rng.zipf(1.3, n).astype(str).astype(object) + "u",
            "amount": rng.lognormal(3, 1.5, n),
            "score": rng.normal(size=n),
            "celsius": rng.normal(15, 6, n),
            "rare": rng.random(n) < 0.02,
            "seldom": np.where(rng.random(n) < 0.1, rng.normal(size=n), np.nan),
            "city": rng.choice(list("abcdefgh"), n).astype(object),
        }
    )
    return X, (X["score"] + rng.normal(size=n) > 1).to_numpy()


def alerts_of(X, y, **settings) -> list:
    model = Selector(**settings)
    model.predict_then_learn_many(X, y)
    return model.alerts


def false_alerts(data) -> None:
    kinds = Counter(one.kind for seed in range(3) for one in alerts_of(*generated(100_000, seed)))
    print("generated, 300,000 rows:", dict(kinds))
    for stream in datasets.load("streams", data):
        stream = stream.take(slice(REAL_ROWS))
        for order, rows in {"in order": stream, "shuffled": stream.shuffled(0)}.items():
            found = alerts_of(rows.X, rows.y, nominal=rows.nominal)
            print(
                f"{stream.name}, {len(rows):,} rows {order}:", dict(Counter(a.kind for a in found))
            )


def delays() -> None:
    for name, (feature, fault) in [*FAULTS.items(), ("flipped labels", (None, None))]:
        found = []
        for seed in range(5):
            (X, y), at = generated(BREAK_AT + 1500, seed), BREAK_AT + 23 * seed
            if feature:
                X.loc[at:, feature] = fault(X.loc[at:, feature])
            else:
                y = y ^ (np.arange(len(y)) >= at)
            found.append([one.n - at for one in alerts_of(X, y) if one.feature == feature])
        print(f"{name}, rows until each alert:", found)


def cost(data) -> None:
    """The watching kernel beside a whole row, without the two calls that reach it."""
    for stream in datasets.load("streams", data, ["elec2", "covertype"]):
        stream, model = stream.take(slice(REAL_ROWS)), Selector(nominal=stream.nominal)
        rows, labels = stream.rows(), stream.y.tolist()
        started = time.perf_counter()
        for x, y in zip(rows, labels):
            model.predict_proba_one(x)
            model.learn_one(x, y)
        whole = (time.perf_counter() - started) / len(rows)
        history, watch = model._order.history, model._watch
        block = history.take_dense(np.arange(len(history)))
        started = time.perf_counter()
        watch._see(block, feeds.PREDICT | feeds.LEARN)
        kernel = (time.perf_counter() - started) / len(block)
        print(f"{stream.name}: a row {whole * 1e6:.1f} us, the kernel {kernel * 1e6:.2f} us")


if __name__ == "__main__":
    options = datasets.parser(__doc__).parse_args()
    logging.disable()
    delays()
    false_alerts(options.data)
    cost(options.data)
