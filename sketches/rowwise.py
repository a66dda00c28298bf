"""Row-by-row arithmetic that reads the same on a dense array and on a `csr_array`."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# An ndarray or a scipy csr_array. Naming the second would import scipy.
Matrix: TypeAlias = Any
Doubles: TypeAlias = NDArray[np.float64]


def is_dense(matrix: Matrix) -> bool:
    return isinstance(matrix, np.ndarray)


def on_non_zeros(function: Callable[..., Any], matrix: Matrix, *per_row: NDArray[Any]) -> Matrix:
    """`function(cells, *values of each cell's row)` wherever `matrix` is not zero."""
    with np.errstate(all="ignore"):
        if is_dense(matrix):
            cells = function(matrix, *(values[:, None] for values in per_row))
            return np.where(matrix != 0, cells, 0)
        lengths = np.diff(matrix.indptr)
        cells = function(matrix.data, *(np.repeat(values, lengths) for values in per_row))
    cells = np.where(matrix.data != 0, cells, 0)
    return type(matrix)((cells, matrix.indices, matrix.indptr), shape=matrix.shape)


def sums(matrix: Matrix) -> Doubles:
    return _reduce(np.add, matrix)


def peaks(matrix: Matrix) -> Doubles:
    """The largest magnitude in each row."""
    return _reduce(np.maximum, matrix, np.abs)


def inner_products(left: Matrix, right: Matrix) -> Doubles:
    if is_dense(left):
        return np.asarray(np.einsum("ij,ij->i", left, right, dtype=np.float64))
    if left is right:
        return _reduce(np.add, left, lambda cells: np.square(cells, dtype=np.float64))
    return sums(doubled(left) * doubled(right))


def doubled(matrix: Matrix) -> Matrix:
    """`matrix` in double precision."""
    if is_dense(matrix):
        return matrix.astype(np.float64, copy=False)
    # scipy's own astype would sort the indices first.
    cells = matrix.data.astype(np.float64, copy=False)
    return type(matrix)((cells, matrix.indices, matrix.indptr), shape=matrix.shape)


def stack(matrices: list[Matrix]) -> Matrix:
    if is_dense(matrices[0]):
        return np.vstack(matrices)
    from scipy import sparse

    return sparse.vstack(matrices, format="csr")


def _reduce(
    operation: np.ufunc, matrix: Matrix, prepare: Callable[[Any], Any] = np.asarray
) -> Doubles:
    if is_dense(matrix):
        return np.asarray(operation.reduce(prepare(matrix), axis=1, dtype=np.float64, initial=0))
    result = np.zeros(matrix.shape[0])
    filled = np.flatnonzero(np.diff(matrix.indptr))
    result[filled] = operation.reduceat(prepare(matrix.data), matrix.indptr[filled], dtype=float)
    return result
