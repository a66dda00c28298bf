"""Synonym pairs as the rule files that search engines load."""

import json
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

from querysim import tables
from querysim.errors import SettingsError

# A word and a synonym to search for beside it, and perhaps the weight of a match on the synonym.
Pair = tuple[str, str] | tuple[str, str, float]
# A word, and the weight of each of its synonyms.
_Rule = tuple[str, dict[str, float]]

# What Lucene's parser would read as a separator, a mapping, an escape or a comment.
_LUCENE_SYNTAX = re.compile(r"[\\,=#]")
# What Querqy would read as an escape, a wildcard, a boundary or a comment.
_QUERQY_SYNTAX = re.compile(r'[\\*"#]')
# Querqy has no escape for a field's colon, a placeholder, a property or the arrow. Analysers take
# them all for spaces.
_QUERQY_RESERVED = re.compile(r"[:$@]|=>")


@dataclass(frozen=True)
class Format:
    """How to write some rules as one document, and how many rules one document may hold."""

    render: Callable[[list[_Rule]], str]
    most_rules: int | None = None


def _lines(rules: list[_Rule]) -> list[str]:
    """Lucene's syntax. A word maps to itself too, or a search for it would no longer find it."""
    lines = []
    for word, synonyms in rules:
        terms = [_LUCENE_SYNTAX.sub(r"\\\g<0>", term) for term in dict.fromkeys([word, *synonyms])]
        lines.append(f"{terms[0]} => {', '.join(terms)}")
    return lines


def _solr(rules: list[_Rule]) -> str:
    return "".join(f"{line}\n" for line in _lines(rules))


def _elasticsearch(rules: list[_Rule]) -> str:
    """The body of `PUT _synonyms/NAME`."""
    return _json({"synonyms_set": [{"synonyms": line} for line in _lines(rules)]})


def _opensearch(rules: list[_Rule]) -> str:
    """A token filter, to go under `settings.analysis.filter.NAME`."""
    return _json({"type": "synonym_graph", "synonyms": _lines(rules)})


def _querqy(rules: list[_Rule]) -> str:
    """The rules of Querqy's common rules rewriter, which keeps the typed word by itself."""

    def escape(term: str) -> str:
        return _QUERQY_SYNTAX.sub(r"\\\g<0>", " ".join(_QUERQY_RESERVED.sub(" ", term).split()))

    return "\n".join(
        f"{escape(word)} =>\n"
        + "".join(f"  SYNONYM({weight:g}): {escape(it)}\n" for it, weight in synonyms.items())
        for word, synonyms in rules
    )


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=1) + "\n"


FORMATS = {
    "solr": Format(_solr),
    "elasticsearch": Format(_elasticsearch, most_rules=10_000),
    "opensearch": Format(_opensearch),
    "querqy": Format(_querqy),
}


def render(pairs: Iterable[Pair], format: str) -> list[str]:
    """One rule for each first word of `pairs`, in as few documents as the `format` allows."""
    if format not in FORMATS:
        raise SettingsError(f"no synonym format {format!r}. Choose from {', '.join(FORMATS)}.")
    expansions: dict[str, dict[str, float]] = {}
    for pair in pairs:
        # A line break would start another rule.
        word, synonym = (" ".join(term.split()) for term in pair[:2])
        expansions.setdefault(word, {}).setdefault(synonym, pair[2] if len(pair) == 3 else 1.0)
    rules = list(expansions.items())
    size = FORMATS[format].most_rules or len(rules) + 1
    starts = range(0, max(len(rules), 1), size)
    return [FORMATS[format].render(rules[start : start + size]) for start in starts]


def write_synonyms(pairs: Iterable[Pair], format: str, output: str | os.PathLike[str]) -> list[str]:
    """Write rules to the file `output`, and return its path, then `set-2.json` and so on if needed.

    Each of `pairs` is (word, synonym), or (word, synonym, weight) for Querqy. `format` is solr,
    elasticsearch, opensearch or querqy.
    """
    output = os.fspath(output)
    suffix = PurePosixPath(output).suffix
    paths = []
    for number, document in enumerate(render(pairs, format), 1):
        paths.append(output if number == 1 else f"{output.removesuffix(suffix)}-{number}{suffix}")
        with tables.output(paths[-1]) as stream:
            stream.write(document.encode())
    return paths
