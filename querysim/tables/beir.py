"""BEIR's corpus, queries and qrels, joined into one dump.

A document is a snippet of every query for which it was judged relevant. Any other document is
read as in a plain corpus, with its title as the query. Test and dev judgements are what a model is
measured on, so they are never learnt from.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import pyarrow as pa

from querysim import files
from querysim.errors import InputError
from querysim.tables.batches import BadRow, Batch
from querysim.tables.dumps import Dump
from querysim.tables.each import Each, in_turn
from querysim.tables.notes import note
from querysim.tables.options import WHOLE_FILES, ReadOptions
from querysim.tables.planning import Table, plan_files
from querysim.tables.roles import DUMP, Kind, Role, words_of
from querysim.tables.splits import FileSplit, Split
from querysim.tables.weights import weigh

_HELD_OUT = {"test", "dev", "validation"}
_ID = Role("id", ("id", "(doc|corpus|query)id"))
_CORPUS = Kind("corpus", (_ID, *DUMP.roles))
_QUERIES = Kind("queries", (_ID, Role("text", ("text", "query"))))
_QRELS = Kind(
    "qrels",
    (
        Role("query-id", ("queryid|qid",)),
        Role("corpus-id", ("corpusid|docid|pid",)),
        Role("score", ("score|relevance",), "rating"),
    ),
)


@dataclass(frozen=True)
class _Judgements:
    """The two small tables. Equal files are read once in each process."""

    stored: tuple[files.File, ...]
    options: str
    queries: Sequence[FileSplit] = field(compare=False)
    qrels: Sequence[FileSplit] = field(compare=False)


@lru_cache(maxsize=1)
def _load(judgements: _Judgements) -> tuple[dict[str, list[str]], int, list[BadRow]]:
    """The queries of each relevant document, how many judgements lack a query, and bad rows."""
    queries = [batch for split in judgements.queries for batch in split.read()]
    qrels = [batch for split in judgements.qrels for batch in split.read()]
    texts = {key: text for batch in queries for key, text in _rows(batch)}
    relevant = dict.fromkeys(
        (query, document) for batch in qrels for query, document, score in _rows(batch) if score > 0
    )
    asked: dict[str, list[str]] = {}
    for query, document in relevant:
        if query in texts:
            asked.setdefault(document, []).append(texts[query])
    unknown = sum(query not in texts for query, _ in relevant)
    return asked, unknown, [row for batch in queries + qrels for row in batch.bad_rows]


def _rows(batch: Batch) -> Iterator[tuple[Any, ...]]:
    return zip(*batch.roles.to_pydict().values(), strict=True)


@dataclass(frozen=True)
class _Documents(Split):
    corpus: FileSplit
    judgements: _Judgements

    @property
    def path(self) -> str:
        return self.corpus.path

    @property
    def size(self) -> int:
        return self.corpus.size

    def read(self) -> Iterator[Batch]:
        asked, _, _ = _load(self.judgements)
        for batch in self.corpus.read():
            table = batch.roles
            titles = (
                table["query"].to_pylist() if "query" in table.column_names else [""] * len(table)
            )
            rows, queries = [], []
            for row, key in enumerate(table["id"].to_pylist()):
                found = asked.get(key) or [titles[row]]
                rows += [row] * len(found)
                queries += found
            kept = [name for name in table.column_names if name not in ("id", "query")]
            table = table.select(kept).take(pa.array(rows, pa.int64()))
            yield replace(batch, roles=table.add_column(0, "query", pa.array(queries, pa.string())))

    def judged(self) -> list[str]:
        """The ids of those that are relevant to a query."""
        asked, _, _ = _load(self.judgements)
        batches = replace(self.corpus, paths={"id": self.corpus.paths["id"]}).read()
        return [key for batch in batches for key in batch.roles["id"].to_pylist() if key in asked]


@dataclass(frozen=True)
class _Unmatched(Split):
    """Judgements whose document or query is absent, as rows without a snippet, to be counted."""

    absent: Sequence[str]
    weighted: bool
    judgements: _Judgements

    @property
    def path(self) -> str:
        return self.judgements.qrels[0].path

    @property
    def size(self) -> int:
        return sum(split.size for split in self.judgements.qrels)

    def read(self) -> Iterator[Batch]:
        asked, unknown, bad_rows = _load(self.judgements)
        queries = [query for key in self.absent for query in asked[key]] + [""] * unknown
        columns = {"query": pa.array(queries, pa.string()), "snippet": pa.repeat("", len(queries))}
        if self.weighted:
            columns |= weigh(pa.repeat(1.0, len(queries)), "grade")
        yield Batch(pa.table(columns), None, bad_rows)


def plan_beir(
    parts: Mapping[str, Sequence[files.File]], options: ReadOptions, split_bytes: int, each: Each
) -> list[Split]:
    """The splits of a collection, from the files of its three `parts`. See `tables.plan`."""
    held_out = [
        file
        for file in parts["qrels"]
        if _HELD_OUT.intersection(words_of(file.path.rpartition("/")[2]))
    ]
    if held_out:
        note(f"Left out, as judgements to test on: {', '.join(file.path for file in held_out)}.")
        parts = {**parts, "qrels": [file for file in parts["qrels"] if file not in held_out]}
    if not parts["qrels"]:
        alone = Dump(parts["corpus"][0].path, tuple(parts["corpus"]))
        return [*plan_files([Table(alone, DUMP, options)], split_bytes, each)[0]]
    tables = {part: Dump(found[0].path, tuple(found)) for part, found in parts.items()}
    plain = replace(options, columns={})
    small = [Table(tables["queries"], _QUERIES, plain), Table(tables["qrels"], _QRELS, plain)]
    judgements = _Judgements(
        (*parts["queries"], *parts["qrels"]), repr(plain), *plan_files(small, WHOLE_FILES, in_turn)
    )
    if not (asked := _load(judgements)[0]):
        raise InputError(
            f"{tables['qrels'].name} judges no document relevant to a query "
            f"of {tables['queries'].name}. Check that the files belong together."
        )
    [corpus] = plan_files([Table(tables["corpus"], _CORPUS, options)], split_bytes, each)
    documents = [_Documents(split, judgements) for split in corpus]
    found = each(_Documents.judged, documents, list[str], sum(it.size for it in documents))
    absent = sorted(set(asked).difference(*found))
    return [*documents, _Unmatched(absent, "weight" in corpus[0].paths, judgements)]
