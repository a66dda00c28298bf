"""The rules in a model's logged queries: as rows for review, and as the table that it stores."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from querysim.learn.logged import Logged, columns
from querysim.results.analyser import Phrase, stop_list, tokens
from querysim.results.mining.amounts import shape
from querysim.results.mining.choice import candidates
from querysim.results.mining.typed import Candidate, TypedLog
from querysim.results.review import Row
from querysim.settings import Config
from querysim.sketches.arrays import Cells
from querysim.sketches.hashing import fingerprints
from querysim.text.speller import MOST_WORDS
from querysim.text.tokens import Lexicon

# Evidence comes from the most searched queries, so that time and memory are bounded.
MOST_QUERIES = 100_000
# A word that fewer of a query's results hold says nothing of it.
LEAST_SHARE = 0.02
_EXAMPLE_WORDS = 8
# A rule for any number has passed with several. Their own confidences rest on single queries.
_HABIT_CONFIDENCE = 0.9
_STORED = {
    "word": "string",
    "synonym": "string",
    "kind": "string",
    "confidence": "float64",
    "kept": "float64",
}


class Mined:
    """The candidate rules of the queries in `parts`.

    `words` is the table of published words of a model with this `config`. No rule holds one of
    `stop_words`.
    """

    def __init__(
        self,
        parts: Iterable[Logged],
        words: pa.Table,
        config: Config,
        stop_words: Iterable[str] = (),
    ) -> None:
        self._least = config.vectors.min_count
        self._queries, held = _most_searched(parts)
        texts, stop = self._queries["text"].to_pylist(), stop_list(config.text, stop_words)
        self._searches, self._public, results = map(np.asarray, self._queries.columns[1:])
        locate = partial(columns, lexicon=Lexicon(config.text))
        self._log = TypedLog(texts, results, held, words[:MOST_WORDS], locate, config.text, stop)
        self._found = candidates(self._log) if texts and len(words) else []

    def rows(self, parts: Iterable[Logged]) -> Iterator[Row]:
        """A row of the review sheet for each candidate.

        `parts` are all the logged queries again: those that found nothing are searches too.
        """
        searches = _searches(parts, {side for it in self._found for side in (it.word, it.synonym)})
        accepted = {(it.word, it.synonym) for it in self._found if not it.doubt}
        for found in self._found:
            both = not found.doubt and (found.synonym, found.word) in accepted
            if both and found.synonym < found.word:
                continue  # The other direction's row stands for the two.
            mutual = both or found.mutual
            typed = (found.word, found.synonym)[: 1 + mutual]
            yield {
                "accept": "no" if found.doubt else "yes" if mutual else "one-way",
                "word": " ".join(found.word),
                "synonym": " ".join(found.synonym),
                "kind": found.kind,
                "searches": sum(searches[phrase] for phrase in typed),
                "confidence": round(float(found.confidence), 2),
                "note": found.doubt,
                # Another spelling is the word itself. Another word may be a little off.
                "boost": max(round(found.confidence, 1), 0.1) if found.kind == "synonym" else 1.0,
            } | self._example(found)

    def stored(self) -> pa.Table:
        """The accepted rules that rest on more than one person's search, for rewriting queries.

        "#" stands for any number. `kept` is the share of the word's results that do hold it.
        """
        rows: dict[str, Row] = {}
        for found in self._found:
            shared = len(found.queries) > 1 or self._public[found.queries].any()
            if found.doubt or not (shared or found.any_number):
                continue
            if not len(queries := self._log.typing(found.word)) and not found.any_number:
                continue
            if found.any_number:
                word, synonym = (" ".join(shape(it)) for it in (found.word, found.synonym))
                confidence, kept = _HABIT_CONFIDENCE, 0.0
            else:
                word, synonym = " ".join(found.word), " ".join(found.synonym)
                confidence, kept = found.confidence, self._log.holding(found.word, queries).mean()
            cells = word, synonym, found.kind, round(confidence, 2), round(kept, 2)
            rows.setdefault(word, dict(zip(_STORED, cells, strict=True)))
        return pa.Table.from_pylist(list(rows.values()), pa.schema(_STORED)).sort_by("word")

    def _example(self, found: Candidate) -> Row:
        """The most searched query that may be shown, and the commonest words of its results.

        Without one, the words of the results of all the rule's queries, if those are several.
        """
        log, queries = self._log, found.queries
        example: Row = {}
        if len(public := queries[self._public[queries]]):
            backing = log.holding(tuple(it for it in found.synonym if it not in log.stop), public)
            queries = public[np.lexsort((-self._searches[public], backing == 0))[:1]]
            example["example_query"] = self._queries["text"][queries[0]].as_py()
        elif len(queries) < self._least:
            return example
        cells = log.shares[queries]
        listed = log.stem_snippets[cells.indices] > 0
        stems, places = np.unique(cells.indices[listed], return_inverse=True)
        shares = np.bincount(places, cells.data[listed]).round(4)
        stems = stems[np.argsort(-shares, kind="stable")[:_EXAMPLE_WORDS]]
        return example | {"example_result": " ".join(log.words[it] for it in log.names[stems])}


def stored_rules(parts: Iterable[Logged], words: pa.Table, config: Config) -> pa.Table:
    """The table of rules that a model keeps beside its vectors. See `Mined` for the arguments."""
    return Mined(parts, words, config).stored()


def _most_searched(parts: Iterable[Logged]) -> tuple[pa.Table, Cells]:
    """The queries that have results, in an order that does not depend on how they were sharded."""
    schema = pa.schema(
        {"text": "large_string", "searches": "int64", "public": "bool", "results": "int64"}
    )
    queries = schema.empty_table()
    held = Cells(np.zeros(1, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32))
    for part in parts:
        kept = np.flatnonzero(part.results)
        cells = part.words.take(kept)
        more = pa.table([part.texts, part.searches, part.public, part.results], schema=schema).take(
            kept
        )
        queries = pa.concat_tables([queries, more])
        # Among equals a hash decides, so that a large log is sampled evenly.
        ties = fingerprints(queries["text"].to_pylist())
        best = np.lexsort((ties, -np.asarray(queries["searches"])))[:MOST_QUERIES]
        held = Cells.stack([held, cells.where(cells.values >= LEAST_SHARE)]).take(best)
        queries = queries.take(best)
    return queries, held


def _searches(parts: Iterable[Logged], phrases: set[Phrase]) -> Counter[Phrase]:
    """How many searches had each of `phrases`."""
    sizes: dict[str, set[int]] = {}
    for phrase in phrases:
        sizes.setdefault(phrase[0], set()).add(len(phrase))
    totals: Counter[Phrase] = Counter()
    for part in parts if phrases else ():
        for text, searches in zip(part.texts.to_pylist(), part.searches.tolist(), strict=True):
            words = tokens(text)
            spans = {words[at : at + n] for at, it in enumerate(words) for n in sizes.get(it, ())}
            for phrase in spans & phrases:
                totals[phrase] += max(searches, 1)
    return totals
