"""The ledger of a format 1 manifest, in today's form."""

from datetime import datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from querysim.store.path_names import name_hash, name_hashes


class _OldDump(Struct):
    id: str
    paths: Annotated[tuple[str, ...], Meta(min_length=1)]
    contents: tuple[str, ...]
    date: datetime
    files: tuple[str, ...] = ()
    size: int = 0
    stats: dict[str, int] = {}
    parts: Any = ()
    glossary: bool = False


def ledger(plain: dict[str, Any]) -> dict[str, Any]:
    """The keys to replace in `plain`, a manifest as it was stored. Each dump becomes one entry."""
    held, gone = (
        msgspec.convert(plain.get(key, ()), list[_OldDump]) for key in ("dumps", "forgotten")
    )
    return {
        "dumps": [_entry(dump) for dump in held],
        "forgotten": [
            {"contents": it.contents, "path_hash": name_hash(it.paths[0])}
            | {"dump_id": it.id, "date": it.date}
            for it in gone
        ],
        "forgotten_names": sorted(
            {name for dump in gone for path in dump.paths for name in name_hashes(path)}
        ),
    }


def _entry(dump: _OldDump) -> dict[str, Any]:
    places: list[dict[str, Any]] = [
        {"path": path, "dump": path, "dump_id": dump.id, "date": dump.date} for path in dump.paths
    ]
    if dump.files != dump.paths[:1] and "/" in dump.paths[0]:
        places[0]["files"] = dump.files
    return {
        "contents": dump.contents,
        "places": places,
        "kind": "glossary" if dump.glossary else "dump",
        "size": dump.size,
        "stats": dump.stats,
        "parts": dump.parts,
    }
