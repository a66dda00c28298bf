"""Count one block of (query, snippet) rows: Algorithm 3, and the first half of Algorithm 4."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querysim.errors import InputError
from querysim.settings import Config
from querysim.sketches import distinct
from querysim.sketches.arrays import Array, Ints, Keys, Mask, runs
from querysim.sketches.kinds import Hash
from querysim.sketches.rows import Rows, Windows
from querysim.sketches.streams import BREAK, DROP, Stream, group_positions
from querysim.store.counts import DEFINITIONS, RESULTS, TALLY, WINDOW, Counts, in_order
from querysim.store.manifest import digest
from querysim.text import bigrams, languages
from querysim.text.tokens import Lexicon, tokenise
from querysim.text.words import split_words

# Columns of the tally view. The snippets that hold a word, then the rest of `distinct.powers`:
SNIPPETS = slice(0, distinct.POWERS)
# The snippets that hold its stem, each counted under one form only, so that forms add up:
STEM_SNIPPETS = distinct.POWERS
# The powers of the snippets that it returned as a query word, without being in them:
RETURNED = slice(STEM_SNIPPETS + 1, STEM_SNIPPETS + 1 + distinct.POWERS)

# Results and definitions are read through other words' vectors, so their columns must name words,
# whatever sketch the window has.
DESCRIBING = Hash(width=1 << 20)
_MOST_DESCRIBING_WORDS = 50
# "hot dog" says little of "dog": its definition matters only to a word that has none of its own.
_OWN_DEFINITION = 1000

# The weight of a context at each distance, in whole numbers so that counts stay exact.
DECAYS: dict[str, Callable[[Ints, int], Array]] = {
    "uniform": lambda distances, _: np.ones_like(distances),
    "exponential": lambda distances, window: 2 ** (window - distances),
    "linear": lambda distances, window: window + 1 - distances,
    "harmonic": lambda distances, window: math.lcm(*range(1, window + 1)) // distances,
}


@dataclass(frozen=True)
class Block:
    """Rows as streams without stop words. A word's number is its row in the counts."""

    queries: Stream
    snippets: Stream
    query_lengths: Ints  # With stop words.
    scales: Ints | None  # Each row's weight in fixed point.
    words: pa.Array
    forms: Keys
    targets: Keys
    contexts: Keys

    @property
    def stems(self) -> Array:
        """Equal for the forms of one target."""
        starts = runs(self.targets)
        return np.repeat(starts[:-1], np.diff(starts))


class BlockCounter:
    """Turns tables of (query, snippet, perhaps weight) or of (term, definition) into `Counts`."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._recipe = digest(config.count_settings())
        self._sketch = config.sketch.make()
        self._lexicon = Lexicon(config.text)
        wanted = [word for entry in config.context.vocabulary for word in split_words(entry)]
        self._vocabulary = self._lexicon.keys(wanted).targets

    def count(self, rows: pa.Table) -> tuple[Counts, Counter[str]]:
        """The counts, and how many snippets and words were read, filtered and kept."""
        if "definition" in rows.column_names:
            stats = Counter(definitions=len(rows))
            renamed = pa.table({"query": rows["term"], "snippet": rows["definition"]})
            block = self._read(renamed, Counter())
            scales = np.where(block.query_lengths == 1, _OWN_DEFINITION, 1)
            filled = {DEFINITIONS: _describe(block, block.queries.sets(len(block.forms)), scales)}
        else:
            stats = Counter(snippets_read=len(rows))
            block = self._read(self._filter(rows, stats), stats)
            filled = self._views(block, stats)
        widths = {TALLY: RETURNED.stop, WINDOW: self._sketch.size}
        widths |= dict.fromkeys((RESULTS, DEFINITIONS), DESCRIBING.size)
        views = {name: Rows.empty(len(block.forms), width) for name, width in widths.items()}
        views |= filled
        counts = Counts(block.targets, block.forms, block.words, views, self._recipe)
        if self._config.context.vocabulary:
            counts = counts.take(np.flatnonzero(np.isin(block.targets, self._vocabulary)))
        return counts.in_use(), stats

    def _views(self, block: Block, stats: Counter[str]) -> dict[str, Rows]:
        asked = block.queries.sets(len(block.forms))
        absent = ~asked.shared(block.snippets, block.stems) & self._config.context.queries
        asked = Stream(np.where(absent, asked.ids, BREAK), asked.starts)
        try:
            return {
                TALLY: _tally(block, asked),
                WINDOW: self._window(block, stats),
                RESULTS: _describe(block, asked, block.scales),
            }
        except OverflowError:
            raise InputError("the weights are so large that counts would pass 2^62.") from None

    def _filter(self, rows: pa.Table, stats: Counter[str]) -> pa.Table:
        def drop(reason: str, unwanted: pa.ChunkedArray) -> pa.Table:
            stats[reason] = pc.sum(unwanted).as_py() or 0
            return rows.filter(pc.invert(unwanted)) if stats[reason] else rows

        text, snippets = self._config.text, rows["snippet"]
        blank = pc.or_(pc.equal(pc.binary_length(snippets), 0), pc.ascii_is_space(snippets))
        rows = drop("filtered_empty", blank)
        if "weight" in rows.column_names:
            rows = drop("filtered_zero_weight", pc.equal(rows["weight"], 0))
        if text.ascii_only:
            rows = drop("filtered_not_ascii", pc.invert(pc.string_is_ascii(rows["snippet"])))
        if text.language_filter:
            foreign = languages.is_foreign(rows["snippet"].to_pylist(), text.language)
            rows = drop("filtered_language", pa.array(foreign, pa.bool_()))
        stats["snippets_kept"] = len(rows)
        return rows

    def _read(self, rows: pa.Table, stats: Counter[str]) -> Block:
        texts = pa.chunked_array([*rows["snippet"].chunks, *rows["query"].chunks], pa.string())
        stream, words = tokenise(texts.cast(pa.large_string()).combine_chunks())
        keys = self._lexicon.keys(words.to_pylist())
        if self._config.text.bigrams:
            stream, words, keys = bigrams.add_bigrams(stream, words, keys)
        kept = np.flatnonzero(~keys.stop)
        kept = kept[in_order(keys.targets[kept], keys.forms[kept])]
        numbers = np.full(len(words), DROP)
        numbers[kept] = np.arange(len(kept))
        snippets = stream.slice(0, len(rows))
        stats["words_read"] = int(np.count_nonzero(snippets.ids >= 0))
        snippets = snippets.rewrite(numbers)
        stats["words_kept"] = int(np.count_nonzero(snippets.ids >= 0))
        queries = stream.slice(len(rows), 2 * len(rows))
        return Block(
            queries.rewrite(numbers),
            snippets,
            np.diff(queries.starts) - 1,
            _scales(rows, self._config.context.weight_scale),
            words.take(kept),
            keys.forms[kept],
            keys.targets[kept],
            keys.contexts[kept],
        )

    def _window(self, block: Block, stats: Counter[str]) -> Rows:
        context, snippets = self._config.context, block.snippets
        chosen: Mask | bool = True
        if context.targets == "query":
            chosen = snippets.shared(block.queries, block.stems)
        if context.vocabulary:
            chosen = (
                chosen & np.append(np.isin(block.targets, self._vocabulary), False)[snippets.ids]
            )
        targets = snippets.ids if chosen is True else np.where(chosen, snippets.ids, BREAK)
        starts, positions = group_positions(targets, len(block.forms))
        stats["targets_found"] = len(positions)
        scales = np.empty(0, np.int64)
        if block.scales is not None:
            scales = block.scales[snippets.texts()[positions]]
        if context.unit == "window":
            windows = Windows(snippets.ids, starts, positions, scales, *_reach(self._config))
            return self._sketch.count(windows, block.contexts)
        # The one context is the snippet itself: each target looks one step right, at its number.
        stream = np.full(2 * len(snippets) + 1, BREAK, np.int32)
        stream[1::2] = np.arange(len(snippets))
        reach = np.ones(0, np.int64), np.ones(1, np.int64)
        windows = Windows(stream, starts, 2 * snippets.texts()[positions], scales, *reach)
        return self._sketch.count(windows, snippets.fingerprints(block.forms))


def _tally(block: Block, asked: Stream) -> Rows:
    snippets, forms = block.snippets, np.arange(len(block.forms))
    powers = distinct.powers(snippets.fingerprints(block.forms))
    by_form, by_stem = snippets.tally(powers, forms), snippets.tally(powers[:, :1], block.stems)
    return Rows.from_dense(np.hstack([by_form, by_stem, asked.tally(powers, forms)]))


def _describe(block: Block, described: Stream, scales: Ints | None) -> Rows:
    """Count the distinct words of each snippet under each word that `described` has for its row."""
    starts, positions = group_positions(described.ids, len(block.forms))
    if not len(positions):
        return Rows.empty(len(block.forms), DESCRIBING.size)
    rows, snippets = described.texts()[positions], block.snippets.sets(len(block.forms))
    # A window that looks right from the break before a snippet sees just that snippet.
    reach = np.ones(0, np.int64), np.ones(_MOST_DESCRIBING_WORDS, np.int64)
    scales = np.empty(0, np.int64) if scales is None else scales[rows]
    windows = Windows(snippets.ids, starts, snippets.starts[rows].astype(np.int32), scales, *reach)
    return DESCRIBING.count(windows, block.targets)


def _reach(config: Config) -> tuple[Ints, Ints]:
    """The weights to the left and to the right."""
    context = config.context
    weights = DECAYS[context.decay](np.arange(1, context.window + 1), context.window)
    if config.text.bigrams:
        weights = bigrams.spread(weights)
    return (
        weights[: 0 if context.sides == "right" else None],
        weights[: 0 if context.sides == "left" else None],
    )


def _scales(rows: pa.Table, scale: int) -> Ints | None:
    if "weight" not in rows.column_names:
        return None if scale == 1 else np.full(len(rows), scale)
    weights = rows["weight"].to_numpy() * scale
    scales = np.rint(weights)
    unfit = (scales > 2**50) | (np.abs(weights - scales) > 0.01 * weights)
    if unfit.any():
        raise InputError(
            f"the weight {weights[unfit][0] / scale:g} cannot be counted in steps of 1/{scale}. "
            "Build the model with another context.weight_scale."
        )
    return np.asarray(scales, np.int64)
