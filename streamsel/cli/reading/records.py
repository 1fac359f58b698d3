"""The lines of a CSV file as records, which a quoted field may carry over several lines."""

import copy
import csv
import itertools
import re
from collections.abc import Iterator

# A line whose quotes come in pairs, with no tab inside a pair.
_PAIRED = re.compile(r'[^"]*+(?:"[^"\t]*+"[^"]*+)*+')


class UnclosedQuote(ValueError):
    """A field starts with a quote that nothing closes."""


def split(record: str, separator: str) -> list[str]:
    """The fields of one record."""
    try:
        return next(csv.reader([record], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # A field is longer than the module's limit.
        return record.split(separator)


def join_lines(lines: Iterator[str], separator: str, width: int) -> Iterator[str]:
    """Yield each record, in CSV's quoting. It reads ahead only from inside a quote."""
    (lines,) = itertools.tee(lines, 1)  # Copies of a tee look ahead without consuming.
    has_tabs = separator == "\t"
    for line in lines:
        if '"' not in line or (_PAIRED.fullmatch(line) if has_tabs else line.count('"') % 2 == 0):
            yield line
        elif has_tabs and _quotes_are_text(line, copy.copy(lines), width):
            fields = line.removesuffix("\n").replace('"', '""').split("\t")
            yield "\t".join(f'"{field}"' for field in fields) + "\n"
        else:
            yield _whole_record(line, lines, separator, width)


def _quotes_are_text(line: str, following: Iterator[str], width: int) -> bool:
    """Most programs that write TSV quote nothing. Then a quote would swallow fields or rows."""
    if line.count("\t") < width - 1:
        return False
    fields = split(line.removesuffix("\n") + "\n", "\t")
    if not fields[-1].endswith("\n"):
        return len(fields) < width
    after = next((text for text in following if text != "\n"), None)
    return after is None or after.count("\t") >= width - 1


def _whole_record(line: str, lines: Iterator[str], separator: str, width: int) -> str:
    # The reader asks for the last, made-up line only if the file ends inside the quote.
    ahead = itertools.chain([line], copy.copy(lines), ["\n"])
    reader = csv.reader(ahead, delimiter=separator, skipinitialspace=True)
    try:
        next(reader)
    except csv.Error:
        raise UnclosedQuote from None
    span = [line, *itertools.islice(lines, reader.line_num - 1)]
    if len(span) < reader.line_num or _swallows_rows(span, separator, width):
        raise UnclosedQuote
    return "".join(span)


def _swallows_rows(span: list[str], separator: str, width: int) -> bool:
    """Whether these lines are rows of their own, between two quotes that are no pair."""
    if len(span) == 1 or any(line.count(separator) < max(width - 1, 1) for line in span):
        return False
    try:
        next(csv.reader(span, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    return False
