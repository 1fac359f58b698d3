"""How well a curve up to n examples forecasts its score at 4n."""

import warnings

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from benchmarks import datasets
from streamsel import Curves, learners, learning_curves
from streamsel.protocols import PowersOfTwo

MOST_ROWS = 6000
METRICS = ["roc_auc", "accuracy", "log_loss"]
# The forecast's constants were chosen on these alone. Near copies are on the same side.
TUNING = {
    "australian", "crx", "bupa", "heart", "horsecolic", "hypothyroid", "sickeuthyroid", "mushroom",
    "pima", "spam", "elec2", "segment", "bananas", "nursery",
}  # fmt: skip
MODELS = {
    "vfi": learners.VFI(),
    "bayes": learners.NaiveBayes(),
    "forest": learners.Forest(),
    "logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=30)),
    "tree": DecisionTreeClassifier(),
}


def tables(folder) -> list[datasets.Dataset]:
    groups = [datasets.load(group, folder) for group in ("paper17", "curves", "streams")]
    distinct = [data for group in groups for data in group if data.name != "credit-g"]
    return [data.shuffled(0).take(slice(MOST_ROWS)) for data in distinct]


def study(sets: list[datasets.Dataset]) -> Curves:
    X, nominal = {d.name: (d.X, d.y) for d in sets}, {d.name: d.nominal for d in sets}
    return learning_curves(MODELS, X, None, PowersOfTwo(10, 4), METRICS, nominal=nominal)


def check(seen: Curves, whole: Curves, metric: str, times: int) -> pd.DataFrame:
    """Forecasts from the end of the curves that were seen, beside the truth in the whole ones."""
    keys, last = ["dataset", "model", "n"], seen.summary(metric, by_dataset=True).reset_index()
    largest = last["final_n"].max()
    last = last[last["final_n"] == largest][["dataset", "model", "final"]]
    truth = (
        whole.to_frame().query("metric == @metric").groupby(keys, as_index=False)["value"].mean()
    )
    return seen.forecast(largest * times, metric).merge(last).merge(truth).assign(metric=metric)


def grade(checked: pd.DataFrame) -> pd.Series:
    error = (checked["score"] - checked["value"]).abs().mean()
    return pd.Series(
        {
            "forecasts": len(checked),
            "error": error,
            "of repeating": error / (checked["final"] - checked["value"]).abs().mean(),
            "held": checked["value"].between(checked["low"], checked["high"]).mean(),
            "width": (checked["high"] - checked["low"]).mean(),
        }
    )


def main() -> None:
    options = datasets.parser(__doc__)
    options.add_argument("--tuning", action="store_true", help="the tuning sets, not the others")
    arguments = options.parse_args()
    warnings.simplefilter("ignore")
    sets = [data for data in tables(arguments.data) if (data.name in TUNING) == arguments.tuning]
    whole = study(sets)
    small = [study([d.take(slice(rows)) for d in sets if len(d) > 3000]) for rows in (150, 600)]
    cut = [whole.select(largest=2**k) for k in range(6, 11)]
    for title, studies, times in [
        ("curves cut at 64 or more, to 4 times", cut, 4),
        ("the same, to 16 times", cut, 16),
        ("tables of 150 and 600 rows, to 4 times", small, 4),
    ]:
        checked = pd.concat(check(seen, whole, m, times) for seen in studies for m in METRICS)
        print(f"\n{title}\n{checked.groupby('metric').apply(grade).round(3)}")
        if studies is cut and times == 4:
            print(checked.query("metric == 'roc_auc'").groupby("model").apply(grade).round(3))


if __name__ == "__main__":
    main()
