"""`streamsel curves`: an offline study of labelled files."""

import json
import textwrap
import warnings
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from streamsel.cli.models import by_names, check_numeric
from streamsel.cli.options import CLASSIFICATION, REGRESSION, STUDIED, names
from streamsel.cli.reading import Batch, Reader
from streamsel.cli.reading.source import COMPRESSIONS
from streamsel.curves.answers import Costs
from streamsel.curves.findings import Findings
from streamsel.curves.metrics import METRICS
from streamsel.curves.study import learning_curves
from streamsel.protocols import PercentSteps, PowersOfTwo, Protocol, TimeOrdered
from streamsel.regression import RegressionSelector
from streamsel.selector import Selector

# Unless told otherwise, a study repeats its folds until it has tested about this many rows, and
# at most ten times. More give narrower bands, and take longer.
TESTED_ROWS = 20_000
# Test rows per fold, beyond which a score hardly moves.
TEST_SIZE = 5000
LINE_WIDTH = 100


def main(options: Namespace) -> None:
    """Run the study, write the files that were asked for, and print what it found."""
    _check(options)
    task, tables = _read_tables(options)
    wanted = options.models or names(STUDIED[task])
    models = by_names([name for name in wanted if name != "selector"])
    if task == REGRESSION:
        check_numeric(options.metric, models)
    metric = options.metric or ("mae" if task == REGRESSION else "roc_auc")
    if options.goal is not None and not METRICS[metric].allows(options.goal):
        raise ValueError(f"--goal must be a possible {metric}, such as 0.9")
    if "selector" in wanted:
        models["selector"] = RegressionSelector(metric=metric) if task == REGRESSION else Selector()
    protocol = _protocol(options, min(len(table.y) for table in tables.values()))
    curves = learning_curves(
        models,
        {name: (table.features(), table.y) for name, table in tables.items()},
        protocol=protocol,
        metric=[metric, METRICS[metric].priced] if options.costs else metric,
        n_jobs=options.jobs,
        seed=options.seed,
        nominal={name: [n for n in t.nominal if n in t.X] for name, t in tables.items()},
        text={name: [n for n in t.X if n in options.text] for name, t in tables.items()},
        cache=options.cache,
    )
    sizes = "; ".join(f"{name}, {len(table.y):,} rows" for name, table in tables.items())
    method = (
        f"Data: {sizes}. Target: {options.target}. Task: {task}. "
        f"Protocol: {protocol}, seed {options.seed}."
    )
    if options.output:
        curves.to_csv(options.output)
    if options.report:
        curves.report(options.report, method, options.goal, options.costs)
    findings = Findings(curves, options.goal, options.costs and Costs(*options.costs))
    if options.json:
        records = {k: json.loads(t.to_json(orient="records")) for k, t in findings.tables.items()}
        words = {
            "task": task,
            "winner": findings.winner,
            "answer": findings.answer,
            "method": method,
        }
        print(json.dumps(words | records))
    else:
        print(*_text(findings), method, sep="\n\n")


def _check(options: Namespace) -> None:
    """Refuse now what would otherwise fail, or destroy a file, after a long study."""
    taken = [Path(path).resolve() for path in options.files]
    for path in (Path(name) for name in (options.report, options.output) if name):
        if path.resolve() in taken:
            raise ValueError(f"{path} is named twice, and writing it would overwrite it")
        if path.is_dir() or not path.parent.is_dir():
            raise ValueError(f"cannot write {path}: it is a folder, or its folder does not exist")
        taken.append(path.resolve())
    if not all(0 <= cost < np.inf for cost in options.costs or ()):
        raise ValueError("--costs must be finite and not negative")


def _name(paths: list[str]) -> dict[str, str]:
    """Each file by its name without extensions, or by its path where those would clash."""
    if len(set(paths)) < len(paths):
        raise ValueError("a file is named twice")
    stems = ["input" if path == "-" else _stem(Path(path)) for path in paths]
    return {stem if stems.count(stem) == 1 else path: path for stem, path in zip(stems, paths)}


def _stem(path: Path) -> str:
    return Path(path.stem).stem if path.suffix.lower() in (*COMPRESSIONS, ".zip") else path.stem


def _read_tables(options: Namespace) -> tuple[str, dict[str, Batch]]:
    """If one file's target is numeric, all are."""
    paths = _name(options.files)
    tables = {name: _read(path, options) for name, path in paths.items()}
    if not any(table.is_numeric for table in tables.values()):
        return CLASSIFICATION, tables
    options.task = REGRESSION
    again = {name: _read(paths[name], options) for name in tables if not tables[name].is_numeric}
    return REGRESSION, tables | again


def _read(path: str, options: Namespace) -> Batch:
    table = Reader(path, options).whole()
    if table.weights is not None and (table.weights != 1).any():
        warnings.warn(f"{path}: a study counts each row once, whatever its weight", stacklevel=1)
    unlabelled = pd.isna(table.y)
    if not unlabelled.any():
        return table
    warnings.warn(f"{path}: rows with no label are left out: {unlabelled.sum():,}", stacklevel=1)
    return table.take(~unlabelled)


def _protocol(options: Namespace, rows: int) -> Protocol:
    repeats = options.draws or min(max(TESTED_ROWS // max(rows, 1), 1), 10)
    if options.protocol == "powers":
        return PowersOfTwo(options.folds or 10, repeats, options.largest, TEST_SIZE)
    if options.protocol == "time" and not options.folds:
        return TimeOrdered(options.draws or 10, largest=options.largest)
    if options.protocol == "percent" and not options.largest:
        return PercentSteps(options.draws or max(repeats, 3), options.folds or 10)
    if options.protocol == "split" and not options.largest and not options.folds:
        return PercentSteps(options.draws or 10, split=0.75)
    unused = "--folds" if options.folds and options.protocol != "percent" else "--largest"
    raise ValueError(f"{unused} does not go with --protocol {options.protocol}")


def _text(findings: Findings) -> Iterator[str]:
    yield "\n".join(findings.answer)
    if len(findings.grids) > 1:
        for name, one in findings.by_dataset.items():
            yield "\n  ".join([f"{name}:", *one.answer])
    yield findings.curves.describe_metric().meaning
    for title, cells, meanings in filter(None, map(findings.section, findings.tables)):
        notes = [
            textwrap.fill(f"  {heading}: {meaning}", LINE_WIDTH, subsequent_indent="    ")
            for heading, meaning in meanings.items()
        ]
        yield "\n".join([title, cells.to_string(index=False), *notes])
