"""Writes a release's frozen samples: `python -m tests.saving.record tests/saved/VERSION`.

Each sample is one file, as a user would have it, compressed. `answers.json` holds what each
answered when it was saved. A folder is written once, by its release, and never again.
"""

import json
import lzma
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from river import linear_model, metrics, naive_bayes, preprocessing
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from streamsel import Selector, learners, policies
from streamsel.integrations.sklearn import SelectorClassifier
from streamsel.saving import from_bytes, to_bytes
from streamsel.tree import HoeffdingTreeClassifier, RiverHoeffdingTreeClassifier
from tests.saving.own_parts import BestLately, ClassShares, RefittedShares

N_ASKED, N_WAITING = 12, 8
RUN = ["--target", "y", "--delay", "5", "--nominal", "code"]


def stream(n, start=0, plain=False):
    """Rows `start` to `start + n` of an endless stream that needs no random generator."""
    i = np.arange(start, start + n)
    u, v, w = ((i * i * factor + i * 7919) % 10007 / 10007 for factor in (4099, 2713, 6553))
    y = pd.Series(np.where(u + 0.2 * w > 0.6, "yes", "no"))
    X = pd.DataFrame({"a": u.round(2), "b": v.round(1)})
    if not plain:
        X["b"] = X["b"].mask(w < 0.1)
        X["colour"] = np.where(w > 0.5, "dark red", "blue")
        X["code"] = (v * 5).astype(int)
        X["when"] = pd.Timestamp("2026-01-01") + pd.to_timedelta((v * 40).astype(int), "h")
        X["note"] = [f"parcel {k} is late again today" for k in (w * 6).astype(int)]
    return X, y


def pair(**settings):
    return Selector({"vfi": learners.VFI(), "forest": learners.Forest(4, 64)}, **settings)


def tree(*leaf_model, **settings):
    return HoeffdingTreeClassifier(*leaf_model, grace_period=40, tau=0.3, **settings)


def trained(model):
    model.learn_many(*stream(30, 9000))
    return model


def samples():
    """name: (model, rows to learn, whether it reads only plain numbers)."""
    logistic = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    scikit = {
        "refitted": LogisticRegression(),
        "pipeline": make_pipeline(StandardScaler(), LogisticRegression()),
        "incremental": SGDClassifier(loss="log_loss", random_state=0),
        "fitted": SGDClassifier(loss="log_loss", random_state=0).fit(*stream(99, 9000, True)),
    }
    own = [ClassShares(), RefittedShares(), learners.VFI()]
    rich = {
        "vfi": learners.VFI(weight_by_confidence=True),
        "naive-bayes": learners.NaiveBayes(nominal=["code"]),
        "naive-bayes-gaussian": learners.NaiveBayes("gaussian"),
        "naive-bayes-mdl": learners.NaiveBayes("mdl"),
        "naive-bayes-selective": learners.NaiveBayes("modl", "modl", selective=True),
        "kernel-ridge": learners.KernelRidge(64),
        "forest": learners.Forest(4, 64, seed=1),
        "network": learners.Network(),
        "c45": learners.C45(),
        "adtree": learners.ADTree(),
        "leaves-linear": tree(),
        "leaves-bayes": tree(leaf_prediction="nb"),
        "leaves-majority": tree(leaf_prediction="mc"),
        "leaves-vfi": tree(learners.VFI()),
        "leaves-inherited": tree(learners.KernelRidge(16), inherit="model"),
        "leaves-selector": tree(pair()),
        "policy-blend": pair(policy=policies.Blend(), classes=["yes", "no"], nominal=["code"]),
        "policy-switch": pair(policy=policies.Switch(), metric="accuracy"),
        "policy-schedule": pair(policy=policies.Schedule({0: "vfi", 300: "forest"})),
        "trained-candidate": Selector([trained(learners.VFI()), learners.Forest(4, 64)]),
        "river-metric": pair(metric=metrics.MacroF1()),
        "own-parts": Selector(own, BestLately()),
        "paper": Selector({k: learners.paper()[k] for k in ("W-IB1", "W-RegLog", "W-SCart")}),
        "selector.pickle": Selector(),
        "forest.pickle": learners.Forest(4, 64),
        "wrapper.pickle": SelectorClassifier(),
    }
    plain = {
        "river-candidate": Selector({"kernel": learners.KernelRidge(64), "logistic": logistic}),
        "scikit-learn-candidates": Selector(scikit),
        "leaves-river": tree(naive_bayes.GaussianNB()),
        "own-learner": ClassShares(),
        "pipeline.pickle": preprocessing.StandardScaler() | pair(),
        "tree-on-river.pickle": RiverHoeffdingTreeClassifier(learners.VFI(), grace_period=40),
    }
    return (
        {name: (model, 250, False) for name, model in rich.items()}
        | {name: (model, 250, True) for name, model in plain.items()}
        | {"selector-new": (Selector(), 0, False), "selector-young": (Selector(), 40, False)}
        | {"selector-old": (Selector(), 9000, True)}
    )


def ask(model, seen, plain):
    """The chance of "yes" for the next few rows."""
    X, _ = stream(N_ASKED, seen, plain)
    if isinstance(model, SelectorClassifier):
        return model.predict_proba(X)[:, 1].tolist()
    return [model.predict_proba_one(x).get("yes", 0.0) for x in X.to_dict("records")]


def describe(model, seen, plain):
    facts = {"seen": seen, "plain": plain, "answers": ask(model, seen, plain)}
    if isinstance(model, Selector):
        facts |= {name: getattr(model, name) for name in ("n_seen", "pending", "weights", "awake")}
        facts["handoffs"] = [list(handoff) for handoff in model.handoffs]
        facts["curves"] = model.curves.to_frame()["value"].round(6).tolist() if seen else []
    return facts


def write_sample(name, model, seen, plain):
    X, y = stream(seen, plain=plain)
    if isinstance(model, SelectorClassifier):
        model.fit(X, y)
    else:
        for x, label in zip(X.to_dict("records"), y):
            model.predict_proba_one(x)
            model.learn_one(x, label)
    if isinstance(model, Selector):
        for i, x in enumerate(stream(N_WAITING, seen, plain)[0].to_dict("records"), seen):
            model.serve(x, id=i)
    data = pickle.dumps(model) if name.endswith(".pickle") else to_bytes(model)
    return data, describe(model, seen, plain)


def write_run(folder, rows):
    """The file that `run` learns, and its command line."""
    X, y = stream(rows)
    X.assign(y=y).to_csv(folder / "rows.csv", index=False)
    return ["run", str(folder / "rows.csv"), *RUN, "--save", str(folder / "model")]


def main(folder):
    folder.mkdir()
    written = {name: write_sample(name, *sample) for name, sample in samples().items()}
    with tempfile.TemporaryDirectory() as scratch:
        command = write_run(Path(scratch), 250)
        subprocess.run([sys.executable, "-m", "streamsel", *command], check=True)
        data = Path(scratch, "model").read_bytes()
    written["run"] = data, describe(from_bytes(data), 250, False)
    for name, (data, _) in written.items():
        (folder / f"{name}.xz").write_bytes(lzma.compress(data))
    lines = (f"{json.dumps(name)}: {json.dumps(facts)}" for name, (_, facts) in written.items())
    (folder / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
