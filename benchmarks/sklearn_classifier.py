"""The scikit-learn classifier beside that library's forests, on a held-out quarter of each set."""

import time

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.model_selection import train_test_split

from benchmarks import datasets
from benchmarks.scoring import geometric_mean
from streamsel.integrations.sklearn import SelectorClassifier

MODELS = {
    "SelectorClassifier": SelectorClassifier,
    "RandomForestClassifier": RandomForestClassifier,
    "HistGradientBoostingClassifier": HistGradientBoostingClassifier,
}


def main() -> None:
    options = datasets.parser(__doc__).parse_args()
    records = []
    for data in datasets.load("paper17", options.data):
        encoded = pd.get_dummies(data.X, columns=data.nominal).to_numpy(float)
        train, test = train_test_split(range(len(data)), random_state=0, stratify=data.y)
        for name, kind in MODELS.items():
            ours = kind is SelectorClassifier
            X = data.X if ours else pd.DataFrame(encoded)
            model = kind(random_state=0, **({"nominal": data.nominal} if ours else {}))
            if not records:
                model.fit(X, data.y).predict(X)  # Loads the kernels.
            start = time.perf_counter()
            model.fit(X.iloc[train], data.y.iloc[train])
            fitted = time.perf_counter()
            hits = model.predict(X.iloc[test]) == data.y.iloc[test]
            times = 1000 * (fitted - start), 1000 * (time.perf_counter() - fitted)
            records.append((name, hits.mean(), *times))
    table = pd.DataFrame(records, columns=["model", "accuracy", "fit_ms", "predict_ms"])
    means = {"accuracy": "mean", "fit_ms": geometric_mean, "predict_ms": geometric_mean}
    print(table.groupby("model", sort=False).agg(means).round(3))


if __name__ == "__main__":
    main()
