"""From version 2, which held every attribute of an object, to the declared parts of version 3."""

from streamsel.saving import classes
from streamsel.saving.upgrades.records import Parts, Record
from streamsel.saving.upgrades.version_2 import adapters, learners, rows, selection, tree

AREAS = adapters, learners, rows, selection, tree
STEPS = {name: step for area in AREAS for name, step in area.STEPS.items()}
RENAMED = {old: new for area in AREAS for old, new in area.RENAMED.items()}
# The bases that each class had, among those with attributes.
BASES = {
    "ADTree": ("Refitted", "Learner"),
    "C45": ("Refitted", "Learner"),
    "Forest": ("Windowed", "Learner"),
    "FromSklearn": ("Refitted",),
    "HoeffdingTreeClassifier": ("Learner",),
    "Incremental": ("Stepwise",),
    "KernelRidge": ("Windowed", "Learner"),
    "NaiveBayes": ("Counting", "Learner"),
    "Network": ("Windowed", "Learner"),
    "Pretrained": ("Stepwise",),
    "Selector": ("Learner",),
    "Standalone": ("Learner",),
    "TreeBayesLeaves": ("KeepingRows", "Store"),
    "TreeLinearLeaves": ("Store",),
    "TreeMajorityLeaves": ("Store",),
    "TreePlugInLeaves": ("KeepingRows", "Store"),
    "TwoLabels": ("Labels",),
    "VFI": ("Counting", "Learner"),
}


def upgrade(old: Record) -> Record:
    """Let the object's class, and then each of its bases, take its attributes. The rest stay."""
    parts: Parts = {}
    attributes = dict(old.extras)
    for name in _lineage(old.kind):
        if name in STEPS:
            parts = STEPS[name](attributes) | parts
    kind = RENAMED.get(old.kind, old.kind) if isinstance(old.kind, str) else old.kind
    return Record(kind, parts, attributes)


def _lineage(kind: str | type) -> list[str]:
    names = [kind] if isinstance(kind, str) else filter(None, map(classes.our_name, kind.__mro__))
    return list(dict.fromkeys(one for name in names for one in (name, *BASES.get(name, ()))))
