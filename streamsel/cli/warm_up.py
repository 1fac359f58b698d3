"""`streamsel warm-up`: fill the cache of compiled kernels."""

from argparse import Namespace

from streamsel.compiling import cache
from streamsel.warming import warm_up


def main(options: Namespace) -> None:
    warm_up()
    print(f"The kernels are ready in {cache.folder()}")
