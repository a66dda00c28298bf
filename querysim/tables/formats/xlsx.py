"""Excel workbooks: one sheet, read whole."""

import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

from querysim.errors import InputError
from querysim.tables.batches import Chunk
from querysim.tables.formats.base import Reader, Survey
from querysim.tables.headings import SAMPLE_ROWS, find_heading
from querysim.tables.options import MAX_DOCUMENT_BYTES, MB, ReadOptions
from querysim.tables.roles import Kind
from querysim.tables.sources import Source, Span
from querysim.tables.values import spell

_BATCH_ROWS = 8192


class Xlsx(Reader, frozen=True):
    sheet: str
    start: int
    names: tuple[str, ...]

    unit = "row"
    is_text = False

    @classmethod
    def survey(cls, source: Source, kind: Kind, options: ReadOptions) -> Survey | None:
        surveys, headed = {}, []
        with _workbook(source) as book:
            if options.sheet not in (None, *book.sheet_names):
                raise InputError(
                    f"{source.name} has no sheet '{options.sheet}' "
                    f"(found: {', '.join(book.sheet_names)}). Name one with --sheet."
                )
            for sheet in [options.sheet] if options.sheet else book.sheet_names:
                sample = _rows(book, sheet, SAMPLE_ROWS)
                rows = [[spell(cell) or "" for cell in row] for row in sample]
                heading = find_heading(rows, kind, options)
                fields = heading.fields(rows)
                if any(field.values for field in fields):
                    reader = cls(source, sheet, heading.start, tuple(f.path[0] for f in fields))
                    surveys[sheet] = Survey(reader, fields, headed=heading.names is not None)
                    headed += [sheet] if heading.known else []
        sheets = headed or list(surveys)
        if len(sheets) > 1:
            raise InputError(
                f"{source.name} has more than one sheet that could hold the {kind.name}: "
                f"{', '.join(sheets)}. Choose one with --sheet."
            )
        return surveys[sheets[0]] if sheets else None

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
            parts = zipfile.ZipFile(stream).infolist()
            if not any(part.filename.startswith("xl/") for part in parts):
                raise InputError(f"{source.name} is a zip archive, not a table. Unpack it first.")
            if sum(part.file_size for part in parts) > MAX_DOCUMENT_BYTES:
                raise InputError(
                    f"{source.name} unpacks to more than the limit of {MAX_DOCUMENT_BYTES // MB} "
                    "MB for a workbook. Save it as CSV."
                )
            stream.seek(0)
            with CalamineWorkbook.from_filelike(stream) as book:
                yield book
        except (zipfile.BadZipFile, CalamineError) as error:
            if "Cell limit" in str(error):
                raise InputError(
                    f"{source.name} has a sheet that spans too many cells ({error}). "
                    "Clear any stray cell far from the table, or save it as CSV."
                ) from None
            raise source.damaged(error) from None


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
