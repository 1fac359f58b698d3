"""The time of `learning_curves` beside scikit-learn's `learning_curve`, and how it scales."""

import contextlib
import io
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import learning_curve
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from benchmarks import datasets
from benchmarks.shapes import SHAPES, synthetic
from streamsel import cli, learning_curves
from streamsel.learners import VFI, NaiveBayes
from streamsel.protocols import PowersOfTwo


def metric(data) -> str:
    """scikit-learn's AUC refuses a draw that lacks a class, so many classes go by accuracy."""
    return "roc_auc" if data.y.nunique() == 2 else "accuracy"


def ours(model, data, protocol, n_jobs=None) -> float:
    scoring = metric(data)
    start = time.perf_counter()
    learning_curves(
        [model], data.X, data.y, protocol, scoring, n_jobs, nominal=data.nominal, progress=False
    )
    return time.perf_counter() - start


def theirs(estimator, data, protocol) -> float:
    """On the same draws and sizes. Its input is prepared beforehand, and that is not timed."""
    X = pd.get_dummies(data.X.drop(columns="id", errors="ignore")).astype(float)
    X, y = X.fillna(X.median()).to_numpy(), pd.factorize(data.y, sort=True)[0]
    sizes = protocol.sizes(len(y))
    draws = protocol.generate(y, 0, range(len(protocol)))
    splits = [(draw.rows[: sizes[-1]], draw.rows[draw.tests[0]]) for draw in draws]
    scoring = metric(data)
    start = time.perf_counter()
    learning_curve(estimator, X, y, train_sizes=sizes, cv=splits, scoring=scoring)
    return time.perf_counter() - start


def compare(tables, protocol, estimators) -> None:
    """Print how many times as fast we are. VFI and naive Bayes are set beside GaussianNB."""
    pairs = {"VFI": (VFI(), "GaussianNB"), "NaiveBayes": (NaiveBayes(), "GaussianNB")}
    pairs |= {name: (estimator, name) for name, estimator in estimators.items()}
    rows = {}
    for data in tables:
        peers = {name: theirs(estimator, data, protocol) for name, estimator in estimators.items()}
        rows[data.name] = {
            name: (peers[peer], ours(model, data, protocol))
            for name, (model, peer) in pairs.items()
        }
        ratios = [f"{name} {a / b:.1f}x ({b:.3f} s)" for name, (a, b) in rows[data.name].items()]
        print(f"{data.name:16}", *ratios, sep="  ", flush=True)
    for name in pairs:
        peer, own = np.array([row[name] for row in rows.values()]).T
        print(f"{name}: {peer.sum() / own.sum():.1f}x in all, {min(peer / own):.1f}x at worst")


def time_command(folder) -> None:
    """The command with its default models, in this process: reading, the study and the report."""
    folder.mkdir(parents=True, exist_ok=True)
    table, report = folder / "table.csv", folder / "report.html"
    for rows in (100, 1000, 10_000, 100_000):
        data = synthetic("table", rows)
        data.X.assign(label=data.y).round(4).to_csv(table, index=False)
        start = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()):
            cli.main(["curves", str(table), "--target", "label", "--report", str(report)])
        print(f"{rows:,} rows: {time.perf_counter() - start:.1f} s", flush=True)


def main() -> None:
    options = datasets.parser(__doc__)
    options.add_argument("part", choices=["paper", "estimators", "shapes", "command", "workers"])
    options.add_argument("--only", nargs="+", help="data sets or shapes")
    arguments = options.parse_args()
    warnings.simplefilter("ignore")
    bayes = {"GaussianNB": GaussianNB()}
    warm = synthetic("warm-up", 600, kind="id")
    for model in (VFI(), NaiveBayes(), GaussianNB()):
        ours(model, warm, PowersOfTwo(2, 1))
    theirs(GaussianNB(), warm, PowersOfTwo(2, 1))
    if arguments.part == "paper":
        compare(datasets.load("paper17", arguments.data, arguments.only), PowersOfTwo(10, 2), bayes)
    elif arguments.part == "estimators":
        others = {"logistic": LogisticRegression(), "tree": DecisionTreeClassifier(random_state=0)}
        tables = datasets.load("paper17", arguments.data, ["crx", "sonar", "mushroom", "spam"])
        compare(tables, PowersOfTwo(10, 1), bayes | others)
    elif arguments.part == "shapes":
        tables = (synthetic(name, **SHAPES[name]) for name in arguments.only or SHAPES)
        compare(tables, PowersOfTwo(5, 1), bayes)
    elif arguments.part == "command":
        time_command(arguments.out)
    else:
        (adult,) = datasets.load("paper17", arguments.data, ["adult"])
        study = DecisionTreeClassifier(), adult, PowersOfTwo(10, 8)
        one, two = ours(*study, n_jobs=1), ours(*study, n_jobs=2)
        print(f"1 worker {one:.1f} s, 2 workers {two:.1f} s with their start: {one / two:.2f}x")


if __name__ == "__main__":
    main()
