"""The decorator that declares a class's state, and the pickling and copying that come with it."""

import contextlib
import copy
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from streamsel.saving import classes, state
from streamsel.saving.codec import VERSION, Reader, Shared, Sharing, Writer, check_version
from streamsel.saving.kinds import as_kind
lazy from streamsel.saving import upgrades

# In a memo of `deepcopy`, this key says to leave our own objects as they are.
_ONLY_FOREIGN = -1
# Models inside a snapshot, by id. No other thread has them, and if two of them referred to each
# other, taking their snapshots in turn would never end.
_IN_SNAPSHOT: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def saved[T: type](*, transient: Iterable[str] = (), **kinds: Any) -> Callable[[T], T]:
    """Declare the attributes that a class adds to its bases' saved state, each with its kind.

    A part's name in files is its attribute's without the leading underscore, unless it is `named`.
    `transient` attributes are neither saved nor copied: a method `_restore_transient` sets them.
    A method `_check_state` is called on loading, and raises `BadState` if parts do not agree.
    """

    def declare(cls: Any) -> Any:
        if not any(map(state.is_declared, cls.__bases__)):
            cls.__getstate__, cls.__setstate__ = state.get_state, state.set_state
            cls.__reduce__ = _reduce
            if not issubclass(cls, Shared):
                cls.__copy__, cls.__deepcopy__ = _copy, _deepcopy
        declared = {attribute: as_kind(kind) for attribute, kind in kinds.items()}
        state.DECLARATIONS[cls] = state.Declaration(declared, frozenset(transient))
        return cls

    return declare


def restore(value: Any, pickled: tuple[Any, ...]) -> None:
    """Give a blank object the state in its pickle. Pickles name this function: it cannot move."""
    version, tree, data, others = pickled
    check_version(version, "the pickle")
    # joblib may have mapped their arrays from disk, read-only.
    foreign, own_extras = copy.deepcopy(others, {_ONLY_FOREIGN: None}) if any(others) else others
    if version < VERSION:
        upgrades.restore(value, version, tree, memoryview(data), foreign, own_extras)
    else:
        parts, extras = Reader(memoryview(data), foreign).read_state(value, tree)
        state.fill(value, parts, extras | own_extras)


def _lock_of(value: Any) -> Any:
    return getattr(value, "_lock", None) or contextlib.nullcontext()


def _reduce(self: Any) -> tuple[Any, ...]:
    """Other people's objects are left to the caller's pickler, which may be cloudpickle."""
    name = classes.our_name(self.__class__)
    with Writer(Sharing.PICKLE) as writer:
        writer.lock(self)
        parts, extras = state.split(self)
        # A subclass's attributes stay together, since they may share what is inside them.
        tree = writer.write_state(self, parts, extras if name else {})
        others = writer.foreign, {} if name else extras
        if writer.holds_locks and any(others) and id(self) not in _IN_SNAPSHOT:
            others = _snapshot(others, self)
        pickled = VERSION, tree, b"".join(writer.buffers), others
    return state.blank, (name or type(self),), pickled, None, None, restore


def _snapshot[T](others: T, owner: Any) -> T:
    """A copy that no thread changes while it is pickled, after the lock has been released."""
    memo = {id(owner): owner}
    snapshot = copy.deepcopy(others, memo)
    for one in memo.values():
        if one is not owner and state.is_declared(type(one)) and hasattr(one, "_lock"):
            _IN_SNAPSHOT[id(one)] = one
    return snapshot


def _copy(self: Any) -> Any:
    twin = state.blank(type(self))
    with _lock_of(self):
        state.set_attributes(twin, state.attributes_of(self))
    return twin


def _deepcopy(self: Any, memo: dict[int, Any]) -> Any:
    if _ONLY_FOREIGN in memo:
        return self
    twin = memo[id(self)] = state.blank(type(self))
    with _lock_of(self):
        attributes = state.attributes_of(self)
        copies = {name: copy.deepcopy(value, memo) for name, value in attributes.items()}
    state.set_attributes(twin, copies)
    return twin
