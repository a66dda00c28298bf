"""Which field plays which role: as named by the user, by its usual name, or by position."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from querysim.errors import InputError, SettingsError
from querysim.tables import reports
from querysim.tables.fields import ANY_KEY, Field, Path, is_bookkeeping
from querysim.tables.numbers import looks_numeric
from querysim.tables.responses import RESPONSES, Response, is_clause
from querysim.tables.roles import CLICKS, DUMP, LOG, QUERIES, RATED, Kind, Role, plain_name

NO_COLUMN = "none"
_LISTED = 40


@dataclass(frozen=True)
class Columns:
    """The fields of one file. `headed` is false when they have positions but no names."""

    file: str
    fields: Sequence[Field]
    headed: bool = True

    def resolve(self, kind: Kind, named: Mapping[str, str | Sequence[str]]) -> dict[str, Path]:
        """A path for each role of `kind` that is found, given the columns `named` by the user.

        Further columns of one role get the keys "snippet+1", "snippet+2" and so on. If a role is
        missing or ambiguous, the error lists the columns and the flag to use.
        """
        found: dict[str, Path] = {}
        for role in kind.roles:
            given = named.get(role.name, NO_COLUMN)
            names = [given] if isinstance(given, str) else given
            if len(names) > 1 and role.holds != "prose":
                raise SettingsError(f"{role.flag} takes one column, not {' and '.join(names)}.")
            found |= _numbered(role, [self._named(role, it) for it in names if it != NO_COLUMN])
        unnamed = [role for role in kind.roles if role.name not in named]
        if self.headed:
            for role in unnamed:
                parts = [self._usual(it, found) for it in (role.title, role) if it]
                found |= _numbered(role, [path for path in parts if path])
        else:
            found |= self._by_position(unnamed, found)
        missing = [role for role in kind.roles if role.required and role.name not in found]
        if missing:
            raise self._missing(missing, kind == DUMP)
        if kind == DUMP and "query" not in found and not named.keys() & {"query", "snippet"}:
            self._refuse_unknown_query(found)
        order = [role.name for role in kind.roles]
        return dict(sorted(found.items(), key=lambda item: order.index(role_of(item[0]))))

    def counts(self) -> tuple[str, ...]:
        """The columns of a report that its totals add up, whether or not they are read."""
        paths = {self._usual(role, {}) for role in (*QUERIES.roles[1:], LOG.roles[1])}
        return tuple(sorted(path[0] for path in paths if path and len(path) == 1))

    def describe(self, kind: Kind, paths: Mapping[str, Path]) -> str:
        """Which columns were taken for `kind`, and which numbers could have been but were not."""
        labels = {field.path: f"'{field.label}'" for field in self.fields if self.headed}
        taken = [
            f"{role_of(key)} from {labels.get(path, '.'.join(path).replace('column_', 'column '))}"
            for key, path in paths.items()
        ]
        flags = [role.flag for role in kind.roles if role.numeric and role.name not in paths]
        spare = [
            labels[field.path]
            for field in self.fields
            if self.headed and field.holds_numbers and field.path not in paths.values()
            if not is_bookkeeping(field.label) and _rank(CLICKS.roles[1], field) is None
        ]
        unused = f" Numbers not used: {', '.join(spare[:6])} (see {' and '.join(flags)})."
        return f"{', '.join(taken)}.{unused if flags and spare else ''}"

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
        elif role.name == "query" and (asked := self._typed_query(response)):
            return asked
        ranked = [(rank, field) for field in fields if (rank := _rank(role, field)) is not None]
        if not ranked:
            return self._by_shape(role, taken)
        best = [field for rank, field in ranked if rank == min(rank for rank, _ in ranked)]
        # A report that compares periods has each count twice, the latest first.
        return self._only(role, best[:1] if role.holds == "count" else best)

    def _typed_query(self, response: Response | None) -> Path | None:
        """Where `responses.mend` puts the text of a query in an engine's own language."""
        if response and response.query and _below(self.fields, response.query[:-1]):
            return response.query
        clauses = [f for f in _below(self.fields, ("query",)) if any(map(is_clause, f.path[1:2]))]
        typed = any(plain_name(field.path[-1]) == "userquery" for field in self.fields)
        return ("query",) if clauses and not typed else None

    def _by_shape(self, role: Role, taken: Mapping[str, Path]) -> Path | None:
        path = None
        if role.by_shape:
            field = reports.query_column(self.fields)
            path = field.path if field else None
        elif role == LOG.roles[1]:
            # Nothing counts the searches, so what is nearest to that will do.
            path = self._usual(QUERIES.roles[2], taken) or self._usual(QUERIES.roles[1], taken)
        elif role.holds == "count":
            path = reports.count_columns(self.fields).get(role.name)
        return None if path in taken.values() else path

    def _by_position(self, roles: list[Role], taken: Mapping[str, Path]) -> dict[str, Path]:
        """Text columns take the text roles in order, if there is just one way to do it."""
        free = [field for field in self.fields if field.path not in taken.values() and field.values]
        needed = [role for role in roles if role.required]
        if len(free) == len(needed) and not any(role.numeric for role in needed):
            return self._paired(needed, free)
        numbers = [field for field in free if field.holds_numbers]
        texts = [field for field in free if field not in numbers and not field.holds_ids]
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
                and not (is_bookkeeping(field.label) or field.holds_ids)
            ):
                raise InputError(
                    f"{self.file} has no query column ({self._listing()}). Name it with "
                    f"--query-column, or pass --query-column {NO_COLUMN} to read snippets alone."
                )

    def _response(self) -> Response | None:
        return next((r for r in RESPONSES.values() if _below(self.fields, r.mark)), None)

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

    def _missing(self, roles: list[Role], is_dump: bool = False) -> InputError:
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
        if is_dump:
            advice += ". For a log of product ids pass --catalogue, and for queries alone, --log"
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
    # "Related searches" is no count, and "Results per query" no query.
    loosely = len(field.path) == 1 and (role.holds == "id" or field.holds_numbers == role.numeric)
    ranks = [rank for name in names if (rank := role.rank(name, loosely)) is not None]
    return (min(ranks), len(field.path)) if ranks else None


def role_of(key: str) -> str:
    """The role that a key of `Columns.resolve` belongs to."""
    return key.partition("+")[0]


def _numbered(role: Role, paths: Sequence[Path]) -> dict[str, Path]:
    return {f"{role.name}+{n}" if n else role.name: p for n, p in enumerate(dict.fromkeys(paths))}


def _titles(field: Field) -> bool:
    return _rank(DUMP.roles[0], field) is not None


def _below(fields: Sequence[Field], top: Path | None) -> list[Field]:
    return [field for field in fields if top and field.path[: len(top)] == top]


def _fits(path: Path, other: Path) -> bool:
    return len(path) == len(other) and all(
        a == b or ANY_KEY in (a, b) for a, b in zip(path, other, strict=True)
    )


def _length(field: Field) -> float:
    return sum(len(str(value)) for value in field.values) / len(field.values)
