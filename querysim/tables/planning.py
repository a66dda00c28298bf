"""Looks at each file of a dump, settles its columns, and cuts it into splits."""

import codecs
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from querysim import files
from querysim.errors import InputError, SettingsError
from querysim.tables import formats, scanning
from querysim.tables.columns import Columns
from querysim.tables.dumps import Dump, Piped
from querysim.tables.each import Each
from querysim.tables.fields import Field, Path
from querysim.tables.formats.base import Reader
from querysim.tables.notes import note
from querysim.tables.numbers import decimal_mark
from querysim.tables.options import SAMPLE_BYTES, ReadOptions
from querysim.tables.roles import DUMP, UBI_EVENTS, Kind
from querysim.tables.sources import Source, Span
from querysim.tables.splits import FileSplit
from querysim.tables.values import common_schema, infer_type
from querysim.tables.weights import Scale, weight_scale

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class Table(NamedTuple):
    """Files, and what to read them as."""

    dump: Dump
    kind: Kind
    options: ReadOptions


class _File(NamedTuple):
    """All that a survey needs. `name` and `dump` are what messages call the file and its dump."""

    file: files.File
    name: str
    dump: str
    kind: Kind
    options: ReadOptions
    split_bytes: int


@dataclass(frozen=True)
class _Part:
    reader: formats.AnyReader
    spans: list[Span]
    paths: dict[str, Path]
    partition: dict[str, str | None]
    decimal_mark: str | None
    renamed: dict[str, str]
    # In Arrow's own encoding, if the columns pass through and their types are declared.
    schema: bytes | None
    scale: Scale
    counts: tuple[str, ...]
    # For the user: which columns were taken.
    description: str


def plan_files(tables: Sequence[Table], split_bytes: int, each: Each) -> list[list[FileSplit]]:
    """The splits of each table. Whatever opens a file goes through `each`, for all at once."""
    split_bytes = max(split_bytes, 1)
    surveyed = _survey_all(tables, split_bytes, each)
    found = [(part.reader, part.spans) for parts in surveyed for part in parts]
    spans = iter(scanning.cut(found, split_bytes, each))
    cut = [[replace(part, spans=next(spans)) for part in parts] for parts in surveyed]
    return [list(_splits(table, parts, each)) for table, parts in zip(tables, cut, strict=True)]


def _survey_all(tables: Sequence[Table], split_bytes: int, each: Each) -> list[list[_Part]]:
    wanted = []
    for dump, kind, options in tables:
        _check(options)
        for file in dump.files:
            name = dump.name if isinstance(dump, Piped) else file.path
            anywhere = replace(file, path=files.absolute(file.path))
            wanted.append(_File(anywhere, name, dump.name, kind, options, split_bytes))
    size = sum(min(it.file.size, SAMPLE_BYTES) for it in wanted)
    found = iter(each(_survey, wanted, _Part | None, size))
    surveyed = []
    for dump, _, _ in tables:
        # Cluster jobs leave empty parts among the full ones.
        parts = [part for part in islice(found, len(dump.files)) if part]
        if not parts and not dump.may_be_empty:
            raise InputError(f"{dump.name} is empty: it holds no rows.")
        surveyed.append(parts)
    described: dict[str, list[str]] = {}
    for part in chain(*surveyed):
        if part.description:
            described.setdefault(part.description, []).append(part.reader.place)
    for description, (first, *more) in described.items():
        note(first + f" and {len(more):,} more" * bool(more) + f": {description}")
    return surveyed


def _splits(table: Table, parts: list[_Part], each: Each) -> Iterator[FileSplit]:
    original = _schema(parts, each) if table.kind.passes_through else None
    for part in parts:
        for span in part.spans:
            yield FileSplit(
                part.reader,
                span,
                table.kind,
                part.paths,
                part.partition,
                part.decimal_mark,
                table.options.skip_bad_rows,
                original,
                parts[0].renamed,
                part.scale,
                part.counts,
            )


def _schema(parts: list[_Part], each: Each) -> pa.Schema:
    unknown = [(part.reader, span) for part in parts if not part.schema for span in part.spans]
    inferred = iter(each(_infer, unknown, bytes, sum(span.size for _, span in unknown)))
    encoded = [part.schema or next(inferred) for part in parts for _ in part.spans]
    schemas = [pa.ipc.read_schema(pa.py_buffer(it)) for it in dict.fromkeys(encoded)]
    partitions = {key: pa.string() for part in parts for key in part.partition}
    return common_schema([*schemas, pa.schema(partitions)])


def _infer(piece: tuple[Reader, Span]) -> bytes:
    reader, span = piece
    schema = common_schema(
        pa.schema({name: infer_type(column) for name, column in chunk.columns.items()})
        for chunk in reader.chunks(span, None)
    )
    return bytes(schema.serialize())


def _survey(wanted: _File) -> _Part | None:
    file, name, dump, kind, options, split_bytes = wanted
    source = Source.of(file, name, options.encoding)
    if (survey := formats.survey(source, kind, options)) is None:
        return None
    # A result gains no columns from folders above the one that was named.
    folders = source.name.removeprefix(dump) if kind.passes_through else source.name
    stored = {field.path[0] for field in survey.fields}
    partition = {
        key: None if value == _HIVE_NULL else unquote(value)
        for key, is_pair, value in (folder.partition("=") for folder in folders.split("/")[:-1])
        if is_pair and key not in stored and survey.headed
    }
    fields = survey.fields + [Field((key,)) for key in partition]
    columns = Columns(survey.reader.source.name, fields, survey.headed)
    paths = columns.resolve(kind, options.columns)
    description = "" if options.quiet else columns.describe(kind, paths)
    counts = columns.counts() if kind.roles[0].by_shape and survey.headed else ()
    # Records beyond the sample may have a key that those within it lack.
    if kind == DUMP and "query" not in options.columns and ("query",) not in paths.values():
        paths.setdefault("query", ("query",))
    elif kind == UBI_EVENTS:
        event = paths["action"][:-1]
        paths.setdefault("query_id", (*event, "query_id"))
        paths.setdefault("id", (*event, "event_attributes", "object", "object_id"))
    numeric = [paths[role.name] for role in kind.roles if role.numeric and role.name in paths]
    mark = options.decimal_mark
    if numeric and not mark:
        mark = decimal_mark(v for f in fields if f.path in numeric for v in f.values)
        mark = mark or decimal_mark(
            v for f in fields if f.path not in paths.values() for v in f.values
        )
    renamed = {} if survey.headed else {path[0]: role for role, path in paths.items()}
    declared = survey.reader.schema() if kind.passes_through else None
    schema = None if declared is None else bytes(declared.serialize())
    scale = weight_scale(fields, paths, mark)
    spans = survey.reader.spans(split_bytes)
    return _Part(
        survey.reader, spans, paths, partition, mark, renamed, schema, scale, counts, description
    )


def _check(options: ReadOptions) -> None:
    try:
        "".encode(codecs.lookup(options.encoding).name)
    except LookupError:
        raise SettingsError(
            f"--encoding {options.encoding} is unknown. Try utf-8, cp1252, latin-1 or utf-16."
        ) from None
    if options.format not in (None, *formats.FORMATS):
        raise SettingsError(f"--input-format must be one of {', '.join(formats.FORMATS)}.")
    delimiter = options.delimiter
    if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n\0'):
        raise SettingsError("--delimiter must be 'tab' or one ASCII character other than a quote.")
    if options.decimal_mark not in (None, ".", ","):
        raise SettingsError("--decimal-mark must be '.' or ','.")
