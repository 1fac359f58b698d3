"""Every command's options. Nothing slow is imported here, so that `--help` answers at once."""

import argparse
from collections.abc import Callable
from typing import NoReturn

FORMATS = ["csv", "tsv", "jsonl", "ndjson", "json", "parquet", "pq", "arff"]
MISSING = ["?", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "#N/A", "#DIV/0!", "#VALUE!"]
METRICS = ["roc_auc", "accuracy", "balanced_accuracy", "f1_macro", "log_loss"]
STUDIED = "vfi,naive_bayes,kernel_ridge,forest,network,tree"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"streamsel: error: {message} (see {self.prog} --help)\n")


def parser() -> argparse.ArgumentParser:
    """The parser of the whole command line."""
    top = _Parser(prog="streamsel", description="Classify a stream from its first label on.")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary.capitalize() + ".")

    _add_curves_options(add("curves", "compare learners at every size of labelled files"))
    return top


def _add_curves_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("files", nargs="+", metavar="FILE", help="labelled tables; - is standard input")
    add("--target", required=True, metavar="COLUMN", help="the column of labels")
    add("--models", type=names, default=STUDIED, metavar="A,B", help="default: %(default)s")
    add("--metric", choices=METRICS, default="roc_auc", help="default: %(default)s")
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
    """The options that `cli.tables` reads, other than `--target`."""
    add = command.add_argument_group("reading the file").add_argument
    add("--format", choices=FORMATS, help="default: by the file's extension, or else csv")
    add("--encoding", default="utf-8-sig", help="such as cp1252 or utf-16 (default: UTF-8)")
    add("--drop", type=names, default=[], metavar="A,B", help="columns to leave out")
    add("--nominal", type=names, default=[], metavar="A,B", help="columns that hold categories")
    add("--missing", type=names, default=MISSING, metavar="A,B", help="default: ?, NA and the like")
    add("--decimal", choices=["point", "comma"], help="settles numbers such as 1,250")
    add("--dates", choices=["day-first", "month-first"], help="settles dates such as 01/02/2024")
    add("--label-case", choices=["merge", "keep"], help="settles labels such as Yes and yes")
    add("--batch-rows", type=at_least(1), metavar="N", help="rows read at a time; 1 for live input")


def names(text: str) -> list[str]:
    """An option's value that lists names with commas between them."""
    return [name.strip() for name in text.split(",") if name.strip()]


def at_least(lowest: int) -> Callable[[str], int]:
    """The type of an option that is a whole number."""

    def count(text: str) -> int:
        if int(text) < lowest:
            raise argparse.ArgumentTypeError(f"must be at least {lowest}")
        return int(text)

    return count
