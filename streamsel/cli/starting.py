"""Where `streamsel run` starts: a new Selector, a saved one, or a stopped run."""

from argparse import Namespace
from pathlib import Path
from typing import Any, NamedTuple

from streamsel import policies
from streamsel.cli.models import by_names, check_numeric
from streamsel.cli.reading import Batch, Conventions
from streamsel.cli.reading.spelling import canonical
from streamsel.cli.replay import Replay
from streamsel.estimator import BaseSelector
from streamsel.priors.asking import is_regressor
from streamsel.regression import RegressionSelector
from streamsel.saving.files import Saved, unpack
from streamsel.selector import Selector

# The options that make a new model, and all that a resumed run must repeat.
MODEL_OPTIONS = ["models", "policy", "schedule", "metric", "classes", "class_costs"]
RUN_OPTIONS = [*MODEL_OPTIONS, "seed", "delay", "shuffle"]
# A resumed run may leave these out, but not change them.
COLUMN_OPTIONS = ["drop", "nominal", "text"]


class Start(NamedTuple):
    """A saved run and how its file was read; or, for a new one, its prior if it has one."""

    replay: Replay | None = None
    conventions: Conventions | None = None
    prior: Any = None

    def known_model(self) -> Any:
        """The model whose names and values the file's are matched to, if there is one yet."""
        if self.prior is None:
            return self.replay and self.replay.model
        return (RegressionSelector if is_regressor(self.prior) else Selector)(prior=self.prior)


def notes(replay: Replay, options: Namespace, conventions: Conventions) -> dict[str, Any]:
    """What is saved beside the model."""
    given = {name: getattr(options, name) for name in RUN_OPTIONS + COLUMN_OPTIONS}
    return {"run": replay.state(), "options": given, "reading": conventions.to_state()}


def saved(options: Namespace) -> Start:
    """The run that `--resume` or `--load` goes on from, if any."""
    if options.resume and not options.save:
        raise ValueError("--resume needs --save, the file to go on from")
    prior, prior_notes = _unpack(options.prior, options.trusted) if options.prior else (None, None)
    if options.save and options.save.exists():
        if options.resume:
            return _resumed(options, prior)
        if not (options.load and options.save.samefile(options.load)):
            raise ValueError(
                f"{options.save} exists: pass --resume to go on with the same input, "
                f"--load {options.save} to teach it new rows, or delete it"
            )
    if options.load:
        return _loaded(options, prior)
    return Start(None, Conventions.from_notes(prior_notes), prior)


def new(options: Namespace, first: Batch, prior: Any = None) -> Replay:
    """A run with the selector that the options and the first batch describe."""
    policy: policies.Policy | None = policies.Switch() if options.policy == "switch" else None
    names = options.models
    if options.schedule:
        policy = policies.Schedule(options.schedule)
        names = names or list(dict.fromkeys(policy.steps.values()))
    models = {
        name: model.clone({"seed": options.seed}) if hasattr(model, "seed") else model
        for name, model in zip(names, by_names(names).values())
    }
    settings: dict[str, Any] = {
        "models": models or None,
        "policy": policy,
        "nominal": first.nominal,
        "seed": options.seed,
        "max_pending": max(options.delay + 1, 100_000),
        "text": options.text or None,
        "prior": prior,
    }
    if first.is_numeric:
        check_numeric(options.metric, models)
        return Replay(RegressionSelector(metric=options.metric or "mae", **settings), options.delay)
    classes = list(map(canonical, options.classes)) or None
    costs = {canonical(label): cost for label, cost in (options.class_costs or {}).items()}
    model = Selector(metric=options.metric, classes=classes, costs=costs or None, **settings)
    return Replay(model, options.delay)


def _resumed(options: Namespace, prior: Any) -> Start:
    model, kept = _read(options.save, options.trusted, prior)
    if "run" not in kept:
        raise ValueError(f"{options.save} was not saved by a run; pass --load, not --resume")
    for name, value in ({"class_costs": None} | kept["options"]).items():
        if name in COLUMN_OPTIONS and not getattr(options, name):
            setattr(options, name, value)
        if value != getattr(options, name):
            raise ValueError(
                f"--resume needs the same {_flag(name)} as the saved run, which had {value}"
            )
    model._order.take_for_table(False)
    return Start(Replay(model, options.delay, kept["run"]), Conventions.from_notes(kept))


def _loaded(options: Namespace, prior: Any) -> Start:
    if given := [name for name in MODEL_OPTIONS if getattr(options, name)]:
        raise ValueError(f"{_flag(given[0])} is for a new model, and --load brings a saved one")
    model, kept = _read(options.load, options.trusted, prior)
    if new_nominal := set(options.nominal) - set(model.nominal or ()):
        raise ValueError(f"{min(new_nominal)!r} is not nominal in {options.load}")
    Replay(model, 0, kept.get("run")).finish()
    if options.delay >= model.max_pending:
        raise ValueError(f"--delay must be under the model's max_pending, {model.max_pending:,}")
    return Start(Replay(model, options.delay), Conventions.from_notes(kept))


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _unpack(path: Path, trusted: bool, prior: Any = None) -> Saved:
    return unpack(path.read_bytes(), trusted, str(path), prior)


def _read(path: Path, trusted: bool, prior: Any) -> tuple[BaseSelector, dict[str, Any]]:
    model, kept = _unpack(path, trusted, prior)
    if not isinstance(model, BaseSelector):
        raise ValueError(f"{path} holds a {type(model).__name__}, and a run needs a Selector")
    if prior is not None and model.prior is None:
        raise ValueError(f"the model in {path} did not start from a prior, so it takes no --prior")
    return model, kept if isinstance(kept, dict) else {}
