"""CSV, TSV and plain lines of text, cut between records."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from querysim.errors import InputError
from querysim.tables import formulas
from querysim.tables.batches import BadRow, Chunk
from querysim.tables.formats.base import Lines, Survey
from querysim.tables.formats.dialects import Dialect, Record
from querysim.tables.headings import SAMPLE_ROWS, Heading, find_heading
from querysim.tables.options import MAX_RECORD_BYTES, RECORD_TOO_LARGE, SAMPLE_BYTES, ReadOptions
from querysim.tables.roles import PAIRS, Kind
from querysim.tables.sources import Block, Finish, Source, Span, extensions

# A comma comes last, because it also stands in sentences and in numbers.
_DELIMITERS = (b"\t", b";", b"|", b",")
_TSV = Dialect(b"\t", "either")
_SAMPLE_BYTES = SAMPLE_BYTES // 4
_TABLE_EXTENSIONS = {".csv": b",", ".tsv": b"\t", ".tab": b"\t"}


@dataclass(frozen=True)
class _Reading:
    """The start of a file as one dialect sees it."""

    dialect: Dialect
    records: list[Record]
    rows: list[list[str]]
    heading: Heading

    @classmethod
    def of(
        cls, data: bytes, delimiter: bytes | None, kind: Kind, options: ReadOptions
    ) -> "_Reading":
        if delimiter is None or options.quotes is False:
            dialect = Dialect(delimiter, "text")
        elif delimiter == b"\t" and not options.quotes:
            dialect = _TSV.settled_by(data)
        else:
            dialect = Dialect(delimiter, "quote")
        reading = cls._as(dialect, data, kind, options)
        names = reading.heading.names or ()
        if reading.heading.known and len(names) > 1 and all(n.startswith(" ") for n in names[1:]):
            return cls._as(replace(dialect, padded=dialect.quotes == "quote"), data, kind, options)
        return reading

    @classmethod
    def _as(cls, dialect: Dialect, data: bytes, kind: Kind, options: ReadOptions) -> "_Reading":
        records = list(islice(dialect.records(data), SAMPLE_ROWS))
        rows = [[cell.decode(errors="replace") for cell in record.cells] for record in records]
        return cls(dialect, records, rows, find_heading(rows, kind, options))

    @property
    def body(self) -> list[list[str]]:
        return [row for row in self.rows[self.heading.start :] if any(map(str.strip, row))]

    @property
    def regularity(self) -> float:
        """The share of rows that have the table's width, if that is more than one cell."""
        body, width = self.body, self.heading.width
        return sum(len(row) == width > 1 for row in body) / max(len(body), 1)

    @property
    def is_prose(self) -> bool:
        """Whether the delimiter may be punctuation: a space always follows, or rows are few."""
        if len(self.rows) < (3 if self.dialect.delimiter == b"," else 2):
            return True
        return all(cell.startswith(" ") for row in self.body for cell in row[1:])


class Delimited(Lines, frozen=True):
    dialect: Dialect
    names: tuple[str, ...]
    body: Span
    unescapes: bool
    skips: bool
    # Files that were joined end to end repeat their header.
    header: list[bytes] | None

    @classmethod
    def survey(cls, source: Source, kind: Kind, options: ReadOptions) -> Survey | None:
        blocks = source.blocks(source.whole, _TSV.finish, _SAMPLE_BYTES)
        if (block := next(blocks, None)) is None:
            return None
        if block.too_large:
            raise InputError(f"{source.name}, line 1: {RECORD_TOO_LARGE}.")
        reading = cls._choose(block.data, extensions(source.name)[0], kind, options)
        heading, records = reading.heading, reading.records
        if not reading.body and records[-1].stop == len(block.data) and not next(blocks, None):
            return None
        skipped = records[heading.start - 1].stop if heading.start else 0
        line = 1 + block.data.count(b"\n", 0, skipped)
        if "\ufffd" in "".join(heading.names or ()):
            raise InputError(f"{source.name}, line {line - 1}: {source.undecodable}.")
        unescapes = options.unescape and reading.dialect.delimiter in (b",", b";", b"\t")
        if unescapes and heading.names:
            written = formulas.unescape(pa.array(heading.names)).to_pylist()
            heading = replace(heading, names=written)
        fields = heading.fields(reading.rows)
        body = Span(source.whole.size, block.start + skipped, None, line)
        # "left, right" is a fair pair of queries, and "query" a fair query.
        repeats = heading.names is not None and heading.width > 1 and kind != PAIRS
        header = records[heading.start - 1].cells if repeats else None
        names = tuple(field.path[0] for field in fields)
        reader = cls(source, reading.dialect, names, body, unescapes, options.skip_bad_rows, header)
        return Survey(reader, fields, headed=heading.names is not None)

    @classmethod
    def _choose(cls, data: bytes, extension: str, kind: Kind, options: ReadOptions) -> _Reading:
        """Known names in a header decide, then rows of even width, then the extension."""
        read = partial(_Reading.of, data, kind=kind, options=options)
        if options.delimiter or options.format == "text":
            return read(options.delimiter.encode() if options.delimiter else None)
        usual = _TABLE_EXTENSIONS.get(f".{options.format}" if options.format else extension)
        readings = [read(delimiter) for delimiter in _DELIMITERS if delimiter in data]
        headed = [
            reading
            for reading in readings
            if reading.heading.known > 1 or (reading.heading.known and reading.regularity > 0.5)
        ]
        if headed:
            return max(headed, key=lambda r: (r.heading.known, r.regularity))
        single = read(usual)
        if single.heading.known:
            return single
        needs_columns = sum(role.required for role in kind.roles) > 1
        tables = [
            reading
            for reading in readings
            if (reading.regularity > 0.5 and reading.dialect.delimiter in (b"\t", usual))
            or (reading.regularity > 0.5 and needs_columns)
            or (reading.regularity > 0.9 and not reading.is_prose)
        ]
        return max(tables, key=lambda r: round(r.regularity, 1), default=single)

    @property
    def finish(self) -> Finish:
        return self.dialect.finish

    def spans(self, size: int) -> list[Span]:
        return [self.body]

    def chunks(self, span: Span, names: Collection[str] | None) -> Iterator[Chunk]:
        for block in self.source.blocks(span, self.finish):
            if (table := self._parse_regular(block)) is not None:
                chunk = Chunk(table, partial(self._lines, block))
            else:
                chunk = self._parse_any(block)
            if self.unescapes:
                chunk.columns.update({n: formulas.unescape(c) for n, c in chunk.columns.items()})
            yield chunk

    def schema(self) -> pa.Schema:
        return pa.schema(dict.fromkeys(self.names, pa.string()))

    def _parse_regular(self, block: Block) -> dict[str, pa.Array] | None:
        import pyarrow.csv

        data, dialect = block.data, self.dialect
        if len(data) > MAX_RECORD_BYTES or not dialect.is_regular(data):
            return None
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=self.names
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=(dialect.delimiter or b"\x1f").decode(),
                    quote_char=dialect.quotes != "text" and '"',
                    newlines_in_values=True,
                ),
                pyarrow.csv.ConvertOptions(column_types=self.schema()),
            )
        except pa.ArrowInvalid:
            return None
        columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
        if self.header and pc.any(pc.equal(columns[-1], self.header[-1].decode())).as_py():
            return None
        if pc.any(_blank(columns[0])).as_py():
            kept = pc.invert(reduce(pc.and_, map(_blank, columns)))
            columns = [column.filter(kept) for column in columns]
        return dict(zip(self.names, columns, strict=True))

    def _parse_any(self, block: Block) -> Chunk:
        rows, lines, bad_rows = [], [], []
        width, line = len(self.names), block.line
        for cells, start, stop, fault in self.dialect.records(block.data):
            raw = block.data[start:stop]
            if fault or (any(map(bytes.strip, cells)) and cells != self.header):
                if line == self.body.line and not cells[0] and len(cells) == width + 1:
                    # Google Analytics names its first row, the totals, in a cell past the last.
                    cells = cells[:width]
                if not fault and (len(cells) < width or any(map(bytes.strip, cells[width:]))):
                    fault = f"the row has {len(cells)} cells where the table has {width}"
                try:
                    row = [cell.decode() for cell in cells[:width]]
                except UnicodeError:
                    fault = fault or self.source.undecodable
                if fault:
                    bad_rows.append(BadRow.of(self.source.name, line, fault, raw))
                    if not self.skips:
                        break
                else:
                    rows.append(row)
                    lines.append(line)
            line += raw.count(b"\n")
        columns = {
            name: pa.array([row[n] for row in rows], pa.string())
            for n, name in enumerate(self.names)
        }
        return Chunk(columns, lambda: lines, bad_rows)

    def _lines(self, block: Block) -> list[int]:
        return list(self._parse_any(block).lines())


def _blank(cells: pa.Array) -> pa.Array:
    return pc.or_(pc.equal(pc.binary_length(cells), 0), pc.ascii_is_space(cells))
