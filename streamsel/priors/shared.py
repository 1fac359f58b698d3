"""The one handle on a trained model, which its tenants and all their copies share."""

import weakref
from collections.abc import Hashable, Sequence
from typing import Any

from streamsel.priors.asking import Answers, Asker, asker_for
from streamsel.rows import Row
from streamsel.saving import saved
from streamsel.saving.codec import Shared
lazy from streamsel.priors.stripping import without_rows

# By the id of the model, which its handle keeps alive.
_HANDLES: weakref.WeakValueDictionary[int, Prior] = weakref.WeakValueDictionary()


@saved(model=object, _is_stripped=bool, transient=("_asker",))
class Prior(Shared):
    """A model that is only asked for predictions. Copying gives the same handle.

    What is saved or pickled is a stripped copy of the model, which can no longer learn. A loaded
    tenant's `prior` is therefore this handle, which `prior=` takes as it takes a model.
    """

    def __init__(self, model: Any, is_stripped: bool = False) -> None:
        self.model, self._is_stripped = model, is_stripped
        self._restore_transient()

    @classmethod
    def of(cls, model: Any) -> Prior:
        """The handle on a model. Nothing is checked until it is asked."""
        return model if isinstance(model, Prior) else _HANDLES.setdefault(id(model), cls(model))

    def _restore_transient(self) -> None:
        self._asker: Asker | None = None

    @property
    def shown(self) -> Any:
        """What users see as a tenant's `prior`."""
        return self if self._is_stripped else self.model

    @property
    def asker(self) -> Asker:
        self._asker = self._asker or asker_for(self.model)
        return self._asker

    def answer(self, rows: list[Row], features: Sequence[Hashable]) -> Answers:
        return self.asker.answer(rows, features)

    def _before_saving(self) -> Prior:
        return self if self._is_stripped else Prior(without_rows(self.model), is_stripped=True)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._before_saving().__reduce__()

    def __repr__(self) -> str:
        return f"Prior({type(self.model).__name__})"
