"""Quality on the streams beside every peer: errors, log loss, calibration and late labels."""

import collections
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from benchmarks import datasets, peers, variants
from benchmarks.scoring import (
    Run,
    as_run,
    error_ratio,
    geometric_mean,
    through_batch,
    through_dicts,
)
from streamsel import Selector

DELAY = 100
RARE_SHARE = 0.02


def score(runs: list[Run]) -> tuple[float, float]:
    return np.mean([r.hits.mean() for r in runs]), np.mean([r.losses.mean() for r in runs])


def river_scores(data, folder, delay=0) -> dict[str, tuple[float, float]]:
    """Each peer's best accuracy and best log loss over its forms of input."""
    scores = {}
    for name in peers.RIVER:
        forms = [score(runs) for runs in peers.run_river(name, data, folder, delay).values()]
        scores[name] = max(form[0] for form in forms), min(form[1] for form in forms)
    return scores


def ours(data) -> list[Run]:
    return [through_batch(Selector(nominal=data.nominal, seed=s), data) for s in peers.SEEDS]


def calibration_error(run: Run) -> float:
    """Confidence against accuracy in 10 equal-width bins, after the first 1,000 rows."""
    confidence, hits = run.probabilities[1000:].max(axis=1), run.hits[1000:]
    bins = np.minimum((confidence * 10).astype(int), 9)
    return np.abs(np.bincount(bins, confidence - hits)).sum() / len(hits)


def quality(streams, folder) -> None:
    table, errors = {}, {}
    for data in streams:
        runs = ours(data)
        errors[data.name] = np.mean([calibration_error(run) for run in runs])
        scores = {"Selector": score(runs), **river_scores(data, folder)}
        refits = [partial(peers.run_refitted_forest, data, seed) for seed in peers.SEEDS]
        paths = [folder / f"{data.name} refitted {seed}.npz" for seed in peers.SEEDS]
        scores["scikit-learn forest"] = score(list(map(peers.cached, paths, refits)))
        for name in peers.MOA:
            if paths := sorted(folder.glob(f"{data.name} {name} *.npz")):
                scores[name] = score([peers.cached(path, None) for path in paths])
        scores["previous label"] = (data.y == data.y.shift()).mean(), np.nan
        table[data.name] = pd.DataFrame(scores, index=["accuracy", "log loss"]).T
    accuracy, loss = (pd.DataFrame({k: v[c] for k, v in table.items()}) for c in table[data.name])
    print((100 * accuracy).round(1).to_string(), loss.round(3).to_string(), sep="\n\n")
    for group, pattern in {"river": "river", "all": "river|MOA|scikit"}.items():
        best, least = accuracy.filter(regex=pattern, axis=0), loss.filter(regex=pattern, axis=0)
        fewer = 1 - geometric_mean(error_ratio(accuracy.loc["Selector"], best.max()))
        ratio = loss.loc["Selector"] / least.min()
        margin = (accuracy.loc["Selector"] - best.max()).min()
        print(
            f"against the best of {group}: {fewer:.1%} fewer errors, {geometric_mean(ratio):.3f} "
            f"of the log loss (at most {ratio.max():.2f}), least margin {100 * margin:+.2f} points"
        )
    print("calibration error", pd.Series(errors).round(3).to_dict())


def ablation(streams, folder) -> None:
    ratios = collections.defaultdict(list)
    for data in streams:
        accuracies, losses = zip(*river_scores(data, folder).values())
        runs = collections.defaultdict(list)
        for seed in peers.SEEDS:
            for name, model in variants.ablations(seed).items():
                runs[name].append(through_batch(model.clone({"nominal": data.nominal}), data))
        scores = {name: score(some) for name, some in runs.items()}
        alone = np.array([one for name, one in scores.items() if name.startswith("only")])
        scores["best single in hindsight"] = alone[:, 0].max(), alone[:, 1].min()
        for name, (accuracy, loss) in scores.items():
            ratios[name].append((error_ratio(accuracy, max(accuracies)), loss / min(losses)))
    table = {name: [geometric_mean(c) for c in zip(*pairs)] for name, pairs in ratios.items()}
    print(pd.DataFrame(table, index=["errors", "log loss"]).T.round(3).to_string())


def served_late(model, data) -> Run:
    labels, tickets = list(data.y), []
    for i, x in enumerate(data.rows()):
        tickets.append(model.serve(x))
        if i >= DELAY:
            model.feedback(tickets[i - DELAY].id, labels[i - DELAY])
    return as_run([ticket.proba for ticket in tickets], labels, 0.0)


def late(streams, folder) -> None:
    table = {}
    for data in streams:
        model = Selector(nominal=data.nominal)
        models = [model.clone({"seed": seed}) for seed in peers.SEEDS]
        table[data.name] = {
            "serve": score([served_late(m.clone(), data) for m in models])[1],
            "learn_one": score([through_dicts(m, data.rows(), data.y, DELAY) for m in models])[1],
            "best river": min(loss for _, loss in river_scores(data, folder, DELAY).values()),
        }
    frame = pd.DataFrame(table)
    frame["ratio"] = (frame / frame.loc["best river"]).apply(geometric_mean, axis=1)
    print(frame.round(3).to_string())


def make_rare(data):
    """The smallest class of at least 5% against the rest, thinned to 2% of up to 10,000 rows."""
    shares = data.y.value_counts(normalize=True)
    positive = (
        (data.y == shares[shares >= 0.05].idxmin()) if shares.max() >= 0.05 else data.y == data.y[0]
    )
    odds = RARE_SHARE / (1 - RARE_SHARE) * (~positive).sum() / positive.sum()
    kept = ~positive | (np.random.default_rng(0).random(len(data)) < odds)
    rare = datasets.Dataset(f"{data.name}-rare", data.X, positive, data.nominal)
    return rare.take(np.flatnonzero(kept)[:10_000])


def rare(streams, folder) -> None:
    def precision(runs):
        return np.mean([average_precision_score(r.truth, r.probabilities[:, 1]) for r in runs])

    table = {}
    for data in (make_rare(data) for data in streams if len(data) > 5000):
        table[data.name] = {"Selector": precision(ours(data))} | {
            name: max(map(precision, peers.run_river(name, data, folder).values()))
            for name in peers.RIVER
        }
    print(pd.DataFrame(table).round(3).to_string())


def main() -> None:
    parts = {part.__name__: part for part in (quality, ablation, late, rare)}
    parser = datasets.parser(__doc__)
    parser.add_argument("part", choices=parts, nargs="?", default="quality")
    parser.add_argument("--only", nargs="+", help="these streams")
    options = parser.parse_args()
    parts[options.part](datasets.load("streams", options.data, options.only), options.out / "peers")


if __name__ == "__main__":
    main()
