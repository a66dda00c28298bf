"""Turns the paths that a user names into dumps."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from querysim import files
from querysim.errors import InputError
from querysim.tables.options import ReadOptions
from querysim.tables.sources import unreadable

# Markers, checksums, partial files, Office lock files, notes for people, and skipped rows.
NOT_DATA = re.compile(
    r"(^|/)([._]|~\$)|\.(crc|md|md5|sha256|avsc)$|_\$folder\$$|(^|/)(README|LICEN[CS]E)[^/]*$"
    r"|(^|/)bad-rows\.jsonl$"
)
BEIR_PARTS = ("qrels", "queries", "corpus")


@dataclass(frozen=True)
class Dump:
    """What one path names: a file, or the part files below a folder."""

    name: str
    files: tuple[files.File, ...]
    # Set for one part of a folder: cluster jobs leave empty parts among the full ones.
    may_be_empty: bool = False


class Piped(Dump):
    """A copy of a data frame, standard input or a pipe. Messages call it by name, not by path."""


def find_dumps(inputs: Sequence[str], options: ReadOptions | None = None) -> list[Dump]:
    """One dump per file, folder or match of a glob, found without opening any file."""
    names = dict.fromkeys(name for pattern in inputs for name in _expand(pattern))
    # A shell that expands folder/* passes the marker on as well.
    named = [name for name in names if not name.endswith("/_SUCCESS")] or list(names)
    dumps = [Dump(name, _data_files(name)) for name in named]
    loose = [dump for dump in dumps if beir_parts(dump) is None and beir_part(dump.name)]
    together = tuple(file for dump in loose for file in dump.files)
    corpora = [dump.name for dump in loose if beir_part(dump.name) == "corpus"]
    if corpora and beir_parts(joined := Dump(corpora[0], together)):
        if len({name.rpartition("/")[0] for name in corpora}) > 1:
            raise InputError(
                f"The qrels could belong to any of {', '.join(corpora)}. "
                "Put each BEIR collection in a folder of its own, and name the folders."
            )
        return [joined if dump is loose[0] else dump for dump in dumps if dump not in loose[1:]]
    return dumps


def beir_part(path: str) -> str | None:
    """Which of BEIR's three tables a file is, going by its name or its folder's."""
    *_, folder, name = f"/{path.lower()}".split("/")
    for label in (name, folder):
        words = re.findall("[a-z]+", label)
        if part := next((part for part in BEIR_PARTS if part in words), None):
            return part
    return None


def beir_parts(dump: Dump) -> dict[str, list[files.File]] | None:
    """The files of each of BEIR's tables, if the dump consists of all three."""
    parts: dict[str, list[files.File]] = {}
    for file in dump.files:
        parts.setdefault(beir_part(file.path) or "", []).append(file)
    return parts if parts.keys() == set(BEIR_PARTS) else None


def _expand(pattern: str) -> list[str]:
    try:
        matches = files.expand(pattern)
    except OSError as error:
        raise unreadable(pattern, error) from None
    except ValueError as error:
        raise InputError(f"Cannot read {pattern}: {error}") from None
    if matches != [pattern]:
        # ** matches folders as well as the files in them, which must not be read twice.
        parents = {name.rstrip("/").rpartition("/")[0] for name in matches}
        matches = [name for name in matches if name.rstrip("/") not in parents]
        fixed = re.split(r"[*?[]", pattern)[0].rpartition("/")[0]
        matches = [m for m in matches if not NOT_DATA.search(m.removeprefix(fixed))] or matches
    if not matches:
        cause = "matches no file" if re.search(r"[*?]", pattern) else "does not exist"
        raise InputError(f"{pattern} {cause}.")
    return [name.rstrip("/") or name for name in matches]


def _data_files(name: str) -> tuple[files.File, ...]:
    try:
        found = files.walk(name)
    except OSError as error:
        raise unreadable(error.filename or name, error) from None
    data = tuple(file for file in found if not NOT_DATA.search(file.path.removeprefix(name)))
    if not data:
        raise InputError(f"{name} holds no data files.")
    return data
