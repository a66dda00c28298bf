"""JSON Lines, cut between lines, and JSON documents, read whole."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from querysim.errors import InputError
from querysim.tables.batches import BadRow, Chunk
from querysim.tables.fields import fields_of_records
from querysim.tables.formats.base import Lines, Reader, Survey, chunk_of_records
from querysim.tables.options import (
    BATCH_BYTES,
    MAX_DOCUMENT_BYTES,
    MAX_NESTING,
    MB,
    NESTED_TOO_DEEPLY,
    RECORD_TOO_LARGE,
    SAMPLE_BYTES,
    ReadOptions,
)
from querysim.tables.roles import Kind
from querysim.tables.sources import Block, Source, Span

Record = dict[str, Any]

# Python and pandas write NaN for a missing value, which msgspec refuses.
_TOLERANT = json.JSONDecoder(parse_constant=lambda _: None)
_VISIBLE = re.compile(r"\S")
_NESTED = (dict, list)


class JsonLines(Lines, frozen=True):
    @classmethod
    def survey(cls, source: Source, kind: Kind, options: ReadOptions) -> Survey | None:
        reader, first_bad = cls(source), None
        for block in source.blocks(source.whole, size=SAMPLE_BYTES):
            records, _, bad_rows = reader._parse(block)
            if bad_rows and not options.skip_bad_rows:
                raise bad_rows[0].error()
            if records:
                return _survey(reader, records)
            first_bad = first_bad or next(iter(bad_rows), None)
        if first_bad:
            raise InputError(f"{source.name}, line {first_bad.line}: {first_bad.cause}.")
        return None

    def chunks(self, span: Span, names: Collection[str] | None) -> Iterator[Chunk]:
        for block in self.source.blocks(span):
            records, lines, bad_rows = self._parse(block)
            yield chunk_of_records(records, names, lines, bad_rows)

    def _parse(self, block: Block) -> tuple[list[Record], list[int], list[BadRow]]:
        name = self.source.name
        if block.too_large:
            return [], [], [BadRow.of(name, block.line, RECORD_TOO_LARGE, block.data)]
        records, lines, bad_rows = [], [], []
        decode = msgspec.json.Decoder().decode
        raw = block.data.split(b"\n")
        for line, data in enumerate(raw, block.line):
            try:
                try:
                    value = decode(data)
                except msgspec.DecodeError:
                    if not (text := data.decode("utf-8-sig").strip()):
                        continue
                    value = _TOLERANT.decode(text)
                records.append(value if type(value) is dict else _as_record(value))
                lines.append(line)
            except UnicodeError:
                bad_rows.append(BadRow.of(name, line, self.source.undecodable, data))
            except (ValueError, RecursionError) as error:
                bad_rows.append(BadRow.of(name, line, _cause(error), data))
        if _too_deep(records):
            for n in reversed([n for n, record in enumerate(records) if _too_deep([record])]):
                line = lines.pop(n)
                del records[n]
                bad_rows.append(BadRow.of(name, line, NESTED_TOO_DEEPLY, raw[line - block.line]))
        return records, lines, sorted(bad_rows, key=lambda row: row.line)


class Json(Reader, frozen=True):
    """An array of records, or one document after another.

    `unwraps` makes a table of a document's only list, as in {"pairs": [...]}.
    """

    unwraps: bool

    unit = "record"

    @classmethod
    def survey(cls, source: Source, kind: Kind, options: ReadOptions) -> Survey | None:
        reader = cls(source, kind.passes_through)
        records, size = reader._load()
        sample = records[: len(records) * SAMPLE_BYTES // (size + 1) + 1]
        return _survey(reader, sample) if any(records) else None

    def chunks(self, span: Span, names: Collection[str] | None) -> Iterator[Chunk]:
        records, size = self._load()
        step = len(records) * BATCH_BYTES // (size + 1) + 1
        for start in range(0, len(records), step):
            part = records[start : start + step]
            yield chunk_of_records(part, names, range(start + 1, start + 1 + len(part)))

    def _load(self) -> tuple[list[Record], int]:
        name, data = self.source.name, bytearray()
        with self.source.open() as stream:
            while part := stream.read(BATCH_BYTES):
                data += part
                if len(data) > MAX_DOCUMENT_BYTES:
                    raise InputError(
                        f"{name} is larger than the limit of {MAX_DOCUMENT_BYTES // MB} MB for a "
                        "JSON document. Save it as JSON Lines, one record a line."
                    )
            text = data.decode("utf-8-sig")
        values: list[Any] = []
        position = 0
        while start := _VISIBLE.search(text, position):
            try:
                value, position = _TOLERANT.raw_decode(text, start.start())
            except (ValueError, RecursionError) as error:
                line = text.count("\n", 0, getattr(error, "pos", start.start())) + 1
                raise InputError(f"{name}, line {line}: {_cause(error)}.") from None
            values += value if type(value) is list else [value]
        if _too_deep([value for value in values if type(value) in _NESTED]):
            raise InputError(f"{name}: {NESTED_TOO_DEEPLY}.")
        if self.unwraps and len(values) == 1 and type(values[0]) is dict:
            lists = [value for value in values[0].values() if type(value) is list]
            if len(lists) == 1 and lists[0] and all(type(item) is dict for item in lists[0]):
                values = lists[0]
        try:
            return [_as_record(value) for value in values], len(data)
        except ValueError as error:
            raise InputError(f"{name}: {error}.") from None


def holds_lines(head: bytes) -> bool:
    """Whether the text starts with one whole JSON value on a line, and goes on after it."""
    first, _, rest = head.decode(errors="replace").lstrip().partition("\n")
    try:
        _TOLERANT.decode(first)
    except (ValueError, RecursionError):
        return False
    return bool(rest.strip())


def _as_record(value: Any) -> Record:
    """Bare text is a row of one column, and an array a row whose columns have no names."""
    if type(value) is dict:
        return value
    if type(value) is str:
        value = [value]
    if type(value) is not list:
        raise ValueError(f"{json.dumps(value)} is not a record")
    return {f"column_{n}": item for n, item in enumerate(value, 1)}


def _survey(reader: Reader, records: list[Record]) -> Survey:
    fields = fields_of_records(records)
    headed = not all(re.fullmatch(r"column_\d+", field.label) for field in fields)
    return Survey(reader, fields, headed)


def _too_deep(level: list[Any]) -> bool:
    for _ in range(MAX_NESTING):
        level = [
            item
            for value in level
            for item in (value.values() if type(value) is dict else value)
            if type(item) in _NESTED
        ]
    return bool(level)


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"invalid JSON at column {error.colno} ({error.msg.removesuffix(' at')})"
    return NESTED_TOO_DEEPLY if isinstance(error, RecursionError) else str(error)
