"""A small search engine that ranks as Lucene does, so that rules can be tried without a server."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, reduce
from itertools import chain

import numpy as np
import Stemmer

from querysim.results.analyser import LUCENE_STOP_WORDS, Phrase, tokens
from querysim.sketches.arrays import Array, Ints, runs, starts_of

# The phrases, any one of which satisfies one part of a query.
Clause = frozenset[Phrase]
# All that each typed phrase is searched as.
Rules = Mapping[Phrase, Iterable[Phrase]]

_K1, _B = 1.2, 0.75
_LONGEST_RULE = 16
# Stands for a stop word, and for the end of a document, so that no phrase matches across either.
_HOLE = -1


def parts(query: str, rules: Rules) -> list[Phrase]:
    """`query` cut into the longest phrases that `rules` have, and single words between them."""
    words, found, at = tokens(query), [], 0
    longest = _LONGEST_RULE if rules else 1
    while at < len(words):
        spans = (words[at : at + size] for size in range(longest, 1, -1))
        found.append(next((span for span in spans if span in rules), words[at : at + 1]))
        at += len(found[-1])
    return found


def clauses(query: str, rules: Rules) -> tuple[Clause, ...]:
    """What a synonym filter with these `rules` makes of `query`."""
    return tuple(frozenset(rules.get(typed, [typed])) for typed in parts(query, rules))


class Bm25:
    """An inverted index of `documents` with positions, in memory.

    English text loses Lucene's stop words and is stemmed by Porter's algorithm. Another
    `language` gets its Snowball stemmer, and "none" gets no stemmer. With `phrases`, a synonym's
    words must stand together, as by default in OpenSearch; without, anywhere, as in Solr.
    """

    def __init__(
        self, documents: Iterable[str], language: str = "english", phrases: bool = True
    ) -> None:
        self._phrases = phrases
        english = language == "english"
        self._stop = LUCENE_STOP_WORDS if english else frozenset()
        self._stem = str
        if language != "none":
            self._stem = Stemmer.Stemmer("porter" if english else language).stemWord
        self._numbers: dict[str, int] = {}

        @cache
        def read(chunk: str) -> list[int]:
            return [self._number(word) for word in tokens(chunk)]

        texts = [[*chain.from_iterable(map(read, text.split())), _HOLE] for text in documents]
        self._size = len(texts)
        self._terms = np.fromiter(chain.from_iterable(texts), np.int32)
        self._owners = np.arange(len(texts), dtype=np.int32).repeat(list(map(len, texts)))
        # The positions of each term, in order. Those of the holes come first.
        self._positions = self._terms.argsort(kind="stable")
        self._starts = starts_of(np.bincount(self._terms + 1))[1:]
        lengths = np.bincount(self._owners, self._terms != _HOLE)
        self._norms = _K1 * (1 - _B + _B * lengths / (lengths.mean() or 1))
        self._matches = cache(self._match)

    def search(self, query: Sequence[Clause], k: int) -> tuple[Ints, Ints]:
        """The `k` best documents for any part of `query`, and all that satisfy every part."""
        scores, held, asked = np.zeros(self._size), np.zeros(self._size, np.int32), 0
        for clause in query:
            if phrases := frozenset(filter(None, map(self._analyse, clause))):
                documents, gains = self._matches(phrases)
                scores[documents] += gains
                held[documents] += 1
                asked += 1
        hits = np.flatnonzero(held)
        complete = hits[held[hits] == asked]
        if len(hits) > k:
            hits = hits[scores[hits] >= np.partition(scores[hits], -k)[-k]]
        return hits[np.argsort(-scores[hits], kind="stable")[:k]], complete

    def _number(self, word: str) -> int:
        if word in self._stop:
            return _HOLE
        return self._numbers.setdefault(self._stem(word), len(self._numbers))

    def _analyse(self, phrase: Phrase) -> Phrase:
        """Stems, with "" for a stop word between them."""
        stems = " ".join("" if word in self._stop else self._stem(word) for word in phrase).strip()
        return tuple(stems.split(" ")) if stems else ()

    def _match(self, phrases: Clause) -> tuple[Ints, Array]:
        """The documents that hold one of `phrases`, and what that adds to their scores."""
        if all(len(phrase) == 1 for phrase in phrases):
            # Lucene's SynonymQuery: single words count as one term, as common as the commonest.
            places = np.sort(np.concatenate([self._find(phrase) for phrase in phrases]))
            return self._score(places, min(self._idf(word) for (word,) in phrases))
        scored = [self._path(phrase) for phrase in sorted(phrases)]
        documents, gains = map(np.concatenate, zip(*scored, strict=True))
        documents, places = np.unique(documents, return_inverse=True)
        return documents, np.bincount(places, gains, len(documents))

    def _path(self, phrase: Phrase) -> tuple[Ints, Array]:
        """The documents that hold all of one `phrase`, and its score in each."""
        stems = list(filter(None, phrase))
        if self._phrases:
            return self._score(self._find(phrase), sum(map(self._idf, stems)))
        scored = [self._matches(frozenset([(stem,)])) for stem in stems]
        common = reduce(np.intersect1d, (documents for documents, _ in scored))
        return common, np.sum([gains[at.searchsorted(common)] for at, gains in scored], axis=0)

    def _find(self, phrase: Phrase) -> Ints:
        """The positions at which `phrase` starts."""
        if not all(stem in self._numbers for stem in phrase if stem):
            return np.zeros(0, np.int64)
        first, *rest = (self._numbers[stem] if stem else _HOLE for stem in phrase)
        places = self._positions[self._starts[first] : self._starts[first + 1]]
        for offset, term in enumerate(rest, 1):
            places = places[self._terms.take(places + offset, mode="clip") == term]
        return places

    def _idf(self, stem: str) -> float:
        holders = len(runs(self._owners[self._find((stem,))])) - 1
        return float(np.log(1 + (self._size - holders + 0.5) / (holders + 0.5)))

    def _score(self, places: Ints, idf: float) -> tuple[Array, Array]:
        starts = runs(owners := self._owners[places])
        documents, counts = owners[starts[:-1]], np.diff(starts)
        return documents, idf * counts / (counts + self._norms[documents])
