"""The header and the separator of a CSV file."""

import copy
import csv
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from streamsel.cli.reading.columns import Columns
from streamsel.cli.reading.numbers import readings
from streamsel.cli.reading.records import split
from streamsel.cli.reading.source import Source

# In order of preference, where several fit: a comma is the likeliest to be part of a value.
SEPARATORS = "\t;|,"
# The header is sought among this many lines, and its names may wrap over as many.
TITLE_LINES = 100

_ENDS_INSIDE_QUOTES = re.compile(rf'(?:^|[{SEPARATORS}]) *"(?:[^"]|"")*+\Z')


class Header(NamedTuple):
    """`text` is empty in a file without one. The data start after `n_lines` lines."""

    names: list[str]
    separator: str
    text: str
    n_lines: int


def find_header(lines: Iterator[str], source: Source, columns: Columns, is_sure: bool) -> Header:
    """The first record that names a known column: what stands above it is a title.

    `lines` is a tee, which is not advanced. `is_sure` is whether an option says there is a header.
    """
    ahead = copy.copy(lines)
    above: list[str] = []
    for line in itertools.islice(ahead, TITLE_LINES):
        text = _with_wrapped_lines(line, copy.copy(ahead))
        n_named = {s: len(columns.recognised(split(text, s))) for s in SEPARATORS}
        if most := max(n_named.values()):
            fitting = [s for s in SEPARATORS if n_named[s] == most and len(split(text, s)) > 1]
            separator = _sniff(text, "".join(fitting))
            fields = split(text, separator)
            if is_sure or not _is_data(fields, columns, is_first=not "".join(above).strip()):
                n_lines = len(above) + text.removesuffix("\n").count("\n") + 1
                return Header(columns.header(fields), separator, text, n_lines)
        above.append(line)
    separator = _sniff("".join(above), SEPARATORS)
    records = [split(line, separator) for line in above if line.strip()]
    if not records:
        raise ValueError(f"{source.name} is empty")
    wordiest = max(records, key=lambda fields: sum(field[:1].isalpha() for field in fields))
    message = columns.not_found(wordiest)
    if any(map(readings, wordiest)) or (columns.target or "").isdigit():
        message += ". If it has no header, pass --no-header, and name the columns 1, 2, 3 and so on"
        if any(map(columns.recognised, records)):
            message += "; if these numbers are names, pass --header"
    raise ValueError(message)


def number_columns(lines: Iterator[str], source: Source, columns: Columns) -> Header:
    """What stands for the header of a file that has none."""
    ahead = copy.copy(lines)
    first = next((line for line in ahead if line.strip()), None)
    if first is None:
        raise ValueError(f"{source.name} is empty")
    text = _with_wrapped_lines(first, copy.copy(ahead))
    sample = first + "".join(itertools.islice(ahead, 0 if source.is_pipe else TITLE_LINES))
    separator = _sniff(sample, "".join(s for s in SEPARATORS if len(split(text, s)) > 1))
    return Header(columns.numbered(len(split(text, separator))), separator, "", 0)


def _sniff(sample: str, separators: str) -> str:
    """The one of these separators that the sample uses."""
    if len(separators) <= 1:
        return separators or "\t"  # A single column may hold commas.
    sniffer = csv.Sniffer()
    sniffer.preferred = list(separators)
    try:
        return sniffer.sniff(sample, separators).delimiter
    except csv.Error:  # Rows of many lengths.
        return max(reversed(separators), key=sample.count)


def _with_wrapped_lines(line: str, following: Iterator[str]) -> str:
    text, more = line, itertools.islice(following, TITLE_LINES)
    while text.count('"') % 2 and _ENDS_INSIDE_QUOTES.search(text):
        if not (rest := next(more, "")):
            return line
        text += rest
    return text


def _is_data(fields: list[str], columns: Columns, is_first: bool) -> bool:
    """Whether the record only happens to hold a 3, where 3 may mean the third column."""
    named = [name.strip() for name in columns.recognised(fields)]
    if not all(name.isdecimal() and int(name) <= len(fields) for name in named):
        return False
    # pandas writes 0,1,2 above the columns of an array.
    numbers = sorted(min(each.values()) for each in map(readings, map(str.strip, fields)) if each)
    counts_up = numbers in (list(range(len(numbers))), list(range(1, len(numbers) + 1)))
    return not (is_first and counts_up and (len(numbers) > 1 or numbers == [0]))
