"""What an unknown word may have been meant as: another word, mistyped, or several run together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from math import inf
from typing import Any

import numpy as np
import pyarrow as pa

from querysim.sketches.arrays import Array, Floats, Ints, Keys, find, ranges
from querysim.sketches.threads import each
from querysim.text.slips import sound
from querysim.text.spelling import Letters, by_length
from querysim.text.usage import Usage

# A speller goes to every worker that scores, so it holds only the commonest words.
MOST_WORDS = 1 << 16
LONGEST = 32
_SHORTEST = 4
# Shorter sounds are so few that each is a letter away from most of the others.
_SHORTEST_LOOSE_SOUND = 5
_AMPLE_WORDS = 20_000
# Threads take longer to start than this many words take to read.
_FEW = 256

# Costs are negative log probabilities. A listed word's comes from its frequency.
_EDIT = 5.0
_STOP_WORD = 7.0
_NUMBER = 9.0
# By length: nearly any two or three letters are some word, so they prove little.
_SHORT_PIECE = {1: 30.0, 2: 6.0, 3: 3.0}
_UNLISTED, _UNLISTED_LETTER = 10.0, 2.2

Guess = tuple[str, ...]
_Reading = tuple[float, Guess]  # Its cost comes first.


@dataclass(frozen=True)
class Speller:
    """Words with their costs, in order of their `keys`, and an index from each one's `variants`
    to its place.

    The index is SymSpell's: two words are near if leaving a letter out of one or both makes them
    equal. This class corrects a word by itself and by fixed rules. A `ContextSpeller` does better.
    """

    words: Sequence[str]
    keys: Keys
    costs: Floats
    variants: Keys
    owners: Array

    @staticmethod
    def of(
        words: Sequence[str], snippets: Ints, stop_words: Sequence[str], sounds: bool = False
    ) -> "Speller":
        """Index `words`, each held by so many `snippets`, and perhaps their `sounds`."""
        costs = dict(zip(words, np.log(snippets.sum() / snippets).tolist(), strict=True))
        costs = {word: cost + _SHORT_PIECE.get(len(word), 0) for word, cost in costs.items()}
        costs |= {word: _STOP_WORD for word in stop_words if len(word) > 1}
        listed = [word for word in costs if len(word) <= LONGEST]
        keys, variants, owners = _index(listed, sounds)
        by_key, by_variant = keys.argsort(), variants.argsort(kind="stable")
        new_places = by_key.argsort().astype(np.int32)
        return Speller(
            [listed[at] for at in by_key.tolist()],
            keys[by_key],
            np.array([costs[word] for word in listed], np.float32)[by_key],
            variants[by_variant],
            new_places[owners[by_variant]],
        )

    @staticmethod
    def from_arrays(arrays: Sequence[pa.Array]) -> "Speller":
        """The speller whose `arrays` these are."""
        parts: list[Any] = [
            np.from_dlpack(it) if pa.types.is_primitive(it.type) else it for it in arrays
        ]
        words, keys, costs, variants, owners, *usage = parts
        index = words.to_pylist(), keys, costs, variants, owners
        return ContextSpeller(*index, Usage(*usage)) if usage else Speller(*index)

    def arrays(self) -> dict[str, Any]:
        """All that is stored of it, by name."""
        return _values(self, Speller)

    @cached_property
    def places(self) -> dict[str, int]:
        """Where each word is in `words`."""
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def rarities(self) -> Floats:
        """`costs`, without what a word pays for being a short piece."""
        extra = np.array([_SHORT_PIECE.get(len(word), 0) for word in self.words], np.float32)
        return np.where(self.costs == _STOP_WORD, self.costs, self.costs - extra)

    def written(self, word: str) -> str:
        """A word of a guess, as people write it."""
        return word

    @property
    def is_ample(self) -> bool:
        """Whether a word that is not listed is more likely a slip than a real word."""
        return len(self.words) >= _AMPLE_WORDS

    def guess(self, words: Sequence[str], threads: int = 1) -> list[Guess]:
        """The likeliest reading of each word, or nothing if that is the word as it stands."""
        asked = [
            word
            for word in (words if self.words else ())
            if _SHORTEST <= len(word) <= LONGEST and word not in self.places
        ]
        best: dict[str, _Reading] = {}
        groups = [letters for _, letters in by_length(asked)]
        for found in each(self._best, groups, threads if len(asked) > _FEW else 1):
            best |= found
        return [best[word][1] if word in best else () for word in words]

    def near(self, typed: Sequence[str], sounds: bool = False) -> tuple[Ints, Array]:
        """Pairs of a place in `typed` and that of a near word in `words`, with repeats.

        `sounds` also finds words that sound alike, if their sounds were indexed.
        """
        askers, variants = _variants(typed, sounds, not self.is_ample)
        firsts = self.variants.searchsorted(variants)
        lengths = self.variants.searchsorted(variants, "right") - firsts
        return askers.repeat(lengths), self.owners[ranges(firsts, lengths)]

    def _best(self, letters: Letters) -> dict[str, _Reading]:
        best = {letters.words[at]: reading for at, reading in self.splits(letters)}
        for word, reading in self._corrections(letters):
            best[word] = min(reading, best.get(word, reading))
        return best

    def _corrections(self, letters: Letters) -> Iterator[tuple[str, _Reading]]:
        askers, owners = self.near(letters.words)
        if not len(askers):
            return
        from rapidfuzz.distance import OSA

        slack, costs = self.is_ample, self.costs[owners].tolist()
        for at, owner, cost in zip(askers.tolist(), owners.tolist(), costs, strict=True):
            word, meant = letters.words[at], self.words[owner]
            # One wrong digit is another product, not a slip.
            if word.isalpha() and meant.isalpha():
                edits = OSA.distance(word, meant)
                if len(word) + slack >= _length_needed(word, meant, edits):
                    yield word, (cost + _EDIT * edits, (meant,))

    def splits(self, letters: Letters) -> Iterator[tuple[int, _Reading]]:
        """The place, cost and pieces of each word that is cheapest in pieces, by Viterbi."""
        size, prices = letters.length, self._prices(letters)
        lowest = prices[0].copy()  # The cost of each word up to each place.
        for first in range(1, size):
            np.minimum(lowest, lowest[first] + prices[first], out=lowest)
        if not len(split := (lowest[size] < prices[0, size]).nonzero()[0]):
            return
        lowest[0] = 0
        # Where the last piece starts, on the cheapest way to each place.
        steps = (lowest[:size, None, split] + prices[:, :, split]).argmin(axis=0).T.tolist()
        for at, cost, back in zip(split.tolist(), lowest[size, split].tolist(), steps, strict=True):
            word, last, pieces = letters.words[at], size, []
            while last:
                pieces.append(word[back[last] : last])
                last = back[last]
            yield at, (cost, tuple(reversed(pieces)))

    def _prices(self, letters: Letters) -> Array:
        """At `[first, last, i]`, the cost of `words[i][first:last]` as a piece."""
        firsts, lasts, unlisted = _spans(letters.length)
        at = find(self.keys, letters.parts(firsts, lasts))
        costs = np.where(at >= 0, self.costs[at], unlisted)
        if (digits := np.strings.isdecimal(letters.codes.view("<U1"))).any():
            # A number is a piece whether it is listed or not, and is never cut.
            digits = np.pad(digits, ((0, 0), (1, 1)))
            so_far = digits.cumsum(axis=1)
            costs[so_far[:, lasts] - so_far[:, firsts] == lasts - firsts] = _NUMBER
            costs[digits[:, lasts] & digits[:, lasts + 1]] = inf
        prices = np.full((letters.length, letters.length + 1, len(costs)), inf)
        prices[firsts, lasts] = costs.T
        return prices


@dataclass(frozen=True)
class ContextSpeller(Speller):
    """A speller of folded words that also indexes their sounds, and knows their `usage`.

    `readings.py` weighs its candidates, with the help of the query's other words.
    """

    usage: Usage

    def arrays(self) -> dict[str, Any]:
        return super().arrays() | _values(self.usage, Usage)

    def written(self, word: str) -> str:
        return str(self.usage.written[self.places[word]].as_py()) if word in self.places else word


def _values(value: object, kind: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(kind)}


def _index(words: Sequence[str], sounds: bool) -> tuple[Keys, Keys, Ints]:
    """Each word's own key, the keys of all their variants, and which word each is from."""
    keys = np.zeros(len(words), np.uint64)
    variants, owners = [np.zeros(0, np.uint64)], [np.zeros(0, np.int64)]
    for places, letters in by_length(words):
        keys[places] = letters.variants()[:, -1]
        own, spellings = _variants(letters.words, sounds, len(words) < _AMPLE_WORDS)
        variants.append(spellings)
        owners.append(places[own])
    return keys, np.concatenate(variants), np.concatenate(owners)


def _variants(words: Sequence[str], sounds: bool, loose: bool) -> tuple[Ints, Keys]:
    """Pairs of a word's place and a key that it is indexed under.

    With `sounds` one key is the word's sound, and if `loose` so are that sound's variants.
    """
    # The mark keeps sounds apart from words.
    heard = [f"\1{sound(word)}" for word in words] if sounds else []
    kinds = [len(word) for word in words] + [LONGEST + (len(it) if loose else 1) for it in heard]
    # Zeros at the end leave a key as it is, so the last variant is always the whole.
    width = max(map(len, words)) + 2
    keys = Letters([text.ljust(width, "\0") for text in (*words, *heard)]).variants()
    wanted = _wanted(width).take(kinds, axis=0)
    return wanted.nonzero()[0] % len(words), keys[wanted]


@cache
def _wanted(width: int) -> Array:
    """Which variants are indexed: a row for each length of a word, then for each of a sound."""
    places, sizes = np.arange(width + 1), np.arange(LONGEST + 1)[:, None]
    # A sound keeps its mark and its first letter.
    loose = (places > 1) & (places <= sizes) & (sizes >= _SHORTEST_LOOSE_SOUND)
    return np.asarray(np.vstack((places < sizes, loose)) | (places == width))


@cache
def _spans(length: int) -> tuple[Array, Array, Array]:
    """Where each part of a word starts and ends, and its cost if it is not listed."""
    firsts, lasts = np.triu_indices(length + 1, 1)
    sizes = lasts - firsts
    return firsts, lasts, _UNLISTED + _UNLISTED_LETTER * sizes + _SHORT_PIECE[1] * (sizes < 3)


def _length_needed(word: str, meant: str, edits: int) -> int:
    """Short words lie close together ("horse", "house"), so only a likely slip is believed."""
    if edits > 1:
        return 9 if word[0] == meant[0] else LONGEST
    if set(word) == set(meant):
        return 4  # Two letters swapped, or one doubled.
    return 5 + (len(word) == len(meant)) + 2 * (word[0] != meant[0])
