"""The formats that can be read, and how a file shows which one it has."""

import re
import zipfile
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, NoReturn

from querysim.errors import InputError
from querysim.tables.dumps import NOT_DATA
from querysim.tables.formats.avro import Avro
from querysim.tables.formats.base import Reader, Survey
from querysim.tables.formats.choosing import choose_table
from querysim.tables.formats.delimited import Delimited
from querysim.tables.formats.jsons import Json, JsonLines, holds_lines
from querysim.tables.formats.parquet import Parquet
from querysim.tables.formats.xlsx import Xlsx
from querysim.tables.options import ReadOptions
from querysim.tables.roles import Kind
from querysim.tables.sources import Source, extensions

FORMATS: dict[str, type[Reader]] = {
    "parquet": Parquet,
    "avro": Avro,
    "xlsx": Xlsx,
    "jsonl": JsonLines,
    "json": Json,
    "csv": Delimited,
    "tsv": Delimited,
    "text": Delimited,
}
if TYPE_CHECKING:
    AnyReader = Reader
else:
    # A reader comes back from a worker as JSON, and msgspec needs each class that it may have.
    AnyReader = reduce(or_, FORMATS.values())
_SIGNATURES = {b"PAR1\x15": "parquet", b"Obj\x01": "avro", b"PK\x03\x04": "xlsx"}
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ZIPPED = [(f".{name}", None) for name in (*FORMATS, "txt", "ndjson")]
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"\xfd7zXZ\0": "compressed with xz",
    b"%PDF-": "a PDF document",
    b"SQLite format 3": "an SQLite database",
    b"ARROW1": "an Arrow file",
    b"version https://git-lfs": "a Git LFS pointer, not the data",
    b"<!DOCTYPE html": "a web page",
    b"<!doctype html": "a web page",
    b"<?xml ": "XML",
}
_JSON_START = re.compile(rb'\s*((\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*(\[\s*)?"[^"\n]*"\s*[,\]])')
_JSON_DOCUMENT = re.compile(rb"\s*(\[\s*\{|[\[{]\s*\n)")


def survey(source: Source, kind: Kind, options: ReadOptions) -> Survey | None:
    """The layout and fields of a file, or None if it holds no rows."""
    if not (head := source.head()):
        return None
    name = options.format or _binary_format(source, head)
    if name == "xlsx" and not source.compression and (members := _members(source)) is not None:
        return choose_table(
            source.name,
            list(members),
            lambda it: survey(members[it], kind, replace(options, sheet=None)),
            kind,
            options,
        )
    if name is None or FORMATS[name].is_text:
        source, head = source.as_text(head)
    return FORMATS[name or _text_format(source, head)].survey(source, kind, options)


def _members(source: Source) -> dict[str, Source] | None:
    """The data files of a zip archive, or None if it is a workbook."""
    with source.open() as stream:
        parts = zipfile.ZipFile(stream).infolist()
    if any(part.filename.startswith("xl/") for part in parts):
        return None
    # The first flag marks encryption.
    if any(part.flag_bits & 1 or part.compress_type not in _ZIP_METHODS for part in parts):
        raise InputError(f"{source.name} has a password or a rare compression. Unpack it first.")
    return {
        name: replace(source, name=f"{source.name}/{name}", member=name, compression="zip")
        for name in (part.filename for part in parts if not part.is_dir())
        if not NOT_DATA.search(name) and extensions(name) in _ZIPPED
    } or _refuse(source, "a zip archive that holds no table")


def _refuse(source: Source, what: str) -> NoReturn:
    raise InputError(f"{source.name} is {what}. These can be read: {', '.join(FORMATS)}.")


def _binary_format(source: Source, head: bytes) -> str | None:
    for signature, name in _SIGNATURES.items():
        if head.startswith(signature):
            return name
    for signature, what in _FOREIGN.items():
        if head.startswith(signature):
            _refuse(source, what)
    named = extensions(source.name)[0].removeprefix(".")
    return named if named in _SIGNATURES.values() else None


def _text_format(source: Source, head: bytes) -> str:
    extension, _ = extensions(source.name)
    by_lines = extension in (".jsonl", ".ndjson")
    if not (by_lines or extension == ".json" or _JSON_START.match(head)):
        return "csv"
    return "jsonl" if not _JSON_DOCUMENT.match(head) and (by_lines or holds_lines(head)) else "json"
