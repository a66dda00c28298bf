"""Looking at a stored model without changing it."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

from querysim import files
from querysim.errors import ModelError
from querysim.store.blobs import Stored
from querysim.store.manifest import Held, Manifest, dumps_of, read_latest, read_manifest
from querysim.store.overlaps import snippets_kept, total_stats


def describe(path: str | os.PathLike[str], beam_flags: Sequence[str] = ()) -> dict[str, Any]:
    """What `querysim info --json` prints of the model at `path`. `beam_flags` reach a store."""
    files.configure(beam_flags)
    manifest = read_manifest(files.absolute(path))
    settings = manifest.config.flat()
    forgotten = {it.dump_id: it.date for it in manifest.forgotten}
    return {
        "format_version": manifest.format_version,
        "space": manifest.space,
        "words": manifest.words,
        "snippets": snippets_kept(manifest),
        "serving": manifest.total is None,
        "bytes": sum(folder.size for folder in manifest.folders()),
        "reading": manifest.reading,
        "teacher": manifest.teacher and manifest.teacher.name,
        "stats": dict(total_stats(manifest.dumps)),
        "dumps": [_describe(dump) for dump in dumps_of(manifest.dumps)],
        "forgotten": [{"id": key, "date": date.isoformat()} for key, date in forgotten.items()],
        "settings": {key: value for key, value in settings.items() if not key.startswith("run.")},
    }


def verify(path: str | os.PathLike[str], beam_flags: Sequence[str] = ()) -> int:
    """Check each file of the model at `path` and give their number, or raise `ModelError`."""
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


def _describe(dump: list[Held]) -> dict[str, Any]:
    entry, first = min(dump, key=lambda held: held[1].date)
    snippets = {entry.id: entry.stats.get("snippets_kept", 0) for entry, _ in dump}
    return {
        "name": first.dump,
        "id": first.dump_id,
        "date": first.date.isoformat(),
        "snippets": sum(snippets.values()),
        "kind": entry.kind,
        "options": entry.options or {},
    }
