"""Simple systems to compare a model with: those of the thesis, and character tf-idf."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa

from querysim import tables
from querysim.errors import InputError, SettingsError
from querysim.evaluation.agreement import Scorer
from querysim.settings import TextSettings
from querysim.sketches import rowwise
from querysim.sketches.arrays import Cells, Ragged, find
from querysim.sketches.measures import Layout, measure
from querysim.sketches.reduction import strongest
from querysim.sketches.rowwise import Matrix
from querysim.tables import ReadOptions
from querysim.text.queries import read_queries
from querysim.text.tokens import Lexicon, tokenise
from querysim.text.words import GAP, split_words

_PAIRS_AT_ONCE = 1024


@dataclass(frozen=True)
class EditDistance:
    """1 less the words to insert, delete or replace, as a share of the longer query's words."""

    sort: bool = False

    def score(self, lefts: Sequence[str], rights: Sequence[str]) -> list[float | None]:
        from rapidfuzz.distance import Levenshtein

        pairs = zip(map(self._words, lefts), map(self._words, rights), strict=True)
        return [Levenshtein.normalized_similarity(a, b) if a and b else None for a, b in pairs]

    def _words(self, query: str) -> list[str]:
        words = [word for word in split_words(query) if word != GAP]
        return sorted(words) if self.sort else words


def character_tfidf(texts: Sequence[str], known: Sequence[str]) -> Matrix:
    """A sparse unit row for each text: tf-idf of the 3- to 5-grams of the letters in its words.

    The n-grams and their document frequencies are those of the texts `known`. The result equals
    scikit-learn's, with `analyzer="char_wb"` and `sublinear_tf=True`.
    """
    from scipy.sparse import csr_array

    numbers: dict[str, int] = {}

    @functools.cache
    def grams(word: str) -> list[int]:
        padded = f" {word} "
        parts = (padded[at : at + n] for n in (3, 4, 5) for at in range(len(padded) - n + 1))
        return [numbers.setdefault(part, len(numbers)) for part in parts]

    rows = [
        [it for word in text.lower().split() for it in grams(word)] for text in (*texts, *known)
    ]
    starts = np.cumsum([0, *map(len, rows)])
    columns = np.fromiter(chain.from_iterable(rows), np.int64)
    shape = len(rows), max(len(numbers), 1)
    counts = csr_array((np.ones(len(columns), np.float32), columns, starts), shape)
    counts.sum_duplicates()
    holders = np.bincount(counts[len(texts) :].indices, minlength=shape[1])
    idf = (np.log((1 + len(known)) / (1 + holders)) + 1) * (holders > 0)
    vectors = counts[: len(texts)]
    vectors.data = (1 + np.log(vectors.data)) * idf[vectors.indices]
    vectors.eliminate_zeros()
    lengths = np.sqrt(rowwise.inner_products(vectors, vectors))
    return rowwise.on_non_zeros(np.divide, vectors, lengths)


class SahamiHeilman:
    """Algorithm 1 of the thesis: a query is the centroid of the snippets that a search finds.

    BM25 retrieves `retrieved` snippets, and each is cut to its `terms` strongest tf-idf terms.
    All snippets are held in memory.
    """

    def __init__(
        self, snippets: pa.Array, text: TextSettings, retrieved: int = 50, terms: int = 50
    ) -> None:
        import bm25s
        from scipy.sparse import csr_array

        self._lexicon = Lexicon(text)
        # Sorted, so that the order of the files cannot break a tie between snippets.
        stream, words = tokenise(snippets.drop_null().unique().sort())
        keys = self._lexicon.keys(words.to_pylist())
        self._keys, numbers = np.unique(keys.targets, return_inverse=True)
        terms_of = Ragged(stream.starts, stream.ids)
        terms_of = terms_of.where(np.append(~keys.stop, False)[stream.ids])
        ids, shape = numbers[terms_of.items], (len(stream), len(self._keys))
        if not len(ids):
            raise InputError("sahami-heilman found no word to search for in the dumps' snippets.")

        self._index = bm25s.BM25()
        documents = [part.tolist() for part in np.split(ids, terms_of.starts[1:-1])]
        vocabulary = {str(number): number for number in range(shape[1])}
        self._index.index((documents, vocabulary), show_progress=False)
        self._retrieved = retrieved

        counts = csr_array((np.ones(len(ids)), ids, terms_of.starts), shape)
        counts.sum_duplicates()
        idf = np.log(shape[0] / np.bincount(counts.indices)[counts.indices])
        top = strongest(Cells(counts.indptr, counts.indices, counts.data * idf), terms)
        vectors = csr_array((top.values, top.columns, top.starts), shape)
        lengths = np.sqrt(rowwise.inner_products(vectors, vectors))
        self._vectors = rowwise.on_non_zeros(np.divide, vectors, lengths)

    def score(self, lefts: Sequence[str], rights: Sequence[str]) -> list[float | None]:
        queries, numbers = np.unique(np.array([*lefts, *rights], object), return_inverse=True)
        found, sides = self._search(queries.tolist()), numbers.reshape(2, len(lefts))
        scores = np.empty(len(lefts))
        for first in range(0, len(lefts), _PAIRS_AT_ONCE):
            part = slice(first, first + _PAIRS_AT_ONCE)
            left, right = (found[side[part]] @ self._vectors for side in sides)
            scores[part] = measure("cosine", left, right, Layout(len(self._keys)))
        return list(pa.array(scores, from_pandas=True).to_pylist())

    def _search(self, queries: list[str]) -> Matrix:
        """(queries x snippets), with 1 for each snippet retrieved."""
        from scipy.sparse import csr_array

        read = read_queries(pa.array(queries, pa.large_string()), self._lexicon)
        hits = []
        for ids in np.split(find(self._keys, read.keys.targets)[read.members], read.starts[1:-1]):
            scores = self._index.get_scores_from_ids(ids[ids >= 0].tolist())
            matches = np.flatnonzero(scores > 0)
            hits.append(matches[np.argsort(-scores[matches], kind="stable")[: self._retrieved]])
        starts = np.cumsum([0, *map(len, hits)])
        shape = len(hits), self._vectors.shape[0]
        return csr_array((np.ones(starts[-1]), np.concatenate(hits), starts), shape)


def _sahami_heilman(dumps: Sequence[str], options: ReadOptions, text: TextSettings) -> Scorer:
    if not dumps:
        raise SettingsError("sahami-heilman searches dumps for each query. Name them with --input.")
    batches = (batch for dump in dumps for batch in tables.read(dump, tables.DUMP, options))
    chunks = [chunk for batch in batches for chunk in batch.roles["snippet"].chunks]
    return SahamiHeilman(pa.chunked_array(chunks, pa.string()).cast(pa.large_string()), text)


BASELINES: dict[str, Callable[[Sequence[str], ReadOptions, TextSettings], Scorer]] = {
    "word-edit": lambda *_: EditDistance(),
    "sorted-word-edit": lambda *_: EditDistance(sort=True),
    "sahami-heilman": _sahami_heilman,
}
