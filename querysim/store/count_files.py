"""Counts as Parquet: a file per shard, a row per written word, a binary column per view."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from querysim.sketches.hashing import shard_bounds
from querysim.sketches.rows import Rows
from querysim.store.blobs import Stored, write_blob
from querysim.store.counts import Counts, merge
from querysim.store.manifest import Blob
from querysim.store.vectors import as_array

# How much is read before it is added up, which bounds memory however many parts there are.
_BYTES_AT_ONCE = 128 << 20
# Exact counts cost a look at every part for every cell.
_PARTS_AT_ONCE = 64
_KEYS = {"target": pa.uint64(), "form": pa.uint64(), "word": pa.large_string()}


def write_counts(folder: str, shard: int, counts: Counts) -> Blob:
    """Store `counts` as the file of this `shard` in `folder`."""
    fields = [pa.field(name, kind) for name, kind in _KEYS.items()]
    columns = [counts.targets, counts.forms, counts.words]
    for name, rows in counts.views.items():
        fields.append(pa.field(name, pa.large_binary(), metadata={"width": str(rows.width)}))
        buffers = [None, pa.py_buffer(rows.starts), pa.py_buffer(rows.data)]
        columns.append(pa.Array.from_buffers(pa.large_binary(), len(rows), buffers))
    sink = pa.BufferOutputStream()
    table = pa.table(columns, schema=pa.schema(fields))
    # Rows are packed already, and keys are random: compression would cost time and save little.
    pq.write_table(table, sink, compression="none", use_dictionary=False, write_statistics=False)
    return write_blob(folder, f"{shard:05}.parquet", sink.getvalue())


def read_counts(
    stored: Stored, shard: int, shards: int, views: Collection[str] | None = None
) -> Counts:
    """Shard `shard` of `shards`, whatever number of shards the counts were stored in.

    If `views` are named, only those are read, and only the rows that have a count in them.
    """
    first = shard * len(stored) // shards
    if len(stored) >= shards:
        blobs = stored.folder.shards[first : first + len(stored) // shards]
        return merge([_decode(stored.read(blob), views) for blob in blobs])
    counts = _decode(stored.read(stored.folder.shards[first]), views)
    return counts.slice(*shard_bounds(counts.targets, shards)[shard : shard + 2].tolist())


def sum_counts(
    added: Sequence[Stored], removed: Sequence[Stored], shard: int, shards: int
) -> Counts:
    """One shard of the sum of `added` less the sum of `removed`."""
    more: list[Counts] = []
    less: list[Counts] = []
    held = 0
    for pile, stored in [(more, part) for part in added] + [(less, part) for part in removed]:
        if held > _BYTES_AT_ONCE or len(more) + len(less) > _PARTS_AT_ONCE:
            more[:], less[:], held = [merge(more, less)], [], 0
        pile.append(read_counts(stored, shard, shards))
        held += stored.folder.size // min(shards, len(stored))
    return merge(more, less)


def _decode(data: pa.Buffer, wanted: Collection[str] | None) -> Counts:
    names = None if wanted is None else [*_KEYS, *wanted]
    table = pq.ParquetFile(pa.BufferReader(data)).read(names, use_threads=False)
    columns = {name: as_array(table[name]) for name in table.column_names}
    targets, forms, words = (columns.pop(name) for name in _KEYS)
    views = {}
    for name, column in columns.items():
        _, offsets, packed = column.buffers()
        starts = np.frombuffer(offsets, np.int64, len(column) + 1)
        width = int(table.schema.field(name).metadata[b"width"])
        views[name] = Rows(starts, np.frombuffer(packed, np.uint8, starts[-1]), width)
    return Counts(targets.to_numpy(), forms.to_numpy(), words, views).in_use()
