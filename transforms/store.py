"""Reading and writing a model's files.

A retry writes the same bytes to the same name, so it does no harm.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import pyarrow as pa
from msgspec import Struct

from querysim.sketches.arrays import Array
from querysim.sketches.threads import each
from querysim.store.blobs import Stored
from querysim.store.count_files import read_counts, sum_counts, write_counts
from querysim.store.counts import Counts
from querysim.store.manifest import Blob, Folder
from querysim.store.shards import Scratch, write_vectors
from querysim.transforms.work import Work, bulky

_READS_AT_ONCE = 16


class Written(Struct, tag=True):
    """A file in `folder`, a name within the model."""

    folder: str
    blob: Blob
    rows: int = 0


def folder_of(name: str, written: Sequence[object]) -> Folder:
    """The folder called `name`, from a job's reports of what it has `written`."""
    blobs = [file.blob for file in written if isinstance(file, Written) and file.folder == name]
    shards = sorted((blob for blob in blobs if blob.name[0].isdigit()), key=lambda blob: blob.name)
    return Folder(name, tuple(shards), tuple(blob for blob in blobs if blob not in shards))


@dataclass(frozen=True)
class Shard:
    """The `views` of one shard of the `total` counts, with whatever was `joined` to its `number`.

    The counts are fetched when they are asked for. A runner starts a new stage at each step that
    has a side input, and would otherwise store or shuffle the whole matrix to get it there.
    """

    total: Stored
    views: Sequence[str]
    number: int
    joined: Any

    def counts(self) -> Counts:
        return read_counts(self.total, self.number, len(self.total), self.views)


@dataclass
class ReadCounts(beam.PTransform):
    """(shard, anything) -> Shard, with only these `views` of the `total` counts."""

    total: Stored
    views: Sequence[str]

    def expand(self, shards: beam.PCollection) -> beam.PCollection:
        total, views = self.total, self.views
        return shards | beam.MapTuple(lambda number, joined: Shard(total, views, number, joined))


@dataclass
class Gather(beam.PTransform):
    """Dicts of arrays -> one Gathered, by way of files: that is quicker than a shuffle."""

    scratch: Scratch

    def expand(self, parts: beam.PCollection) -> beam.PCollection:
        return parts | Work(self._put) | beam.GroupByKey() | beam.MapTuple(self._get)

    def _put(self, arrays: dict[str, Array]) -> Iterator[tuple[int, Blob]]:
        yield 0, self.scratch.write(arrays)

    def _get(self, _: int, blobs: Iterable[Blob]) -> "Gathered":
        return Gathered(self.scratch, list(blobs))


@dataclass(frozen=True)
class Gathered:
    """The parts are read only when asked for, since Beam pickles what a step gives to size it."""

    scratch: Scratch
    blobs: list[Blob]

    def parts(self) -> list[dict[str, Array]]:
        return each(self.scratch.read, self.blobs, _READS_AT_ONCE)


@dataclass
class SumCounts(beam.PTransform):
    """shard -> ((name, shard), Counts): the sum of `added`, less that of `removed`."""

    name: str
    added: Sequence[Stored]
    removed: Sequence[Stored]
    shards: int

    def expand(self, shards: beam.PCollection) -> beam.PCollection:
        return bulky(shards | Work(self._sum))

    def _sum(self, shard: int) -> Iterator[tuple[tuple[str, int], Counts]]:
        yield (self.name, shard), sum_counts(self.added, self.removed, shard, self.shards)


@dataclass
class WriteCounts(beam.PTransform):
    """((folder, shard), Counts) -> Written."""

    model: str

    def expand(self, counts: beam.PCollection) -> beam.PCollection:
        return counts | Work(self._write)

    def _write(self, element: tuple[tuple[str, int], Counts]) -> Iterator[Written]:
        (folder, shard), counts = element
        yield Written(folder, write_counts(f"{self.model}/{folder}", shard, counts), len(counts))


@dataclass
class WriteVectors(beam.PTransform):
    """(shard, Table of vectors) -> Written."""

    model: str
    folder: str

    def expand(self, vectors: beam.PCollection) -> beam.PCollection:
        return vectors | Work(self._write)

    def _write(self, element: tuple[int, pa.Table]) -> Iterator[Written]:
        shard, table = element
        blob = write_vectors(f"{self.model}/{self.folder}", shard, table)
        yield Written(self.folder, blob, len(table) - table["word"].null_count)


@dataclass
class WriteBeside(beam.PTransform):
    """Something that lies beside the vectors, such as the basis -> Written."""

    model: str
    folder: str
    write: Callable[[str, Any], Blob | list[Blob]]

    def default_label(self) -> str:
        return self.write.__name__

    def expand(self, values: beam.PCollection) -> beam.PCollection:
        return values | Work(self._write)

    def _write(self, value: Any) -> Iterator[Written]:
        blobs = self.write(f"{self.model}/{self.folder}", value)
        yield from (
            Written(self.folder, it) for it in (blobs if isinstance(blobs, list) else [blobs])
        )
