"""The size of one key's state on Spark, and the time to write and read it. It needs no Spark."""

import timeit
from functools import partial

from benchmarks import datasets
from streamsel import Selector
from streamsel.integrations.spark_state import compress, decompress
from streamsel.saving import to_bytes


def main() -> None:
    [data] = datasets.load("paper17", datasets.parser(__doc__).parse_args().data, ["adult"])
    for n_rows in (100, 1000, 30_000):
        model = Selector()
        model.predict_then_learn_many(data.X[:n_rows], data.y[:n_rows])
        state = compress(model)
        write, read = (
            1000 * min(timeit.repeat(call, number=1, repeat=5))
            for call in (partial(compress, model), partial(decompress, state, False))
        )
        print(
            f"{n_rows:,} rows: {len(to_bytes(model)) / 1e6:.2f} MB, compressed "
            f"{len(state) / 1e6:.2f} MB; write {write:.0f} ms, read {read:.0f} ms"
        )


if __name__ == "__main__":
    main()
