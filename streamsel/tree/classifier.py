"""The Hoeffding tree."""

import math
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from streamsel.learners.adapters import adapt
from streamsel.learners.base import Learner
from streamsel.learners.bayes import NaiveBayes
from streamsel.learners.protocol import RowCalls
from streamsel.learners.vfi import VFI
from streamsel.rows import Block, Floats, Row, Schema
from streamsel.saving import saved, unset_or
from streamsel.tree import splits, text
from streamsel.tree.leaves import BayesLeaves, LinearLeaves, MajorityLeaves, PlugInLeaves
from streamsel.tree.nodes import NO_SLOT
from streamsel.tree.store import Store

BUILT_IN: dict[str, type[Store]] = {"linear": LinearLeaves, "nb": BayesLeaves, "mc": MajorityLeaves}
CRITERIA = {"info_gain": splits.INFO_GAIN, "gini": splits.GINI}
RIVER_TAU = 0.05


@saved(
    leaf_model=object,
    leaf_prediction=str,
    inherit=str,
    adaptive=object,
    grace_period=float,
    max_depth=float | None,
    split_criterion=str,
    delta=float,
    tau=float | None,
    min_branch_fraction=float,
    max_share_to_split=float,
    max_size=float,
    nominal_attributes=object,
    reads_originals=unset_or(bool),
    _store=Store,
)
class HoeffdingTreeClassifier(Learner):
    """A decision tree that grows on a stream (Domingos and Hulten, 2000), with models as leaves.

    A leaf splits in two once the Hoeffding bound shows which feature is best. A missing value
    takes the branch that had more weight. Growth never depends on what the leaf models predict.

    Parameters
    ----------
    leaf_model
        Any classifier: ours, river's or scikit-learn's. Each leaf gets a copy. None gives the
        built-in leaves of `leaf_prediction`, and `learners.NaiveBayes()` gives those of "nb".
    leaf_prediction
        The built-in leaves: "linear" (softmax regression), "nb" (naive Bayes) or "mc" (the
        share of each class).
    inherit
        What a new leaf's `leaf_model` starts from: "rows", its share of its parent's last 256;
        or "model", a copy of its parent's, which suits models that learn by gradient steps.
    adaptive
        Whether each leaf below the root mixes its `leaf_model` with its class shares, favouring
        whichever has predicted better there. None is True for `learners.VFI` alone: it ignores
        how common a class is, which is most of what a leaf knows.
    grace_period
        The weight that a leaf learns between attempts to split.
    max_depth
        Leaves at this depth do not split.
    split_criterion
        "info_gain" or "gini".
    delta
        The chance allowed of splitting on a feature that is not the best.
    tau
        A leaf splits, even if the best features are tied, once the bound is below this. None is
        river's 0.05, except that the built-in linear leaves, which lose nothing at a split, wait
        only for a weight of the square root of the rows so far.
    min_branch_fraction
        Each branch must get more than this share of a leaf's weight.
    max_share_to_split
        A leaf does not split while one class has more than this share of it.
    max_size
        The memory budget in MiB, leaf models included. At the budget, the leaves that have least
        use for their models and statistics give them up.
    classes, nominal
        See `Learner`.
    nominal_attributes
        River's name for `nominal`.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> from streamsel.tree import HoeffdingTreeClassifier
    >>> tree = HoeffdingTreeClassifier()
    >>> evaluate.progressive_val_score(datasets.Bananas(), tree, metrics.Accuracy())
    Accuracy: 78.98%
    """

    def __init__(
        self,
        leaf_model: Any = None,
        *,
        leaf_prediction: str = "linear",
        inherit: str = "rows",
        adaptive: bool | None = None,
        grace_period: float = 200,
        max_depth: int | None = None,
        split_criterion: str = "info_gain",
        delta: float = 1e-7,
        tau: float | None = None,
        min_branch_fraction: float = 0.01,
        max_share_to_split: float = 0.99,
        max_size: float = 100.0,
        classes: Iterable[Any] | None = None,
        nominal: Iterable[Hashable] | None = None,
        nominal_attributes: Iterable[Hashable] | None = None,
    ) -> None:
        if nominal is not None and nominal_attributes is not None:
            raise ValueError("nominal and nominal_attributes mean the same: give only one")
        super().__init__(classes, nominal_attributes if nominal is None else nominal)
        self.nominal_attributes = None
        self.leaf_model = leaf_model
        self.leaf_prediction = leaf_prediction
        self.inherit = inherit
        self.adaptive = adaptive
        self.grace_period = grace_period
        self.max_depth = max_depth
        self.split_criterion = split_criterion
        self.delta = delta
        self.tau = tau
        self.min_branch_fraction = min_branch_fraction
        self.max_share_to_split = max_share_to_split
        self.max_size = max_size
        self._check_settings()
        self._store = self._new_store()

    @property
    def n_nodes(self) -> int:
        """The number of branches and leaves."""
        return self._store.n_nodes

    @property
    def n_branches(self) -> int:
        """The number of splits."""
        return self.n_nodes // 2

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return self.n_branches + 1

    @property
    def n_active_leaves(self) -> int:
        """The leaves that have a model and may split."""
        return self._store.n_active

    @property
    def n_inactive_leaves(self) -> int:
        """The leaves that gave up their model to keep the budget."""
        return self.n_leaves - self.n_active_leaves

    @property
    def height(self) -> int:
        """The number of nodes on the longest path: 1 for a single leaf."""
        return int(self._store.nodes["depth"].max()) + 1

    @property
    def summary(self) -> dict[str, int]:
        """The counts of nodes and leaves, and the height."""
        names = "n_nodes", "n_branches", "n_leaves", "n_active_leaves", "n_inactive_leaves"
        return {name: getattr(self, name) for name in (*names, "height")}

    def to_text(self) -> str:
        """Return the tree as indented lines, with each leaf's commonest class and weight."""
        with self._lock:
            return text.outline(self._store, self._encoder)

    def debug_one(self, x: Row) -> str | None:
        """Return the conditions that lead a row to its leaf, and the prediction there.

        As in river, it is None while no class is known.
        """
        with self._lock:
            if not (answer := self.predict_proba_one(x)):
                return None
            row = self._load(x).block.values[0]
            lines = [*text.path(self._store, self._encoder, row)]
        lines.append(f"Class {max(answer, key=answer.__getitem__)}:")
        return "\n".join(lines + [f"\tP({label}) = {p:.3f}" for label, p in answer.items()])

    def reshape(self, schema: Schema) -> None:
        self._store.reshape(schema)

    def predict_block(self, block: Block, out: Floats) -> None:
        self._store.predict(block, out)

    def learn_block(self, block: Block, out: Floats) -> None:
        self._store.learn(block, out, self._attempt_split)

    def bind(self, block: Block, out: Floats) -> RowCalls:
        return self._store.bind(block, out) or super().bind(block, out)

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"grace_period", "delta", "tau"}

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {}
        yield {"leaf_model": NaiveBayes()}

    def _check_settings(self) -> None:
        for name, choices in [
            ("leaf_prediction", [*BUILT_IN]),
            ("split_criterion", [*CRITERIA]),
            ("inherit", ["rows", "model"]),
        ]:
            if getattr(self, name) not in choices:
                listed = ", ".join(map(repr, choices))
                raise ValueError(f"{name} must be one of {listed}, not {getattr(self, name)!r}")
        for name, valid, wanted in [
            ("grace_period", self.grace_period > 0, "above 0"),
            ("max_depth", self.max_depth is None or self.max_depth >= 0, "None, 0 or more"),
            ("delta", 0 < self.delta < 1, "between 0 and 1"),
            ("tau", self.tau is None or self.tau >= 0, "None, 0 or more"),
            ("min_branch_fraction", 0 <= self.min_branch_fraction < 0.5, "from 0 to below 0.5"),
            ("max_share_to_split", 0 < self.max_share_to_split <= 1, "above 0 and at most 1"),
            ("max_size", self.max_size > 0, "above 0"),
        ]:
            if not valid:
                raise ValueError(f"{name} must be {wanted}, not {getattr(self, name)!r}")
        if self.leaf_model is not None and self.leaf_prediction != "linear":
            raise ValueError("give leaf_model or leaf_prediction, not both")

    def _new_store(self) -> Store:
        settings = self.max_size * 2**20, self.grace_period
        if self.leaf_model is None:
            return BUILT_IN[self.leaf_prediction](*settings)
        prototype = adapt(self.leaf_model)
        is_plain = type(prototype) is NaiveBayes and self.inherit == "rows" and not self.adaptive
        if is_plain and self.leaf_model._get_params() == NaiveBayes()._get_params():
            return BayesLeaves(*settings)
        adaptive = isinstance(self.leaf_model, VFI) if self.adaptive is None else self.adaptive
        self.reads_originals = prototype.reads_originals
        return PlugInLeaves(*settings, prototype, self.inherit, adaptive)

    def _attempt_split(self, leaf: int) -> None:
        store = self._store
        node = store.nodes[leaf]
        node["until_due"] = self.grace_period
        if node["slot"] == NO_SLOT:
            store.activate(leaf)
            return
        counts = store.counts[leaf].tolist()
        total = sum(counts)
        too_deep = self.max_depth is not None and node["depth"] >= self.max_depth
        if too_deep or max(counts) > self.max_share_to_split * total:
            return
        criterion = CRITERIA[self.split_criterion]
        sides, best = np.empty((2, store.n_classes)), np.empty((2, store.n_classes))
        column, threshold, merit, runner_up = splits.search(
            store.summaries[node["slot"]], store.features.columns, store.features.codes,
            criterion, float(self.min_branch_fraction), sides, best,
        )  # fmt: skip
        n_present = len(counts) - counts.count(0)
        merit_range = 1 if criterion == splits.GINI else math.log2(max(n_present, 2))
        bound = merit_range * math.sqrt(-math.log(self.delta) / (2 * total))
        if column >= 0 and (merit - runner_up > bound or self._breaks_tie(bound, total)):
            store.split(leaf, column, threshold, best)

    def _breaks_tie(self, bound: float, weight: float) -> bool:
        if self.tau is None and isinstance(self._store, LinearLeaves):
            # Leaves are small while rows are few, and then ever less noisy.
            return weight > math.sqrt(self._store.rows_seen)
        return bound < (RIVER_TAU if self.tau is None else self.tau)
