"""Which column of a file is which."""

import unicodedata
from argparse import Namespace
from collections.abc import Iterable, Sequence

from streamsel.rows import Encoder

# An error lists at most this many columns.
LISTED = 200


class Columns:
    """Matches one file's column names to those in the options and in a saved model's encoder."""

    def __init__(self, options: Namespace, known: Encoder) -> None:
        self.target: str | None = options.target
        self.features = {str(feature): feature for feature in known.schema.features}
        self.nominal = {*options.nominal, *map(str, known.nominal)}
        self._asked = [*filter(None, [self.target]), *options.nominal, *options.drop]
        self._seen: dict[str, None] = {}

    def is_header(self, cells: Sequence[str]) -> bool:
        """Whether these cells name the target or, without one, a feature of the model."""
        wanted = [self.target] if self.target else self.features
        return not wanted or not set(map(fold, wanted)).isdisjoint(map(fold, cells))

    def header(self, cells: Sequence[str], file: str) -> list[str]:
        """The names in a file that declares all its columns at the start."""
        names = self.rename(cells)
        self.check(file)
        return names

    def rename(self, cells: Sequence[str]) -> list[str]:
        """Unique names, spelled as the options and the model spell them."""
        given = [unicodedata.normalize("NFC", cell.strip()) for cell in cells]
        exact = set(given)
        wanted = {fold(name): name for name in [*self.features, *self._asked] if name not in exact}
        names: dict[str, None] = {}
        for position, cell in enumerate(given, 1):
            name = wanted.get(fold(cell), cell) or f"column {position}"
            if name in names and name == self.target:
                raise ValueError(f"two columns are called {name!r}; rename one")
            names[f"{name} (column {position})" if name in names else name] = None
        self._seen |= names
        return list(names)

    def check(self, file: str) -> None:
        """Raise if the file has not shown a column in the options, or any of the model's."""
        if absent := [name for name in self._asked if name not in self._seen]:
            raise self.not_found(self._seen, file, absent[0])
        if self.features and self._seen.keys().isdisjoint(self.features):
            raise self.not_found(self._seen, file, next(iter(self.features)))

    def unseen_features(self) -> list[str]:
        """The model's features that the file has not shown."""
        return [name for name in self.features if name not in self._seen]

    def not_found(self, cells: Iterable[str], file: str, name: str | None = None) -> ValueError:
        """The error for a column that is not among these."""
        name = name or self.target or next(iter(self.features))
        names = [cell.strip() for cell in cells]
        more = f" and {len(names) - LISTED:,} more" if len(names) > LISTED else ""
        listed = ", ".join(names[:LISTED]) + more
        return ValueError(f"{file} has no column {name!r}; its columns are {listed}")


def fold(text: str) -> str:
    """What spellings of a name have in common."""
    return unicodedata.normalize("NFKC", text).strip().casefold()
