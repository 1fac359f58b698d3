"""From version 1 to 2."""

from streamsel.saving.upgrades.records import Record


def upgrade(old: Record) -> Record:
    """Version 1 held a Selector's curves twice."""
    if old.kind != "Scoreboard":
        return old
    return Record(old.kind, {}, {name: one for name, one in old.extras.items() if name != "points"})
