"""Characters under the search rule. A word has three spellings, each plainer than the last.

written  In lower case, and otherwise as people write it. Models list this one: "straße".
form     The same for every way to type that word: "strasse". Each form has one vector.
bare     Without accents, for the stemmer. Forms that share it lean on each other's vectors.
"""

import functools
import re
import unicodedata
from bisect import bisect
from collections.abc import Callable
from importlib import resources

from querysim.text.words import cap_marks

# Unicode keeps these blocks for pictographs, so they hold the emoji of later versions too.
_EMOJI = (0x231A, 0x231C, 0x23E9, 0x23FB, 0x2600, 0x2768, 0x2B50, 0x2B56, 0x1F300, 0x1FB00)
_FLAG_LETTERS = range(0x1F1E6, 0x1F200)
_SKIN_TONES = range(0x1F3FB, 0x1F400)
_VARIATION_SELECTORS = range(0xFE00, 0xFE10)
_WRITTEN_AS = {
    **dict.fromkeys("’‘ʼ´′", "'"),
    **dict.fromkeys("“”„″", '"'),
    **dict.fromkeys("‐‑–−", "-"),
    **dict.fromkeys("™℠\u200b", " "),
    **dict.fromkeys("\u0640\u20e3", ""),  # The Arabic tatweel, and the frame of a keycap.
    **{"×": " x ", "⁄": "/", "٫": ".", "٬": ",", "İ": "i", "°": " ° "},
}
# Letters that differ by keyboard or by habit: Turkish, Russian, Persian and Arabic, and katakana.
_SAME_LETTER = str.maketrans("ıёکیىة", "iеكييه") | {
    code: code - 0x60 for code in range(ord("ァ"), ord("ヶ") + 1)
}
# Greek accents, which capitals lack, and the optional marks of Hebrew and Arabic.
_OPTIONAL_MARKS = "(?<=[α-ω])[\u0300-\u0345]+|[\u0591-\u05c7\u064b-\u065f\u0670]"
# Vietnamese puts the tone of "oa", "oe" and "uy" on either vowel.
_EARLY_TONE = r"(o(?=.[ae])|u(?=.y))([\u0300\u0301\u0303\u0309\u0323])(.)$"
_LIGATURES = {"æ": "ae", "œ": "oe", "þ": "th", "ð": "d"}
# Korean joins these to a noun. Snowball has no stemmer for it.
_PARTICLES = r"(?<=[가-힣]{2})(?:에서|에게|으로|부터|까지|[은는이가을를의에로와과도만]){1,3}$"

pattern = functools.cache(re.compile)


class _Table(dict[int, str]):
    """A table for `str.translate` that works out each character when it first meets it."""

    def __init__(self, rule: Callable[[str], str]) -> None:
        self._rule = rule

    def __missing__(self, code: int) -> str:
        found = self[code] = chr(code) if code < 128 else self._rule(chr(code))
        return found


def written(text: str) -> str:
    """`text` in lower case, with ASCII digits and punctuation, and spaces around each emoji.

    Every other character that is no part of a word becomes a space.
    """
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", cap_marks(text.translate(_WRITTEN)).lower())


def form(word: str) -> str:
    """One spelling for all the ways to type a `written` word."""
    word = word.translate(_FORM) or word
    if word[-1] in "aey" and not word[-2:].isascii():
        late = pattern(_EARLY_TONE).sub(r"\1\3\2", unicodedata.normalize("NFD", word))
        return unicodedata.normalize("NFC", late)
    return word


def bare(word: str) -> str:
    """A `form` without the accents of Latin letters, and without Korean particles."""
    return str(pattern(_PARTICLES).sub("", word)) if "가" <= word[-1] <= "힣" else unaccented(word)


def unaccented(word: str) -> str:
    """A `form` without the accents of Latin letters."""
    return word.translate(_BARE) or word


def _as_written(letter: str) -> str:
    code, kind = ord(letter), unicodedata.category(letter)
    if letter in _WRITTEN_AS:
        return _WRITTEN_AS[letter]
    if code in _SKIN_TONES or code in _VARIATION_SELECTORS:
        return ""
    if bisect(_EMOJI, code) % 2:
        return f" {letter} "
    if bisect(_unassigned(), code) % 2 or kind == "Sk":
        return " "
    if (plain := unicodedata.normalize("NFKC", letter)) != letter:
        # The space keeps "1½" from becoming "11/2".
        return " " * ("⁄" in plain) + plain.translate(_WRITTEN)
    if kind == "Nd":
        return str(unicodedata.decimal(letter))
    if kind[0] in "LMN" or code in _FLAG_LETTERS:
        return letter
    return {"Sc": f" {letter} ", "Cf": ""}.get(kind, " ")


def _as_form(letter: str) -> str:
    parts = unicodedata.normalize("NFD", letter.casefold().translate(_SAME_LETTER))
    return unicodedata.normalize("NFC", pattern(_OPTIONAL_MARKS).sub("", parts))


def _without_accent(letter: str) -> str:
    if "\u0300" <= letter <= "\u036f":
        return ""
    # Unicode never changes a name. Unlike decomposition, names also cover "đ", "ł" and "ø".
    named = re.fullmatch("LATIN SMALL LETTER (.) WITH .*", unicodedata.name(letter, ""))
    return named[1].lower() if named else _LIGATURES.get(letter, letter)


@functools.cache
def _unassigned() -> list[int]:
    """Where the gaps of Unicode 14, that of Python 3.11, start and end.

    Later characters are left out of words, so that every Python reads a text alike.
    """
    edges = resources.files(__package__).joinpath("unassigned.txt").read_text()
    return [int(edge, 16) for edge in edges.split()]


_WRITTEN, _FORM, _BARE = map(_Table, (_as_written, _as_form, _without_accent))
