"""The views: everything that is counted, how wide it is, and what derive takes from it.

A view is a sparse matrix of integers with a row for each written word, or for each logged query.
To add one, write its class and list it in `VIEWS`. Counts that lack a view have zeros there.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np

from querysim.learn.blocks import Block, Content
from querysim.settings import Config
from querysim.sketches import distinct
from querysim.sketches.arrays import Array, Ints, Mask
from querysim.sketches.kinds import Hash, truncate
from querysim.sketches.rows import Rows, Windows
from querysim.sketches.streams import BREAK, Stream, group_positions
from querysim.store.counts import Counts
from querysim.text import bigrams
from querysim.text.tokens import Lexicon

# Results and definitions are read through other words' vectors, so their columns must name words,
# whatever sketch the window has.
DESCRIBING = Hash(width=1 << 20)
_MOST_DESCRIBING_WORDS = 50
# "hot dog" says little of "dog": its definition matters only to a word that has none of its own.
_OWN_DEFINITION = 1000
# The strength of a result with a weight of 1, in fixed point.
UNIT_STRENGTH = 256

# The weight of a context at each distance, in whole numbers so that counts stay exact.
DECAYS: dict[str, Callable[[Ints, int], Array]] = {
    "uniform": lambda distances, _: np.ones_like(distances),
    "exponential": lambda distances, window: 2 ** (window - distances),
    "linear": lambda distances, window: window + 1 - distances,
    "harmonic": lambda distances, window: math.lcm(*range(1, window + 1)) // distances,
}


class View(ABC):
    """`name` is its column in the stored counts. It is counted from blocks of some `contents`."""

    name: ClassVar[str]
    contents: ClassVar[tuple[Content, ...]] = ("dump",)
    of_queries: ClassVar[bool] = False

    def is_on(self, config: Config) -> bool:
        """Whether a model with this `config` has the view."""
        return config.context.log or not self.of_queries

    def width(self, config: Config) -> int:
        """Its number of columns under this `config`."""
        return DESCRIBING.size

    @abstractmethod
    def count(self, block: Block) -> Rows:
        """A row for each of the `block`'s words, or for each of its distinct queries."""

    def rows(self, counts: Counts, config: Config) -> Rows:
        """Its rows in the `counts` of a model with this `config`."""
        return counts.view(self.name, self.width(config))


class Window(View):
    """The sketched contexts of each word (Leventeas 2013, Algorithms 3 and 4)."""

    name = "window"

    def width(self, config: Config) -> int:
        return config.sketch.make().size

    def count(self, block: Block) -> Rows:
        config, snippets, weights = block.config, block.snippets, block.weights.snippet
        starts, positions = group_positions(self.targets(block), len(block.words))
        scales = np.empty(0, np.int64)
        if (weights != 1).any():
            scales = weights[snippets.texts()[positions]]
        if config.context.unit == "window":
            windows = Windows(snippets.ids, starts, positions, scales, *_reach(config))
            return config.sketch.make().count(windows, block.keys.contexts)
        # The one context is the snippet itself: each target looks one step right, at its number.
        stream = np.full(2 * len(snippets) + 1, BREAK, np.int32)
        stream[1::2] = np.arange(len(snippets))
        reach = np.ones(0, np.int64), np.ones(1, np.int64)
        windows = Windows(stream, starts, 2 * snippets.texts()[positions], scales, *reach)
        return config.sketch.make().count(windows, block.fingerprints)

    def targets(self, block: Block) -> Array:
        """The words of the `block`'s snippets, with a break in place of each that is no target."""
        snippets, chosen = block.snippets, []
        if block.config.context.targets == "query":
            chosen.append(snippets.shared(block.queries, block.stems))
        if block.config.context.vocabulary:
            chosen.append(np.append(in_vocabulary(block), False)[snippets.ids])
        if not (counted := block.weights.snippet > 0).all():
            chosen.append(np.append(counted[snippets.texts()], False))
        return np.where(np.all(chosen, axis=0), snippets.ids, BREAK) if chosen else snippets.ids

    def rows(self, counts: Counts, config: Config) -> Rows:
        whole = super().rows(counts, config)
        return truncate(whole, config.vectors.truncate) if config.vectors.truncate else whole


class Tallies(NamedTuple):
    """Sums of powers of hashes tell how many different texts were summed: see `distinct`."""

    snippets: Ints  # The powers of the snippets that hold the word. Column 0 counts them.
    stem_snippets: Ints  # Those that hold its stem, each under one form only, so forms add up.
    returned: Ints  # The powers of the snippets that it returned without being in them.


class Tally(View):
    """How many snippets hold each word, or were returned by it."""

    name = "tally"

    def width(self, config: Config) -> int:
        return 2 * distinct.POWERS + 1

    def count(self, block: Block) -> Rows:
        snippets, forms = block.snippets, np.arange(len(block.words))
        powers = distinct.powers(block.fingerprints)
        texts = powers * (block.weights.snippet > 0)[:, None]
        results = powers * (block.weights.pair > 0)[:, None]
        # Where surroundings tell snippets apart, their higher powers would only take room.
        kept = 1 if SURROUNDINGS.is_on(block.config) else distinct.POWERS
        held = np.pad(snippets.tally(texts[:, :kept], forms), ((0, 0), (0, distinct.POWERS - kept)))
        by_stem = snippets.tally(texts[:, :1], block.stems)
        return Rows.from_dense(np.hstack([held, by_stem, block.absent.tally(results, forms)]))

    def take(self, counts: Counts, config: Config) -> Tallies:
        table, powers = self.rows(counts, config).to_dense(), distinct.POWERS
        return Tallies(table[:, :powers], table[:, powers], table[:, powers + 1 :])


class Surroundings(View):
    """In how many different places each word stood: see `distinct.surroundings`."""

    name = "surroundings"

    def is_on(self, config: Config) -> bool:
        return config.context.surroundings

    def width(self, config: Config) -> int:
        return 2 * distinct.POWERS

    def count(self, block: Block) -> Rows:
        counted = block.weights.snippet > 0
        return Rows.from_dense(distinct.surroundings(block.snippets, block.keys.contexts, counted))

    def take(self, counts: Counts, config: Config) -> list[Ints]:
        """The summed powers of each side."""
        return np.hsplit(self.rows(counts, config).to_dense(), 2)


class Results(View):
    """The words of the snippets that a query word returned without being in them."""

    name = "results"

    def count(self, block: Block) -> Rows:
        return _describe_words(block, block.absent, block.weights.pair)


class Definitions(View):
    """The words that a glossary defines each word with."""

    name = "definitions"
    contents = ("glossary",)

    def count(self, block: Block) -> Rows:
        scales = np.where(block.query_lengths == 1, _OWN_DEFINITION, 1)
        return _describe_words(block, block.query_words, scales)


class Searches(View):
    """How many searches held each word, and as how many snippets it counts from bare logs."""

    name = "searches"
    contents = ("dump", "log")

    def is_on(self, config: Config) -> bool:
        return config.context.log

    def width(self, config: Config) -> int:
        return 2

    def count(self, block: Block) -> Rows:
        values = np.column_stack([block.weights.searches, block.as_snippets])
        return Rows.from_dense(block.query_words.tally(values, block.stems))

    def take(self, counts: Counts, config: Config) -> Ints:
        return self.rows(counts, config).to_dense()[:, 0]

    def as_snippets(self, counts: Counts, config: Config) -> Ints:
        """The sum of `Block.as_snippets` over the queries that hold each word in `counts`."""
        return self.rows(counts, config).to_dense()[:, 1]


class Demands(NamedTuple):
    """What is known of each query, beside the words of its results."""

    searches: Ints
    results: Ints  # The number of different ones, in each dump; 1 if all dumps have the same one.
    strength: Array  # The sum of log2(1 + weight) over its results.
    scale: Ints  # What a word that is in every result has in `Answers`.
    typed: Mask  # Whether anything shows that it is more than a title.


class Demand(View):
    """How often each query was searched, and how many results it had."""

    name = "demand"
    contents = ("dump", "log")
    of_queries = True

    def width(self, config: Config) -> int:
        return 4 + distinct.POWERS

    def count(self, block: Block) -> Rows:
        strengths, scales = _strengths(block)
        powers = distinct.powers(block.fingerprints) * (scales > 0)[:, None]
        values = np.column_stack([block.weights.searches, strengths, scales, block.typed, powers])
        # The last row takes what has no query.
        sums = np.zeros((len(block.asked.keys) + 1, values.shape[1]), np.int64)
        np.add.at(sums, block.asked.of_row, values)
        return Rows.from_dense(sums[:-1])

    def take(self, counts: Counts, config: Config) -> Demands:
        table = self.rows(counts, config).to_dense()
        different = distinct.distinct(table[:, 4:])
        results = np.where(different < distinct.MOST, different, table[:, 4])
        searches, strengths, scales, typed = table[:, :4].T
        return Demands(searches, results, strengths / UNIT_STRENGTH, scales, typed > 0)


class Answers(View):
    """The words of each query's results."""

    name = "answers"
    of_queries = True

    def count(self, block: Block) -> Rows:
        scales = _strengths(block)[1]
        starts, rows = group_positions(
            np.where(scales > 0, block.asked.of_row, BREAK), len(block.asked.keys)
        )
        return _describe(block, starts, rows, scales)


WINDOW, TALLY, SURROUNDINGS = Window(), Tally(), Surroundings()
RESULTS, DEFINITIONS, SEARCHES = Results(), Definitions(), Searches()
DEMAND, ANSWERS = Demand(), Answers()
VIEWS = (TALLY, WINDOW, RESULTS, DEFINITIONS, SURROUNDINGS, SEARCHES, DEMAND, ANSWERS)
WORD_VIEWS = tuple(view.name for view in VIEWS if not view.of_queries)
QUERY_VIEWS = tuple(view.name for view in VIEWS if view.of_queries)


def in_vocabulary(block: Block) -> Mask:
    """Whether each of the `block`'s words is one of `context.vocabulary`."""
    lexicon = Lexicon(block.config.text)
    wanted = [word for entry in block.config.context.vocabulary for word in lexicon.split(entry)]
    return np.isin(block.keys.targets, lexicon.keys(wanted).targets)


def _strengths(block: Block) -> tuple[Ints, Ints]:
    """How much each row says of its query, and how much each of its words does.

    The logarithm lets a result that many chose count for more, but not drown the others. Dividing
    by the root of a result's length gives long and short results an equal say.
    """
    weights = block.weights.result / block.config.context.weight_scale
    lengths = np.minimum(np.diff(block.snippet_words.starts) - 1, _MOST_DESCRIBING_WORDS)
    strengths = UNIT_STRENGTH * np.log2(1 + weights) * (lengths > 0)
    scales = strengths / np.sqrt(np.maximum(lengths, 1))
    return np.ceil(strengths).astype(np.int64), np.ceil(scales).astype(np.int64)


def _describe_words(block: Block, described: Stream, scales: Ints) -> Rows:
    """Count the words of each snippet under each word that `described` has for its row."""
    starts, positions = group_positions(described.ids, len(block.words))
    return _describe(block, starts, described.texts()[positions], scales)


def _describe(block: Block, starts: Ints, rows: Array, scales: Ints) -> Rows:
    """Row i counts the distinct words of the snippets `rows[starts[i]:starts[i + 1]]`."""
    if not len(rows):
        return Rows.empty(len(starts) - 1, DESCRIBING.size)
    # A window that looks right from the break before a snippet sees just that snippet.
    words, reach = block.snippet_words, (np.ones(n, np.int64) for n in (0, _MOST_DESCRIBING_WORDS))
    windows = Windows(words.ids, starts, words.starts[rows].astype(np.int32), scales[rows], *reach)
    return DESCRIBING.count(windows, block.keys.targets)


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
