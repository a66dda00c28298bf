"""The nearest words to a query, or the nearest queries in a log."""

import os

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querysim import tables
from querysim.errors import SettingsError
from querysim.results.encoder import Encoder, obstacle
from querysim.results.log import Log, Source, distinct, fold, read_log
from querysim.results.shortlists import Exact, Indexed, Scan, Shortlist
from querysim.score.vector_model import VectorModel
from querysim.sketches.arrays import Array, Ints
from querysim.text.tokens import Lexicon
from querysim.text.words import split_words

# Below this many queries, exact search takes a few milliseconds and an index saves nothing.
INDEXED_FROM = 50_000
_PAIRS_AT_ONCE = 1 << 16
_FORMS = 6  # The shortlist has room for this many forms of each word, which are then left out.


class Neighbours:
    """The model's published words, or the queries `among`, ready to be searched many times.

    A large log gets an approximate index unless `exact`. Given a path as `index`, it is saved
    there, and reused for as long as model and log stay the same.
    """

    def __init__(
        self,
        model: VectorModel,
        among: Source | None = None,
        index: str | os.PathLike[str] | None = None,
        exact: bool = False,
    ) -> None:
        self._model, self._words = model, among is None
        self._lexicon = Lexicon(model.config.text)
        if among is None:
            self.candidates = model.words()["word"].combine_chunks()
        else:
            self.candidates = distinct(read_log(among).queries)[0]
        self._shortlist = self._prepare(os.fspath(index or ""), exact)
        self.built = isinstance(self._shortlist, Indexed) and self._shortlist.built

    def related(self, query: str, k: int = 10) -> list[tuple[str, float]]:
        """Up to `k` (text, similarity) pairs, best first; none if the query has no vector."""
        rows = self.table([query], k).to_pylist()
        return [(row["related"], row["similarity"]) for row in rows if row["rank"]]

    def table(self, queries: Source, k: int = 10) -> pa.Table:
        """The input's columns, rank, related and similarity. With no match, those three are empty.

        The query itself is left out. So are its own words, and all but the nearest form of a word.
        """
        if k < 1:
            raise SettingsError(f"k must be at least 1, not {k}.")
        k = min(k, max(len(self.candidates), 1))
        step = max(1, _PAIRS_AT_ONCE // (k + 10))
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
        asked, rows = (self._near_words if self._words else self._near_queries)(log.queries, k)
        found = self.candidates.take(rows)
        # The model has the last word, so a similarity here is the one that `score` gives.
        scores = self._scores(log.queries.take(asked), found)
        kept = np.lexsort((rows, -scores, asked))
        kept = kept[~np.isnan(scores[kept])]
        kept = kept[_ranks(asked[kept]) <= k]
        asked = asked[kept]
        results = {"rank": _ranks(asked), "related": found.take(kept), "similarity": scores[kept]}
        owners = np.concatenate((asked, np.setdiff1d(np.arange(len(log.queries)), asked)))
        order = np.argsort(owners, kind="stable")
        at = pa.array(order, mask=order >= len(kept))
        return tables.with_columns(log.columns.take(owners[order]), pa.table(results).take(at))

    def _near(self, texts: pa.Array, room: int) -> tuple[Ints, Ints]:
        """Pairs of a query's number and a candidate's row: by query, and then best first."""
        room = min(room, len(self.candidates))
        rows = self._shortlist(texts, room) if room and len(texts) else np.empty((0, 0), np.int64)
        return np.nonzero(rows >= 0)[0], rows[rows >= 0]

    def _near_queries(self, texts: pa.Array, k: int) -> tuple[Ints, Ints]:
        asked, rows = self._near(texts, k + 1)
        other = np.asarray(pc.not_equal(fold(texts).take(asked), fold(self.candidates.take(rows))))
        return asked[other], rows[other]

    def _near_words(self, texts: pa.Array, k: int) -> tuple[Ints, Ints]:
        """The first word of each stem that its query lacks, and some spare for the rescoring."""
        own = [split_words(text) for text in texts.to_pylist()]
        lengths = np.array([len(words) for words in own], np.int64)
        asked, rows = self._near(texts, _FORMS * (k + int(lengths.max(initial=0))))
        met, which = np.unique(rows, return_inverse=True)
        words = [word for words in own for word in words] + self.candidates.take(met).to_pylist()
        stems = np.unique(self._lexicon.keys(words).contexts, return_inverse=True)[1]
        # The queries' own words go first, so that they are the first of their stems.
        count = int(lengths.sum())
        owners = np.concatenate((np.arange(len(own)).repeat(lengths), asked))
        stems = np.concatenate((stems[:count], stems[count:][which]))
        firsts = np.sort(np.unique(owners * len(words) + stems, return_index=True)[1])
        fresh = firsts[firsts >= count] - count
        fresh = fresh[_ranks(asked[fresh]) <= k + 10]
        return asked[fresh], rows[fresh]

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
