"""However a table is saved, the command line reads the same values or says why it cannot."""

import gzip

import numpy as np
import pandas as pd
import pytest

from tests.cli.command_line import day, labels, payments, read, refusal

TABLE = payments()
CLEAN = TABLE.to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines(keepends=True)


def assert_is_table(batch):
    X = batch.X.dropna(axis=1, how="all")
    expected = TABLE.drop(columns="outcome")
    assert list(X) == list(expected) and list(batch.y) == list(TABLE["outcome"])
    X["day"] = pd.to_datetime(X["day"].tolist(), utc=True).tz_localize(None)
    for name in X:
        assert X[name].dropna().tolist() == expected[name].dropna().tolist(), name


def saved(**options):
    return TABLE.to_csv(index=False, **options)


def amounts(spell, **options):
    return TABLE.assign(amount=TABLE["amount"].map(spell)).to_csv(index=False, **options)


def european(thousands):
    marks = str.maketrans({".": ",", ",": thousands})
    return amounts(lambda v: f"{v:,.2f}".translate(marks), sep=";", decimal=",")


VARIANTS = {
    "clean": CLEAN,
    "semicolons": saved(sep=";"),
    "tabs": saved(sep="\t"),
    "pipes": saved(sep="|"),
    "quoted": saved(quoting=1),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": saved(lineterminator="\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 9).rstrip(),
    "blank rows": "\n" + HEADER + "\n   \n,,,,,,\n".join(LINES) + "\n\n",
    "title": "Outcome of payments, 2024\n\n" + CLEAN,
    "padded title": "Payments;;;;;;\n;;;;;;\n" + saved(sep=";"),
    "header again": HEADER + "".join(LINES[:9]) + HEADER + "".join(LINES[9:]),
    "spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "trailing separator": HEADER + "".join(LINES).replace("\n", ",\n"),
    "target in capitals": CLEAN.replace("outcome", "OUTCOME"),
    "booleans in capitals": CLEAN.replace("True", "TRUE").replace("False", "false"),
    "question marks": saved(na_rep="?"),
    "NA": saved(na_rep="NA", sep="\t"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "decimal commas": saved(sep=";", decimal=","),
    "quoted decimal commas": saved(decimal=","),
    "thousands commas": amounts("{:,.2f}".format),
    "thousands points": european("."),
    "thousands spaces": european("\xa0"),
    "accounting": amounts(lambda v: f"${v}" if v >= 0 else f"(${-v})"),
    "day first": saved(date_format="%d/%m/%Y"),
    "month first": saved(date_format="%m/%d/%y"),
    "dotted dates": saved(date_format="%d.%m.%Y %H:%M"),
    "month names": saved(date_format="%b %d, %Y"),
    "spreadsheet dates": saved(date_format="%d-%b-%y"),
    "zoned dates": saved(date_format="%Y-%m-%dT02:00:00+02:00"),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("options", [[], ["--batch-rows", "40"]])
def test_a_csv_file_as_people_save_it(write, variant, options):
    assert_is_table(read(write(VARIANTS[variant]), *options))


def test_other_formats(write):
    lines = TABLE.to_json(orient="records", lines=True, date_format="iso")
    assert_is_table(read(write(lines, "table.jsonl"), "--batch-rows", "7"))
    assert_is_table(read(write(gzip.compress(lines.encode()), "table.JSONL.GZ")))
    assert_is_table(read(write(lines, "table.txt"), "--format", "jsonl"))
    assert_is_table(read(write(gzip.compress(saved(sep="\t").encode()), "a [1].tsv.gz")))
    assert_is_table(read(write(CLEAN.encode("utf-16")), "--encoding", "utf-16"))
    assert_is_table(read(write(TABLE.set_axis(TABLE["count"].tolist()).to_parquet(), "t.parquet")))


def test_arff_declares_its_nominal_columns_and_may_be_sparse(write):
    text = """% A comment
@relation payments
@attribute 'paid on' date "yyyy-MM-dd"
@attribute amount numeric
@attribute code {1,2}
@attribute note string
@attribute outcome {fine,fraud}
@data
1970-01-02,2.5,2,'a, b',fraud
?,?,1,c,?
{0 1970-01-01, 3 d}
"""
    X, y, nominal, *_ = read(write(text, "table.arff"))
    assert X.astype(object).fillna(-1).to_numpy().tolist() == [
        [day(2), 2.5, "2", "a, b"],
        [-1, -1, "1", "c"],
        [day(1), 0, "1", "d"],
    ]
    assert labels(y) == ["fraud", None, "fine"] and nominal == ["code"]


@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize("late", ["2.5", "n.k.", "?", "true", "1970-01-02", "a,b;\n\nc", "1e999"])
def test_a_column_whose_type_changes_late(column, separator, late):
    meanings = {"2.5": 2.5, "?": None, "true": True, "1970-01-02": day(2), "1e999": np.inf}
    got = column([*range(1500), late, 7], separator=separator)
    assert got == [*range(1500), meanings.get(late, late), 7]


def test_json_keys_and_types_that_come_late(write):
    rows = ['{"a": 1}'] * 1500 + ['{"a": "low", "b": true, "outcome": 1.0}', '{"outcome": "1"}']
    X, y, *_ = read(write("\n".join(rows), "table.jsonl"))
    assert X.iloc[1500].tolist() == ["low", True] and labels(y[-3:]) == [None, "1", "1"]


@pytest.mark.parametrize("size", ["1", "2", "5"])
def test_no_row_is_lost_between_batches(column, size):
    cells = ["one\ntwo", "plain", 'a "b"\n\nc', "x"] * 3
    assert column(cells, "--batch-rows", size) == cells


def test_marks_are_settled_by_the_file_or_an_option(column):
    assert column(["1,250", "3,5"]) == [1.25, 3.5]
    assert column(["1,250", "3.5"]) == [1250, 3.5]
    assert column(["1,250", "7"], "--decimal", "point") == [1250, 7]
    assert column(["1,250", "7"], "--decimal", "comma") == [1.25, 7]
    assert column(["1.250", "7"], separator=";") == [1.25, 7]
    for separator in ",;":
        late = column(["3,5", "1.250", "1,250"], "--batch-rows", "1", separator=separator)
        assert late == [3.5, 1250, 1.25]
    assert column(["02/01/1970"], "--dates", "day-first") == [day(2)]
    assert column(["02/01/1970"], "--dates", "month-first") == [day(1, month=2)]


def test_text_that_only_resembles_a_number_or_date_stays(column):
    cells = ["192.168.100.200", "1.2.10", "10-19", "555 1234", "1,2,3", "2024-13-45", "May", "None"]
    assert column(cells) == cells
    assert column(["007", "7", "7.0", "01/02/2024"], "--nominal", "a") == [
        *("007", "7", "7", "01/02/2024")
    ]
    assert column(["NA", "-"], "--missing", "-") == ["NA", None]
    with pytest.warns(UserWarning, match="'2.5 kg' in the column 'a'"):
        column(["2.5 kg"])


def test_nominal_codes_keep_their_spelling(column):
    assert column(["007", "7"] * 600, "--nominal", "a")[-2:] == ["007", "7"]


def test_labels_that_differ_in_case(write):
    path = write("a,outcome\n1,Yes\n2,yes\n3, no\n4,?\n")
    assert labels(read(path, "--label-case", "merge").y) == ["Yes", "Yes", "no", None]
    assert labels(read(path, "--label-case", "keep").y) == ["Yes", "yes", "no", None]


@pytest.mark.parametrize(
    ("content", "name", "words"),
    [
        ('a,outcome\n"1,250",x\n', "t.csv", ["'1,250'", "1250", "--decimal"]),
        ("a;outcome\n1,250;x\n", "t.csv", ["'1,250'", "--decimal"]),
        ("a,outcome\n01/02/2024,x\n", "t.csv", ["'01/02/2024'", "--dates"]),
        ("a,outcome\n13/02/2024,x\n02/13/2024,x\n", "t.csv", ["'02/13/2024'", "not day first"]),
        ("a,outcome\n1,Yes\n2,yes\n", "t.csv", ["'Yes' and 'yes'", "--label-case"]),
        ("Title\nsize;Label\n1;x\n", "t.csv", ["no column 'outcome'", "size, Label"]),
        ('{"size": 1, "y": 2}\n', "t.jsonl", ["no column 'outcome'", "size, y"]),
        ("a,outcome,outcome\n1,x,x\n", "t.csv", ["two columns"]),
        ("a,outcome\n1,x\n1,5,x\n", "t.csv", ["line 3", "more cells"]),
        ("a,outcome\n1,x\n1,5,5,x\n", "t.csv", ["line 3", "more cells"]),
        ("a,outcome\n1,5,5,\n1,x\n", "t.csv", ["line 2", "more cells"]),
        ('a,outcome\n"1,x\n2,y\n', "t.csv", ["quote"]),
        (CLEAN.encode("cp1252"), "t.csv", ["--encoding"]),
        (gzip.compress(CLEAN.encode())[:-40], "t.csv.gz", ["cut short"]),
        (b"PAR1", "t.parquet", ["damaged"]),
        (b"PK", "t.xlsx", ["CSV"]),
        ("", "t.csv", ["empty"]),
        ("a,outcome\n\n", "t.csv", ["no rows"]),
        ('{"outcome": 1}\n[1]\n', "t.jsonl", ["line 2"]),
        ("@relation r\n@attribute outcome {a}\n@data\nb\n", "t.arff", ["t.arff", "b"]),
        ("a,outcome\n" + "".join(f"1,{k}.5\n" for k in range(1100)), "t.csv", ["for classes"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_what_cannot_be_read_is_named_in_one_line(write, content, name, words):
    options = "--target", "outcome", "--models", "vfi", "--batch-rows", 2000
    message = refusal("run", write(content, name), *options)
    assert all(word in message for word in words), message


def test_round_thousands_keep_their_zeros_beside_decimal_commas(column):
    assert column(["0,5", "1.000", "50.000", "1.210"], separator=";") == [0.5, 1000, 50_000, 1210]
    assert column(["0.5", "1.000", "2.0"], separator=";") == [0.5, 1, 2]


@pytest.mark.parametrize(("size", "thousand"), [("0,5", "1000"), ("0.5", "1")])
def test_a_label_or_category_of_a_thousand_follows_the_decimal_mark(write, size, thousand):
    path = write(f"outcome;zone;size\n1;1;{size}\n1.000;1.000;{size}\n")
    batch = read(path, "--nominal", "zone")
    assert batch.y.tolist() == batch.X["zone"].tolist() == ["1", thousand]


def test_a_no_break_space_is_a_space(column):
    assert column(["New York", "New\N{NO-BREAK SPACE}York"]) == ["New York", "New York"]
