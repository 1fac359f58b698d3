"""The tokens of an ARFF file and its declarations, by the rules of Weka's reader."""

import datetime
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

# Commas are white space, and a comment runs from % to the end of the line.
_TOKEN = re.compile(
    r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|%.*|[{}'"]|[^\x00- ,%{}'"]+""",
)
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {"real": "numeric", "integer": "numeric", "{": "nominal"}

_JAVA_FIELD = re.compile(r"'[^']*'|([A-Za-z])\1*|%")
# The directive of `strptime` for a run of letters in Java's SimpleDateFormat, or else for a letter.
_DIRECTIVES = {
    **{"yy": "%y", "y": "%Y", "YY": "%y", "Y": "%Y", "MMM": "%b", "MMMM": "%B", "M": "%m"},
    **{"d": "%d", "D": "%j", "EEEE": "%A", "E": "%a", "H": "%H", "k": "%H", "h": "%I", "K": "%I"},
    **{"m": "%M", "s": "%S", "S": "%f", "a": "%p", "z": "%Z", "Z": "%z", "X": "%z", "%": "%%"},
}


class Attribute(NamedTuple):
    """`kind` is numeric, nominal, string or date. A nominal one lists its `values`."""

    name: str
    kind: str
    values: tuple[str, ...] = ()
    date_format: str = ""


def tokenize(line: str) -> list[str]:
    """The words, braces and quoted texts of a line, with their quotes."""
    tokens = _TOKEN.findall(line)
    if "'" in tokens or '"' in tokens:
        raise ValueError("a quote is never closed")
    return tokens[:-1] if tokens and tokens[-1][0] == "%" else tokens


def unquote(token: str) -> str:
    """The text that a token stands for."""
    if token[0] not in "'\"":
        return token
    return _ESCAPE.sub(lambda found: _ESCAPED.get(found[1], found[1]), token[1:-1])


def read_attributes(lines: Iterator[str], file: str) -> tuple[list[Attribute], int]:
    """The attributes, and the number of lines up to and with @data."""
    attributes: list[Attribute] = []
    tokens: list[str] = []
    for number, line in enumerate(lines, 1):
        if not tokens and line.lstrip().lower().startswith("@relation"):
            continue
        try:
            tokens += tokenize(line)
            if not tokens or ("{" in tokens and "}" not in tokens):
                continue  # A list of values may go on in the next line.
            if tokens[0].lower() == "@data":
                return attributes, number
            attributes.append(_attribute(tokens))
        except ValueError as error:
            raise ValueError(f"{file}, line {number}: {error}") from None
        tokens = []
    raise ValueError(f"{file} has no @data line")


def parse_date(text: str, date_format: str) -> Any:
    """The moment, or the time of day, that a text spells in an attribute's `date_format`."""
    if "%y" in date_format.lower():
        return datetime.datetime.strptime(text, date_format)
    moment = datetime.datetime.strptime(f"1972 {text}", f"%Y {date_format}")  # A leap year.
    return moment if re.search("%[mbBdj]", date_format) else moment.time()


def _attribute(tokens: list[str]) -> Attribute:
    if tokens[0].lower() != "@attribute" or len(tokens) < 3:
        raise ValueError("expected @attribute with a name and a type, or @data")
    name, word, *rest = map(unquote, tokens[1:])
    word = word.lower().partition("[")[0]
    match kind := _KINDS.get(word, word):
        case "nominal":
            return Attribute(name, kind, tuple(map(unquote, tokens[3 : tokens.index("}")])))
        case "date" if rest and rest[0] != "{":
            return Attribute(name, kind, date_format=_JAVA_FIELD.sub(_directive, rest[0]))
        case "numeric" | "string" | "date":  # Weka ignores what follows, such as a range.
            return Attribute(name, kind)
    raise ValueError(f"the attribute {name!r} has the type {word!r}, which cannot be read")


def _directive(field: re.Match[str]) -> str:
    letters = field[0]
    if letters[0] == "'":
        return letters[1:-1].replace("%", "%%") or "'"
    if directive := _DIRECTIVES.get(letters) or _DIRECTIVES.get(letters[0]):
        return directive
    raise ValueError(f"cannot read {letters!r} in a date format")
