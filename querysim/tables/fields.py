"""The fields that a file offers, and the values at their paths in nested records."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import pyarrow as pa

from querysim.tables.numbers import looks_numeric
from querysim.tables.roles import words_of

Path = tuple[str, ...]

ANY_KEY = "*"
_HIGHLIGHTS = frozenset({"highlight", "highlighting"})
_SAMPLE_VALUES = 200


@dataclass(frozen=True)
class Field:
    """A column, or a leaf of a nested one, with some of its values. Lists add nothing to a path."""

    path: Path
    values: tuple[Any, ...] = ()
    # The name as written, where the path had to differ from it to be unique.
    written: str | None = None

    @property
    def label(self) -> str:
        return self.written or ".".join(self.path)

    @property
    def holds_numbers(self) -> bool:
        """Most values decide, so that a stray word is reported on its line."""
        numeric = [looks_numeric(value) for value in self.values]
        return bool(numeric) and numeric[0] and 2 * sum(numeric) >= len(numeric)

    @property
    def holds_ids(self) -> bool:
        return all(re.fullmatch(r"\S*\d\S*|https?://\S+|/\S*", str(value)) for value in self.values)


def fields_of_records(records: Iterable[Mapping[str, Any]]) -> list[Field]:
    """Every leaf of the nested `records`, with a sample of its values."""
    found: dict[Path, list[Any]] = {}

    def visit(path: Path, value: Any) -> None:
        if isinstance(value, dict) and value:
            # Solr keys its highlights by document id.
            for key, item in value.items():
                visit((*path, ANY_KEY if path[-1:] == ("highlighting",) else key), item)
        elif isinstance(value, list) and value:
            for item in value:
                visit(path, item)
        elif path:
            values = found.setdefault(path, [])
            if value not in (None, "", [], {}) and len(values) < _SAMPLE_VALUES:
                values.append(value)

    for record in records:
        visit((), record)
    parents = {path[:n] for path in found for n in range(1, len(path))}
    return [Field(path, tuple(seen)) for path, seen in found.items() if seen or path not in parents]


def paths_of_type(kind: pa.DataType, path: Path = ()) -> Iterator[Path]:
    """The paths to the leaves of the Arrow type `kind`, which itself lies at `path`."""
    if pa.types.is_struct(kind):
        for child in kind:
            yield from paths_of_type(child.type, (*path, child.name))
    elif pa.types.is_map(kind):
        yield from paths_of_type(kind.item_type, (*path, ANY_KEY))
    elif pa.types.is_nested(kind) and hasattr(kind, "value_type"):
        yield from paths_of_type(kind.value_type, path)
    else:
        yield path


def declared_fields(paths: Iterable[Path], records: Iterable[Mapping[str, Any]]) -> list[Field]:
    """The fields of a schema, and whatever keys of its maps a sample of records shows."""
    return list(
        {field.path: field for field in [*map(Field, paths), *fields_of_records(records)]}.values()
    )


def unique_names(names: Sequence[str]) -> list[str]:
    """The names, with a number on each blank or repeated one."""
    unique: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        name = name or f"column_{position}"
        while name in unique:
            name = f"{name}_{position}"
        unique[name] = None
    return list(unique)


def is_bookkeeping(label: str) -> bool:
    """Whether a name suggests an id, address, date or the like, and not words to learn from."""
    words = words_of(re.sub(r"\d", " ", label))
    return bool(_BOOKKEEPING.intersection(words[-1:])) or label.startswith("_")


_BOOKKEEPING = frozenset(
    {"id", "docid", "docno", "pid", "qid", "uuid", "index", "url", "link", "source", "rank"}
    | {"date", "day", "dt", "time", "timestamp", "at", "lang", "language", "locale", "country"}
)


class Unaligned(ValueError):
    """Two lists in one record cannot be matched item for item."""


@dataclass(frozen=True)
class Selection:
    """Paths to several roles, which turn one nested value into rows.

    A list gives a row per item, and what stands outside the list is repeated on each. Lists side
    by side are matched by position. The fragments of one highlight make a single snippet.
    """

    roles: tuple[str, ...]
    ending: tuple[str, ...]
    below: tuple[tuple[str, "Selection"], ...]
    fragments: bool

    @classmethod
    def of(cls, paths: Mapping[str, Path], fragments: bool = False) -> "Selection":
        ending = tuple(role for role, path in paths.items() if not path)
        groups: dict[str, dict[str, Path]] = {}
        for role, path in paths.items():
            if path:
                groups.setdefault(path[0], {})[role] = path[1:]
        below = tuple(
            (key, cls.of(group, fragments or key in _HIGHLIGHTS)) for key, group in groups.items()
        )
        roles = ending + tuple(role for _, child in below for role in child.roles)
        return cls(roles, ending, below, fragments)

    def rows(self, value: Any) -> list[tuple[Any, ...]]:
        """At least one row, each with a value for every one of `roles`."""
        if type(value) is list:
            if not (self.fragments and value and all(type(item) is str for item in value)):
                return [row for item in value or [None] for row in self.rows(item)]
            value = " ... ".join(value)
        if not self.below:
            return [(value,) * len(self.ending)]
        if type(value) is not dict:
            if value not in (None, "") and not self.ending:
                raise Unaligned(f"an object with '{self.below[0][0]}' was expected, not {value!r}")
            value = {}
        parts = [[(value,) * len(self.ending)]] if self.ending else []
        for key, child in self.below:
            parts.append(child.rows([*value.values()] if key == ANY_KEY else value.get(key)))
        if len(parts) == 1:
            return parts[0]
        lengths = {len(part) for part in parts} - {1}
        if len(lengths) > 1:
            raise Unaligned(f"the lists for {' and '.join(self.roles)} differ in length")
        count = max(lengths, default=1)
        aligned = [repeat(part[0], count) if len(part) == 1 else part for part in parts]
        return [sum(row, ()) for row in zip(*aligned, strict=True)]
