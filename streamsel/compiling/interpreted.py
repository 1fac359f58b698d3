"""Running a kernel's own body as Python, for `NUMBA_DISABLE_JIT=1`.

Its arguments are viewed so that they behave as in compiled code: fields are attributes, narrow
integers widen when read and wrap when written, and arithmetic neither warns nor raises.
"""

import contextvars
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

_in_kernel = contextvars.ContextVar("in_kernel", default=False)


def interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def run(*arguments: Any, **named: Any) -> Any:
        if _in_kernel.get():
            return function(*arguments, **named)
        named = {name: _as_in_kernel(value) for name, value in named.items()}
        with _in_kernel.set(True), np.errstate(all="ignore"):
            return _as_in_python(function(*_as_in_kernel(arguments), **named))

    return run


class _Record(np.void):  # type: ignore[misc]
    def __getattribute__(self, name: str) -> Any:
        # A field comes before a method of the same name, such as `mean`.
        is_field = name in np.void.__getattribute__(self, "dtype").fields
        return self[name] if is_field else np.void.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __getitem__(self, field: Any) -> Any:
        return _as_in_kernel(np.void.__getitem__(self, field))

    def __setitem__(self, field: Any, value: Any) -> None:
        np.void.__setitem__(self, field, _wrapped(value, self.dtype[field]))


class _Array(np.ndarray):
    """Of records or of narrow integers."""

    def __getattr__(self, name: str) -> Any:
        if name not in (self.dtype.fields or ()):
            raise AttributeError(name)
        return self[name]

    def __getitem__(self, index: Any) -> Any:
        return _as_in_kernel(super().__getitem__(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, _wrapped(value, self.dtype))


def _is_narrow(dtype: np.dtype) -> bool:
    return dtype.kind in "iu" and dtype.itemsize < 8


def _wrapped(value: Any, dtype: np.dtype) -> Any:
    return np.asarray(value).astype(dtype) if dtype.kind in "iu" else value


def _each(convert: Callable[[Any], Any], items: Any) -> Any:
    return getattr(items, "_make", tuple)(map(convert, items))


def _as_in_kernel(value: Any) -> Any:
    match value:
        case tuple():
            return _each(_as_in_kernel, value)
        case _Array() | _Record():
            return value
        case np.ndarray() if value.dtype.fields:
            return value.view(np.dtype((_Record, value.dtype))).view(_Array)
        case np.ndarray() if _is_narrow(value.dtype):
            return value.view(_Array)
        case np.void():
            return _as_in_kernel(np.asarray(value))[()]
        case np.integer() if _is_narrow(value.dtype):
            return np.int64(value)
        case float():
            return np.float64(value)
    return value


def _as_in_python(value: Any) -> Any:
    match value:
        case tuple():
            return _each(_as_in_python, value)
        case _Array() if value.dtype.fields:
            return np.asarray(value).view(np.dtype((np.void, value.dtype)))
        case _Array():
            return np.asarray(value)
        case np.number() | np.bool():
            return value.item()
    return value
