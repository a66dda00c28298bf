"""Array types, and the sparse matrix that the kernels pass around."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Ints = NDArray[np.int64]
Keys = NDArray[np.uint64]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Ragged:
    """A list of lists of numbers: list i is `items[starts[i]:starts[i + 1]]`."""

    starts: Ints
    items: Array

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> Ints:
        return np.asarray(self.starts[1:] - self.starts[:-1])

    def owners(self) -> Ints:
        """The list that each item is in."""
        return np.arange(len(self)).repeat(self.lengths)

    def where(self, keep: Mask) -> "Ragged":
        """The same lists, with only the items that `keep` marks."""
        kept = np.flatnonzero(keep)
        return Ragged(np.searchsorted(kept, self.starts), self.items[kept])

    def take(self, lists: Array) -> "Ragged":
        """The lists with these numbers."""
        lengths = self.starts[1:][lists] - self.starts[:-1][lists]
        return Ragged(starts_of(lengths), self.items[ranges(self.starts[:-1][lists], lengths)])

    def expand(self, pieces: "Ragged") -> "Ragged":
        """Each item replaced by its list in `pieces`."""
        found = pieces.take(self.items)
        return Ragged(found.starts[self.starts], found.items)


@dataclass(frozen=True)
class Cells:
    """Sparse rows: row i has `values` at `columns`, both over `starts[i]:starts[i + 1]`.

    Unlike a scipy matrix it has no width, because an exact count's columns are 62-bit hashes.
    """

    starts: Ints
    columns: Array
    values: Array

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> Ints:
        return np.asarray(self.starts[1:] - self.starts[:-1])

    def sums(self) -> Array:
        return sum_runs(self.values, self.starts)

    def where(self, keep: Mask) -> "Cells":
        if keep.all():
            return self
        kept = np.flatnonzero(keep)
        return Cells(np.searchsorted(kept, self.starts), self.columns[kept], self.values[kept])

    def take(self, rows: Array) -> "Cells":
        lengths = self.lengths[rows]
        cells = ranges(self.starts[rows], lengths)
        return Cells(starts_of(lengths), self.columns[cells], self.values[cells])

    @staticmethod
    def stack(parts: "list[Cells]") -> "Cells":
        return Cells(
            starts_of(np.concatenate([part.lengths for part in parts])),
            np.concatenate([part.columns for part in parts]),
            np.concatenate([part.values for part in parts]),
        )


def starts_of(lengths: Array) -> Ints:
    """Where each run starts, and then where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=starts[1:])
    return starts


def runs(values: Array) -> Ints:
    """The starts of the runs of equal values, and the end of the last."""
    edges = np.ones(len(values) + 1, np.bool_)
    edges[1:-1] = values[1:] != values[:-1]
    return edges.nonzero()[0]


def ranges(firsts: Array, lengths: Array) -> Ints:
    """`arange(first, first + length)` for each pair, end to end."""
    starts = starts_of(lengths)
    return np.asarray((firsts - starts[:-1]).repeat(lengths) + np.arange(starts[-1]))


def sum_runs(values: Array, starts: Ints) -> Array:
    """The sum of each run along the first axis; zero for an empty one."""
    sums = np.zeros((len(starts) - 1, *values.shape[1:]), values.dtype)
    filled = starts[1:] > starts[:-1]
    if filled.any():
        sums[filled] = np.add.reduceat(values, starts[:-1][filled])
    return sums


def find(ordered: Array, wanted: Array) -> Ints:
    """The position of each wanted value in a sorted array, or -1."""
    if not len(ordered):
        return np.full(np.shape(wanted), -1)
    at = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    return np.where(ordered[at] == wanted, at, -1)
