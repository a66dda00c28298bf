"""A file as bytes: decompressed, recoded to UTF-8, and cut into blocks of whole lines."""

import codecs
import errno
import io
import lzma
import re
import shutil
import tempfile
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any, BinaryIO, cast

import numpy as np
import pyarrow as pa
import webencodings

from querysim import files
from querysim.errors import InputError, QuerysimError
from querysim.tables.options import BATCH_BYTES, MAX_RECORD_BYTES, SAMPLE_BYTES

COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".bz2": "bz2", ".zst": "zstd", ".zstd": "zstd"}
_SIGNATURES = {
    "gzip": (b"\x1f\x8b",),
    "bz2": tuple(b"BZh%d%s" % (n, end) for n in range(1, 10) for end in (b"1AY&SY", b"\x17rE8P")),
    "zstd": (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"),
}
# About what prose shrinks by. It only steers how work is shared out.
COMPRESSION_RATIO = 3
DAMAGE = (OSError, EOFError, pa.ArrowException, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
# Another try cannot mend these.
_LASTING = {
    errno.ENOENT,
    errno.EACCES,
    errno.EPERM,
    errno.EISDIR,
    errno.ENOTDIR,
    errno.ELOOP,
    errno.ENAMETOOLONG,
}


def unreadable(name: str, error: Exception) -> QuerysimError:
    """The error for a failure to read `name`. Only one that will not pass blames the input."""
    kind = InputError if getattr(error, "errno", None) in _LASTING else QuerysimError
    return kind(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.")


def extensions(path: str) -> tuple[str, str | None]:
    """The extension that names the format, and the compression named after it."""
    name = PurePosixPath(path.lower())
    compression = COMPRESSIONS.get(name.suffix)
    return (name.with_suffix("") if compression else name).suffix, compression


@dataclass(frozen=True)
class Span:
    """Part of a file, in its format's own units, with the number of its first line or row."""

    size: int
    start: int = 0
    stop: int | None = None
    line: int = 1


def join_spans(spans: Iterable[Span], size: int) -> list[Span]:
    """Neighbouring spans, joined until they reach `size`."""
    joined: list[Span] = []
    for span in spans:
        if joined and joined[-1].size < size:
            joined[-1] = replace(joined[-1], size=joined[-1].size + span.size, stop=span.stop)
        else:
            joined.append(span)
    return joined


@dataclass(frozen=True)
class Block:
    """Whole lines, or the start of one line that is `too_large`."""

    data: bytes
    start: int
    line: int
    too_large: bool = False


# Given some whole lines and their stream, reads the further lines that the last record takes.
Finish = Callable[[bytes, BinaryIO], bytes]


@dataclass(frozen=True)
class Source:
    """One stored file. `name` is what messages call it."""

    path: str
    name: str
    size: int
    encoding: str = "utf-8"
    compression: str | None = None
    # Set when the text needs another encoding or other line ends before it can be parsed.
    recoded: bool = False
    # The file's name within a zip archive, whose `compression` is then "zip".
    member: str | None = None

    @classmethod
    def of(cls, file: files.File, name: str, encoding: str) -> "Source":
        source = cls(files.absolute(file.path), name, file.size, encoding)
        start = source.head(10)
        found = (codec for codec, marks in _SIGNATURES.items() if start.startswith(marks))
        return replace(source, compression=next(found, None))

    def as_text(self, head: bytes) -> tuple["Source", bytes]:
        """This source and its head, as UTF-8 whose lines end in a line feed."""
        source = self
        if codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig"):
            marked = webencodings.decode(head[:3], "utf-8")[1]
            source = replace(self, encoding=marked.name)
        if source.encoding != "utf-8" or re.match(rb"[^\r\n]*\r+[^\r\n]", head):
            source = replace(source, recoded=True)
            head = source.head()
        # UTF-16 without accents or a byte-order mark would pass for UTF-8.
        if b"\0" in head[:4]:
            raise InputError(f"{self.name}, line 1: {source.undecodable}.")
        return source, head.removeprefix(codecs.BOM_UTF8)

    @property
    def undecodable(self) -> str:
        return (
            f"the text is not valid {self.encoding.upper()}. "
            "Name its encoding with --encoding, such as cp1252 or utf-16"
        )

    @property
    def whole(self) -> Span:
        return Span(self.size * (COMPRESSION_RATIO if self.compression else 1))

    def damaged(self, cause: object, place: str = "") -> QuerysimError:
        # Offsets in a damaged file can ask for an impossible seek.
        if isinstance(cause, OSError) and cause.errno not in (None, errno.EINVAL):
            return unreadable(self.name, cause)
        return InputError(f"{self.name}{place}: the file is truncated or damaged ({cause}).")

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """The decompressed bytes. A failure while they are read becomes a QuerysimError."""
        with ExitStack() as stack:
            try:
                stream: Any = stack.enter_context(files.open_read(self.path))
                stream = io.BufferedReader(_Stored(stream, self.name))
                if self.member:
                    member = stack.enter_context(zipfile.ZipFile(stream).open(self.member))
                    stream = io.BufferedReader(cast(io.RawIOBase, member))
                elif self.compression:
                    stream = io.BufferedReader(pa.CompressedInputStream(stream, self.compression))
                if self.recoded:
                    stream = io.BufferedReader(_Recoder(io.TextIOWrapper(stream, self.encoding)))
                yield stream
            except UnicodeError:
                raise InputError(f"{self.name}: {self.undecodable}.") from None
            except DAMAGE as error:
                raise self.damaged(error) from None

    @contextmanager
    def open_seekable(self) -> Iterator[BinaryIO]:
        with self.open() as stream:
            if not self.compression:
                yield stream
                return
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(stream, copy)
                copy.seek(0)
                yield cast(BinaryIO, copy)

    def head(self, size: int = SAMPLE_BYTES) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def blocks(
        self, span: Span, finish: Finish | None = None, size: int = BATCH_BYTES
    ) -> Iterator[Block]:
        """The lines of a span, about `size` bytes at a time, without a byte-order mark."""
        return (block for block in self._blocks(span, finish, size, exact=True) if block.data)

    def skip(self, span: Span, finish: Finish | None) -> tuple[int, int]:
        """The offset and line of the first place to cut at or after the end of `span`."""
        [end] = deque(self._blocks(span, finish, BATCH_BYTES, exact=False), maxlen=1)
        return end.start, end.line

    def _blocks(self, span: Span, finish: Finish | None, size: int, exact: bool) -> Iterator[Block]:
        """The last block is empty. `exact` says that the span is known to end between records."""
        position, line = span.start, span.line
        end = span.stop if exact else None
        with self.open() as stream:
            if stream.seekable():
                stream.seek(position)
            else:
                stream.read(position)
            while span.stop is None or position < span.stop:
                wanted = size if span.stop is None else min(size, span.stop - position)
                try:
                    data, excess = _read_lines(stream, wanted)
                    if position == 0 and data.startswith(codecs.BOM_UTF8):
                        data, position = data[3:], 3
                    if finish and not excess and position + len(data) != end:
                        data += finish(data, stream)
                        data = data[: end and end - position]
                except DAMAGE as error:
                    raise self.damaged(error, f", after line {line}") from None
                if not data and not excess:
                    break
                yield Block(data, position, line)
                position += len(data)
                line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
                if excess:
                    yield Block(excess, position, line, too_large=True)
                    position += len(excess)
                    while excess and not excess.endswith(b"\n"):
                        excess = stream.readline(BATCH_BYTES)
                        position += len(excess)
                    line += 1
        yield Block(b"", position, line)


def _read_lines(stream: BinaryIO, size: int) -> tuple[bytes, bytes]:
    """Whole lines of at least `size` bytes, and the start of the last one if it is too large."""
    data = stream.read(size)
    if data.endswith(b"\n"):
        return data, b""
    last = data.rfind(b"\n") + 1
    data += stream.readline(MAX_RECORD_BYTES + 1)
    return (data[:last], data[last:]) if len(data) - last > MAX_RECORD_BYTES else (data, b"")


class _Stored(io.RawIOBase):
    """The stored bytes. Their failures are named here, before a parser can take them for damage."""

    def __init__(self, stream: Any, name: str) -> None:
        self._stream, self._name = stream, name

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return int(self._stream.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self._stream.readinto(buffer))
        except OSError as error:
            raise unreadable(self._name, error) from None


class _Recoder(io.RawIOBase):
    """A text stream as UTF-8 bytes."""

    def __init__(self, text: io.TextIOBase) -> None:
        self._text = text
        self._rest = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._rest or self._text.read(len(buffer)).encode()
        data, self._rest = data[: len(buffer)], data[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)
