"""The prose rule for what a word is. Stored models depend on it, so it must not change."""

import functools
import unicodedata
from itertools import pairwise
from typing import Any

# Stands for the "..." between the fragments of a snippet.
GAP = "..."
# The ASCII punctuation that the rule looks at. Any other parts words, wherever it stands.
PUNCTUATION = "'.+#"

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_FIRST_UNSPACED = "\u0e00"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]"
_LETTERS = rf"{_LETTER}[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]*"
# The articles and pronouns that French, Italian and Catalan join to the next word: "l'eau".
_ELIDED = r"(?:[cdjlmnst]|qu|un|(?:a|da|de|ne|su)ll)(?='[aeiouhàâéèêîô]\p{L})"
_WORD = (
    rf"(?V1)({_ELIDED}|{_LETTERS}(?:(?:'|(?<=\d)\.(?=\d)){_LETTERS})*(?:(?:\+\+|\#)(?!{_LETTER}))?|\.\.\.)"
    rf"|((?:[[{_UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*)+)"
)
_LOOKALIKES = str.maketrans("’‘ʼ´", "''''", "\u00ad\u200c\u200d\u2060\ufeff")

# The limit of Unicode's stream-safe format. The last two are marks once they are normalised.
_MOST_MARKS = 30
_MARK = r"[\p{M}\uff9e\uff9f]"


def cap_marks(text: str) -> str:
    """Cut each run of combining marks to 30. Sorting a longer one would take quadratic time."""
    if len(text) <= _MOST_MARKS:
        return text
    return str(_compiled(f"({_MARK}{{{_MOST_MARKS}}}){_MARK}+").sub(r"\1", text))


def normalise(text: str) -> str:
    """One spelling for all cases, widths, normal forms and apostrophes."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", cap_marks(text.translate(_LOOKALIKES)))
        # The Turkish capital İ folds to an i with a second dot.
        return unicodedata.normalize("NFKC", text.casefold().replace("i\u0307", "i"))
    return text.lower()


def split_words(text: str) -> list[str]:
    """The words of `text` in order, and a GAP for each ellipsis.

    "c++", "c#", "3.14" and "don't" are words, and "dog's" is "dog". Scripts written without spaces
    give overlapping pairs of characters.
    """
    text = normalise(text)
    if text.isascii() and (bare := text.removesuffix(".")).replace(" ", "").isalnum():
        return bare.split()
    if (bare := text.removesuffix(".").removesuffix("'s")).isalpha() and max(
        bare
    ) < _FIRST_UNSPACED:
        return [bare]
    words = []
    for word, run in _compiled(_WORD).findall(text):
        if word:
            words.append(word.removesuffix("'s"))
        else:
            letters = _compiled(r"\X").findall(run)
            words += [a + b for a, b in pairwise(letters)] or letters
    return words


@functools.cache
def _compiled(pattern: str) -> Any:
    import regex

    return regex.compile(pattern)
