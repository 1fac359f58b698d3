"""Runs the command line in this process, and makes small tables for it."""

import contextlib
import datetime
import io
import json
from typing import NamedTuple

import numpy as np
import pandas as pd

from streamsel.cli import main
from streamsel.cli.options import parser
from streamsel.cli.reading import Reader


class Result(NamedTuple):
    status: int
    out: str
    err: str


def call(*arguments):
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as exit:
            status = exit.code
    out.seek(0)
    lines = [line for line in err.getvalue().splitlines(True) if "compiling" not in line]
    return Result(status, out.read(), "".join(lines))


def run(path, *options):
    """The JSON of a run that must succeed, without its time."""
    result = call("run", path, "--target", "outcome", "--json", *options)
    assert result.status == 0, result.err
    return json.loads(result.out) | {"seconds": None}


def refusal(*arguments):
    """The message of a command that must fail with one line."""
    result = call(*arguments)
    assert result.status != 0 and result.out == "" and result.err.count("\n") == 1, result
    return result.err


def predict(model, path, *options):
    """The table that a successful `predict` prints."""
    result = call("predict", model, path, *options)
    assert result.status == 0, result.err
    return pd.read_csv(io.StringIO(result.out), keep_default_na=False)


def read(path, *options):
    """The file as one batch, as `run` reads it."""
    options = parser().parse_args(["run", str(path), "--target", "outcome", *options])
    return Reader(str(path), options).whole()


def values(series):
    return series.astype(object).where(series.notna(), None).tolist()


def labels(y):
    return [None if label != label else label for label in y]


def day(number, month=1):
    return datetime.datetime(1970, month, number)


def payments(n=60, seed=0):
    rng = np.random.default_rng(seed)
    fraud = rng.random(n) < 0.4
    return pd.DataFrame(
        {
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=n), "D"),
            "amount": rng.normal(1500 + 1500 * fraud, 900).round(2),
            "count": rng.integers(5, size=n),
            "city": rng.choice(["Zürich", "Paris", "New York"], n),
            "member": rng.random(n) < 0.5,
            "score": np.where(rng.random(n) < 0.1, np.nan, rng.normal(fraud).round(2)),
            "outcome": np.where(fraud, "fraud", "fine"),
        }
    )
