"""Models to and from files and bytes."""

from streamsel.saving.files import from_bytes, load, save, to_bytes

__all__ = ["from_bytes", "load", "save", "to_bytes"]
