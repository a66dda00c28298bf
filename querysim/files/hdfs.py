"""HDFS, through WebHDFS."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any, cast

from apache_beam.options.pipeline_options import HadoopFileSystemOptions, PipelineOptions

from querysim.errors import SettingsError
from querysim.files.paths import File, join, partial
from querysim.files.stores import Store, as_stream

# How long a node may stay silent, not how long a transfer may take.
_TIMEOUT_SECONDS = 60


class Hdfs(Store):
    """Beam's own calls list one level, show a half-written file, refuse to overwrite, and wait
    for ever on a silent node."""

    extra = "hdfs"

    def __init__(self, options: PipelineOptions) -> None:
        from hdfs import HdfsError, InsecureClient
        from requests import RequestException
        from urllib3.exceptions import HTTPError

        self.failures = (HdfsError, RequestException, HTTPError)
        self._flags = flags = options.view_as(HadoopFileSystemOptions)
        if not (flags.hdfs_host and flags.hdfs_port and flags.hdfs_user):
            raise SettingsError(
                "paths on hdfs:// need --hdfs_host, --hdfs_port and --hdfs_user, "
                "on the command line or in QUERYSIM_BEAM_FLAGS."
            )
        address = f"http://{flags.hdfs_host}:{flags.hdfs_port}"
        self._client = InsecureClient(address, flags.hdfs_user, timeout=_TIMEOUT_SECONDS)
        self._top_folders: set[str] = set()

    def status(self, failure: Any) -> int:
        statuses = {"FileNotFoundException": 404, "AccessControlException": 403}
        return statuses.get(getattr(failure, "exception", ""), 0)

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

    def read(self, path: str, part: range | None = None) -> bytes:
        only = {"offset": part.start, "length": len(part)} if part else {}
        with self._client.read(self._name(path), **only) as stream:
            return cast(bytes, stream.read())

    def write(self, path: str, data: bytes | memoryview) -> None:
        self._client.write(self._name(new := partial(path)), as_stream(data))
        self.move(new, path)

    def move(self, source: str, target: str) -> None:
        old, new = self._name(source), self._name(target)
        # The library's public rename cannot overwrite.
        self._client._rename(old, destination=new, renameoptions="OVERWRITE")

    def delete(self, path: str) -> None:
        self._client.delete(self._name(path), recursive=True)

    def erase_versions(self, folder: str) -> str | None:
        name = PurePosixPath(self._name(folder))
        for above in (name, *name.parents):
            status = self._client.status(str(above))
            if status.get("snapshotEnabled") and self._client.list(str(above / ".snapshot")):
                return f"{above} has snapshots"
        return None

    def _name(self, path: str) -> str:
        """The path inside HDFS. Hadoop writes hdfs://NAMENODE/PATH, and Beam hdfs://PATH."""
        first, _, rest = path.removeprefix("hdfs://").partition("/")
        if self._flags.hdfs_full_urls or first.partition(":")[0] in ("", self._flags.hdfs_host):
            return f"/{rest}"
        if first not in self._top_folders:
            if ":" in first or not self._client.status(f"/{first}", strict=False):
                raise SettingsError(
                    f"{path}: {first} is neither the name node in --hdfs_host nor a folder at the "
                    "top of HDFS. Write the path as hdfs:///FOLDER/FILE, with three slashes."
                )
            self._top_folders.add(first)
        return f"/{first}/{rest}"
