"""Reads the files that rewrites are measured on: groups of queries, and dumps."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from querysim import tables
from querysim.errors import InputError
from querysim.evaluation.held_out import RewriteTask, is_held_out
from querysim.evaluation.rated import name_of
from querysim.tables import Kind, ReadOptions, TableSource
from querysim.tables.roles import Role

# What says which rows of a dump count as hits. It is read beside the dump's own columns.
JUDGEMENTS = Kind(
    "judged results",
    (
        replace(tables.DUMP.roles[0], required=True),
        tables.DUMP.roles[1],
        Role("doc", ("doc", "(doc|document|product|item)u?id|sku|url|link"), required=False),
        Role("grade", ("grade", "relevance|judge?ment"), "rating", required=False),
        replace(tables.QUERIES.roles[1], required=False),
    ),
)
_JUDGED_CLICKS = Kind("click log", (*tables.CLICKS.roles[:2], *JUDGEMENTS.roles[3:]))
# By default a grade is relevant from this share of the way between the lowest and the highest:
# from 3 of 1 to 4, from 4 of 1 to 5, and from 2.3 of 1 to 3.
_RELEVANT_SHARE = 0.65


def read_groups(path: TableSource, options: ReadOptions | None = None) -> RewriteTask:
    """The task of a table with columns query and group, named after its file."""
    roles = tables.read_all(path, tables.GROUPS, options or ReadOptions()).roles
    return RewriteTask.of(
        name_of(path), zip(_queries(roles), roles["group"].to_pylist(), strict=True)
    )


def read_judged(
    dumps: Sequence[TableSource],
    options: ReadOptions | None = None,
    relevant_from: float | None = None,
    catalogue: TableSource | None = None,
) -> RewriteTask:
    """The task of some dumps together. `read_grades` explains the arguments."""
    grades, least = read_grades(dumps, options, relevant_from, catalogue=catalogue)
    rows = ((query, it if grade >= least else None) for (query, it), grade in grades.items())
    return RewriteTask.of(name_of(dumps[0]) + " and others" * (len(dumps) > 1), rows)


def read_grades(
    dumps: Sequence[TableSource],
    options: ReadOptions | None = None,
    relevant_from: float | None = None,
    snippets: dict[int, str] | None = None,
    catalogue: TableSource | None = None,
) -> tuple[dict[tuple[str, int | None], float], float]:
    """The grade of each (query, hash of a result) in `dumps`, and the least that is relevant.

    A result is known by its id or URL, or else by its snippet. It is relevant to a query if its
    grade is at least `relevant_from`. Without grades it must have a click, if there are clicks.
    If `snippets` is given, it is filled with the text of each result. With a `catalogue` of those
    texts, the dumps are logs of (query, id).
    """
    grades: dict[tuple[str, int | None], float] = {}
    for roles in _batches(dumps, JUDGEMENTS if catalogue is None else _JUDGED_CLICKS, options):
        names, hashes = roles.column_names, _results(roles, snippets)
        # An infinite grade stands for a row that is relevant or not whatever the scale.
        given: Any = np.full(len(roles), np.inf)
        if "grade" in names:
            given = roles["grade"].fill_null(-np.inf).to_numpy()
        elif "clicks" in names:
            least = 1 if relevant_from is None else relevant_from
            given = np.where(roles["clicks"].fill_null(0).to_numpy() >= least, np.inf, -np.inf)
        keys = zip(_queries(roles), hashes, strict=True)
        for key, grade in zip(keys, given.tolist(), strict=True):
            grades[key] = max(grade, grades.get(key, grade))
    if catalogue is not None and snippets is not None:
        for roles in _batches(
            [catalogue], tables.CATALOGUE, _for_catalogue(options or ReadOptions())
        ):
            _results(roles, snippets)
        grades = {key: grade for key, grade in grades.items() if key[1] in snippets}
    if relevant_from is None:
        scale = [it for it in set(grades.values()) if np.isfinite(it)] or [0]
        relevant_from = round(min(scale) + _RELEVANT_SHARE * (max(scale) - min(scale)), 9)
    return grades, relevant_from


def write_logged_rows(
    sources: Sequence[str], kind: Kind, options: ReadOptions | None, folder: Path
) -> ReadOptions:
    """Copy to a new `folder` the rows of `sources` whose queries are not held out.

    They are tables of this `kind`, read with `options`. Gives the options to read the copy with.
    """
    folder.mkdir()
    weight = None
    for number, roles in enumerate(_batches(sources, kind, options)):
        if "query" not in roles.column_names:
            raise InputError("queries cannot be held out of a dump that has no query column.")
        if "weight" in roles.column_names:
            # The column's name tells the reader whether its weights are counts.
            weight = "clicks" if all(roles["counted"].to_pylist()[:1]) else "score"
            roles = roles.drop_columns("counted").rename_columns({"weight": weight})
        kept = roles.filter(~is_held_out(_queries(roles)))
        pq.write_table(kept, folder / f"{number:06}.parquet")
    return ReadOptions({"weight": weight} if weight else {}, quiet=True)


def _results(roles: pa.Table, snippets: dict[int, str] | None) -> list[int | None]:
    """The hash of each row's result, if it has one. Any text of it is added to `snippets`."""
    known = [
        roles[name].to_pylist() for name in ("id", "doc", "snippet") if name in roles.schema.names
    ]
    names = (next(filter(None, row), None) for row in zip(*known, strict=True))
    hashes = [xxhash.xxh3_64_intdigest(name.encode()) if name else None for name in names]
    if snippets is not None and "snippet" in roles.column_names:
        for hashed, text in zip(hashes, known[-1], strict=True):
            if hashed is not None:
                snippets.setdefault(hashed, text or "")
    return hashes


def _for_catalogue(options: ReadOptions) -> ReadOptions:
    named = options.columns
    flags = {"id": "catalogue_id", "snippet": "snippet"}
    return ReadOptions(
        {role: named[flag] for role, flag in flags.items() if flag in named}, options.encoding
    )


def _batches(
    dumps: Iterable[TableSource], kind: Kind, options: ReadOptions | None
) -> Iterator[pa.Table]:
    for dump in dumps:
        yield from (batch.roles for batch in tables.read(dump, kind, options or ReadOptions()))


def _queries(roles: pa.Table) -> list[str]:
    return list(roles["query"].fill_null("").to_pylist())
