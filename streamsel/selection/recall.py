"""Recent predictions by a hash of their row, so that a label finds the answer that the user got.

Without it, a label that comes 100 rows late would be scored as if its row had been predicted just
now, and whatever follows the last few labels would seem far better than it is.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from streamsel.compiling import Floats, Reals, Records, inlined, lean_kernel
from streamsel.rows import Block
from streamsel.rows.sparse import SparseRows
from streamsel.saving import array, record, saved
from streamsel.selection.class_target import N_CONTEXT
from streamsel.selection.mixing import LATE, PROMPT, STALE, UNASKED, UNMATCHED, Fits, Served

# The table starts with so many slots, and grows while labels miss predictions that it had to
# drop, up to so many bytes. More finds the predictions of later labels.
FIRST_SLOTS, MOST_BYTES = 4, 1 << 20
# A prediction is stale if its model had less than this share of today's examples.
FRESH_SHARE = 2 / 3
# Labels count as late while this share of about the last LATENESS_MEMORY were.
LATE_SHARE, LATENESS_MEMORY = 0.05, 128
NOT_ASKED = -1

STATE = np.dtype(
    [(name, "i8") for name in ("n_predictions", "n_dropped", "n_missed", "last_slot")]
    + [("late_share", "f8")]
)
# `asked_at` counts examples and `number` predictions. A slot whose label came is NOT_ASKED.
SLOT = np.dtype([("key", "u8"), ("asked_at", "i8"), ("number", "i8")])
SERVED_ROW = np.dtype([("asked_at", "i8"), ("timing", "i8")])


class Features(NamedTuple):
    """What identifies the rows of a block."""

    values: Floats
    sparse: SparseRows

    @classmethod
    def of(cls, block: Block) -> Features:
        return cls(block.values, block.sparse_rows())


class Slots(NamedTuple):
    """A row's slot is its key modulo their number. `evidence` is as in `Served`."""

    states: Records
    heads: Records
    evidence: Reals


@saved(
    slots=record(
        Slots,
        states=array(STATE, 1),
        heads=array(SLOT, "slots"),
        evidence=array((np.float32, np.float64), "slots", None, None),
    )
)
class RecentPredictions:
    """Owns the table. A new prediction takes the place of any other in its slot."""

    def __init__(self, n_candidates: int, answer_type: type) -> None:
        self.slots = Slots(
            np.zeros(1, STATE), *_blank(FIRST_SLOTS, n_candidates + N_CONTEXT + 1, 0, answer_type)
        )

    def reshape(self, width: int) -> None:
        """Answers of another width are of no more use."""
        n_slots, n_lines, old_width = self.slots.evidence.shape
        if width != old_width:
            n_slots = min(n_slots, _most_slots(n_lines, width))
            self.slots = Slots(
                self.slots.states, *_blank(n_slots, n_lines, width, self.slots.evidence.dtype)
            )

    def review(self) -> None:
        """Grow if labels are missing their predictions for want of room."""
        states, heads, evidence = self.slots
        n_predictions, n_dropped, n_missed, *_ = states.item()
        if min(n_dropped, n_missed) < len(heads) // 2:
            return
        states["n_dropped"] = states["n_missed"] = 0
        _, n_lines, width = evidence.shape
        wanted = min(16 * len(heads), 2 << n_predictions.bit_length())
        if (n_slots := min(wanted, _most_slots(n_lines, width))) > len(heads):
            self.slots = Slots(states, *_blank(n_slots, n_lines, width, evidence.dtype))
            places = heads["key"] % n_slots
            self.slots.heads[places], self.slots.evidence[places] = heads, evidence

    def share_asked(self, block: Block) -> float:
        """About what share of these rows the user has predicted."""
        return _count_asked(Features.of(block), self.slots) / len(block)

    def last_evidence(self) -> Reals:
        """Valid until the next label or prediction."""
        evidence: Reals = self.slots.evidence[self.slots.states["last_slot"].item()]
        return evidence

    def new_served(self, n_rows: int) -> Served:
        rows = np.zeros(n_rows, SERVED_ROW)
        rows["asked_at"] = NOT_ASKED
        evidence = self.slots.evidence
        return Served(rows, np.empty((n_rows, *evidence.shape[1:]), evidence.dtype))


def _blank(n_slots: int, n_lines: int, width: int, dtype: DTypeLike) -> tuple[Records, Reals]:
    heads = np.zeros(n_slots, SLOT)
    heads["asked_at"] = NOT_ASKED
    return heads, np.zeros((n_slots, n_lines, width), dtype)


def _most_slots(n_lines: int, width: int) -> int:
    """A power of two."""
    affordable = MOST_BYTES // (SLOT.itemsize + 4 * n_lines * width)
    return max(1 << affordable.bit_length() >> 1, FIRST_SLOTS)


@lean_kernel
def remember(features: Features, answers: Floats, out: Floats, fits: Fits, slots: Slots) -> None:
    """Keep the predictions that the pool has just made."""
    n = len(answers)
    for i in range(len(out)):
        evidence = slots.evidence[_claim(slots, _key(features, i), fits.states[0].seen)]
        for c in range(out.shape[1]):
            for k in range(n):
                evidence[k, c] = answers[k, i, c]
            for k in range(n, n + N_CONTEXT):
                evidence[k, c] = fits.signals[k, c]
            evidence[-1, c] = out[i, c]


@lean_kernel
def recall(features: Features, served: Served, fits: Fits, slots: Slots, asked: bool) -> None:
    """Find the timing and evidence of the next labels. `asked`: each row is predicted first."""
    state = slots.states[0]
    for i in range(len(features.values)):
        row, seen = served.rows[i], fits.states[0].seen + i
        if row.asked_at != NOT_ASKED:
            row.timing = _timing(row.asked_at, seen, STALE)
            continue
        key = _key(features, i)
        slot = _claim(slots, key, seen) if asked else _slot(slots, key)
        head = slots.heads[slot]
        found = head.key == key and head.asked_at != NOT_ASKED
        late = found and head.asked_at != seen
        state.late_share += (late - state.late_share + 1e-30) / LATENESS_MEMORY
        if found:
            row.timing, head.asked_at = _timing(head.asked_at, seen, UNASKED), NOT_ASKED
            for k in range(served.evidence.shape[1] if row.timing == LATE else 0):
                for c in range(served.evidence.shape[2]):
                    served.evidence[i, k, c] = slots.evidence[slot, k, c]
        else:
            # Unless labels come late, it is prompt: a scaler in front changes a row in between.
            row.timing = UNMATCHED if state.late_share > LATE_SHARE else PROMPT
            state.n_missed += 1


@inlined
def _timing(asked_at: int, seen: int, if_stale: int) -> int:
    if asked_at == seen:
        return PROMPT
    return LATE if FRESH_SHARE * seen <= asked_at < seen else if_stale


@lean_kernel
def _count_asked(features: Features, slots: Slots) -> float:
    """Each row found stands for those of its age that were dropped."""
    count = 0.0
    for i in range(len(features.values)):
        key = _key(features, i)
        head = slots.heads[_slot(slots, key)]
        if head.key == key and head.asked_at != NOT_ASKED:
            count += math.exp(
                min((slots.states[0].n_predictions - head.number) / len(slots.heads), 4)
            )
    return count


@inlined
def _claim(slots: Slots, key: np.uint64, seen: int) -> int:
    state, slot = slots.states[0], _slot(slots, key)
    head = slots.heads[slot]
    state.n_dropped += head.asked_at != NOT_ASKED and head.key != key
    state.n_predictions += 1
    state.last_slot = slot
    head.key, head.asked_at, head.number = key, seen, state.n_predictions
    return slot


@inlined
def _slot(slots: Slots, key: np.uint64) -> int:
    return int(np.int64(key & np.uint64(len(slots.heads) - 1)))


@lean_kernel
def _key(features: Features, i: int) -> np.uint64:
    """A hash of a row's values, which columns that come later do not change."""
    key, row, sparse = np.uint64(0), features.values[i], features.sparse
    for j in range(len(row)):
        if not math.isnan(row[j]):
            key += _mix(np.float64(row[j] + 0.0).view(np.uint64) + np.uint64(j))
    for e in range(sparse.starts[i], sparse.starts[i + 1]):
        key += _mix(np.uint64(sparse.entries[e]["index"]))
    return _mix(key)


@inlined
def _mix(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return bits ^ (bits >> np.uint64(29))
