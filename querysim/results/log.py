"""A log of queries, from a file or from memory."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querysim import tables
from querysim.score.vector_model import strings
from querysim.sketches.arrays import Array, Ints

# For the jobs that have no use for clicks, and so should not stop at a malformed number.
TEXTS = tables.Kind(tables.QUERIES.name, tables.QUERIES.roles[:1], passes_through=True)


@dataclass(frozen=True)
class Log:
    """`columns` is the table as it came; `volumes` are its clicks and impressions, if any."""

    queries: pa.Array
    columns: pa.Table
    volumes: dict[str, Array]

    @staticmethod
    def of(batch: tables.Batch) -> "Log":
        roles = batch.roles
        names = [name for name in ("clicks", "impressions") if name in roles.column_names]
        volumes = {name: roles[name].fill_null(0).to_numpy() for name in names}
        return Log(strings(roles["query"]), batch.original, volumes)

    def parts(self, size: int) -> Iterator["Log"]:
        """Slices of `size` rows, without volumes; at least one, so that a result has a header."""
        for first in range(0, max(len(self.queries), 1), size):
            yield Log(self.queries.slice(first, size), self.columns.slice(first, size), {})


Source: TypeAlias = Log | tables.TableSource | Sequence[str] | pa.Array | pa.ChunkedArray


def read_log(
    source: Source, kind: tables.Kind = TEXTS, options: tables.ReadOptions | None = None
) -> Log:
    """The log in `source`: a file's path, a data frame, or the queries themselves.

    A file or frame is read as a table of this `kind`, with these `options`.
    """
    if isinstance(source, Log):
        return source
    if isinstance(source, str | os.PathLike) or tables.is_frame(source):
        return Log.of(tables.read_all(source, kind, options or tables.ReadOptions()))
    queries = strings(source)
    return Log(queries, pa.table({"query": queries}), {})


def fold(queries: pa.Array) -> pa.Array:
    """Equal for queries that differ only in letter case or in the spaces around them."""
    return pc.utf8_lower(pc.utf8_trim_whitespace(queries))


def distinct(queries: pa.Array) -> tuple[pa.Array, Ints]:
    """The different queries, each as first written, and which of them each row holds."""
    numbers = fold(queries).dictionary_encode().indices.to_numpy().astype(np.int64)
    return queries.take(np.unique(numbers, return_index=True)[1]), numbers
