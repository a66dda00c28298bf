"""S3, GCS and HDFS behind one set of promises, on the clients of Beam's file systems.

Beam supplies the flags, the credentials and the streams. Its `FileSystems` calls differ from store
to store in ways that would lose data here, so each class says what it does instead.
"""

import errno
import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions

from querysim.errors import InputError, SettingsError
from querysim.files import File, beam_flags
from querysim.files.gcs import Gcs
from querysim.files.hdfs import Hdfs
from querysim.files.s3 import S3
from querysim.files.stores import Store

_ERRNO_BY_STATUS = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT}


class Bigtable(Store):
    """Shows a table as one file, so that it is found like any dump. `tables.bigtable` reads it."""

    def __init__(self, options: PipelineOptions) -> None:
        self.failures = ()

    def walk(self, path: str) -> Iterator[File]:
        yield File(path, 0, 0)

    def _refuse(self, *given: Any, **_: Any) -> NoReturn:
        raise InputError(f"{given[0]}: a Bigtable table can be a dump only.")

    status = open = read = write = move = delete = _refuse


STORES: dict[str, type[Store]] = {"s3": S3, "gs": Gcs, "hdfs": Hdfs, "bigtable": Bigtable}


@contextmanager
def store(path: str) -> Iterator[Store]:
    """The store that holds `path`. Its failures leave the block as the `OSError` a disk gives."""
    scheme = path.partition("://")[0]
    if scheme not in STORES:
        known = ", ".join(f"{name}://" for name in STORES)
        raise InputError(f"{scheme}:// is not a file system. Use a local path or one of {known}.")
    # Beam sets these options when a pipeline is made, and on each worker as it starts.
    if FileSystems._pipeline_options is None:
        FileSystems.set_options(PipelineOptions(beam_flags()))
    connected = _connect(scheme, FileSystems._pipeline_options)
    try:
        yield connected
    except connected.failures as failure:
        code = _ERRNO_BY_STATUS.get(connected.status(failure), errno.EIO)
        raise OSError(code, str(failure).partition("\n")[0], path) from failure


@functools.lru_cache(maxsize=len(STORES))
def _connect(scheme: str, options: PipelineOptions) -> Store:
    try:
        return STORES[scheme](options)
    except ImportError as error:
        extra = STORES[scheme].extra
        raise SettingsError(
            f'Paths on {scheme}:// need the {extra} extra ({error}): pip install ".[{extra}]"'
        ) from None
