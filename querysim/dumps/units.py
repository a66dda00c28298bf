"""Units: the groups of files that are counted together, and kept or forgotten together.

Copies of a row are capped within a unit, so counts depend on the grouping. For an update to equal a
rebuild, it must therefore follow from the files alone, whichever command meets them and when.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from querysim import files, tables
from querysim.dumps.arrivals import holds_parts
from querysim.store.manifest import STANDING, EntryKind, digest
from querysim.tables.dumps import Piped, beir_parts


@dataclass(frozen=True)
class Input:
    """A dump, what to read it as, and the options that were given for it.

    `named` is false for one that the command found in a landing folder.
    """

    dump: tables.Dump
    kind: EntryKind = "dump"
    options: tables.ReadOptions = field(default_factory=tables.ReadOptions)
    named: bool = True


@dataclass(frozen=True)
class Unit:
    """A file, a folder of part files, or a BEIR collection, with the hash of each file by path.

    `old_hashes` leads from the hashes that format 1 gave to compressed files to those in `hashes`.
    `asked` holds the options of reading that the command gave.
    """

    table: tables.Dump
    kind: EntryKind
    hashes: Mapping[str, str]
    old_hashes: Mapping[str, str]
    asked: Mapping[str, Any]

    @property
    def path(self) -> str:
        return self.table.name

    @property
    def contents(self) -> tuple[str, ...]:
        hashes = self.hashes.values()
        return tuple(sorted(set(hashes) if beir_parts(self.table) else hashes))

    @property
    def members(self) -> tuple[str, ...]:
        """The paths of its files, unless it is a single file or a copy."""
        alone = isinstance(self.table, Piped) or self.path in self.hashes
        return () if alone else tuple(self.hashes)

    def only(self, contents: Collection[str]) -> "Unit":
        """This unit with just the files that have one of `contents`."""
        wanted = set(contents)
        hashes = {path: it for path, it in self.hashes.items() if it in wanted}
        kept = tuple(file for file in self.table.files if file.path in hashes)
        may_be_empty = self.table.may_be_empty or len(kept) < len(self.hashes)
        table = replace(self.table, files=kept, may_be_empty=may_be_empty)
        return replace(self, table=table, hashes=hashes)


def units_of(given: Input, hashes: Mapping[str, str], asked: Mapping[str, Any]) -> list[Unit]:
    """The units of `given`, to be read with the options `asked`.

    `hashes` gives each file's hash by path. A compressed file has two, joined by a colon: that of
    its content, and that of its stored bytes.
    """
    units = []
    for table in [given.dump] if given.kind == "catalogue" else _group(given.dump):
        new, old = (
            _contents(table, given.kind, [hashes[it.path].split(":")[end] for it in table.files])
            for end in (0, -1)
        )
        by_path = {file.path: content for file, content in zip(table.files, new, strict=True)}
        changed = {was: now for was, now in zip(old, new, strict=True) if was != now}
        units.append(Unit(table, given.kind, by_path, changed, asked))
    return units


def _contents(table: tables.Dump, kind: EntryKind, hashes: list[str]) -> list[str]:
    if beir_parts(table):  # Its three tables mean nothing apart.
        hashes = [digest(sorted(hashes))] * len(hashes)
    # The same file may be a dump as well.
    return [digest([kind, it]) for it in hashes] if kind in STANDING else hashes


def _group(dump: tables.Dump) -> list[tables.Dump]:
    if not all(file.path.startswith(f"{dump.name}/") for file in dump.files):
        return [dump]
    markers = [it.path for it in files.walk(dump.name) if it.path.endswith("/_SUCCESS")]
    found = list(_below(dump.name, dump.files, set(markers)))
    # Jobs and exports leave empty files among the full ones.
    return [replace(table, may_be_empty=len(found) > 1) for table in found]


def _below(folder: str, found: Sequence[files.File], markers: set[str]) -> Iterator[tables.Dump]:
    children: dict[str, list[files.File]] = {}
    for file in found:
        children.setdefault(file.path[len(folder) + 1 :].partition("/")[0], []).append(file)
    inside = [tables.Dump(f"{folder}/{name}", tuple(own)) for name, own in children.items()]
    whole = tables.Dump(folder, tuple(found))
    if beir_parts(whole) and not any(map(beir_parts, inside)):
        yield whole
        return
    plain = [it for it in inside if it.files[0].path == it.name]
    marker = ["_SUCCESS"] * (f"{folder}/_SUCCESS" in markers)
    if plain and holds_parts([*children, *marker]):
        yield tables.Dump(folder, tuple(it.files[0] for it in plain))
    else:
        yield from plain
    for child in inside:
        if child.files[0].path != child.name:
            yield from _below(child.name, child.files, markers)
