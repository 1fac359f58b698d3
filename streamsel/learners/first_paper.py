"""The 26 learners of Salperwyck and Lemaire, "Learning with few examples" (2011)."""

import itertools
from typing import Any

from streamsel.learners.batch import C45, ADTree
from streamsel.learners.bayes import NaiveBayes
from streamsel.learners.vfi import VFI
lazy from streamsel.learners.batch import scikit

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
        "W-IB1": scikit.NearestNeighbour(),
        "W-RegLog": scikit.Logistic(),
        "W-SVM-Lin": scikit.SVM("linear"),
        "W-SVM-RBF": scikit.SVM("rbf"),
        "W-SCart": scikit.Cart(),
        "W-RF10": scikit.RandomForest(10),
        "W-RF40": scikit.RandomForest(40),
    }
