"""Runs: Parquet files of rows in order of a hashed id, so that a range of ids is quick to read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from querysim import files
from querysim.store.blobs import write_blob
from querysim.store.manifest import Blob, damaged

_GROUP_ROWS = 1 << 14


class Run(NamedTuple):
    """The file `name` in the model at `model`, and the size of its rows in memory."""

    model: str
    name: str
    size: int


class KeyRange(NamedTuple):
    """The `number`-th of `among` equal ranges of all keys."""

    number: int
    among: int

    @property
    def ends(self) -> tuple[int, int]:
        """Its first key and its last."""
        return self.number * 2**64 // self.among, (self.number + 1) * 2**64 // self.among - 1


def write_run(folder: str, name: str, rows: pa.Table) -> Blob:
    """Store `rows` as the file `name` in `folder`, sorted by their `key` if they have one."""
    if "key" in rows.column_names:
        rows = rows.take(np.argsort(rows["key"].to_numpy(), kind="stable"))
    sink = pa.BufferOutputStream()
    pq.write_table(
        rows,
        sink,
        _GROUP_ROWS,
        compression="zstd",
        write_statistics=["key"],
        write_page_checksum=True,
    )
    return write_blob(folder, f"{name}.parquet", sink.getvalue())


def read_run(run: Run, keys: KeyRange | None = None, wanted: Sequence[str] = ()) -> pa.Table:
    """The rows of `run` within `keys`, or all. Of its columns, only those `wanted`, if any are."""
    first, last = keys.ends if keys else (0, 0)
    try:
        with files.open_read(files.join(run.model, run.name)) as stream:
            file = pq.ParquetFile(stream, page_checksum_verification=True)
            names = file.schema_arrow.names
            groups = list(range(file.num_row_groups))
            if keys:
                key = names.index("key")
                found = [file.metadata.row_group(it).column(key).statistics for it in groups]
                groups = [at for at, it in enumerate(found) if it.min <= last and it.max >= first]
            columns = [name for name in names if name in (wanted or names)]
            rows = file.read_row_groups(groups, columns, use_threads=False)
    except (pa.ArrowException, OSError) as error:
        # Arrow reports a wrong checksum as an OSError without a number.
        if isinstance(error, OSError) and error.errno and not isinstance(error, FileNotFoundError):
            raise
        raise damaged(run.model, run.name, "is missing or cannot be read") from None
    if not keys:
        return rows
    ordered = rows["key"].to_numpy()
    start = ordered.searchsorted(np.uint64(first))
    return rows[start : ordered.searchsorted(np.uint64(last), "right")]
