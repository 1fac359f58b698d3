"""Every command's options. Nothing slow is imported here, so that `--help` answers at once."""

import argparse
import codecs
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from streamsel import __version__

FORMATS = ["csv", "tsv", "jsonl", "ndjson", "json", "parquet", "pq", "arff"]
MISSING = ["?", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "#N/A", "#DIV/0!", "#VALUE!"]
CLASSIFICATION, REGRESSION = "classification", "regression"
NUMERIC_METRICS = ["mae", "rmse"]
METRICS = ["roc_auc", "accuracy", "balanced_accuracy", "f1_macro", "log_loss", *NUMERIC_METRICS]
STUDIED = {
    CLASSIFICATION: "vfi,naive_bayes,kernel_ridge,forest,network,tree,selector",
    REGRESSION: "kernel_ridge,forest,network,booster,selector",
}
DEMOS = {
    "bananas": "Bananas",
    "phishing": "Phishing",
    "segments": "ImageSegments",
    "shuttle": "Shuttle",
}
_FILE = "CSV, TSV, JSON Lines or ARFF (also compressed), Parquet, or - for standard input"
_TRUSTED = "open a saved model that holds a pickle, which can run any code"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"streamsel: error: {message} (see {self.prog} --help)\n")


def parser() -> argparse.ArgumentParser:
    """The parser of the whole command line."""
    top = _Parser(prog="streamsel", description="Predict a stream from its first label on.")
    top.add_argument("--version", action="version", version=f"streamsel {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary.capitalize() + ".")

    _demo_options(add("demo", "run the selector on a real data set that needs no download"))
    _run_options(add("run", "predict each row of a file, then learn it"))
    _predict_options(add("predict", "predict the rows of a file with a saved model"))
    _curves_options(add("curves", "compare learners at every size of labelled files"))
    add("warm-up", "compile all kernels ahead, as when building an image")
    return top


def _demo_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("dataset", nargs="?", choices=DEMOS, default="bananas")
    _result_options(command.add_argument)


def _run_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("file", metavar="FILE", nargs="?", default="-", help=_FILE)
    _target_options(add)
    add("--shuffle", action="store_true", help="in random order; the file must fit in memory")
    add("--seed", type=at_least(0), metavar="N", help="for the shuffle and the candidates")
    add("--delay", type=at_least(0), default=0, metavar="N", help="labels come N rows late")
    add = command.add_argument_group("results").add_argument
    _result_options(add)
    add("--report", type=Path, metavar="HTML", help="write a page about the final model")
    add("--predictions", type=Path, metavar="CSV", help="write each row's prediction")
    group = command.add_argument_group("the model")
    add = group.add_argument
    add("--models", type=names, default=[], metavar="A,B", help="early to late, as in vfi,forest")
    add(
        "--metric",
        choices=["log_loss", "accuracy", "roc_auc", *NUMERIC_METRICS],
        help="what the policy optimises",
    )
    add("--classes", type=names, default=[], metavar="A,B", help="labels known in advance")
    add("--class-costs", type=costs, metavar="A:50,B:1", help="the cost of missing each class")
    add = group.add_mutually_exclusive_group().add_argument
    add("--policy", choices=["blend", "switch"], help="default: blend")
    add("--schedule", type=steps, metavar="N:A,N:B", help="fixed hand-offs: 0:vfi,256:forest")
    add = command.add_argument_group("saving").add_argument
    add("--save", type=Path, metavar="MODEL", help="save as it goes, at a signal and at the end")
    add("--save-every", type=at_least(1), default=100_000, metavar="ROWS", help="default: 100000")
    add("--resume", action="store_true", help="go on from --save, skipping the rows it learned")
    add("--load", type=Path, metavar="MODEL", help="start from a saved model; learn every row")
    add("--prior", type=Path, metavar="MODEL", help="a saved model to lean on; it learns nothing")
    add("--trusted", action="store_true", help=_TRUSTED)
    add_reading_options(command)


def _predict_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("model", type=Path, metavar="MODEL", help="from run --save, or from model.save")
    add("file", metavar="FILE", nargs="?", default="-", help=_FILE)
    add("--output", type=Path, metavar="CSV", help="default: standard output")
    add("--target", metavar="COLUMN", help="a column of labels to score the predictions by")
    add("--explain", action="store_true", help="add each row's three strongest reasons")
    add("--trusted", action="store_true", help=_TRUSTED)
    add_reading_options(command)


def _target_options(add: Callable[..., object]) -> None:
    add("--target", required=True, metavar="COLUMN", help="the column of labels")
    add("--task", choices=[CLASSIFICATION, REGRESSION], help="default: by the first labels")


def _result_options(add: Callable[..., object]) -> None:
    add("--json", action="store_true", help="print the results as JSON")
    add("--plot", type=Path, metavar="IMAGE", help="draw the curves, as .png, .svg or .pdf")


def _curves_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("files", nargs="+", metavar="FILE", help="labelled tables; - is standard input")
    _target_options(add)
    studied = f"default: {STUDIED[CLASSIFICATION]}; for numbers, {STUDIED[REGRESSION]}"
    add("--models", type=names, metavar="A,B", help=studied)
    add("--metric", choices=METRICS, help="default: roc_auc; for numbers, mae")
    add = command.add_argument_group("results").add_argument
    add("--report", metavar="FILE", help="write a self-contained HTML report")
    add("--output", metavar="FILE", help="write every score as CSV")
    add("--json", action="store_true", help="print the findings as JSON")
    add("--goal", type=float, metavar="SCORE", help="estimate the labels that this score needs")
    add(
        "--costs",
        type=float,
        nargs=3,
        metavar=("LABEL", "ERROR", "PREDICTIONS"),
        help="find the cheapest size, from the price of a new label, the price of an error and "
        "the number of predictions",
    )
    add = command.add_argument_group("the study").add_argument
    add(
        "--protocol",
        choices=["powers", "percent", "split", "time"],
        default="powers",
        help="2, 4, 8, ... rows (the default); 2%% steps by cross-validation or by a 75/25 split; "
        "or rows in order of time",
    )
    add("--folds", type=at_least(2), metavar="N", help="default: 10")
    add("--draws", type=at_least(1), metavar="N", help="repeats (default: 10; fewer if large)")
    add("--largest", type=at_least(2), metavar="N", help="the largest training size")
    add("--seed", type=at_least(0), default=0, metavar="N", help="default: 0")
    add("--jobs", type=int, metavar="N", help="workers; -1 is one per core")
    add("--cache", metavar="FOLDER", help="keep finished work here, and resume from it")
    add_reading_options(command)


def add_reading_options(command: argparse.ArgumentParser) -> None:
    """The options that `cli.reading` reads, other than `--target`."""
    add = command.add_argument_group("reading the file").add_argument
    add("--format", choices=FORMATS, help="default: by the file's extension, or else csv")
    add("--encoding", type=encoding, default="utf-8-sig", help="such as cp1252 or utf-16")
    add("--header", action=argparse.BooleanOptionalAction, help="with none, columns are 1, 2, ...")
    add("--drop", type=names, default=[], metavar="A,B", help="columns to leave out")
    add("--nominal", type=names, default=[], metavar="A,B", help="columns that hold categories")
    add("--text", type=names, default=[], metavar="A,B", help="columns that hold free text")
    add("--missing", type=names, metavar="A,B", help="default: ?, NA and the like")
    add("--decimal", choices=["point", "comma"], help="settles numbers such as 1,250")
    add("--dates", choices=["day-first", "month-first"], help="settles dates such as 01/02/2024")
    add("--label-case", choices=["merge", "keep"], help="settles labels such as Yes and yes")
    add("--batch-rows", type=at_least(1), metavar="N", help="the most rows read at a time")


def names(text: str) -> list[str]:
    """An option's value that lists names with commas between them."""
    return [name.strip() for name in text.split(",") if name.strip()]


def encoding(text: str) -> str:
    """An option's value that names a text encoding."""
    try:
        return codecs.lookup(text).name
    except LookupError as error:
        raise argparse.ArgumentTypeError(error) from None


def steps(text: str) -> dict[int, str]:
    """An option's value such as 0:vfi,256:forest."""
    return {int(n): name.strip() for n, name in (step.split(":") for step in names(text))}


def costs(text: str) -> dict[str, float]:
    """An option's value such as fraud:50,fine:1."""
    pairs = (pair.rsplit(":", 1) for pair in names(text))
    return {label.strip(): float(cost) for label, cost in pairs}


def at_least(lowest: int) -> Callable[[str], int]:
    """The type of an option that is a whole number."""

    def count(text: str) -> int:
        if int(text) < lowest:
            raise argparse.ArgumentTypeError(f"must be at least {lowest}")
        return int(text)

    return count
