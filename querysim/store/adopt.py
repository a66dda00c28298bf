"""Bringing one model's counts into another."""

import os
from pathlib import Path

from msgspec.structs import replace

from querysim import files
from querysim.store.blobs import Stored
from querysim.store.draft import Draft
from querysim.store.manifest import Entry, Folder


class Adopter:
    """Copies folders of the model at `source` into a draft, each once."""

    def __init__(self, source: str, draft: Draft) -> None:
        self._source, self._draft = source, draft
        self._copies: dict[str, Folder] = {}

    def dump(self, dump: Entry) -> Entry:
        return replace(dump, parts=tuple(self.folder(part) for part in dump.parts))

    def folder(self, folder: Folder) -> Folder:
        if folder.path not in self._copies:
            own = replace(folder, path=self._draft.new(folder.path.partition("/")[0]))
            copy_folder(Stored(self._source, folder), Stored(self._draft.folder, own))
            self._copies[folder.path] = self._draft.keep(own)
        return self._copies[folder.path]


def copy_folder(source: Stored, target: Stored) -> None:
    """Stored files never change, so on one disk a hard link is as good as a copy."""
    linkable = not (files.is_remote(source.model) or files.is_remote(target.model))
    if linkable:
        Path(target.model, target.folder.path).mkdir(parents=True, exist_ok=True)
    for blob in source.folder.blobs:
        data = source.read(blob)
        if not (linkable and _link(source.path(blob), target.path(blob))):
            files.write(target.path(blob), memoryview(data))


def _link(source: str, target: str) -> bool:
    try:
        os.link(source, target)
    except OSError:
        return False
    return True
