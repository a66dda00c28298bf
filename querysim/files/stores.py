"""What every store promises."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, ClassVar

from apache_beam.io.filesystem import FileSystem
from apache_beam.io.filesystemio import DownloaderStream
from apache_beam.options.pipeline_options import PipelineOptions

from querysim.files.paths import File, join


class Store(ABC):
    """Names are literal, listings are whole, and a reader sees all of a write or none of it."""

    # The extra that installs the store's library, and the errors which that library raises.
    extra: ClassVar[str]
    failures: tuple[type[Exception], ...]

    @abstractmethod
    def __init__(self, options: PipelineOptions) -> None:
        """Connect with the addresses and credentials in Beam's `options`."""

    @abstractmethod
    def status(self, failure: Any) -> int:
        """The HTTP status behind one of `failures`, or 0 if the service did not answer."""

    @abstractmethod
    def walk(self, path: str) -> Iterator[File]:
        """The file at `path` and the files below it, lazily."""

    @abstractmethod
    def read(self, path: str, part: range | None = None) -> bytes:
        """The file at `path`, or its bytes at the offsets in `part`, in one request."""

    @abstractmethod
    def write(self, path: str, data: bytes | memoryview) -> None:
        """Make `data` the file at `path`, whether or not there is one."""

    @abstractmethod
    def move(self, source: str, target: str) -> None:
        """`target` changes in one request, which fails if `source` has gone when it arrives."""

    @abstractmethod
    def delete(self, path: str) -> None:
        """Remove the file at `path` and the files below it."""

    @abstractmethod
    def erase_versions(self, folder: str) -> str | None:
        """Delete the old versions below `folder`. If copies stay, give the reason as a clause."""

    def match(self, pattern: str) -> set[str]:
        """The files and folders that `pattern` matches. Beam's own match sees no folders."""
        literal = re.split(r"[*?\[]", pattern)[0]
        if literal == pattern:
            return set()
        folder = posixpath.dirname(literal)
        matches = re.compile(FileSystem.translate_pattern(pattern.rstrip("/"))).match
        found = set()
        for file in self.walk(folder):
            path = file.path
            while len(path) > len(folder):
                found.add(path)
                path = posixpath.dirname(path)
        return set(filter(matches, found))


class Buckets(Store):
    """A flat namespace, where a folder is a prefix that ends in a slash."""

    @abstractmethod
    def objects(self, bucket: str, prefix: str) -> Iterator[tuple[str, int, float]]:
        """Key, size and time of each object in `bucket` that starts with `prefix`, in key order."""

    def walk(self, path: str) -> Iterator[File]:
        bucket, key = bucket_and_key(path.rstrip("/"))
        root = f"{path.partition('://')[0]}://{bucket}"
        # A key sorts before all that extend it, so its siblings need not be paged through.
        first = next(self.objects(bucket, key), None) if key else None
        if first and first[0] == key:
            yield File(join(root, key), *first[1:])
        for name, size, modified in self.objects(bucket, key and f"{key}/"):
            if not name.endswith("/"):  # Consoles make such objects to show an empty folder.
                yield File(join(root, name), size, modified)


def as_stream(data: bytes | memoryview) -> Any:
    """A stream that reads `data` in pieces, since it may be a mapped file larger than memory."""
    source = SimpleNamespace(size=len(data), get_range=lambda start, end: bytes(data[start:end]))
    return DownloaderStream(source)


def bucket_and_key(path: str) -> tuple[str, str]:
    """The two parts of a `path` such as s3://bucket/key."""
    bucket, _, key = path.partition("://")[2].partition("/")
    return bucket, key
