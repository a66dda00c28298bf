"""Finds where the table starts in a grid of cells: below its comments, title and header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from querysim.tables.fields import Field, is_bookkeeping, unique_names
from querysim.tables.numbers import looks_numeric
from querysim.tables.options import ReadOptions
from querysim.tables.roles import DUMP, QUERIES, RATED, Kind, plain_name

Row = Sequence[str]

SAMPLE_ROWS = 500
_TITLE_ROWS = 30
_NAMELIKE = re.compile(
    r"(?i)[a-z]+(_[a-z0-9]+)+|(query|snippet|keyword|col|column|field)s?([ -]?\w)?|id|url"
)


@dataclass(frozen=True)
class Heading:
    """`start` is the first row of data. `known` counts the names that show a header to be one."""

    start: int
    width: int
    names: Row | None = None
    known: int = 0

    def fields(self, rows: Sequence[Row]) -> list[Field]:
        written = [name.strip() for name in self.names or [""] * self.width]
        body = [row for row in rows[self.start :] if len(row) >= self.width]
        return [
            Field((name,), tuple(row[n] for row in body if row[n].strip()), written[n] or None)
            for n, name in enumerate(unique_names(written))
        ]


def find_heading(rows: Sequence[Row], kind: Kind, options: ReadOptions) -> Heading:
    # Excel takes a first line such as sep=; for the name of the delimiter.
    """Where the table starts in the first `rows` of a file that is read as this `kind`."""
    if rows and re.fullmatch(r"sep=.?", "".join(rows[0])):
        rows = [[], *rows[1:]]
    if options.header is not False and (heading := _known_header(rows, kind, options)):
        return heading
    filled = [n for n, row in enumerate(rows) if _filled(row)]
    body = [rows[n] for n in filled if not _is_comment(rows[n])]
    if not body:
        return Heading(len(rows), 1)
    width = Counter(map(len, body)).most_common(1)[0][0]
    start = next(n for n in filled if not _is_comment(rows[n], width, body))
    if options.header is not False:
        least = max(min(width, 2), width / 2)
        first = next((n for n in filled if n >= start and _filled(rows[n]) >= least), start)
        if options.header or _looks_like_header(rows[first], rows[first + 1 :], kind):
            return Heading(first + 1, len(rows[first]), rows[first])
    return Heading(start, width)


def _known_header(rows: Sequence[Row], kind: Kind, options: ReadOptions) -> Heading | None:
    """The first row that names the columns needed, if all above it can only be a preamble."""
    named = {(role, plain_name(name)) for role, name in options.named()}
    widest, seen, after_gap, hashtags = 0, 0, False, False
    for n, row in enumerate(rows):
        if not (filled := _filled(row)):
            after_gap = True
            continue
        names = [row[0].removeprefix("# "), *row[1:]]
        # In a narrow table, "best keyword" is more likely a query than the name of a column.
        loosely = filled > 2 and not any(map(looks_numeric, row))
        found = [
            role
            for role in kind.roles
            for name in names
            if role.rank(name, loosely) is not None
            or (role.title and role.title.rank(name) is not None)
            or ((role.name, plain_name(name)) in named and not name.isdecimal())
        ]
        complete = all(role in found for role in kind.roles if role.required)
        sure = any(role.is_sure(name) for role in found for name in names)
        if (
            complete
            and (widest < filled or (after_gap and seen <= 5 and sure))
            and 2 * sum(map(looks_numeric, row)) < filled
            and not (filled == 1 and (hashtags or row[0].startswith("#")))
            and all(len(name) < 200 for name in names)
        ):
            return Heading(n + 1, len(row), names, len(found))
        if not row[0].startswith("#"):
            widest, seen = max(widest, filled), seen + 1
        hashtags |= re.fullmatch(r"#\w+", row[0]) is not None
        if seen > _TITLE_ROWS:
            break
        after_gap = False
    return None


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_comment(row: Row, width: int = 0, body: Sequence[Row] = ()) -> bool:
    """A line that starts with # and does not fit the table. A hashtag that fits is data."""
    if not row[0].startswith("#"):
        return False
    spaced = re.match(r"#+(\s|$)|##", row[0]) is not None
    if not width:
        return spaced
    if len(row) != width or (width > 1 and _filled(row) == 1) or _names_numbers(row, body):
        return True
    # Commas in a sentence are followed by a space; those between cells are not.
    return spaced and all(cell.startswith(" ") for cell in row[1:])


def _looks_like_header(row: Row, below: Sequence[Row], kind: Kind) -> bool:
    if any(map(looks_numeric, row)):
        return False
    if _names_numbers(row, below):
        return True
    if len(row) == 1:
        return False
    roles = (*kind.roles, *DUMP.roles, *RATED.roles, *QUERIES.roles)
    known = [
        is_bookkeeping(name) or any(role.rank(name) is not None for role in roles) for name in row
    ]
    if any(len(name.split()) > 3 for name in row):
        return False
    if all(known) or any(_NAMELIKE.fullmatch(name.strip()) for name in row):
        return True
    # A word or two above a column of sentences.
    return any(
        len(name.split()) <= 2 and all(len(cell.split()) > 3 for cell in cells)
        for n, name in enumerate(row)
        if (cells := _column(below, n)[:20])
    )


def _names_numbers(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row has a word above a column of numbers."""
    return any(
        name.strip() and not looks_numeric(name) and all(map(looks_numeric, cells))
        for n, name in enumerate(row)
        if len(row) > 1 and (cells := _column(below, n))
    )


def _column(rows: Sequence[Row], n: int) -> list[str]:
    return [row[n] for row in rows if len(row) > n and row[n].strip()]
