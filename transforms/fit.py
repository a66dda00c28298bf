"""Fitting: from the logged queries' counts to what their features and results add to a query."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import apache_beam as beam
import numpy as np
from apache_beam.pvalue import AsSingleton

from querysim.learn import fitting
from querysim.learn.lessons import read_projection, read_result_words
from querysim.learn.logged import Logged, heaviness, without_titles
from querysim.learn.targets import Ranking
from querysim.score.lookup import Space
from querysim.score.stored import fixed_parts, with_words
from querysim.settings import Config
from querysim.sketches.arrays import Array
from querysim.sketches.reduction import unit
from querysim.store.blobs import Stored
from querysim.store.keyed import Fit
from querysim.store.shards import read_bases
from querysim.text.queries import read_queries
from querysim.transforms.store import Gathered, Shard
from querysim.transforms.teach import SharedTutor
from querysim.transforms.work import Work


@dataclass
class RankQueries(beam.PTransform):
    """Shard -> one Ranking of the `fit.queries` with the most evidence."""

    config: Config

    def expand(self, shards: beam.PCollection) -> beam.PCollection:
        most, own = self.config.fit.queries, shards | Work(self._rank)
        return own | beam.CombineGlobally(lambda parts: Ranking.top(parts, most)).without_defaults()

    def _rank(self, shard: Shard) -> Iterator[Ranking]:
        every = Ranking(*heaviness(shard.counts(), self.config))
        yield Ranking.top([every], self.config.fit.queries)


@dataclass
class ListQueries(beam.PTransform):
    """Shard -> the Logged among the `heaviest`, unless they are titles."""

    config: Config
    heaviest: AsSingleton

    def expand(self, shards: beam.PCollection) -> beam.PCollection:
        return shards | Work(self._list, heaviest=self.heaviest)

    def _list(self, shard: Shard, heaviest: Ranking) -> Iterator[Logged]:
        counts, chosen = shard.counts(), without_titles(heaviest.keys, heaviest.counts)
        rows = np.flatnonzero(np.isin(counts.targets, chosen))
        yield Logged.of(counts.take(rows), self.config)


@dataclass
class SumResults(beam.PTransform):
    """Logged -> Examples, as a dict of arrays, in the space of the stored word `vectors`.

    A `tutor` adds what the teacher takes each query to mean.
    """

    vectors: Stored
    tutor: SharedTutor | None = None

    def expand(self, logged: beam.PCollection) -> beam.PCollection:
        return logged | Work(self._sum)

    def _sum(self, logged: Logged) -> Iterator[dict[str, Array]]:
        if self.tutor:
            stored = self.tutor.lessons
            meanings = self.tutor().lessons.query_meanings(logged.texts.to_pylist())
            found = fitting.examples(logged, read_result_words(stored))
            found = replace(found, taught=unit(meanings @ read_projection(stored)))
        else:
            found = fitting.examples(logged, read_bases(self.vectors).words)
        yield found.to_arrays()


@dataclass
class FitQueries(beam.PTransform):
    """Gathered examples -> one Fit. Its size, and so this step's, is bounded by `fit.*`."""

    vectors: Stored
    space: Space
    threads: int

    def expand(self, examples: beam.PCollection) -> beam.PCollection:
        return examples | Work(self._fit)

    def _fit(self, gathered: Gathered) -> Iterator[Fit]:
        given = fitting.Examples.stack(gathered.parts(), self.space.config.vectors.dimensions)
        lookup = fixed_parts(self.vectors, self.space, self.threads)
        queries = read_queries(given.texts, lookup.lexicon, as_written=True)
        yield fitting.fit(given, queries, with_words(lookup, self.vectors, queries))
