"""Paths on the local disk or, when they have a scheme, on a remote store.

Names are literal everywhere but in `expand`. Every store fails with an `OSError` that names the
path, in mid-stream too. Beam is imported only for remote paths.
"""

import glob
import os
import shutil
import stat
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from querysim.files.flags import beam_flags as beam_flags
from querysim.files.flags import configure as configure
from querysim.files.flags import store_options as store_options
from querysim.files.paths import File as File
from querysim.files.paths import absolute as absolute
from querysim.files.paths import is_remote as is_remote
from querysim.files.paths import join as join
from querysim.files.paths import partial

if TYPE_CHECKING:
    from querysim.files.stores import Store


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
                status = Path(name).stat()
                found.append(File(name, status.st_size, status.st_mtime))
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
    """A seekable stream of the bytes stored at `path`, never decompressed."""
    if is_remote(path):
        from querysim.files.remote import stream

        return stream(path)
    return Path(path).open("rb")


def read(path: str) -> bytes:
    """All the bytes at `path`, of one version even if a writer replaces it meanwhile."""
    if is_remote(path):
        with _store(path) as store:
            return store.read(path)
    return Path(path).read_bytes()


def write(path: str, data: bytes | memoryview) -> None:
    """Store `data` at `path` whole or not at all, so that a repeated writer does no harm.

    A local file that is replaced keeps its permissions, and a link goes on pointing at it.
    """
    if is_remote(path):
        with _store(path) as store:
            store.write(path, data)
        return
    try:
        old = Path(path).stat() if Path(path).exists() else None
        if old and not stat.S_ISREG(old.st_mode):
            Path(path).write_bytes(data)  # A pipe or a device, such as /dev/null, must stay one.
        else:
            _replace(Path(os.path.realpath(path)), data, old)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None


def _replace(target: Path, data: bytes | memoryview, old: os.stat_result | None) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    new = Path(partial(target.as_posix()))
    try:
        # The new text of a private file is private from the start.
        new.touch(0o600 if old else 0o666)
        new.write_bytes(data)
        if old:
            # Only root may give a file away, and Windows has no owners of this kind.
            with suppress(OSError, AttributeError):
                os.chown(new, -1, old.st_gid)
                os.chown(new, old.st_uid, -1)
            new.chmod(stat.S_IMODE(old.st_mode))
        new.replace(target)
    finally:
        new.unlink(missing_ok=True)


def move(source: str, target: str) -> None:
    """Replace `target` in one step, which fails if `source` has been deleted by then."""
    if is_remote(source):
        with _store(source) as store:
            store.move(source, target)
    else:
        Path(source).replace(target)


def delete(path: str) -> None:
    """Remove the file or the whole folder at `path`, if it is there."""
    if is_remote(path):
        with _store(path) as store:
            store.delete(path)
    elif Path(path).is_dir():
        shutil.rmtree(path)
    else:
        Path(path).unlink(missing_ok=True)


def erase_versions(folder: str) -> str | None:
    """Delete the copies that a versioned bucket keeps of deleted and replaced files in `folder`.

    Current files stay. Gives a sentence for the user if some copies may remain, and else None.
    """
    if not is_remote(folder):
        return None
    try:
        with _store(folder) as store:
            reason = store.erase_versions(folder.rstrip("/"))
    except OSError as error:
        reason = f"the store did not let their old versions be found or deleted ({error.strerror})"
    return reason and f"{folder}: deleted files may stay recoverable, because {reason}."


def _store(path: str) -> AbstractContextManager["Store"]:
    from querysim.files.remote import store

    return store(path)
