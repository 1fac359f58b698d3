"""Reading a pickle from 0.1.0, which names our classes by where they then lived."""

import abc
import copy
import io
import pkgutil
from typing import Any, NamedTuple

import joblib
from joblib.numpy_pickle import NumpyUnpickler

from streamsel.saving import classes, state
from streamsel.saving.upgrades.records import Record

# The name in files of each class that a model could hold, by its module. Most had their own.
MODULES = {
    "asking.budget": ["Budget"],
    "integrations.sklearn": ["SelectorClassifier"],
    "learners.base": ["Learner"],
    "learners.batch.adtree": ["ADTree", "TwoLabels"],
    "learners.batch.c45": ["C45"],
    "learners.batch.scikit": ["Cart", "Logistic", "NearestNeighbour", "RandomForest", "SVM"],
    "learners.bayes.model": ["NaiveBayes"],
    "learners.forest": ["Forest"],
    "learners.from_river": ["FromRiver"],
    "learners.from_sklearn": ["FromSklearn", "Incremental", "Pretrained"],
    "learners.kernel_ridge": ["KernelRidge"],
    "learners.network": ["Network"],
    "learners.sklearn_inputs": ["Columns", "OneHot"],
    "learners.vfi": ["VFI"],
    "policies.blend": ["Blend"],
    "policies.schedule": ["Schedule"],
    "policies.sleep": ["Sleep"],
    "policies.switch": ["Switch"],
    "rows.block": ["Block", "Schema"],
    "rows.encoder": ["Encoder"],
    "rows.labels": ["Labels"],
    "selection.candidate": ["Candidate"],
    "selection.pending": ["Pending"],
    "selection.pool": ["Pool"],
    "selection.review": ["Reviewer"],
    "selection.river_metric": ["RiverMetric"],
    "selection.scoreboard": ["Scoreboard"],
    "selection.team": ["Team"],
    "selector": ["Selector"],
    "tree.classifier": ["HoeffdingTreeClassifier"],
    "tree.on_river": ["RiverHoeffdingTreeClassifier"],
}
NAMES = {f"streamsel.{module}.{name}": name for module in MODULES for name in MODULES[module]} | {
    "streamsel.tree.cells.Cells": "TreeCells",
    "streamsel.tree.leaves.bayes.BayesLeaves": "TreeBayesLeaves",
    "streamsel.tree.leaves.linear.LinearLeaves": "TreeLinearLeaves",
    "streamsel.tree.leaves.majority.MajorityLeaves": "TreeMajorityLeaves",
    "streamsel.tree.leaves.plug_in.PlugInLeaves": "TreePlugInLeaves",
    "streamsel.tree.leaves.plug_in.Tenant": "TreeTenant",
    "streamsel.tree.on_river._ModelLeaf": "ModelLeaf",
    "streamsel.tree.on_river._Standalone": "Standalone",
}


class Unpickled(NamedTuple):
    """A pickle's value, its records with the inner ones first, and a memo for building them."""

    value: Any
    records: list[Record]
    memo: dict[int, Any]


class _Declared(Exception):
    """The pickle holds declared state, which upgrades itself."""


class _Method:
    """A bound method of a record, as river's pipelines keep of their steps."""

    def __init__(self, owner: Record, name: str) -> None:
        self.owner, self.name = owner, name

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return getattr(copy.deepcopy(self.owner, memo), self.name)


def _getattr(owner: Any, name: str) -> Any:
    return _Method(owner, name) if isinstance(owner, Record) else getattr(owner, name)


def read_pickle(data: memoryview) -> Unpickled:
    """Unpickle, with a record in place of each of our objects and of users' subclasses of them."""
    unpickler = _Unpickler(io.BytesIO(data))
    try:
        return Unpickled(unpickler.load(), list(unpickler.records), unpickler.real_classes)
    except _Declared:
        return Unpickled(joblib.load(io.BytesIO(data)), [], {})


class _Unpickler(NumpyUnpickler):
    """joblib's unpickler, which reads plain pickles as well as its own."""

    def __init__(self, file: Any) -> None:
        super().__init__("", file, ensure_native_byte_order=True)
        self.records: dict[Record, None] = {}
        # By the id of its stand-in, for a class that is itself a value in the pickle.
        self.real_classes: dict[int, Any] = {}

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("streamsel.saving."):
            raise _Declared
        if kind := NAMES.get(f"{module}.{name}"):
            return self._stand_in(kind, classes.our_class(kind) if kind in classes.OURS else None)
        if home := classes.RESULTS.get(f"{module}.{name}".removeprefix("streamsel.")):
            return pkgutil.resolve_name(f"streamsel.{home}")
        found = super().find_class(module, name)
        if found is getattr:
            return _getattr
        is_subclass = isinstance(found, type) and state.is_declared(found)
        return self._stand_in(found, found) if is_subclass else found

    def _stand_in(self, kind: str | type, real: type | None) -> type:
        records = self.records

        # `deepcopy` looks a class up in its memo only if it has a metaclass.
        class StandIn(Record, metaclass=abc.ABCMeta):
            def __new__(cls) -> Any:
                record = super().__new__(cls)
                Record.__init__(record, kind, {})
                records[record] = None
                return record

            def __setstate__(self, attributes: Any) -> None:
                Record.__init__(self, kind, {}, state.as_dict(attributes))
                records[self] = records.pop(self, None)

        self.real_classes[id(StandIn)] = real
        return StandIn
