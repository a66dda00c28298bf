"""Glossaries: tables of (term, definition), which are counted and kept like dumps."""

from collections.abc import Sequence

import pyarrow as pa

from querysim import files, tables
from querysim.errors import InputError, SettingsError
from querysim.settings import Config
from querysim.tables.dumps import Piped

WORDNET = "wordnet"


def find_glossaries(names: Sequence[str], config: Config, scratch: str) -> list[tables.Dump]:
    """One for each of `names`. WordNet is copied to `scratch`, where workers can read it."""
    if names and not config.vectors.dimensions:
        raise SettingsError("a glossary needs dense vectors. Set vectors.dimensions above 0.")
    found: list[tables.Dump] = []
    for name in names:
        if name == WORDNET:
            copy = files.join(scratch, "wordnet.parquet")
            files.write(copy, _parquet(_read_wordnet()))
            found.append(Piped(WORDNET, tuple(files.walk(copy))))
        else:
            found += tables.find_dumps([files.absolute(name)])
    return found


def _read_wordnet() -> pa.Table:
    from nltk.corpus import wordnet

    try:
        rows = [
            (lemma.replace("_", " "), "; ".join([lemma, sense.definition(), *sense.examples()]))
            for sense in wordnet.all_synsets()
            for lemma in sense.lemma_names()
        ]
    except LookupError:
        raise InputError(
            "WordNet is not installed. Run `python -m nltk.downloader wordnet`, or set NLTK_DATA."
        ) from None
    return pa.table(list(zip(*rows, strict=True)), ["term", "definition"])


def _parquet(table: pa.Table) -> memoryview:
    import pyarrow.parquet as pq

    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    return memoryview(sink.getvalue())
