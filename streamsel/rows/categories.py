"""Categories: their codes, and the hashes of those that have none."""

import unicodedata
import zlib
from collections.abc import Hashable

import numpy as np

# A feature's first categories get a code each. Later ones, such as ids, share as many again in
# the dense part, and are told apart in the sparse part.
OWN_CODES = 512
# Free text seldom repeats, so fewer of its values get a code, and the rest get none.
TEXT_CODES = 64
# In a table of spellings: more than one category is spelled so.
AMBIGUOUS = -1


def shared_code(category: Hashable) -> int:
    """The code of a category that came too late for one of its own."""
    return OWN_CODES + zlib.crc32(ascii(category).encode()) % OWN_CODES


def levels_for(n_categories: int) -> int:
    """Room for these categories and the next. It doubles, so that models seldom have to grow."""
    return max(4, 1 << n_categories.bit_length())


def spelling(category: str) -> str:
    """What is left of a category apart from case and spacing."""
    return "".join(unicodedata.normalize("NFKC", category).casefold().split())


def stable_hash(key: Hashable, seed: int = 0) -> int:
    """32 bits that are the same in every process, as those of `hash` are not."""
    name = repr(key) if type(key) is str or type(key) is int else stable_name(key)
    return zlib.crc32(name.encode(), seed)


def stable_name(key: Hashable) -> str:
    """A key's `repr`, without what depends on the process or on NumPy."""
    if isinstance(key, frozenset):
        return repr(sorted(map(repr, key)))
    return repr(key.item() if isinstance(key, np.generic) else key)
