"""From one shard of total counts to its word vectors: the second half of Algorithm 4."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa

from querysim.learn.blocks import DESCRIBING, RETURNED, SNIPPETS, STEM_SNIPPETS
from querysim.learn.meanings import Evidence
from querysim.settings import Config
from querysim.sketches import distinct
from querysim.sketches.arrays import (
    Array,
    Cells,
    Floats,
    Ints,
    Keys,
    Mask,
    ranges,
    runs,
    starts_of,
    sum_runs,
)
from querysim.sketches.kinds import truncate
from querysim.sketches.reduction import Bases, Basis, fit_basis, places_in, strongest
from querysim.sketches.rows import DENSE_WIDTH, Rows
from querysim.sketches.threads import each
from querysim.sketches.weighting import Background, Marginals, weigh
from querysim.store import vectors
from querysim.store.counts import DEFINITIONS, RESULTS, TALLY, WINDOW, Counts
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
    """Some targets, each with the number of snippets that hold it."""

    keys: Keys
    snippets: Ints

    @staticmethod
    def top(parts: Sequence["Ranking"], count: int) -> "Ranking":
        keys = np.concatenate([part.keys for part in parts])
        snippets = np.concatenate([part.snippets for part in parts])
        order = np.lexsort((keys, -snippets))[:count]
        return Ranking(keys[order], snippets[order])


@dataclass(frozen=True)
class Sample:
    """Weighted rows of frequent targets."""

    keys: Keys
    snippets: Ints
    rows: Cells


class Targets:
    """The targets of one shard, each the sum of its written forms."""

    def __init__(self, counts: Counts, config: Config) -> None:
        if width := config.vectors.truncate:
            window = truncate(counts.views[WINDOW], width)
            counts = replace(counts, views=counts.views | {WINDOW: window})
        self._counts, self._config = counts, config
        self._starts = runs(counts.targets)
        self.keys = counts.targets[self._starts[:-1]]
        self._form_tallies = counts.views[TALLY].to_dense()
        self._tallies = sum_runs(self._form_tallies, self._starts)
        self.snippets = self._tallies[:, STEM_SNIPPETS]
        self.with_contexts = np.flatnonzero(self._has(WINDOW))
        enough = self._enough(self.snippets, self._tallies[:, SNIPPETS])
        self.published = np.flatnonzero(self._has(WINDOW) & enough)

    def marginals(self) -> Marginals:
        # Only tf-idf asks how many targets have a context, which needs the forms summed first.
        if self._config.vectors.weighting == "tf-idf":
            return Marginals.of(self._rows(self.with_contexts))
        return Marginals.of(self._counts.views[WINDOW], fill=False)

    def ranking(self) -> Ranking:
        return Ranking(self.keys[self.published], self.snippets[self.published])

    def sample(self, chosen: Keys, background: Background) -> Sample:
        rows = np.flatnonzero(np.isin(self.keys, chosen))
        weighted = self._weighted(self._rows(rows), background)
        cells = Cells.stack([strongest(part, _SAMPLE_CELLS) for part in weighted])
        if background.width <= DENSE_WIDTH:  # A third less to store.
            cells = replace(cells, columns=cells.columns.astype(np.int32))
        return Sample(self.keys[rows], self.snippets[rows], cells)

    def sparse_vectors(self, background: Background) -> pa.Table:
        """A table of vectors (see `store.vectors`), with a row for each published target."""
        rows = self.published
        cells = Cells.stack(list(self._weighted(self._rows(rows), background)))
        if self._config.query.chi_squared:
            shares = background.shares(cells.columns)
            cells = replace(cells, values=np.column_stack([cells.values, shares]))
        commonest = self._by_frequency()[self._starts[rows]]
        snippets = self.snippets[rows]
        return vectors.table(self._labels(commonest, snippets, snippets), cells)

    def dense_vectors(self, background: Background, bases: Bases) -> pa.Table:
        """The same, projected. Definitions and search results bring in further targets."""
        returned = self._tallies[:, RETURNED]
        asked = self._enough(returned[:, 0], returned) & (self.snippets < _ENOUGH_SNIPPETS)
        defined = self._has(DEFINITIONS)
        published = np.isin(np.arange(len(self.keys)), self.published)
        chosen = np.flatnonzero(published | asked | defined)
        support = self.snippets + asked * returned[:, 0] + defined * _DEFINITION_SUPPORT

        # Each row of evidence is about one written form, or about all the forms of a target.
        sizes = np.diff(self._starts)[chosen]
        members = self._by_frequency()[ranges(self._starts[chosen], sizes)]
        apart = self._config.vectors.forms
        groups = np.arange(len(members) + 1) if apart else starts_of(sizes)
        stems = starts_of(sizes) if apart else np.arange(len(chosen) + 1)
        firsts, owners = members[groups[:-1]], np.repeat(chosen, np.diff(stems))
        tallies = self._form_tallies[firsts, SNIPPETS]
        snippets = tallies[:, 0] if apart else self.snippets[owners]

        def described(view: str, wanted: Mask) -> Cells:
            lengths = np.diff(groups) * wanted[owners]
            rows = members[ranges(groups[:-1], lengths)]
            return self._counts.views[view].add(rows, starts_of(lengths)).unpack()

        window = self._counts.views[WINDOW].add(members, groups)
        meanings = Evidence(
            stems,
            snippets,
            self.snippets[owners],
            bases.window.project(self._weighted(window, background, bases.window)),
            described(DEFINITIONS, defined),
            described(RESULTS, asked),
        ).combine(bases.words)

        shown = self._enough(tallies[:, 0], tallies) if apart else published[owners]
        shown |= self._counts.views[DEFINITIONS].sizes[firsts] > 0
        # A target with no form to show keeps one row, without a word, for its forms to borrow.
        kept = shown.copy()
        kept[stems[:-1]] |= sum_runs(shown.astype(np.int64), stems) == 0
        kept &= meanings.any(axis=1)
        labels = self._labels(firsts, snippets, support[owners], shown).filter(kept)
        meanings, shown = meanings[kept], shown[kept]
        if self._config.spells:
            spelt = labels.drop_null()
            meanings[shown] = add_spelling(
                meanings[shown],
                spelt["word"].to_pylist(),
                spelt["key"].to_numpy(),
                spelt["support"].to_numpy(),
            )
        return vectors.table(labels, meanings)

    def _has(self, view: str) -> Mask:
        return np.asarray(sum_runs(self._counts.views[view].sizes, self._starts) > 0)

    def _enough(self, snippets: Ints, powers: Ints) -> Mask:
        """Whether each was seen in enough snippets, not all of them copies."""
        least = self._config.vectors.min_count
        enough = snippets >= least
        enough[enough] = distinct.distinct(powers[enough]) >= min(least, distinct.MOST)
        return enough

    def _by_frequency(self) -> Ints:
        """The forms, with each target's commonest first."""
        return np.lexsort((-self._form_tallies[:, SNIPPETS.start], self._counts.targets))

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
        return self._counts.views[WINDOW].add(members, starts_of(lengths))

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


def masses(marginals: Marginals, config: Config) -> Array:
    sketch = config.sketch.make()
    return marginals.masses(sketch.size // sketch.depth, sketch.depth, config.vectors.smoothing)


def background(marginals: Marginals, masses: Array, targets: int, config: Config) -> Background:
    sketch = config.sketch.make()
    width = sketch.size // sketch.depth
    return Background(marginals, masses, targets, width, config.vectors.smoothing)


def fit(samples: Sequence[Sample], config: Config, threads: int) -> Bases:
    # Shards are ranges of keys, so this puts all rows in key order.
    samples = sorted(samples, key=lambda sample: sample.keys[:1].tolist())
    keys = np.concatenate([sample.keys for sample in samples])
    parts = [sample.rows for sample in samples]
    snippets = np.concatenate([sample.snippets for sample in samples])
    settings = config.vectors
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
    return Bases(basis, _word_basis(keys, snippets, found))


def _word_basis(keys: Keys, snippets: Ints, found: Floats) -> Basis:
    """Words less their mean, weighed by rarity, so that a sum says what sets a text apart."""
    rarity = np.log(4 * snippets.max(initial=1) / snippets)
    usual = snippets * rarity
    centred = found - (usual / usual.sum()).astype(np.float32) @ found
    columns, firsts = np.unique(DESCRIBING.index_vectors(keys).columns, return_index=True)
    return Basis(columns, (centred * rarity[:, None]).astype(np.float32)[firsts])
