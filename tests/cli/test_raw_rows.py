"""Text, times, vectors, tags, nested objects and sparse rows, from a file to a saved model."""

import json

import numpy as np
import pandas as pd
import pytest

from streamsel import Selector, load
from tests.cli.command_line import call, predict, run

N = 400
RNG = np.random.default_rng(0)
UP = RNG.random(N) < 0.5
NOISE = RNG.integers(1000, size=N)
DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(NOISE, "D")
COLUMNS = {
    "text": [f"order {k} was {'late' if up else 'lost'} again" for up, k in zip(UP, NOISE)],
    "vector": [[k / 1000, float(up)] for up, k in zip(UP, NOISE.tolist())],
    "tags": [[f"t{k % 9}", "up" if up else "down"] for up, k in zip(UP, NOISE)],
    "nested": [{"n": k, "more": {"up": int(up)}} for up, k in zip(UP, NOISE.tolist())],
    "time": DAYS + pd.to_timedelta(np.where(UP, 9, 21), "h"),
}
Y = np.where(UP, "up", "down")
WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "jsonl": lambda table, path: table.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
    "parquet": pd.DataFrame.to_parquet,
}


@pytest.mark.parametrize("extension", WRITERS)
@pytest.mark.parametrize("kind", COLUMNS)
def test_the_commands_agree_with_the_library(tmp_path, kind, extension):
    X, path = pd.DataFrame({"a": COLUMNS[kind]}), tmp_path / f"t.{extension}"
    WRITERS[extension](X.assign(outcome=Y), path)
    assert run(path, "--save", tmp_path / "m")["accuracy"] > 0.85
    model = Selector()
    model.predict_then_learn_many(X, Y)
    model.save(tmp_path / "trained")
    for name in ("m", "trained"):
        got = predict(tmp_path / name, path)["p_up"]
        np.testing.assert_allclose(got, model.predict_proba_many(X)["up"])


def test_the_hour_is_the_one_written_in_any_spelling(write):
    losses = {
        run(write(pd.DataFrame({"a": texts, "outcome": Y}).to_csv(index=False)))["log_loss"]
        for spelling in ("%Y-%m-%dT%H:%M+09:00", "%d/%m/%Y %I:%M %p +0900")
        for texts in [COLUMNS["time"].strftime(spelling)]
    }
    assert len(losses) == 1 and losses.pop() < 0.3


def test_the_text_hint_reaches_the_model(write, tmp_path):
    run(write("a,outcome\nlate,p\n12,n\n"), "--text", "a", "--save", tmp_path / "m")
    assert load(tmp_path / "m").text == ["a"]


def test_the_text_hint_reaches_a_study(write):
    words = [f"{'late' if up else 'lost'}-{k}" for k, up in enumerate(UP)]
    path = write(pd.DataFrame({"a": words, "outcome": Y}).to_csv(index=False))
    study = "--target", "outcome", "--models", "naive_bayes", "--folds", 2, "--draws", 1, "--json"
    (summary,) = json.loads(call("curves", path, *study, "--text", "a").out)["summary"]
    assert summary["final"] > 0.9


def test_remarks_among_decimal_commas_leave_them_numbers(write, tmp_path):
    rows = "".join(f"{k},5;{k > 50}\n" for k in NOISE % 100)
    run(write(f"a;outcome\nnot measured that day;False\n{rows}"), "--save", tmp_path / "m")
    assert predict(tmp_path / "m", write("a\n1,25\n99,25\n"))["prediction"].tolist() == [
        False,
        True,
    ]


@pytest.mark.parametrize("options", [[], ["--shuffle"], ["--delay", 3]])
def test_sparse_arff(write, tmp_path, options):
    header = "".join(f"@attribute w{k} numeric\n" for k in range(6000))
    rows = "".join(f"{{{int(up)} 1, {2 + k * 5} 1, 6000 {y}}}\n" for up, k, y in zip(UP, NOISE, Y))
    path = write(f"@relation r\n{header}@attribute outcome {{down,up}}\n@data\n{rows}", "t.arff")
    assert run(path, "--save", tmp_path / "m", *options)["accuracy"] > 0.9
    assert (predict(tmp_path / "m", path)["prediction"] == Y).mean() > 0.95
    assert call("predict", tmp_path / "m", path).err == ""
