"""One reader and one writer for every table: dumps, glossaries, pairs and lists of queries."""

from querysim.tables.batches import BadRow, Batch
from querysim.tables.dumps import Dump, find_dumps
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
from querysim.tables.roles import DUMP, GLOSSARY, PAIRS, QUERIES, RATED, Kind
from querysim.tables.splits import Split
from querysim.tables.writing import Writer, output, with_columns, write_table

__all__ = [
    "BAD_ROWS_FILE",
    "DUMP",
    "GLOSSARY",
    "PAIRS",
    "QUERIES",
    "RATED",
    "BadRow",
    "Batch",
    "Dump",
    "Kind",
    "ReadOptions",
    "Split",
    "Table",
    "Writer",
    "find_dumps",
    "output",
    "plan",
    "plan_all",
    "read",
    "read_all",
    "stored",
    "with_columns",
    "write_bad_rows",
    "write_table",
]
