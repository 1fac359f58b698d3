"""The Hoeffding tree: against river's tree, against its leaf models alone, and within budget."""

import collections
import itertools
import pickle
import subprocess
import sys
import tracemalloc

import joblib
import numpy as np
import pandas as pd
import pytest
import river.tree
from river import base, checks, dummy, linear_model, naive_bayes, preprocessing
from sklearn.naive_bayes import GaussianNB

from streamsel import Selector, learners
from streamsel.saving import from_bytes, to_bytes
from streamsel.tree import HoeffdingTreeClassifier, RiverHoeffdingTreeClassifier
from tests.streams import accuracy, blobs, messy, one_by_one, records

EAGER = {"grace_period": 50, "tau": 0.5}
LEAVES = {
    "linear": {},
    "nb": {"leaf_prediction": "nb"},
    "mc": {"leaf_prediction": "mc"},
    "vfi": {"leaf_model": learners.VFI()},
}


class Diary(base.Classifier):
    """Keeps every row, and always answers 1."""

    def __init__(self):
        self.rows = []

    def learn_one(self, x, y, w=1.0):
        self.rows.append((x, y, w))

    def predict_proba_one(self, x):
        return {1: 1.0}

    @property
    def _multiclass(self):
        return True


def rings(n, seed=0, width=3, classes=2):
    """The class depends on the distance from a point, which no single leaf model can learn."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, width)), columns=[f"x{j}" for j in range(width)])
    y = (np.hypot(X["x0"] - 0.5, X["x1"]) * classes / 2.2).astype(int) % classes
    return X, y.mask(rng.random(n) < 0.03, rng.integers(classes, size=n))


def allocated(model):
    """The bytes that Python really allocates for a copy."""
    saved = pickle.dumps(model)
    tracemalloc.start()
    copy = pickle.loads(saved)
    n_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del copy
    return n_bytes


def diaries(tree):
    return [one.model.model.rows for one in tree._store.leaf_models.values()]


@pytest.mark.parametrize("criterion", ["info_gain", "gini"])
@pytest.mark.parametrize("classes", [2, 3])
def test_majority_leaves_grow_rivers_tree(criterion, classes):
    X, y = rings(8000, classes=classes)
    settings = {"leaf_prediction": "mc", "split_criterion": criterion, "tau": 0.15}
    settings["max_share_to_split"] = 1  # river also forgets the statistics of a nearly pure leaf.
    ours = HoeffdingTreeClassifier(**settings)
    theirs = river.tree.HoeffdingTreeClassifier(**settings)
    got = ours.predict_then_learn_many(X, y).to_numpy()
    expected = one_by_one(theirs, records(X), y)
    assert ours.n_leaves == theirs.n_leaves > 5
    assert (got.argmax(axis=1) == expected.argmax(axis=1)).mean() > 0.995


def test_default_leaves_beat_rivers_tree_and_are_calibrated():
    X, y = rings(10_000)
    ours = HoeffdingTreeClassifier().predict_then_learn_many(X, y)
    theirs = one_by_one(river.tree.HoeffdingTreeClassifier(), records(X), y)
    assert 1 - accuracy(ours, y, 5000) < 0.7 * (1 - accuracy(theirs, y, 5000))
    assert ours.max(axis=1)[-5000:].mean() == pytest.approx(accuracy(ours, y, 5000), abs=0.03)


def test_a_linear_leaf_is_adagrad():
    rng = np.random.default_rng(0)
    colours, y, weights = rng.integers(3, size=60), rng.integers(2, size=60), rng.random(60) + 0.5
    tree = HoeffdingTreeClassifier(classes=[0, 1], nominal=[0])
    got = tree.predict_then_learn_many(colours[:, None], y, weights)
    coefficients, squares = np.zeros((2, 4, 2))
    for colour, label, weight, answer in zip(colours, y, weights, got):
        odds = np.exp(coefficients[3] + coefficients[colour])
        assert answer == pytest.approx(odds / odds.sum(), abs=1e-5)
        gradient = weight * (odds / odds.sum() - np.eye(2)[label])
        for cell, step in (3, 0.3), (colour, 0.2):
            squares[cell] += gradient**2
            coefficients[cell] -= step * gradient / np.sqrt(1 + squares[cell])


@pytest.mark.parametrize("n_rows", [4, 32, 256])
def test_a_bayes_leaf_is_naive_bayes_whenever_it_has_drawn_its_bins(n_rows):
    X, y = messy(400)
    X = X.drop(columns="shop")
    tree, alone = HoeffdingTreeClassifier(learners.NaiveBayes(), max_depth=0), learners.NaiveBayes()
    for model in tree, alone:
        model.learn_many(X[:n_rows], y[:n_rows])
    np.testing.assert_allclose(tree.predict_proba_many(X), alone.predict_proba_many(X))


@pytest.mark.parametrize("leaves", LEAVES)
def test_a_late_feature_and_a_late_class_are_learned(leaves):
    X, y = blobs(6000, classes=3)
    X["a"] = X["a"].where(X.index >= 1000)
    y = y.where(y.index >= 1000, y % 2)
    tree = HoeffdingTreeClassifier(**LEAVES[leaves], max_depth=0 if leaves == "nb" else None)
    assert accuracy(tree.predict_then_learn_many(X[["a", "noise0"]], y), y, 500) > 0.9


@pytest.mark.parametrize("leaves", LEAVES)
def test_splits_on_categories_and_missing_values(leaves):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": rng.choice([*"abc"], 4000), "size": rng.normal(size=4000)})
    y = ((X["shop"] == "b") ^ (X["size"] > 0.5)).astype(int)
    X["shop"] = X["shop"].mask(rng.random(4000) < 0.03)
    tree = HoeffdingTreeClassifier(**LEAVES[leaves], **EAGER)
    assert accuracy(tree.predict_then_learn_many(X, y), y, 1000) > 0.92
    assert "shop == 'b'" in tree.to_text()


@pytest.mark.parametrize("wild", [np.inf, -1e30, 1e9])
@pytest.mark.parametrize("row", [0, 1, 2, 150])
def test_a_wild_value_does_not_spoil_the_splits(wild, row):
    X, y = blobs(1000)
    X.loc[row, "a"] = wild
    tree = HoeffdingTreeClassifier(leaf_prediction="mc")
    assert accuracy(tree.predict_then_learn_many(X[["a", "noise0"]], y), y, 700) > 0.95


def test_a_rare_feature_does_not_win_a_split_by_luck():
    X, y = blobs(1000)
    X["rare"] = y.where(y.index < 6)
    tree = HoeffdingTreeClassifier()
    tree.learn_many(X[["a", "rare"]], y)
    assert tree.to_text().startswith("a <=")


def test_a_weight_counts_as_that_many_rows():
    X, y = rings(3000)
    heavy, repeated = (HoeffdingTreeClassifier(leaf_prediction="mc", tau=0.2) for _ in range(2))
    heavy.learn_many(X, y, 2.0)
    repeated.learn_many(X.loc[X.index.repeat(2)], y.repeat(2))
    assert heavy.n_leaves == repeated.n_leaves > 3
    np.testing.assert_allclose(heavy.predict_proba_many(X), repeated.predict_proba_many(X))


def test_limits_on_growth():
    X, y = rings(3000)
    shallow = HoeffdingTreeClassifier(max_depth=2)
    shallow.learn_many(X, y)
    assert shallow.summary == {
        "n_nodes": 7, "n_branches": 3, "n_leaves": 4,
        "n_active_leaves": 4, "n_inactive_leaves": 0, "height": 3,
    }  # fmt: skip
    for settings in {"max_share_to_split": 0.4}, {"grace_period": 5000}:
        tree = HoeffdingTreeClassifier(**settings)
        tree.learn_many(X, y)
        assert tree.n_leaves == 1


def test_growth_does_not_depend_on_the_leaves():
    X, y = messy(1500)
    trees = [HoeffdingTreeClassifier(**leaves, **EAGER) for leaves in LEAVES.values()]
    for tree in trees:
        tree.learn_many(X, y)
    assert len({tree.to_text() for tree in trees}) == 1
    assert trees[0].n_leaves > 3


def test_a_single_leaf_is_its_model():
    X, y = messy(600)
    tree = HoeffdingTreeClassifier(learners.VFI(), max_depth=0)
    expected = learners.VFI().predict_then_learn_many(X, y)
    np.testing.assert_array_equal(tree.predict_then_learn_many(X, y), expected)


@pytest.mark.parametrize("inherit", ["rows", "model"])
def test_what_a_new_leaf_starts_from(inherit):
    X, y = blobs(400)
    prototype, weights = Diary(), np.tile([0.5, 1.5], 200)
    tree = HoeffdingTreeClassifier(prototype, inherit=inherit, grace_period=300, max_depth=1)
    tree.learn_many(X, y, weights)
    rows = list(zip(records(X), y, weights))
    threshold = tree._store.nodes["threshold"][0]
    for is_right, diary in enumerate(diaries(tree)):
        before, after = ([], rows[300 - 256 :]) if inherit == "rows" else (rows[:300], rows[300:])
        assert diary == before + [row for row in after if (row[0]["a"] > threshold) == is_right]
    assert tree.n_leaves == 2
    assert (tree.predict_proba_many(X)[1] == 1).all()
    assert not prototype.rows


def test_adaptive_leaves_leave_a_bad_model():
    X, y = blobs(1500)
    tree = HoeffdingTreeClassifier(Diary(), adaptive=True)
    assert accuracy(tree.predict_then_learn_many(X, y), y) > 0.9


@pytest.mark.parametrize(
    "leaf_model",
    [
        Selector({"vfi": learners.VFI(), "bayes": learners.NaiveBayes()}),
        preprocessing.StandardScaler() | linear_model.LogisticRegression(),
        naive_bayes.GaussianNB(),
        dummy.PriorClassifier(),
        GaussianNB(),
    ],
    ids=["selector", "pipeline", "river", "prior", "scikit-learn"],
)
def test_any_classifier_as_a_leaf(leaf_model):
    X, y = blobs(400)
    X, y = X.drop(columns="colour"), y.map({0: "no", 1: "yes"})
    by_row, by_batch = (HoeffdingTreeClassifier(leaf_model, **EAGER) for _ in range(2))
    got = by_batch.predict_then_learn_many(X, y)
    np.testing.assert_allclose(got, one_by_one(by_row, records(X), y))
    assert by_batch.n_leaves > 1
    assert accuracy(got, y == "yes") > 0.9


@pytest.mark.parametrize("leaves", LEAVES)
def test_the_budget_holds_and_the_tree_still_learns(leaves):
    X, y = rings(20_000, width=12, classes=3)
    tree = HoeffdingTreeClassifier(**LEAVES[leaves], max_size=1.05 if leaves == "vfi" else 0.3)
    tree.mutate(EAGER)
    for start in range(0, len(y), 2000):
        rows = slice(start, start + 2000)
        got = tree.predict_then_learn_many(X[rows], y[rows])
        assert allocated(tree) <= tree.max_size * 2**20
    assert tree.n_inactive_leaves > 0
    assert allocated(tree) > 0.4 * tree.max_size * 2**20
    assert accuracy(got, y[rows], 2000) > 0.7


@pytest.mark.parametrize("max_depth", [0, 3])
def test_the_budget_counts_a_model_that_grows(max_depth):
    X, y = rings(12_000)
    tree = HoeffdingTreeClassifier(Diary(), max_size=1.5, max_depth=max_depth, **EAGER)
    tree.learn_many(X, y)
    assert tree.n_inactive_leaves >= max_depth
    assert 0.9 < tree._raw_memory_usage / allocated(tree) < 2
    assert allocated(tree) <= 1.5 * 2**20


def test_the_least_useful_leaf_gives_up_its_model_and_can_win_it_back():
    rng = np.random.default_rng(0)
    X = rng.random((30_000, 40))
    hard_side = (X[:, 0] > 0.5) == (np.arange(len(X)) < 1500)
    y = np.where(hard_side, 1 + (X[:, 1] > 0.5), 0)
    y[1500:][~hard_side[1500:]] = 1
    tree = HoeffdingTreeClassifier(max_depth=1, max_size=1, classes=[0, 1, 2])
    tree.learn_many(X[:1500], y[:1500])
    tree._store.budget = 1
    tree._store._fit()
    assert tree._store.owners.tolist() == [2]
    tree.learn_many(X[1500:], y[1500:])
    assert tree._store.owners.tolist() == [1]


@pytest.mark.parametrize("leaves", LEAVES)
def test_at_the_budget_batches_and_saving_change_nothing(leaves):
    X, y = rings(3000, width=8, classes=3)
    X["shop"] = [f"s{i % (1 + i // 100)}" for i in range(len(X))] if leaves != "vfi" else "same"
    size = {"linear": 0.04, "mc": 0.03}.get(leaves, 0.3)
    whole, cut = (HoeffdingTreeClassifier(**LEAVES[leaves], **EAGER, max_size=size) for _ in "ab")
    expected = whole.predict_then_learn_many(X, y).to_numpy()
    assert whole.n_inactive_leaves > 0
    cut.learn_many(X[:700], y[:700])
    for start, stop in itertools.pairwise([700, 1500, 1501, 3000]):
        cut = from_bytes(to_bytes(cut))
        got = cut.predict_then_learn_many(X[start:stop], y[start:stop])
        np.testing.assert_array_equal(got, expected[start:stop])


def test_ids_take_little_room_and_a_common_late_category_is_used():
    X, y = blobs(6000)
    late = (X.index > 1000) & (y == 1)
    X = pd.DataFrame({"id": np.where(late, "common", [f"id-{i}" for i in range(len(y))])})
    tree = HoeffdingTreeClassifier()
    assert accuracy(tree.predict_then_learn_many(X, y), y, 1000) > 0.98
    assert tree._store.features.count < 40


@pytest.mark.parametrize("leaves", ["linear", "nb"])
def test_a_tree_loaded_from_a_read_only_map_goes_on(leaves, tmp_path):
    X, y = blobs(600)
    tree = HoeffdingTreeClassifier(**LEAVES[leaves])
    tree.learn_many(X[:300], y[:300])
    joblib.dump(tree, tmp_path / "tree")
    copy, rest = joblib.load(tmp_path / "tree", mmap_mode="r"), (X[300:], y[300:])
    assert copy.predict_then_learn_many(*rest).equals(tree.predict_then_learn_many(*rest))


def test_a_young_tree_is_small():
    X, y = rings(50, width=10)
    tree = HoeffdingTreeClassifier()
    tree.learn_many(X, y)
    assert len(pickle.dumps(tree)) < 8000


@pytest.mark.parametrize(
    "odd", [True, 1, "1", "1.0", 1e300, 10**400, None, np.nan, "new"], ids=lambda v: repr(v)[:6]
)
@pytest.mark.parametrize("feature", ["size", "flag", "code"])
def test_the_shortcut_reads_a_row_as_the_encoder_does(feature, odd):
    rows = [{"size": i % 3, "flag": i % 2 == 0, "code": i % 4} for i in range(60)]
    rows[30:30] = [rows[28], rows[28] | {feature: odd}, {"size": np.nan, feature: odd}]
    rows.insert(20, {"size": 1, "other": 2})
    y = [i % 3 == 0 for i in range(len(rows))]
    quick, plain = (HoeffdingTreeClassifier(nominal=["code"], grace_period=7) for _ in range(2))
    mappings = [collections.OrderedDict(x) for x in rows]
    np.testing.assert_array_equal(one_by_one(quick, rows, y), one_by_one(plain, mappings, y))


def test_text_and_debug_one():
    tree = HoeffdingTreeClassifier(leaf_prediction="mc", grace_period=40, tau=1)
    assert tree.to_text() == "no rows"
    assert tree.debug_one({"size": 1}) is None
    for i in range(96):
        colour, size = ("red", 0) if i % 4 == 0 else ("blue", 11 * (i % 4 == 1))
        tree.learn_one({"colour": colour, "size": size}, "c" if size else colour[0])
    assert tree.to_text().splitlines() == [
        "colour == 'red': 'r' (100% of 24)",
        "colour != 'red' or missing",
        "    size <= 1 or missing: 'b' (100% of 28)",
        "    size > 1: 'c' (100% of 14)",
    ]
    assert tree.debug_one({"size": 7}).splitlines() == [
        "colour != 'red' (missing)",
        "size > 1",
        "Class c:",
        "\tP(b) = 0.032",
        "\tP(c) = 0.935",
        "\tP(r) = 0.032",
    ]


@pytest.mark.parametrize(
    "settings",
    [
        {"leaf_prediction": "nba"},
        {"leaf_prediction": "mc", "leaf_model": Diary()},
        {"inherit": "all"},
        {"split_criterion": "entropy"},
        {"grace_period": 0},
        {"max_depth": -1},
        {"delta": 0},
        {"tau": np.nan},
        {"min_branch_fraction": 0.5},
        {"max_share_to_split": 0},
        {"max_size": 0},
        {"nominal_attributes": ["a"], "nominal": ["b"]},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        HoeffdingTreeClassifier(**settings)


def test_rivers_name_for_nominal_survives_a_clone():
    assert HoeffdingTreeClassifier(nominal_attributes=["a"]).clone().nominal == ["a"]


def test_rivers_trees_are_not_imported_unasked():
    code = "import sys, streamsel.tree; sys.exit('river.tree' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_river_calls_the_hook_for_the_root_and_for_every_split():
    X, y = blobs(400)
    rows = records(X.drop(columns="colour"))
    tree = RiverHoeffdingTreeClassifier(Diary(), grace_period=300, max_depth=1)
    answers = one_by_one(tree, rows, y)
    assert (answers[y.argmax() + 1 :, 1] == 1).all()
    for is_right, leaf in enumerate(tree._root.children):
        expected = [x for x in rows[300 - 256 :] if (x["a"] > tree._root.threshold) == is_right]
        assert [x for x, _, _ in leaf.model.model.model.rows] == expected


def test_rivers_tree_with_our_leaves():
    X, y = blobs(1500)
    tree = RiverHoeffdingTreeClassifier(learners.VFI(), grace_period=50)
    rows = [{"a": "high" if a > 2 else "low"} for a in X["a"]]
    assert accuracy(one_by_one(tree, rows, y), y) > 0.9
    assert tree.n_leaves == 2
    assert tree.clone().grace_period == 50
    checks.check_estimator(tree.clone())


def test_rivers_budget_frees_leaf_models():
    X, y = rings(1500)
    tree = RiverHoeffdingTreeClassifier(Diary(), max_size=0.1, memory_estimate_period=500, **EAGER)
    one_by_one(tree, records(X), y)
    freed = [leaf for leaf in tree._root.iter_leaves() if not leaf.is_active()]
    assert len(freed) > tree.n_leaves / 2
    assert all(leaf.model is None for leaf in freed)
