"""Teaching: a pretrained encoder's vectors of words and queries, and mixing them into a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import TYPE_CHECKING

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from apache_beam.pvalue import AsSingleton
from apache_beam.utils.shared import Shared
from msgspec import Struct

from querysim.learn import lessons
from querysim.learn.lessons import Subject, heaviest, syllabus
from querysim.learn.logged import Logged, heaviness
from querysim.learn.spellings import pool_spellings
from querysim.learn.targets import Targets, word_basis
from querysim.learn.taught import Tutor
from querysim.learn.views import DESCRIBING, QUERY_VIEWS, SEARCHES, TALLY
from querysim.settings import Config
from querysim.sketches.arrays import Array, Floats
from querysim.sketches.reduction import Bases, Basis
from querysim.store import vectors
from querysim.store.blobs import Stored
from querysim.store.count_files import read_counts
from querysim.store.manifest import Teacher
from querysim.store.shards import read_table
from querysim.transforms.store import Written
from querysim.transforms.work import Work

if TYPE_CHECKING:
    from querysim.neural.pretrained import SentenceEncoder

_MOST_COMMON_WORDS = 50_000


class Encoded(Struct, tag=True):
    """How many texts the teacher encoded, because no earlier lessons held them."""

    texts: int


@dataclass
class SharedEncoder:
    """The encoder of a `teacher`, which a worker loads once for all its threads."""

    teacher: Teacher
    _shared: Shared = field(default_factory=Shared)

    def __call__(self) -> "SentenceEncoder":
        from querysim.neural.appointing import load_teacher

        # The runner has a thread for each core already.
        encoder: SentenceEncoder = self._shared.acquire(lambda: load_teacher(self.teacher, 1))
        return encoder


@dataclass
class ChooseTexts(beam.PTransform):
    """shard -> (shard of the lessons, its syllabus).

    The syllabus has the heaviest queries in the `total` counts, the language's common words, and
    the commonest of the other published `words`.
    """

    total: Stored
    words: Stored
    config: Config
    encoder: SharedEncoder

    def expand(self, shards: beam.PCollection) -> beam.PCollection:
        most = self.config.teacher
        words = (
            shards | Work(self._words) | "TopWords" >> beam.CombineGlobally(heaviest, most.words)
        )
        queries = (
            shards | Work(self._queries) | "Top" >> beam.CombineGlobally(heaviest, most.queries)
        )
        return words | Work(self._deal, queries=AsSingleton(queries)) | beam.Reshuffle()

    def _words(self, shard: int) -> Iterator[pa.Table]:
        listed = vectors.listed([read_table(self.words, shard)])
        logged = _logged_words(self.total, shard, self.config).select(["word", "snippets"])
        both = pa.concat_tables([listed, logged]).group_by("word").aggregate([("snippets", "max")])
        rows = syllabus(both["word"].to_pylist(), Subject.OWN_WORD, both["snippets_max"].to_numpy())
        yield heaviest([rows], self.config.teacher.words)

    def _queries(self, shard: int) -> Iterator[pa.Table]:
        counts = read_counts(self.total, shard, len(self.total), QUERY_VIEWS)
        public = Logged.of(counts, self.config).public
        subjects = np.where(public, Subject.PUBLIC_QUERY, Subject.PRIVATE_QUERY)
        rows = syllabus(counts.words, subjects, heaviness(counts, self.config)[1])
        yield heaviest([rows], self.config.teacher.queries)

    def _deal(self, own: pa.Table, queries: pa.Table) -> Iterator[tuple[int, pa.Table]]:
        from querysim.neural.common_words import common_words

        most, encoder = self.config.teacher.words, self.encoder()
        words = common_words(self.config.text, encoder, min(most // 2, _MOST_COMMON_WORDS))
        common = syllabus(words, Subject.COMMON_WORD, -np.arange(len(words)))
        own = own.filter(pc.invert(pc.is_in(own["text"], common["text"])))[: most - len(common)]
        rows = pa.concat_tables([common, own, queries])
        # All that the encoder cannot read would get one and the same vector.
        return lessons.deal(rows.filter(encoder.can_read(rows["text"].to_pylist())))


@dataclass
class EncodeTexts(beam.PTransform):
    """(shard, syllabus) -> the Written lessons in `folder` of the `model`, and Encoded."""

    encoder: SharedEncoder
    model: str
    folder: str
    earlier: Sequence[Stored]

    def expand(self, syllabuses: beam.PCollection) -> beam.PCollection:
        return syllabuses | Work(self._encode)

    def _encode(self, element: tuple[int, pa.Table]) -> Iterator[Written | Encoded]:
        def encode(texts: list[str]) -> Floats:
            return self.encoder().encode(texts)

        blob, new = lessons.write_lessons(
            f"{self.model}/{self.folder}", *element, self.earlier, encode
        )
        yield Written(self.folder, blob, len(element[1]))
        yield Encoded(new)


@dataclass
class SharedTutor:
    """A `Tutor` of these arguments, which a worker loads once for all its threads."""

    lessons: Stored
    config: Config
    shards: int
    _shared: Shared = field(default_factory=Shared)

    def __call__(self) -> Tutor:
        tutor: Tutor = self._shared.acquire(lambda: Tutor(self.lessons, self.config, self.shards))
        return tutor


@dataclass
class AlignTeacher(beam.PTransform):
    """shard -> one matrix, which takes the teacher's vectors to the space of the stored `words`."""

    words: Stored
    tutor: SharedTutor

    def expand(self, shards: beam.PCollection) -> beam.PCollection:
        return shards | Work(self._multiply) | beam.CombineGlobally(sum) | Work(self._solve)

    def _multiply(self, shard: int) -> Iterator[Array]:
        yield self.tutor().products(shard, read_table(self.words, shard))

    def _solve(self, products: Array) -> Iterator[Floats]:
        yield self.tutor().projection(products)


@dataclass
class TeachWords(beam.PTransform):
    """shard -> (shard, Table of vectors): the stored `words`, mixed with the teacher's.

    If there are none, `logs` are the counts whose logged words are to be listed in their place.
    """

    words: Stored
    tutor: SharedTutor
    projection: AsSingleton
    logs: Stored | None

    def expand(self, shards: beam.PCollection) -> beam.PCollection:
        return shards | Work(self._teach, projection=self.projection)

    def _teach(self, shard: int, projection: Floats) -> Iterator[tuple[int, pa.Table]]:
        table = read_table(self.words, shard)
        logged = _logged_words(self.logs, shard, self.tutor.config) if self.logs else table[:0]
        yield shard, self.tutor().teach(shard, table, projection, logged)


@dataclass
class ReadResultsAnew(beam.PTransform):
    """(shard, Table of taught vectors) -> one Basis: the words of `bases`, as they now are."""

    bases: AsSingleton

    def expand(self, tables: beam.PCollection) -> beam.PCollection:
        rows = tables | beam.Map(self._rows, self.bases) | beam.combiners.ToList()
        return rows | beam.Map(self._basis, self.bases)

    def _rows(self, element: tuple[int, pa.Table], bases: Bases) -> tuple[int, pa.Table]:
        shard, table = element
        keys, firsts = np.unique(table["key"].to_numpy(), return_index=True)
        wanted = np.isin(DESCRIBING.index_vectors(keys).columns, bases.words.columns)
        return shard, table.take(firsts[wanted])

    def _basis(self, parts: list[tuple[int, pa.Table]], bases: Bases) -> Basis:
        filled = [table for _, table in sorted(parts, key=itemgetter(0)) if len(table)]
        if not filled:
            return bases.words
        rows = vectors.Vectors.of(pa.concat_tables(filled))
        return word_basis(rows.keys, rows.support, np.asarray(rows.matrix) * vectors.STEP)


def _logged_words(total: Stored, shard: int, config: Config) -> pa.Table:
    counts = read_counts(total, shard, len(total), [TALLY.name, SEARCHES.name])
    return Targets(pool_spellings(counts, config.text), config).logged_words()
