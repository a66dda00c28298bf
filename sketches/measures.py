"""How alike two vectors are, for many pairs at once. Higher always means more alike.

Distances and divergences are negated, so 0 is their best value. No result is infinite.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from querysim.sketches import kendall, rowwise
from querysim.sketches.rowwise import Doubles, Matrix, inner_products, on_non_zeros, sums

# Kullback-Leibler compares each side with the other, mixed with this share of itself.
SKEW = 0.01
# The Bhattacharyya coefficient given to vectors that share nothing.
LEAST_OVERLAP = 1e-9


@dataclass(frozen=True, eq=False)
class Layout:
    """What the columns of a matrix stand for, once the empty ones have been left out."""

    width: int  # Dimensions in one row of the sketch, stored or not.
    bands: NDArray[Any] | None = None  # For count-min: the sketch row that each column is in.


Bands = list[tuple[Matrix, Matrix]]


@dataclass(frozen=True)
class Measure:
    function: Callable[[Bands, int], Doubles]
    needs_non_negative: bool = False


def measure(name: str, left: Matrix, right: Matrix, layout: Layout) -> Doubles:
    """Compare row i of `left` with row i of `right`; both dense, or both `csr_array`.

    Sparse rows may be unsorted, but hold no column twice. NaN stands where a row is zero, or where
    the measure is undefined (a constant row's correlation).
    """
    if layout.bands is None or not len(layout.bands):
        bands = [(left, right)]
    else:
        columns = [np.flatnonzero(layout.bands == band) for band in np.unique(layout.bands)]
        bands = [(left[:, band], right[:, band]) for band in columns]
    with np.errstate(all="ignore"):
        scores = MEASURES[name].function(bands, layout.width)
    defined = (rowwise.peaks(left) > 0) & (rowwise.peaks(right) > 0) & np.isfinite(scores)
    # Adding 0 turns a negated zero distance into a plain one.
    return np.where(defined, scores + 0.0, np.nan)


def _cosine(bands: Bands, _: int) -> Doubles:
    """Count-min overestimates an inner product, so each of the three is the least over bands."""
    cross, left, right = np.min(
        [(inner_products(a, b), inner_products(a, a), inner_products(b, b)) for a, b in bands],
        axis=0,
    )
    lengths = np.sqrt(left * right)
    cosines: Doubles = np.divide(cross, lengths, out=np.zeros_like(cross), where=lengths > 0)
    return np.clip(cosines, -1, 1)


def _least_alike(
    function: Callable[[Matrix, Matrix, int], Doubles],
) -> Callable[[Bands, int], Doubles]:
    """Collisions make vectors look alike, so trust the band that tells them apart best."""

    def over_bands(bands: Bands, width: int) -> Doubles:
        scores = [function(rowwise.doubled(a), rowwise.doubled(b), width) for a, b in bands]
        return np.asarray(np.fmin.reduce(scores))

    return over_bands


def _pearson(a: Matrix, b: Matrix, width: int) -> Doubles:
    def spread(matrix: Matrix, total: Doubles) -> Doubles:
        squares = inner_products(matrix, matrix)
        centred = squares - total**2 / width
        # Rounding leaves a constant row with a trace of variance.
        return np.sqrt(np.where(centred > 1e-12 * squares, centred, np.nan))

    sum_a, sum_b = sums(a), sums(b)
    covariance = inner_products(a, b) - sum_a * sum_b / width
    return np.clip(covariance / (spread(a, sum_a) * spread(b, sum_b)), -1, 1)


def _manhattan(a: Matrix, b: Matrix, _: int) -> Doubles:
    return -sums(on_non_zeros(np.abs, a - b))


def _euclidean(a: Matrix, b: Matrix, _: int) -> Doubles:
    difference = a - b
    return -np.sqrt(inner_products(difference, difference))


def _cauchy(a: Matrix, b: Matrix, width: int) -> Doubles:
    """Manhattan distance from Cauchy projections: the geometric mean of the differences.

    Sparse index vectors leave some dimensions equal, and one zero would void the mean. It is
    taken over the others, and scaled by their share of the width.
    """
    difference = on_non_zeros(np.abs, a - b)
    differing = sums(on_non_zeros(np.sign, difference))
    mean = np.exp(sums(on_non_zeros(np.log, difference)) / np.maximum(differing, 1))
    return -mean * differing / width


def _distributions(matrix: Matrix) -> Matrix:
    return on_non_zeros(np.divide, matrix, sums(matrix))


def _hellinger(a: Matrix, b: Matrix, width: int) -> Doubles:
    root_a, root_b = (on_non_zeros(np.sqrt, _distributions(side)) for side in (a, b))
    return _euclidean(root_a, root_b, width) / 2**0.5


def _bhattacharyya(a: Matrix, b: Matrix, _: int) -> Doubles:
    overlap = sums(on_non_zeros(np.sqrt, a * b)) / np.sqrt(sums(a) * sums(b))
    return np.log(np.clip(overlap, LEAST_OVERLAP, 1))


def _kullback_leibler(a: Matrix, b: Matrix, _: int) -> Doubles:
    """The mean of KL(p || SKEW p + (1 - SKEW) q) in both directions, at most -ln(SKEW).

    The plain divergence is infinite as soon as one word has a context that the other lacks.
    """

    def skewed(p: Matrix, q: Matrix) -> Doubles:
        odds = q * on_non_zeros(lambda cells: (1 - SKEW) / SKEW / cells, p)
        return np.asarray(-np.log(SKEW) - inner_products(p, on_non_zeros(np.log1p, odds)))

    p, q = _distributions(a), _distributions(b)
    return np.minimum(-(skewed(p, q) + skewed(q, p)) / 2, 0)


MEASURES = {
    "cosine": Measure(_cosine),
    "pearson": Measure(_least_alike(_pearson)),
    "kendall": Measure(_least_alike(kendall.tau_b)),
    "manhattan": Measure(_least_alike(_manhattan)),
    "euclidean": Measure(_least_alike(_euclidean)),
    "cauchy": Measure(_least_alike(_cauchy)),
    "hellinger": Measure(_least_alike(_hellinger), needs_non_negative=True),
    "bhattacharyya": Measure(_least_alike(_bhattacharyya), needs_non_negative=True),
    "kullback-leibler": Measure(_least_alike(_kullback_leibler), needs_non_negative=True),
}
