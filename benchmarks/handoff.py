"""The hand-off itself, with candidates that users might bring."""

import collections
import copy
import itertools

import numpy as np
import pandas as pd
from river import base, dummy, forest, linear_model, preprocessing, tree

from benchmarks import datasets, peers
from benchmarks.scoring import through_batch, through_dicts
from benchmarks.shapes import synthetic
from streamsel import Selector, learners, policies
from streamsel.tree import HoeffdingTreeClassifier

SEEDS = range(20)
CROSSING_GAP = 0.05


def log_odds(X: np.ndarray, kind: str) -> np.ndarray:
    linear, crossed = X[..., :4].sum(axis=-1), np.sign(X[..., 4] * X[..., 5])
    return {"linear": 1.5 * linear, "mixed": linear + 2.5 * crossed, "xor": 3 * crossed}[kind]


class Oracle(base.Classifier):
    """Knows the true probabilities from the first row: the hardest candidate to keep up with."""

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def learn_one(self, x, y) -> None:
        pass

    def predict_proba_one(self, x):
        chance = 1 / (1 + np.exp(-log_odds(np.array([*x.values()]), self.kind)))
        return {False: 1 - chance, True: chance}


def shapes(seed: int, rows: int, kind: str) -> datasets.Dataset:
    """Eight normal features, and a label that is linear in them, or partly, or not at all."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 8))
    y = log_odds(X, kind) + rng.logistic(size=rows) > 0
    return datasets.Dataset(kind, pd.DataFrame(X).add_prefix("x"), pd.Series(y), [])


def logistic():
    return preprocessing.StandardScaler() | linear_model.LogisticRegression()


def crossing_cases(options) -> dict:
    """name: (the stream for a seed, the early learner, the late one)."""
    [adult] = datasets.load("paper17", options.data, ["adult"])
    bananas, letter = datasets.load("streams", options.data, ["bananas", "letter"])
    kernel = learners.KernelRidge(forget=False)
    return {
        "Adult: VFI, forest": (
            lambda seed: adult.shuffled(seed).take(slice(8192)), learners.VFI(), learners.Forest()
        ),
        "Adult: VFI, tree": (
            lambda seed: adult.shuffled(seed).take(slice(8192)),
            learners.VFI(), HoeffdingTreeClassifier(),
        ),
        "letter: kernel, network": (
            lambda seed: letter.shuffled(seed).take(slice(8192)), kernel, learners.Network()
        ),
        "bananas: kernel, network": (
            bananas.shuffled, learners.KernelRidge(64), learners.Network()
        ),
        "mixed: naive Bayes, forest": (
            lambda seed: shapes(seed, 8192, "mixed"), learners.NaiveBayes(), learners.Forest()
        ),
        "mixed: river logistic, network": (
            lambda seed: shapes(seed, 4096, "mixed"), logistic(), learners.Network()
        ),
    }  # fmt: skip


def followed(model: Selector, data) -> tuple[float, dict[int, str]]:
    """The mean log loss, and the leader at each power of two."""
    loss = through_batch(model, data).losses.mean()
    sizes = [1 << k for k in range(1, len(data).bit_length())]
    passed = {n: [h.target for h in model.handoffs if h.n <= n] for n in sizes}
    return loss, {n: targets[-1] if targets else "early" for n, targets in passed.items()}


def crossing(options) -> None:
    table = {}
    for case, (stream, early, late) in crossing_cases(options).items():
        models = {"early": early, "late": late}
        losses, leaders, curves = collections.defaultdict(list), collections.defaultdict(list), []
        for seed in SEEDS:
            data = stream(seed)
            contenders = {name: Selector({name: model}) for name, model in models.items()}
            contenders |= {
                str(p): Selector(models, p) for p in (policies.Blend(), policies.Switch())
            }
            for name, model in contenders.items():
                loss, leader = followed(model, data)
                losses[name].append(loss)
                leaders[name].append(leader)
                curves += [model.curves.to_frame()] if name in models else []
            if seed < len(peers.SEEDS):
                for name, make in peers.SELECTORS.items():
                    rival = make(copy.deepcopy([early, late]), len(data), seed)
                    losses[name].append(through_dicts(rival, data.rows(), data.y).losses.mean())
        table[case] = {name: np.mean(some) for name, some in losses.items()}
        means = pd.concat(curves).query("metric == 'log_loss'").groupby(["n", "model"])["value"]
        gap = means.mean().unstack().eval("early - late")
        # The curves cross before the first size from which the late learner stays ahead.
        due = 4 * gap.index[gap <= 0].max()
        table[case] |= {"doubling after": due, "gap there": gap.get(due)}
        for policy in ("Blend", "Switch"):
            if due in gap:
                table[case][f"{policy} late"] = np.mean([s[due] == "late" for s in leaders[policy]])
        if case == "Adult: VFI, forest":
            for n in (64, 8192):
                print(f"Adult at {n}:", dict(collections.Counter(s[n] for s in leaders["Blend"])))
    print(pd.DataFrame(table).T.round(3).to_string())


def regret(options) -> None:
    """Nats lost over 10,000 rows to a candidate that is best throughout."""
    useless = {"prior": dummy.PriorClassifier(), "last": dummy.NoChangeClassifier()}
    table = collections.defaultdict(list)
    for seed in peers.SEEDS:
        for kind, best, other in [
            ("linear", HoeffdingTreeClassifier(max_depth=0), learners.VFI()),
            ("xor", learners.Forest(), learners.NaiveBayes()),
            ("mixed", Oracle("mixed"), learners.Forest()),
        ]:
            data = shapes(seed, 10_000, kind)
            alone = (
                through_dicts(best.clone(), data.rows(), data.y),
                through_batch(Selector([best]), data),
            )
            own = min(run.losses.sum() for run in alone)
            casts = {
                "first": {"best": best, "other": other},
                "last": {"other": other, "best": best},
                "among useless": useless | {"best": best, "other": other},
            }
            for (cast, models), policy in itertools.product(
                casts.items(), (policies.Blend(), policies.Switch())
            ):
                total = through_batch(Selector(models, policy), data).losses.sum()
                table[kind, cast, str(policy)].append(total - own)
    print(pd.DataFrame(table).agg(["mean", "max"]).T.round(1).to_string())


def wake(options) -> None:
    """Rows from a change at 100,000 until the sleeper that it favours leads."""
    models = {
        "linear": HoeffdingTreeClassifier(max_depth=0),
        "forest": learners.Forest(window=1024),
    }
    for policy, seed in itertools.product((policies.Blend(), policies.Switch()), peers.SEEDS):
        model = Selector(models, policy)
        through_batch(model, shapes(seed, 100_000, "linear"))
        asleep = "forest" not in model.awake
        through_batch(model, shapes(seed + 100, 10_000, "xor"))
        rows = [h.n - 100_000 for h in model.handoffs if h.n > 100_000 and h.target == "forest"]
        print(f"{policy} seed {seed}: asleep before: {asleep}; leads after {rows[:1]} rows")


def sleep(options) -> None:
    """What sleep saves, beside the candidate that is best over the last 8,192 rows scored."""
    models = [learners.VFI(), forest.ARFClassifier(seed=1), tree.HoeffdingTreeClassifier()]
    [letter] = datasets.load("streams", options.data, ["letter"])
    warm = shapes(0, 600, "linear")
    through_dicts(Selector(models), warm.rows(), warm.y)  # So that no timing includes compiling.
    for data in synthetic("clusters", 30_000), letter, shapes(0, 30_000, "linear"):
        awake, sleepy = (Selector(models, policies.Blend(sleep)) for sleep in (False, True))
        runs = [through_dicts(model, data.rows(), data.y) for model in (awake, sleepy)]
        best = awake.curves.summary()["final"].drop("selector").idxmin()
        times, losses = zip(*((run.seconds, run.losses.mean()) for run in runs))
        print(
            f"{data.name}, where {best} is best: {times[1] / times[0]:.2f} of the time, "
            f"log loss {losses[1] / losses[0] - 1:+.2%}"
        )


def main() -> None:
    parts = {part.__name__: part for part in (crossing, regret, wake, sleep)}
    parser = datasets.parser(__doc__)
    parser.add_argument("parts", choices=parts, nargs="+")
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options)


if __name__ == "__main__":
    main()
