"""Texts as one stream of word numbers, and what is counted by walking it."""

from dataclasses import dataclass

import numpy as np

from querysim.sketches.arrays import Array, Ints, Keys, Mask, Ragged
from querysim.sketches.compiled import kernel
from querysim.sketches.hashing import scramble

# Stands before each text, after the last, and wherever a window must stop.
BREAK = -1
# In a `rewrite`: leave the word out, so that its neighbours close up.
DROP = -2
_U = np.uint64


@dataclass(frozen=True)
class Stream:
    """Text i is `ids[starts[i]:starts[i + 1]]`, and begins with a BREAK."""

    ids: Array
    starts: Ints

    def __len__(self) -> int:
        return len(self.starts) - 1

    def slice(self, first: int, last: int) -> "Stream":
        starts = self.starts[first : last + 1]
        return Stream(self.ids[starts[0] : starts[-1] + 1], starts - starts[0])

    def texts(self) -> Array:
        """The text that each position belongs to."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.starts))

    def words(self, texts: Mask) -> int:
        """How many words these `texts` have."""
        found = self.ids[:-1] >= 0
        return int(np.count_nonzero(found if texts.all() else found & texts[self.texts()]))

    def rewrite(self, numbers: Array) -> "Stream":
        """Replace each id by `numbers[id]`, which may be BREAK or DROP."""
        ids, starts = np.empty(len(self.ids), np.int32), np.empty_like(self.starts)
        _rewrite(self.ids, self.starts, np.append(numbers, BREAK).astype(np.int32), ids, starts)
        return Stream(ids[: starts[-1] + 1], starts)

    def expand(self, pieces: Ragged) -> "Stream":
        """Replace each id by its list in `pieces`."""
        firsts = np.concatenate([[0], pieces.starts + 1])
        numbers = np.concatenate([[BREAK], pieces.items]).astype(np.int32)
        return Stream(*_expand(self.ids, self.starts, firsts, numbers))

    def sets(self, words: int) -> "Stream":
        """Each text with no word twice, and no break within it."""
        ids, starts = np.empty(len(self.ids), np.int32), np.empty_like(self.starts)
        _sets(self.ids, self.starts, words, ids, starts)
        return Stream(ids[: starts[-1] + 1], starts)

    def fingerprints(self, keys: Keys) -> Keys:
        """A key for each text, from the keys of its words in order."""
        return scramble(_fingerprints(self.ids, self.starts, keys))

    def tally(self, values: Ints, groups: Array) -> Ints:
        """For each word, the sum of the rows of `values` of the texts that hold it.

        Of the words that share a number in `groups`, a text counts for its first only.
        """
        return _tally(self.ids, self.starts, np.ascontiguousarray(values), groups.astype(np.int32))

    def shared(self, other: "Stream", groups: Array) -> Mask:
        """For each position, whether the same text of `other` has a word of the same group."""
        return _shared(self.ids, self.starts, other.ids, other.starts, groups.astype(np.int32))


def group_positions(ids: Array, count: int) -> tuple[Ints, Array]:
    """A counting sort: id i stands at `positions[starts[i]:starts[i + 1]]`. Breaks are left out."""
    starts, positions = np.zeros(count + 2, np.int64), np.empty(len(ids), np.int32)
    _group(ids.astype(np.int32, copy=False), starts, positions)
    return starts[:-1], positions[: starts[-2]]


@kernel
def _rewrite(ids: Array, starts: Array, numbers: Array, out: Array, ends: Array) -> None:
    to = 0
    for text in range(len(starts) - 1):
        ends[text] = to
        for at in range(starts[text], starts[text + 1]):
            number = out[_U(to)] = numbers[ids[_U(at)]]
            to += number != DROP
    ends[-1], out[to] = to, BREAK


@kernel
def _expand(ids: Array, starts: Array, firsts: Array, numbers: Array) -> tuple[Array, Array]:
    size = 0
    for piece in ids:
        size += firsts[_U(piece + 2)] - firsts[_U(piece + 1)]
    out, ends, to = np.empty(size, np.int32), np.empty(len(starts), np.int64), 0
    for text in range(len(starts) - 1):
        ends[text] = to
        for at in range(starts[text], starts[text + 1]):
            first, last = firsts[_U(ids[_U(at)] + 1)], firsts[_U(ids[_U(at)] + 2)]
            while first < last:
                out[_U(to)] = numbers[_U(first)]
                first += 1
                to += 1
    ends[-1], out[to] = to, BREAK
    return out, ends


@kernel
def _sets(ids: Array, starts: Array, words: int, out: Array, ends: Array) -> None:
    seen, to = np.full(words, -1, np.int32), 0
    for text in range(len(starts) - 1):
        ends[text], out[to] = to, BREAK
        to += 1
        for at in range(starts[text], starts[text + 1]):
            word = ids[at]
            if word >= 0 and seen[word] != text:
                seen[word], out[to] = text, word
                to += 1
    ends[-1], out[to] = to, BREAK


@kernel
def _fingerprints(ids: Array, starts: Array, keys: Array) -> Array:
    out = np.zeros(len(starts) - 1, np.uint64)
    for text in range(len(out)):
        state = _U(0)
        for at in range(starts[text] + 1, starts[text + 1]):
            if ids[_U(at)] >= 0:
                state = (state ^ (state >> _U(29))) * _U(0x9E3779B97F4A7C15) + keys[_U(ids[_U(at)])]
        out[text] = state
    return out


@kernel
def _tally(ids: Array, starts: Array, values: Array, groups: Array) -> Array:
    sums = np.zeros((len(groups), values.shape[1]), np.int64)
    seen = np.full(len(groups), -1, np.int32)
    for text in range(len(starts) - 1):
        for at in range(starts[text] + 1, starts[text + 1]):
            word = ids[_U(at)]
            if word >= 0:
                group = _U(groups[_U(word)])
                fresh = -np.int64(seen[group] != text)
                seen[group] = text
                for column in range(values.shape[1]):
                    sums[_U(word), column] += values[text, column] & fresh
    return sums


@kernel
def _shared(ids: Array, starts: Array, others: Array, firsts: Array, groups: Array) -> Array:
    out, seen = np.zeros(len(ids), np.bool_), np.full(len(groups), -1, np.int32)
    for text in range(len(starts) - 1):
        for at in range(firsts[text], firsts[text + 1]):
            if others[at] >= 0:
                seen[groups[others[at]]] = text
        for at in range(starts[text], starts[text + 1]):
            out[at] = ids[at] >= 0 and seen[groups[ids[at]]] == text
    return out


@kernel
def _group(ids: Array, starts: Array, positions: Array) -> None:
    for word in ids:
        if word >= 0:
            starts[_U(word + 2)] += 1
    for word in range(2, len(starts)):
        starts[word] += starts[word - 1]
    for at in range(len(ids)):
        if ids[at] >= 0:
            positions[_U(starts[_U(ids[at] + 1)])] = at
            starts[_U(ids[at] + 1)] += 1
