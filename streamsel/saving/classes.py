"""The only types that a file without pickle can name.

Files hold the keys of these tables, so a key is never changed or removed; the class may move.
"""

import functools
import pkgutil
from typing import Any

# Our own classes, rebuilt from their declared state without a call to `__init__`.
OURS = {
    "Selector": "selector:Selector",
    "RegressionSelector": "regression:RegressionSelector",
    "Budget": "serving.budget:Budget",
    "Candidate": "selection.candidate:Candidate",
    "Intervals": "selection.intervals:Intervals",
    "Pending": "serving.pending:Pending",
    "Pool": "selection.pool:Pool",
    "Reviewer": "selection.review:Reviewer",
    "RiverMetric": "selection.river_metric:RiverMetric",
    "Scoreboard": "selection.scoreboard:Scoreboard",
    "Runner": "selection.runner:Runner",
    "RecentPredictions": "selection.recall:RecentPredictions",
    "LabelOrder": "selection.order.stage:LabelOrder",
    "History": "selection.order.history:History",
    "Examples": "serving.explaining.examples:Examples",
    "LateLabels": "serving.late_labels:LateLabels",
    "FairOrder": "serving.fair_order:FairOrder",
    "Clock": "serving.clock:Clock",
    "Watch": "serving.watch:Watch",
    "Alerts": "serving.alerts:Alerts",
    "FeatureWatch": "serving.feature_watch:FeatureWatch",
    "LossWatch": "serving.loss_watch:LossWatch",
    "LatestLabels": "serving.latest:LatestLabels",
    "Delay": "serving.fair_order:Delay",
    # Priors
    "Advice": "priors.advice:Advice",
    "Prior": "priors.shared:Prior",
    "PriorAsItIs": "priors.candidates:AsItIs",
    "PriorRescaled": "priors.candidates:Rescaled",
    "PriorRelabelled": "priors.candidates:Relabelled",
    # Policies
    "Blend": "policies.blend:Blend",
    "Schedule": "policies.schedule:Schedule",
    "Sleep": "policies.sleep:Sleep",
    "Switch": "policies.switch:Switch",
    # Rows
    "Block": "rows.block:Block",
    "Encoder": "rows.encoder:Encoder",
    "Labels": "rows.labels:Labels",
    "NumericLabels": "rows.numeric_labels:NumericLabels",
    "Schema": "rows.block:Schema",
    # Learners
    "ADTree": "learners.paper.adtree:ADTree",
    "C45": "learners.paper.c45:C45",
    "Booster": "learners.booster:Booster",
    "Forest": "learners.forest:Forest",
    "KernelRidge": "learners.kernel_ridge:KernelRidge",
    "Learner": "learners.base:Learner",
    "NaiveBayes": "learners.bayes.model:NaiveBayes",
    "Network": "learners.network:Network",
    "Refitted": "learners.refitted:Refitted",
    "TwoLabels": "learners.paper.adtree:TwoLabels",
    "SparseLinear": "learners.sparse_linear:SparseLinear",
    "HashTable": "learners.hash_table:HashTable",
    "IdStatistics": "learners.ids.statistics:IdStatistics",
    "VFI": "learners.vfi:VFI",
    "Window": "learners.window:Window",
    # The first paper's estimators
    "Cart": "learners.paper.estimators:Cart",
    "Logistic": "learners.paper.estimators:Logistic",
    "NearestNeighbour": "learners.paper.estimators:NearestNeighbour",
    "RandomForest": "learners.paper.estimators:RandomForest",
    "SVM": "learners.paper.estimators:SVM",
    # Adapters
    "Columns": "learners.adapters.sklearn_inputs:Columns",
    "FromRiver": "learners.adapters.from_river:FromRiver",
    "FromSklearn": "learners.adapters.from_sklearn:FromSklearn",
    "Incremental": "learners.adapters.from_sklearn:Incremental",
    "ModelLeaf": "tree.on_river:_ModelLeaf",
    "OneHot": "learners.adapters.sklearn_inputs:OneHot",
    "Pretrained": "learners.adapters.from_sklearn:Pretrained",
    "RiverHoeffdingTreeClassifier": "tree.on_river:RiverHoeffdingTreeClassifier",
    "SelectorClassifier": "integrations.sklearn:SelectorClassifier",
    "SelectorRegressor": "integrations.sklearn:SelectorRegressor",
    "Standalone": "tree.on_river:_Standalone",
    # Trees
    "HoeffdingTreeClassifier": "tree.classifier:HoeffdingTreeClassifier",
    "TreeFeatures": "tree.features:FeatureMap",
    "TreeBayesLeaves": "tree.leaves.bayes:BayesLeaves",
    "TreeLinearLeaves": "tree.leaves.linear:LinearLeaves",
    "TreeMajorityLeaves": "tree.leaves.majority:MajorityLeaves",
    "TreePlugInLeaves": "tree.leaves.plug_in:PlugInLeaves",
}

# Results that a user may have pickled beside a model, or kept in a policy: where each class was in
# 0.1.0, and where it is.
RESULTS = {
    "curves.table.Curves": "curves.curves:Curves",
    "selection.pending.Ticket": "serving.pending:Ticket",
    "selection.review.Handoff": "selection.review:Handoff",
}

# Values that a waiting request may hold, saved as their text: the type, and what reads it back.
SPELLED = {
    "date": ("datetime:date", "datetime:date.fromisoformat"),
    "datetime": ("datetime:datetime", "datetime:datetime.fromisoformat"),
    "time": ("datetime:time", "datetime:time.fromisoformat"),
    "Decimal": ("decimal:Decimal", "decimal:Decimal"),
    "Fraction": ("fractions:Fraction", "fractions:Fraction"),
    "UUID": ("uuid:UUID", "uuid:UUID"),
    "Timestamp": ("pandas:Timestamp", "pandas:Timestamp"),
    "Timedelta": ("pandas:Timedelta", "pandas:Timedelta"),
    "NaTType": ("pandas.api.typing:NaTType", "pandas:Timestamp"),
}


@functools.cache
def our_class(name: str) -> Any:
    """The class with this name in files. It is imported only now, so that loading starts fast."""
    return pkgutil.resolve_name(f"streamsel.{OURS[name]}")


@functools.cache
def our_name(kind: type) -> str | None:
    """The name in files of exactly this class, if it has one."""
    if not kind.__module__.startswith("streamsel."):
        return None
    names = (name for name, home in OURS.items() if home.endswith(f":{kind.__name__}"))
    return next((name for name in names if our_class(name) is kind), None)


@functools.cache
def is_spelled(kind: type) -> bool:
    """Whether values of exactly this type are saved as their text."""
    return kind.__name__ in SPELLED and pkgutil.resolve_name(SPELLED[kind.__name__][0]) is kind


@functools.cache
def reader(name: str) -> Any:
    """The function that reads back a value of a type in `SPELLED`."""
    return pkgutil.resolve_name(SPELLED[name][1])
