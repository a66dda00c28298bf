"""Rows that a dump repeats, as a log does for every impression and a bot does without end.

The copies of a snippet, and those of a (query, snippet) pair, give all their weight to one of
them, where it can be capped. So copies equal one row of their summed weight. Copies are found by
their hashes: within a block here, and between blocks by shuffling each block's `Repeats`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querysim.errors import InputError
from querysim.sketches.arrays import Array, Ints, Keys, runs, sum_runs
from querysim.sketches.compiled import kernel
from querysim.sketches.hashing import scramble
from querysim.store.counts import in_order

# The columns that `mark` adds. Weights are in fixed point, and 0 in all copies but one.
SNIPPET_WEIGHT, PAIR_WEIGHT = "snippet_weight", "pair_weight"
# In one row of each query: the weights of its heaviest pair, and of its next or only one.
PEAK_WEIGHT, SECOND_WEIGHT = "peak_weight", "second_weight"
# Far above any cap, and low enough that sums stay within 64 bits.
_HEAVIEST = 1 << 36
_U = np.uint64


@dataclass(frozen=True)
class Repeats:
    """Two records for each row: at place 2 * row its snippet's, and at the next its pair's.

    A pair's group is its query. A snippet is a group of its own.
    """

    places: Ints
    groups: Keys
    keys: Keys
    weights: Ints
    peaks: Ints
    seconds: Ints

    @staticmethod
    def of(rows: pa.Table, scale: int) -> "Repeats":
        """The settled records of a block of `rows`, with weights in steps of 1 / `scale`."""
        weights = np.minimum(row_weights(rows, scale), _HEAVIEST)
        queries = _hashes(pc.utf8_lower(pc.utf8_trim_whitespace(rows["query"])))
        snippets = np.zeros(len(rows), _U)
        if "snippet" in rows.column_names:
            snippets = scramble(_hashes(rows["snippet"]))
            weights *= ~np.asarray(is_blank(rows["snippet"]))
        groups = np.column_stack([snippets, queries]).ravel()
        keys = np.column_stack([snippets, scramble(snippets + queries)]).ravel()
        every = Repeats(np.arange(len(keys)), groups, keys, *[weights.repeat(2)] * 3)
        settled = every.take(np.flatnonzero(every.weights)).settle()
        return settled.take(np.flatnonzero(settled.weights))

    @staticmethod
    def stack(parts: Sequence["Repeats"]) -> "Repeats":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Repeats(*map(np.concatenate, columns))

    @property
    def marks(self) -> Ints:
        return np.stack([self.weights, self.peaks, self.seconds])

    def take(self, at: Array | slice) -> "Repeats":
        return Repeats(*(column[at] for column in vars(self).values()))

    def sorted(self) -> "Repeats":
        """In order of group, and then of key."""
        return self.take(in_order(self.groups, self.keys))

    def settle(self) -> "Repeats":
        """Sorted, with each key's weight in its first record, and each group's peak in its."""
        own = self.sorted()
        weights, peaks, seconds = np.zeros((3, len(own.keys)), np.int64)
        if len(weights):
            copies, groups = runs(own.keys), runs(own.groups)
            weights[copies[:-1]] = np.minimum(sum_runs(own.weights, copies), _HEAVIEST)
            firsts, sizes = groups[:-1], np.diff(groups)
            peaks[firsts] = highest = np.maximum.reduceat(weights, firsts)
            lower = weights < highest.repeat(sizes)
            below = np.maximum.reduceat(weights * lower, firsts)
            tied = np.add.reduceat(~lower, firsts, dtype=np.int64) > 1
            seconds[firsts] = np.where(tied | (below == 0), highest, below)
        return Repeats(own.places, own.groups, own.keys, weights, peaks, seconds)

    def corrections(self) -> "Repeats":
        """Of records from several blocks, those that change when they are settled together."""
        before, after = self.take(self.places.argsort()), self.settle()
        after = after.take(after.places.argsort())
        changed = (before.marks != after.marks).any(axis=0)
        return after.take(np.flatnonzero(changed))


def mark(rows: pa.Table, scale: int, corrections: Sequence[Repeats] = ()) -> pa.Table:
    """`rows` with the four columns of weights, in steps of 1 / `scale`.

    `corrections` tell of copies in other blocks.
    """
    marks = np.zeros((3, 2 * len(rows)), np.int64)
    for records in (Repeats.of(rows, scale), *corrections):
        marks[:, records.places] = records.marks
    names = SNIPPET_WEIGHT, PAIR_WEIGHT, PEAK_WEIGHT, SECOND_WEIGHT
    for name, column in zip(names, [marks[0, ::2], *marks[:, 1::2]], strict=True):
        rows = rows.append_column(name, pa.array(column))
    return rows


def row_weights(rows: pa.Table, scale: int) -> Ints:
    """The weight of each of the `rows`, as a whole number of steps of 1 / `scale`."""
    if "weight" not in rows.column_names:
        return np.full(len(rows), scale)
    # A row without a snippet may have no weight either.
    weights = rows["weight"].fill_null(0).to_numpy() * scale
    steps = np.rint(np.nan_to_num(weights))
    unfit = (steps > 2**50) | (np.abs(weights - steps) > 0.01 * weights)
    if unfit.any():
        raise InputError(
            f"the weight {weights[unfit][0] / scale:g} cannot be counted in steps of 1/{scale}. "
            "Build the model with another context.weight_scale."
        )
    return np.asarray(steps, np.int64)


def is_blank(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Whether each of the `texts` is empty, or only spaces."""
    return pc.or_(pc.equal(pc.binary_length(texts), 0), pc.ascii_is_space(texts))


def _hashes(texts: pa.ChunkedArray) -> Keys:
    found = [np.zeros(0, _U)]
    for chunk in filter(len, texts.cast(pa.large_string()).chunks):
        _, offsets, data = chunk.buffers()
        ends = np.frombuffer(offsets, np.int64, len(chunk) + 1, 8 * chunk.offset).copy()
        found.append(_hash(np.frombuffer(memoryview(data).toreadonly(), np.uint8), ends))
    return scramble(np.concatenate(found))


@kernel
def _hash(data: Array, offsets: Array) -> Array:
    """A hash of each text's bytes, read eight at a time."""
    out = np.empty(len(offsets) - 1, np.uint64)
    for text in range(len(out)):
        first, last = offsets[text], offsets[text + 1]
        tail, state = last - (last - first) % 8, _U(last - first)
        for eight in data[first:tail].view(np.uint64):
            state = (state ^ eight) * _U(0x9E3779B97F4A7C15)
            state ^= state >> _U(32)
        for at in range(tail, last):
            state = (state ^ _U(data[at])) * _U(0x100000001B3)
        out[text] = state
    return out
