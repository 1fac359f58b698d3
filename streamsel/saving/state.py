"""An object to and from its state: the parts that its classes declare, and any extras.

Extras are the attributes that a user has added, in a subclass or on one of our models.
"""

import functools
from typing import Any, NamedTuple

from streamsel.saving import classes
from streamsel.saving.kinds import BadState, Kind, dump_parts, load_parts

# Among the attributes given to `__setstate__`, this tells them from an undeclared pickle's.
CURRENT = "_streamsel_declared"


class Declaration(NamedTuple):
    """The kind of each saved attribute, and the attributes that are never saved."""

    kinds: dict[str, Kind]
    transient: frozenset[str]


DECLARATIONS: dict[type, Declaration] = {}


@functools.lru_cache(maxsize=1024)
def declaration(cls: type) -> Declaration:
    """What a class and its bases declare, together."""
    lineage = [DECLARATIONS[base] for base in reversed(cls.__mro__) if base in DECLARATIONS]
    return Declaration(
        {attribute: kind for one in lineage for attribute, kind in one.kinds.items()},
        frozenset(attribute for one in lineage for attribute in one.transient),
    )


def is_declared(cls: type) -> bool:
    """Whether a class, or one of its bases, declares its state."""
    return not DECLARATIONS.keys().isdisjoint(cls.__mro__)


def as_dict(state: Any) -> dict[str, Any]:
    """Python's default state of an object, which is None if empty and a pair if it has slots."""
    if isinstance(state, tuple):
        in_dict, in_slots = state
        return (in_dict or {}) | in_slots
    return state or {}


def get_state(self: Any) -> dict[str, Any]:
    """The `__getstate__` of declared classes: all but the transient attributes."""
    state = as_dict(object.__getstate__(self))
    transient = declaration(self.__class__).transient
    return {name: value for name, value in state.items() if name not in transient} | {CURRENT: True}


def set_state(self: Any, state: dict[str, Any]) -> None:
    """The `__setstate__` of declared classes."""
    if CURRENT not in state:
        raise ValueError(
            f"this {type(self).__name__} was pickled by streamsel 0.1.0; "
            "open the file with streamsel.load(path, trusted=True)"
        )
    for name, value in state.items():
        if name != CURRENT:
            object.__setattr__(self, name, value)
    if restore := getattr(self, "_restore_transient", None):
        restore()


def attributes_of(value: Any) -> dict[str, Any]:
    """The attributes to save or copy. A user's subclass may have its own idea of them."""
    attributes = as_dict(value.__getstate__()).copy()
    attributes.pop(CURRENT, None)
    return attributes


def set_attributes(value: Any, attributes: dict[str, Any]) -> None:
    """Give a blank object what `attributes_of` returned."""
    value.__setstate__(attributes | {CURRENT: True})


def split(value: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """An object's declared parts, by their names in files, and its extras."""
    kinds, attributes = declaration(value.__class__).kinds, attributes_of(value)
    extras = {name: extra for name, extra in attributes.items() if name not in kinds}
    return dump_parts(kinds, attributes), extras


def blank(kind: str | type) -> Any:
    """An object without state, of the class with this name in files, or of a user's class.

    Pickles name this function, so it cannot move.
    """
    return object.__new__(classes.our_class(kind) if isinstance(kind, str) else kind)


def fill(value: Any, parts: dict[str, Any], extras: dict[str, Any]) -> None:
    """Check what `split` returned, and give it to a blank object."""
    try:
        attributes = load_parts(declaration(value.__class__).kinds, parts, {})
        set_attributes(value, extras | attributes)
        if check := getattr(value, "_check_state", None):
            check()
    except BadState as error:
        raise BadState(f"the saved {type(value).__name__} {error}") from None
