"""Scoring by a join, so that no worker holds the model: figure 3.1 of the thesis."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import apache_beam as beam
import pyarrow as pa
from apache_beam.utils.shared import Shared

from querysim import files
from querysim.model import load
from querysim.score.composer import score_pairs
from querysim.score.lookup import Lookup, Space, wanted
from querysim.score.stored import fixed_parts, space_of
from querysim.score.vector_model import strings
from querysim.sketches.arrays import Keys
from querysim.store.blobs import Stored
from querysim.store.manifest import read_manifest
from querysim.store.shards import read_vectors
from querysim.store.vectors import Vectors, by_shard
from querysim.text.queries import Queries, read_queries
from querysim.transforms.work import Work


@dataclass
class ScorePairs(beam.PTransform):
    """(key, Table(left, right)) -> (key, Table(similarity, coverage)), row for row.

    Each table is a block of many pairs, under a key of its own.
    """

    vectors: Stored
    space: Space
    blend: str | None = None  # A sentence encoder that the workers can load.
    shared: Shared = field(default_factory=Shared, repr=False)

    @staticmethod
    def of(model: str, blend: str | None = None) -> "ScorePairs":
        """Score with the model in a folder that the workers can read."""
        path = files.absolute(model)
        manifest = read_manifest(path)
        if blend:
            load(path).blend(blend)  # Fails now, if it is going to.
        space = space_of(manifest.config, manifest.snippets, manifest.teacher)
        return ScorePairs(Stored(path, manifest.vectors), space, blend)

    def expand(self, pairs: beam.PCollection) -> beam.PCollection:
        queries = pairs | "GetQueries" >> Work(self._read)
        words = queries | "GetWords" >> beam.FlatMapTuple(self._words)
        found = words | "ByShard" >> beam.GroupByKey() | "LoadWordVectors" >> Work(self._load)
        joined = (queries, found) | "Join" >> beam.CoGroupByKey()
        scores = joined | "ComputeSimilarities" >> Work(self._score)
        if not self.blend:
            return scores
        both = (pairs, scores) | "JoinTexts" >> beam.CoGroupByKey()
        return both | Work(_blend, name=self.blend, shared=Shared())

    def _read(self, element: tuple[Hashable, pa.Table]) -> Iterator[tuple[Any, Queries]]:
        key, pairs = element
        texts, lexicon = pa.concat_arrays(_sides(pairs)), self._lookup({}).lexicon
        yield key, read_queries(texts, lexicon, self.space.config.by_form)

    def _words(self, key: Hashable, queries: Queries) -> Iterator[tuple[int, Any]]:
        lookup = self._lookup({})
        targets, forms = wanted(
            queries.words, queries.keys, lookup.lexicon, lookup.speller(), queries.guesses
        )
        for shard, places in by_shard(targets, len(self.vectors)):
            yield shard, (key, targets[places], forms[places])

    def _load(self, element: tuple[int, Iterable[tuple[Hashable, Keys, Keys]]]) -> Iterator[Any]:
        shard, asks = element
        rows = read_vectors(self.vectors, shard)
        for key, targets, forms in asks:
            yield key, (shard, rows.select(targets, forms))

    def _score(self, element: tuple[Hashable, Any]) -> Iterator[tuple[Any, pa.Table]]:
        key, ((queries,), found) = element
        yield key, score_pairs(queries, self._lookup(dict(found)))

    def _lookup(self, found: dict[int, Vectors]) -> Lookup:
        """The parts of fixed size are read once in a process, and the words are those `found`."""
        shared: Lookup = self.shared.acquire(partial(fixed_parts, self.vectors, self.space))
        return replace(shared, fetch=found.__getitem__)


def _sides(pairs: pa.Table) -> tuple[pa.Array, pa.Array]:
    return strings(pairs["left"]), strings(pairs["right"])


def _blend(element: tuple[Hashable, Any], name: str, shared: Shared) -> Iterator[Any]:
    from querysim.neural.blend import SentenceEncoder, mix

    key, ((pairs,), (scores,)) = element
    yield key, mix(scores, *_sides(pairs), shared.acquire(lambda: SentenceEncoder(name)))
