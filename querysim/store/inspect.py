"""Looking at a stored model without changing it."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from querysim import files
from querysim.errors import ModelError
from querysim.store.blobs import Stored
from querysim.store.manifest import Entry, Manifest, read_latest, read_manifest


def describe(path: str | os.PathLike[str], beam_flags: Sequence[str] = ()) -> dict[str, Any]:
    """What `querysim info --json` prints."""
    files.configure(beam_flags)
    manifest = read_manifest(files.absolute(path))
    settings = manifest.config.flat()
    return {
        "format_version": manifest.format_version,
        "space": manifest.space,
        "words": manifest.words,
        "snippets": manifest.snippets,
        "serving": manifest.total is None,
        "bytes": sum(folder.size for folder in manifest.folders()),
        "reading": manifest.reading,
        "stats": dict(sum((Counter(dump.stats) for dump in manifest.dumps), Counter())),
        "dumps": [_describe(dump) for dump in manifest.dumps],
        "forgotten": [_describe(dump) for dump in manifest.forgotten],
        "settings": {key: value for key, value in settings.items() if not key.startswith("run.")},
    }


def verify(path: str | os.PathLike[str], beam_flags: Sequence[str] = ()) -> int:
    """Check every file against its checksum and give their number, or raise `ModelError`."""
    files.configure(beam_flags)
    return read_latest(files.absolute(path), partial(_verify, files.absolute(path)))


def _verify(path: str, manifest: Manifest) -> int:
    faults = []
    for folder in manifest.folders():
        for blob in folder.blobs:
            try:
                Stored(path, folder).read(blob)
            except ModelError as error:
                faults.append(str(error))
    if faults:
        more = [f"{len(faults) - 10} more files are damaged."] * (len(faults) > 10)
        raise ModelError("\n".join(faults[:10] + more))
    return 1 + sum(len(folder.blobs) for folder in manifest.folders())


def _describe(dump: Entry) -> dict[str, Any]:
    snippets = dump.stats.get("snippets_kept", 0)
    return {"name": dump.name, "id": dump.id, "date": dump.date.isoformat(), "snippets": snippets}
