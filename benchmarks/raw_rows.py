"""Text, ids and timestamps as they come, beside peers that get them prepared.

    python -m benchmarks.raw_rows --data DIR --vowpal-wabbit PYTHON [--speed | --embeddings FILE]

PYTHON is an interpreter with `vowpalwabbit` installed. Peers' scores are kept in `--out`.
"""

import json
import re
import subprocess
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from river import naive_bayes
from sklearn.feature_extraction import DictVectorizer
lazy import lightgbm

from benchmarks import datasets
from benchmarks.scoring import Run, through_batch, through_dicts
from streamsel import Selector
from streamsel.saving import to_bytes

# Vowpal Wabbit is scored at the best of these, chosen afterwards for each set.
LEARNING_RATES = 0.5, 2, 8
# LightGBM grows a tree for each class at each round, which takes minutes beyond this many.
MOST_BOOSTED_CLASSES = 10


def read(folder: Path, name: str) -> datasets.Dataset:
    """With no types declared: ids are whole numbers, and times are text."""
    X = pd.read_csv(folder / f"{name}.csv.gz", keep_default_na=False, na_values=[""])
    return datasets.Dataset(name, X.drop(columns="class"), X["class"].astype(str), [])


def with_calendar(X: pd.DataFrame, kinds: dict) -> pd.DataFrame:
    for name in kinds["time"]:
        times = pd.to_datetime(X[name]).dt
        fields = {"hour": times.hour, "weekday": times.weekday, "month": times.month}
        X = X.drop(columns=name).assign(**fields)
    return X


def words(text: str) -> list[str]:
    found = re.findall(r"\w+", text.lower())
    return found + [f"{one}_{other}" for one, other in pairwise(found)]


def tokens(X: pd.DataFrame, kinds: dict) -> list[list[str]]:
    """Words and pairs of words; ids and calendar fields as categories; numbers as deciles."""
    X = with_calendar(X, kinds)
    for name in kinds["numeric"]:
        if X[name].nunique() > 10:
            X[name] = pd.qcut(X[name], 10, labels=False, duplicates="drop")
    return [
        [
            token
            for name, value in x.items()
            for token in (words(str(value)) if name in kinds["text"] else [f"{name}={value}"])
        ]
        for x in X.to_dict("records")
    ]


def vowpal_wabbit(python: str, rows: list[list[str]], y: pd.Series, options: str) -> Run:
    truth = pd.factorize(y, sort=True)[0]
    features = ["|a " + " ".join(row) for row in rows]
    job = json.dumps({"options": options, "features": features, "labels": truth.tolist()})
    command = [python, "-I", str(Path(__file__).with_name("vowpal_wabbit.py"))]
    done = json.loads(subprocess.run(command, input=job, text=True, stdout=-1, check=True).stdout)
    return Run(np.array(done["answers"]), truth, done["seconds"])


def refitted_lightgbm(data: datasets.Dataset, kinds: dict) -> Run:
    """Refitted on all rows so far at each doubling, and the class shares until 32 rows."""
    truth, classes = pd.factorize(data.y, sort=True)
    if kinds["text"]:
        X = DictVectorizer().fit_transform(map(Counter, tokens(data.X, kinds)))
    else:
        X = with_calendar(data.X, kinds).astype(dict.fromkeys(kinds["nominal"], "category"))
    answers, start = np.zeros((len(data), len(classes))), time.perf_counter()
    for n in 2 ** np.arange((len(data) - 1).bit_length()):
        seen = np.bincount(truth[:n], minlength=len(classes))
        answers[n : 2 * n] = (seen + 1) / (n + len(classes))
        if n >= 32 and seen.all():
            model = lightgbm.LGBMClassifier(learning_rate=0.05, n_jobs=1, verbose=-1)
            answers[n : 2 * n] = model.fit(X[:n], truth[:n]).predict_proba(X[n : 2 * n])
    return Run(answers, truth, time.perf_counter() - start)


def peers(data: datasets.Dataset, kinds: dict, python: str) -> dict[str, Run]:
    rows, runs = tokens(data.X, kinds), {}
    pairs = "" if kinds["text"] else " -q aa"
    rates = LEARNING_RATES if kinds["text"] else [rate / 8 for rate in LEARNING_RATES]
    tried = [vowpal_wabbit(python, rows, data.y, f"-l {rate}{pairs}") for rate in rates]
    runs["Vowpal Wabbit"] = min(tried, key=lambda run: run.losses.mean())
    if data.y.nunique() <= MOST_BOOSTED_CLASSES:
        runs["LightGBM"] = refitted_lightgbm(data, kinds)
        counts = [dict(Counter(row)) for row in rows]
        runs["naive Bayes"] = through_dicts(naive_bayes.MultinomialNB(), counts, data.y)
    return runs


def scores(run: Run) -> dict[str, float]:
    return {"accuracy": float(run.hits.mean()), "log loss": float(run.losses.mean())}


def quality(sets: list[datasets.Dataset], manifest: dict, python: str, out: Path) -> None:
    ratios = []
    for data in sets:
        cache = out / f"raw-peers-{data.name}.json"
        if not cache.exists():
            runs = peers(data, manifest[data.name], python)
            cache.write_text(json.dumps({name: scores(run) for name, run in runs.items()}))
        results = json.loads(cache.read_text())
        best = min(result["log loss"] for result in results.values())
        models = [Selector(seed=seed) for seed in range(3)]
        ours = pd.DataFrame([scores(through_batch(model, data)) for model in models]).mean()
        ratios.append(ours["log loss"] / best)
        young = Selector()
        young.learn_many(data.X[:100], data.y[:100])
        print(pd.DataFrame(results | {"Selector": ours}).T.round(4).rename_axis(data.name))
        print(f"log loss over the best peer's: {ratios[-1]:.3f} (target: at most 1)")
        sizes = [len(to_bytes(model)) / 1e6 for model in (young, models[0])]
        print("saved size: {:.2f} MB after 100 rows, {:.1f} MB at the end\n".format(*sizes))
    print(f"mean ratio: {np.mean(ratios):.3f} (target: at most 0.8)")


def speed(sets: list[datasets.Dataset], manifest: dict, python: str) -> None:
    """Vowpal Wabbit's time leaves out the splitting of words, and ours includes it."""
    for data in sets:
        if manifest[data.name]["text"]:
            rows, dicts = tokens(data.X, manifest[data.name]), data.rows()
            through_dicts(Selector(), dicts[:600], data.y[:600])
            theirs = min(vowpal_wabbit(python, rows, data.y, "").microseconds for _ in range(2))
            batches = min(through_batch(Selector(), data).microseconds for _ in range(3))
            one_by_one = min(
                through_dicts(Selector(), dicts, data.y).microseconds for _ in range(2)
            )
            print(
                f"{data.name}: us a row: Vowpal Wabbit {theirs:.1f}, batches {batches:.1f} "
                f"(target {theirs / 2:.1f}), dicts {one_by_one:.1f} (target {theirs:.1f})"
            )


def with_embeddings(data: datasets.Dataset, vectors: np.ndarray) -> None:
    data = data.take(slice(len(vectors)))
    both = data.X.assign(meaning=list(vectors))
    for name, X in {"text": data.X, "embedding": both[["meaning"]], "both": both}.items():
        run = through_batch(Selector(), datasets.Dataset(name, X, data.y, []))
        print(f"{name}: accuracy {run.hits.mean():.3f}, log loss {run.losses.mean():.3f}")


def main() -> None:
    parser = datasets.parser(__doc__)
    parser.add_argument("--vowpal-wabbit", required=True, metavar="PYTHON")
    parser.add_argument("--speed", action="store_true", help="time the text sets instead")
    parser.add_argument("--embeddings", type=Path, help="from benchmarks/embed.py")
    options = parser.parse_args()
    if options.data is None:
        parser.error("--data is required: a folder with raw/")
    manifest = json.loads((options.data / "raw" / "manifest.json").read_text())
    sets = [read(options.data / "raw", name) for name in manifest]
    options.out.mkdir(parents=True, exist_ok=True)
    if options.speed:
        speed(sets, manifest, options.vowpal_wabbit)
    elif options.embeddings:
        with_embeddings(read(options.data / "raw", "banking77"), np.load(options.embeddings))
    else:
        quality(sets, manifest, options.vowpal_wabbit, options.out)


if __name__ == "__main__":
    main()
