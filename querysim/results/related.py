"""The nearest words to a query, or the nearest queries in a log."""

import os

import numpy as np
import pyarrow as pa

from querysim import tables
from querysim.errors import ModelError, SettingsError
from querysim.results.encoder import Encoder, obstacle
from querysim.results.log import Log, Source, read_log
from querysim.results.shortlists import Exact, Indexed, Scan, Shortlist
from querysim.results.variants import Likeness, collapse
from querysim.score.vector_model import VectorModel
from querysim.sketches.arrays import Array, Ints, Mask
from querysim.sketches.threads import slices
from querysim.text.queries import read_queries
from querysim.text.tokens import Lexicon

# Below this many queries, exact search takes a few milliseconds and an index saves nothing.
INDEXED_FROM = 50_000
# Queries that score less than this seldom have anything to do with each other.
MIN_SIMILARITY = 0.4
# The most clicked query of a log ranks as if it were this much more similar than an unclicked one.
_NEAR_TIE = 0.03
# A shortlist has this many more candidates than are wanted, for rescoring and clicks to reorder.
_SPARE = 10
_PAIRS_AT_ONCE = 1 << 16


class Neighbours:
    """The model's published words, or the queries `among`, ready to be searched many times.

    A large log gets an approximate index unless `exact`. Given a path as `index`, it is saved
    there, and reused for as long as model and log stay the same. Nothing that scores less than
    `min_similarity` is offered. Left out, that is 0.4 among queries, if the model has dense
    cosine vectors, and otherwise there is no such limit.
    """

    def __init__(
        self,
        model: VectorModel,
        among: Source | None = None,
        index: str | os.PathLike[str] | None = None,
        exact: bool = False,
        min_similarity: float | None = None,
    ) -> None:
        self._model, self._words = model, among is None
        # A blend has neither words of its own nor a revision to save an index under.
        if isinstance(model, VectorModel):
            self._lexicon = model.lookup.lexicon
        elif among is None:
            raise ModelError("a blend has no words to search. Give it queries to search among.")
        else:
            self._lexicon, exact = Lexicon(model.config.text), True
        if among is None:
            self.candidates = model.words()["word"].combine_chunks()
            clicks = np.zeros(len(self.candidates))
        else:
            log = read_log(among, tables.QUERIES)
            self.candidates, self._likeness, clicks = collapse(log, self._lexicon)
        self._bonus = _NEAR_TIE * np.log1p(clicks) / np.log1p(clicks.max(initial=1))
        usual = MIN_SIMILARITY if model.config.is_linear and not self._words else -np.inf
        self._floor = usual if min_similarity is None else min_similarity
        self._shortlist = self._prepare(os.fspath(index or ""), exact)
        self.built = isinstance(self._shortlist, Indexed) and self._shortlist.built

    def related(self, query: str, k: int = 10) -> list[tuple[str, float]]:
        """Up to `k` (text, similarity) pairs, best first; none if the query has no vector."""
        rows = self.table([query], k).to_pylist()
        return [(row["related"], row["similarity"]) for row in rows if row["rank"]]

    def table(self, queries: Source, k: int = 10) -> pa.Table:
        """The input's columns, rank, related and similarity. With no match, those three are empty.

        Among queries, the query's own variants are left out. Among words, its own words are, and
        so are all but the nearest form of a word.
        """
        if k < 1:
            raise SettingsError(f"k must be at least 1, not {k}.")
        k = min(k, max(len(self.candidates), 1))
        step = max(1, _PAIRS_AT_ONCE // (k + _SPARE))
        return pa.concat_tables(self._table(part, k) for part in read_log(queries).parts(step))

    def _prepare(self, index: str, exact: bool) -> Shortlist:
        model = self._model
        if obstacle(model):
            return Scan(model, self.candidates)
        encoder = Encoder(model, "search")
        if self._words and model.config.vectors.dimensions:
            return Exact(encoder, self.candidates, model.word_vectors())
        if self._words or exact or len(self.candidates) < INDEXED_FROM:
            return Exact(encoder, self.candidates)
        return Indexed(encoder, self.candidates, index)

    def _table(self, log: Log, k: int) -> pa.Table:
        asked, rows = self._near(log.queries, k + _SPARE)
        found = self.candidates.take(rows)
        # The model has the last word, so a similarity here is the one that `score` gives.
        scores = self._scores(log.queries.take(asked), found)
        kept = np.lexsort((rows, -scores - self._bonus[rows], asked))
        kept = kept[scores[kept] >= self._floor]
        kept = kept[_ranks(asked[kept]) <= k]
        asked = asked[kept]
        results = {"rank": _ranks(asked), "related": found.take(kept), "similarity": scores[kept]}
        owners = np.concatenate((asked, np.setdiff1d(np.arange(len(log.queries)), asked)))
        order = np.argsort(owners, kind="stable")
        at = pa.array(order, mask=order >= len(kept))
        return tables.with_columns(log.columns.take(owners[order]), pa.table(results).take(at))

    def _near(self, texts: pa.Array, wanted: int) -> tuple[Ints, Ints]:
        """Pairs of a query's number and a candidate's row, `wanted` for each query.

        A query whose shortlist has too few that may be offered asks again, for a longer one.
        """
        found = [np.zeros((2, 0), np.int64)]
        waiting = np.arange(len(texts) if len(self.candidates) else 0)
        room = 3 * wanted if self._words else wanted + 1
        while len(waiting):
            room, again = min(room, len(self.candidates)), []
            for part in slices(len(waiting), _PAIRS_AT_ONCE // room + 1):
                numbers = waiting[part]
                own = texts.take(numbers)
                shortlists = self._shortlist(own, room)
                asked, rows = np.nonzero(shortlists >= 0)[0], shortlists[shortlists >= 0]
                fresh = (self._new_words if self._words else self._new_queries)(own, asked, rows)
                asked, rows = asked[fresh], rows[fresh]
                short = np.bincount(asked, minlength=len(own)) < wanted
                short &= (shortlists[:, -1] >= 0) & (room < len(self.candidates))
                kept = ~short[asked] & (_ranks(asked) <= wanted)
                found.append(np.stack((numbers[asked[kept]], rows[kept])))
                again.append(numbers[short])
            waiting, room = np.concatenate(again), 4 * room
        asked, rows = np.hstack(found)
        return asked, rows

    def _new_queries(self, texts: pa.Array, asked: Ints, rows: Ints) -> Mask:
        """Which pairs have a candidate that is no variant of the query."""
        return ~Likeness.of(texts, self._lexicon).take(asked).matches(self._likeness.take(rows))

    def _new_words(self, texts: pa.Array, asked: Ints, rows: Ints) -> Mask:
        """Which pairs have the first candidate of a stem that the query lacks."""
        own = read_queries(texts, self._lexicon, as_written=True)
        met, which = np.unique(rows, return_inverse=True)
        theirs = self._lexicon.keys(self.candidates.take(met).to_pylist()).contexts[which]
        # The queries' own words go first, so that they are the first of their stems.
        stems = np.append(own.keys.contexts[own.sequence.items], theirs)
        owners = np.append(own.sequence.owners(), asked)
        pairs = owners * len(stems) + np.unique(stems, return_inverse=True)[1]
        first = np.zeros(len(pairs), np.bool_)
        first[np.unique(pairs, return_index=True)[1]] = True
        return first[len(own.sequence.items) :]

    def _scores(self, lefts: pa.Array, rights: pa.Array) -> Array:
        """NaN where there is none."""
        return np.asarray(self._model.score_table(lefts, rights)["similarity"].to_numpy())


def related(
    model: VectorModel, query: str, k: int = 10, among: Source | None = None
) -> list[tuple[str, float]]:
    """One exact search. For many, make a `Neighbours` once."""
    return Neighbours(model, among, exact=True).related(query, k)


def _ranks(asked: Ints) -> Ints:
    """1, 2, 3 and so on within each run of a sorted array."""
    return np.arange(len(asked)) - np.searchsorted(asked, asked) + 1
