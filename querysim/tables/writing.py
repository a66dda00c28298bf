"""Writing a result, in the format that its extension names."""

import mmap
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import BinaryIO, Self, cast

import pyarrow as pa

from querysim import files
from querysim.errors import QuerysimError, SettingsError
from querysim.tables.encoders import ENCODERS, TableFormat
from querysim.tables.sources import COMPRESSIONS, extensions

_BATCH_ROWS = 1 << 16


class Writer:
    """Writes tables of one schema to a file that appears whole, on leaving, or not at all.

    Without a path, or with "-", it writes TSV to standard output.
    """

    def __init__(self, path: str | None, escape: bool = True) -> None:
        self._path = None if path == "-" else path
        # What is printed is for eyes and pipes, not for a spreadsheet.
        self._escape = escape and self._path is not None
        self._extension, _ = extensions(self._path or "stdout.tsv")
        if self._extension not in ENCODERS:
            raise SettingsError(
                f"Cannot tell which format to write from the name {path}. End it with one of "
                f"{', '.join(ENCODERS)}, and to compress it add one of {', '.join(COMPRESSIONS)}."
            )
        self._encoder: TableFormat | None = None
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self._stream = self._stack.enter_context(output(self._path))
        return self

    def write(self, table: pa.Table) -> None:
        if self._encoder is None:
            self._encoder = ENCODERS[self._extension](self._stream, table.schema, self._escape)
            self._encoder.start()
        elif table.schema != self._encoder.schema:
            table = table.cast(self._encoder.schema)
        for batch in table.to_batches(_BATCH_ROWS):
            if len(batch):
                self._encoder.write(batch)

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        if error is None:
            with self._stack:
                if self._encoder:
                    self._encoder.finish()
            return
        # The encoder lets go of its resources; what it wrote is thrown away.
        with suppress(Exception):
            if self._encoder:
                self._encoder.finish()
        self._stack.__exit__(kind, error, trace)


@contextmanager
def output(path: str | None) -> Iterator[BinaryIO]:
    """A seekable draft that becomes the file on leaving, compressed if its extension says so.

    Without a path, or with "-", it is standard output.
    """
    if path is None or path == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        return
    protect_models(path)
    try:
        with tempfile.TemporaryFile() as draft:
            yield cast(BinaryIO, draft)
            _publish(cast(BinaryIO, draft), path)
    except OSError as error:
        # An error that names no file comes from the draft.
        place = "" if error.filename else f" in {tempfile.gettempdir()}, where it is drafted"
        raise QuerysimError(f"Cannot write {path}: {error.strerror or error}{place}.") from None


def protect_models(path: str) -> None:
    """Refuse to replace `path` if it is a local file in a model's folder."""
    if not files.is_remote(path) and (real := Path(path).resolve()).is_file():
        for folder in real.parents:
            if is_model(str(folder)):
                raise SettingsError(
                    f"{path} is inside the model {folder}. Write it somewhere else."
                )


def is_model(folder: str) -> bool:
    """Whether `folder` holds a model's manifest, be it whole or damaged."""
    try:
        with files.open_read(files.join(folder, "manifest.json")) as stream:
            return bool(re.search(rb'"format":\s*"querysim"', stream.read()))
    except OSError:
        return False


def _publish(draft: BinaryIO, path: str) -> None:
    with ExitStack() as stack:
        if compression := extensions(path)[1]:
            packed = stack.enter_context(tempfile.NamedTemporaryFile())
            draft.seek(0)
            with pa.CompressedOutputStream(packed.name, compression) as stream:
                stream.upload(draft)
            draft = cast(BinaryIO, packed)
        if not draft.seek(0, os.SEEK_END):
            files.write(path, b"")
            return
        # The map closes when its last view goes, and the traceback of a failed write holds one.
        files.write(path, memoryview(mmap.mmap(draft.fileno(), 0, access=mmap.ACCESS_READ)))


def write_table(table: pa.Table, path: str | None, escape: bool = True) -> None:
    """Write `table` at `path`, or print it. `escape` keeps its text from running as formulas."""
    with Writer(path, escape) as writer:
        writer.write(table)


def with_columns(original: pa.Table, new: pa.Table) -> pa.Table:
    """`original`, then `new`. An input column with a result's name gets the suffix `_input`."""
    taken = {*original.column_names, *new.column_names}
    names = []
    for name in original.column_names:
        if name in new.column_names:
            while name in taken:
                name += "_input"
            taken.add(name)
        names.append(name)
    return pa.table([*original.columns, *new.columns], names=[*names, *new.column_names])
