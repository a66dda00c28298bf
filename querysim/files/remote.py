"""S3, GCS and HDFS behind one set of promises, on the client libraries that Beam uses.

No common layer keeps those promises. Beam's `FileSystems` calls differ from store to store in ways
that would lose data here, and each class says how. `pyarrow.fs` cannot list or delete old versions,
and reaches HDFS only through a JVM on every worker. fsspec's WebHDFS has no timeout and no rename
that overwrites, on which publishing rests. Neither reads Beam's flags for addresses and keys.
"""

import errno
import functools
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import SimpleNamespace
from typing import Any, BinaryIO, NoReturn

from apache_beam.io.filesystemio import DownloaderStream
from apache_beam.options.pipeline_options import PipelineOptions

from querysim.errors import InputError, SettingsError
from querysim.files.flags import store_options
from querysim.files.gcs import Gcs
from querysim.files.hdfs import Hdfs
from querysim.files.paths import File
from querysim.files.s3 import S3
from querysim.files.stores import Store

_REQUEST_BYTES = 16 << 20
_ERRNO_BY_STATUS = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT}


class Bigtable(Store):
    """Shows a table as one file, so that it is found like any dump. `tables.bigtable` reads it."""

    def __init__(self, options: PipelineOptions) -> None:
        self.failures = ()

    def walk(self, path: str) -> Iterator[File]:
        yield File(path, 0, 0)

    def _refuse(self, *given: Any, **_: Any) -> NoReturn:
        raise InputError(f"{given[0]}: a Bigtable table can be a dump only.")

    status = read = write = move = delete = erase_versions = _refuse


STORES: dict[str, type[Store]] = {"s3": S3, "gs": Gcs, "hdfs": Hdfs, "bigtable": Bigtable}


@contextmanager
def store(path: str) -> Iterator[Store]:
    """The store that holds `path`. Its failures leave the block as the `OSError` a disk gives."""
    scheme = path.partition("://")[0]
    if scheme not in STORES:
        known = ", ".join(f"{name}://" for name in STORES)
        raise InputError(f"{scheme}:// is not a file system. Use a local path or one of {known}.")
    connected = _connect(scheme, store_options())
    try:
        yield connected
    except connected.failures as failure:
        code = _ERRNO_BY_STATUS.get(connected.status(failure), errno.EIO)
        raise OSError(code, str(failure).partition("\n")[0], path) from failure


def stream(path: str) -> BinaryIO:
    """A seekable stream of the file at `path`, which fetches a range of bytes at a time."""
    with store(path) as connected:
        file = next(connected.walk(path), None)
    if file is None or file.path != path:
        raise OSError(errno.ENOENT, os.strerror(errno.ENOENT), path)

    def fetch(start: int, end: int) -> bytes:
        with store(path) as connected:
            # boto3 and the HDFS client do not retry an answer that breaks off half-way.
            with suppress(*connected.failures):
                return connected.read(path, range(start, end))
            return connected.read(path, range(start, end))

    source = SimpleNamespace(size=file.size, get_range=fetch)
    return io.BufferedReader(DownloaderStream(source, _REQUEST_BYTES), _REQUEST_BYTES)


@functools.lru_cache(maxsize=len(STORES))
def _connect(scheme: str, options: PipelineOptions) -> Store:
    try:
        return STORES[scheme](options)
    except ImportError as error:
        extra = STORES[scheme].extra
        raise SettingsError(
            f'Paths on {scheme}:// need the {extra} extra ({error}): pip install ".[{extra}]"'
        ) from None
