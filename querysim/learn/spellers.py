"""Make a model's speller: list its commonest words, then add what the text and the log show.

A speller goes into serving copies, so it holds published words only. Of the log it keeps nothing
that rests on one query, unless that was searched often enough to be public.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querysim.learn.logged import Logged, columns
from querysim.learn.views import DECAYS, WINDOW
from querysim.settings import Config
from querysim.sketches.arrays import Cells, Floats, Ints, Keys, Mask, Ragged, find, runs, starts_of
from querysim.sketches.hashing import fingerprints
from querysim.sketches.reduction import strongest
from querysim.store import vectors
from querysim.store.counts import Counts
from querysim.text.queries import read_queries
from querysim.text.readings import find_readings
from querysim.text.speller import MOST_WORDS, ContextSpeller, Speller
from querysim.text.tokens import Lexicon
from querysim.text.usage import Usage, pair_keys, study_letters

# The most pairs of words that a speller holds, and the most real words of each origin.
_MOST_PAIRS, _MOST_REAL = 1 << 20, 1 << 19
# A stem in more snippets has a long row, and its pairs are found in the rows of the rarer words.
_TOO_COMMON = 1500
# A long word with less support may be a slip that happens to be in the text. Short words lie close
# together, so one that is in the text is taken as written: "lsat", "emsa".
_DOUBTFUL, _SHORTEST_DOUBTFUL = 10, 6
# A prior is this much of a word's cost in the text, less this much of the log of its queries.
_RARITY, _DEMAND = 0.3, 0.5
# The votes that a fact about the log needs. A query has one, and a public query all of them.
_VOTES = 2

_NO_WORDS = pa.schema(
    {"word": pa.large_string(), "snippets": pa.int64(), "support": pa.int64()}
).empty_table()
_VERDICTS = ("asked", "answered", "held", "mended")
NO_VOTES = pa.schema({"word": pa.string(), **dict.fromkeys(_VERDICTS, pa.int64())}).empty_table()


def commonest(tables: Iterable[pa.Table]) -> pa.Table:
    """As many published words as a speller can use, from `tables` of vectors or of such words."""
    words = vectors.listed([_NO_WORDS, *tables], "support")
    # A slice would pickle its whole parent.
    return words.take(np.arange(min(len(words), MOST_WORDS + _MOST_REAL)))


def taught_forms(table: pa.Table) -> Keys:
    """The keys of the common words in a `table` of vectors that only a teacher knows."""
    forms, support = (table[name].to_numpy() for name in ("form", "support"))
    unlisted = np.asarray(table["word"].is_null())
    return np.asarray(forms[unlisted & (forms != 0) & (support >= _DOUBTFUL)])


def list_words(words: pa.Table, config: Config) -> Speller:
    """A speller of the `commonest` words, which knows nothing of pairs or of the log yet."""
    lexicon, settings = Lexicon(config.text), config.vectors
    written, snippets = words["word"][:MOST_WORDS].to_pylist(), _snippets(words)
    own = sorted(set(settings.protected_words).difference(written))
    written, snippets = written + own, np.append(snippets, np.ones(len(own), np.int64))
    forms, stop = lexicon.forms(written), list(config.text.stop_words)
    speller = Speller.of(forms, snippets, lexicon.forms(stop), settings.spell_in_context)
    if not settings.spell_in_context:
        return speller

    rare = words.slice(MOST_WORDS)
    long = np.asarray(pc.utf8_length(rare["word"])) >= _SHORTEST_DOUBTFUL
    doubtful = long & (rare["support"].to_numpy() < _DOUBTFUL)
    real = rare["word"].filter(~doubtful).to_pylist()
    # A search engine reads "t-shirt" as two words.
    real += [part for word in written if "-" in word for part in word.split("-")]
    shown = dict(zip(lexicon.forms(stop + written), stop + written, strict=True))
    usage = Usage(
        pa.array([shown[word] for word in speller.words], pa.string()),
        lexicon.keys(list(speller.words)).contexts,
        _RARITY * speller.rarities(),
        np.zeros(0, np.uint64),
        np.zeros(0, np.float32),
        _word_set(lexicon.forms(real)),
        _word_set(lexicon.forms(rare["word"].filter(doubtful).to_pylist())),
        *study_letters(forms),
    )
    return ContextSpeller(**speller.arrays(), usage=usage)


@dataclass(frozen=True)
class Stems:
    """The keys of the listed words' `forms`, sorted, with each one's stem and `snippets`."""

    forms: Keys
    stems: Keys
    snippets: Ints

    @staticmethod
    def of(words: pa.Table, config: Config) -> "Stems":
        """Those of the `commonest` words."""
        written = words["word"][:MOST_WORDS].to_pylist()
        forms, stems = fingerprints(written), Lexicon(config.text).keys(written).contexts
        order = forms.argsort()
        return Stems(forms[order], stems[order], _snippets(words)[order])


def find_pairs(counts: Counts, listed: Stems, config: Config) -> tuple[Keys, Floats]:
    """The keys and strengths of the pairs of `listed` stems that a shard's `counts` show best.

    A strength is the square root of the pair's pointwise mutual information.
    """
    context, places = config.context, find(listed.forms, counts.forms)
    # In other sketches, a column does not stand for one word.
    if (
        config.sketch.kind not in ("hash", "exact")
        or context.unit != "window"
        or not len(listed.stems)
    ):
        return np.zeros(0, np.uint64), np.zeros(0, np.float32)
    members = np.flatnonzero((places >= 0) & (listed.snippets[places] <= _TOO_COMMON))
    cells, own = WINDOW.rows(counts, config).take(members).unpack(), places[members]
    totals, most = cells.sums(), _MOST_PAIRS // len(listed.forms)
    # Standing side by side once is not enough, and a sliver of a row is never among its best.
    once = DECAYS[context.decay](np.ones(1, np.int64), context.window)[0] * context.weight_scale
    cells = cells.where(
        cells.values > np.maximum(once, totals // (20 * most)).repeat(cells.lengths)
    )

    # The forms of a stem share a column. Where stems do too, the commonest takes it.
    order = np.argsort(-listed.snippets, kind="stable")
    theirs = config.vector_sketch().index_vectors(listed.stems[order]).columns
    known, firsts, numbers = np.unique(theirs, return_index=True, return_inverse=True)
    shares = np.bincount(numbers, listed.snippets[order]) / listed.snippets.sum()
    cells = replace(cells, columns=find(known, cells.columns))
    cells = cells.where(cells.columns >= 0)
    pmi = np.log(cells.values / totals.repeat(cells.lengths) / shares[cells.columns])
    keys = pair_keys(
        listed.stems[own].repeat(cells.lengths), listed.stems[order[firsts]][cells.columns]
    )
    # A stem beside itself has the key 0.
    ranked = Cells(cells.starts, np.arange(len(pmi)), cells.values * pmi**2).where(
        (pmi > 0) & (keys > 0)
    )
    best = strongest(ranked, most).columns
    return keys[best], np.sqrt(pmi[best]).astype(np.float32)


def count_votes(logged: Logged, speller: ContextSpeller, config: Config) -> pa.Table:
    """For each word in some `logged` queries, the votes of the queries that `asked` it.

    Of those, `answered` have results, in `held` the results hold the word, and in `mended` they
    hold one of the `speller`'s corrections of it instead.
    """
    lexicon = Lexicon(config.text)
    queries = read_queries(logged.texts, lexicon, as_written=True)
    owners, words = np.arange(len(queries)).repeat(np.diff(queries.starts)), queries.members
    cells = np.arange(len(queries)).repeat(logged.words.lengths) << 32 | logged.words.columns

    def holds(asking: Ints, wanted: Ints) -> Mask:
        return find(cells, asking << 32 | wanted) >= 0

    answered = logged.results[owners] > 0
    held = holds(owners, columns(queries.words, lexicon)[words])
    lacked = np.flatnonzero(answered & ~held)
    doubts, which = np.unique(words[lacked], return_inverse=True)
    spelt, stems = [queries.words[at] for at in doubts], queries.keys.contexts[doubts].tolist()
    readings = find_readings(speller, spelt, stems)
    # The longest piece speaks for a word in pieces.
    meant = [
        [max(it.words, key=len) for it in readings.get(at, ()) if it.words]
        for at in range(len(doubts))
    ]
    tried = Ragged(
        starts_of(np.fromiter(map(len, meant), np.int64)),
        columns([word for own in meant for word in own], lexicon),
    ).take(which)
    trials = lacked[tried.owners()]
    mended = np.zeros(len(words), np.bool_)
    mended[trials[holds(owners[trials], tried.items)]] = True

    votes = np.where(logged.public, _VOTES, 1)[owners]
    # A word may be in one query in several roles.
    keys = queries.keys.forms[words]
    votes[1:] *= (keys[1:] != keys[:-1]) | (owners[1:] != owners[:-1])
    counted = [
        np.bincount(words, votes * it).astype(np.int64) for it in (1, answered, held, mended)
    ]
    table = pa.table([pa.array(queries.words, pa.string()), *counted], NO_VOTES.column_names)
    return sum_votes([table.filter(pc.utf8_is_alpha(table["word"]))])


def sum_votes(tables: Iterable[pa.Table]) -> pa.Table:
    """Add up some results of `count_votes`."""
    words = pa.concat_tables([NO_VOTES, *tables]).group_by("word", use_threads=False)
    summed = words.aggregate([(name, "sum") for name in _VERDICTS])
    return summed.rename_columns({f"{name}_sum": name for name in _VERDICTS})


def most_voted(tables: Iterable[pa.Table]) -> pa.Table:
    """Of words whose votes are complete, a bounded number that have enough."""
    words = pa.concat_tables([NO_VOTES, *tables]).filter(pc.field("asked") >= _VOTES)
    order = pc.sort_indices(words, [("asked", "descending"), ("word", "ascending")])
    return words.take(order[:_MOST_REAL])


def complete(
    speller: ContextSpeller,
    pairs: Iterable[tuple[Keys, Floats]],
    votes: pa.Table,
    taught: Iterable[Keys],
) -> ContextSpeller:
    """The `speller` with all `pairs`, and with what the `most_voted` words' `votes` show.

    The `taught_forms` of each shard are real words too, though they are not listed.
    """
    keys, strengths = map(np.concatenate, zip(*pairs, strict=True))
    order = np.lexsort((-strengths, keys))
    order = order[runs(keys[order])[:-1]]

    words, priors = votes["word"].to_pylist(), speller.usage.priors.copy()
    answered, held, mended = (votes[name].to_numpy() for name in _VERDICTS[1:])
    places = np.array([speller.places.get(word, -1) for word in words], np.int64)
    priors[places[places >= 0]] -= _DEMAND * np.log1p(held[places >= 0])
    # Results show that a word is meant if they hold it, or if they never hold a correction of it.
    real = (places < 0) & ((held >= _VOTES) | ((answered >= _VOTES) & (mended == 0)))
    usage = replace(
        speller.usage,
        priors=priors,
        pairs=keys[order],
        strengths=strengths[order],
        real=np.unique(np.concatenate([speller.usage.real, fingerprints(words)[real], *taught])),
    )
    return replace(speller, usage=usage)


def _word_set(words: list[str]) -> Keys:
    return np.unique(fingerprints([word for word in words if word.isalpha()]))


def _snippets(words: pa.Table) -> Ints:
    """A word that only a glossary has counts as if one snippet held it."""
    return np.asarray(np.maximum(words["snippets"][:MOST_WORDS].to_numpy(), 1))
