"""Dates, lists, free text, long integers and continuous targets."""

import datetime
import json

import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest

from tests.cli.command_line import labels, read, values

MOMENT = datetime.datetime(2024, 3, 14, 13, 5)
LONG = 2**53 + 1


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d %H:%M", "%Y/%m/%d %H:%M:%S", "%m/%d/%Y %I:%M %p", "%d.%m.%y, %H:%M"),
        *("%A, %B %d, %Y at %I:%M%p", "%dth %B %Y %H:%M", "%d%b%Y:%H:%M:%S", "%Y-%b-%d %H:%M"),
        *("%a %b %d %H:%M:%S %Y", "%a %b %d %H:%M:%S CET %Y", "%Y-%m-%d %H:%M EST"),
    ],
)
def test_every_spelling_of_a_moment(column, spelling):
    assert column([MOMENT.strftime(spelling), "?"]) == [MOMENT, None]


@pytest.mark.parametrize(
    ("spelling", "hours"),
    [
        ("%Y-%m-%dT%H:%M:%S-07:00", -7),
        ("%d/%b/%Y:%H:%M:%S -0700", -7),
        ("%a, %d %b %Y %H:%M:%S GMT", 0),
        ("%a %b %d %Y %H:%M:%S GMT+0530 (India Standard Time)", 5.5),
    ],
)
@pytest.mark.parametrize("beside", [[], ["2024-01-01T00:00+01:00"]])
def test_a_time_keeps_its_clock_and_its_zone(column, spelling, hours, beside):
    moment, *_ = column([MOMENT.strftime(spelling), *beside])
    assert moment.replace(tzinfo=None) == MOMENT
    assert moment.utcoffset() == datetime.timedelta(hours=hours)


def test_times_of_day_and_durations(column):
    expected = [datetime.time(13, 5)] * 2 + [datetime.time(0), datetime.timedelta(hours=26)]
    assert column(["13:05", "1:05 pm", "0:00", "26:00:00"]) == expected


def test_a_list_in_a_csv_field(column):
    written = ["[1, 2.5]", "[ 1.   2.5]", '["a", "b"]', "['a', 'b']", "['a' 'b']", "{'b', 'a'}"]
    assert column(written) == [[1, 2.5]] * 2 + [["a", "b"]] * 4
    assert column(["[]", '{"a": [1]}', "{'a': None}"]) == [[], {"a": [1]}, {"a": None}]
    texts = ["[deleted]", "[10-20]", "[0, 10)", "{name}", "[1] or [2]", "[1], [2]", "{1}, {2}"]
    assert column(texts) == texts


def test_free_text_is_not_read_as_numbers_or_dates(column):
    odd = ["1,250", "01/02/2024", "TRUE", "[1]"]
    texts = [f"parcel {k} is late" for k in range(20)] + odd
    assert column(texts) == texts
    assert column([*odd, "007"], "--text", "a") == [*odd, "007"]
    remarks = [f"not measured on day {k}" for k in range(10)]
    assert column([*remarks, *(f"{k},5" for k in range(20))])[-1] == 19.5


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.parquet"])
def test_long_integers_beside_a_gap(tmp_path, name):
    column, path = pd.array([LONG, None, LONG - 1], "Int64"), tmp_path / name
    table = pd.DataFrame({"id": column, "code": column, "a": 1, "outcome": column})
    if name == "t.parquet":
        table.to_parquet(path)
    else:
        path.write_text(
            table.to_csv(index=False)
            if name == "t.csv"
            else table.to_json(orient="records", lines=True)
        )
    batch = read(path, "--nominal", "code")
    assert values(batch.X["id"]) == [LONG, None, LONG - 1]
    assert values(batch.X["code"]) == labels(batch.y) == [str(LONG), None, str(LONG - 1)]


def test_a_missing_number_in_any_format(write):
    table = pd.DataFrame({"a": [-999, 1], "outcome": ["p", "n"]})
    for path in (write(table.to_csv(index=False)), write(table.to_parquet(), "t.parquet")):
        assert values(read(path, "--missing=-999").X["a"]) == [None, 1]


def test_only_a_named_index_is_a_column(write):
    table = pd.DataFrame({"shop": [3, 4], "a": 1.5, "outcome": ["p", "n"]})
    indexed = table.set_index([np.array([9, 5]), "shop", table["outcome"].to_numpy()])
    assert list(read(write(indexed.to_parquet(), "t.parquet")).X) == ["a", "shop"]


def test_far_dates_in_the_old_timestamps_of_spark(tmp_path):
    ends = [datetime.datetime(9999, 12, 31), datetime.datetime(1500, 1, 1)]
    table, path = pyarrow.table({"end": ends, "outcome": ["p", "n"]}), tmp_path / "t.parquet"
    pyarrow.parquet.write_table(table, path, use_deprecated_int96_timestamps=True)
    assert values(read(path).X["end"]) == ends


def test_lists_beside_a_row_with_no_label(write):
    table = pd.DataFrame({"tags": [["a", "b"], [], None], "outcome": [None, None, "p"]})
    assert len(read(write(table.to_parquet(), "t.parquet"), "--drop", "tags").y) == 3


@pytest.mark.parametrize("batches", [[], ["--batch-rows", "290"]])
def test_json_lines_with_thousands_of_keys_get_no_column_each(write, batches):
    rows = [{f"w{k}": 1, f"w{k + 1}": 2, "price": "$3", "id": k, "Outcome": 1} for k in range(300)]
    batch = read(write("\n".join(map(json.dumps, rows)), "t.jsonl"), "--drop", "id", *batches)
    present = [{name: v for name, v in row.items() if v == v} for row in batch.features()]
    assert present == [{f"w{k}": 1, f"w{k + 1}": 2, "price": 3} for k in range(300)]
    assert batch.X.shape[1] < 20 and labels(batch.y) == ["1"] * 300


def with_labels(write, targets):
    return write("a;outcome\n" + "".join(f"{k % 3}.5;{y}\n" for k, y in enumerate(targets)))


@pytest.mark.parametrize("batches", [[], ["--batch-rows", "10"]])
@pytest.mark.parametrize(
    "targets",
    [
        [k / 4 for k in range(12)],
        [f"{k % 30},5" for k in range(300)],
        [f"${k * 1000}" for k in range(50)],
        [k % 200 * 7 for k in range(1500)],
        [0 if k % 20 else k / 7 for k in range(1000)],
    ],
)
def test_a_continuous_target_is_read_as_numbers(write, targets, batches):
    path = with_labels(write, targets)
    numbers = [float(str(y).replace(",", ".").lstrip("$")) for y in targets]
    assert read(path, *batches).y.tolist() == pytest.approx(numbers)
    assert not read(path, "--task", "classification").is_numeric
    assert not read(path, "--classes", "0.25").is_numeric


@pytest.mark.parametrize("batches", [[], ["--batch-rows", "25"]])
@pytest.mark.parametrize(
    "targets",
    [
        [k % 10 / 2 for k in range(100)],
        [k % 77 * 10 for k in range(500)],
        [k % 300 for k in range(1200)],
        [f"class {k}" for k in range(200)],
    ],
)
def test_many_classes_are_classes(write, targets, batches):
    batch = read(with_labels(write, targets), *batches)
    assert len(batch.y) == len(targets) and not batch.is_numeric
