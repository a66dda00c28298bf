"""Moving vectors toward their nearest neighbours, and turning one space of vectors onto another."""

import numpy as np

from querysim.sketches.arrays import Array, Floats, Ints
from querysim.sketches.reduction import unit
from querysim.sketches.threads import slices

_SCORES_AT_ONCE = 1 << 22
# The pull toward no rotation, as a share of the mean singular value.
_STEADYING = 0.01


def smooth(
    vectors: Floats, pool: Floats, selves: Ints, neighbours: int, pull: float, power: int
) -> Floats:
    """Add to each unit row of `vectors` the mean of its nearest `neighbours` in `pool`, in place.

    A neighbour counts `pull` times its cosine to the `power`, so that a row with none near it
    stays as it is. `selves` are the rows' own places in the pool, if they have one. This is
    alpha-weighted query expansion (Radenović, Tolias and Chum 2018).
    """
    count = min(neighbours, len(pool))
    for part in slices(len(vectors), _SCORES_AT_ONCE // len(pool) + 1) if count else ():
        scores, own = vectors[part] @ pool.T, selves[part]
        inside = np.flatnonzero((own >= 0) & (own < len(pool)))
        scores[inside, own[inside]] = 0
        nearest = np.argpartition(scores, -count, axis=1)[:, -count:]
        weights = np.take_along_axis(scores, nearest, 1).clip(0) ** power
        vectors[part] += pull / neighbours * np.einsum("ij,ijk->ik", weights, pool[nearest])
    return unit(vectors)


def narrowing(sample: Floats, width: int) -> Array:
    """A matrix that takes rows like `sample` to `width` columns, and loses the least."""
    if sample.shape[1] <= width:
        return np.eye(sample.shape[1], width)
    directions = np.linalg.eigh(sample.T.astype(np.float64) @ sample)[1][:, ::-1][:, :width]
    # An eigenvector's sign is arbitrary; fixing it makes vectors equal on every machine.
    return np.asarray(directions * np.sign(directions[np.abs(directions).argmax(0), range(width)]))


def rotation(products: Array) -> Array:
    """The rotation that brings rows A nearest to rows B, given `products` = A.T @ B.

    This is the orthogonal Procrustes problem. A slight pull toward no rotation settles the
    directions that the rows leave open, which rounding would otherwise decide.
    """
    pull = _STEADYING * np.linalg.svd(products, compute_uv=False).mean() or 1
    left, _, right = np.linalg.svd(products + pull * np.eye(len(products)))
    return np.asarray(left @ right)
