"""The 26 learners of Salperwyck and Lemaire, "Learning with few examples" (2011).

This folder holds those that nothing else needs. In `streamsel.learners`, the name `paper` is the
function below, so reach its modules with `from streamsel.learners.paper import ...`.
"""

import itertools
from typing import Any

from streamsel.learners.bayes import NaiveBayes
from streamsel.learners.paper.adtree import ADTree
from streamsel.learners.paper.c45 import C45
from streamsel.learners.vfi import VFI
lazy from streamsel.learners.paper import estimators

__all__ = ["C45", "ADTree", "paper"]

NUMERIC = {"EF": "equal_frequency", "EW": "equal_width", "M": "modl"}
GROUPING = {"BG": "basic", "M": "modl"}


def paper() -> dict[str, Any]:
    """Return a new, untrained copy of each of the first paper's 26 learners, by its name there.

    Names that start with "W-" follow Weka, and the others Khiops. W-ADT is binary only. W-IB1,
    W-RegLog, W-SCart, the SVMs and the forests are scikit-learn estimators.

    Examples
    --------
    >>> from streamsel import learners
    >>> models = learners.paper()
    >>> len(models), models["SNB-EF-BG"].selective
    (26, True)
    """
    models: dict[str, Any] = {"W-VFI": VFI(weight_by_confidence=True), "W-VFI-N": VFI()}
    for kind, numeric, grouping in itertools.product(("NB", "SNB"), NUMERIC, GROUPING):
        models[f"{kind}-{numeric}-{grouping}"] = NaiveBayes(
            NUMERIC[numeric], GROUPING[grouping], selective=kind == "SNB", smoothing=None
        )
    return models | {
        "W-NB-NS": NaiveBayes("gaussian", missing="skip", unseen="smooth"),
        "W-NB-S": NaiveBayes("mdl", missing="skip", unseen="smooth"),
        "W-BN": NaiveBayes("mdl", smoothing=0.5, missing="impute", unseen="smooth"),
        "W-J48": C45(),
        "W-ADT": ADTree(),
        "W-IB1": estimators.NearestNeighbour(),
        "W-RegLog": estimators.Logistic(),
        "W-SVM-Lin": estimators.SVM("linear"),
        "W-SVM-RBF": estimators.SVM("rbf"),
        "W-SCart": estimators.Cart(),
        "W-RF10": estimators.RandomForest(10),
        "W-RF40": estimators.RandomForest(40),
    }
