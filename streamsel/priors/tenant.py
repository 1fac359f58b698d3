"""The `prior` argument of a selector: reading it, replacing it, and keeping it in clones."""

from typing import Any

from streamsel.learners.base import BaseLearner
from streamsel.priors.advice import Advice
from streamsel.priors.shared import Prior
from streamsel.saving import saved
from streamsel.saving.classes import our_name


@saved(_advice=Advice | None)
class Tenant(BaseLearner):
    """A model that may start from a prior."""

    _advice: Advice | None = None

    @property
    def prior(self) -> Any:
        """The model that it started from, or None. Set it to answer from a newer one."""
        if self._advice is None:
            return vars(self).get("prior")
        return self._advice.prior and self._advice.prior.shown

    @prior.setter
    def prior(self, model: Any) -> None:
        if self._advice is None:
            if our_name(self.__class__):
                raise ValueError("this model did not start from a prior, so it cannot be given one")
            vars(self)["prior"] = model  # A user's subclass may mean something else by the name.
            return
        prior = Prior.of(model)
        self._advice.check(prior)
        with self._lock:
            self._adopt(prior.asker.labels())
            self._advice.prior = prior
            self._ready()

    def _start_from(self, model: Any) -> None:
        is_numeric = self._encoder.schema.is_numeric
        self._advice = None if model is None else Advice(Prior.of(model), is_numeric)
        if self._advice:
            self._adopt(self._advice.columns)

    def _adopt(self, labels: Any) -> None:
        """Before its first label, a tenant has no classes to answer with but the prior's."""
        known = self._encoder.labels
        if not (self._encoder.schema.is_numeric or known.declared or self._started):
            self._encoder.add_classes(known.check(labels))

    def clone(self, new_params: Any = None, include_attributes: bool = False) -> Any:
        """Return a model with the same settings and prior that has learned nothing."""
        if new_params and (prior := new_params.get("prior")) is not None:
            new_params = new_params | {"prior": Prior.of(prior)}
        return super().clone(new_params, include_attributes)

    def _get_params(self) -> dict[str, Any]:
        """River's `clone` would make a model among the parameters forget, and keeps the handle."""
        params = super()._get_params()
        if "prior" in params and self._advice:
            params["prior"] = self._advice.prior
        return params
