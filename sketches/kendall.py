"""Kendall's tau-b for many pairs of rows, in O(n log n) each for n stored cells."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from querysim.sketches import rowwise
from querysim.sketches.compiled import helper, kernel
from querysim.sketches.rowwise import Doubles, Matrix


def tau_b(left: Matrix, right: Matrix, width: int) -> Doubles:
    """Row against row. Each row has `width` dimensions, and those that are not stored are 0."""
    if rowwise.is_dense(left):
        starts = np.arange(len(left) + 1) * left.shape[1]
        x, y = left.ravel(), right.ravel()
    else:
        # As real and imaginary parts, both rows land on the union of their columns.
        both = left + right * 1j
        starts, x, y = both.indptr, both.data.real, both.data.imag
    x, y = (np.ascontiguousarray(values, np.float64) for values in (x, y))
    return _tau_b(starts.astype(np.int64), x, y, width)


@helper
def _ranks(values: Doubles) -> NDArray[np.int64]:
    """0 for the lowest value, 1 for the next; equal values share a rank."""
    order = np.argsort(values, kind="mergesort")
    ranks = np.zeros(len(values), np.int64)
    for i in range(1, len(order)):
        ranks[order[i]] = ranks[order[i - 1]] + (values[order[i]] != values[order[i - 1]])
    return ranks


@helper
def _untied_pairs(ranks: NDArray[np.int64], weights: Doubles) -> Any:
    return (weights.sum() ** 2 - (np.bincount(ranks, weights) ** 2).sum()) / 2


@helper
def _weight_below(tree: Doubles, rank: int) -> float:
    total = 0.0
    while rank > 0:
        total += tree[rank]
        rank -= rank & -rank
    return total


@kernel
def _tau_b(starts: NDArray[np.int64], x: Doubles, y: Doubles, width: int) -> Doubles:
    result = np.empty(len(starts) - 1)
    for row in range(len(result)):
        xs, ys = x[starts[row] : starts[row + 1]], y[starts[row] : starts[row + 1]]
        kept = (xs != 0) | (ys != 0)
        # One last point stands for every dimension that is zero on both sides.
        x_ranks, y_ranks = _ranks(np.append(xs[kept], 0.0)), _ranks(np.append(ys[kept], 0.0))
        size = len(x_ranks)
        weights = np.ones(size)
        weights[-1] = width - (size - 1)

        # Walk up x. A Fenwick tree holds the weight at each y of the points with a lower x.
        order = np.argsort(x_ranks, kind="mergesort")
        tree = np.zeros(size + 1)
        entered, passed, balance = 0, 0.0, 0.0
        for point in order:
            while x_ranks[order[entered]] < x_ranks[point]:
                node, weight = y_ranks[order[entered]] + 1, weights[order[entered]]
                while node <= size:
                    tree[node] += weight
                    node += node & -node
                passed += weight
                entered += 1
            concordant = _weight_below(tree, y_ranks[point])
            discordant = passed - _weight_below(tree, y_ranks[point] + 1)
            balance += weights[point] * (concordant - discordant)
        untied = _untied_pairs(x_ranks, weights) * _untied_pairs(y_ranks, weights)
        result[row] = balance / np.sqrt(untied)
    return result
