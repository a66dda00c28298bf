"""The manifest: what a model holds. Writing it publishes the model."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import xxhash
from msgspec import Meta, Struct
from msgspec.structs import replace

from querysim import files
from querysim.errors import ModelError
from querysim.settings import Config
from querysim.store import format_1
from querysim.text import languages

NAME = "manifest.json"
FORMAT = "querysim"
FORMAT_VERSION = 2
# Every stored file lies in such a folder, so a manifest cannot point outside its model.
FOLDER = r"(?:counts|totals|vectors|scratch)/[0-9a-f]{12}(?:-[0-9]+)+"

Found = TypeVar("Found")
EntryKind = Literal["dump", "log", "glossary", "catalogue", "clicks", "ubi-queries", "ubi-events"]
# These kinds do not age. They stay until they are forgotten by name.
STANDING = frozenset({"glossary", "catalogue"})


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


class Place(Struct, frozen=True, omit_defaults=True):
    """A path at which an entry's content was met, and the dump that it came in there."""

    path: str
    dump: str
    dump_id: str
    date: Annotated[datetime, Meta(tz=True)]
    # When its newest file was written, in seconds. It orders dumps of one date.
    modified: float = 0
    # The files at this place, if it is not one file itself.
    files: tuple[str, ...] = ()
    # Other names of the same place: before a move, or with another compression.
    aliases: tuple[str, ...] = ()

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path, *self.aliases)


class Kept(Struct, frozen=True, omit_defaults=True):
    """The rows of a catalogue or click log, kept so that they can be joined again."""

    # Its sorted runs, if it has any rows, and the size that each takes in memory.
    folder: Folder | None = None
    sizes: tuple[int, ...] = ()
    stats: dict[str, int] = {}
    # A hash of what the rows were joined with when they were last counted.
    joined: str = ""


class Entry(Struct, frozen=True, omit_defaults=True):
    """The counts of one unit: a file, a folder of part files, or a BEIR collection.

    It is known by `contents`, the sorted hashes of its files, and stays while it has a place.
    """

    contents: Annotated[tuple[str, ...], Meta(min_length=1)]
    places: tuple[Place, ...] = ()
    kind: EntryKind = "dump"
    # The `ReadOptions` that were not left at their defaults. Format 1 did not record them.
    options: dict[str, Any] | None = None
    size: int = 0
    stats: dict[str, int] = {}
    parts: tuple[Folder, ...] = ()
    kept: Kept | None = None
    # Format 1 hashed a compressed file as it was stored. These pair each such hash with today's.
    old_hashes: dict[str, str] = {}
    # If it shares only some files with other entries: the same files, counted in groups, so that
    # the shared ones can be left out of the total.
    pieces: tuple["Entry", ...] = ()

    @property
    def id(self) -> str:
        return digest(self.contents)


Held = tuple[Entry, Place]


class Forgotten(Struct, frozen=True, omit_defaults=True):
    """What stays of a place that was taken out, so that a later scan can pass it over."""

    contents: tuple[str, ...]
    path_hash: str
    dump_id: str
    date: Annotated[datetime, Meta(tz=True)]
    # Whether `--replace` took it out. Such content may return to its path.
    replaced: bool = False


class Teacher(Struct, frozen=True):
    """The encoder that taught the model, by its name and the checksum of its files."""

    name: str
    checksum: str
    # Its vectors of the model's queries and words, so that an update encodes only new text.
    lessons: Folder | None = None


class Manifest(Struct, frozen=True, kw_only=True):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    space: str
    words: int
    # Without the repeats within a dump. Word weights are reckoned from it.
    snippets: int
    reading: str
    config: Config
    # The one option of reading that format 1 recorded.
    weight_column: str | None = None
    dumps: tuple[Entry, ...] = ()
    forgotten: tuple[Forgotten, ...] = ()
    # Hashes of every name that would have found something that is now forgotten.
    forgotten_names: tuple[str, ...] = ()
    # From a hash of a file's path, size and times to the hash of its content, to spare reading it.
    seen: dict[str, str] = {}
    # The sum of the dumps' counts. A serving model has none.
    total: Folder | None = None
    vectors: Folder
    teacher: Teacher | None = None

    @property
    def revision(self) -> str:
        """Changes whenever a score could."""
        return digest([self.space, self.snippets, self.config.query, self.vectors.blobs])

    def folders(self) -> Iterator[Folder]:
        """Each stored folder, once."""
        yield self.vectors
        entries = [it for entry in self.dumps for it in (entry, *entry.pieces)]
        parts = [part for it in entries for part in (*it.parts, it.kept and it.kept.folder)]
        others = [self.total, self.teacher and self.teacher.lessons]
        yield from {folder.path: folder for folder in [*parts, *others] if folder}.values()

    def for_serving(self) -> "Manifest":
        """This manifest without the counts, and without any trace of the dumps."""
        blank: dict[str, Any] = dict.fromkeys(("dumps", "forgotten", "forgotten_names"), ())
        if teacher := self.teacher:
            is_folder = teacher.name.startswith("/") or files.is_remote(teacher.name)
            name = teacher.name.rpartition("/")[2] if is_folder else teacher.name
            teacher = Teacher(name, teacher.checksum)
        return replace(self, weight_column=None, seen={}, total=None, teacher=teacher, **blank)


def dumps_of(entries: Iterable[Entry]) -> list[list[Held]]:
    """The places of `entries`, grouped into dumps. Copies of a dump belong to it."""
    dumps: dict[str, list[Held]] = {}
    for entry in entries:
        for place in entry.places:
            dumps.setdefault(place.dump_id, []).append((entry, place))
    return list(dumps.values())


def checksum(data: Any) -> str:
    """The XXH3-128 of the bytes of `data`, in hexadecimal."""
    return xxhash.xxh3_128_hexdigest(data)


def digest(value: Any) -> str:
    """A checksum of anything that JSON can hold."""
    return checksum(msgspec.json.encode(value, order="sorted"))


def encode(manifest: Manifest) -> bytes:
    """The stored form. It is in the current format, whichever one the manifest was read in."""
    if manifest.total is None:
        manifest = manifest.for_serving()
    plain = msgspec.to_builtins(manifest) | {"format_version": FORMAT_VERSION}
    del plain["config"]["run"]
    return msgspec.json.format(msgspec.json.encode(plain | {"checksum": digest(plain)}), indent=1)


def is_model(path: str) -> bool:
    """Whether the folder at `path` holds a querysim manifest."""
    try:
        _read_plain(path)
    except ModelError:
        return False
    return True


def read_manifest(path: str) -> Manifest:
    """The checked manifest of the model at `path`, in today's form whatever its format."""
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
        plain |= format_1.ledger(plain) if version == 1 else {}
        manifest = msgspec.convert(plain, Manifest)
    except msgspec.ValidationError as error:
        raise ModelError(f"{path} needs a newer querysim, or is damaged: {error}.") from None
    text = languages.as_counted(manifest.config.text, manifest.reading)
    return replace(manifest, config=replace(manifest.config, text=text))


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
    """The error for the model at `path`, whose file `name` has `fault`."""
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
