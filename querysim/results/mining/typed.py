"""What people typed and what their results said, as arrays that rules can be tested against."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import regex
from scipy import sparse

from querysim.results.analyser import Phrase, tokens
from querysim.settings import TextSettings
from querysim.sketches.arrays import Array, Cells, Ints, find, runs, starts_of
from querysim.text import languages

# An engine would cut "c++" down to "c", and a script without spaces has no words to swap.
_UNFIT = regex.compile(r"[+#\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
# Results lack a phrase if less than this share of them hold it.
LACKING = 0.6
# A word is no accident if the odds that some results hold it are this many times the usual.
_ODDS = 10
MOSTLY_NOT = "most of its queries do not bear it out"
TOO_FEW = "too few queries bear it out"


@dataclass(frozen=True)
class Candidate:
    """A possible rule: search for `synonym` when `word` is typed, and with `mutual` the reverse.

    `queries` are the logged queries that it would change. A rule with no `doubt` is accepted.
    `backers` are the queries that it rests on, if the spelling does not vouch for it. With
    `any_number`, it holds with other numbers in place of its own.
    """

    word: Phrase
    synonym: Phrase
    kind: str
    queries: Ints
    confidence: float
    doubt: str = ""
    mutual: bool = False
    backers: frozenset[int] = frozenset()
    any_number: bool = False


@dataclass(frozen=True)
class Grams:
    """The different runs of `size` words in the queries. Run `numbers[i]` stands at `places[i]`."""

    size: int
    places: Ints
    numbers: Ints
    firsts: Ints  # The first place of each run.


class TypedLog:
    """Logged queries in a search engine's words, and the share of results that hold each stem.

    `texts` are the queries. Each had so many `results`, and `held` has their stems by hashed
    column. `listed` is the model's table of published words. `columns` gives the column of each of
    some words. No rule will hold a word in `stop`.
    """

    def __init__(
        self,
        texts: Sequence[str],
        results: Ints,
        held: Cells,
        listed: pa.Table,
        columns: Callable[[list[str]], Ints],
        text: TextSettings,
        stop: frozenset[str],
    ) -> None:
        self.results, self.stop, self.stem = results, stop, languages.stemmer(text)
        # Word 0 ends each query.
        self.numbers: dict[str, int] = {"": 0}

        @cache
        def read(chunk: str) -> list[int]:
            words = ("",) if not chunk.isalpha() and _UNFIT.search(chunk) else tokens(chunk)
            return [self.numbers.setdefault(word, len(self.numbers)) for word in words]

        queries = [[*chain.from_iterable(map(read, it.split())), 0] for it in texts]
        self.stream = np.fromiter(chain.from_iterable(queries), np.int64)
        self.owners = np.arange(len(queries)).repeat(list(map(len, queries)))
        typed = list(self.numbers)
        # A model may publish as one word what an engine reads as several: "wi-fi".
        pieces = list(map(read, written := listed["word"].to_pylist()))
        parts = np.fromiter(chain.from_iterable(pieces), np.int64)
        wholes = np.arange(len(pieces)).repeat(list(map(len, pieces)))
        snippets = listed["snippets"].to_numpy().astype(np.float64)

        self.words = list(self.numbers)
        self.stem_numbers: dict[str, int] = {}
        number = self.stem_numbers.setdefault
        self.stems = np.array([number(it, len(self.stem_numbers)) for it in self.stem(self.words)])
        self.fit = np.array([it not in stop and not _UNFIT.search(it) for it in self.words])
        self.fit[0] = False
        # How many snippets hold each word and each stem. Only a published one has any.
        self.snippets = np.bincount(parts, snippets[wholes], len(self.words)) * self.fit
        self.stem_snippets = np.bincount(self.stems, self.snippets)
        by_use = np.lexsort((-self.snippets, self.stems))
        # The commonest written form of each stem.
        self.names = by_use[runs(self.stems[by_use])[:-1]]

        # A column's share goes to the stems of its written words, as often as each is written.
        own, unlisted = columns(written), columns(typed)
        known, places = np.unique(own, return_inverse=True)
        # A word that only a glossary defines is in no snippet.
        shares = snippets / np.maximum(np.bincount(places, snippets), 1)[places]
        rare = np.flatnonzero(find(known, unlisted) < 0)
        sources = np.concatenate([own[wholes], unlisted[rare]])
        targets = self.stems[np.concatenate([parts, rare])]
        weights = np.concatenate([shares[wholes], np.ones(len(rare))])
        width = int(max(held.columns.max(initial=0), sources.max(initial=0))) + 1
        shape = width, len(self.stem_numbers)
        spread = sparse.csr_array((weights, (sources, targets)), shape, np.float32)
        hashed = sparse.csr_array((held.values, held.columns, held.starts), (len(texts), width))
        self._by_stem = (hashed @ spread).tocsc()
        self._by_stem.data = self._by_stem.data.clip(max=1)
        self.shares = self._by_stem.tocsr()
        # Which stems each query has, and the shares of the stems that it has not.
        self.asked = self.incidence(self.owners, self.stems[self.stream], self.shares.shape)
        self.unasked = self.shares - self.shares * self.asked
        # For each place, the share of its query's results that hold the word there.
        self.kept = self._pick(self.owners, self.stems[self.stream])
        self._places = self.stream.argsort(kind="stable")
        self._starts = starts_of(np.bincount(self.stream, minlength=len(self.words)))

    def __len__(self) -> int:
        return int(self.shares.shape[0])

    @staticmethod
    def incidence(rows: Array, columns: Array, shape: tuple[int, int]) -> Any:
        """A sparse matrix with a 1 at each of these cells, however often it is named."""
        return sparse.csr_array(
            (np.ones(len(rows), np.bool_), (rows, columns)), shape
        ) * np.float32(1)

    def grams(self, longest: int, stemmed: bool = False) -> list[Grams]:
        """The runs of 1 to `longest` words that a rule could hold, by word or by stem."""
        items = self.stems[self.stream] if stemmed else self.stream
        places, fit = np.arange(len(items)), self.fit[self.stream]
        numbers, found = np.zeros(len(items), np.int64), []
        for size in range(1, longest + 1):
            going = fit[places + size - 1]
            places = places[going]
            keys = numbers[going] * len(self.words) + items[places + size - 1]
            _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
            found.append(Grams(size, places, numbers, places[firsts]))
        return found

    def phrase(self, place: int, size: int) -> Phrase:
        """The `size` words that were typed from `place` on."""
        return tuple(self.words[word] for word in self.stream[place : place + size].tolist())

    def lacked(self, grams: Grams) -> Array:
        """For each place of `grams`, the share of results that lack one of its words, at least."""
        return np.asarray(1 - np.min([self.kept[grams.places + at] for at in range(grams.size)], 0))

    def typing(self, phrase: Phrase) -> Ints:
        """The queries that have exactly these words in a row."""
        if not all(word in self.numbers for word in phrase):
            return np.zeros(0, np.int64)
        first, *rest = (self.numbers[word] for word in phrase)
        places = self._places[self._starts[first] : self._starts[first + 1]]
        for offset, word in enumerate(rest, 1):
            places = places[self.stream[places + offset] == word]
        return np.asarray(self.owners[places][runs(self.owners[places])[:-1]])

    def holding(self, phrase: Phrase, queries: Ints) -> Array:
        """For each of `queries`, the share of its results that hold every word, at most."""
        shares = np.ones(len(queries))
        for holders, values in map(self._column, phrase):
            if not len(holders):
                return np.zeros(len(queries))
            at = holders.searchsorted(queries.astype(holders.dtype)).clip(max=len(holders) - 1)
            shares = np.minimum(shares, values[at] * (holders[at] == queries))
        return shares

    def holders(self, phrase: Phrase) -> tuple[Ints, Array]:
        """All the queries for which `holding` may be above 0, and what it is for each."""
        queries, shares = min(map(self._column, phrase), key=lambda column: len(column[0]))
        return queries, self.holding(phrase, queries) if len(phrase) > 1 else shares

    def is_special(self, phrase: Phrase, share: float) -> bool:
        """Whether chance cannot explain that this `share` of some results hold `phrase`."""
        usual = self.holders(phrase)[1].sum() / len(self)
        return bool(share * (1 - usual) >= _ODDS * usual * (1 - share))

    def published(self, words: Iterable[str]) -> bool:
        """Whether the model publishes each of `words`."""
        return all(self.snippets[self.numbers.get(word, 0)] > 0 for word in words)

    def _column(self, word: str) -> tuple[Ints, Array]:
        stem = self.stems[self.numbers[word]]
        cells = slice(*self._by_stem.indptr[stem : stem + 2])
        return self._by_stem.indices[cells], self._by_stem.data[cells]

    def _pick(self, queries: Ints, stems: Ints) -> Array:
        return np.asarray(self.shares[queries, stems]) if len(queries) else np.zeros(0)


def abbreviates(short: str, long: str) -> bool:
    """Whether `short` starts as `long` does, and is `long` with letters left out: "ft", "foot"."""
    letters = iter(long)
    return short[0] == long[0] and len(short) < len(long) and all(it in letters for it in short)
