"""An estimate of a model's memory that, unlike `sys.getsizeof`, survives saving and loading."""

import io
import pickle
import random
import types
from typing import Any

import numpy as np

from streamsel.saving import state
from streamsel.saving.codec import Shared

# CPython's usual sizes, in bytes: an object with no contents, and each entry of a container.
OBJECT, ARRAY, TABLE, GENERATOR = 28, 128, 120, 2600
ENTRY, TABLE_ENTRY = 9, 36
# Shorter text is taken to be a name that many objects share.
SHARED_TEXT = 32


def size_of(model: Any) -> int:
    """The bytes that a model's state takes, roughly."""
    counter = _Counter(io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    counter.dump(model)
    return counter.n_bytes


class _Counter(pickle.Pickler):
    """Lets pickle find every part of the state, even that of Rust models."""

    n_bytes = 0

    def reducer_override(self, part: Any) -> Any:
        """Look at our objects' attributes where they are, without copying them."""
        if state.is_declared(type(part)):
            return object, (), state.attributes_of(part)
        return NotImplemented

    def persistent_id(self, part: Any) -> Any:
        """Count a part. Returns None if pickle must look inside it."""
        if isinstance(part, np.ndarray) and part.dtype != object:
            self.n_bytes += ARRAY + part.nbytes
        elif isinstance(part, str | bytes):
            self.n_bytes += len(part) if len(part) > SHARED_TEXT else 0
        elif isinstance(part, random.Random):  # It pickles as 625 numbers, ten times its size.
            self.n_bytes += GENERATOR
        elif isinstance(part, float | np.generic):
            self.n_bytes += OBJECT
        elif not isinstance(part, type | types.FunctionType | Shared):
            if isinstance(part, dict | set):
                self.n_bytes += TABLE + TABLE_ENTRY * len(part)
            elif isinstance(part, list | tuple):
                self.n_bytes += 2 * OBJECT + ENTRY * len(part)
            else:
                self.n_bytes += OBJECT
            return None
        return 0
