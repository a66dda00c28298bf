"""Ridge regression from a sparse design to many targets at once, by conjugate gradients."""

import numpy as np

from querysim.sketches.arrays import Cells, Floats
from querysim.sketches.reduction import multiply
from querysim.sketches.threads import each, slices

# Targets are independent. A few at a time fit the processor's cache, and threads share them out.
_TARGETS_AT_ONCE = 64
_TOLERANCE = 1e-3
_MOST_ROUNDS = 100


def ridge(design: Cells, width: int, targets: Floats, penalty: float, threads: int = 1) -> Floats:
    """The W that minimises |X W - Y|^2 + `penalty` |W|^2.

    X is the `design`, which has `width` columns, and Y the `targets`, which have a row for each of
    its rows. The normal equations are solved with a diagonal preconditioner.
    """
    from scipy import sparse

    values = design.values.astype(np.float32)
    matrix = sparse.csr_array((values, design.columns, design.starts), (len(design), width))
    flipped = matrix.T.tocsr()
    gram = (flipped @ matrix + penalty * sparse.eye_array(width, dtype=np.float32)).tocsr()
    gram.sort_indices()
    normal, across = (
        Cells(it.indptr.astype(np.int64), it.indices, it.data) for it in (gram, flipped)
    )
    inverse = (1 / gram.diagonal()).astype(np.float32)[:, None]
    solution = np.zeros((width, targets.shape[1]), np.float32)

    def solve(part: slice) -> None:
        solution[:, part] = _solve(normal, inverse, multiply(across, targets[:, part]))

    each(solve, slices(targets.shape[1], _TARGETS_AT_ONCE), threads)
    return solution


def _solve(matrix: Cells, inverse: Floats, residual: Floats) -> Floats:
    """Conjugate gradients for each column of `residual`, which starts as the right-hand side."""

    def dots(left: Floats, right: Floats) -> Floats:
        return np.asarray(np.einsum("ij,ij->j", left, right) + np.float32(1e-30))

    solution, direction = np.zeros_like(residual), residual * inverse
    size = first = dots(residual, direction)
    for _ in range(_MOST_ROUNDS):
        if size.sum() <= _TOLERANCE**2 * first.sum() + 1e-20:
            break
        image = multiply(matrix, direction)
        step = size / dots(direction, image)
        solution += step * direction
        residual -= step * image
        np.multiply(residual, inverse, out=image)
        earlier, size = size, dots(residual, image)
        direction *= size / earlier
        direction += image
    return solution
