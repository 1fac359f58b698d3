"""Which column of a file is which."""

import unicodedata
from argparse import Namespace
from collections.abc import Iterable, Sequence

from streamsel.cli.reading.conventions import Conventions
from streamsel.cli.reading.known import Known
from streamsel.cli.reading.spelling import fold

# An error lists at most this many columns.
LISTED = 200


class Columns:
    """Matches one file's column names to those in the options and in a saved model.

    Attributes
    ----------
    features
        The model's feature for each name.
    declared
        The values that the file lists for a column, as ARFF does.
    """

    def __init__(
        self, file: str, options: Namespace, conventions: Conventions, known: Known
    ) -> None:
        self.target: str | None = options.target
        self.has_numeric_target = False
        self.features = dict(known.features)
        self.nominal = {*options.nominal, *known.nominal}
        self._asked = [*filter(None, [self.target]), *options.nominal, *options.text, *options.drop]
        self.declared: dict[str, frozenset[str]] = {}
        self._file, self._conventions, self._known = file, conventions, known
        self._missing = conventions.missing_spellings
        self._telling = set(map(fold, [self.target] if self.target else self.features))
        self._seen: dict[str, None] = {}

    @property
    def textual(self) -> set[str]:
        """The columns whose digits a parser must leave as text."""
        labels = [] if self.has_numeric_target else [self.target or ""]
        return {*self.nominal, *self._known.categories, *self._conventions.text, *labels}

    @property
    def named(self) -> set[str]:
        """The columns that an option names, now or in the saved run."""
        earlier = [*self._conventions.drop, self._conventions.target or ""]
        return {*self._asked, *self.nominal, *earlier}

    def missing_in(self, name: str) -> frozenset[str]:
        """The spellings of a missing value. A declared value is none, unless an option says so."""
        if name in self.declared and self._conventions.missing is None:
            return self._missing - self.declared[name] | {""}
        return self._missing

    def recognised(self, fields: Sequence[str]) -> list[str]:
        """The fields that name the target or, without one, a feature of the model."""
        return [name for name in fields if not self._telling or fold(name) in self._telling]

    def header(self, fields: Sequence[str]) -> list[str]:
        """The names in a file that declares all its columns at the start."""
        names = self.rename(fields)
        self.check()
        return names

    def numbered(self, width: int) -> list[str]:
        """The names in a file without a header: 1, 2, 3 and so on."""
        names, learned = [str(k) for k in range(1, width + 1)], self._conventions.numbered
        if self.features and all(isinstance(feature, int) for feature in self.features.values()):
            # The model learned from an array, whose columns count from 0.
            self.features = {str(int(name) + 1): key for name, key in self.features.items()}
        elif learned and width != len(learned):
            names = [name for name in learned if name != self._conventions.target]
            if self.target or width != len(names):
                raise ValueError(
                    f"{self._file} has {width} columns and no header, but the model's file had "
                    f"{len(learned)}, with the target"
                )
        self._conventions.numbered = names
        return self.header(names)

    def rename(self, fields: Sequence[str]) -> list[str]:
        """Unique names, spelled as the options and the model spell them."""
        given = [unicodedata.normalize("NFC", " ".join(f.strip().splitlines())) for f in fields]
        exact, conventions = set(given), self._conventions
        expected = [*conventions.drop, *conventions.text, *self.features, *self._asked]
        wanted = {fold(name): name for name in expected if name not in exact}
        names: dict[str, None] = {}
        for position, field in enumerate(given, 1):
            name = wanted.get(fold(field), field) or f"column {position}"
            if name in names and name == self.target:
                raise ValueError(f"two columns are called {name!r}; rename one")
            names[f"{name} (column {position})" if name in names else name] = None
        self._seen |= names
        return list(names)

    def check(self) -> None:
        """Raise if the file has not shown a column in the options, or any of the model's."""
        if absent := [name for name in self._asked if name not in self._seen]:
            raise ValueError(self.not_found(self._seen, absent[0]))
        if self.features and len(self.unseen_features()) == len(self.features):
            raise ValueError(self.not_found(self._seen, next(iter(self.features))))

    def unseen_features(self) -> list[str]:
        """The model's features that the file has not shown. Sparse rows may lack any."""
        if self._known.is_sparse:
            return []
        return [name for name in self.features if name not in self._seen]

    def not_found(self, fields: Iterable[str], name: str | None = None) -> str:
        """The message for a column that is not among these."""
        name = name or self.target or next(iter(self.features))
        return f"{self._file} has no column {name!r}; its columns are {listing(fields)}"


def listing(names: Iterable[str]) -> str:
    """These names, for a message."""
    stripped = [name.strip() for name in names]
    more = f" and {len(stripped) - LISTED:,} more" if len(stripped) > LISTED else ""
    return ", ".join(stripped[:LISTED]) + more
