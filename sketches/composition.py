"""A query's vector from the vectors of its words. Word order never matters."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from querysim.sketches import rowwise
from querysim.sketches.rowwise import Doubles, Matrix


@dataclass(frozen=True)
class Composition:
    function: Callable[[Matrix, Matrix], Matrix]
    needs_non_negative: bool = False


def compose(name: str, bags: Matrix, vectors: Matrix) -> Matrix:
    """(queries x words) weights and (words x columns) vectors -> (queries x columns), float32.

    `bags` is a `csr_array`. The result is dense or sparse as `vectors` is, and an empty query
    gets a zero row.
    """
    return COMPOSITIONS[name].function(bags, vectors).astype(np.float32, copy=False)


def _addition(bags: Matrix, vectors: Matrix) -> Matrix:
    return bags @ vectors


def _centroid(bags: Matrix, vectors: Matrix) -> Matrix:
    return _shares(bags) @ vectors


def _multiplication(bags: Matrix, vectors: Matrix) -> Matrix:
    """The pointwise product, scaled to the mean peak of its factors.

    The plain product of a long query underflows. Word weights would only scale a product, so
    they play no part.
    """

    def multiply(left: Matrix, right: Matrix) -> Matrix:
        product = left * right
        return rowwise.on_non_zeros(np.divide, product, rowwise.peaks(product))

    def product(words: NDArray[Any], _: Doubles) -> Matrix:
        result = functools.reduce(multiply, (rowwise.doubled(vectors[nth]) for nth in words.T))
        if words.shape[1] == 1:
            return result
        return rowwise.on_non_zeros(np.multiply, result, peaks[words].mean(axis=1))

    peaks = rowwise.peaks(vectors)
    return _by_length(product, bags, vectors)


def _geometric_mean(bags: Matrix, vectors: Matrix) -> Matrix:
    """Each word raised to its share of the weight. Only contexts that all words have survive."""

    def mean(words: NDArray[Any], shares: Doubles) -> Matrix:
        roots = (
            rowwise.on_non_zeros(np.power, rowwise.doubled(vectors[nth]), share)
            for nth, share in zip(words.T, shares.T, strict=True)
        )
        return functools.reduce(lambda left, right: left * right, roots)

    return _by_length(mean, _shares(bags), vectors)


def _shares(bags: Matrix) -> Matrix:
    return rowwise.on_non_zeros(np.divide, bags, rowwise.sums(bags))


def _by_length(
    fold: Callable[[NDArray[Any], Doubles], Matrix], bags: Matrix, vectors: Matrix
) -> Matrix:
    """Call `fold(words, weights)`, both (queries x length), once for each length of query."""
    lengths = np.diff(bags.indptr)
    parts = [bags[np.flatnonzero(lengths == 0)] @ vectors]
    for length in np.unique(lengths[lengths > 0]):
        cells = bags.indptr[:-1][lengths == length, None] + np.arange(length)
        parts.append(fold(bags.indices[cells], bags.data[cells]))
    return rowwise.stack(parts)[np.argsort(np.argsort(lengths, kind="stable"))]


COMPOSITIONS = {
    "addition": Composition(_addition),
    "centroid": Composition(_centroid),
    "multiplication": Composition(_multiplication),
    "geometric-mean": Composition(_geometric_mean, needs_non_negative=True),
}
