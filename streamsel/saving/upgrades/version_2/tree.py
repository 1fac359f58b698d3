"""The Hoeffding tree."""

from streamsel.saving.upgrades.records import Step

STEPS: dict[str, Step] = {}
RENAMED: dict[str, str] = {}
