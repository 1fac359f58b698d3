"""Active learning."""

import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import naive_bayes

from streamsel import Selector
from streamsel.saving import from_bytes, to_bytes
from tests.streams import blobs, messy, records


@pytest.mark.parametrize("budget", [0, 0.01, 0.2, 1])
def test_a_budget_is_spent_and_never_passed(budget):
    X, y = blobs(2000)
    model, asked = Selector(), []
    for n, (x, label) in enumerate(zip(records(X), y), 1):
        asked.append(model.wants_label(x, budget))
        if asked[-1]:
            model.learn_one(x, label)
        assert model.n_seen <= math.ceil(budget * n)
    assert asked[0] == (budget > 0) and sum(asked) >= 0.8 * budget * 2000


def test_labels_go_to_the_rows_in_doubt_and_a_saved_model_asks_alike():
    X, y = blobs(3000)
    model, rows = Selector(), records(X)
    model.learn_many(X[:500], y[:500])
    asked = np.array([model.wants_label(x, 0.05) for x in rows])
    assert (X["a"][asked] - 2).abs().median() < 0.5 * (X["a"] - 2).abs().median()
    restored = from_bytes(to_bytes(model))
    assert all(restored.wants_label(x, 0.3) == model.wants_label(x, 0.3) for x in rows[:200])


def test_with_no_labels_picks_cover_the_clusters():
    clusters = np.arange(400) % 4
    X = 10 * np.eye(4)[clusters] + np.random.default_rng(0).normal(size=(400, 4)) / 10
    assert sorted(clusters[Selector().pick(X, 4)]) == [0, 1, 2, 3]


def test_picks_keep_away_from_rows_already_learned():
    X = pd.DataFrame({"shop": ["old", "new"] * 50, "a": 1.0})
    model = Selector()
    model.learn_many(X[::2], np.arange(50) % 2)
    assert X["shop"][model.pick(X, 1)].item() == "new"


@pytest.mark.parametrize("k", [0, 1, 130, 5000])
def test_picks_are_distinct_positions_and_change_nothing(k):
    X, y = messy(700)
    model = Selector()
    model.learn_many(X[:50], y[:50])
    before, picked = pickle.dumps(model), model.pick(X.set_axis(X.index + 9000), k)
    assert len(set(picked) & set(range(700))) == len(picked) == min(k, 700)
    assert pickle.dumps(model) == before


def test_any_frame_and_river_candidates():
    X, y = blobs(300)
    X = X.drop(columns="colour")
    model = Selector([naive_bayes.GaussianNB()])
    model.learn_many(X[:100], y[:100])
    picked = model.pick(X, 10)
    assert (X["a"][picked] - 2).abs().median() < 1
    assert model.pick(pl.from_pandas(X), 10).tolist() == picked.tolist()
    assert model.pick(X[:0]).tolist() == []


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="share of the rows"):
        Selector().wants_label({}, 100)
    with pytest.raises(ValueError, match="k must be"):
        Selector().pick(np.eye(3), -1)
