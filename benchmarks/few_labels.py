"""The first paper's protocol: quality from 2 labels on, and the labels that peers need."""

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from benchmarks import datasets, peers, variants
from streamsel import Selector, learners, learning_curves, protocols
from streamsel.curves import Curves
from streamsel.selection.defaults import default_models

PEER_LIMIT = 1024


def study(models, sets, protocol, options) -> pd.DataFrame:
    """The scores of `models(data)` on each data set."""
    frames = [
        learning_curves(
            models(data), {data.name: (data.X, data.y)}, None, protocol,
            nominal=data.nominal, n_jobs=options.jobs,
        ).to_frame()
        for data in sets
    ]  # fmt: skip
    return pd.concat(frames)


def show(frame: pd.DataFrame) -> None:
    summary = Curves(frame).summary()
    print((100 * summary[["alc", "alc_64", "final"]]).round(2).to_string())


def quality(sets, options) -> None:
    def models(data):
        declared = Selector(classes=sorted(set(data.y)))
        singles = default_models() | {"kernel, forgetting": learners.KernelRidge()}
        return {"Selector": Selector(), "Selector, classes declared": declared, **singles}

    show(study(models, sets, protocols.PowersOfTwo(10, options.draws), options))


def ablation(sets, options) -> None:
    protocol = protocols.PowersOfTwo(10, options.draws)
    frame = study(lambda data: variants.ablations(), sets, protocol, options)
    alone = frame[frame["model"].str.startswith("only")]
    means = alone.groupby(["dataset", "n", "metric", "model"])["value"].mean()
    best = means.groupby(level=[0, 1, 2]).max().reset_index()
    show(frame)
    show(best.assign(model="best single at each size, in hindsight", run=0))


def labels(sets, options) -> None:
    """Peers get the same draws, in the form of input that they do best with on the whole."""
    protocol = protocols.PowersOfTwo(10, options.draws, largest=PEER_LIMIT)
    frames = [study(lambda data: {"Selector": Selector()}, sets, protocol, options)]
    makers = {name: (make, forms) for name, (make, forms, _) in peers.RIVER.items()}
    makers["scikit-learn forest"] = lambda data, seed: RandomForestClassifier(40), [peers.one_hot]
    for name, (make, forms) in makers.items():
        tried = []
        for form in forms:
            path = options.out / "peers" / f"paper17 {name} {form.__name__} {options.draws}.csv"
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                models = lambda data, make=make, name=name: {name: make(data, 1)}  # noqa: E731
                study(models, map(form, sets), protocol, options).to_csv(path, index=False)
            tried.append(pd.read_csv(path))
        frames.append(max(tried, key=lambda frame: frame["value"].mean()))
    frame = pd.concat(frames)
    show(frame)
    # A set that runs out of rows keeps its last score, so that every size averages all sets.
    means = frame.groupby(["model", "dataset", "n"])["value"].mean().unstack().ffill(axis=1)
    curves = means.groupby(level="model").mean().loc[frame["model"].unique()]
    needed = {
        n: curves.apply(_labels_for, args=(curves.loc["Selector", n],), axis=1)
        for n in (16, 64, 256)
    }
    print(pd.DataFrame(needed).round().to_string())
    if options.plot:
        shown = curves.loc[[name for name in curves.index if name[6:] not in peers.SELECTORS]]
        tidy = shown.stack().rename("value").reset_index()
        figure = Curves(tidy.assign(dataset="mean", run=0, metric="roc_auc")).plot()
        figure.suptitle(f"Mean test AUC over {len(sets)} data sets")
        figure.savefig(options.plot, dpi=110)


def _labels_for(curve: pd.Series, target: float) -> float:
    """The size at which a curve first reaches the target; infinite if it never does."""
    sizes = np.log2(curve.index.to_numpy(float))
    return 2 ** np.interp(target, np.maximum.accumulate(curve.to_numpy()), sizes, right=np.inf)


def main() -> None:
    parts = {part.__name__: part for part in (quality, ablation, labels)}
    parser = datasets.parser(__doc__)
    parser.add_argument("part", choices=parts, nargs="?", default="quality")
    parser.add_argument("--draws", type=int, default=10, help="per fold")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--only", nargs="+", help="these data sets")
    parser.add_argument("--plot", help="with `labels`: where to save the figure")
    options = parser.parse_args()
    parts[options.part](datasets.load("paper17", options.data, options.only), options)


if __name__ == "__main__":
    main()
