"""HDFS, through WebHDFS."""

import os
import posixpath
from collections.abc import Iterator
from typing import Any, BinaryIO, cast

from apache_beam.options.pipeline_options import PipelineOptions

from querysim.errors import SettingsError
from querysim.files import File, join
from querysim.files.stores import Store, as_stream


class Hdfs(Store):
    """Beam's own calls list one level, show a half-written file and refuse to overwrite."""

    extra = "hdfs"

    def __init__(self, options: PipelineOptions) -> None:
        from apache_beam.io.hadoopfilesystem import HadoopFileSystem
        from hdfs import HdfsError

        self.failures = (HdfsError,)
        try:
            self._beam = HadoopFileSystem(options)
        except ValueError as error:
            raise SettingsError(
                f"{error}. Paths on hdfs:// need --hdfs_host, --hdfs_port and --hdfs_user, "
                "on the command line or in QUERYSIM_BEAM_FLAGS."
            ) from None
        self._client = self._beam._hdfs_client

    def status(self, failure: Any) -> int:
        statuses = {"FileNotFoundException": 404, "AccessControlException": 403}
        return statuses.get(failure.exception, 0)

    def walk(self, path: str) -> Iterator[File]:
        try:
            # The listing of a file is that file, with an empty suffix.
            listing = self._client._list_status(self._name(path)).json()
        except self.failures as failure:
            if self.status(failure) == 404:
                return
            raise
        for entry in listing["FileStatuses"]["FileStatus"]:
            child = join(path, entry["pathSuffix"]).rstrip("/")
            if entry["type"] == "DIRECTORY":
                yield from self.walk(child)
            else:
                yield File(child, entry["length"], entry["modificationTime"] / 1000)

    def open(self, path: str) -> BinaryIO:
        return cast(BinaryIO, self._beam.open(path, compression_type="uncompressed"))

    def read(self, path: str) -> bytes:
        with self._client.read(self._name(path)) as stream:
            return cast(bytes, stream.read())

    def write(self, path: str, data: bytes | memoryview) -> None:
        folder, leaf = posixpath.split(path)
        partial = join(folder, f".{leaf}.{os.urandom(4).hex()}")
        self._client.write(self._name(partial), as_stream(data))
        self.move(partial, path)

    def move(self, source: str, target: str) -> None:
        old, new = self._name(source), self._name(target)
        self._client._rename(old, destination=new, renameoptions="OVERWRITE")

    def delete(self, path: str) -> None:
        self._client.delete(self._name(path), recursive=True)

    def _name(self, path: str) -> str:
        return cast(str, self._beam._parse_url(path)[1])
