"""Making the speller, from the vectors' words and from the counts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import pyarrow as pa
from apache_beam.pvalue import AsList, AsSingleton

from querysim.learn import spellers
from querysim.learn.logged import Logged
from querysim.learn.views import QUERY_VIEWS, WINDOW
from querysim.settings import Config
from querysim.sketches.hashing import fingerprints
from querysim.store.blobs import Stored
from querysim.store.vectors import by_shard
from querysim.text.speller import ContextSpeller, Speller
from querysim.transforms.store import ReadCounts, Shard
from querysim.transforms.work import Work


@dataclass
class MakeSpeller(beam.PTransform):
    """(shard, Table of vectors) -> one Speller, whose size has a fixed limit.

    Under `vectors.spell_in_context` it also learns from each shard of the `total` counts.
    """

    total: Stored
    config: Config

    def expand(self, tables: beam.PCollection) -> beam.PCollection:
        own = tables | "Words" >> beam.MapTuple(lambda _, table: spellers.commonest([table]))
        words = own | "Commonest" >> beam.CombineGlobally(spellers.commonest).without_defaults()
        listed = words | Work(self._list)
        if not self.config.vectors.spell_in_context:
            return listed
        shards = (
            tables | "Shards" >> beam.MapTuple(lambda shard, _: (shard, None)) | beam.Reshuffle()
        )
        stems = AsSingleton(words | beam.Map(spellers.Stems.of, self.config))
        windows = shards | "Windows" >> ReadCounts(self.total, [WINDOW.name])
        pairs = windows | Work(self._pair, stems=stems)
        queries = shards | "Queries" >> ReadCounts(self.total, QUERY_VIEWS)
        votes = (
            queries
            | Work(self._vote, speller=AsSingleton(listed))
            | beam.GroupByKey()
            | beam.MapTuple(lambda _, own: spellers.most_voted([spellers.sum_votes(own)]))
            | "MostVoted" >> beam.CombineGlobally(spellers.most_voted)
        )
        taught = tables | "Taught" >> beam.MapTuple(lambda _, table: spellers.taught_forms(table))
        sides = AsList(pairs), AsSingleton(votes), AsList(taught)
        return listed | beam.Map(spellers.complete, *sides)

    def _list(self, words: pa.Table) -> Iterator[Speller]:
        yield spellers.list_words(words, self.config)

    def _pair(self, shard: Shard, stems: spellers.Stems) -> Iterator[Any]:
        yield spellers.find_pairs(shard.counts(), stems, self.config)

    def _vote(self, shard: Shard, speller: ContextSpeller) -> Iterator[Any]:
        if len(counts := shard.counts()):
            votes = spellers.count_votes(Logged.of(counts, self.config), speller, self.config)
            for part, rows in by_shard(fingerprints(votes["word"].to_pylist()), len(self.total)):
                yield part, votes.take(rows)
