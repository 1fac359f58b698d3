"""Curves as CSV and as a report, and the `streamsel curves` command."""

import csv
import html
import json
import re

import numpy as np
import pandas as pd
import pytest

from streamsel import Curves, Selector, learners, learning_curves, policies, protocols
from streamsel.cli import main
from streamsel.curves.findings import Findings
from tests.curves.test_table import crossing_at, online, table
from tests.streams import blobs

ODD_NAMES = ["=1+1", "NA", "007", "'quoted", "<script>é,\n"]


def odd():
    frame = table(dict.fromkeys(ODD_NAMES, np.linspace(0.6, 0.9, 10)), 0.02, 10, dataset="@a&b")
    frame = frame.assign(fold=frame["run"] // 2, rows=2000, failure=pd.Series(dtype="str"))
    frame.loc[3, ["value", "failure"]] = np.nan, "-<b>broken"
    return Curves(frame)


@pytest.mark.parametrize(
    "make", [odd, online, lambda: Curves(online().to_frame(), (), "Gain", False)]
)
def test_csv_gives_back_the_same_curves(make, tmp_path):
    curves = make()
    curves.to_csv(tmp_path / "c.csv")
    again = Curves.read_csv(tmp_path / "c.csv")
    for ask in (Curves.summary, Curves.crossings, lambda c: c.failures.astype("str")):
        pd.testing.assert_frame_equal(ask(again), ask(curves))
    assert again.handoffs == curves.handoffs
    with open(tmp_path / "c.csv", newline="", encoding="utf-8-sig") as file:
        assert not any(cell.startswith(("=", "@", "-")) for row in csv.reader(file) for cell in row)


def page(curves, folder):
    curves.report(folder / "r.html")
    return (folder / "r.html").read_text(encoding="utf-8")


def test_the_report_opens_with_the_answer_and_needs_nothing_else(tmp_path):
    text = page(Curves(table(crossing_at(50), 0.001, 5)), tmp_path)
    opening = text[: text.index("<img")]
    assert "late is best at 1,024 examples, with AUC 0.88" in opening
    assert "Use early up to about 50 examples, and late after that." in opening
    assert "More labels should help" in opening
    assert re.findall(r'(?:src|srcset|href)="(\w+)', text) == ["data"] * 8


@pytest.mark.parametrize(("noise", "verdict"), [(0, "would bring little"), (0.2, "too uncertain")])
def test_a_flat_curve_is_told_from_a_noisy_one(noise, verdict):
    frame = table({"m": np.full(10, 0.7)}, noise, 4)
    frame["value"] += 0.7 - frame.groupby("n")["value"].transform("mean")
    assert verdict in Findings(Curves(frame)).answer[-1]


def test_names_stay_text_in_the_report(tmp_path):
    text = page(odd(), tmp_path)
    assert "<script" not in text and "<b>" not in text
    assert "&lt;script&gt;é" in text and "&lt;b&gt;broken" in text


def test_a_study_sets_a_selectors_schedule_and_can_hold_one(tmp_path):
    X, y = blobs(200)
    models = [learners.VFI(), learners.NaiveBayes()]
    studied = {"selector": Selector(models)} | {type(m).__name__: m for m in models}
    curves = learning_curves(studied, X, y, protocols.PowersOfTwo(5, 1))
    assert curves.summary()["final"].min() > 0.9
    live = Selector(models, policies.Schedule.from_curves(curves))
    assert "No model has a score" in page(live.curves, tmp_path)
    live.learn_many(X, y)
    assert live.leader == list(curves.schedule().values())[-1]
    assert "is best at 128 examples" in page(live.curves, tmp_path)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, rows in ("a", 150), ("b", 80):
        X, y = blobs(rows)
        X.assign(label=y.map({0: "no", 1: "yes"})).to_csv(f"{name}.csv", index=False)

    def run(words):
        status = main(
            ["curves", "--target", "label", "--models", "vfi,naive_bayes", *words.split()]
        )
        return status, *capsys.readouterr()

    return run


def test_the_command_gives_the_librarys_result(command):
    status, out, _ = command("a.csv --draws 1 --json --goal 0.9 --costs 1 1 1 --output scores.csv")
    models = {"vfi": learners.VFI(), "naive_bayes": learners.NaiveBayes()}
    curves = learning_curves(models, pd.read_csv("a.csv"), "label", protocols.PowersOfTwo(10, 1))
    found = json.loads(out)
    assert status == 0
    assert {r["model"]: r["alc"] for r in found["summary"]} == pytest.approx(
        curves.summary()["alc"].to_dict()
    )
    assert {row["verdict"] for row in found["labels_needed"]} == {"reached"}
    assert {row["n"] for row in found["best_size"]} == {150}
    pd.testing.assert_frame_equal(Curves.read_csv("scores.csv").summary(), curves.summary())


def test_several_files_and_rows_with_no_label(command, tmp_path):
    with open("b.csv", "a") as file:
        file.write("1.5,c1,0,0,\n")
    status, out, err = command("a.csv b.csv --draws 1 --report r.html")
    assert status == 0 and out.startswith("Over 2 data sets") and "b, 80 rows" in out
    assert "no label are left out: 1" in err
    assert "<h2>b</h2>" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("protocol", "named"),
    [("percent", "split=None"), ("split", "split=0.75"), ("time", "starts=2")],
)
def test_each_protocol(command, protocol, named):
    status, out, _ = command(f"b.csv --protocol {protocol} --draws 2 --metric accuracy")
    assert status == 0 and named in out and "with accuracy" in out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("a.csv --target klass", "its columns are a, colour"),
        ("a.csv --target a --models vfi", "vfi is for classes"),
        ("a.csv --models oak", "choose from"),
        ("a.csv --output a.csv", "overwrite"),
        ("a.csv --report no/r.html", "cannot write"),
        ("a.csv --protocol time --folds 3", "--folds does not go"),
        ("a.csv --goal 90", "--goal"),
        ("a.csv a.csv", "twice"),
        ("absent.csv", "absent.csv"),
    ],
)
def test_an_error_is_one_line(command, words, cause):
    status, out, err = command(words)
    assert status == 1 and not out and cause in err and err.count("\n") == 1


def first_cell(text):
    return re.search(r"<td>(.*?)</td>", text)[1]


def test_the_sentence_and_the_table_have_one_winner_when_another_learns_faster(tmp_path):
    curves = Curves(table(crossing_at(400), 0.001, 5))
    assert curves.summary()["rank"].idxmin() == "early"
    for text in (page(curves, tmp_path), curves._repr_html_()):
        assert '"answer"><p>late is best' in text and first_cell(text) == "late"
        assert "early learns fastest" in text and "worst drop</strong>: the most" in text


def test_a_winner_within_the_noise_is_not_passed_over_in_silence():
    frame = table(dict.fromkeys("ab", np.linspace(0.6, 0.9, 10)), 0.02, 10)
    frame["value"] += 0.7 - frame.groupby(["model", "n"])["value"].transform("mean")
    frame["value"] += np.where(frame["n"] == 1024, 0.001, -0.001) * (frame["model"] == "b")
    best, _, use, _ = Findings(Curves(frame)).answer
    assert best.startswith("b is best") and use.startswith("Use a") and "lead of b" in use


@pytest.mark.parametrize(
    ("goal", "words"),
    [(0.75, "is reached"), (0.9, "is within reach: late"), (0.9999, "is out of reach")],
)
def test_the_answer_to_a_goal(goal, words):
    assert words in Findings(Curves(table(crossing_at(50), 0.001, 5)), goal).answer[-1]


def test_the_terminal_the_json_and_the_report_say_the_same(command, tmp_path):
    words = "a.csv --draws 1 --goal 0.9 --costs 1 20 1000 --report r.html"
    _, out, _ = command(words)
    found, text = json.loads(command(f"{words} --json")[1]), (tmp_path / "r.html").read_text()
    assert out.startswith("\n".join(found["answer"])) and out.startswith(found["winner"])
    assert "The goal, AUC 0.9," in out and "20 an error in 1,000 predictions" in out
    assert all(html.escape(sentence) in text for sentence in found["answer"])
    assert first_cell(text) == found["winner"] == found["summary"][0]["model"]
    assert all(title in text for title in ("Labels needed", "The cheapest size", "dashed ones"))


def test_the_command_studies_the_selector_unasked(command, capsys):
    main(["curves", "b.csv", "--target", "label", "--draws", "1", "--folds", "2", "--json"])
    assert "selector" in [row["model"] for row in json.loads(capsys.readouterr().out)["summary"]]


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_progress_bar_needs_a_terminal(is_terminal, monkeypatch, capsys):
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    monkeypatch.setattr("streamsel.curves.study.QUIET_SECONDS", 0)
    learning_curves(learners.VFI(), *blobs(40), protocols.PowersOfTwo(2, 1))
    assert ("learning curves" in capsys.readouterr().err) == is_terminal
