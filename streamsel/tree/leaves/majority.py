"""Leaves that predict their class weights."""

from streamsel.compiling import inlined
from streamsel.saving import saved
from streamsel.tree.nodes import fill_shares
from streamsel.tree.store import Store, Walk
from streamsel.tree.walk import FINISHED, Rows, Tree, make_walk


@saved()
class MajorityLeaves(Store):
    """No model: a leaf predicts the share of each class in it."""

    def _walk(self) -> Walk:
        return Walk(_walk, ())


@inlined
def _visit(tree: Tree, models: tuple[()], leaf: int, rows: Rows, i: int, mode: int) -> int:
    if len(rows.out):
        fill_shares(tree.counts[leaf], rows.out[i])
    return FINISHED


_walk = make_walk(_visit, predicts_from_features=False)
