"""Deriving: total counts to word vectors, shard by shard."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np
import pyarrow as pa
from apache_beam.pvalue import AsList, AsSingleton

from querysim.learn import targets
from querysim.learn.spellings import pool_spellings
from querysim.learn.targets import Ranking, Sample, Targets
from querysim.settings import Config
from querysim.sketches.arrays import Array, Cells, find
from querysim.sketches.reduction import Bases
from querysim.sketches.weighting import Background, Marginals
from querysim.transforms.store import Gathered, Shard
from querysim.transforms.work import Work, bulky

# The marginals of this many columns are one element of 50 MB.
_SHARED_COLUMNS = 1 << 21


class _Measured(NamedTuple):
    shard: int
    marginals: Marginals
    targets: int
    ranking: Ranking


@dataclass
class SumMarginals(beam.PTransform):
    """Shard -> (shard, its own marginals or None), one Background, and one Ranking of targets.

    A sketch's marginals are no larger than it is wide, so they are in the background, a side input.
    Those of exact counts, or of a very wide sketch, would be too large for that, so each shard is
    joined with its own only.
    """

    config: Config
    shards: int

    def expand(self, shards: beam.PCollection) -> tuple[beam.PCollection, ...]:
        measured = shards | Work(self._measure)
        count = measured | "Targets" >> beam.Map(attrgetter("targets")) | beam.CombineGlobally(sum)
        rankings = measured | "Rankings" >> beam.Map(attrgetter("ranking"))
        if self.config.sketch.make().size <= _SHARED_COLUMNS:
            own = measured | "Marginals" >> beam.Map(attrgetter("marginals"))
            shared = own | "Sum" >> beam.CombineGlobally(_merge_marginals)
            joined = measured | beam.Map(lambda it: (it.shard, None))
            masses = shared | beam.Map(targets.masses, self.config)
        else:
            asked = measured | beam.FlatMap(self._ask) | "ByContext" >> beam.GroupByKey()
            answers = asked | beam.FlatMapTuple(self._answer).with_outputs("masses", main="totals")
            shared = count | beam.Map(lambda _: _merge_marginals([]))
            pieces = answers.totals | "ByShard" >> beam.GroupByKey()
            joined = pieces | beam.MapTuple(lambda shard, own: (shard, _merge_marginals(own)))
            masses = answers.masses
        background = shared | beam.Map(self._background, AsList(masses), AsSingleton(count))
        return joined, background, rankings | beam.CombineGlobally(self._top).without_defaults()

    def _measure(self, shard: Shard) -> Iterator[_Measured]:
        own = Targets(shard.counts(), self.config)
        ranking = self._top([own.ranking()])
        yield _Measured(shard.number, own.marginals(), len(own.with_contexts), ranking)

    def _top(self, parts: Iterable[Ranking]) -> Ranking:
        return Ranking.top(parts, self.config.vectors.sample)

    def _ask(self, measured: _Measured) -> Iterator[tuple[int, Any]]:
        shard, own = measured.shard, measured.marginals
        size, parts = self.config.sketch.make().size, self.shards
        bounds = np.searchsorted(own.columns, [size * part // parts for part in range(parts + 1)])
        for part in range(parts):
            yield part, (shard, own.take(slice(bounds[part], bounds[part + 1])))

    def _answer(self, _: int, asking: Iterable[tuple[int, Marginals]]) -> Iterator[Any]:
        asked = list(asking)
        totals = Marginals.merge([own for _, own in asked])
        yield beam.TaggedOutput("masses", targets.masses(totals, self.config))
        for shard, own in asked:
            yield shard, totals.take(find(totals.columns, own.columns))

    def _background(self, marginals: Marginals, masses: list[Array], count: int) -> Background:
        # Sorted, so that rounding does not depend on which worker came first.
        summed = np.sort(masses, axis=0).sum(axis=0)
        return targets.background(marginals, summed, count, self.config)


@dataclass
class SampleRows(beam.PTransform):
    """Shard -> the weighted rows of the `commonest` targets, as a dict of arrays."""

    config: Config
    background: AsSingleton
    commonest: AsSingleton

    def expand(self, shards: beam.PCollection) -> beam.PCollection:
        return bulky(shards | Work(self._sample, chosen=self.commonest, background=self.background))

    def _sample(self, shard: Shard, chosen: Ranking, background: Background) -> Iterator[Any]:
        own = Targets(shard.counts(), self.config).sample(
            chosen.keys, _for_shard(background, shard)
        )
        yield {"keys": own.keys, "snippets": own.snippets, **vars(own.rows)}


@dataclass
class FitBasis(beam.PTransform):
    """Gathered samples -> one Bases, by an SVD on so many `threads`."""

    config: Config
    threads: int

    def expand(self, samples: beam.PCollection) -> beam.PCollection:
        return samples | Work(self._fit)

    def _fit(self, gathered: Gathered) -> Iterator[Bases]:
        found = (part.values() for part in gathered.parts())
        samples = [Sample(keys, snippets, Cells(*rows)) for keys, snippets, *rows in found]
        yield targets.fit_bases(samples, self.config, self.threads)


@dataclass
class Weigh(beam.PTransform):
    """Shard -> (shard, Table of vectors), projected if there is a basis."""

    config: Config
    background: AsSingleton
    basis: AsSingleton | None = None

    def expand(self, shards: beam.PCollection) -> beam.PCollection:
        return bulky(shards | Work(self._weigh, background=self.background, basis=self.basis))

    def _weigh(
        self, shard: Shard, background: Background, basis: Bases | None
    ) -> Iterator[tuple[int, pa.Table]]:
        rows = Targets(pool_spellings(shard.counts(), self.config.text), self.config)
        own = _for_shard(background, shard)
        yield shard.number, rows.dense_vectors(own, basis) if basis else rows.sparse_vectors(own)


def _for_shard(background: Background, shard: Shard) -> Background:
    return background if shard.joined is None else replace(background, marginals=shard.joined)


def _merge_marginals(parts: Iterable[Marginals]) -> Marginals:
    return Marginals.merge([Marginals(*np.zeros((3, 0), np.int64)), *parts])
