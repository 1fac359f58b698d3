"""`streamsel demo`: the job of `run`, on a data set that river ships."""

import time
from argparse import Namespace

import pandas as pd
from river import datasets

from streamsel.cli import summary
from streamsel.cli.options import DEMOS
from streamsel.cli.paths import check_outputs
from streamsel.cli.reading import Batch
from streamsel.cli.replay import Replay
from streamsel.selector import Selector


def main(options: Namespace) -> None:
    check_outputs({"--plot": options.plot}, [])
    name = DEMOS[options.dataset]
    rows, labels = zip(*getattr(datasets, name)())
    X, classes = pd.DataFrame(rows), sorted(set(labels))
    if not options.json:
        about = f"{len(X):,} rows, {X.shape[1]} features, {len(classes)} classes"
        print(f"{name}, from river.datasets: {about}\n", flush=True)
    started, replay = time.perf_counter(), Replay(Selector(classes=classes), delay=0)
    replay.step(Batch(X, pd.Categorical(labels), []))
    summary.show(replay, time.perf_counter() - started, options)
