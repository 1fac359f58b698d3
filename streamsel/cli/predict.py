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
from streamsel.cli.scores import Scores
from streamsel.saving.files import unpack


def main(options: Namespace) -> None:
    check_outputs({"--output": options.output}, [options.file, options.model])
    model, notes = unpack(options.model.read_bytes(), options.trusted, str(options.model))
    if not model.labels:
        raise ValueError(f"the model in {options.model} has not seen a label yet")
    if options.explain and not hasattr(model, "explain_one"):
        raise ValueError(f"--explain needs a Selector, not a {type(model).__name__}")
    reader = Reader(options.file, options, model, Conventions.from_notes(notes), to_predict=True)
    batches, scores = with_progress(reader, lambda _: reader.source.done()), Scores()
    first = next(batches)  # A file that is refused leaves an earlier output as it was.
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(options.output.open("wb")) if options.output else None
        for batch in itertools.chain([first], batches):
            probabilities = np.asarray(model.predict_proba_many(batch.features()), np.float64)
            columns = predictions.to_columns(batch, probabilities, model.labels)
            if options.explain:
                columns |= predictions.to_reasons([*map(model.explain_one, batch.dicts())])
            if not options.target:
                del columns["label"]
            predictions.write(file or sys.stdout.buffer, columns, header=batch is first)
            scores.add(probabilities, model.labels, batch.y)
    if options.target:
        print(scores, file=sys.stderr)
