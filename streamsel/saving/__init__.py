"""Models to and from files and bytes, and the declaration of their state."""

from streamsel.saving.files import from_bytes, load, save, to_bytes
from streamsel.saving.kinds import (
    BadState,
    array,
    dict_of,
    length,
    list_of,
    named,
    optional,
    record,
    unset_or,
)
from streamsel.saving.pickling import saved

__all__ = [
    "BadState",
    "array",
    "dict_of",
    "from_bytes",
    "length",
    "list_of",
    "load",
    "named",
    "optional",
    "record",
    "save",
    "saved",
    "to_bytes",
    "unset_or",
]
