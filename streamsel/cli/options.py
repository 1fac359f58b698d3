"""Every command's options. Nothing slow is imported here, so that `--help` answers at once."""

import argparse
from collections.abc import Callable
from typing import NoReturn

FORMATS = ["csv", "tsv", "jsonl", "ndjson", "json", "parquet", "pq", "arff"]
MISSING = ["?", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "#N/A", "#DIV/0!", "#VALUE!"]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"streamsel: error: {message} (see {self.prog} --help)\n")


def parser() -> argparse.ArgumentParser:
    """The parser of the whole command line."""
    top = _Parser(prog="streamsel", description="Classify a stream from its first label on.")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary.capitalize() + ".")

    return top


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
