"""The manifest: what a model holds. Writing it publishes the model."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Annotated, Any, TypeVar

import msgspec
import xxhash
from msgspec import Meta, Struct

from querysim import files
from querysim.errors import ModelError
from querysim.settings import Config

NAME = "manifest.json"
FORMAT = "querysim"
FORMAT_VERSION = 2
# Every stored file lies in such a folder, so a manifest cannot point outside its model.
FOLDER = r"(?:counts|totals|vectors|scratch)/[0-9a-f]{12}(?:-[0-9]+)+"

Found = TypeVar("Found")


class Blob(Struct, frozen=True, array_like=True):
    """A file that never changes."""

    name: Annotated[str, Meta(pattern=r"^[0-9a-z]+\.[a-z]+\Z")]
    size: int
    checksum: Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]

    @property
    def file(self) -> str:
        """Two attempts at one file may round differently, and must not overwrite each other."""
        return self.name.replace(".", f"-{self.checksum[:8]}.")


class Folder(Struct, frozen=True):
    """The files that one job wrote: a power of two of shards, in order, and any others."""

    path: Annotated[str, Meta(pattern=rf"^{FOLDER}\Z")]
    shards: Annotated[tuple[Blob, ...], Meta(min_length=1)]
    others: tuple[Blob, ...] = ()

    @property
    def blobs(self) -> tuple[Blob, ...]:
        return self.shards + self.others

    @property
    def size(self) -> int:
        return sum(blob.size for blob in self.blobs)


class Entry(Struct, frozen=True):
    """`id` comes from the hashes of its `files`; `contents` are those that were counted here.

    `paths` are the places where it was met, and the first is its name.
    """

    id: str
    paths: Annotated[tuple[str, ...], Meta(min_length=1)]
    contents: tuple[str, ...]
    date: Annotated[datetime, Meta(tz=True)]
    files: tuple[str, ...] = ()
    size: int = 0
    stats: dict[str, int] = {}
    parts: tuple[Folder, ...] = ()
    glossary: bool = False

    @property
    def name(self) -> str:
        return self.paths[0]


class Manifest(Struct, frozen=True, kw_only=True):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    space: str
    words: int
    snippets: int
    reading: str
    config: Config
    weight_column: str | None = None
    dumps: tuple[Entry, ...] = ()
    forgotten: tuple[Entry, ...] = ()
    # From a hash of a file's path, size and time to the hash of its content, to spare reading it.
    seen: dict[str, str] = {}
    # The sum of the dumps' counts. A serving model has none.
    total: Folder | None = None
    vectors: Folder

    @property
    def revision(self) -> str:
        """Changes whenever a score could."""
        return digest([self.space, self.snippets, self.config.query, self.vectors.blobs])

    def folders(self) -> Iterator[Folder]:
        yield self.vectors
        parts = [part for dump in self.dumps for part in dump.parts]
        yield from {folder.path: folder for folder in [*parts, self.total] if folder}.values()


def checksum(data: Any) -> str:
    return xxhash.xxh3_128_hexdigest(data)


def digest(value: Any) -> str:
    """A checksum of anything that JSON can hold."""
    return checksum(msgspec.json.encode(value, order="sorted"))


def encode(manifest: Manifest) -> bytes:
    """The stored form. It is in the current format, whichever one the manifest was read in."""
    plain = msgspec.to_builtins(manifest) | {"format_version": FORMAT_VERSION}
    del plain["config"]["run"]
    return msgspec.json.format(msgspec.json.encode(plain | {"checksum": digest(plain)}), indent=1)


def is_model(path: str) -> bool:
    try:
        _read_plain(path)
    except ModelError:
        return False
    return True


def read_manifest(path: str) -> Manifest:
    plain = _read_plain(path)
    version = plain.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ModelError(
            f"{path} has format version {version}, newer than the {FORMAT_VERSION} that this "
            "querysim reads. Upgrade querysim."
        )
    if plain.pop("checksum", None) != digest(plain):
        raise damaged(path, NAME, "does not match its checksum")
    try:
        return msgspec.convert(plain, Manifest)
    except msgspec.ValidationError as error:
        raise ModelError(f"{path} needs a newer querysim, or is damaged: {error}.") from None


def read_latest(path: str, read: Callable[[Manifest], Found]) -> Found:
    """`read` the model, and again if a writer published a new one and cleared the old meanwhile."""
    manifest = read_manifest(path)
    while True:
        try:
            return read(manifest)
        except ModelError:
            stale, manifest = manifest, read_manifest(path)
            if manifest == stale:
                raise


def damaged(path: str, name: str, fault: str) -> ModelError:
    return ModelError(f"{path} is damaged: {name} {fault}. Restore it from a copy, or rebuild it.")


def _read_plain(path: str) -> dict[str, Any]:
    try:
        plain = msgspec.json.decode(files.read(files.join(path, NAME)), type=dict[str, Any])
    except (FileNotFoundError, NotADirectoryError):
        fault = f"is not a model: it has no {NAME}" if files.exists(path) else "does not exist"
        raise ModelError(f"{path} {fault}. Make one with `querysim build`.") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise damaged(path, NAME, "is not a JSON object") from None
    if plain.get("format") != FORMAT:
        raise ModelError(f"{path} is not a model: its {NAME} belongs to another program.")
    return plain
