"""Tables in memory: pandas, polars, Arrow, and any other that speaks Arrow's stream protocol."""

import os
from typing import Any, Protocol, TypeAlias, TypeGuard

import pyarrow as pa

from querysim import files
from querysim.errors import InputError

FRAME_NAME = "the data frame"
_GROUP_ROWS = 1 << 16


class Frame(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


TableSource: TypeAlias = str | os.PathLike[str] | Frame


def is_frame(source: object) -> TypeGuard[Frame]:
    """Whether `source` is a table in memory. A single column, such as a Series, is not."""
    return isinstance(source, pa.RecordBatchReader) or (
        hasattr(source, "__arrow_c_stream__") and hasattr(type(source), "columns")
    )


def source_name(source: TableSource) -> str:
    """What messages call `source`: its path, if it has one."""
    if is_frame(source):
        return FRAME_NAME
    if not isinstance(source, str | os.PathLike):
        kind = type(source).__name__
        raise InputError(f"expected a path, or a pandas, polars or Arrow table, not a {kind}.")
    return os.fspath(source)


def frame_table(frame: Frame) -> pa.Table:
    """`frame` as an Arrow table. The index of a pandas frame is a column if it has a name."""
    try:
        table = pa.table(frame)
    except (pa.ArrowException, ValueError) as error:
        cause = "; ".join(map(str, error.args))
        raise InputError(
            f"Cannot read {FRAME_NAME}: {cause}. Give each column one type, such as str."
        ) from None
    names = enumerate(table.column_names)
    return table.select([n for n, name in names if not name.startswith("__index_level_")])


def save_frame(frame: Frame, path: str) -> None:
    """Store `frame` as Parquet at `path`, for workers to read. Equal rows give equal bytes."""
    import pyarrow.parquet as pq

    sink = pa.BufferOutputStream()
    pq.write_table(frame_table(frame).combine_chunks(), sink, _GROUP_ROWS, store_schema=False)
    files.write(path, memoryview(sink.getvalue()))
