"""river's own Hoeffding tree, with any classifier in its leaves."""

from collections import deque
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
from river import tree
from river.tree.nodes.htc_nodes import LeafMajorityClass

from streamsel.learners.adapters import adapt
from streamsel.learners.base import Learner
from streamsel.learners.protocol import BlockModel
from streamsel.learners.vfi import VFI
from streamsel.rows import Block, Floats, Row, Schema
from streamsel.rows.numbers import LARGEST, is_missing
from streamsel.saving import saved
from streamsel.tree.leaves.plug_in import WARM_ROWS
from streamsel.tree.leaves.recent import KEPT_ROWS

_FLOATS = float, np.floating


# The attributes of river's classes are river's own business, and are saved as they are.
@saved(leaf_model=object, adaptive=object, options=dict, transient=("_parent_rows",))
class RiverHoeffdingTreeClassifier(tree.HoeffdingTreeClassifier):
    """`river.tree.HoeffdingTreeClassifier` with a `leaf_model`, for those who need its options.

    A new leaf's model starts from its share of its parent's last 256 rows. As for any subclass,
    river runs this tree in Python, so `streamsel.tree.HoeffdingTreeClassifier` is much faster.

    Parameters
    ----------
    leaf_model
        Any classifier: ours, river's or scikit-learn's. None keeps river's leaves.
    adaptive
        Whether a leaf answers with its class shares while they have been right more often than
        its model. None is True for `learners.VFI` alone, which ignores how common a class is.
    options
        The parameters of river's tree.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> from streamsel import learners
    >>> from streamsel.tree import RiverHoeffdingTreeClassifier
    >>> model = RiverHoeffdingTreeClassifier(learners.NaiveBayes(), grace_period=100)
    >>> evaluate.progressive_val_score(datasets.Phishing(), model, metrics.Accuracy())
    Accuracy: 91.59%
    """

    def __init__(
        self, leaf_model: Any = None, adaptive: bool | None = None, **options: Any
    ) -> None:
        super().__init__(**options)
        if leaf_model is not None:
            adapt(leaf_model)  # Refuses what is not a classifier now, and not at the first row.
        self.leaf_model = leaf_model
        self.adaptive = adaptive
        self.options = options
        self._restore_transient()

    def _restore_transient(self) -> None:
        self._parent_rows: deque[tuple[Row, Any, float]] = deque()

    def learn_one(self, x: Row, y: Any, *, w: float = 1.0) -> None:
        """Learn one row."""
        super().learn_one(_present(x), y, w=w)
        root: Any = self._root
        while self._parent_rows:  # Only now is a new split in place to sort its parent's rows.
            row = self._parent_rows.popleft()
            root.traverse(row[0], until_leaf=True).train_model(*row)

    def predict_proba_one(self, x: Row, **kwargs: Any) -> dict[Any, float]:
        """Return the probability of each class."""
        return super().predict_proba_one(_present(x), **kwargs)

    def debug_one(self, x: Row) -> Any:
        """Return the path of a row through the tree, as text."""
        return super().debug_one(_present(x))

    def _new_leaf(self, initial_stats: Any = None, parent: Any = None) -> Any:
        leaf = super()._new_leaf(initial_stats, parent)
        if self.leaf_model is None:
            return leaf
        if isinstance(parent, _ModelLeaf):
            self._parent_rows = parent.rows
        return _ModelLeaf(leaf.stats, leaf.depth, self)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"leaf_model": VFI(), "grace_period": 50}


def _present(x: Row) -> Row:
    """river's tree takes an absent key as missing, but one NaN or infinity ruins its statistics."""
    return {
        feature: max(-LARGEST, min(float(value), LARGEST)) if isinstance(value, _FLOATS) else value
        for feature, value in x.items()
        if not is_missing(value)
    }


@saved(adaptive=object, is_deepest=bool, model=Learner | None, rows=deque, lead=float)
class _ModelLeaf(LeafMajorityClass):
    def __init__(self, stats: Any, depth: int, owner: RiverHoeffdingTreeClassifier) -> None:
        super().__init__(stats, depth, owner.splitter)
        is_vfi = isinstance(owner.leaf_model, VFI)
        self.adaptive = depth > 0 and (is_vfi if owner.adaptive is None else owner.adaptive)
        self.is_deepest = depth >= owner.max_depth
        self.model: _Standalone | None = _Standalone(owner.leaf_model, owner.nominal_attributes)
        self.rows: deque[tuple[Row, Any, float]] = deque(maxlen=KEPT_ROWS)
        self.lead = 0.0  # How much more weight the model got right than the class shares did.

    def learn_one(self, x: Row, y: Any, *, w: float = 1.0, tree: Any = None) -> None:
        if self.model is None and self.is_active():
            self.model = _Standalone(tree.leaf_model, tree.nominal_attributes)
        if self.model is not None and self.adaptive and self.stats:
            commonest = max(self.stats, key=self.stats.__getitem__)
            self.lead += w * (bool(self.model.predict_one(x) == y) - bool(commonest == y))
        self.train_model(x, y, w)
        super().learn_one(x, y, w=w, tree=tree)

    def train_model(self, x: Row, y: Any, w: float) -> None:
        if self.model is not None:
            self.model.learn_one(x, y, w)
            self.rows.append((dict(x), y, w))

    def prediction(self, x: Row, *, tree: Any = None) -> dict[Any, float]:
        if self.model is None or self.lead < 0 or (self.depth and len(self.rows) < WARM_ROWS):
            return super().prediction(x)
        return self.model.predict_proba_one(x)

    def deactivate(self) -> None:
        """river does this to save memory, but also to every leaf at `max_depth`."""
        super().deactivate()
        if not self.is_deepest:
            self.model = None
            self.rows.clear()


@saved(model=BlockModel, reads_values=bool, reads_originals=bool)
class _Standalone(Learner):
    """Gives a copy of any classifier river's methods, with weights and probabilities."""

    def __init__(self, model: Any, nominal: list[Hashable] | None) -> None:
        super().__init__(nominal=nominal)
        self.model = adapt(model)
        self.reads_values = self.model.reads_values
        self.reads_originals = self.model.reads_originals

    def reshape(self, schema: Schema) -> None:
        self.model.reshape(schema)

    def predict_block(self, block: Block, out: Floats) -> None:
        self.model.predict_block(block, out)

    def learn_block(self, block: Block, out: Floats) -> None:
        self.model.learn_block(block, out)
