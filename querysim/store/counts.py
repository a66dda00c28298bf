"""Counts: everything that is kept of the text. They add and subtract exactly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from querysim.sketches.arrays import Array, Keys, runs
from querysim.sketches.hashing import shard_bounds
from querysim.sketches.rows import Rows

# About what a row's keys, word and offsets take.
_ROW_BYTES = 64


@dataclass(frozen=True)
class Counts:
    """A row per written word or logged query in each view, in order of (`targets`, `forms`).

    `forms` are the words' own keys. `targets` are those of their stems, if targets are stemmed, so
    that the forms of one stem lie together, in one shard. A view that is not there is all zeros.
    `learn.views` says what each view holds.
    """

    targets: Keys
    forms: Keys
    words: pa.Array
    views: dict[str, Rows]
    # Names the settings that made them. Stored counts leave that to their manifest.
    recipe: str = ""

    def __len__(self) -> int:
        return len(self.forms)

    def __reduce__(self) -> tuple[Any, ...]:
        # An Arrow slice would pickle its whole parent; concatenating copies it out.
        words = pa.concat_arrays([self.words])
        return Counts, (self.targets, self.forms, words, self.views, self.recipe)

    @property
    def size(self) -> int:
        """Roughly the bytes that it takes."""
        return sum(len(rows.data) for rows in self.views.values()) + _ROW_BYTES * len(self)

    def slice(self, first: int, last: int) -> "Counts":
        views = {name: rows.slice(first, last) for name, rows in self.views.items()}
        return Counts(
            self.targets[first:last],
            self.forms[first:last],
            self.words[first:last],
            views,
            self.recipe,
        )

    def take(self, rows: Array) -> "Counts":
        views = {name: view.take(rows) for name, view in self.views.items()}
        return Counts(
            self.targets[rows], self.forms[rows], self.words.take(rows), views, self.recipe
        )

    def shards(self, count: int) -> Iterator["Counts"]:
        for first, last in pairwise(shard_bounds(self.targets, count).tolist()):
            yield self.slice(first, last)

    def pieces(self, size: int) -> Iterator["Counts"]:
        """Parts that add up to this, each of at most `size` bytes and one more row."""
        before = _ROW_BYTES * np.arange(len(self)) + sum(
            it.starts[:-1] for it in self.views.values()
        )
        for first, last in pairwise(runs(before // size).tolist() if len(self) else [0, 0]):
            yield self.slice(first, last)

    def view(self, name: str, width: int) -> Rows:
        """The view of this name, or zeros of this `width`."""
        return self.views[name] if name in self.views else Rows.empty(len(self), width)

    def in_use(self) -> "Counts":
        """Without the rows that have no count left, so that a forgotten word leaves no trace."""
        used = sum((rows.sizes for rows in self.views.values()), np.zeros(len(self), np.int64)) > 0
        if used.all():
            return self
        # The rows that go are empty, so the packed bytes stay as they are.
        edges = np.append(used, True)
        views = {name: replace(it, starts=it.starts[edges]) for name, it in self.views.items()}
        words = self.words.filter(used)
        return Counts(self.targets[used], self.forms[used], words, views, self.recipe)


def merge(added: Sequence[Counts], removed: Sequence[Counts] = ()) -> Counts:
    """The sum of `added` less the sum of `removed`. No argument is changed."""
    parts = [*added, *removed]
    if len(added) == len(parts) == 1:
        return parts[0]
    if len({part.recipe for part in parts}) > 1:
        raise ValueError("counts made with different settings cannot be merged")
    targets = np.concatenate([part.targets for part in parts])
    forms = np.concatenate([part.forms for part in parts])
    order = in_order(targets, forms)
    groups = runs(forms[order])
    signs = np.where(np.arange(len(forms)) < sum(map(len, added)), 1, -1)
    widths = {name: rows.width for part in parts for name, rows in part.views.items()}
    views = {
        name: Rows.stack([part.view(name, width) for part in parts]).add(order, groups, signs)
        for name, width in sorted(widths.items())
    }
    firsts = order[groups[:-1]]
    words = pa.concat_arrays([part.words for part in parts]).take(firsts)
    return Counts(targets[firsts], forms[firsts], words, views, parts[0].recipe).in_use()


def in_order(targets: Keys, forms: Keys) -> Array:
    """`lexsort((forms, targets))`, by numpy's vectorised sort, which is several times faster."""
    by_form = np.argsort(forms)
    by_target = np.argsort(targets)
    form_ranks, target_ranks = np.empty((2, len(forms)), np.int64)
    form_ranks[by_form] = np.arange(len(forms))
    edges = runs(targets[by_target])
    target_ranks[by_target] = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    return np.take(by_form, np.sort(target_ranks << 32 | form_ranks) & 0xFFFFFFFF)
