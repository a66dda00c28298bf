"""Reading input files on the workers."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import apache_beam as beam
import pyarrow as pa
from msgspec import Struct

from querysim.tables import BadRow, Split
from querysim.transforms.work import Work, bulky


class Skipped(Struct, tag=True):
    folder: str
    rows: list[BadRow]


class Task(NamedTuple):
    """Count the `number`-th split of a job into `folder`, in so many `shards`."""

    number: int
    folder: str
    shards: int
    split: Split


class Read(NamedTuple):
    """The `ordinal`-th block of the task with this `number`."""

    number: int
    ordinal: int
    folder: str
    shards: int
    rows: pa.Table


@dataclass
class ReadBlocks(beam.PTransform):
    """Task -> Read, and Skipped.

    A split gives one block of about `size` bytes. One that could not be cut so small, such as a
    compressed file, overflows into more, each with a new folder whose name extends the split's, so
    that no combiner has to hold all of a huge file's counts.
    """

    size: int

    def expand(self, tasks: beam.PCollection) -> Any:
        blocks, skipped = tasks | Work(self._read, "skipped")
        return bulky(blocks), skipped

    def _read(self, task: Task) -> Iterator[Any]:
        def block(ordinal: int) -> Read:
            folder = f"{task.folder}-{task.number}-{ordinal}" if ordinal else task.folder
            rows = pa.concat_tables(held) if held else _NO_ROWS
            return Read(task.number, ordinal, folder, task.shards, rows)

        held: list[pa.Table] = []
        size, ordinals = 0, count()
        for batch in task.split.read():
            if batch.bad_rows:
                yield beam.TaggedOutput("skipped", Skipped(task.folder, batch.bad_rows))
            if size >= 1.25 * self.size:
                yield block(next(ordinals))
                held, size = [], 0
            held.append(batch.roles)
            size += batch.roles.nbytes
        # Even a split without rows gives a block, so that every shard gets its file.
        yield block(next(ordinals))


def split_folder(folder: str) -> str:
    """The folder of the split that the block in `folder` came from."""
    return "-".join(folder.split("-")[:2])


def is_overflow(folder: str) -> bool:
    """Whether the block in `folder`, or the one it is a piece of, was not its split's first."""
    return folder.split("-")[3:4] not in ([], ["0"])


_NO_ROWS = pa.schema({"query": pa.string(), "snippet": pa.string()}).empty_table()
