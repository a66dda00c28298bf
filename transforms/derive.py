"""Deriving: total counts to word vectors, shard by shard.

A step that needs a shard reads it again from the store, which costs less than a shuffle would.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np
import pyarrow as pa
from apache_beam.pvalue import AsList, AsSingleton

from querysim.learn import targets as deriving
from querysim.learn.targets import Ranking, Sample, Targets
from querysim.settings import Config
from querysim.sketches.arrays import Array, Cells, find
from querysim.sketches.reduction import Bases
from querysim.sketches.threads import each
from querysim.sketches.weighting import Background, Marginals
from querysim.store import vectors
from querysim.store.blobs import Stored
from querysim.store.count_files import read_counts
from querysim.store.manifest import Blob, Folder
from querysim.store.shards import read_arrays, write_arrays
from querysim.text.speller import MOST_WORDS, Speller
from querysim.transforms.work import Work

# A shard's number, and its own marginals if they were joined to it.
Shard = tuple[int, Marginals | None]

# The marginals of this many columns are one element of 50 MB.
_SHARED_COLUMNS = 1 << 21
_READS_AT_ONCE = 16
_NO_WORDS = pa.schema({"word": pa.large_string(), "snippets": pa.int64()}).empty_table()


@dataclass
class OverTotals(beam.PTransform):
    total: Stored
    config: Config

    def targets(self, shard: int) -> Targets:
        return Targets(read_counts(self.total, shard, len(self.total)), self.config)


class _Measured(NamedTuple):
    shard: int
    marginals: Marginals
    targets: int
    ranking: Ranking


class SumMarginals(OverTotals):
    """shard -> Shard, one Background, and one Ranking of the commonest targets.

    A sketch's marginals are no larger than it is wide, so they are in the background, a side input.
    Those of exact counts, or of a very wide sketch, would be too large for that, so each shard is
    joined with its own only.
    """

    def expand(self, shards: beam.PCollection) -> tuple[beam.PCollection, ...]:
        measured = shards | Work(self._measure)
        targets = (
            measured | "Targets" >> beam.Map(attrgetter("targets")) | beam.CombineGlobally(sum)
        )
        rankings = measured | "Rankings" >> beam.Map(attrgetter("ranking"))
        if self.config.sketch.make().size <= _SHARED_COLUMNS:
            own = measured | "Marginals" >> beam.Map(attrgetter("marginals"))
            shared = own | "Sum" >> beam.CombineGlobally(_merge_marginals)
            joined = shards | beam.Map(lambda shard: (shard, None))
            masses = shared | beam.Map(deriving.masses, self.config)
        else:
            asked = measured | beam.FlatMap(self._ask) | "ByContext" >> beam.GroupByKey()
            answers = asked | beam.FlatMapTuple(self._answer).with_outputs("masses", main="totals")
            shared = targets | beam.Map(lambda _: _merge_marginals([]))
            pieces = answers.totals | "ByShard" >> beam.GroupByKey()
            joined = pieces | beam.MapTuple(lambda shard, own: (shard, _merge_marginals(own)))
            masses = answers.masses
        background = shared | beam.Map(self._background, AsList(masses), AsSingleton(targets))
        return joined, background, rankings | beam.CombineGlobally(self._top).without_defaults()

    def _measure(self, shard: int) -> Iterator[_Measured]:
        own = self.targets(shard)
        yield _Measured(shard, own.marginals(), len(own.with_contexts), self._top([own.ranking()]))

    def _top(self, parts: Iterable[Ranking]) -> Ranking:
        nothing = Ranking(np.zeros(0, np.uint64), np.zeros(0, np.int64))
        return Ranking.top([nothing, *parts], self.config.vectors.sample)

    def _ask(self, measured: _Measured) -> Iterator[tuple[int, Any]]:
        shard, own = measured.shard, measured.marginals
        size, parts = self.config.sketch.make().size, len(self.total)
        bounds = np.searchsorted(own.columns, [size * part // parts for part in range(parts + 1)])
        for part in range(parts):
            yield part, (shard, own.take(slice(bounds[part], bounds[part + 1])))

    def _answer(self, _: int, asking: Iterable[tuple[int, Marginals]]) -> Iterator[Any]:
        asked = list(asking)
        totals = Marginals.merge([own for _, own in asked])
        yield beam.TaggedOutput("masses", deriving.masses(totals, self.config))
        for shard, own in asked:
            yield shard, totals.take(find(totals.columns, own.columns))

    def _background(self, marginals: Marginals, masses: list[Array], targets: int) -> Background:
        # Sorted, so that rounding does not depend on which worker came first.
        summed = np.sort(masses, axis=0).sum(axis=0)
        return deriving.background(marginals, summed, targets, self.config)


@dataclass
class FitBasis(OverTotals):
    """Shard -> one Bases, from the rows of the `commonest` targets.

    They reach the one worker through the model's folder `scratch`, which is quicker than a shuffle.
    """

    background: AsSingleton
    commonest: AsSingleton
    scratch: str
    threads: int

    def expand(self, shards: beam.PCollection) -> beam.PCollection:
        samples = shards | Work(self._sample, chosen=self.commonest, background=self.background)
        return samples | beam.GroupByKey() | Work(self._fit)

    def _sample(self, shard: Shard, chosen: Ranking, background: Background) -> Iterator[Any]:
        own = self.targets(shard[0]).sample(chosen.keys, _for_shard(background, shard))
        arrays = {"keys": own.keys, "snippets": own.snippets, **vars(own.rows)}
        yield 0, write_arrays(f"{self.total.model}/{self.scratch}", f"{shard[0]}.arrow", arrays)

    def _fit(self, element: tuple[int, Iterable[Blob]]) -> Iterator[Bases]:
        stored = Stored(self.total.model, Folder(self.scratch, tuple(element[1]), ()))
        found = each(partial(read_arrays, stored), stored.folder.shards, _READS_AT_ONCE)
        samples = [Sample(keys, snippets, Cells(*rows)) for keys, snippets, *rows in found]
        yield deriving.fit(samples, self.config, self.threads)


@dataclass
class Weigh(OverTotals):
    """Shard -> (shard, Table of vectors), projected if there is a basis."""

    background: AsSingleton
    basis: AsSingleton | None = None

    def expand(self, shards: beam.PCollection) -> beam.PCollection:
        return shards | Work(self._weigh, background=self.background, basis=self.basis)

    def _weigh(
        self, shard: Shard, background: Background, basis: Bases | None
    ) -> Iterator[tuple[int, pa.Table]]:
        targets, own = self.targets(shard[0]), _for_shard(background, shard)
        yield shard[0], targets.dense_vectors(own, basis) if basis else targets.sparse_vectors(own)


@dataclass
class ListSpellings(beam.PTransform):
    """(shard, Table of vectors) -> one Speller, of a fixed number of the commonest words."""

    config: Config

    def expand(self, tables: beam.PCollection) -> beam.PCollection:
        words = tables | beam.MapTuple(lambda _, table: _commonest([table]))
        return words | beam.CombineGlobally(_commonest).without_defaults() | Work(self._index)

    def _index(self, words: pa.Table) -> Iterator[Speller]:
        snippets = np.maximum(words["snippets"].to_numpy(), 1)
        yield Speller.of(words["word"].to_pylist(), snippets, self.config.text.stop_words)


def _commonest(tables: Iterable[pa.Table]) -> pa.Table:
    words = vectors.listed([_NO_WORDS, *tables])
    # A slice would pickle its whole parent.
    return words.take(np.arange(min(len(words), MOST_WORDS)))


def _for_shard(background: Background, shard: Shard) -> Background:
    return background if shard[1] is None else replace(background, marginals=shard[1])


def _merge_marginals(parts: Iterable[Marginals]) -> Marginals:
    return Marginals.merge([Marginals(*np.zeros((3, 0), np.int64)), *parts])
