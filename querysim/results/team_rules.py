"""The synonym rules that a team already ships, which new ones must not repeat or undo."""

import io
import json
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from querysim import files
from querysim.errors import InputError
from querysim.results.analyser import Phrase, tokens

_QUERQY_SYNONYM = re.compile(r"synonym\s*(?:\([\d.\s]*\))?\s*:(.*)", re.IGNORECASE)
_QUERQY_INPUT = re.compile(r"^[^#\n]*=>[ \t]*(?:#.*)?$", re.MULTILINE)
_UNESCAPED_ARROW = re.compile(r"(?<!\\)=>")
# A term runs to the next comma that is not escaped. Solr may end it with a boost: "tv|0.8".
_TERM = re.compile(r"(?:\\.|[^,\\])+")
_BOOST = re.compile(r"\|[\d.]+\s*$")


class TeamRules:
    """The rules in the files at `paths`, each in a format that `write_synonyms` writes."""

    def __init__(
        self, paths: Iterable[str | os.PathLike[str]] = (), encoding: str = "utf-8"
    ) -> None:
        # All that a typed phrase is searched as. It lacks the phrase itself if that is replaced.
        self.expansions: dict[Phrase, set[Phrase]] = defaultdict(set)
        for path in paths:
            for typed, searched in _read(os.fspath(path), encoding):
                for phrase in typed:
                    self.expansions[phrase].update(searched)

    def has(self, word: str, synonym: str) -> bool:
        """Whether a search for `word` already looks for `synonym`."""
        return tokens(synonym) in self.expansions.get(tokens(word), ())

    def objection(self, word: str, synonym: str) -> str | None:
        """Why a new rule that also searches for `synonym` when `word` is typed must stay out."""
        typed, other, rules = tokens(word), tokens(synonym), self.expansions
        if self.has(word, synonym):
            return "your rules have it"
        for phrase in (typed, other):
            if phrase not in rules.get(phrase, [phrase]):
                return f"your rules replace {' '.join(phrase)}"
        if self.has(synonym, word):
            return "your rules have it the other way only"
        # An engine applies only the longest rule that matches.
        for first in range(len(typed)):
            for last in range(first + 1, len(typed) + (first > 0)):
                if typed[first:last] in rules:
                    return f"it would hide your rule for {' '.join(typed[first:last])}"
        return None


def _read(path: str, encoding: str) -> Iterator[tuple[list[Phrase], list[Phrase]]]:
    """For each rule of a file, the phrases that it matches and those that it searches for."""
    try:
        text = io.TextIOWrapper(io.BytesIO(files.read(path)), encoding).read().lstrip("\ufeff")
    except (UnicodeError, LookupError):
        raise InputError(
            f"{path} is not {encoding} text. Name its encoding with --encoding."
        ) from None
    text = unicodedata.normalize("NFC", text)
    if text.lstrip().startswith(("{", "[")):
        try:
            lines, unit = list(_in_json(json.loads(text), text.lstrip()[0] == "[")), "rule"
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not valid JSON: {error}.") from None
        if not lines and '"synonyms' not in text:
            raise InputError(f'{path} has no list of "synonyms".')
    elif _QUERQY_INPUT.search(text) and re.search(r"=>.*\n\s*\w+(\(.*\))?\s*(:|$)", text, re.M):
        yield from _querqy(text)
        return
    else:
        lines, unit = text.split("\n"), "line"
    for number, line in enumerate(lines, 1):
        if line.strip(" \t,") and not line.lstrip().startswith("#"):
            sides = [_terms(side) for side in _UNESCAPED_ARROW.split(line)]
            if len(sides) > 2 or not all(sides):
                raise InputError(
                    f"{path}, {unit} {number}: {line.strip()[:100]!r} is not a rule such as "
                    "'sofa, couch' or 'tv => tv, television'."
                )
            yield sides[0], sides[-1]


def _terms(side: str) -> list[Phrase]:
    terms = (_BOOST.sub("", term).replace("\\", "") for term in _TERM.findall(side))
    return [tokens(term) or (term.strip(),) for term in terms if term.strip()]


def _in_json(value: Any, wanted: bool) -> Iterator[str]:
    """The strings under any key "synonyms", as in a set, a filter or an index's settings."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _in_json(item, key == "synonyms")
    elif isinstance(value, list):
        for item in value:
            yield from _in_json(item, wanted)
    elif wanted and isinstance(value, str):
        yield value


def _querqy(text: str) -> Iterator[tuple[list[Phrase], list[Phrase]]]:
    """Only the synonyms: boosts and filters do not stand in a new rule's way."""
    typed: Phrase = ()
    for line in (re.sub(r"(?<!\\)#.*", "", line).strip() for line in text.split("\n")):
        if line.endswith("=>"):
            typed = tokens(line)
        elif synonym := _QUERQY_SYNONYM.fullmatch(line):
            yield [typed], [typed, tokens(synonym[1])]
