"""Paths on the local disk or, when they have a scheme, on one of Beam's file systems.

Names are literal everywhere but in `expand`, and every store fails with `OSError`. Beam is imported
only for remote paths.
"""

import glob
import os
import shlex
import shutil
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from querysim.files.stores import Store


@dataclass(frozen=True)
class File:
    path: str
    size: int
    modified: float


def beam_flags(given: Sequence[str] = ()) -> list[str]:
    """The flags in QUERYSIM_BEAM_FLAGS, then those given, which win."""
    return [*shlex.split(os.environ.get("QUERYSIM_BEAM_FLAGS", "")), *given]


def configure(flags: Sequence[str]) -> None:
    """Reach remote paths from this process with these Beam flags. No flags change nothing."""
    if flags:
        from apache_beam.io.filesystems import FileSystems
        from apache_beam.options.pipeline_options import PipelineOptions

        FileSystems.set_options(PipelineOptions(beam_flags(flags)))


def is_remote(path: str) -> bool:
    return "://" in path


def absolute(path: str | os.PathLike[str]) -> str:
    """The form of a path that means the same in every working folder."""
    name = os.fspath(path)
    return name.rstrip("/") if is_remote(name) else os.path.abspath(name)  # noqa: PTH100


def join(folder: str, *names: str) -> str:
    return "/".join((folder.rstrip("/"), *names))


def exists(path: str) -> bool:
    """Whether `path` is a file, or a folder (which on an object store must hold something)."""
    if is_remote(path):
        with _store(path) as store:
            return any(store.walk(path))
    return Path(path).exists()


def walk(path: str) -> list[File]:
    """The file at `path`, or every file below that folder, sorted by path."""
    if is_remote(path):
        with _store(path) as store:
            found = list(store.walk(path))
    else:
        names = [path] if Path(path).is_file() else []
        for folder, _, leaves in os.walk(path, followlinks=True):
            names += [join(folder, leaf) for leaf in leaves]
        found = []
        for name in names:
            # Another writer's partial file may be gone by now. A broken link is still an error.
            with suppress(*([] if Path(name).is_symlink() else [FileNotFoundError])):
                stat = Path(name).stat()
                found.append(File(name, stat.st_size, stat.st_mtime))
    return sorted(found, key=lambda file: file.path)


def expand(pattern: str) -> list[str]:
    """The path itself if it exists, so that brackets in a name stay literal; else its matches."""
    if exists(pattern):
        return [pattern]
    if is_remote(pattern):
        with _store(pattern) as store:
            return sorted(store.match(pattern))
    return sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207


def open_read(path: str) -> BinaryIO:
    """A seekable stream of the stored bytes, never decompressed."""
    if is_remote(path):
        with _store(path) as store:
            return store.open(path)
    return Path(path).open("rb")


def read(path: str) -> bytes:
    if is_remote(path):
        with _store(path) as store:
            return store.read(path)
    return Path(path).read_bytes()


def write(path: str, data: bytes | memoryview) -> None:
    """Store `data` whole or not at all, so that a retried or duplicated writer does no harm."""
    if is_remote(path):
        with _store(path) as store:
            store.write(path, data)
        return
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{os.urandom(4).hex()}")
    try:
        partial.write_bytes(data)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def move(source: str, target: str) -> None:
    """Replace `target` in one step, which fails if `source` has been deleted by then."""
    if is_remote(source):
        with _store(source) as store:
            store.move(source, target)
    else:
        Path(source).replace(target)


def delete(path: str) -> None:
    """Remove a file or a whole folder, if it is there."""
    if is_remote(path):
        with _store(path) as store:
            store.delete(path)
    elif Path(path).is_dir():
        shutil.rmtree(path)
    else:
        Path(path).unlink(missing_ok=True)


def _store(path: str) -> AbstractContextManager["Store"]:
    from querysim.files.remote import store

    return store(path)
