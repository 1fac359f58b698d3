"""One candidate: its private copy, its sleep, and what happens when it fails."""

import math
import warnings
from collections import Counter
from collections.abc import Mapping
from typing import Any

from streamsel.learners.adapters import adapt
from streamsel.learners.protocol import BlockModel
from streamsel.rows import Block, Floats, Schema
from streamsel.saving import saved

# A failed candidate sits out until the next review; then 1, 3, 7, ... times this many rows more.
BENCH, LONGEST_BENCH = 16, 4096
# What a candidate may need: terms or ids; or any feature other than free text.
SPARSE, DENSE = "sparse", "dense"


def name_models(models: Any) -> dict[str, Any]:
    """A dict as it is, or a list by class name: "VFI", "Forest", "Forest_2"."""
    if isinstance(models, Mapping):
        named = dict(models)
    elif isinstance(models, list | tuple):
        counts: Counter[str] = Counter()
        named = {}
        for model in models:
            name = type(getattr(model, "_last_step", model)).__name__
            counts[name] += 1
            named[name if counts[name] == 1 else f"{name}_{counts[name]}"] = model
    else:
        raise TypeError(f"models must be a dict or a list of models, not {models!r}")
    if not named:
        raise ValueError("models is empty; pass None for the default candidates")
    if "selector" in named:
        raise ValueError('"selector" names the Selector itself in the curves; use another name')
    return named


@saved(
    name=object,
    model=BlockModel,
    original=object,
    awake=bool,
    dormant=bool,
    needs=str | None,
    since=int,
    failed=bool,
    failures=int,
    benched_until=int,
    warned=bool,
)
class Candidate:
    """A model in a Selector.

    Attributes
    ----------
    original
        The model as the user gave it; None for a default candidate.
    awake
        Whether it predicts and learns.
    needs
        SPARSE, DENSE or None: what the rows must hold for it to be worth its time.
    dormant
        Whether they lack that. It then sleeps, and the policy does not see it.
    since
        The number of examples at which a review last changed that.
    failed
        Whether it has failed since the last review.
    failures
        Reviews in a row, of those that it was awake for, that found it failed.
    benched_until
        The number of examples before which it may not wake.
    """

    def __init__(
        self, name: str, model: BlockModel, original: Any = None, needs: str | None = None
    ) -> None:
        self.name, self.model, self.original = name, model, original
        self.needs, self.dormant = needs, needs == SPARSE
        self.awake, self.since = not self.dormant, 0
        self.failed, self.failures, self.benched_until, self.warned = False, 0, 0, False

    def suits(self, schema: Schema) -> bool:
        """Whether rows of this schema hold what it needs."""
        if self.needs == SPARSE:
            return bool(schema.summary or schema.ids)
        return not (self.needs == DENSE and schema.only_text)

    def predict(self, block: Block, out: Floats) -> Exception | None:
        """Return the cause of a failure, after which `out` is NaN."""
        try:
            self.model.predict_block(block, out)
            if not math.isfinite(out.sum()):
                raise ValueError("its answer is not finite")
        except Exception as error:
            out.fill(math.nan)
            return error
        return None

    def reshape(self, schema: Schema) -> Exception | None:
        try:
            self.model.reshape(schema)
        except Exception as error:
            return error
        return None

    def warn(self, error: Exception) -> None:
        if not self.warned:
            self.warned = True
            warnings.warn(
                f"candidate {self.name!r} failed ({type(error).__name__}: {error}); "
                "it is benched and will be tried again",
                RuntimeWarning,
                stacklevel=2,
            )

    def fail(self, error: Exception) -> None:
        self.awake, self.failed = False, True
        self.warn(error)

    def settle(self, n: int) -> None:
        """At a review, turn a failure into time on the bench."""
        if self.failed:
            self.benched_until = n + min(BENCH * ((1 << min(self.failures, 16)) - 1), LONGEST_BENCH)
            self.failed, self.failures, self.since = False, self.failures + 1, n
        elif self.awake:
            self.failures = 0

    def wake(self, schema: Schema) -> None:
        """Wake it; from its original copy if it failed again after its last bench."""
        if self.failures > 1 and self.original is not None:
            self.model = adapt(self.original, schema.is_numeric)
        self.awake = True
        if self.failures and (error := self.reshape(schema)):
            self.fail(error)
