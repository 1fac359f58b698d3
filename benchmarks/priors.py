"""One model per tenant, started from a Selector that learned the other tenants' rows, or cold."""

import gc
import tracemalloc

import numpy as np
import pandas as pd

from benchmarks import datasets
from benchmarks.datasets import Dataset
from benchmarks.scoring import through_dicts
from streamsel import Selector
from streamsel.saving import to_bytes

# The group, and the column whose values are the tenants. The defaults were tuned on Adult alone.
TABLES = {
    "adult": ("paper17", "occupation"),
    "nursery": ("streams", "has_nurs"),
    "elec2": ("streams", "day"),
}
FIRST_ROWS, MISLED_ROWS = 100, 200
N_MEASURED = 100


def tenants(data: Dataset, column: str):
    """Each tenant's shuffled rows, with a Selector that has learned all the others'."""
    data = data.shuffled(0)
    for name, size in data.X[column].value_counts().items():
        if size >= MISLED_ROWS:
            is_own = (data.X[column] == name).to_numpy()
            others, parent = data.take(np.flatnonzero(~is_own)), Selector()
            parent.learn_many(others.X, others.y)
            yield data.take(np.flatnonzero(is_own)), parent


def losses(own: Dataset, parent, classes: list, seed: int) -> dict[tuple[str, str], float]:
    """By the tenant's labels and its start. With more than two classes, opposite is rotated."""
    sample = own.shuffled(seed).take(slice(MISLED_ROWS))
    rows, y = sample.rows(), sample.y
    labellings = {
        "same": y[:FIRST_ROWS],
        "opposite": y.map(dict(zip(classes, np.roll(classes, 1).tolist()))),
        "unrelated": y.sample(frac=1, random_state=seed),
    }
    return {
        (name, start): through_dicts(
            Selector(classes=classes, seed=seed, prior=prior), rows[: len(labels)], labels
        ).losses.mean()
        for name, labels in labellings.items()
        for start, prior in (("cold", None), ("prior", parent))
    }


def sizes(own: Dataset, parent) -> dict[str, float]:
    """In kB, after the first rows."""
    first = own.take(slice(FIRST_ROWS))
    template, models = Selector(prior=parent), []
    tracemalloc.start()
    for _ in range(N_MEASURED):
        models.append(template.clone())
        through_dicts(models[-1], first.rows(), first.y)
    gc.collect()
    in_memory = tracemalloc.get_traced_memory()[0] / N_MEASURED
    tracemalloc.stop()
    n_bytes = {
        "tenant in memory": in_memory,
        "tenant saved without its prior": len(to_bytes(models[0], with_prior=False)),
        "tenant saved with its prior": len(to_bytes(models[0])),
        "parent saved": len(to_bytes(parent)),
    }
    return {name: round(size / 1000) for name, size in n_bytes.items()}


def main() -> None:
    parser = datasets.parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=list(TABLES), choices=list(TABLES))
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    for name in options.sets:
        group, column = TABLES[name]
        [data] = datasets.load(group, options.data, [name])
        classes, results = sorted(set(data.y)), []
        for own, parent in tenants(data, column):
            results += [losses(own, parent, classes, seed) for seed in range(options.seeds)]
        table = pd.Series(pd.DataFrame(results).mean().to_dict()).unstack()
        print(f"{name}, {len(results) // options.seeds} tenants by {column}: mean log loss")
        print(table.assign(ratio=table["prior"] / table["cold"]).round(3), flush=True)
        if name == "adult":
            print("kB:", sizes(own, parent))


if __name__ == "__main__":
    main()
