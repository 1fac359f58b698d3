"""What keeps a model whole: a lock that survives a fork, and signals that wait for a step's end."""

import _signal  # `signal` wraps each answer in an enum, which takes longer than a row.
import os
import threading
import weakref
from types import FrameType
from typing import Any

# The signals whose handlers usually raise: Ctrl-C, requests to stop, and timeouts.
_NAMES = "SIGINT", "SIGTERM", "SIGBREAK", "SIGHUP", "SIGALRM", "SIGVTALRM", "SIGPROF"
_SIGNALS = [getattr(_signal, name) for name in _NAMES if hasattr(_signal, name)]
# Seconds that a fork waits for one lock while it holds others, before it lets go and starts again.
_FORK_PATIENCE = 0.5

_locks: weakref.WeakSet[threading.RLock] = weakref.WeakSet()
_registering = threading.RLock()
_held_for_fork: list[threading.RLock] = []


def new_lock() -> threading.RLock:
    """A model's lock. A fork waits for it, so that the child gets a whole model, unlocked."""
    lock = threading.RLock()
    with _registering:
        _locks.add(lock)
    return lock


class Uninterrupted:
    """Runs the handler of a signal only at the end of the block, unless the signal comes twice."""

    __slots__ = "_handlers", "_waiting"
    _active = False

    def __enter__(self) -> None:
        self._handlers: dict[int, Any] | None = None
        if Uninterrupted._active or threading.current_thread() is not threading.main_thread():
            return
        self._waiting: list[int] = []
        self._handlers = {}
        try:
            for number in _SIGNALS:
                if callable(handler := _signal.getsignal(number)):
                    self._handlers[number] = handler
                    _signal.signal(number, self._note)
            Uninterrupted._active = True
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        if self._handlers is not None:
            Uninterrupted._active = False
            for number, handler in self._handlers.items():
                _signal.signal(number, handler)
            for number in self._waiting:
                self._handlers[number](number, None)

    def _note(self, number: int, frame: FrameType | None) -> None:
        if self._handlers and (number in self._waiting or not Uninterrupted._active):
            self._handlers[number](number, frame)
        else:
            self._waiting.append(number)


def _before_fork() -> None:
    # A thread may hold one model's lock and need another's, so wait for good only for the first.
    busy = _registering
    while True:
        busy.acquire()
        if _registering.acquire(timeout=_FORK_PATIENCE):
            _held_for_fork.extend([_registering, busy])
            for lock in list(_locks):
                if not lock.acquire(timeout=_FORK_PATIENCE):
                    busy = lock
                    break
                _held_for_fork.append(lock)
            else:
                return
            _after_fork()
        else:
            busy.release()


def _after_fork() -> None:
    while _held_for_fork:
        _held_for_fork.pop().release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
