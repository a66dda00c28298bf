"""A flat map of a few hundred vectors, as circles that do not overlap."""

import numpy as np

from querysim.sketches.arrays import Array

_NEIGHBOURS = 5
_STEPS = 400
_FILL = 0.3  # The share of the map that circles cover.


def lay_out(vectors: Array, areas: Array, aspect: float) -> tuple[Array, Array]:
    """Centres (n, 2) and radii, with similar vectors close, on a map about `aspect` by 1.

    Each point is drawn to its nearest few and pushed from all others, as in t-SNE.
    """
    radii = np.sqrt(areas / areas.sum() * _FILL * aspect / np.pi)
    count = len(vectors)
    similarity = vectors @ vectors.T - 2 * np.eye(count)
    rank = np.argsort(np.argsort(-similarity, axis=1), axis=1)
    pull = np.where(rank < _NEIGHBOURS, np.maximum(similarity, 0.01) ** 2 / (1 + rank), 0)
    pull = (pull + pull.T) / (2 * pull.sum())
    # Points are complex numbers, which keeps every pairwise step two-dimensional.
    points = np.random.default_rng(0).normal(0, 0.01, (count, 2)) @ np.array([1, 1j])
    speed = np.zeros_like(points)
    for step in range(_STEPS):
        apart = points[:, None] - points
        near = 1 / (1 + np.abs(apart) ** 2)
        boost = 6 if step < _STEPS // 4 else 1.5
        force = (near / near.sum() - boost * pull) * near
        speed = 0.8 * speed + count / 8 * (force * apart).sum(1)
        points += speed
    points = _spread(points.real) * aspect + 1j * _spread(points.imag)
    for _ in range(_STEPS):
        apart = points[:, None] - points
        distance = np.abs(apart) + np.eye(count)
        overlap = np.maximum(1.1 * (radii[:, None] + radii) - distance, 0)
        if overlap.max() < 0.05 * radii.min():
            break
        points += (0.5 * overlap / distance * apart).sum(1)
    return np.column_stack((points.real, points.imag)), radii


def _spread(values: Array) -> Array:
    """Values from 0 to 1, halfway to evenly spaced, so that an outlier cannot squash the rest."""
    ranks = np.argsort(np.argsort(values)) / len(values)
    scaled = (values - values.min()) / (np.ptp(values) or 1)
    return np.asarray((ranks + scaled) / 2)
