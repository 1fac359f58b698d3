"""ARFF, as Weka reads it."""

import datetime

import numpy as np
import pandas as pd
import pytest

from streamsel import Selector, load
from tests.cli.command_line import labels, read, refusal, run, values


@pytest.fixture
def arff(write):
    def arff(attribute, *rows, classes="p,n"):
        lines = ["@RELATION it's", attribute, f"@attribute outcome {{{classes}}}", "@DATA % rows"]
        return write("\n".join([*lines, *rows, ""]), "table.arff")

    return arff


@pytest.mark.parametrize(
    "kind", [" integer", " INTEGER [0,9]", " real[0.5, 9]", "\tnumeric\t% it's {a share"]
)
@pytest.mark.parametrize(
    "row", ["{},p", "{} p", "{}\t'p'", " {} , p % note", '{},"p",', "{{0 {}}}"]
)
def test_numbers_and_rows_in_any_layout(arff, kind, row):
    batch = read(arff(f"@attribute a{kind}", row.format(0.75), "", row.format("?")))
    assert values(batch.X["a"]) == [0.75, None] and labels(batch.y) == ["p", "p"]


def test_declared_values_are_never_missing_or_ambiguous(arff):
    rows = "NA,NA", "'?',na", "?,?", r"'it\'s, {a} 5%',null"
    path = arff("@attribute a {NA, '?',\n 'it\\'s, {a} 5%'}", *rows, classes="NA,na,null")
    batch = read(path)
    assert values(batch.X["a"]) == ["NA", "?", "it's, {a} 5%"]
    assert labels(batch.y) == ["NA", "na", "null"]
    assert labels(read(path, "--missing", "null").y) == ["NA", "na", None]


def test_an_empty_field_is_missing(arff):
    for comment in ("", " % note"):
        assert values(read(arff("@attribute a real", ",p" + comment, "1,n")).X["a"]) == [None, 1]


@pytest.mark.parametrize(
    ("declared", "text"),
    [
        ("", "2024-03-02T14:05:00"),
        ("\"yy-MM-dd'T'HH:mm\"", "24-03-02T14:05"),
        ("'dd/MM/yyyy hh:mm a'", "'02/03/2024 02:05 PM'"),
        ("yyyyMMddHHmmssSSS", "20240302140500000"),
        ('"EEE MMM d HH:mm:ss z yyyy"', '"Sat Mar 2 14:05:00 CET 2024"'),
    ],
)
def test_declared_date_formats(arff, declared, text):
    batch = read(arff(f"@attribute a date {declared}", f"{text},p", "?,n"))
    assert values(batch.X["a"]) == [datetime.datetime(2024, 3, 2, 14, 5), None]


@pytest.mark.parametrize("delay", [0, 2])
def test_weights_are_learned(arff, tmp_path, delay):
    rows = ["1,p,{5}", "{0 2, 1 n}, {0.5}", "3,p", "4,n {0}"] * 5
    run(arff("@attribute a real", *rows), "--save", tmp_path / "m", "--delay", delay)
    model, expected = load(tmp_path / "m"), Selector()
    X = pd.DataFrame({"a": [1.0, 2, 3, 4] * 5})
    expected.learn_many(X, list("pnpn" * 5), [5, 0.5, 1, 0] * 5)
    assert model.n_seen == expected.n_seen == 15
    if not delay:
        np.testing.assert_array_equal(model.predict_proba_many(X), expected.predict_proba_many(X))


def test_wide_sparse_rows_hold_only_their_values(arff):
    attributes = "".join(f"@attribute w{k} numeric\n" for k in range(5000))
    rows = "{7 2, 9 0, 5000 b, 5001 n}", "{}", "{1 1, 4999 0.5}"
    batch = read(arff(attributes + "@attribute kind {a,b}", *rows), "--drop", "w1")
    assert batch.features() == [{"w7": 2, "kind": "b"}, {}, {"w4999": 0.5}]
    assert labels(batch.y) == ["n", "p", "p"]


@pytest.mark.parametrize(
    ("attribute", "row", "words"),
    [
        ("a real", "x,p", "line 6: 'x' is not a number"),
        ("a real", "1,q", "line 6: 'q' is not a declared value"),
        ("a real", "1,p,2", "3 values for 2"),
        ("a real", "{2 1}", "index under 2"),
        ("a real", "1,p,{-1}", "weight"),
        ("a string", "'x,p", "never closed"),
        ("a date yyyy-MM-dd", "soon,p", "'soon' is not a date"),
        ("a relational", "1,p", "line 2"),
    ],
)
def test_what_is_wrong_is_named(arff, attribute, row, words):
    path = arff(f"@attribute {attribute}", "?,p", row)
    assert words in refusal("run", path, "--target", "outcome")
