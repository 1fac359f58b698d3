"""`streamsel run` and `predict` in each file format, beside the batch path on the same rows."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv

from streamsel import Selector

STREAMSEL = [sys.executable, "-m", "streamsel"]


def make_table(n_rows: int) -> pd.DataFrame:
    """Ten numbers, two categories, and a noisy label that depends on both kinds."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n_rows, 10)).round(4)).add_prefix("x")
    shop = rng.integers(50, size=n_rows)
    table["shop"] = np.char.add("shop", shop.astype(str))
    table["device"] = rng.choice(["phone", "desktop", "tablet"], n_rows)
    score = table["x0"] * table["x1"] + table["x2"] + shop % 2 + rng.normal(size=n_rows)
    return table.assign(label=np.where(score > 0.5, "yes", "no"))


def write_text(table: pd.DataFrame, path: Path, header: str = "", **options) -> None:
    options = pyarrow.csv.WriteOptions(include_header=not header, quoting_style="none", **options)
    with pyarrow.output_stream(path) as file:
        file.write(header.encode())
        pyarrow.csv.write_csv(pyarrow.table(table), file, options)


def write_arff(table: pd.DataFrame, path: Path) -> None:
    lines = ["@relation table"]
    for name, column in table.items():
        kind = "numeric" if column.dtype == float else "{" + ",".join(column.unique()) + "}"
        lines.append(f"@attribute {name} {kind}")
    write_text(table, path, "\n".join([*lines, "@data\n"]))


def write_decimal_commas(table: pd.DataFrame, path: Path) -> None:
    write_text(table, path, delimiter=";")
    path.write_bytes(path.read_bytes().replace(b".", b","))


WRITERS = {
    "csv": write_text,
    "stdin": write_text,
    "csv.gz": write_text,
    "tsv": lambda table, path: write_text(table, path, delimiter="\t"),
    "commas.csv": write_decimal_commas,
    "parquet": pd.DataFrame.to_parquet,
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "arff": write_arff,
}


def measure(*arguments, piped: Path | None = None) -> tuple[float, float]:
    """The seconds and peak megabytes of a command, from its start to its exit."""
    data, start = piped.read_bytes() if piped else b"", time.perf_counter()
    command = [*STREAMSEL, *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        process.stdin.write(data)
        process.stdin.close()
        peak = 0.0
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            peak = max(peak, _peak_megabytes(process.pid))
            time.sleep(0.005)
    assert process.returncode == 0, command
    return time.perf_counter() - start, peak


def _peak_megabytes(pid: int) -> float:
    """From Linux's /proc: a child's resource usage would count this process's table too."""
    _, _, rest = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")
    return int(rest.split()[0]) / 1000 if rest else 0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--formats", nargs="+", choices=WRITERS, default=list(WRITERS))
    options = parser.parse_args()
    table = make_table(options.rows)
    X, y = table.drop(columns="label"), table["label"]
    Selector().predict_then_learn_many(X[:2000], y[:2000])
    model, start = Selector(), time.perf_counter()
    model.predict_then_learn_many(X, y)
    learned = time.perf_counter()
    model.predict_proba_many(X)
    batch = {"run": learned - start, "predict": time.perf_counter() - learned}
    print(f"--help: {min(measure('--help')[0] for _ in range(5)):.3f} s")
    print(f"batch path: run {batch['run']:.2f} s, predict {batch['predict']:.2f} s")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model.save(folder / "model")
        write_text(table[:100], folder / "small.csv")
        start_up = min(measure("run", folder / "small.csv", "--target", "label") for _ in range(2))
        print(f"run on 100 rows: {start_up[0]:.2f} s, {start_up[1]:.0f} MB")
        for kind in options.formats:
            path = folder / f"table.{kind}"
            WRITERS[kind](table, path)
            piped, file = (path, "-") if kind == "stdin" else (None, path)
            results = {
                "run": measure("run", file, "--target", "label", piped=piped),
                "predict": measure("predict", folder / "model", file, piped=piped),
            }
            cells = [
                f"{command} {seconds:5.2f} s ({seconds / batch[command]:.2f}x), {peak:.0f} MB"
                for command, (seconds, peak) in results.items()
            ]
            print(f"{kind:>10}:", "; ".join(cells), flush=True)


if __name__ == "__main__":
    main()
