"""Whether a word was seen in one, two or more *different* texts, from sums alone.

A copy of a snippet must not vouch for a private word, yet a set of snippets could not be
subtracted when a dump is forgotten. So each text adds the powers 0 to 4 of its hash, modulo a
prime. The rank of the Hankel matrix of those sums is the number of different hashes (Prony's
method). It is never too high, and too low about once in 10^8 words.
"""

import numpy as np

from querysim.sketches.arrays import Array, Ints, Keys, Mask
from querysim.sketches.compiled import helper, kernel
from querysim.sketches.streams import Stream

POWERS = 5
MOST = 3
_PRIME = 2**31 - 1
_U = np.uint64
_MIX = 0x9E3779B97F4A7C15


def powers(texts: Keys) -> Ints:
    """What each text adds to the words in it. The first column counts the texts."""
    table = np.ones((len(texts), POWERS), np.int64)
    hashes = (texts % np.uint64(_PRIME)).view(np.int64)
    for power in range(1, POWERS):
        table[:, power] = table[:, power - 1] * hashes % _PRIME
    return table


def distinct(sums: Ints) -> Ints:
    """The number of different texts behind each row of summed powers, up to MOST."""
    a, b, c, d, e = (sums % _PRIME).T
    two = _minor(a, c, b, b)
    three = _minor(e, two, d, _minor(a, d, b, c)) + c * _minor(b, d, c, c)
    return np.select([three % _PRIME != 0, two != 0, sums[:, 0] > 0], [3, 2, 1], 0)


def surroundings(texts: Stream, keys: Keys, counted: Mask) -> Ints:
    """For each word, the summed powers of what stands to its left, then of what stands right.

    A side is the hash of its three nearest words, whose hashes are `keys`. One that the end of the
    text cuts short adds nothing, so cutting a document into overlapping snippets makes no new
    surroundings. If both are cut short, the whole text stands for the left. Only the `counted`
    texts add, and only for the first time that a word is in them.
    """
    return _surroundings(texts.ids, texts.starts, keys, texts.fingerprints(keys), counted)


@helper
def _side(ids: Array, keys: Array, at: int, step: int) -> np.uint64:
    """The hash of the three words from `at` on in the direction of `step`; 0 if there are fewer."""
    state = _U(1)
    for _ in range(3):
        at += step
        if ids[_U(at)] < 0:
            return _U(0)
        state = (state + keys[_U(ids[_U(at)])]) * _U(_MIX)
    return state


@helper
def _add_powers(sums: Array, word: int, first: int, key: np.uint64) -> None:
    base, power = key >> _U(33), _U(1)
    for column in range(first, first + POWERS):
        sums[_U(word), _U(column)] += np.int64(power)
        power = power * base % _U(_PRIME)


@kernel
def _surroundings(ids: Array, starts: Array, keys: Array, wholes: Array, counted: Array) -> Array:
    sums, seen = np.zeros((len(keys), 2 * POWERS), np.int64), np.full(len(keys), -1, np.int32)
    for text in range(len(counted)):
        for at in range(starts[text] + 1, starts[text + 1] if counted[text] else 0):
            word = ids[_U(at)]
            if word >= 0 and seen[_U(word)] != text:
                seen[_U(word)] = text
                left, right = _side(ids, keys, at, -1), _side(ids, keys, at, 1)
                if left or not right:
                    _add_powers(sums, word, 0, left if left else wholes[text])
                if right:
                    _add_powers(sums, word, POWERS, right)
    return sums


def _minor(a: Array, b: Array, c: Array, d: Array) -> Array:
    return np.asarray((a * b - c * d) % _PRIME)
