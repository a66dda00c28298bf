"""Which field plays which role: as named by the user, by its usual name, or by position."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from querysim.errors import InputError
from querysim.tables.fields import ANY_KEY, Field, Path, is_bookkeeping
from querysim.tables.numbers import looks_numeric
from querysim.tables.roles import DUMP, RATED, Kind, Role, plain_name

NO_COLUMN = "none"
_LISTED = 40


@dataclass(frozen=True)
class _Response:
    """A search engine's saved answer: the path that gives it away, and where its results are."""

    mark: Path
    results: Path
    highlights: Path | None = None
    query: Path | None = None


_RESPONSES = {
    "SerpApi": _Response(
        ("search_parameters", "q"), ("organic_results",), query=("search_parameters", "q")
    ),
    "Elasticsearch": _Response(("hits", "hits"), ("hits", "hits"), ("hits", "hits", "highlight")),
    "Solr": _Response(
        ("response", "docs"),
        ("response", "docs"),
        ("highlighting",),
        ("responseHeader", "params", "q"),
    ),
}


@dataclass(frozen=True)
class Columns:
    """The fields of one file. `headed` is false when they have positions but no names."""

    file: str
    fields: Sequence[Field]
    headed: bool = True

    def resolve(self, kind: Kind, named: Mapping[str, str]) -> dict[str, Path]:
        """A path for each role found, or an error that lists the columns and the flag to use."""
        found = {
            role.name: self._named(role, named[role.name])
            for role in kind.roles
            if named.get(role.name, NO_COLUMN) != NO_COLUMN
        }
        unnamed = [role for role in kind.roles if role.name not in named]
        if self.headed:
            for role in unnamed:
                if path := self._usual(role, found):
                    found[role.name] = path
        else:
            found |= self._by_position(unnamed, found)
        missing = [role for role in kind.roles if role.required and role.name not in found]
        if missing:
            raise self._missing(missing)
        if kind == DUMP and "query" not in found and not named.keys() & {"query", "snippet"}:
            self._refuse_unknown_query(found)
        return {role.name: found[role.name] for role in kind.roles if role.name in found}

    def _named(self, role: Role, name: str) -> Path:
        name = re.sub(r"\[\*?\]", "", name) if "." in name else name
        for spell in (str, str.casefold, plain_name):
            matches = [f for f in self.fields if spell(f.label) == spell(name) != ""]
            if matches:
                return self._only(role, matches)
        tops = list(dict.fromkeys(field.path[0] for field in self.fields))
        if name.isdecimal() and 1 <= int(name) <= len(tops):
            return (tops[int(name) - 1],)
        path = tuple(name.split("."))
        if any(_fits(path, field.path) for field in self.fields) or self._in_no_results(path):
            return path
        raise InputError(
            f"{self.file} has no column '{name}' for {role.flag} ({self._listing()}). "
            "Give a name, a dotted path, or a position counted from 1."
        )

    def _usual(self, role: Role, taken: Mapping[str, Path]) -> Path | None:
        fields = [field for field in self.fields if field.path not in taken.values()]
        if (response := self._response()) and role.holds == "prose":
            if self._in_no_results(response.results):
                elsewhere = any(role.is_sure(field.path[-1]) for field in fields)
                return None if elsewhere else response.results
            marked = [f for f in _below(fields, response.highlights) if f.values and not _titles(f)]
            if len(marked) == 1:
                return marked[0].path
            fields = marked or _below(fields, response.results)
        elif response and role.name == "query" and (asked := _below(fields, response.query)):
            return asked[0].path
        ranked = [(rank, field) for field in fields if (rank := _rank(role, field)) is not None]
        if not ranked:
            return None
        best = min(rank for rank, _ in ranked)
        return self._only(role, [field for rank, field in ranked if rank == best])

    def _by_position(self, roles: list[Role], taken: Mapping[str, Path]) -> dict[str, Path]:
        """Text columns take the text roles in order, if there is just one way to do it."""
        free = [field for field in self.fields if field.path not in taken.values() and field.values]
        needed = [role for role in roles if role.required]
        if len(free) == len(needed) and not any(role.numeric for role in needed):
            return self._paired(needed, free)
        numbers = [field for field in free if _holds_numbers(field)]
        texts = [field for field in free if field not in numbers and not _holds_ids(field)]
        text_roles = [role for role in roles if not role.numeric and role.name != "group"]
        if len(texts) < len(text_roles):
            text_roles = [role for role in text_roles if role.required]
        found = self._paired(text_roles, texts)
        found |= self._paired([role for role in needed if role.numeric], numbers)
        if len(free) == len(needed) > len(found) and free[-1:] == numbers[-1:]:
            return self._paired(needed, free)
        return found

    def _paired(self, roles: list[Role], fields: list[Field]) -> dict[str, Path]:
        if len(roles) != len(fields):
            return {}
        if (
            len(roles) == 2
            and roles[1].holds == "prose"
            and _length(fields[0]) > _length(fields[1])
        ):
            raise self._missing(roles)
        return {role.name: field.path for role, field in zip(roles, fields, strict=True)}

    def _refuse_unknown_query(self, found: Mapping[str, Path]) -> None:
        for field in self.fields:
            if (
                len(field.path) == 1
                and field.path not in found.values()
                and any(isinstance(v, str) and not looks_numeric(v) for v in field.values)
                and not (is_bookkeeping(field.label) or _holds_ids(field))
            ):
                raise InputError(
                    f"{self.file} has no query column ({self._listing()}). Name it with "
                    f"--query-column, or pass --query-column {NO_COLUMN} to read snippets alone."
                )

    def _response(self) -> _Response | None:
        return next((r for r in _RESPONSES.values() if _below(self.fields, r.mark)), None)

    def _in_no_results(self, path: Path) -> bool:
        """Whether the path leads into the results of a search that found nothing."""
        response = self._response()
        if not response or any(field.values for field in _below(self.fields, response.results)):
            return False
        return any(
            top and path[: len(top)] == top for top in (response.results, response.highlights)
        )

    def _only(self, role: Role, fields: list[Field]) -> Path:
        if len(fields) > 1:
            raise InputError(
                f"{self.file} has more than one column that could be the {role.name}: "
                f"{', '.join(field.label for field in fields)} ({self._listing()}). "
                f"Choose one with {role.flag}, by name or position."
            )
        return fields[0].path

    def _missing(self, roles: list[Role]) -> InputError:
        names = " or ".join(role.name for role in roles)
        flags = " and ".join(role.flag for role in roles)
        advice = f"Name {'it' if len(roles) == 1 else 'them'} with {flags}"
        if self.headed:
            cause = f"no {names} column"
        else:
            cause = f"no header that names a {names} column"
            advice += ", by position counted from 1"
        if len(self.fields) == 1 < len(roles):
            advice += ", or say what separates them with --delimiter"
        elif any(field.written for field in self.fields) and not any(
            role.rank(field.label) is not None
            for role in DUMP.roles + RATED.roles
            for field in self.fields
        ):
            advice += ". If the first row is data, pass --no-header"
        return InputError(f"{self.file} has {cause} ({self._listing()}). {advice}.")

    def _listing(self) -> str:
        if self.headed:
            names = [field.label for field in self.fields]
        else:
            firsts = (str(field.values[0]) if field.values else "" for field in self.fields)
            names = [f"{n}: {first[:30]!r}" for n, first in enumerate(firsts, 1)]
        more = [f"and {len(names) - _LISTED} more"] if len(names) > _LISTED else []
        return "found: " + ", ".join(names[:_LISTED] + more)


def _rank(role: Role, field: Field) -> tuple[int, int] | None:
    """A nested field goes by its last key or, like `query.text`, by the one that holds it."""
    names = [field.written or field.path[-1]]
    if len(field.path) > 1 and field.path[-1] in ("text", "value", "raw"):
        names.append(field.path[-2])
    if role.name == "query" and field.path[0] == "query":
        names.append("query")
    ranks = [rank for name in names if (rank := role.rank(name)) is not None]
    return (min(ranks), len(field.path)) if ranks else None


def _titles(field: Field) -> bool:
    return _rank(DUMP.roles[0], field) is not None


def _below(fields: Sequence[Field], top: Path | None) -> list[Field]:
    return [field for field in fields if top and field.path[: len(top)] == top]


def _fits(path: Path, other: Path) -> bool:
    return len(path) == len(other) and all(
        a == b or ANY_KEY in (a, b) for a, b in zip(path, other, strict=True)
    )


def _holds_numbers(field: Field) -> bool:
    """Most values decide, so that a stray word is reported on its line."""
    numeric = [looks_numeric(value) for value in field.values]
    return numeric[0] and 2 * sum(numeric) >= len(numeric)


def _holds_ids(field: Field) -> bool:
    return all(re.fullmatch(r"\S*\d\S*|https?://\S+", str(value)) for value in field.values)


def _length(field: Field) -> float:
    return sum(len(str(value)) for value in field.values) / len(field.values)
