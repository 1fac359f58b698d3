"""What a saved part may be. A plain type, or a union such as `int | None`, is also a kind."""

import enum
import numbers
import typing
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

# The length that each named axis has been found to have, within one object.
type Sizes = dict[str, int]

_ALIKE: dict[Any, tuple[type, ...]] = {
    bool: (bool, np.bool_),
    int: (int, np.integer),
    float: (float, numbers.Real),
}


class Unset(enum.Enum):
    """Stands for an attribute that its object does not have."""

    UNSET = enum.auto()


UNSET = Unset.UNSET


class BadState(ValueError):
    """A saved part is missing, or is not what its class declares."""


class Kind(NamedTuple):
    """`load` checks a saved value and returns the attribute; `dump`, if any, goes the other way."""

    load: Callable[[Any, Sizes], Any]
    dump: Callable[[Any], Any] | None = None
    name: str | None = None


def as_kind(declared: Any) -> Kind:
    """A kind as it is, or the kind of a type's instances."""
    if isinstance(declared, Kind):
        return declared
    choices = typing.get_args(declared) or (declared,)
    types = tuple(one for choice in choices for one in _ALIKE.get(choice, (choice,)))

    def load(value: Any, sizes: Sizes) -> Any:
        if value is UNSET or not isinstance(value, types):
            raise _wrong(value, " or ".join(choice.__name__ for choice in choices))
        return value

    return Kind(load)


def array(dtype: Any, *shape: int | str | None) -> Kind:
    """An array of a dtype, or of any in a tuple.

    An axis has a fixed length, any (None), or a name: equal names, equal lengths.
    """
    allowed = [*map(np.dtype, dtype if isinstance(dtype, tuple) else (dtype,))]

    def load(value: Any, sizes: Sizes) -> Any:
        if type(value) is not np.ndarray or value.dtype not in allowed or value.ndim != len(shape):
            raise _wrong(value, f"an array of {allowed[0]} with {len(shape)} axes")
        for axis, found in zip(shape, value.shape):
            expected = sizes.setdefault(axis, found) if isinstance(axis, str) else axis
            if expected is not None and found != expected:
                raise BadState(f"has shape {value.shape}, which does not fit {axis} = {expected}")
        return value

    return Kind(load)


def length(axis: str) -> Kind:
    """An integer that is the length of a named axis."""

    def load(value: Any, sizes: Sizes) -> Any:
        if not isinstance(value, int | np.integer) or sizes.setdefault(axis, int(value)) != value:
            raise BadState(f"is {value!r}, which does not fit {axis} = {sizes.get(axis)}")
        return value

    return Kind(load)


def optional(declared: Any) -> Kind:
    """That, or None."""
    return _or_else(None, as_kind(declared))


def unset_or(declared: Any) -> Kind:
    """That, or no such attribute: one that is set later, or that overrides the class's value."""
    return _or_else(UNSET, as_kind(declared))


def named(name: str, declared: Any) -> Kind:
    """A part whose name in files is not that of its attribute."""
    return as_kind(declared)._replace(name=name)


def list_of(declared: Any, axis: str | None = None) -> Kind:
    """A list of one kind of item, perhaps as long as a named axis."""
    item = as_kind(declared)

    def load(value: Any, sizes: Sizes) -> Any:
        if type(value) is not list:
            raise _wrong(value, "a list")
        if axis and sizes.setdefault(axis, len(value)) != len(value):
            raise BadState(f"has {len(value)} items, which does not fit {axis} = {sizes[axis]}")
        items = [item.load(one, sizes) for one in value]
        return items if item.dump else value

    return Kind(load, item.dump and (lambda value: [_dump(item, one) for one in value]))


def dict_of(declared: Any) -> Kind:
    """A dict or an `OrderedDict` with any keys, and one kind of value."""
    item = as_kind(declared)

    def load(value: Any, sizes: Sizes) -> Any:
        if not isinstance(value, dict):
            raise _wrong(value, "a dict")
        items = {key: item.load(one, sizes) for key, one in value.items()}
        return type(value)(items) if item.dump else value

    def dump(value: Any) -> Any:
        return type(value)((key, _dump(item, one)) for key, one in value.items())

    return Kind(load, item.dump and dump)


def record(make: Callable[..., Any], /, **declared: Any) -> Kind:
    """A named tuple or a dataclass, saved as a dict of these fields. It shares its owner's axes."""
    fields = {field: as_kind(one) for field, one in declared.items()}

    def load(value: Any, sizes: Sizes) -> Any:
        if type(value) is not dict:
            raise _wrong(value, "a record")
        return make(**load_parts(fields, value, sizes))

    def dump(value: Any) -> Any:
        return dump_parts(fields, {field: getattr(value, field) for field in fields})

    return Kind(load, dump)


def dump_parts(kinds: dict[str, Kind], attributes: dict[str, Any]) -> dict[str, Any]:
    """The declared attributes, under their names in files."""
    return {
        kind.name or attribute.lstrip("_"): _dump(kind, attributes.get(attribute, UNSET))
        for attribute, kind in kinds.items()
    }


def load_parts(kinds: dict[str, Kind], parts: dict[str, Any], sizes: Sizes) -> dict[str, Any]:
    """Check what `dump_parts` gave, and return the attributes."""
    attributes, unread = {}, dict(parts)
    for attribute, kind in kinds.items():
        name = kind.name or attribute.lstrip("_")
        if name not in unread:
            raise BadState(f"lacks its part {name!r}")
        try:
            value = kind.load(unread.pop(name), sizes)
        except BadState as error:
            raise BadState(f"has a part {name!r} that {error}") from None
        if value is not UNSET:
            attributes[attribute] = value
    if unread:
        raise BadState(f"has parts that this release does not know: {list(unread)}")
    return attributes


def _dump(kind: Kind, value: Any) -> Any:
    return value if kind.dump is None or value is None or value is UNSET else kind.dump(value)


def _or_else(nothing: Any, kind: Kind) -> Kind:
    def load(value: Any, sizes: Sizes) -> Any:
        return value if value is nothing else kind.load(value, sizes)

    return kind._replace(load=load)


def _wrong(value: Any, wanted: str) -> BadState:
    if isinstance(value, np.ndarray):
        return BadState(f"is an array of {value.dtype} and shape {value.shape}, not {wanted}")
    return BadState(f"is {type(value).__name__}, not {wanted}")
