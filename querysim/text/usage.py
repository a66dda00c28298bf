"""What a dump shows of how its words are used, which tells a slip from a word that is just rare."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np
import pyarrow as pa

from querysim.sketches.arrays import Floats, Keys
from querysim.sketches.hashing import fingerprint

# The letter model and the suffixes are learnt from this many of the commonest words.
_STUDIED = 1 << 15
# Additive smoothing of the letter model, over an alphabet of about this size.
_SMOOTHING, _ALPHABET = 0.3, 27
# A suffix is productive if it turns one word into another for this share of all words.
_PRODUCTIVE, _LONGEST_SUFFIX, _SHORTEST_BASE = 1 / 1000, 5, 3


@dataclass(frozen=True)
class Usage:
    """The first three arrays have an entry for each word of a `Speller`.

    `written` is the word as people write it, `stems` has the key of its stem, and `priors` is the
    cost of taking a typed word for it. `pairs` holds, sorted, the `pair_keys` of stems that stand
    near each other in the text, with their `strengths`. `real` holds, sorted, the keys of words
    that are not listed, yet must never be corrected, and `rare` those of the other published
    words that are not listed. `grams` and `gram_counts` are a trigram model
    of letters, and `suffixes` are the productive ones, the commonest first.
    """

    written: pa.Array
    stems: Keys
    priors: Floats
    pairs: Keys
    strengths: Floats
    real: Keys
    rare: Keys
    grams: pa.Array
    gram_counts: Floats
    suffixes: pa.Array

    def strength(self, stem: int, other: int) -> float:
        """How strongly the words with these two stem keys go together, or 0."""
        at = _place(self.pairs, stem ^ other)
        return self.strengths.item(at) if at >= 0 else 0.0

    def support(self, stems: Sequence[int], others: Sequence[int]) -> float:
        """The summed strength with the stems `others`, of whichever of `stems` has most."""
        return max([sum([self.strength(stem, other) for other in others]) for stem in stems])

    def is_real(self, word: str) -> bool:
        """Whether the text or the log shows that this word, which is not listed, is meant."""
        return _place(self.real, fingerprint(word.encode())) >= 0

    def is_rare(self, word: str) -> bool:
        """Whether the text has this word, though so seldom that it may be a slip there too."""
        return _place(self.rare, fingerprint(word.encode())) >= 0

    def oddness(self, word: str) -> float:
        """The negative log probability of the letters of `word`, by the trigram model."""
        padded, logs = f"^^{word}$", self._gram_logs
        any_next, this_next = log(_SMOOTHING * _ALPHABET), log(_SMOOTHING)
        return sum(
            [
                logs.get(padded[at : at + 2], any_next) - logs.get(padded[at : at + 3], this_next)
                for at in range(len(word) + 1)
            ]
        )

    def bases(self, word: str) -> list[str]:
        """What is left of `word` without each productive suffix that it has."""
        endings = self._endings
        return [word[:-size] for size in _suffix_sizes(word) if word[-size:] in endings]

    def inflect(self, word: str) -> str:
        """`word` with the commonest suffix, unless it ends in that already."""
        return word if word.endswith(self.ending) else word + self.ending

    @cached_property
    def ending(self) -> str:
        """The commonest suffix, if there is any: in English, the plural's."""
        return "".join(self.suffixes[:1].to_pylist())

    @cached_property
    def _endings(self) -> frozenset[str]:
        return frozenset(self.suffixes.to_pylist())

    @cached_property
    def known_stems(self) -> frozenset[int]:
        """`stems`, as a set."""
        return frozenset(self.stems.tolist())

    @cached_property
    def _gram_logs(self) -> dict[str, float]:
        counted = zip(self.grams.to_pylist(), self.gram_counts.tolist(), strict=True)
        return {it: log(n + _SMOOTHING * (_ALPHABET if len(it) < 3 else 1)) for it, n in counted}


def pair_keys(stems: Keys, others: Keys) -> Keys:
    """One key for each two stems, whichever comes first."""
    return stems ^ others


def study_letters(words: Sequence[str]) -> tuple[pa.Array, Floats, pa.Array]:
    """A `Usage`'s `grams`, `gram_counts` and `suffixes`, from `words` with the commonest first."""
    studied = [word for word in words[:_STUDIED] if word.isalpha()]
    padded = [f"^^{word}$" for word in studied]
    grams = Counter(word[at : at + 3] for word in padded for at in range(len(word) - 2))
    for gram, count in list(grams.items()):
        grams[gram[:2]] += count
    known = frozenset(studied)
    suffixes = Counter(
        word[-size:] for word in studied for size in _suffix_sizes(word) if word[:-size] in known
    )
    least = max(2, _PRODUCTIVE * len(studied))
    productive = [suffix for suffix, count in suffixes.most_common() if count > least]
    counts = np.array(list(grams.values()), np.float32)
    return pa.array(grams, pa.string()), counts, pa.array(productive, pa.string())


def _suffix_sizes(word: str) -> range:
    return range(1, min(_LONGEST_SUFFIX, len(word) - _SHORTEST_BASE) + 1)


def _place(keys: Keys, key: int) -> int:
    """Where `key` is in sorted `keys`, or -1. For one key, this is quicker than numpy's search."""
    ordered = keys.data
    at = bisect_left(ordered, key)
    return at if at < len(ordered) and ordered[at] == key else -1
