"""Run MOA's ensembles on the streams, for `benchmarks.streams` to pick up.

Use an environment of its own: pip install capymoa river pandas
"""

from functools import partial

from benchmarks import datasets, peers


def main() -> None:
    parser = datasets.parser(__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=peers.SEEDS)
    options = parser.parse_args()
    streams = sorted(datasets.load("streams", options.data), key=len)
    for seed in options.seeds:
        for name in peers.MOA:
            for data in streams:
                path = options.out / "peers" / f"{data.name} {name} {seed}.npz"
                run = peers.cached(path, partial(peers.run_moa, name, data, seed))
                print(f"{name} {data.name} seed {seed}: {run.hits.mean():.1%}", flush=True)


if __name__ == "__main__":
    main()
