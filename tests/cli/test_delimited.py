"""Headers, quotes, and the rows of a CSV file that are no examples."""

import csv
import io
import random

import pytest

from tests.cli.command_line import call, labels, predict, read, refusal, run, values

ROWS = "".join(f"{'pn'[i % 2]},{i},{i % 7}.5\n" for i in range(30))
BATCHES = pytest.mark.parametrize("batches", [[], ["--batch-rows", "1"], ["--batch-rows", "7"]])


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("title", ["", "Sales, by shop; 2024\n\n", 'The "15" range{0}{0}\n'])
@pytest.mark.parametrize("name", ["Amount\n(EUR)", "P(a|b)", "a;b;c;d", "net, EUR", 'size 15"'])
def test_any_name_in_a_header(write, separator, title, name):
    header = io.StringIO()
    csv.writer(header, delimiter=separator).writerow([name, "count", "outcome"])
    rows = f"1{separator}2{separator}p\n" * 3
    batch = read(write(title.format(separator) + header.getvalue() + rows))
    assert batch.X.to_dict("list") == {name.replace("\n", " "): [1] * 3, "count": [2] * 3}


def test_a_wrapped_name_in_an_option(write):
    path = write('"Out\ncome","Net\namount",b\n' + ROWS)
    assert list(read(path, "--target", "out come", "--drop", "Net amount").X) == ["b"]


def test_a_comma_in_the_header_and_in_every_number(write):
    assert values(read(write("outcome;net, EUR\n" + "p;1,5\n" * 9)).X["net, EUR"]) == [1.5] * 9


@BATCHES
@pytest.mark.parametrize("last", ['a 15" screen', 'a screen of 15"', "plain", '"and again'])
@pytest.mark.parametrize("note_first", [False, True])
def test_a_stray_quote_in_tsv_is_text(write, batches, last, note_first):
    notes = ["note", "plain", '"it begins', "plain", last]
    rows = zip(notes, ["outcome", *"pnpn"])
    text = "".join("\t".join(row if note_first else row[::-1]) + "\n" for row in rows)
    batch = read(write(text, "t.tsv"), *batches)
    assert values(batch.X["note"]) == notes[1:] and labels(batch.y) == list("pnpn")


def test_a_stray_quote_in_csv_swallows_no_rows(write):
    path = write('outcome,note\np,"it begins\nn,plain\np,a 15" screen\n')
    assert "never closed" in refusal("run", path, "--target", "outcome")


@pytest.mark.parametrize("separator", ",;\t")
def test_whatever_a_csv_writer_quotes_comes_back(write, separator):
    rng = random.Random(0)
    notes = ["x" + "".join(rng.choices("ab\"',;\n ", k=5)) + "x" for _ in range(1500)]
    text = io.StringIO()
    rows = [["a", "outcome", "b"], *([note, "p", note] for note in notes)]
    csv.writer(text, delimiter=separator).writerows(rows)
    X = read(write(text.getvalue())).X
    assert values(X["a"]) == values(X["b"]) == notes


@pytest.mark.parametrize("separator", ",;\t")
def test_a_file_without_a_header(write, separator):
    path = write("7,3,p\n1,2.5,n\n1,3,p\n".replace(",", separator))
    assert "--no-header" in refusal("run", path, "--target", "3")
    batch = read(path, "--target", "3", "--no-header")
    assert batch.X.to_dict("list") == {"1": [7, 1, 1], "2": [3, 2.5, 3]}


def test_numbers_as_names(write):
    assert labels(read(write("0,1,2\n5,6,p\n"), "--target", "2").y) == ["p"]
    assert labels(read(write("shop,2023,2024\na,6,p\n"), "--target", "2024").y) == ["p"]
    assert labels(read(write("a,b,3\n5,6,p\n"), "--target", "3", "--header").y) == ["p"]


def test_predict_without_a_header_and_without_the_target(write, tmp_path):
    model = tmp_path / "model"
    run(write(ROWS), "--target", "1", "--no-header", "--save", model)
    expected = predict(model, write(ROWS))
    unlabelled = write("".join(line[2:] for line in ROWS.splitlines(True)))
    assert len(expected) == 30 and predict(model, unlabelled).equals(expected)
    assert "4 columns" in refusal("predict", model, write("1,2,3,4\n"))


@BATCHES
@pytest.mark.parametrize(
    "totals",
    [
        "Total,435,99.5\n",
        "Total\n",
        ",TOTAL:,99\n,,\n\n",
        "Sum,435,9\nAverage,14.5,3\n",
        "-,Total,9\n\nSource: our shops\n",
    ],
)
def test_totals_are_no_example(write, batches, totals):
    with pytest.warns(UserWarning, match="row of totals"):
        batch = read(write("outcome,a,b\n" + ROWS + totals), *batches)
    assert labels(batch.y) == list("pn" * 15) and values(batch.X["a"]) == list(range(30))


def test_the_sum_of_the_labels_is_no_class(write):
    with pytest.warns(UserWarning, match="row of totals"):
        assert labels(read(write("id,outcome\na,1\nb,1\nc,0\nTotal,2\n")).y) == ["1", "1", "0"]


@BATCHES
@pytest.mark.filterwarnings("error")
def test_a_category_or_class_called_total_stays(write, batches):
    assert len(read(write("brand,outcome\nTotal,1\nShell,0\nTotal,1\n"), *batches).y) == 3
    assert len(read(write("outcome,a\nTotal,1\nPartial,0\nTotal,1\n"), *batches).y) == 3
    assert len(read(write("brand,outcome\nShell,p\nTotal,p\n"), *batches).y) == 2


@BATCHES
@pytest.mark.parametrize("units", [",kg,m/s", "class,(EUR),%", "-,[-],°C", "yes/no,years,"])
def test_units_are_no_example(write, batches, units):
    with pytest.warns(UserWarning, match="row of units"):
        batch = read(write(f"outcome,a,b\n{units}\n{ROWS}"), *batches)
    assert labels(batch.y) == list("pn" * 15)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("first", ["p,low,high", "rare,low,high", ",unknown,-", ",low,2.5"])
def test_a_first_row_with_words_for_numbers_stays(write, first):
    assert len(read(write(f"outcome,a,b\n{first}\n{ROWS}")).y) == 31


def test_predict_answers_a_blank_line_of_a_single_column(write, tmp_path):
    run(write("a,outcome\n1,p\n2,n\n"), "--save", tmp_path / "model")
    assert len(predict(tmp_path / "model", write('a\n1\n\n""\n2\n\n'))) == 4


def test_a_single_column_may_hold_commas(write, tmp_path):
    run(write("a;outcome\n1,5;p\n2,5;n\n"), "--save", tmp_path / "model")
    expected = predict(tmp_path / "model", write("a\n1.5\n2.5\n"))
    assert predict(tmp_path / "model", write("a\n1,5\n2,5\n")).equals(expected)


def test_a_wrong_target_in_a_file_with_a_header_gets_no_hint(write):
    assert "--no-header" not in call("run", write("y,a,b\n" + ROWS), "--target", "z").err
