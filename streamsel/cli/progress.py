"""The progress bar of the commands that read a file."""

from collections.abc import Callable, Iterable, Iterator

from tqdm import tqdm

from streamsel.cli.reading import Batch


def with_progress(batches: Iterable[Batch], done: Callable[[float], float]) -> Iterator[Batch]:
    """Show a bar on a terminal. `done(rows)` is their share of all rows, or 0 if unknown."""
    with tqdm(unit=" rows", unit_scale=True, disable=None, leave=False, delay=0.5) as bar:
        for batch in batches:
            yield batch
            rows = bar.n + len(batch.y)
            bar.total = rows / share if (share := done(rows)) else None
            bar.update(len(batch.y))
