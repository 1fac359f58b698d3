"""Old files are read as records, upgraded one version at a time, and only then built."""

import copy
from collections.abc import Sequence
from typing import Any

from streamsel.saving import classes, state
from streamsel.saving.codec import VERSION, Reader
from streamsel.saving.upgrades import version_1, version_2
from streamsel.saving.upgrades.records import Parts, Record
lazy from streamsel.saving.upgrades.old_pickles import read_pickle

# From each version to the next.
UPGRADES = {1: version_1.upgrade, 2: version_2.upgrade}


class RecordReader(Reader):
    """Reads objects as records, and lists them in `records`, each after those inside it."""

    def __init__(self, data: memoryview, foreign: Sequence[Any]) -> None:
        super().__init__(data, foreign)
        self.records: list[Record] = []

    def _blank(self, name: str) -> Record:
        return Record(name, {})

    def _fill(self, value: Record, parts: Parts, extras: Parts) -> None:
        value.parts, value.extras = parts, extras
        self.records.append(value)


def read_nodes(version: int, nodes: list[Any], data: memoryview, foreign: Sequence[Any]) -> Any:
    """The values of these nodes of an old file."""
    reader = RecordReader(data, foreign)
    values = [reader.read(node) for node in nodes]
    _upgrade(reader.records, version)
    return copy.deepcopy(values)


def load_pickle(version: int, data: memoryview) -> Any:
    """What a pickle holds, even if version 1 or 2 scraped the attributes of our objects."""
    value, records, memo = read_pickle(data)
    _upgrade(records, version)
    return copy.deepcopy(value, memo) if memo else value


def restore(
    value: Any, version: int, tree: Any, data: memoryview, foreign: list[Any], own_extras: Parts
) -> None:
    """Give a blank object the state that an earlier version of `pickling` wrote."""
    reader = RecordReader(data, foreign)
    record = Record(classes.our_name(value.__class__) or type(value), {})
    record.parts, record.extras = reader.read_state(record, tree)
    _upgrade([*reader.records, record], version)
    memo = {id(record): value} | {id(one): one for one in foreign}
    parts, extras = copy.deepcopy((record.parts, record.extras), memo)
    state.fill(value, parts, extras | own_extras)


def _upgrade(records: list[Record], version: int) -> None:
    for step in range(version, VERSION):
        for record in records:
            new = UPGRADES[step](record)
            record.kind, record.parts, record.extras = new.kind, new.parts, new.extras
