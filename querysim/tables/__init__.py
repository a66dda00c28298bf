"""One reader and one writer for every table: dumps, glossaries, pairs and lists of queries."""

from querysim.tables.batches import BadRow, Batch
from querysim.tables.dumps import Dump, find_dumps
from querysim.tables.frames import (
    Frame,
    TableSource,
    frame_table,
    is_frame,
    save_frame,
    source_name,
)
from querysim.tables.options import ReadOptions
from querysim.tables.planning import Table
from querysim.tables.reading import (
    BAD_ROWS_FILE,
    plan,
    plan_all,
    read,
    read_all,
    stored,
    write_bad_rows,
)
from querysim.tables.roles import (
    CATALOGUE,
    CLICKS,
    DUMP,
    GLOSSARY,
    GROUPS,
    LOG,
    PAIRS,
    QUERIES,
    RATED,
    UBI_EVENTS,
    UBI_QUERIES,
    Kind,
)
from querysim.tables.splits import Split
from querysim.tables.writing import Writer, output, with_columns, write_table

__all__ = [
    "BAD_ROWS_FILE",
    "CATALOGUE",
    "CLICKS",
    "DUMP",
    "GLOSSARY",
    "GROUPS",
    "LOG",
    "PAIRS",
    "QUERIES",
    "RATED",
    "UBI_EVENTS",
    "UBI_QUERIES",
    "BadRow",
    "Batch",
    "Dump",
    "Frame",
    "Kind",
    "ReadOptions",
    "Split",
    "Table",
    "TableSource",
    "Writer",
    "find_dumps",
    "frame_table",
    "is_frame",
    "output",
    "plan",
    "plan_all",
    "read",
    "read_all",
    "save_frame",
    "source_name",
    "stored",
    "with_columns",
    "write_bad_rows",
    "write_table",
]
