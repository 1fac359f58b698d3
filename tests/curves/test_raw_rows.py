"""Studies of text, lists, ids and sparse rows."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import feature_extraction, naive_bayes
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from streamsel import Selector, learners, learning_curves
from streamsel.cli import main
from streamsel.protocols import PowersOfTwo

pytestmark = pytest.mark.filterwarnings("error")

TEXTS = [f"{'bill is overdue' if i % 2 else 'van came late'} ref{i} no{i}" for i in range(150)]
QUEUES = np.arange(150) % 2
QUICK = PowersOfTwo(2, 1)


def finals(models, X, y=QUEUES, **options):
    return learning_curves(models, X, y, QUICK, **options).summary()["final"]


def text_pipelines():
    return {
        "river": feature_extraction.BagOfWords() | naive_bayes.MultinomialNB(),
        "scikit-learn": make_pipeline(TfidfVectorizer(), MultinomialNB()),
    }


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pl.Series])
def test_plain_strings_reach_every_kind_of_model(wrap):
    models = text_pipelines() | {"ours": Selector(), "both": Selector(text_pipelines())}
    assert finals(models, wrap(TEXTS)).min() > 0.95


@pytest.mark.parametrize("fitted", [False, True])
@pytest.mark.parametrize("name", text_pipelines())
def test_a_text_pipeline_as_a_candidate_on_a_stream(name, fitted):
    candidate = text_pipelines()[name]
    if fitted and name == "scikit-learn":
        candidate.fit(TEXTS, QUEUES)
    model = Selector([candidate])
    for text, queue in zip(TEXTS[:40], QUEUES):
        model.predict_one(text)
        model.learn_one(text, queue)
    model.learn_many(TEXTS[40:], QUEUES[40:])
    assert model.predict_many(["overdue bill", "late van"]).tolist() == [1, 0]


def test_a_sparse_matrix_reaches_scikit_learn_whole():
    class Wide(LogisticRegression):
        def fit(self, X, y):
            assert X.shape[1] == matrix.shape[1]
            return super().fit(X, y)

    matrix = CountVectorizer().fit_transform(TEXTS).tocoo()
    assert finals([Wide(), Selector(), naive_bayes.MultinomialNB()], matrix).min() > 0.95


def test_sparse_dicts_that_hold_their_label():
    rows = [dict.fromkeys(text.split(), 1) | {"y": y} for text, y in zip(TEXTS, QUEUES)]
    assert finals([Selector(), naive_bayes.MultinomialNB()], rows, "y").min() > 0.95
    assert "y" in rows[0]


@pytest.mark.parametrize("wrap", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("cells", [[[y, 0.5] for y in QUEUES * 1.0], [t.split() for t in TEXTS]])
def test_columns_of_lists(cells, wrap):
    assert finals([Selector(), LogisticRegression()], wrap({"cell": cells})).min() > 0.95


def test_text_is_a_hint_for_the_study_and_the_command(tmp_path, capsys):
    X = pd.DataFrame({"code": [f"{'ab'[y]}-{i}" for i, y in enumerate(QUEUES)]})
    assert finals(Selector(), X, text="code").item() > 0.95
    with pytest.raises(ValueError, match="text names"):
        finals(Selector(), X, text="cod")
    X.assign(y=QUEUES).to_csv(path := tmp_path / "codes.csv", index=False)
    options = "--target y --text code --models selector --folds 2 --draws 1 --json"
    main(["curves", str(path), *options.split()])
    assert json.loads(capsys.readouterr().out)["summary"][0]["final"] > 0.95


def test_a_file_sorted_by_class_does_not_tell_the_label_by_who_came_first():
    rng = np.random.default_rng(0)
    ids = [f"u{k}" for k in rng.permutation(1200)]
    X = pd.DataFrame({"id": ids, "note": [f"a note on {one} with words" for one in ids]})
    models = [learners.Forest(), Selector()]
    assert finals(models, X, np.arange(1200) >= 500).max() < 0.6
