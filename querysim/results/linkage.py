"""Average-linkage clustering of unit vectors, in time and memory near linear in their number.

Two groups join while the mean similarity over all their pairs is above a threshold, so one query
that resembles both cannot chain them together. That mean is the dot product of the groups' mean
vectors, so a group is just a vector and a size, and no table of all pairs is needed: each round
deals the groups into blocks of similar ones and links every block exactly.
"""

from collections.abc import Iterator

import numpy as np

from querysim.sketches.arrays import Floats, Ints
from querysim.sketches.compiled import kernel
from querysim.sketches.reduction import unit

BLOCK = 2048
_BRANCHES = 64
_SAMPLE_PER_BRANCH = 24
_CHUNK = 2048
_NEIGHBOURS, _PULL = 10, 0.2
# How far each round's threshold lies above the final one, as a share of the way to 1. Close
# pairs that one round's blocks kept apart get several chances before either settles for less.
_ROUNDS = (0.6, 0.4, 0.3, 0.2, 0.1, 0.05, 0.0, 0.0, 0.0)
# So low that any mean which includes it stays below zero. Infinity would give NaN.
_NEVER = -1e12
_NONE = np.zeros(0, np.int64)


def link(vectors: Floats, threshold: float, block: int = BLOCK, known: Ints = _NONE) -> Ints:
    """The first row of each row's group. Up to `block` rows, this is exact average linkage.

    That row of `vectors` ends up holding the group's mean; a copy would double the memory taken.
    `known` labels the leading rows with groups that they already have. Other rows may join those
    groups, but none of them is split or joined to another.
    """
    rng = np.random.default_rng(0)
    parent = np.arange(len(vectors))
    sizes = np.ones(len(vectors), np.float32)
    _, firsts, which = np.unique(known, return_index=True, return_inverse=True)
    parent[: len(known)] = firsts[which]
    _fold(vectors, sizes, np.arange(len(known)), firsts[which])
    for share in _ROUNDS:
        groups = np.flatnonzero(sizes)
        last = len(groups) <= block
        level = threshold if last else threshold + share * (1 - threshold)
        for rows in _blocks(vectors, groups, block, rng):
            means, weights = vectors[rows], sizes[rows]
            similarity, settled = means @ means.T, np.searchsorted(rows, len(known))
            similarity[:settled, :settled] = _NEVER
            into = _link_block(similarity, weights, level)
            _fold(vectors, sizes, rows, into)
            parent[rows] = rows[into]
        parent = parent[parent]
        if last:
            break
    return parent


def smooth(vectors: Floats, block: int = BLOCK) -> float:
    """Draw each row toward its nearest others, in place, the further the nearer they are.

    What a query shares with its neighbours then outweighs what it alone has, such as a brand name.
    Returns how dense the rows were: their mean similarity to their ten nearest.
    """
    total = 0.0
    for rows in _blocks(vectors, np.arange(len(vectors)), block, np.random.default_rng(1)):
        own = vectors[rows]
        pull = np.maximum(own @ own.T, 0)
        np.fill_diagonal(pull, 0)
        last = max(len(rows) - _NEIGHBOURS, 0)
        nearest = np.partition(pull, last, axis=1)[:, last:]
        total += float(nearest.sum())
        pull *= pull >= nearest[:, :1]
        vectors[rows] = unit(own + _PULL * (pull @ own))
    return total / _NEIGHBOURS / len(vectors)


def _blocks(vectors: Floats, rows: Ints, block: int, rng: np.random.Generator) -> Iterator[Ints]:
    """Deal `rows` into blocks of at most `block`, by k-means on a sample, recursively."""
    if len(rows) <= block:
        yield rows
        return
    branches = min(_BRANCHES, 2 * len(rows) // block + 1)
    sample = vectors[rng.choice(rows, branches * _SAMPLE_PER_BRANCH)]
    centres = sample[:branches]
    for _ in range(3):
        members = (sample @ centres.T).argmax(1) == np.arange(branches)[:, None]
        centres = unit(members.astype(np.float32) @ sample)
    chunks = np.array_split(rows, len(rows) // _CHUNK + 1)
    branch = np.concatenate([(vectors[chunk] @ centres.T).argmax(1) for chunk in chunks])
    if np.bincount(branch).max() > 0.9 * len(rows):
        # Too little progress. An even cut along one direction still keeps equal rows together.
        heights = np.concatenate([vectors[chunk] @ centres[0] for chunk in chunks])
        branch[np.argsort(heights, kind="stable")] = np.arange(len(rows)) * branches // len(rows)
    for number in np.unique(branch):
        yield from _blocks(vectors, rows[branch == number], block, rng)


@kernel
def _link_block(similarity: Floats, sizes: Floats, threshold: float) -> Ints:
    """The row that each row ends up in, by the nearest-neighbour chain. Overwrites its inputs."""
    count = len(sizes)
    into = np.arange(count)
    closed = np.zeros(count, np.float32)  # Minus infinity once a group can join nothing more.
    chain = np.empty(count, np.intp)
    depth = start = 0
    while start < count:
        if depth == 0:
            if closed[start] < 0:
                start += 1
                continue
            chain[0], depth = start, 1
        tip = chain[depth - 1]
        previous = chain[depth - 2] if depth > 1 else -1
        # A tie goes to the previous link, or the chain could run in a circle.
        nearest = previous
        best = similarity[tip, previous] if depth > 1 else np.float32(threshold)
        row = similarity[tip]
        row[tip] = -np.inf
        for other in range(count):
            if row[other] + closed[other] > best:
                nearest, best = other, row[other]
        if nearest < 0:
            closed[tip], depth = -np.inf, 0
        elif nearest != previous:
            chain[depth] = nearest
            depth += 1
        else:
            kept, gone = min(tip, previous), max(tip, previous)
            share = sizes[gone] / (sizes[kept] + sizes[gone])
            similarity[kept, kept] = similarity[gone, gone] = 0
            for other in range(count):
                if closed[other] == 0:
                    a, b = similarity[kept, other], similarity[gone, other]
                    # Rounding must not lift a mean above both parts: the chain relies on that.
                    mean = min(a + share * (b - a), max(a, b))
                    similarity[kept, other] = similarity[other, kept] = mean
            sizes[kept] += sizes[gone]
            into[gone], closed[gone] = kept, -np.inf
            depth -= 2
    for member in range(count):
        into[member] = into[into[member]]
    return into


@kernel
def _fold(means: Floats, sizes: Floats, rows: Ints, into: Ints) -> None:
    """Move each of `rows` into the running mean of the row it joined, and zero its size."""
    for member in range(len(rows)):
        gone, kept = rows[member], rows[into[member]]
        if gone != kept:
            share = sizes[gone] / (sizes[kept] + sizes[gone])
            for column in range(means.shape[1]):
                means[kept, column] += share * (means[gone, column] - means[kept, column])
            sizes[kept] += sizes[gone]
            sizes[gone] = 0
