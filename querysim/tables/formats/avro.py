"""Avro container files, cut between blocks.

fastavro decodes the records, but its own container reader is not used. It inflates a block whole,
with no limit, so a small file could fill memory, and it needs further libraries for two codecs.
"""

import bz2
import io
import json
import lzma
import zlib
from collections.abc import Callable, Collection, Iterator
from typing import Any, BinaryIO

import pyarrow as pa

from querysim.errors import InputError
from querysim.tables.batches import Chunk
from querysim.tables.fields import ANY_KEY, Path, declared_fields
from querysim.tables.formats.base import Scannable, Survey, chunk_of_records
from querysim.tables.options import BATCH_BYTES, MAX_DOCUMENT_BYTES, MB, ReadOptions
from querysim.tables.roles import Kind
from querysim.tables.sources import COMPRESSION_RATIO, DAMAGE, Source, Span

_SYNC_BYTES = 16
_SEARCH_BYTES = 1 << 16
_LIMIT = MAX_DOCUMENT_BYTES
_TOO_LARGE = f"a block is larger than the limit of {_LIMIT // MB} MB"
_UNREADABLE = (*DAMAGE, ValueError, LookupError, OverflowError, RecursionError, MemoryError)
_HEADER = {
    "type": "record",
    "name": "Header",
    "fields": [
        {"name": "magic", "type": {"type": "fixed", "name": "Magic", "size": 4}},
        {"name": "meta", "type": {"type": "map", "values": "bytes"}},
        {"name": "sync", "type": {"type": "fixed", "name": "Sync", "size": _SYNC_BYTES}},
    ],
}


def _unsnap(data: bytes) -> bytes:
    # Snappy starts with its size in groups of seven bits; Avro appends a CRC-32.
    digits = next((n for n, byte in enumerate(data[:5], 1) if byte < 128), 5)
    size = sum((byte & 127) << 7 * n for n, byte in enumerate(data[:digits]))
    if size > _LIMIT:
        raise ValueError(_TOO_LARGE)
    plain: bytes = pa.decompress(data[:-4], size, "snappy", asbytes=True)
    if zlib.crc32(plain).to_bytes(4) != data[-4:]:
        raise ValueError("a block fails its checksum")
    return plain


def _unzstd(data: bytes) -> bytes:
    stream, plain = pa.CompressedInputStream(pa.BufferReader(data), "zstd"), bytearray()
    while len(plain) <= _LIMIT and (part := stream.read(MB // 4)):
        plain += part
    return bytes(plain)


_CODECS: dict[str, Callable[[bytes], bytes]] = {
    "null": bytes,
    "deflate": lambda data: zlib.decompressobj(-15).decompress(data, _LIMIT + 1),
    "bzip2": lambda data: bz2.BZ2Decompressor().decompress(data, _LIMIT + 1),
    "xz": lambda data: lzma.LZMADecompressor().decompress(data, _LIMIT + 1),
    "snappy": _unsnap,
    "zstandard": _unzstd,
}


class Avro(Scannable, frozen=True):
    declared: str
    codec: str
    sync: bytes

    unit = "row"
    is_text = False

    @classmethod
    def survey(cls, source: Source, kind: Kind, options: ReadOptions) -> Survey | None:
        with source.open() as stream:
            header = _header(source, stream)
        meta = {key: value.decode(errors="replace") for key, value in header["meta"].items()}
        reader = cls(
            source, meta.get("avro.schema", ""), meta.get("avro.codec", "null"), header["sync"]
        )
        if reader.codec not in _CODECS:
            raise InputError(
                f"{source.name} uses the Avro codec {reader.codec}, "
                f"not one of {', '.join(_CODECS)}."
            )
        records = next((block for block, _ in reader._blocks(source.whole) if block), None)
        if records is None:
            return None
        paths = [path or ("value",) for path in _paths(json.loads(reader.declared))]
        return Survey(reader, declared_fields(paths, records[:200]))

    @property
    def ratio(self) -> int:
        return 1 if self.codec == "null" else COMPRESSION_RATIO

    def spans(self, size: int) -> list[Span]:
        return [Span(self.source.whole.size * self.ratio)]

    def chunks(self, span: Span, names: Collection[str] | None) -> Iterator[Chunk]:
        records: list[dict[str, Any]] = []
        row, held = span.line, 0
        for block, size in self._blocks(span):
            records += block
            held += size
            if held >= BATCH_BYTES:
                yield chunk_of_records(records, names, range(row, row + len(records)))
                row, records, held = row + len(records), [], 0
        if records:
            yield chunk_of_records(records, names, range(row, row + len(records)))

    def guess(self, offset: int) -> int:
        with self.source.open() as stream:
            stream.seek(max(0, offset - _SYNC_BYTES))
            data = b""
            while more := stream.read(_SEARCH_BYTES):
                data = data[-_SYNC_BYTES:] + more
                if (found := data.find(self.sync)) >= 0:
                    return stream.tell() - len(data) + found + _SYNC_BYTES
            return stream.tell()

    def skip(self, span: Span) -> tuple[int, int]:
        row = span.line
        with self.source.open() as stream:
            stream.seek(span.start)
            if not span.start:
                _header(self.source, stream)
            while stream.tell() < (span.stop or self.source.size):
                try:
                    count, size = _block_start(stream)
                    stream.seek(size, io.SEEK_CUR)
                    self._check_end(stream)
                except _UNREADABLE as error:
                    raise self.source.damaged(error, f", from row {row}") from None
                row += count
            return stream.tell(), row

    def _blocks(self, span: Span) -> Iterator[tuple[list[dict[str, Any]], int]]:
        """The records of each block, and its size unpacked."""
        import fastavro
        from fastavro.schema import SchemaParseException

        row = span.line
        with self.source.open_seekable() as stream:
            stop = span.stop or stream.seek(0, io.SEEK_END)
            stream.seek(span.start)
            if not span.start:
                _header(self.source, stream)
            try:
                # With its count in front and a zero behind, a block is an Avro array.
                items = {"type": "array", "items": json.loads(self.declared, object_hook=_lenient)}
                schema = fastavro.parse_schema(
                    {"type": "record", "name": "_Block", "fields": [{"name": "r", "type": items}]}
                )
                while stream.tell() < stop:
                    count, size = _block_start(stream)
                    packed = stream.read(size)
                    self._check_end(stream)
                    if len(data := _CODECS[self.codec](packed)) > _LIMIT:
                        raise ValueError(_TOO_LARGE)
                    if not count:
                        continue
                    array = io.BytesIO()
                    fastavro.schemaless_writer(array, "long", count)
                    array.writelines((data, b"\0"))
                    array.seek(0)
                    records = _decode(array, schema)["r"]
                    if array.read(1) or len(records) != count:
                        raise ValueError("a block does not hold the records that it announces")
                    yield [r if type(r) is dict else {"value": r} for r in records], len(data)
                    row += count
            except (*_UNREADABLE, SchemaParseException) as error:
                raise self.source.damaged(error, f", from row {row}") from None

    def _check_end(self, stream: BinaryIO) -> None:
        if stream.read(_SYNC_BYTES) != self.sync:
            raise ValueError("a block lacks its end marker")


def _lenient(schema: dict[str, Any]) -> dict[str, Any]:
    """Let a date or time that Python cannot hold, such as year 10000, stay the stored number."""
    from fastavro.read import LOGICAL_READERS

    stored, logical = schema.get("type"), schema.get("logicalType")
    if (strict := LOGICAL_READERS.get(f"{stored}-{logical}")) is None:
        return schema

    def read(value: Any, *schemas: Any) -> Any:
        try:
            return strict(value, *schemas)
        except (ValueError, OverflowError):
            return value

    # A name of our own leaves other users of fastavro in this process as they were.
    LOGICAL_READERS[f"{stored}-querysim-{logical}"] = read
    return schema | {"logicalType": f"querysim-{logical}"}


def _decode(stream: BinaryIO, schema: Any) -> Any:
    import fastavro

    return fastavro.schemaless_reader(stream, schema, None)


def _header(source: Source, stream: BinaryIO) -> Any:
    try:
        header = _decode(stream, _HEADER)
    except _UNREADABLE:
        header = None
    if not header or header["magic"] != b"Obj\x01":
        raise source.damaged("it has no Avro header")
    return header


def _block_start(stream: BinaryIO) -> tuple[int, int]:
    count, size = _decode(stream, "long"), _decode(stream, "long")
    if not 0 <= size <= _LIMIT or not 0 <= count <= _LIMIT:
        raise ValueError(_TOO_LARGE)
    return count, size


def _paths(schema: Any, path: Path = ()) -> Iterator[Path]:
    if isinstance(schema, list):
        for branch in schema:
            if branch != "null":
                yield from _paths(branch, path)
    elif isinstance(schema, str):
        yield path
    elif "fields" in schema:
        for field in schema["fields"]:
            yield from _paths(field["type"], (*path, field["name"]))
    elif "values" in schema:
        yield from _paths(schema["values"], (*path, ANY_KEY))
    else:
        yield from _paths(schema.get("items", schema["type"]), path)
