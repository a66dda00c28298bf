"""The review sheet's accepted rows, as the pairs that rules are made of."""

import os
from collections.abc import Iterable

import pyarrow as pa

from querysim import tables
from querysim.errors import InputError
from querysim.results.rules import LUCENE_STOP_WORDS
from querysim.score.vector_model import VectorModel
from querysim.tables.roles import Role
from querysim.text import languages
from querysim.text.words import GAP, normalise, split_words

SHEET = tables.Kind(
    "review sheet", tuple(Role(name, (name,)) for name in ("accept", "word", "synonym"))
)
# How many directions a pair is written in, by what its accept cell says.
_ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "1", "x"), 2),
    "one-way": 1,
    **dict.fromkeys(("no", "n", "false", "0", ""), 0),
}


def stop_list(model: VectorModel, more: Iterable[str] = ()) -> frozenset[str]:
    """The words that no rule may hold: an analyser that removes one refuses the whole file."""
    text = model.config.text
    known = (*text.stop_words, *languages.stop_words(text.language), *LUCENE_STOP_WORDS)
    return frozenset((*known, *map(normalise, more)))


def accepted_synonyms(
    model: VectorModel,
    sheet: pa.Table | str | os.PathLike[str],
    stop_words: Iterable[str] = (),
    options: tables.ReadOptions | None = None,
) -> list[tuple[str, str]]:
    """(word, synonym) for each direction of each accepted row of a sheet, or of a saved one."""
    name = "the sheet"
    if not isinstance(sheet, pa.Table):
        name = os.fspath(sheet)
        sheet = tables.read_all(name, SHEET, options or tables.ReadOptions()).roles
    stop, pairs = stop_list(model, stop_words), []
    for row in sheet.select(["accept", "word", "synonym"]).to_pylist():
        answer, word, synonym = ((cell or "").strip() for cell in row.values())
        place = f"{name}, the row for {word!r} and {synonym!r}"
        if answer.lower() not in _ANSWERS:
            raise InputError(f"{place}: accept is {answer!r}. Write yes, no or one-way.")
        directions = _ANSWERS[answer.lower()]
        for term in (word, synonym) if directions else ():
            words = set(split_words(term)) - {GAP}
            if not words or words & stop:
                fault = f"holds the stop word {min(words & stop)!r}" if words else "has no word"
                raise InputError(
                    f"{place}: {term!r} {fault}, so an analyser would refuse the rule. "
                    "Change the row, or reject it."
                )
        pairs += [(word, synonym), (synonym, word)][:directions]
    return pairs
