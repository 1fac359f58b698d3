"""Long steady streams, and recovery from an abrupt change, beside river's tree and ARF."""

import numpy as np
import pandas as pd
from river.datasets import synth

from benchmarks import datasets, peers
from benchmarks.generated import GENERATORS, generate
from benchmarks.scoring import Run, through_batch, through_dicts
from streamsel import Selector

ROWS, TAIL = 500_000, 50_000
CHANGE, AFTER = 100_000, 20_000
CHANGES = {
    "agrawal": lambda k: synth.Agrawal(classification_function=[2, 6][k], seed=k),
    "sea": lambda k: synth.SEA(variant=[2, 3][k], noise=0.05, seed=k),
    "rbf": lambda k: synth.RandomRBF(seed_model=k, seed_sample=k),
    "hyperplane": lambda k: synth.Hyperplane(seed=k, n_drift_features=0),
}


def peer(make, data, options) -> Run:
    path = options.out / "peers" / f"{data.name} {make.__name__}.npz"
    return peers.cached(path, lambda: through_dicts(make(data, 1), data.rows(), data.y))


def steady(options) -> None:
    table = {}
    for name in GENERATORS:
        data = generate(name, ROWS, options.out)
        runs = {"Selector": through_batch(Selector(), data)}
        runs |= {m.__name__: peer(m, data, options) for m in (peers.hoeffding_tree, peers.arf)}
        table[name, "accuracy"] = {k: 100 * r.hits[-TAIL:].mean() for k, r in runs.items()}
        table[name, "log loss"] = {k: r.losses[-TAIL:].mean() for k, r in runs.items()}
    print(pd.DataFrame(table).T.round(3).to_string())


def drift(options) -> None:
    """Rows until the accuracy over 500 rows is within 2 points of where ARF ends up."""
    table = {}
    for name, concept in CHANGES.items():
        data = datasets.from_river(
            f"{name}-change", [*concept(0).take(CHANGE), *concept(1).take(AFTER)]
        )
        runs = {"Selector": through_batch(Selector(), data), "ARF": peer(peers.arf, data, options)}
        level = runs["ARF"].hits[-AFTER // 4 :].mean() - 0.02
        for model, run in runs.items():
            table[name, model] = {
                "rows to recover": _rows_until(run.hits[CHANGE:], level),
                "errors in 5,000 rows": (~run.hits[CHANGE : CHANGE + 5000]).sum(),
            }
    print(pd.DataFrame(table).T.to_string())


def _rows_until(hits: np.ndarray, level: float, window: int = 500) -> float:
    reached = np.flatnonzero(np.convolve(hits, np.ones(window) / window, "valid") >= level)
    return reached[0] + window if len(reached) else np.inf


def main() -> None:
    parts = {part.__name__: part for part in (steady, drift)}
    parser = datasets.parser(__doc__)
    parser.add_argument("part", choices=parts)
    options = parser.parse_args()
    parts[options.part](options)


if __name__ == "__main__":
    main()
