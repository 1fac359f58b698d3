"""Checks on the files that a command will write, made before its work starts."""

import os
from pathlib import Path


def check_outputs(outputs: dict[str, Path | None], inputs: list[str | Path]) -> None:
    """Raise unless each option's file can be written without destroying another of the files."""
    taken = [Path(path) for path in inputs]
    for option, path in outputs.items():
        if path is None:
            continue
        if any(_same(path, other) for other in taken):
            raise ValueError(f"{option} {path} would overwrite another file of this command")
        if path.exists() and not path.is_file():
            raise ValueError(f"{option} {path} is not a regular file")
        if not os.access(path.resolve().parent, os.W_OK):
            raise ValueError(f"{option} {path}: its folder does not exist or cannot be written")
        taken.append(path)


def _same(one: Path, other: Path) -> bool:
    both = one.exists() and other.exists()
    return one.samefile(other) if both else one.resolve() == other.resolve()
