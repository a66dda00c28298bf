"""Excel workbooks: one sheet, read whole."""

import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from itertools import islice
from typing import Any

from querysim.errors import InputError
from querysim.tables.batches import Chunk
from querysim.tables.formats.base import Reader, Survey
from querysim.tables.formats.choosing import choose_table
from querysim.tables.headings import SAMPLE_ROWS, find_heading
from querysim.tables.options import MAX_DOCUMENT_BYTES, MB, ReadOptions
from querysim.tables.roles import Kind
from querysim.tables.sources import Source, Span
from querysim.tables.values import spell

_BATCH_ROWS = 8192
_MAX_SPARSE_CELLS = 2_000_000
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,7})"[^<>]*+(?<!/)>(?!</)')


class Xlsx(Reader, frozen=True):
    sheet: str
    start: int
    names: tuple[str, ...]

    unit = "row"
    is_text = False

    @classmethod
    def survey(cls, source: Source, kind: Kind, options: ReadOptions) -> Survey | None:
        def survey_sheet(sheet: str) -> Survey | None:
            rows = [[spell(cell) or "" for cell in row] for row in _rows(book, sheet, SAMPLE_ROWS)]
            heading = find_heading(rows, kind, options)
            fields = heading.fields(rows)
            reader = cls(source, sheet, heading.start, tuple(field.path[0] for field in fields))
            filled = any(field.values for field in fields)
            return Survey(reader, fields, headed=heading.names is not None) if filled else None

        with _workbook(source) as book:
            return choose_table(source.name, book.sheet_names, survey_sheet, kind, options)

    @property
    def place(self) -> str:
        return f"{self.source.name}, sheet {self.sheet}"

    def chunks(self, span: Span, names: Collection[str] | None) -> Iterator[Chunk]:
        with _workbook(self.source) as book:
            numbered = islice(enumerate(_rows(book, self.sheet), 1), self.start, None)
            filled = (item for item in numbered if any(cell is not None for cell in item[1]))
            while part := list(islice(filled, _BATCH_ROWS)):
                columns = {name: [row[n] for _, row in part] for n, name in enumerate(self.names)}
                yield Chunk(columns, partial(list, [line for line, _ in part]))


@contextmanager
def _workbook(source: Source) -> Iterator[Any]:
    from python_calamine import CalamineError, CalamineWorkbook

    with source.open_seekable() as stream:
        try:
            _check_size(source.name, zipfile.ZipFile(stream))
            stream.seek(0)
            with CalamineWorkbook.from_filelike(stream) as book:
                yield book
        except CalamineError as error:
            raise source.damaged(error) from None


def _check_size(name: str, archive: zipfile.ZipFile) -> None:
    """Refuse a workbook that would fill memory. Calamine lays out empty cells too."""
    if sum(part.file_size for part in archive.infolist()) > MAX_DOCUMENT_BYTES:
        raise InputError(
            f"{name} unpacks to more than the limit of {MAX_DOCUMENT_BYTES // MB} MB for a "
            "workbook. Save it as CSV."
        )
    for part in archive.infolist():
        if part.filename.startswith("xl/worksheets/"):
            rows = columns = 0
            with archive.open(part) as sheet:
                cells = b""
                while more := sheet.read(MB):
                    # The overlap catches a cell that the last read cut in two.
                    found = _FILLED_CELL.findall(cells := cells[-256:] + more)
                    columns = max(
                        [columns, *map(_column_number, {letters for letters, _ in found})]
                    )
                    rows = max([rows, *(int(row) for _, row in found[-1:])])
            # A cell takes dozens of bytes, so a sheet with more cells than bytes is nearly empty.
            if rows * columns > max(_MAX_SPARSE_CELLS, part.file_size):
                raise InputError(
                    f"{name} has a nearly empty sheet of {rows:,} rows and {columns:,} columns, "
                    f"past the limit of {_MAX_SPARSE_CELLS:,} cells. Clear the stray cell far from "
                    "the table (Ctrl+End finds it), or save the table as CSV."
                )


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)


def _rows(book: Any, name: str, count: int | None = None) -> list[list[Any]]:
    """The rows from the first, without the empty columns to the left of the table."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    if sheet.start is None:
        return []
    rows = sheet.to_python(skip_empty_area=False, nrows=count, preserve_errors=True)
    # A cell merged downwards, such as a query beside its snippets, belongs to each of its rows.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        if left == right < len(rows[0]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    margin = sheet.start[1]
    return [[_value(cell) for cell in row[margin:]] for row in rows]


def _value(cell: Any) -> Any:
    # A sheet stores every number as a float, and a query such as 1984 is not "1984.0".
    if type(cell) is float and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    # An error cell is the text that it shows, as in a CSV export.
    return None if cell == "" else getattr(cell, "value", cell)
