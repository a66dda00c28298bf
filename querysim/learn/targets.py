"""From one shard of total counts to its word vectors (Leventeas 2013, Algorithm 4)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa

from querysim.learn.meanings import Evidence
from querysim.learn.views import (
    DEFINITIONS,
    DESCRIBING,
    RESULTS,
    SEARCHES,
    SURROUNDINGS,
    TALLY,
    WINDOW,
    Tallies,
)
from querysim.settings import Config
from querysim.sketches import distinct
from querysim.sketches.arrays import (
    Array,
    Cells,
    Floats,
    Ints,
    Keys,
    Mask,
    Ragged,
    ranges,
    runs,
    starts_of,
    sum_runs,
)
from querysim.sketches.reduction import Bases, Basis, fit_basis, places_in, strongest
from querysim.sketches.rows import DENSE_WIDTH, Rows
from querysim.sketches.threads import each
from querysim.sketches.weighting import Background, Marginals, weigh
from querysim.store import vectors
from querysim.store.counts import Counts
from querysim.text.spelling import add_spelling

# Rows are weighed a few at a time, so that the temporary arrays stay in the processor's cache.
_STEP_BYTES = 1 << 19
# The sample goes to one worker, so each of its rows is cut to a fixed size.
_SAMPLE_CELLS = 4000
_LEAST_RANK = 32
# Beside this many snippets of its own, what a word returned as a query would hardly count.
_ENOUGH_SNIPPETS = 200
# A definition supports a word as much as this many snippets do.
_DEFINITION_SUPPORT = 30


@dataclass(frozen=True)
class Ranking:
    """Some keys, each with a count, such as that of the snippets that hold a target."""

    keys: Keys
    counts: Ints

    @staticmethod
    def top(parts: Iterable["Ranking"], most: int) -> "Ranking":
        """The `most` keys with the highest counts among all the `parts`, highest first."""
        parts = [Ranking(np.zeros(0, np.uint64), np.zeros(0, np.int64)), *parts]
        keys = np.concatenate([part.keys for part in parts])
        counts = np.concatenate([part.counts for part in parts])
        order = np.lexsort((keys, -counts))[:most]
        return Ranking(keys[order], counts[order])


@dataclass(frozen=True)
class Sample:
    """Weighted rows of frequent targets."""

    keys: Keys
    snippets: Ints
    rows: Cells


@dataclass(frozen=True)
class _Groups:
    """The rows of a dense table. Each is about one written form, or all the forms of a target."""

    forms: Ragged  # Each row's forms, commonest first.
    targets: Ints  # Each row's target.
    stems: Ints  # Where the rows of each target start.

    @property
    def firsts(self) -> Ints:
        return np.asarray(self.forms.items[self.forms.starts[:-1]])

    def add(self, view: Rows, wanted: Mask | None = None) -> Rows:
        """The sum of each row's forms in a `view`; zeros for the targets that are not `wanted`."""
        forms = self.forms
        if wanted is not None:
            forms = forms.where(wanted[self.targets].repeat(forms.lengths))
        return view.add(forms.items, forms.starts)


class Targets:
    """The targets of one shard, each the sum of its written forms.

    Before words are listed, the counts must have been through `pool_spellings`.
    """

    def __init__(self, counts: Counts, config: Config) -> None:
        self._counts, self._config = counts, config
        self._window = WINDOW.rows(counts, config)
        self._starts = runs(counts.targets)
        self.keys = counts.targets[self._starts[:-1]]
        self._form_tallies = TALLY.take(counts, config)
        self._tallies = Tallies(*map(self._by_target, self._form_tallies))
        self.snippets = self._tallies.stem_snippets
        self.with_contexts = np.flatnonzero(self._has(self._window))

    @cached_property
    def published(self) -> Mask:
        """Whether each target has contexts, and stood in enough different places to be shown."""
        places = list(map(self._by_target, self._places))
        return self._has(self._window) & self._enough(self.snippets, places)

    def marginals(self) -> Marginals:
        """This shard's part of the sum of each column."""
        # Only tf-idf asks how many targets have a context, which needs the forms summed first.
        if self._config.vectors.weighting == "tf-idf":
            return Marginals.of(self._rows(self.with_contexts))
        return Marginals.of(self._window, fill=False)

    def ranking(self) -> Ranking:
        """The published targets, by the snippets that hold them."""
        return Ranking(self.keys[self.published], self.snippets[self.published])

    def sample(self, chosen: Keys, background: Background) -> Sample:
        """The rows of the `chosen` targets that are here, weighted against the `background`."""
        rows = np.flatnonzero(np.isin(self.keys, chosen))
        weighted = self._weighted(self._rows(rows), background)
        cells = Cells.stack([strongest(part, _SAMPLE_CELLS) for part in weighted])
        if background.width <= DENSE_WIDTH:  # A third less to store.
            cells = replace(cells, columns=cells.columns.astype(np.int32))
        return Sample(self.keys[rows], self.snippets[rows], cells)

    def sparse_vectors(self, background: Background) -> pa.Table:
        """A table of vectors (see `store.vectors`), with a row for each published target."""
        rows = np.flatnonzero(self.published)
        cells = Cells.stack(list(self._weighted(self._rows(rows), background)))
        if self._config.query.chi_squared:
            shares = background.shares(cells.columns)
            cells = replace(cells, values=np.column_stack([cells.values, shares]))
        commonest = self._by_frequency()[self._starts[rows]]
        snippets = self.snippets[rows]
        return vectors.table(self._labels(commonest, snippets, snippets), cells)

    def dense_vectors(self, background: Background, bases: Bases) -> pa.Table:
        """The same, projected on the `bases`. Definitions and results bring in further targets."""
        counts, config = self._counts, self._config
        definitions, asked = DEFINITIONS.rows(counts, config), self._learns_from_results()
        defined, rare = self._has(definitions), self._seldom_searched()
        # What rests on too few searches may only be a row of its own, which can be left out.
        private = rare & ~self.published & ~defined
        asked &= private | ~rare
        groups = self._groups(np.flatnonzero(self.published | asked | defined))
        firsts, stem_snippets = groups.firsts, self.snippets[groups.targets]
        snippets = self._form_tallies.snippets[firsts, 0] if config.vectors.forms else stem_snippets
        weighted = self._weighted(groups.add(self._window), background, bases.window)
        meanings = Evidence(
            groups.stems,
            snippets,
            stem_snippets,
            bases.window.project(weighted),
            groups.add(definitions, defined).unpack(),
            groups.add(RESULTS.rows(counts, config), asked).unpack(),
        ).combine(bases.words)

        returned = self._tallies.returned[:, 0]
        support = self.snippets + asked * returned + defined * _DEFINITION_SUPPORT
        # A bare log tells which words are common, for their weights and for the speller.
        logged = SEARCHES.as_snippets(counts, config)
        support += self._by_target(logged)
        snippets = snippets + sum_runs(logged[groups.forms.items], groups.forms.starts)
        shown = self._shown(groups) | (definitions.sizes[firsts] > 0)
        kept = _kept(shown, groups.stems) & meanings.any(axis=1)
        labels = self._labels(firsts, snippets, support[groups.targets], shown)
        if SEARCHES.is_on(config):
            labels = labels.append_column("private", pa.array(private[groups.targets] & ~shown))
        labels, meanings = labels.filter(kept), meanings[kept]
        if config.spells:
            _spell(meanings, labels)
        return vectors.table(labels, meanings)

    def logged_words(self) -> pa.Table:
        """The words of bare logs that were searched often enough to be shown, without vectors."""
        logged = SEARCHES.as_snippets(self._counts, self._config)
        often = SEARCHES.take(self._counts, self._config) >= self._config.vectors.min_count
        forms = np.flatnonzero(often & (logged > 0))
        support = self._by_target(logged).repeat(np.diff(self._starts))
        return self._labels(forms, logged[forms], support[forms])

    def _learns_from_results(self) -> Mask:
        """The scarce targets that, as query words, returned enough snippets that lack them."""
        returned = self._tallies.returned
        return self._enough(returned[:, 0], [returned]) & (self.snippets < _ENOUGH_SNIPPETS)

    def _seldom_searched(self) -> Mask:
        """The targets that are known to be in fewer than `vectors.min_count` searches."""
        searches = self._by_target(SEARCHES.take(self._counts, self._config))
        return (searches < self._config.vectors.min_count) & SEARCHES.is_on(self._config)

    def _groups(self, chosen: Ints) -> _Groups:
        forms = Ragged(self._starts, self._by_frequency()).take(chosen)
        if not self._config.vectors.forms:
            return _Groups(forms, chosen, np.arange(len(chosen) + 1))
        apart = Ragged(np.arange(len(forms.items) + 1), forms.items)
        return _Groups(apart, chosen.repeat(forms.lengths), forms.starts)

    def _shown(self, groups: _Groups) -> Mask:
        """Whether each row's word may be listed."""
        if not self._config.vectors.forms:
            return np.asarray(self.published[groups.targets])
        places = [powers[groups.firsts] for powers in self._places]
        return self._enough(self._form_tallies.snippets[groups.firsts, 0], places)

    @cached_property
    def _places(self) -> list[Ints]:
        """Sums of powers, any of which can show that a form stood in different places."""
        if SURROUNDINGS.is_on(self._config):
            return SURROUNDINGS.take(self._counts, self._config)
        return [self._form_tallies.snippets]

    def _by_target(self, values: Ints) -> Ints:
        return sum_runs(values, self._starts)

    def _has(self, view: Rows) -> Mask:
        return self._by_target(view.sizes) > 0

    def _enough(self, snippets: Ints, places: Sequence[Ints]) -> Mask:
        """Whether each was seen in enough `snippets`, and in enough different `places`."""
        least = self._config.vectors.min_count
        enough = snippets >= least
        different = np.max([distinct.distinct(powers[enough]) for powers in places], axis=0)
        enough[enough] = different >= min(least, distinct.MOST)
        return enough

    def _by_frequency(self) -> Ints:
        """The forms, with each target's commonest first."""
        return np.lexsort((-self._form_tallies.snippets[:, 0], self._counts.targets))

    def _labels(
        self, forms: Ints, snippets: Ints, support: Ints, shown: Mask | None = None
    ) -> pa.Table:
        counts, shown = self._counts, np.ones(len(forms), np.bool_) if shown is None else shown
        return pa.table(
            {
                "key": counts.targets[forms],
                "form": counts.forms[forms] * shown,
                "word": counts.words.take(pa.array(forms, mask=~shown)),
                "snippets": snippets,
                "support": support,
            }
        )

    def _rows(self, rows: Array) -> Rows:
        lengths = np.diff(self._starts)[rows]
        members = ranges(self._starts[rows], lengths)
        return self._window.add(members, starts_of(lengths))

    def _weighted(
        self, counts: Rows, background: Background, basis: Basis | None = None
    ) -> Iterator[Cells]:
        settings = self._config.vectors
        # Most cells are outside the basis, and need no weight unless they compete for a place.
        wanted = places_in(basis.columns) if basis and not settings.contexts else None
        cuts = runs(counts.starts[:-1] // _STEP_BYTES).tolist() if len(counts) else [0, 0]
        for first, last in pairwise(cuts):
            weighted = weigh(settings.weighting, counts.slice(first, last), background, wanted)
            yield strongest(weighted, settings.contexts)


def _kept(shown: Mask, stems: Ints) -> Mask:
    """The shown rows. A target with none keeps one row, without a word, for its forms to borrow."""
    kept = shown.copy()
    kept[stems[:-1]] |= sum_runs(shown.astype(np.int64), stems) == 0
    return kept


def _spell(meanings: Floats, labels: pa.Table) -> None:
    """Mix its spelling into each row that has a word, in place."""
    shown, spelt = np.asarray(labels["word"].is_valid()), labels.drop_null()
    words, keys, support = spelt["word"].to_pylist(), *(spelt[it] for it in ("key", "support"))
    meanings[shown] = add_spelling(meanings[shown], words, keys.to_numpy(), support.to_numpy())


def masses(marginals: Marginals, config: Config) -> Array:
    """The sums of these `marginals`, for each row of the sketch that `config` names."""
    sketch = config.sketch.make()
    return marginals.masses(sketch.size // sketch.depth, sketch.depth, config.vectors.smoothing)


def background(marginals: Marginals, masses: Array, targets: int, config: Config) -> Background:
    """What weighting needs: the `marginals`, their `masses` and the number of `targets`."""
    sketch = config.sketch.make()
    width = sketch.size // sketch.depth
    return Background(marginals, masses, targets, width, config.vectors.smoothing)


def fit_bases(samples: Sequence[Sample], config: Config, threads: int) -> Bases:
    """The SVD of the `samples`, and their own vectors in it, computed on so many `threads`."""
    # Shards are ranges of keys, so this puts all rows in key order.
    samples = sorted(samples, key=lambda sample: sample.keys[:1].tolist())
    keys = np.concatenate([sample.keys for sample in samples])
    parts = [sample.rows for sample in samples]
    snippets = np.concatenate([sample.snippets for sample in samples])
    settings = config.vectors
    if not len(keys):  # Only a teacher can make a model of this.
        nothing = Basis(np.zeros(1, np.int64), np.zeros((1, settings.dimensions), np.float32))
        return Bases(nothing, nothing)
    rank, power = settings.dimensions, settings.power
    if settings.words_per_dimension:
        rank = min(rank, max(_LEAST_RANK, len(keys) // settings.words_per_dimension))
        # With a direction for every word, the weak ones are noise, which `power` would amplify.
        power *= 1 - rank / max(len(keys), rank)
    seed = config.sketch.seed
    basis = fit_basis(parts, settings.columns, rank, power, settings.skip, seed, threads)
    if config.spells:
        # However few directions the text gives, spellings need room to differ.
        spare = settings.dimensions - basis.directions.shape[1]
        basis = replace(basis, directions=np.pad(basis.directions, ((0, 0), (0, spare))))
    found = np.vstack(each(lambda part: basis.project([part]), parts, threads))
    return Bases(basis, word_basis(keys, snippets, found))


def word_basis(keys: Keys, snippets: Ints, found: Floats) -> Basis:
    """Words less their mean, weighed by rarity, so that a sum says what sets a text apart."""
    rarity = np.log(4 * snippets.max(initial=1) / snippets)
    usual = snippets * rarity
    centred = found - (usual / usual.sum()).astype(np.float32) @ found
    columns, firsts = np.unique(DESCRIBING.index_vectors(keys).columns, return_index=True)
    return Basis(columns, (centred * rarity[:, None]).astype(np.float32)[firsts])
