"""What a whole log is about, which says little about how its queries differ.

On a site of JSON tools that is "json". In a bank's log it is also "card" and "transfer", each of
which runs through a dozen intents.
"""

import numpy as np

from querysim.sketches.arrays import Floats
from querysim.sketches.reduction import unit

# The mean of a few queries is just those queries: a log this long has half its theme taken out.
_DOUBT = 30
# No direction of a long log keeps more than this share of its variance.
_WIDEST = 0.05
_SAMPLE = 8192
_DIRECTIONS, _STEPS = 24, 6


def find_themes(vectors: Floats, count: int) -> Floats:
    """Directions, each scaled by the root of how much of it is to go. `count` rows are not zero.

    The first is the mean. The others are the principal components that are too strong.
    """
    mean = unit(vectors.sum(axis=0, keepdims=True)) * (0.9 * count / (count + _DOUBT)) ** 0.5
    sample = without(mean, vectors[:: len(vectors) // _SAMPLE + 1].copy())
    # Subspace iteration finds the leading components of vectors of any width in little time.
    basis = np.random.default_rng(0).standard_normal((sample.shape[1], _DIRECTIONS), np.float32)
    for _ in range(_STEPS):
        basis = np.linalg.qr(sample.T @ (sample @ basis))[0]
    _, sizes, turn = np.linalg.svd(sample @ basis, full_matrices=False)
    shares, limit = sizes**2 / len(sample), _WIDEST + _DOUBT / (count + 1)
    strong = shares > limit
    removed = 1 - np.sqrt(limit / shares[strong])
    return np.vstack((mean, np.sqrt(removed)[:, None] * (turn[strong] @ basis.T)), dtype=np.float32)


def without(themes: Floats, vectors: Floats) -> Floats:
    """Take the `themes` out of `vectors`, in place, and make those unit vectors again."""
    for rows in np.array_split(vectors, len(vectors) // 1024 + 1):
        rows -= rows @ themes[:1].T @ themes[:1]
        rows -= rows @ themes[1:].T @ themes[1:]
    return unit(vectors)
