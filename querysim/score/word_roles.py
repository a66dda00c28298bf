"""What a word's role in its query does to its vector and its weight."""

import functools

import numpy as np

from querysim.sketches.arrays import Array, Floats, Keys
from querysim.sketches.hashing import scramble, signs
from querysim.text.grammar import Role

# As shares of an unknown word's weight.
_STRESSED_WEIGHT, _ID_WEIGHT = 0.65, 0.15
_NEGATED_GAIN = 1.1
# The length of what "from" takes from a word's unit vector, and what "to" and "x" add to it.
_STEPS = np.zeros(len(Role), np.float32)
_STEPS[[Role.SOURCE, Role.GOAL, Role.BY]] = -0.4, 0.4, 0.5


def weigh_roles(weights: Floats, roles: Array, known: Array, unknown_weight: float) -> None:
    """Change the `weights` of words in place. An id that the model has learnt keeps its own."""
    weights[roles == Role.NEGATED.value] *= _NEGATED_GAIN
    weights[roles == Role.STRESSED.value] = _STRESSED_WEIGHT * unknown_weight
    weights[(roles == Role.ID.value) & ~known] = _ID_WEIGHT * unknown_weight


def turn_roles(vectors: Floats, roles: Array, targets: Keys) -> None:
    """Change the unit `vectors` of words in place.

    Negation is one fixed rotation, so "no sleeve" is as near to "no sleeves" as the two words are,
    and far from both. The ends of "A to B" move in opposite ways along a line of each word's own.
    """
    width = vectors.shape[1]
    if len(negated := (roles == Role.NEGATED.value).nonzero()[0]):
        order, flips = _rotation(width)
        vectors[negated] = vectors[negated][:, order] * flips
    if len(ends := _STEPS[roles].nonzero()[0]):
        lines = signs(scramble(targets[ends, None] + np.arange(width, dtype=np.uint64)))
        vectors[ends] += lines * _STEPS[roles[ends], None] / np.sqrt(width)


@functools.cache
def _rotation(width: int) -> tuple[Array, Floats]:
    """A shuffle of the dimensions, and a sign for each."""
    draws = scramble(np.arange(width))
    return draws.argsort(), signs(draws).astype(np.float32)
