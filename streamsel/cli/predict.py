"""`streamsel predict`: score a file with a saved model, which learns nothing."""

import contextlib
import itertools
import sys
from argparse import Namespace

import numpy as np

from streamsel.cli import predictions
from streamsel.cli.paths import check_outputs
from streamsel.cli.progress import with_progress
from streamsel.cli.reading import Conventions, Reader
from streamsel.cli.reading.known import classes_of, task_of
from streamsel.cli.scores import SCORES
from streamsel.saving.files import unpack


def main(options: Namespace) -> None:
    check_outputs({"--output": options.output}, [options.file, options.model])
    model, notes = unpack(options.model.read_bytes(), options.trusted, str(options.model))
    task, classes = task_of(model), classes_of(model)
    if not (model.n_seen if classes is None else classes):
        raise ValueError(f"the model in {options.model} has not seen a label yet")
    if options.explain and not hasattr(model, "explain_one"):
        raise ValueError(f"--explain needs a Selector, not a {type(model).__name__}")
    reader = Reader(options.file, options, model, Conventions.from_notes(notes), to_predict=True)
    batches, scores = with_progress(reader, lambda _: reader.source.done()), SCORES[task]()
    first = next(batches)  # A file that is refused leaves an earlier output as it was.
    predict = model.predict_many if classes is None else model.predict_proba_many
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(options.output.open("wb")) if options.output else None
        for batch in itertools.chain([first], batches):
            answers = np.column_stack([predict(batch.features())]).astype(float)
            columns = predictions.to_columns(batch, answers, model)
            if options.explain:
                columns |= predictions.to_reasons([*map(model.explain_one, batch.dicts())])
            if not options.target:
                del columns["label"]
            predictions.write(file or sys.stdout.buffer, columns, header=batch is first)
            scores.add(answers, model, batch.y)
    if options.target or classes is None:
        print(f"{task}: {scores if options.target else f'{scores.rows:,} rows'}", file=sys.stderr)
