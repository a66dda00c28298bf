"""How a model's dumps were read, so that the next ones are read in the same way."""

import codecs
import dataclasses
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from querysim.dumps.units import Unit
from querysim.store.manifest import Entry
from querysim.store.path_names import lineage
from querysim.tables import Dump, ReadOptions
from querysim.tables.bigtable import is_table
from querysim.tables.sources import Source

# These say what to do in one run, not what a file holds.
_NOT_REMEMBERED = ("skip_bad_rows", "bad_rows")


def given_options(options: ReadOptions) -> dict[str, Any]:
    """Those of `options` that are not at their defaults, in the form that a manifest keeps."""
    plain = ReadOptions()
    given = {
        name: dict(value) if isinstance(value, Mapping) else value
        for name, value in vars(options).items()
        if name not in _NOT_REMEMBERED and value != getattr(plain, name)
    }
    return msgspec.json.decode(msgspec.json.encode(given), type=dict[str, Any])


def with_options(options: ReadOptions, stored: Mapping[str, Any]) -> ReadOptions:
    """`options`, with the values in `stored`, which is in the form of `given_options`."""
    columns = {
        role: tuple(name) if isinstance(name, list) else name
        for role, name in stored.get("columns", {}).items()
    }
    return dataclasses.replace(options, **{**stored, "columns": columns})


def differs(entry: Entry, unit: Unit) -> bool:
    """Whether the command asks to read `unit` in another way than its `entry` was read."""
    if (unit.kind == "log") != (entry.kind == "log"):
        return True
    return entry.options is not None and overlay(entry.options, unit.asked) != entry.options


def overlay(earlier: Mapping[str, Any], asked: Mapping[str, Any]) -> dict[str, Any]:
    """The `earlier` options with those `asked` on top, column by column."""
    columns = {**earlier.get("columns", {}), **asked.get("columns", {})}
    return {**earlier, **asked} | ({"columns": columns} if columns else {})


def as_flags(options: Mapping[str, Any]) -> str:
    """`options`, in the form of `given_options`, as they are typed on the command line."""
    named = {f"{role}-column": name for role, name in options.get("columns", {}).items()}
    flags = []
    for key, value in {**named, **options}.items():
        flag = {"format": "input-format", "unescape": "escape"}.get(key, key.replace("_", "-"))
        if isinstance(value, bool):
            flags.append(f"--{flag}" if value else f"--no-{flag}")
        elif key != "columns":
            values = value if isinstance(value, list) else [value]
            flags += [f"--{flag} {shlex.quote(it)}" for it in values]
    return " ".join(flags)


class Remembered:
    """The options of `entries`. Format 1 kept only a `weight_column`, for all its dumps.

    `used` holds the last options handed out that went beyond what the command asked for.
    """

    def __init__(self, entries: Iterable[Entry], weight_column: str | None) -> None:
        self.used: dict[str, Any] = {}
        self._nearest: dict[tuple[str, str], Mapping[str, Any]] = {
            ("dump", ""): {"columns": {"weight": weight_column}} if weight_column else {}
        }
        self._nearest |= {
            (entry.kind, folder): entry.options
            for entry in entries
            if entry.options is not None
            for place in entry.places
            for folder in (*lineage(place.path), "")
        }

    def earlier(self, kind: str, table: Dump) -> dict[str, Any]:
        """The options of the latest dump of this `kind` at or nearest to the path of `table`."""
        keys = ((kind, folder) for folder in (*lineage(table.name), ""))
        found = dict(next((self._nearest[key] for key in keys if key in self._nearest), {}))
        if "encoding" in found and is_utf8(table):
            del found["encoding"]
        return found

    def options(self, kind: str, table: Dump, asked: Mapping[str, Any]) -> dict[str, Any]:
        """How to read `table` as this `kind`: as `asked`, and otherwise as the `earlier` dump."""
        if (chosen := overlay(self.earlier(kind, table), asked)) != asked:
            self.used = chosen
        return chosen


def is_utf8(table: Dump) -> bool:
    """Whether `table` shows itself to be UTF-8, which the encoding of other files would garble."""
    if is_table(table.name):
        return False
    head = Source.of(table.files[0], table.name, "utf-8").head()
    try:
        return not codecs.getincrementaldecoder("utf-8")().decode(head).isascii()
    except UnicodeError:
        return False
