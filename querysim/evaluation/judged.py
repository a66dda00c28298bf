"""Reads the files that rewrites are measured on: groups of queries, and dumps."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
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
) -> RewriteTask:
    """The task of some dumps together. `read_grades` explains the arguments."""
    grades, least = read_grades(dumps, options, relevant_from)
    rows = ((query, it if grade >= least else None) for (query, it), grade in grades.items())
    return RewriteTask.of(name_of(dumps[0]) + " and others" * (len(dumps) > 1), rows)


def read_grades(
    dumps: Sequence[TableSource],
    options: ReadOptions | None = None,
    relevant_from: float | None = None,
    snippets: dict[int, str] | None = None,
) -> tuple[dict[tuple[str, int | None], float], float]:
    """The grade of each (query, hash of a result) in `dumps`, and the least that is relevant.

    A result is known by its id or URL, or else by its snippet. It is relevant to a query if its
    grade is at least `relevant_from`. Without grades it must have a click, if there are clicks.
    If `snippets` is given, it is filled with the text of each result.
    """
    grades: dict[tuple[str, int | None], float] = {}
    for roles in _batches(dumps, JUDGEMENTS, options):
        names = roles.column_names
        results = texts = roles["snippet"].to_pylist()
        if "doc" in names:
            results = [doc or it for doc, it in zip(roles["doc"].to_pylist(), texts, strict=True)]
        hashes = [xxhash.xxh3_64_intdigest(it.encode()) if it else None for it in results]
        if snippets is not None:
            for hashed, text in zip(hashes, texts, strict=True):
                if hashed is not None:
                    snippets.setdefault(hashed, text or "")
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
    if relevant_from is None:
        scale = [it for it in set(grades.values()) if np.isfinite(it)] or [0]
        relevant_from = round(min(scale) + _RELEVANT_SHARE * (max(scale) - min(scale)), 9)
    return grades, relevant_from


def write_logged_rows(
    dumps: Sequence[TableSource], options: ReadOptions | None, folder: str
) -> ReadOptions:
    """Write the rows whose queries are not held out to `folder`. Gives the way to read them."""
    weight = None
    for number, roles in enumerate(_batches(dumps, tables.DUMP, options)):
        if "query" not in roles.column_names:
            raise InputError("queries cannot be held out of a dump that has no query column.")
        if "weight" in roles.column_names:
            # The column's name tells the reader whether its weights are counts.
            weight = "clicks" if all(roles["counted"].to_pylist()[:1]) else "score"
            roles = roles.drop_columns("counted").rename_columns({"weight": weight})
        kept = roles.filter(~is_held_out(_queries(roles)))
        pq.write_table(kept, f"{folder}/{number:06}.parquet")
    return ReadOptions({"weight": weight} if weight else {})


def _batches(
    dumps: Iterable[TableSource], kind: Kind, options: ReadOptions | None
) -> Iterator[pa.Table]:
    for dump in dumps:
        yield from (batch.roles for batch in tables.read(dump, kind, options or ReadOptions()))


def _queries(roles: pa.Table) -> list[str]:
    return list(roles["query"].fill_null("").to_pylist())
