"""Times of saving and loading beside pickle's, and what a kill during a save leaves behind."""

import argparse
import itertools
import multiprocessing
import os
import pickle
import random
import tempfile
import time
import timeit
from collections import Counter
from pathlib import Path

import numpy as np

from streamsel import Selector, load
from streamsel.saving import to_bytes


def trained(n_rows: int, n_features: int, n_classes: int, waiting: int = 0) -> Selector:
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_rows)
    X = rng.normal(size=(n_classes, n_features))[y] / 2 + rng.normal(size=(n_rows, n_features))
    model = Selector()
    model.learn_many(X, y)
    for row in X[:waiting].tolist():
        model.serve(dict(enumerate(row)))
    return model


def dump(model: Selector, path: Path) -> None:
    with path.open("wb") as file:
        pickle.dump(model, file, protocol=5)
        file.flush()
        os.fsync(file.fileno())


def show_times(name: str, model: Selector, folder: Path) -> None:
    ours, theirs = folder / "model", folder / "pickle"
    calls = {
        "save": lambda: model.save(ours),
        "load": lambda: load(ours),
        "pickle.dump": lambda: dump(model, theirs),
        "pickle.load": lambda: pickle.loads(theirs.read_bytes()),
    }
    medians = {
        call: np.median(timeit.repeat(run, "gc.enable()", number=1, repeat=7))
        for call, run in calls.items()
    }
    times = ", ".join(f"{call} {1000 * seconds:.1f} ms" for call, seconds in medians.items())
    print(f"{name}: {ours.stat().st_size / 1e6:.2f} MB, {times}")


def keep_saving(models: list[Selector], path: Path, started) -> None:
    started.set()
    for model in itertools.cycle(models):
        model.save(path)


def kill_during_saves(n_kills: int, folder: Path) -> None:
    """A child saves two states in turn, and gets SIGKILL at a random moment."""
    models = {"old": trained(9000, 50, 10), "new": trained(10_000, 50, 10)}
    states = {to_bytes(model): name for name, model in models.items()}
    path, found, rng = folder / "killed", Counter(), random.Random(0)
    one_save = timeit.timeit(lambda: models["old"].save(path), number=3) / 3
    context = multiprocessing.get_context("fork")
    for _ in range(n_kills):
        started = context.Event()
        child = context.Process(target=keep_saving, args=([*models.values()], path, started))
        child.start()
        started.wait()
        time.sleep(rng.uniform(0, 4 * one_save))
        child.kill()
        child.join()
        found[states[to_bytes(load(path))]] += 1
        for draft in folder.glob(".killed.*.tmp"):
            found["of which in mid-write"] += 1
            draft.unlink()
    print(
        f"{n_kills} kills; the file loaded as", dict(sorted(found.items(), key=lambda f: len(f[0])))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        show_times("100 rows, 10 features, 2 classes", trained(100, 10, 2), folder)
        show_times("100,000 rows, 50 features, 10 classes", trained(100_000, 50, 10), folder)
        show_times("10 features, 10,000 requests waiting", trained(20_000, 10, 2, 10_000), folder)
        kill_during_saves(options.kills, folder)


if __name__ == "__main__":
    main()
