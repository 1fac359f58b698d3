"""Numbers for each class, kept by the hash of a term or an id, in bounded memory."""

from typing import NamedTuple

import numpy as np

from streamsel.compiling import Indices, Integers, Records, Singles, inlined, lean_kernel
from streamsel.rows.block import grown
from streamsel.saving import BadState, array, record, saved

ABSENT = -1
# `rows` counts the rows that held the hash. `uses` does too, but is halved at each eviction.
KEY = np.dtype([("index", "u4"), ("rows", "f4"), ("uses", "f4")])
USED, LIMIT = range(2)
# A full table drops its least used hashes: one part in so many. Fewer parts pause less often.
EVICTED_PARTS = 4


class Slots(NamedTuple):
    """A table's arrays, as kernels take them.

    Attributes
    ----------
    places
        Open addressing, at most half full: the slot of each hash, or ABSENT.
    numbers
        Shape (slots, planes, at least the classes). They start at 0.
    counts
        The slots in use, and the most that may be.
    """

    places: Indices
    keys: Records
    numbers: Singles
    counts: Integers


@saved(
    most_bytes=int,
    slots=record(
        Slots,
        places=array(np.int32, None),
        keys=array(KEY, "slots"),
        numbers=array(np.float32, "slots", None, None),
        counts=array(np.int64, 2),
    ),
)
class HashTable:
    """It grows as hashes come, up to about `most_bytes`. No two hashes share a slot."""

    def __init__(self, n_planes: int, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        numbers = np.zeros((0, n_planes, 0), np.float32)
        places = np.full(1, ABSENT, np.int32)
        self.slots = Slots(places, np.zeros(0, KEY), numbers, np.zeros(2, np.int64))

    def _check_state(self) -> None:
        if len(self.slots.places).bit_count() != 1 or ABSENT not in self.slots.places:
            raise BadState("has a table in which a search would never end")

    def set_classes(self, n_classes: int) -> None:
        _, keys, numbers, counts = self.slots
        _, n_planes, width = numbers.shape
        if n_classes > width:
            width = grown(width, n_classes, parts=8)
            slot_bytes = KEY.itemsize + 3 * self.slots.places.itemsize + 4 * n_planes * width
            counts[LIMIT] = max(self.most_bytes // slot_bytes, 1024)
            self._rebuild(min(len(keys), int(counts[LIMIT])), width, int(counts[LIMIT]))

    def make_room(self) -> None:
        """Grow, or else evict. Call it until `has_room`."""
        room, limit = len(self.slots.keys), int(self.slots.counts[LIMIT])
        width = self.slots.numbers.shape[2]
        if room < limit:
            self._rebuild(min(max(2 * room, 64), limit), width, limit)
        else:
            self._rebuild(room, width, limit - limit // EVICTED_PARTS)

    def _rebuild(self, room: int, width: int, most_kept: int) -> None:
        _, old_keys, old_numbers, counts = self.slots
        n_kept = min(int(counts[USED]), most_kept)
        kept: slice | Integers = slice(n_kept)
        if n_kept < counts[USED]:
            # Among equals, the newest stay.
            kept = np.sort(np.argsort(old_keys["uses"][: counts[USED]], kind="stable")[-n_kept:])
            old_keys["uses"] /= 2
        keys, numbers = np.zeros(room, KEY), np.zeros((room, old_numbers.shape[1], width), "f4")
        keys[:n_kept], numbers[:n_kept, :, : old_numbers.shape[2]] = (
            old_keys[kept],
            old_numbers[kept],
        )
        places = np.full(1 << max(2 * room - 1, 0).bit_length(), ABSENT, np.int32)
        counts[USED] = n_kept
        _place_all(places, keys[:n_kept])
        self.slots = Slots(places, keys, numbers, counts)


@inlined
def has_room(slots: Slots, n_new: int) -> bool:
    """Whether a row with so many new hashes can be learned. A huge row gets what room there is."""
    wanted = min(n_new, slots.counts[LIMIT] // EVICTED_PARTS)
    return bool(slots.counts[USED] + wanted <= len(slots.keys))


@inlined
def find(slots: Slots, index: int) -> int:
    """The slot of a hash, or ABSENT."""
    return int(slots.places[_place_of(slots.places, slots.keys, index)])


@inlined
def claim(slots: Slots, index: int, slot: int) -> int:
    """Count a row for a hash that `find` put at `slot`. Return its slot, if it gets one."""
    if slot == ABSENT:
        place = _place_of(slots.places, slots.keys, index)
        if slots.places[place] == ABSENT and slots.counts[USED] < len(slots.keys):
            slots.places[place] = slots.counts[USED]
            slots.keys[slots.counts[USED]]["index"] = index
            slots.counts[USED] += 1
        slot = slots.places[place]
    if slot != ABSENT:
        slots.keys[slot]["rows"] += 1
        slots.keys[slot]["uses"] += 1
    return slot


@inlined
def _place_of(places: Indices, keys: Records, index: int) -> int:
    mask = len(places) - 1
    place = np.int64(index) & mask
    while places[place] != ABSENT and keys[places[place]]["index"] != index:
        place = place + 1 & mask
    return int(place)


@lean_kernel
def _place_all(places: Indices, keys: Records) -> None:
    for slot in range(len(keys)):
        places[_place_of(places, keys, keys[slot]["index"])] = slot
