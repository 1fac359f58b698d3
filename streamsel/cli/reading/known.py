"""What a saved model knows, which a file's names and values are matched to."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

from streamsel.cli.options import CLASSIFICATION, REGRESSION
from streamsel.cli.reading.spelling import canonical


@dataclass(frozen=True)
class Known:
    """Each dict leads from the text in a file to the model's own key, which need not be text.

    Attributes
    ----------
    task
        Classification or regression; None without a model.
    text
        The features that hold free text, and no numbers.
    is_sparse
        Whether it learned sparse rows, whose features it does not list.
    takes_any_column
        Whether columns other than `features` may matter to the model.
    is_basic
        Whether it reads only numbers and categories, as the models of 0.1.0 do.
    """

    features: dict[str, Hashable] = field(default_factory=dict)
    categories: dict[str, dict[str, Hashable]] = field(default_factory=dict)
    labels: dict[str, Any] = field(default_factory=dict)
    nominal: frozenset[str] = frozenset()
    text: frozenset[str] = frozenset()
    is_sparse: bool = False
    takes_any_column: bool = True
    is_basic: bool = False
    task: str | None = None

    @classmethod
    def of(cls, model: Any) -> Known:
        """A model that has a prior knows that one's names and categories too."""
        own, advice = cls._of_encoder(model), getattr(model, "_advice", None)
        if not (advice and hasattr(advice.prior.model, "_encoder")):
            return own
        lent = cls.of(advice.prior.model)
        return replace(
            own,
            features=own.features or lent.features,
            categories={
                name: lent.categories.get(name, {}) | own.categories.get(name, {})
                for name in lent.categories | own.categories
            },
            nominal=own.nominal | lent.nominal,
            text=own.text | lent.text,
        )

    @classmethod
    def _of_encoder(cls, model: Any) -> Known:
        encoder = model._encoder
        return cls(
            features={str(feature): feature for feature in encoder.inputs},
            categories={
                str(feature): {canonical(category): category for category in categories}
                for feature, categories in encoder.codes.items()
            },
            labels={canonical(label): label for label in classes_of(model) or ()},
            nominal=frozenset(map(str, encoder.nominal)),
            text=frozenset(map(str, encoder.worded.keys() - encoder.number_columns.keys())),
            is_sparse=encoder.takes_any_feature,
            takes_any_column=model.reads_originals or encoder.takes_any_feature,
            is_basic=encoder.basic,
            task=task_of(model),
        )


def task_of(model: Any) -> str:
    return REGRESSION if model._encoder.schema.is_numeric else CLASSIFICATION


def classes_of(model: Any) -> list[Any] | None:
    """In the order of its answers' columns. A regressor has None, and one column."""
    return None if task_of(model) == REGRESSION else model.labels
