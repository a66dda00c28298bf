"""The review sheet: reading its answers, and carrying them over to the next sheet."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import pyarrow as pa

from querysim import tables
from querysim.errors import InputError
from querysim.results.analyser import is_cut_unit, stop_list, tokens
from querysim.results.rules import Pair
from querysim.score.vector_model import VectorModel
from querysim.tables.roles import Role

COLUMNS = {
    "accept": "string",
    "word": "string",
    "synonym": "string",
    "kind": "string",
    "searches": "int64",
    "confidence": "float64",
    "note": "string",
    "example_query": "string",
    "example_result": "string",
    "similarity": "float64",
    "boost": "float64",
}
SHEET = tables.Kind(
    "review sheet",
    (
        *(Role(name, (name,)) for name in ("accept", "word", "synonym")),
        Role("boost", ("boost",), "count", required=False),
    ),
    passes_through=True,
)
Sheet: TypeAlias = pa.Table | str | os.PathLike[str]
Row = dict[str, Any]

# How many directions a pair is written in, by what its accept cell says.
_ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "1", "x"), 2),
    **dict.fromkeys(("one-way", "one way"), 1),
    **dict.fromkeys(("no", "n", "false", "0", ""), 0),
}


@dataclass(frozen=True)
class _Answer:
    """One row of a sheet. `own` has its cells in the columns that the reviewer added."""

    accept: str
    word: str
    synonym: str
    boost: float
    own: Row

    @property
    def directions(self) -> int:
        return directions(self.accept)


def directions(accept: str) -> int:
    """In how many directions a row makes a rule, given its `accept` cell."""
    return _ANSWERS[accept.lower()]


def accepted_synonyms(
    model: VectorModel,
    sheet: Sheet,
    stop_words: Iterable[str] = (),
    options: tables.ReadOptions | None = None,
    weights: bool = False,
) -> list[Pair]:
    """(word, synonym) for each direction of each accepted row of a `sheet`, or of a saved one.

    A row that holds a stop word of the `model` or one of `stop_words` is refused. `options` say how
    to read a file. With `weights`, each pair has the row's boost as a third item.
    """
    name, answers = _read(sheet, options)
    stop = stop_list(model.config.text, stop_words)
    pairs: list[Pair] = []
    for row in (row for row in answers if row.directions):
        word, synonym = row.word, row.synonym
        if row.directions == 1 and is_cut_unit(tokens(synonym)):
            synonym = tokens(synonym)[0]
        for term in (word, synonym):
            words = set(tokens(term))
            if not words or words & stop:
                fault = f"holds the stop word {min(words & stop)!r}" if words else "has no word"
                raise InputError(
                    f"{_place(name, row)}: {term!r} {fault}, so an analyser would refuse the rule. "
                    "Change the row, or reject it."
                )
        for pair in [(word, synonym), (synonym, word)][: row.directions]:
            pairs.append((*pair, row.boost) if weights else pair)
    return pairs


def carry_forward(
    fresh: pa.Table, last: Sheet, options: tables.ReadOptions | None = None
) -> pa.Table:
    """The `fresh` sheet with the answers, boosts and added columns of the `last` one.

    The column `new` marks the rows that `last` lacks. Its rows that are no longer proposed stay, or
    a rule that was added would be lost, and one that was rejected could come back unseen.
    """
    answers = _read(last, options)[1]
    by_pair: dict[frozenset[object], list[_Answer]] = {}
    for answer in answers:
        by_pair.setdefault(frozenset(map(tokens, (answer.word, answer.synonym))), []).append(answer)
    ruled = {tokens(answer.word) for answer in answers if answer.directions}
    seen = set(by_pair)

    def answered(row: Row, answer: _Answer) -> Row:
        cells = {name: getattr(answer, name) for name in ("accept", "word", "synonym", "boost")}
        return row | cells | answer.own | {"new": "no"}

    rows = []
    for row in fresh.to_pylist():
        pair: frozenset[object] = frozenset(map(tokens, (row["word"], row["synonym"])))
        if pair in seen:
            rows += [answered(row, answer) for answer in by_pair.pop(pair, [])]
        elif row["accept"] != "no" and tokens(row["word"]) in ruled:
            note = "the last review accepted another rule for it"
            rows.append(row | {"accept": "no", "note": note, "new": "yes"})
        else:
            rows.append(row | {"new": "yes"})
    gone = {"note": "not proposed this time"}
    rows += [answered(gone, answer) for rest in by_pair.values() for answer in rest]
    rows.sort(key=lambda row: row["new"] == "no")
    names = list(COLUMNS)
    names[3:3] = ["new"]
    names += answers[0].own if answers else ()
    return pa.Table.from_pylist(rows, pa.schema({it: COLUMNS.get(it, "string") for it in names}))


def _read(sheet: Sheet, options: tables.ReadOptions | None) -> tuple[str, list[_Answer]]:
    """A name for the sheet in messages, and its rows."""
    if isinstance(sheet, pa.Table):
        name, roles, original = "the sheet", sheet, sheet
    else:
        name = os.fspath(sheet)
        batch = tables.read_all(name, SHEET, options or tables.ReadOptions())
        roles, original = batch.roles, batch.original
    added = [it for it in original.column_names if it.strip().lower() not in (*COLUMNS, "new")]
    answers = []
    for row, cells in zip(roles.to_pylist(), original.to_pylist(), strict=True):
        accept, word, synonym = ((row[it] or "").strip() for it in ("accept", "word", "synonym"))
        boost = row.get("boost") or 1.0
        own = {it: None if cells[it] is None else str(cells[it]) for it in added}
        answers.append(answer := _Answer(accept, word, synonym, boost, own))
        if accept.lower() not in _ANSWERS:
            raise InputError(
                f"{_place(name, answer)}: accept is {accept!r}. Write yes, no or one-way."
            )
    return name, [answer for answer in answers if answer.directions or answer.word]


def _place(name: str, row: _Answer) -> str:
    return f"{name}, the row for {row.word!r} and {row.synonym!r}"
