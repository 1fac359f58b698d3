"""A saved model reads new files as it read its own."""

import datetime

import pandas as pd
import pytest

from streamsel import load
from streamsel.cli.options import parser
from streamsel.cli.reading import Conventions, Reader
from streamsel.saving import save
from streamsel.saving.files import unpack
from tests.cli.command_line import call, payments, predict, refusal, run, values

EUROPEAN = "amount;rate;day;outcome\n1.200;0,5;25/01/2024;p\n300;1,5;26/01/2024;n\n"


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model"


@pytest.fixture
def reread(write, model):
    """The first row of this text, as `predict` reads it."""

    def reread(text, *options):
        saved, path = unpack(model.read_bytes(), False), str(write(text, "new.csv"))
        options = parser().parse_args(["predict", str(model), path, *options])
        reader = Reader(path, options, saved.model, Conventions.from_notes(saved.notes), True)
        return [values(column)[0] for _, column in reader.whole().X.items()]

    return reread


@pytest.mark.parametrize("separator", ",;")
def test_the_decimal_mark_and_the_date_order(write, model, reread, separator):
    run(write(EUROPEAN), "--save", model)
    text = "amount,rate,day\n2.500,3,01/02/2024\n".replace(",", separator)
    assert reread(text) == [2500, 3, datetime.datetime(2024, 2, 1)]
    options = "--decimal", "point", "--dates", "month-first"
    assert reread(text, *options) == [2.5, 3, datetime.datetime(2024, 1, 2)]


def test_a_file_that_shows_other_spellings_is_believed(write, model, reread):
    run(write(EUROPEAN), "--save", model)
    text = "amount,rate,day\n2.500,0.25,01/02/2024\n1,1,01/25/2024\n"
    assert reread(text) == [2.5, 0.25, datetime.datetime(2024, 1, 2)]
    with pytest.raises(ValueError, match="not day first"):
        reread(text, "--batch-rows", "1")


def test_dates_that_a_spreadsheet_has_turned_into_numbers(write, model, reread):
    run(write(EUROPEAN), "--save", model)
    noon = datetime.datetime(2024, 1, 1, 12)
    assert reread("amount;rate;day\n45292;1;45292,5\n1;1;\n") == [45292, 1, noon]


def test_options_last_through_further_training(write, model, reread):
    first = write("a,b,day,id,outcome\n1,2,2024-01-01,7,Yes\n2,1,2024-01-02,8,no\n")
    options = ["--decimal", "comma", "--dates", "day-first", "--missing=-9", "--drop", "id"]
    run(first, *options, "--label-case", "merge", "--nominal", "b", "--save", model)
    assert run(first, "--save", model, "--resume")["rows"] == 2
    more = write("a,b,day,ID,outcome\n3,1,2024-01-03,x,YES\n")
    assert run(more, "--load", model, "--save", model)["classes"] == ["Yes", "no"]
    text = 'a,b,day\n"1,250",-9,01/02/2024\n'
    assert reread(text) == [1.25, None, datetime.datetime(2024, 2, 1)]
    assert call("predict", model, write(text)).err == ""


def test_decimal_commas_that_show_too_late_are_refused(write):
    path = write("a;outcome\n1.250;p\n3,5;n\n")
    assert "--decimal comma" in refusal("run", path, "--target", "outcome", "--batch-rows", 1)


def test_a_run_that_remembers_no_reading(write, model):
    path = write(payments().to_csv(index=False))
    run(path, "--drop", "count", "--save", model)
    expected, saved = predict(model, path), unpack(model.read_bytes(), False)
    del saved.notes["reading"], saved.notes["options"]["text"]
    save(saved.model, model, saved.notes)
    assert predict(model, path).equals(expected)
    assert run(path, "--load", model)["rows"] == 60
    assert run(path, "--save", model, "--resume")["rows"] == load(model).n_seen == 60


def test_predict_answers_records_that_hold_nothing(write, model):
    run(write("a,b,outcome\n1,x,p\n2,y,n\n"), "--save", model)
    new = pd.DataFrame({"a": [None, 2, None], "b": [None, "y", None]})
    files = {
        "empty.csv": new.to_csv(index=False),
        "na.tsv": new.to_csv(index=False, sep="\t", na_rep="NA"),
        "empty.tsv": new.to_csv(index=False, sep="\t"),
        "t.jsonl": '{}\n{"a": 2, "b": "y"}\n{"a": null}\n',
        "t.parquet": new.to_parquet(),
        "t.arff": "@relation r\n@attribute a real\n@attribute b {y}\n@data\n?,?\n2,y\n?,?\n",
    }
    first, *others = (predict(model, write(content, name)) for name, content in files.items())
    assert first["row"].tolist() == [1, 2, 3] and all(map(first.equals, others))
