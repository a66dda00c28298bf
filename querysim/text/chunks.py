"""Cut UTF-8 text into chunks and number the distinct ones, so that each is read only once."""

import numpy as np

from querysim.sketches.arrays import Array, Ints
from querysim.sketches.compiled import helper, kernel
from querysim.sketches.streams import BREAK, Stream

_U = np.uint64
_FNV_START, _FNV_PRIME = 0xCBF29CE484222325, 0x100000001B3


def split_chunks(data: Array, offsets: Array, letters: Array) -> tuple[Stream, Array, Ints]:
    """Split the texts `data[offsets[i]:offsets[i + 1]]`; give the chunks' bytes and offsets too.

    `letters` maps each byte to the one it stands for, or to 0 where it parts chunks.
    """
    size, texts = int(offsets[-1] - offsets[0]), len(offsets) - 1
    ids, starts = np.empty(size // 2 + 2 * texts + 1, np.int32), np.empty(texts + 1, np.int64)
    spelt, ends = np.empty(size, np.uint8), np.zeros(len(ids), np.int64)
    count = _split(data, offsets.astype(np.int64), letters, ids, starts, spelt, ends)
    return Stream(ids[: starts[-1] + 1], starts), spelt[: ends[count]], ends[: count + 1]


@helper
def _slot(table: Array, key: np.uint64) -> np.uint64:
    mask = _U(len(table) - 1)
    slot = ((key * _U(0x9E3779B97F4A7C15)) >> _U(32)) & mask
    while table[slot, 0] != key and table[slot, 0] != 0:
        slot = (slot + _U(1)) & mask
    return slot


@helper
def _grown(table: Array, needed: int) -> Array:
    size = len(table)
    while size < 2 * needed:
        size *= 2
    larger = np.zeros((2 * size, 2), np.uint64)
    for old in range(len(table)):
        if table[old, 0]:
            slot = _slot(larger, table[old, 0])
            larger[slot, 0], larger[slot, 1] = table[old, 0], table[old, 1]
    return larger


@helper
def _hash_chunks(text: Array, letters: Array, keys: Array, stops: Array) -> int:
    """Note each chunk's hash and end. No branch depends on the text, so none is mispredicted."""
    found, inside, key = 0, False, _U(_FNV_START)
    for at in range(len(text)):
        letter = letters[text[at]]
        keys[_U(found)], stops[_U(found)] = key, at
        found += inside & (letter == 0)
        inside = letter != 0
        key = (key ^ _U(letter)) * _U(_FNV_PRIME) if inside else _U(_FNV_START)
    keys[found], stops[found] = key, len(text)
    return found + inside


@kernel
def _split(
    data: Array,
    offsets: Array,
    letters: Array,
    ids: Array,
    starts: Array,
    spelt: Array,
    ends: Array,
) -> int:
    longest = 0
    for row in range(len(offsets) - 1):
        longest = max(longest, offsets[row + 1] - offsets[row])
    keys, stops = np.empty(longest // 2 + 2, np.uint64), np.empty(longest // 2 + 2, np.int64)
    table, count, to = np.zeros((256, 2), np.uint64), 0, 0
    for row in range(len(offsets) - 1):
        text = data[offsets[row] : offsets[row + 1]]
        found = _hash_chunks(text, letters, keys, stops)
        if 2 * (count + found) > len(table):
            table = _grown(table, count + found)
        starts[row], ids[to] = to, BREAK
        to += 1
        for chunk in range(found):
            slot = _slot(table, keys[chunk])
            if table[slot, 0] == 0:
                first = last = stops[chunk]
                while first > 0 and letters[text[first - 1]]:
                    first -= 1
                for at in range(last - first):
                    spelt[ends[count] + at] = letters[text[first + at]]
                table[slot, 0], table[slot, 1] = keys[chunk], count
                ends[count + 1] = ends[count] + last - first
                count += 1
            ids[_U(to + chunk)] = table[slot, 1]
        to += found
    starts[-1], ids[to] = to, BREAK
    return count
