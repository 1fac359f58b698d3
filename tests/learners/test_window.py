"""The window beside a plain list of rows."""

import numpy as np
import pytest

from streamsel.learners.window import WINDOW_BYTES, Window, affordable_rows
from streamsel.rows import Block


@pytest.mark.parametrize("seed", range(10))
def test_a_window_holds_the_newest_rows_as_it_widens_and_shrinks(seed):
    rng = np.random.default_rng(seed)
    window, widths, width = Window(int(rng.integers(20, 70))), [], 1
    for _ in range(30):
        width += rng.integers(2)
        numbers = len(widths) + np.arange(rng.integers(1, rng.choice([4, 100])))
        values = np.outer(numbers, np.ones(width))
        window.append(Block(values, numbers, numbers + 0.5, [{"n": n} for n in numbers]), True)
        widths += [width] * len(numbers)
        if rng.random() < 0.1:
            window.shrink(window.capacity * 2 // 3 + 1)
        newest, block = range(len(widths))[-window.capacity :], window.to_block(width)
        expected = [[n] * widths[n] + [np.nan] * (width - widths[n]) for n in newest]
        np.testing.assert_array_equal(block.values, expected)
        assert block.values.flags.c_contiguous
        assert [*block.labels] == [*block.weights - 0.5] == [*newest]
        assert block.originals == [{"n": n} for n in newest]


def test_only_wide_rows_shorten_a_window():
    assert [affordable_rows(size, 256) for size in (100, 8192, 32_768)] == [100, 8192, 32_768]
    for width in (257, 768, 4096):
        assert WINDOW_BYTES / 2 < affordable_rows(8192, width) * width * 8 <= WINDOW_BYTES
