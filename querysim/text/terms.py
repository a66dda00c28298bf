"""The search rule for what a word is. docs/text.md has examples."""

import re
import unicodedata
from itertools import pairwise

from querysim.text.numerals import NUMERAL, numbers
from querysim.text.scripts import pattern, written

# The ASCII punctuation that a word can hold. Any other parts words, wherever it stands.
PUNCTUATION = "'.,+#/-@_%"

# After `written`, whatever is not ASCII is a letter, or stands between spaces.
_LETTER = r"[^\x00-`{-\x7f]"
_EITHER = r"[^\x00-/:-`{-\x7f]"
_WORD = re.compile(
    rf"""
    \.\.\.
  | [0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}(?!{_EITHER})        # A UUID.
  | (?:[cdjlmnst]|qu|un|(?:a|da|de|ne|su)ll)(?='[aeiouhàâéèêîô]{_LETTER})   # The "l" of "l'eau".
  | {_LETTER}(?:\.{_LETTER})+(?!{_EITHER})                                  # u.s.a
  | (?:(?<!-)[a-z]-(?=[a-z]{{3}}) | (?<!{_EITHER})(?<!\.)\.(?=\d))?         # t-shirt, .5
    {_EITHER}+
    (?:(?:(?<!\d)'(?!\d) | '(?=s(?!{_EITHER})) | (?<=\d)(?:[.,/](?=\d)|-(?=\d\d?/\d))){_EITHER}+)*
    (?:(?:\+\+|\#)(?!{_EITHER}))?                                           # c++, c#
  | '' | ["'$%*]
    """,
    re.VERBOSE,
)
_MAIL = r"((?<![^\s!-$&(-*,/:-@\[-^`{-~])[^\s!-$&(-*,/:-@\[-^`{-~]++@[\w-]+(?:\.[\w-]+)+)"
_DIGIT, _UUID_HYPHENS = re.compile(r"\d"), 4
_RUNS = re.compile(rf"{NUMERAL}|(?<=\d)[a-z]{{2,4}}(?=x\d)|\D+")
# A number with its unit, or dimensions. "3d" and "1st" are words.
_MEASURE = re.compile(r"\d+(?:(?!st$|nd$|rd$|th$)[^\W\d]{2,}|(?:[^\W\d]*x\d+)+[^\W\d]*)")
_UNSPACED = (
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff"
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]+)"
)
_QUOTED = re.compile(r"""(?<![^\s(])(?:["“„]([^\s"“”„][^"“”„]*)["“”]|['‘](\w[^'‘’]*)['’](?!\w))""")


def split_terms(text: str, signs: bool = False) -> list[str]:
    """The written words of `text` in order, a GAP for each ellipsis, and perhaps its `signs`.

    Scripts written without spaces give overlapping pairs of characters.
    """
    text = text.lower() if text.isascii() else written(text)
    if text.isascii() or max(text) < "\u0e00":
        # Most of what comes here is one word, or a few with hyphens, and needs no pattern.
        bare = text.removesuffix(",").removesuffix(".").removesuffix("'s")
        if bare.replace("-", "").isalpha() and "-" not in bare[:2] and bare[-1] != "-":
            return bare.replace("-", " ").split()
        words = _split_spaced(text)
    else:
        parts = enumerate(pattern(_UNSPACED).split(text))
        words = [word for at, part in parts for word in (_pairs if at % 2 else _split_spaced)(part)]
    return words if signs else [word for word in words if word.isalnum() or not is_sign(word)]


def is_sign(word: str) -> bool:
    """Whether it is a mark that means something only beside a number: inches, per cent, a price."""
    return word in "\"''$%*°" or (len(word) == 1 and unicodedata.category(word) == "Sc")


def unquoted(text: str) -> str:
    """`text` without pairs of quotation marks, so that those left are inches and feet."""
    return _QUOTED.sub(r" \1\2 ", text)


def runs_of(word: str) -> list[str]:
    """A word's numbers, and the letters between them."""
    found: list[str] = _RUNS.findall(word)
    return [it for run in found for it in (numbers(run) if run[0].isdigit() else [run])]


def _split_spaced(text: str) -> list[str]:
    if "@" in text and len(parts := pattern(_MAIL).split(text)) > 1:
        return [word for at, it in enumerate(parts) for word in ([it] if at % 2 else _words(it))]
    return _words(text)


def _words(text: str) -> list[str]:
    words = []
    for word in _WORD.findall(text):
        if word.isalpha() or word.isdigit() or word == "...":
            words.append(word)
            continue
        word = "0" * (word[0] == ".") + word.removesuffix("'s")
        if word.isalnum():
            whole = not _MEASURE.fullmatch(word)
        else:
            whole = not _DIGIT.search(word) or word.count("-") == _UUID_HYPHENS
        words += [word] if whole else runs_of(word)
    return words


def _pairs(run: str) -> list[str]:
    letters = list(run)
    if not run.isalpha():  # A mark stays with its letter.
        starts = [at for at, it in enumerate(run) if unicodedata.category(it)[0] != "M"]
        letters = [run[first:last] for first, last in pairwise([*starts, len(run)])]
    return [a + b for a, b in pairwise(letters)] or letters
