"""Hashes of the parts of words, and the vector that a word has by its spelling alone."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from querysim.sketches.arrays import Array, Floats, Ints, Keys
from querysim.sketches.hashing import below, scramble, signs
from querysim.sketches.reduction import unit
from querysim.sketches.threads import slices

_LONGEST = 64
_BASE = 0x9E3779B97F4A7C15
_POWERS, _INVERSES = (
    np.array([pow(_BASE, sign * power, 2**64) for power in range(_LONGEST + 1)], np.uint64)
    for sign in (1, -1)
)
_GRAM_SIZES = (3, 4, 5)
_IDENTITY_CELLS = 12
# Few enough that all their parts stay in the processor's cache.
_WORDS_AT_ONCE = 1024
# A word with this much support is half meaning and half spelling.
_HALF_MEANING = 1
# "14" and "15", or "c++" and "c#", keep the same company, but people mean one of them only.
_LABEL_SPELLING = 0.5


class Letters:
    """Words of one length. A polynomial hash gives any part's key from two running sums."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = words
        self.codes = np.frombuffer("".join(words).encode("utf-32-le"), "<u4").reshape(
            len(words), -1
        )
        self.length = self.codes.shape[1]
        self._sums = np.zeros((len(words), self.length + 1), np.uint64)
        np.add.accumulate(self.codes * _POWERS[: self.length], axis=1, out=self._sums[:, 1:])

    def parts(self, firsts: Array, lasts: Array) -> Keys:
        """Column i holds the key of `word[firsts[i]:lasts[i]]`."""
        return np.asarray((self._sums[:, lasts] - self._sums[:, firsts]) * _INVERSES[firsts])

    def variants(self) -> Keys:
        """The keys of each word with one letter left out, and of the word itself."""
        keys = self._sums.copy()
        keys[:, :-1] += (self._sums[:, -1:] - self._sums[:, 1:]) * _INVERSES[1]
        return keys


def by_length(words: Sequence[str]) -> Iterator[tuple[Array, Letters]]:
    """The places and letters of words of one length at a time. None may be empty or very long."""
    places = defaultdict(list)
    for at, word in enumerate(words):
        places[len(word)].append(at)
    for alike in places.values():
        for part in slices(len(alike), _WORDS_AT_ONCE):
            yield np.array(alike[part]), Letters([words[at] for at in alike[part]])


def add_spelling(meanings: Floats, words: Sequence[str], targets: Keys, support: Ints) -> Floats:
    """Mix in more of each word's spelling the less is known of it, in place."""
    shares = _HALF_MEANING / (_HALF_MEANING + support)
    shares = np.maximum(shares, _LABEL_SPELLING * np.fromiter(map(_is_label, words), np.bool_))
    meanings *= np.sqrt(1 - shares).astype(np.float32)[:, None]
    spell(words, targets, np.sqrt(shares), meanings)
    return unit(meanings)


def _is_label(word: str) -> bool:
    if word.isalpha():
        return len(word) == 1 and word.isascii()
    return word.endswith(("+", "#")) or any(map(str.isdigit, word))


def spell(words: Sequence[str], identities: Keys, lengths: Floats, vectors: Floats) -> None:
    """Add to each row a vector of about the given length. Two of those overlap as far as their
    words share character n-grams, or their identity."""
    width = vectors.shape[1]
    own = identities[:, None] + np.arange(_IDENTITY_CELLS, dtype=np.uint64)
    for places, letters in by_length([f"<{word[: _LONGEST - 2]}>" for word in words]):
        draws = scramble(np.hstack([own[places], letters.parts(*_grams(letters.length))]))
        cells = places[:, None] * width + below(draws, width)
        amounts = signs(draws) * lengths[places, None] / np.sqrt(draws.shape[1])
        np.add.at(vectors.reshape(-1, copy=False), cells.ravel(), amounts.astype("f4").ravel())


@functools.cache
def _grams(length: int) -> Array:
    return np.array([(at, at + n) for n in _GRAM_SIZES for at in range(length - n + 1)]).T
