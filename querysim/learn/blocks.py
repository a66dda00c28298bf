"""A block of rows, read into the streams of words from which every view is counted."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querysim.learn import repeats
from querysim.settings import Config
from querysim.sketches.arrays import Array, Ints, Keys, Mask, runs
from querysim.sketches.hashing import fingerprints, scramble
from querysim.sketches.streams import BREAK, DROP, Stream
from querysim.store.counts import in_order
from querysim.text import languages
from querysim.text.tokens import Lexicon, WordKeys

# What the rows are: (query, snippet), (term, definition), or queries alone.
Content = Literal["dump", "glossary", "log"]

# Anything longer is a pasted text, which nobody will search again.
_LONGEST_QUERY_BYTES = 300


@dataclass(frozen=True)
class Weights:
    """What each row counts for, in steps of 1 / `context.weight_scale`. A copy counts for 0."""

    snippet: Ints  # As a piece of text.
    pair: Ints  # As a result of its query, capped like the text.
    result: Ints  # The same, with no cap.
    searches: Ints  # How often its query is known to have been searched, in whole numbers.


@dataclass(frozen=True)
class Asked:
    """The distinct queries of a block, in order of `keys`, and the one that each row has, or -1."""

    texts: pa.Array
    keys: Keys
    of_row: Array


@dataclass(frozen=True)
class Block:
    """Rows as streams without stop words. A word's number is its place in `words` and `keys`."""

    config: Config
    content: Content
    rows: pa.Table
    queries: Stream
    snippets: Stream
    query_lengths: Ints  # With stop words.
    weights: Weights
    words: pa.Array
    keys: WordKeys

    @cached_property
    def stems(self) -> Array:
        """A number for each word that is equal for the forms of one target."""
        starts = runs(self.keys.targets)
        return np.repeat(starts[:-1], np.diff(starts))

    @cached_property
    def fingerprints(self) -> Keys:
        """A hash of each snippet's words."""
        return self.snippets.fingerprints(self.keys.forms)

    @cached_property
    def query_words(self) -> Stream:
        """Each query's distinct words."""
        return self.queries.sets(len(self.words))

    @cached_property
    def snippet_words(self) -> Stream:
        """Each snippet's distinct words."""
        return self.snippets.sets(len(self.words))

    @cached_property
    def absent(self) -> Stream:
        """Each query's words that its snippet lacks, and that may learn from that snippet."""
        words = self.query_words
        lacking = ~words.shared(self.snippets, self.stems) & self.config.context.queries
        return Stream(np.where(lacking, words.ids, BREAK), words.starts)

    @cached_property
    def as_snippets(self) -> Ints:
        """As how many snippets each row of a bare log counts, for the weights of its words.

        The logarithm of its searches keeps one popular query from making its words weightless.
        """
        searches = self.weights.searches * (self.content == "log")
        return np.asarray(np.ceil(np.log2(1 + searches)), np.int64)

    @cached_property
    def typed(self) -> Mask:
        """Whether each row shows that its query was searched for, and is no document's title.

        A title has capitals, and heads its own text once.
        """
        if self.content == "log":
            return self.weights.result > 0
        rows, once = self.rows, self.config.context.weight_scale
        capitals = np.asarray(pc.not_equal(rows["query"], pc.utf8_lower(rows["query"])))
        alone = (self.weights.result == once) & (rows[repeats.SNIPPET_WEIGHT].to_numpy() == once)
        return np.asarray((self.weights.result > 0) & ~(capitals & alone))

    @cached_property
    def asked(self) -> Asked:
        """Queries that differ only in case, or in the spaces around their words, are one."""
        typed = self.rows["query"].combine_chunks().dictionary_encode()
        lexicon = Lexicon(self.config.text)
        texts = [
            lexicon.plain(text) if len(text.encode()) <= _LONGEST_QUERY_BYTES else ""
            for text in typed.dictionary.to_pylist()
        ]
        kept = np.flatnonzero(np.fromiter(map(bool, texts), np.bool_, len(texts)))
        # Scrambled, so that a query of one word has another key than that word.
        keys, firsts, places = np.unique(scramble(fingerprints(texts))[kept], True, True)
        numbers = np.full(len(texts), BREAK)
        numbers[kept] = places
        distinct = pa.array(texts, pa.large_string()).take(kept[firsts])
        return Asked(distinct, keys, numbers[typed.indices.to_numpy()])


def read_block(rows: pa.Table, config: Config, stats: Counter[str]) -> Block:
    """Filter, weigh and tokenise `rows`, and add to `stats` what was read, filtered and kept."""
    content: Content = "dump"
    if "definition" in rows.column_names:
        content, stats["definitions"] = "glossary", len(rows)
        rows = pa.table({"query": rows["term"], "snippet": rows["definition"]})
        return _tokenise(rows, Weights(*np.ones((4, len(rows)), np.int64)), content, config)[0]
    rows = with_repeats(rows, config)
    if "snippet" in rows.column_names:
        rows = _filter(rows, config, stats)
    else:
        content, stats["queries_read"] = "log", len(rows)
        rows = rows.append_column("snippet", pa.repeat("", len(rows)))
    weights = _weigh(rows, config)
    if content == "dump" and config.context.repeats:
        stats["snippets_repeated"] = int(np.count_nonzero(weights.snippet == 0))
    # The copies that gave all their weight away need not be read.
    if not (wanted := (weights.snippet > 0) | (weights.pair > 0)).all():
        rows, weights = rows.filter(wanted), Weights(*(it[wanted] for it in vars(weights).values()))
    block, words = _tokenise(rows, weights, content, config)
    stats.update(words)
    return block


def with_repeats(rows: pa.Table, config: Config) -> pa.Table:
    """Mark the repeats among `rows`, unless that is done already or `config` has no use for it."""
    if repeats.PAIR_WEIGHT in rows.column_names or not finds_repeats(config):
        return rows
    return repeats.mark(rows, config.context.weight_scale)


def finds_repeats(config: Config) -> bool:
    """Whether the counts of this `config` depend on which rows are copies."""
    return config.context.repeats > 0 or config.context.log


def _filter(rows: pa.Table, config: Config, stats: Counter[str]) -> pa.Table:
    def drop(reason: str, unwanted: pa.ChunkedArray) -> pa.Table:
        stats[reason] = pc.sum(unwanted).as_py() or 0
        return rows.filter(pc.invert(unwanted)) if stats[reason] else rows

    text, stats["snippets_read"] = config.text, len(rows)
    rows = drop("filtered_empty", repeats.is_blank(rows["snippet"]))
    if "weight" in rows.column_names:
        rows = drop("filtered_zero_weight", pc.equal(rows["weight"], 0))
    if text.ascii_only:
        rows = drop("filtered_not_ascii", pc.invert(pc.string_is_ascii(rows["snippet"])))
    if text.language_filter:
        foreign = languages.is_foreign(rows["snippet"].to_pylist(), text.language)
        rows = drop("filtered_language", pa.array(foreign, pa.bool_()))
    stats["snippets_kept"] = len(rows)
    return rows


def _weigh(rows: pa.Table, config: Config) -> Weights:
    context, scale = config.context, config.context.weight_scale
    own = repeats.row_weights(rows, scale)
    if not finds_repeats(config):
        return Weights(own, own, own, np.zeros_like(own))
    snippet, result = (rows[it].to_numpy() for it in (repeats.SNIPPET_WEIGHT, repeats.PAIR_WEIGHT))
    # Counts tell how often a query was searched; grades and ranks do not. Copies of a row do only
    # if a second result has them too, since one search can return many products of one title.
    if "weight" in rows.column_names:
        peak = rows[repeats.PEAK_WEIGHT].to_numpy()
        counted = np.asarray(rows["counted"]) if "counted" in rows.column_names else True
    else:
        peak, counted = rows[repeats.SECOND_WEIGHT].to_numpy(), True
    searches = np.maximum(peak // scale * counted, peak > 0)
    if not context.repeats:
        return Weights(own, own, result, searches)
    snippet, pair = (np.minimum(it, context.repeats * scale) for it in (snippet, result))
    # Where the query picks the targets, the same snippet is other text under another query.
    return Weights(pair if context.targets == "query" else snippet, pair, result, searches)


def _tokenise(
    rows: pa.Table, weights: Weights, content: Content, config: Config
) -> tuple[Block, dict[str, int]]:
    texts = pa.chunked_array([*rows["snippet"].chunks, *rows["query"].chunks], pa.string())
    joined = texts.cast(pa.large_string()).combine_chunks()
    stream, words, keys = Lexicon(config.text).tokenise(joined)
    kept = np.flatnonzero(~keys.stop)
    kept = kept[in_order(keys.targets[kept], keys.forms[kept])]
    numbers = np.full(len(words), DROP)
    numbers[kept] = np.arange(len(kept))
    whole, queries = stream.slice(0, len(rows)), stream.slice(len(rows), 2 * len(rows))
    snippets, lengths = whole.rewrite(numbers), np.diff(queries.starts) - 1
    queries, words, keys = queries.rewrite(numbers), words.take(kept), keys.take(kept)
    block = Block(config, content, rows, queries, snippets, lengths, weights, words, keys)
    counted = weights.snippet > 0
    return block, {"words_read": whole.words(counted), "words_kept": snippets.words(counted)}
