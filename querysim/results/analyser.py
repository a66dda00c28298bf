"""How search engines read text, which is less cleverly than a model does.

A rule is matched against the engine's words, so it must be written in them.
"""

from collections.abc import Iterable

import regex

from querysim.settings import TextSettings
from querysim.text import languages
from querysim.text.words import normalise

Phrase = tuple[str, ...]

# The words that Lucene's English analyser removes, whatever the model's own list says.
LUCENE_STOP_WORDS = frozenset(
    "a an and are as at be but by for if in into is it no not of on or such that the "  # noqa: SIM905
    "their then there these they this to was will with".split()
)
# Lucene's standard tokenizer: a point or an apostrophe joins two letters or two digits, a comma
# joins two digits, and a Chinese or hiragana character stands alone.
TOKEN = regex.compile(
    r"(?V1)[\p{Han}\p{Hiragana}]|(?:[\w--\p{Han}--\p{Hiragana}]"
    r"|(?<=\p{L})[.'’:](?=\p{L})|(?<=\d)[.,'’](?=\d))+"
)
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")


def tokens(text: str) -> Phrase:
    """The words of `text` in lower case, as a search engine cuts them."""
    return tuple(TOKEN.findall(text.lower()))


def stop_list(text: TextSettings, more: Iterable[str] = ()) -> frozenset[str]:
    """The words that no rule may hold: an analyser that removes one refuses the whole file.

    They are those of a model's `text` settings, of its language and of Lucene, and any `more`.
    """
    known = (*text.stop_words, *languages.stop_words(text.language), *LUCENE_STOP_WORDS)
    return frozenset((*known, *map(normalise, more)))


def is_cut_unit(phrase: Phrase) -> bool:
    """Whether `phrase` is a number and a unit that engines take for a stop word: "24 in"."""
    numbered = len(phrase) == 2 and phrase[0][0].isdigit()
    # One letter is more often a label: "type 1a".
    return numbered and len(phrase[1]) > 1 and phrase[1] in LUCENE_STOP_WORDS


def is_lettered(word: str) -> bool:
    """Whether `word` is all letters. Unlike `isalpha`, this allows the vowel marks of Hindi."""
    return word.isalpha() or bool(_LETTERS.fullmatch(word))
