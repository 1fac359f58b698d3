"""The adapters and integrations."""

import pickle

from streamsel.saving.upgrades.records import Parts, Step
lazy from streamsel.saving import upgrades


def _selector_classifier(old: Parts) -> Parts:
    """It held its Selector as a pickle of its own."""
    if "selector_" in old:
        old["selector_"] = pickle.dumps(upgrades.load_pickle(2, memoryview(old["selector_"])))
    return {}


STEPS: dict[str, Step] = {"SelectorClassifier": _selector_classifier}
RENAMED: dict[str, str] = {}
