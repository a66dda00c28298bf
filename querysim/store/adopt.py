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

    def entry(self, entry: Entry) -> Entry:
        """`entry`, with its folders in the draft."""
        parts, pieces = map(self.folder, entry.parts), map(self.entry, entry.pieces)
        if (kept := entry.kept) and kept.folder:
            kept = replace(kept, folder=self.folder(kept.folder))
        return replace(entry, parts=tuple(parts), pieces=tuple(pieces), kept=kept)

    def folder(self, folder: Folder) -> Folder:
        """The draft's copy of `folder`."""
        if folder.path not in self._copies:
            own = replace(folder, path=self._draft.new(folder.path.partition("/")[0]))
            copy_folder(Stored(self._source, folder), Stored(self._draft.folder, own))
            self._copies[folder.path] = self._draft.keep(own)
        return self._copies[folder.path]


def copy_folder(source: Stored, target: Stored) -> None:
    """Copy the files of `source` to `target`. They never change, so a hard link will do."""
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
