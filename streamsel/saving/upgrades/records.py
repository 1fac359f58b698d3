"""The neutral form of a saved object, which needs none of the classes that wrote it."""

import copy
from collections.abc import Callable
from typing import Any

from streamsel.saving import state
from streamsel.saving.kinds import UNSET

type Parts = dict[str, Any]
# Takes the attributes that one class had out of a private dict, and returns that class's parts.
type Step = Callable[[Parts], Parts]


class Record:
    """A saved object. Its deep copy is the real object, so records may sit inside anything.

    Attributes
    ----------
    kind
        The name of its class in files, or a user's subclass.
    parts
        Its declared state, by name. Versions 1 and 2 had none.
    extras
        Its other attributes.
    """

    def __init__(self, kind: str | type, parts: Parts, extras: Parts | None = None) -> None:
        self.kind, self.parts, self.extras = kind, parts, extras or {}

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        value = memo[id(self)] = state.blank(self.kind)
        state.fill(value, copy.deepcopy(self.parts, memo), copy.deepcopy(self.extras, memo))
        return value


def take(old: Parts, *attributes: str, **renamed: str) -> Parts:
    """Move attributes out of `old`, as parts: without their leading underscore, or `renamed`."""
    names = {attribute.lstrip("_"): attribute for attribute in attributes} | renamed
    return {name: old.pop(attribute, UNSET) for name, attribute in names.items()}


def keep(*attributes: str, **renamed: str) -> Step:
    """The step of a class whose attributes have become its parts as they were."""
    return lambda old: take(old, *attributes, **renamed)
