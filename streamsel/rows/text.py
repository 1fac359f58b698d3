"""Free text: telling it from a category, and splitting it into hashed terms."""

import re
import unicodedata
from typing import Any

import numpy as np

from streamsel.compiling import Indices, Integers, Records, inlined, lean_kernel
from streamsel.rows.sparse import FRAGMENT, TERM, mix

# The feature of a row that is a plain string.
WHOLE_ROW = "text"
MAX_CHARACTERS = 1_000_000
# No category is longer than this.
LONGEST_CATEGORY = 200
# A new value with so many words makes its feature free text, if the feature already has so many
# categories. Lower reads short texts sooner, and takes more names of categories for text.
CATEGORIES_BEFORE_TEXT = {4: 0, 3: 12, 2: 64}
# Characters in a piece of a word, counting its two ends.
PIECE_LENGTH = 4
# A word has the value 1. More for pairs of words and pieces of words trusts them sooner.
PAIR_VALUE, PIECE_VALUE = 0.7, 0.6
# A word of one character gives itself, a pair, and a shape or a piece.
TERMS_PER_CHARACTER = 3

SPACE, LETTER, DIGIT, SIGN = range(4)
# Told apart in a hash: a word, a pair, a piece, the length of a number, and a whole text.
WORD, PAIR, PIECE, SHAPE, WHOLE = range(1, 6)
# Thai, Lao, Myanmar, Khmer, Japanese and Chinese are written without spaces.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]{1,2}")


def _classify(character: str) -> int:
    category = unicodedata.category(character)
    if category[0] in "ZC":
        return SPACE
    return DIGIT if category == "Nd" else LETTER if category[0] in "LMN" else SIGN


# Each sign is a word by itself, and so is each character beyond this table: ideographs, Korean
# syllables and emoji. Their pairs then stand for longer words.
_CLASSES = np.array([_classify(chr(point)) for point in range(0x2E80)], np.uint8)


def is_free_text(value: str, n_categories: int) -> bool:
    """Whether a new value shows that its feature, with so many categories, holds free text."""
    if len(value) > LONGEST_CATEGORY:
        return True
    n_words = len((value if value.isascii() else _UNSPACED.sub(" _ ", value)).split())
    return n_words > 1 and n_categories >= CATEGORIES_BEFORE_TEXT[min(n_words, 4)]


def too_long(feature: object, value: str) -> ValueError:
    return ValueError(
        f"feature {feature!r} holds a text of {len(value):,} characters; "
        f"the limit is {MAX_CHARACTERS:,}"
    )


def folded(text: str) -> str:
    """Without case, and with one form for each character."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()


def code_points(text: str) -> Indices:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def word_spans(points: Indices) -> list[tuple[int, int]]:
    """Where each word that `split` finds starts and stops."""
    classes = np.where(points < len(_CLASSES), _CLASSES.take(points, mode="clip"), SIGN)
    is_word, joins = classes != SPACE, (classes == LETTER) | (classes == DIGIT)
    is_edge = np.pad(~(joins[1:] & joins[:-1]), 1, constant_values=True)[: len(points) + 1]
    starts, lasts = np.flatnonzero(is_word & is_edge[:-1]), np.flatnonzero(is_word & is_edge[1:])
    return list(zip(starts.tolist(), (lasts + 1).tolist()))


@lean_kernel
def split(text: Indices, seed: int, entries: Records, span: Integers, recent: Integers) -> None:
    """Add a text's words, pairs of words and pieces of words to a row, each once.

    The row's entries run from `span[0]` to `span[1]`, which moves on. `recent` is any table of
    positions, whose length is a power of two; it finds the repeats.
    """
    previous = whole = stop = 0
    while stop < len(text):
        start, kind = stop, _class_of(text[stop])
        stop += 1
        if kind == SPACE:
            continue
        while kind != SIGN and stop < len(text) and _class_of(text[stop]) in (LETTER, DIGIT):
            stop += 1
        word = _hash(text, start, stop, seed + WORD)
        _add(word, 1.0, entries, span, recent)
        _add(mix(mix(previous + PAIR) ^ word), PAIR_VALUE, entries, span, recent)
        previous, whole = word, mix(whole + word)
        if kind == DIGIT:
            _add(mix(mix(seed + SHAPE) + stop - start), 1.0, entries, span, recent)
        for first in range(start - 1, stop + 2 - PIECE_LENGTH if stop - start > 2 else 0):
            last = first + PIECE_LENGTH
            ends = (first < start) + 2 * (last > stop)
            piece = _hash(text, max(first, start), min(last, stop), seed + PIECE + 8 * ends)
            _add(piece, PIECE_VALUE, entries, span, recent)
    if whole:
        _add(mix(whole + WHOLE), PAIR_VALUE, entries, span, recent)


@inlined
def _class_of(point: int) -> int:
    return int(_CLASSES[point]) if point < len(_CLASSES) else SIGN


@inlined
def _hash(text: Indices, start: int, stop: int, seed: int) -> int:
    """By FNV-1a."""
    bits: Any = mix(seed)
    for i in range(start, stop):
        bits = (bits ^ np.int64(text[i])) * 16_777_619 & 0xFFFF_FFFF
    return mix(bits)


@inlined
def _add(index: int, value: float, entries: Records, span: Integers, recent: Integers) -> None:
    place = index & (len(recent) - 1)
    if not (span[0] <= recent[place] < span[1] and entries[recent[place]]["index"] == index):
        column = TERM if value == 1 else FRAGMENT
        entry, recent[place] = entries[span[1]], span[1]
        entry["index"], entry["value"], entry["column"] = index, value, column
        span[1] += 1
