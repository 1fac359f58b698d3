"""Warms up, runs streams of its own through every door, and prints the kernels that came late."""

import contextlib
import datetime
import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse
from numba.core import event
from river import datasets, naive_bayes
from sklearn.ensemble import ExtraTreesClassifier

import streamsel
from streamsel import RegressionSelector, Selector, cli, learners, policies
from streamsel.compiling import lean_kernel
from streamsel.compiling.cache import KernelCache
from streamsel.late_kernels import compile_late_kernels
from streamsel.tree import HoeffdingTreeClassifier

random = np.random.default_rng(7)


def streams(n=700):
    """Rows, and a number for each that they foretell."""
    numbers, user = random.normal(size=(n, 5)), random.integers(80, size=n)
    signal, start = numbers[:, 0] + user % 3, datetime.datetime(2024, 1, 1)
    yield [{"a": a, "b": None, "flag": a > 0, "n": str(b)} for a, b, *_ in numbers], signal
    yield [f"order {k} came {'late' if k % 3 else 'early'}, 很好" for k in user], signal
    yield [{"user": f"u{k}", "shop": int(k**3 + 2000)} for k in user], signal
    yield [{f"f{k}": 1.0, f"g{i}": 0.5, "tags": ["x", f"t{k}"]} for i, k in enumerate(user)], signal
    yield (
        [{"at": start + datetime.timedelta(hours=i), "v": v} for i, v in enumerate(numbers)],
        signal,
    )


def use(model, rows, y, folder):
    for x, label in zip(rows[:60], y.tolist()):
        model.predict_one(x)
        model.learn_one(x, label, 2)
    model.predict_then_learn_many(rows, y, w=random.integers(3, size=len(y)))
    model.predict_many(rows[:1])
    if isinstance(model, Selector | RegressionSelector):
        tickets = [model.serve(x) for x in rows[:20]]
        for ticket, label in zip(tickets, y.tolist()):
            model.feedback(ticket.id, label)
        model.explain_one(rows[0])
        assert model.curves is not None
    if isinstance(model, RegressionSelector):
        model.predict_interval_one(rows[0])
        model.predict_interval_many(rows[:5], level=0.5)
    if isinstance(model, Selector):
        model.pick(rows[:50], k=3)
        model.wants_label(rows[0], budget=0.5)
    model.save(folder / "model")
    loaded = streamsel.load(folder / "model", trusted=True)
    loaded.learn_one(rows[0], y.item(0))
    loaded.predict_then_learn_many(rows[:20], y[:20])


def use_rows(folder):
    for rows, signal in streams():
        use(Selector(), rows, signal > 1, folder)
        use(RegressionSelector(), rows, signal, folder)
    rows, signal = next(streams())
    use(
        Selector(metric="roc_auc", policy=policies.Switch()), rows, (9 * signal).astype(int), folder
    )
    use(RegressionSelector(metric="rmse"), rows, signal.astype(int), folder)
    parent = Selector()
    parent.learn_many(rows, signal.astype(int))
    use(Selector(prior=parent), rows[:200], signal[:200] > 1, folder)
    foreign = [naive_bayes.GaussianNB(), ExtraTreesClassifier(2), learners.VFI()]
    use(Selector(foreign), [{"a": x["a"]} for x in rows[:80]], signal[:80] > 1, folder)
    alone = [learners.Forest, learners.Booster, learners.Network, learners.KernelRidge]
    alone += [learners.SparseLinear, learners.NaiveBayes, learners.C45, HoeffdingTreeClassifier]
    for new_model in alone:
        use(new_model(), rows, signal.astype(int), folder)


def use_tables():
    X = random.normal(size=(400, 6)).astype(np.float32)
    sparse = scipy.sparse.random_array((400, 5000), density=0.002, rng=1)
    for table in X, X.T.copy().T, X[:, :1], X.astype(int), pd.DataFrame(X), pl.DataFrame(X), sparse:
        for model, y in (Selector(), X[:, 0] > 0), (RegressionSelector(), X[:, 0]):
            model.predict_then_learn_many(table, y)
            model.predict_many(table)
    assert model.importances


def use_long_streams(folder):
    """A sorted load that fills the history, and then a change of concept and a broken feature."""
    X = random.normal(size=(40_000, 3))
    X = X[X[:, 0].argsort()]
    for model, y in (Selector(), X[:, 0] > 0), (RegressionSelector(), X[:, 0]):
        model.learn_many(X, y)
        model.predict_many(X[:5])
        later = random.integers(len(X), size=3000)
        model.predict_then_learn_many(X[later], y[later])
        model.predict_then_learn_many(X[later] * [-1, 1, np.nan], y[later])
        assert model.alerts
        model.report(folder / "report.html")


def use_commands(folder):
    frame = pd.DataFrame([x | {"y": y} for x, y in datasets.Phishing().take(300)])
    data, model, out = (str(folder / name) for name in ("data.csv", "run", "out.csv"))
    frame.to_csv(data, index=False)
    run = ["run", data, "--target", "y", "--delay", "5", "--save", model, "--predictions", out]
    for command in run, ["predict", model, data, "--target", "y", "--explain"], ["demo"]:
        assert cli.main(command) == 0


@lean_kernel
def left_out():
    """Shows that a late kernel would be seen."""


def main(folder):
    with contextlib.redirect_stderr(io.StringIO()) as said:
        assert cli.main(["warm-up"]) == 0
    assert all("compiling kernels" in line for line in said.getvalue().splitlines()), (
        said.getvalue()
    )
    late, load = [], KernelCache.load_overload

    def record_load(cache, *arguments):
        late.append(cache._kernel.__name__)
        return load(cache, *arguments)

    KernelCache.load_overload = record_load
    with event.install_recorder("numba:compile") as compiles:
        use_rows(folder)
        use_tables()
        use_long_streams(folder)
        use_commands(folder)
        for loss in "log_loss", "mae":  # Or else the second core compiles what nobody needs.
            compile_late_kernels(loss)
        left_out()
    return late + [each.data["dispatcher"].__name__ for _, each in compiles.buffer]


if __name__ == "__main__":
    print("late:", *sorted(set(main(Path(sys.argv[1])))))
