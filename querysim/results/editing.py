"""Change some words of a query, and leave all else as it was typed."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from querysim.results.analyser import TOKEN

# In a query that has small letters, a word of capitals up to this long is an abbreviation.
_LONGEST_ABBREVIATION = 5


class Change(NamedTuple):
    """The words from `first` up to `last` become `text`."""

    first: int
    last: int
    text: str
    kind: str


class EditedQuery:
    """A query on its way: its text, its words in lower case, and the changes made so far."""

    def __init__(self, text: str) -> None:
        self.reasons: list[str] = []
        self._shouts = text.isupper()
        self._read(text)

    def edit(self, find: Callable[["EditedQuery"], Iterator[Change]]) -> bool:
        """Make the changes that `find` gives, but none that overlaps another. Were there any?"""
        pieces: list[str] = []
        done = 0
        for first, last, text, kind in find(self):
            start, end = self._spans[first][0], self._spans[last - 1][1]
            typed = self.text[start:end]
            if start >= done:
                text = text.upper() if self._shouts else _in_case_of(typed, text)
                self.reasons.append(f"{kind}: {typed} => {text}")
                pieces += self.text[done:start], text
                done = end
        if pieces:
            self._read("".join(pieces) + self.text[done:])
        return bool(pieces)

    def gap(self, at: int) -> str:
        """What stands between word `at` and the next."""
        return self.text[self._spans[at][1] : self._spans[at + 1][0]]

    def is_name(self, at: int) -> bool:
        """Whether word `at` has capitals on purpose, as "GFCI" and "NetApp" have."""
        typed = self.text[slice(*self._spans[at])]
        if typed.isupper():
            return len(typed) <= _LONGEST_ABBREVIATION and not self._shouts
        return typed[1:] != typed[1:].lower()

    def _read(self, text: str) -> None:
        searched = text
        if "@" in text or "://" in text or "www." in text:
            searched = " ".join(map(_without_address, text.split(" ")))
        found = list(TOKEN.finditer(searched))
        self.text, self._spans = text, [match.span() for match in found]
        self.words = [match[0].lower() for match in found]


def _in_case_of(typed: str, text: str) -> str:
    return text[0].upper() + text[1:] if typed[0].isupper() and not typed.isupper() else text


def _without_address(chunk: str) -> str:
    """Spaces in place of an e-mail or web address, which is never changed."""
    return " " * len(chunk) if any(it in chunk[1:] for it in ("@", "://", "ww.")) else chunk
