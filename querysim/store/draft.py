"""Changing a model so that it is always whole.

New files go under new names, and replacing the manifest is the one step that publishes them. What
the manifest does not name is a leftover, which the next writer clears.
"""

import itertools
import os
import re
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from querysim import files
from querysim.errors import BusyError, ModelError
from querysim.store.blobs import Stored
from querysim.store.lease import lease
from querysim.store.manifest import FOLDER, NAME, Folder, Manifest, encode, is_model, read_manifest

_LOCK = ".lock"
_PARTIAL_MANIFEST = rf"\.+{re.escape(NAME)}\.\w+(?:\.\w+)?"
_REMOVABLE = re.compile(rf"({FOLDER})/[^/]+|({_PARTIAL_MANIFEST})")


class Draft:
    """The next state of a model, in `folder`, held by its only writer."""

    def __init__(self, folder: str, still_held: Callable[[], None]) -> None:
        self.folder = folder
        self._still_held = still_held
        self._token = os.urandom(6).hex()
        self._numbers = itertools.count()
        self._flusher = ThreadPoolExecutor(1)
        self._flushes: list[Future[None]] = []

    def new(self, kind: str) -> str:
        """A name, within the model, for a folder of this `kind` that no other run uses."""
        return f"{kind}/{self._token}-{next(self._numbers)}"

    def at(self, name: str) -> str:
        """The full path of `name`, which is within the model."""
        return files.join(self.folder, name)

    def keep(self, folder: Folder) -> Folder:
        """Check that the workers' `folder` is here, and start to flush it to the disk."""
        stored = Stored(self.folder, folder)
        sizes = {file.path: file.size for file in files.walk(self.at(folder.path))}
        if any(sizes.get(stored.path(blob)) != blob.size for blob in folder.blobs):
            raise ModelError(
                f"the files that the workers wrote are not in {self.folder}. On a cluster, the "
                "model must be on a store that all machines share, such as s3:// or hdfs://."
            )
        inside = self.at(folder.path)
        self._flushes.append(
            self._flusher.submit(_flush, *sizes, inside, inside.rpartition("/")[0])
        )
        return folder

    def commit(self, manifest: Manifest) -> None:
        """Publish `manifest`, once every file that it names is safe on the disk."""
        for flush in self._flushes:
            flush.result()
        pending = self.at(f".{NAME}.{self._token}")
        files.write(pending, encode(manifest))
        _flush(pending, self.folder)
        self._still_held()
        try:
            files.move(pending, self.at(NAME))
        except OSError:
            self._still_held()  # If this writer was too slow, that is the cause to tell.
            raise
        _flush(self.folder)

    def sweep(self) -> None:
        """Delete what the stored manifest does not name."""
        matches = (_REMOVABLE.fullmatch(self._name(file.path)) for file in files.walk(self.folder))
        found = [match for match in matches if match]
        # A lapsed writer's request to publish may still be on its way. With its pending manifest
        # gone that fails, so the manifest that is read next is the last word.
        self._delete({match[2] for match in found if match[2]})
        leftovers = {match[1] for match in found if match[1]}
        try:
            leftovers -= {folder.path for folder in read_manifest(self.folder).folders()}
        except ModelError:
            # Beside a manifest that cannot be read, only this run's files are surely leftovers.
            if files.exists(self.at(NAME)):
                leftovers = {name for name in leftovers if self._token in name}
        self._delete(leftovers)
        if not files.is_remote(self.folder):
            for empty in [*Path(self.folder).glob("*/*"), *Path(self.folder).iterdir()]:
                if re.fullmatch(rf"{FOLDER}|counts|totals|vectors|scratch", self._name(str(empty))):
                    with suppress(OSError):
                        empty.rmdir()

    def close(self) -> None:
        """Stop flushing, and delete whatever was not published."""
        self._flusher.shutdown(cancel_futures=True)
        self.sweep()

    def _delete(self, names: set[str]) -> None:
        for name in sorted(names):
            self._still_held()
            files.delete(self.at(name))

    def _name(self, path: str) -> str:
        return path[len(self.folder) + 1 :]


@contextmanager
def edit(path: str) -> Iterator[tuple[Draft, Manifest]]:
    """Lock the model at `path`, and give a draft for it and its manifest as it stands."""
    read_manifest(path)
    with _lock(path, path) as held, _drafting(path, held) as draft:
        yield draft, read_manifest(path)


@contextmanager
def create(path: str, overwrite: bool) -> Iterator[Draft]:
    """Lock `path` for a new model. `overwrite` lets it replace a model, but no other folder."""
    _check_free(path, overwrite)
    if files.is_remote(path) or files.exists(path):
        with _lock(path, path) as held, _drafting(path, held) as draft:
            _check_free(path, overwrite)
            yield draft
        return
    # A new folder is made beside its place and then moved, so that it appears whole.
    target = Path(path)
    staging = target.with_name(f".{target.name}.partial")
    staging.mkdir(parents=True, exist_ok=True)
    with _lock(str(staging), path) as held:
        try:
            if target.exists():
                raise _busy(path)
            (staging / NAME).unlink(missing_ok=True)
            with _drafting(str(staging), held) as draft:
                yield draft
            staging.rename(target)
        except BaseException:
            files.delete(str(staging))
            raise
        _flush(str(target.parent))


@contextmanager
def _drafting(folder: str, still_held: Callable[[], None]) -> Iterator[Draft]:
    draft = Draft(folder, still_held)
    draft.sweep()
    try:
        yield draft
    except BaseException:
        # The first error is the one to tell. The next writer clears whatever is left.
        with suppress(OSError, BusyError):
            draft.close()
        raise
    draft.close()


@contextmanager
def _lock(folder: str, name: str) -> Iterator[Callable[[], None]]:
    if files.is_remote(folder):
        with lease(folder) as held:
            yield held.check
        return
    from filelock import FileLock, Timeout

    # The system frees this lock when its process dies, however it dies.
    lock = FileLock(files.join(folder, _LOCK))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise _busy(name) from None
    try:
        yield lambda: None
    finally:
        if folder == name and not files.exists(files.join(folder, NAME)):
            files.delete(lock.lock_file)
        lock.release()


def _check_free(path: str, overwrite: bool) -> None:
    if is_model(path):
        if not overwrite:
            raise ModelError(f"{path} is a model already. Replace it with --overwrite.")
        return
    for file in files.walk(path):
        name = file.path[len(path) + 1 :]
        if not (_REMOVABLE.fullmatch(name) or name == _LOCK or name.startswith(".lease/")):
            raise ModelError(f"{path} exists and is not a model, so it stays. Choose another -o.")


def _busy(path: str) -> BusyError:
    return BusyError(
        f"{path} is being written by another command. Try again when that has finished."
    )


def _flush(*paths: str) -> None:
    for path in itertools.filterfalse(files.is_remote, paths):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
