"""Slices, copies and joins of blocks, beside plain lists of rows."""

import numpy as np

from streamsel.rows import Block, SparseRows, copy_row
from streamsel.rows.sparse import ENTRY


def random_block(n_rows, width, seed):
    rng = np.random.default_rng(seed)
    starts = np.cumulative_sum(rng.integers(4, size=n_rows), include_initial=True)
    entries = np.zeros(starts[-1], ENTRY)
    entries["index"] = rng.integers(1000, size=len(entries))
    originals = [{"v": [i, seed]} for i in range(n_rows)]
    dense = rng.random((n_rows, width)), np.arange(n_rows), np.ones(n_rows)
    return Block(*dense, originals, SparseRows(starts, entries))


def listed(block):
    starts, entries = block.sparse
    indices = [entries["index"][starts[i] : starts[i + 1]].tolist() for i in range(len(block))]
    return list(zip(block.values[:, 0], block.labels, block.originals, indices))


def test_slices_copies_and_joins_hold_the_same_rows():
    one, other = random_block(9, 2, 0), random_block(5, 3, 1)
    part = one.slice(3, 8)
    assert listed(part) == listed(one)[3:8]
    assert listed(part.take(np.array([4, 0, 0]))) == [listed(one)[i] for i in (7, 3, 3)]
    joined = Block.concatenate([part, other])
    assert listed(joined) == listed(part) + listed(other)
    assert np.isnan(joined.values[:5, 2]).all()
    assert part.nbytes < one.nbytes


def test_a_copy_shares_nothing():
    block = random_block(3, 1, 0)
    taken = block.take(np.arange(3))
    block.originals[0]["v"][0] = block.values[:] = block.sparse.entries["index"] = 77
    assert listed(taken) == listed(random_block(3, 1, 0))


def test_a_copied_row_outlives_the_callers_buffers():
    x = {"v": np.zeros(2), "user": {"tags": ["a"], "seen": {"b"}}}
    kept = copy_row(x)
    x["v"][0] = 1
    x["user"]["tags"].clear()
    x["user"]["seen"].clear()
    assert kept["v"].tolist() == [0, 0] and kept["user"] == {"tags": ["a"], "seen": {"b"}}
