"""Offline studies, against the slow obvious way to run one."""

import subprocess
import sys
from typing import ClassVar

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import base, compose, forest, linear_model, naive_bayes, preprocessing, tree
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import ExtraTreeClassifier
lazy from distributed import Client

from streamsel import learning_curves
from streamsel.curves.scores import Scorer
from streamsel.learners import VFI, BlockModel, NaiveBayes, Network
from streamsel.protocols import PercentSteps, PowersOfTwo, TimeOrdered
from tests.streams import blobs, messy, records

QUICK = PowersOfTwo(folds=3, draws=2)
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def same(one, other):
    pd.testing.assert_frame_equal(one.to_frame(), other.to_frame())


def slow_log_loss(learn_and_predict, X, y, protocol):
    """A new model at every size of every draw, through its public methods."""
    labels, classes = pd.factorize(y, sort=True)
    points = {}
    for draw in protocol.generate(labels, 0, range(len(protocol))):
        for size, test in zip(protocol.sizes(len(y)), draw.tests):
            train, test = draw.rows[:size], draw.rows[test]
            answers = learn_and_predict(X.iloc[train], y.iloc[train], X.iloc[test])
            answers = answers.reindex(columns=classes).fillna(0).to_numpy()
            loss = -np.log(answers[np.arange(len(test)), labels[test]].clip(1e-3)).mean()
            points.setdefault((draw.run, size), []).append(loss)
    return [np.mean(losses) for losses in points.values()]


@pytest.mark.parametrize("protocol", [QUICK, PercentSteps(2, 3, step=25), TimeOrdered(3)])
@pytest.mark.parametrize("model", [VFI(), NaiveBayes(), NaiveBayes(classes=[2, 9, 0, 1])])
def test_our_learners_against_their_public_methods(model, protocol):
    def learn_and_predict(X, y, test):
        fresh = model.clone()
        fresh.learn_many(X, y)
        return fresh.predict_proba_many(test)

    X, y = blobs(200, classes=3)
    X["a"] = X["a"].mask(X.index % 23 == 5)
    got = learning_curves([model], X, y, protocol, "log_loss").to_frame()
    np.testing.assert_allclose(got["value"], slow_log_loss(learn_and_predict, X, y, protocol))


def test_other_libraries_against_their_public_methods():
    def by_sklearn(X, y, test):
        model = KNeighborsClassifier(2).fit(X, y)
        return pd.DataFrame(model.predict_proba(test), columns=model.classes_)

    def by_river(X, y, test):
        model = tree.HoeffdingTreeClassifier()
        for x, label in zip(records(X), y):
            model.learn_one(x, label)
        return pd.DataFrame([model.predict_proba_one(x) for x in records(test)])

    X, y = blobs(90, classes=3)
    X, y = X.drop(columns="colour"), y.map({0: "z", 1: "a", 2: "m"})
    for model, slow in [
        (KNeighborsClassifier(2), by_sklearn),
        (tree.HoeffdingTreeClassifier(), by_river),
    ]:
        got = learning_curves(model, X, y, QUICK, "log_loss").to_frame()
        np.testing.assert_allclose(got["value"], slow_log_loss(slow, X, y, QUICK))
    assert list(got) == ["dataset", "model", "run", "n", "metric", "value"]


@pytest.mark.parametrize("n_classes", [2, 5])
def test_scores_against_sklearn(n_classes):
    rng = np.random.default_rng(0)
    y, counts = rng.integers(n_classes, size=300), rng.integers(1, 5, (300, n_classes))
    answers, truth = counts / counts.sum(axis=1, keepdims=True), Scorer(y, n_classes)
    ranked, guesses = answers[:, 1] if n_classes == 2 else answers, answers.argmax(axis=1)
    expected = {
        "roc_auc": metrics.roc_auc_score(y, ranked, multi_class="ovr"),
        "log_loss": metrics.log_loss(y, answers),
        "accuracy": metrics.accuracy_score(y, guesses),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, guesses),
        "f1_macro": metrics.f1_score(y, guesses, average="macro"),
    }
    assert {name: getattr(truth, name)(answers) for name in expected} == pytest.approx(expected)


class RiverSpy(base.Classifier):
    learned: ClassVar[list] = []

    def learn_one(self, x, y):
        self.learned.append(x["row"])

    def predict_proba_one(self, x):
        return {}


class BatchSpy(ClassifierMixin, BaseEstimator):
    fits: ClassVar[list] = []
    stop_after = None

    def __init__(self, setting=0):
        self.setting = setting

    def fit(self, X, y):
        if len(self.fits) == self.stop_after:
            raise KeyboardInterrupt
        self.fits.append(X[:, 0].tolist())
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        assert set(X[:, 0]).isdisjoint(self.fits[-1])
        return self.classes_[X[:, 0].astype(int) % len(self.classes_)]


def test_all_models_get_the_same_draws_and_an_online_one_makes_one_pass():
    RiverSpy.learned.clear()
    BatchSpy.fits.clear()
    learning_curves([RiverSpy(), BatchSpy()], pd.DataFrame({"row": range(60)}), [0, 1] * 30, QUICK)
    passes = np.reshape(RiverSpy.learned, (6, 32)).tolist()
    assert BatchSpy.fits == [rows[:size] for rows in passes for size in (2, 4, 8, 16, 32)]


class Snoop(BlockModel):
    """Fails if it is told of what its training rows do not hold."""

    def __init__(self):
        self.seen = set()

    def reshape(self, schema):
        self.classes_told = set(range(len(schema.classes)))

    def learn_block(self, block, out):
        self.seen |= set(block.labels.tolist())

    def predict_block(self, block, out):
        assert self.classes_told == self.seen and not block.labels.any()
        out[:] = 1 / out.shape[1]


def test_nothing_leaks_from_test_rows():
    X, y = pd.DataFrame({"id": [f"id{i}" for i in range(1100)]}), np.arange(1100) // 550
    numbered = np.arange(1100.0)[:, None] * 7919 % 1103
    knows_all = ExtraTreeClassifier().fit(numbered, y)
    for models, table in [
        ([Snoop(), NaiveBayes(), LogisticRegression()], X),
        ([knows_all], numbered),
    ]:
        frame = learning_curves(models, table, y, PowersOfTwo(5, 1, largest=1024)).to_frame()
        assert frame.query("n < 16 or model != 'ExtraTreeClassifier'")["value"].max() < 0.65
    kept = learning_curves([FrozenEstimator(knows_all)], numbered, y, QUICK)
    assert kept.summary()["final"].item() == 1


def test_one_class_scores_chance_and_other_failures_are_reported():
    X, y = blobs(100)
    models = {"logistic": LogisticRegression(), "knn": KNeighborsClassifier(), "vfi": VFI()}
    with pytest.warns(UserWarning, match="knn has no score.*n_neighbors"):
        curves = learning_curves(models, X, y, PowersOfTwo(5, 3), ["roc_auc", "accuracy"])
    frame = curves.to_frame()
    assert frame["value"].isna().equals(frame["failure"].notna())
    assert set(curves.failures["model"]) == {"knn"} and set(curves.failures["n"]) == {2, 4}
    first = frame.query("model == 'logistic' and n == 2").pivot(
        index="run", columns="metric", values="value"
    )
    draws = PowersOfTwo(5, 3).generate(y.to_numpy(), 0, range(15))
    one_class = [y[draw.rows[:2]].nunique() == 1 for draw in draws]
    assert any(one_class) and (first[one_class] == 0.5).all(axis=None)
    summary = curves.summary()
    assert summary.loc["knn", "failures"] == len(curves.failures)
    assert summary.loc["knn", "alc"] < summary.loc["logistic", "alc"]


def test_a_model_that_always_fails_does_not_stop_the_others():
    X, y = blobs(100, classes=3)
    X = X.drop(columns="colour")
    with pytest.warns(UserWarning, match="binary has no score"):
        curves = learning_curves({"binary": linear_model.Perceptron(), "vfi": VFI()}, X, y, QUICK)
    assert curves.failures["reason"].str.contains("more than two classes").any()
    assert curves.summary().loc["vfi", "rank"] == 1


def test_a_fold_without_a_rare_class_is_reported_and_not_held_against_the_model():
    X, y = blobs(100)
    y = (X["a"].rank() > 96).astype(int)
    with pytest.warns(UserWarning, match="test rows hold one class"):
        curves = learning_curves([VFI()], X, y, PowersOfTwo(10, 1))
    assert curves.failures["run"].nunique() == 6
    assert curves.summary()["failures"].item() == 0


def test_text_and_missing_values_need_no_preparation():
    X, y = messy(150, classes=2)
    models = [
        LogisticRegression(),
        make_pipeline(StandardScaler(), LogisticRegression()),
        preprocessing.StandardScaler() | linear_model.LogisticRegression(),
        naive_bayes.GaussianNB(),
        tree.HoeffdingTreeClassifier(),
    ]
    with pytest.warns(UserWarning, match="warned") as said:
        curves = learning_curves(models, X[["a", "colour", "late", "mixed"]], y, PowersOfTwo(3, 1))
    assert sum("got imputed one-hot values" in str(one.message) for one in said) == 4
    assert len(curves.summary()) == 5
    assert curves.summary()["final"].min() > 0.8


def test_a_pipeline_that_picks_a_column_it_cannot_read_fails_aloud():
    model = compose.Select("colour") | linear_model.LogisticRegression()
    with pytest.warns(UserWarning, match="has no score"):
        assert learning_curves([model], *blobs(30), QUICK).summary()["failures"].item() > 12


def test_every_way_to_pass_tables_and_categories():
    X, y = blobs(80)
    expected = learning_curves([VFI()], X, y, QUICK)
    coded = X.assign(colour=X["colour"].str[1].astype(int))
    same(learning_curves([VFI()], coded, list(y), QUICK, nominal="colour"), expected)
    same(learning_curves([VFI(nominal=["colour"])], coded, y, QUICK), expected)
    same(learning_curves([VFI()], coded.astype({"colour": "category"}), y, QUICK), expected)
    same(learning_curves([VFI()], coded.to_numpy(), y, QUICK, nominal=[1]), expected)
    same(learning_curves([VFI()], records(X), y, QUICK), expected)
    same(learning_curves([VFI()], pl.from_pandas(X.assign(y=y)), "y", QUICK), expected)
    many = learning_curves([VFI()], {"b": blobs(40), "data": (coded, y)}, None, QUICK, nominal=[])
    assert list(many.summary(by_dataset=True).index) == [("b", "VFI"), ("data", "VFI")]
    many = learning_curves([VFI()], {"data": coded}, {"data": y}, QUICK, nominal=["colour"])
    same(many, expected)


def test_a_pipeline_keeps_the_users_dtypes():
    X, y = blobs(80)
    chosen = OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include="category")
    model = make_pipeline(make_column_transformer(chosen), LogisticRegression())
    X = X.astype({"colour": "category"}).set_axis(X.index[::-1])
    assert 0.7 < learning_curves([model], X, y, QUICK).summary()["final"].item() < 0.95


def test_a_step_that_works_in_place_does_not_spoil_the_next_size():
    X, y = blobs(80)
    models = {c: make_pipeline(StandardScaler(copy=c), LogisticRegression()) for c in (True, False)}
    array = X[["a", "noise0"]].to_numpy()
    copied, in_place = learning_curves(models, array, y, QUICK, "log_loss").summary()["alc"]
    assert in_place == copied


def unseeded():
    return [
        ExtraTreeClassifier(),
        forest.ARFClassifier(2, nominal_attributes=["colour"]),
        NaiveBayes(),
    ]


def test_results_depend_on_the_seed_and_not_on_the_workers():
    X, y = blobs(60)
    expected = learning_curves(unseeded(), X, y, QUICK)
    same(learning_curves(unseeded(), X, y, QUICK, n_jobs=2), expected)
    assert not learning_curves(unseeded(), X, y, QUICK, seed=1).summary().equals(expected.summary())


def test_on_a_dask_cluster():
    X, y = blobs(60)
    cluster = Client(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None)
    with cluster, joblib.parallel_config(backend="dask"):
        got = learning_curves(unseeded(), X, y, QUICK)
        ran = cluster.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(ran.values()) > 0
    same(got, learning_curves(unseeded(), X, y, QUICK))


def test_an_interrupted_study_resumes_and_notices_changes(tmp_path, monkeypatch):
    X, y = np.arange(60.0)[:, None], np.arange(60) % 3 % 2

    def fits(model=None, X=X, y=y, protocol=QUICK, **settings):
        BatchSpy.fits.clear()
        learning_curves([model or BatchSpy()], X, y, protocol, cache=tmp_path, **settings)
        return len(BatchSpy.fits)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(BatchSpy, "stop_after", 22)
        fits()
    assert [fits(), fits()] == [10, 0]
    next(tmp_path.iterdir()).write_text("[[[0, ")
    assert fits() == 5
    fresh = learning_curves([BatchSpy()], X, y, QUICK)
    same(learning_curves([BatchSpy()], X, y, QUICK, cache=tmp_path), fresh)
    assert fits(X=np.where(X == 7, 7.5, X)) == fits(y=1 - y) == fits(BatchSpy(1)) == 30
    assert fits(seed=1) == fits(metric="accuracy") == fits(protocol=PowersOfTwo(6, 1)) == 30
    for step in (lambda X: X + 1, lambda X: X + 2):
        model = make_pipeline(FunctionTransformer(step), BatchSpy())
        assert [fits(model), fits(model)] == [30, 0]


def test_another_process_finds_the_cache(tmp_path):
    script = f"""
from river import compose, forest
from streamsel import learning_curves, protocols
from tests.streams import blobs
model = compose.Select("a", *map("noise{{}}".format, range(7))) | forest.ARFClassifier(n_models=1)
learning_curves([model], *blobs(20, noise=7), protocols.PowersOfTwo(2, 1), cache={str(tmp_path)!r})
"""
    exec(script)
    subprocess.run([sys.executable, "-c", script], check=True)
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("change", "error", "cause"),
    [
        ({"models": []}, ValueError, "no models"),
        ({"models": [VFI]}, TypeError, "not its class"),
        ({"models": [LinearRegression()], "metric": "accuracy"}, TypeError, "regressor"),
        ({"y": None}, TypeError, "give the labels"),
        ({"y": "label"}, ValueError, "no column 'label'.*colour"),
        ({"y": [0, 1]}, ValueError, "40 rows but 2 labels"),
        ({"y": [0, None] * 20}, ValueError, "label is missing"),
        ({"y": ["a"] * 40}, ValueError, "two classes"),
        ({"y": np.linspace(0, 1, 40)}, ValueError, "continuous"),
        ({"X": {"small": (np.eye(4), [0, 1])}}, ValueError, "'small'.*2 labels"),
        ({"nominal": ["color"]}, ValueError, "color"),
        ({"metric": "auc"}, ValueError, "roc_auc"),
        ({"protocol": PowersOfTwo}, TypeError, "protocol"),
        ({"seed": -1}, ValueError, "seed"),
    ],
)
def test_bad_input_is_named(change, error, cause):
    X, y = blobs(40)
    with pytest.raises(error, match=cause):
        learning_curves(**{"models": [VFI()], "X": X, "y": y} | change)


def test_column_order_and_empty_columns_change_nothing():
    X, y = messy(150)
    models = {"network": Network(), "vfi": VFI(), "tree": ExtraTreeClassifier()}
    rearranged = X[X.columns[::-1]].assign(blank=np.nan, text=None)
    same(learning_curves(models, X, y, QUICK), learning_curves(models, rearranged, y, QUICK))
    with pytest.raises(ValueError, match="every column is empty"):
        learning_curves(models, rearranged[["blank", "text"]], y, QUICK)
