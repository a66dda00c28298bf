"""Synonym pairs as the rule files that search engines load."""

import json
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

from querysim import files
from querysim.errors import SettingsError

# The words that Lucene's English analyser removes, whatever the model's own list says.
LUCENE_STOP_WORDS = frozenset(
    "a an and are as at be but by for if in into is it no not of on or such that the "  # noqa: SIM905
    "their then there these they this to was will with".split()
)
# What Lucene's parser would read as a separator, a mapping, an escape or a comment.
_SYNTAX = re.compile(r"[\\,=#]")


@dataclass(frozen=True)
class Format:
    render: Callable[[list[str]], str]
    most_rules: int | None = None


def _solr(rules: list[str]) -> str:
    return "".join(f"{rule}\n" for rule in rules)


def _elasticsearch(rules: list[str]) -> str:
    """The body of `PUT _synonyms/NAME`."""
    return _json({"synonyms_set": [{"synonyms": rule} for rule in rules]})


def _opensearch(rules: list[str]) -> str:
    """A token filter, to go under `settings.analysis.filter.NAME`."""
    return _json({"type": "synonym_graph", "synonyms": rules})


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=1) + "\n"


FORMATS = {
    "solr": Format(_solr),
    "elasticsearch": Format(_elasticsearch, most_rules=10_000),
    "opensearch": Format(_opensearch),
}


def render(pairs: Iterable[tuple[str, str]], format: str) -> list[str]:
    """One `a => a, b` rule for each first word, in as few documents as the engine's limit allows.

    The word maps to itself too, or a search for it would no longer find it.
    """
    if format not in FORMATS:
        raise SettingsError(f"no synonym format {format!r}. Choose from {', '.join(FORMATS)}.")
    expansions: dict[str, dict[str, None]] = {}
    for word, synonym in pairs:
        expansions.setdefault(_escape(word), {_escape(word): None})[_escape(synonym)] = None
    rules = [f"{word} => {', '.join(terms)}" for word, terms in expansions.items()]
    size = FORMATS[format].most_rules or len(rules) + 1
    starts = range(0, max(len(rules), 1), size)
    return [FORMATS[format].render(rules[start : start + size]) for start in starts]


def write_synonyms(
    pairs: Iterable[tuple[str, str]], format: str, output: str | os.PathLike[str]
) -> list[str]:
    """Write the rules and return the paths: `set.json`, then `set-2.json` and so on if needed."""
    output = os.fspath(output)
    suffix = PurePosixPath(output).suffix
    paths = []
    for number, document in enumerate(render(pairs, format), 1):
        paths.append(output if number == 1 else f"{output.removesuffix(suffix)}-{number}{suffix}")
        files.write(paths[-1], document.encode())
    return paths


def _escape(term: str) -> str:
    # A line break would start another rule.
    return _SYNTAX.sub(r"\\\g<0>", " ".join(term.split()))
