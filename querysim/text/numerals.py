"""Numbers as people type them, and one spelling for each quantity."""

import re

# Digits, and the punctuation that may stand between those of one number.
NUMERAL = r"\d+(?:(?:[.,/]|-(?=\d\d?/\d))\d+)*"

_FRACTION = re.compile(r"(?:(\d{1,3})-)?([1-9]\d?)/(2|3|4|8|16|32|64)")
_GROUPED = {
    mark: re.compile(rf"[1-9]\d{{0,2}}(?:\{mark}\d{{2,3}})*\{mark}\d{{3}}(?:\{point}\d+)?")
    for mark, point in (",.", ".,")
}
_VERSION = re.compile(r"\d{1,2}(?:\.\d{1,2}){2}")
_ONE_NUMBER = re.compile(
    "|".join([r"\d+(?:\.\d+|,\d{1,3})?", *(it.pattern for it in (_VERSION, *_GROUPED.values()))])
)


def is_number(word: str) -> bool:
    """Whether a word starts and ends with a digit, and has no letter."""
    return word.isdigit() or ("0" <= word < ":" and not word.strip("0123456789.,/-"))


def numbers(numeral: str) -> list[str]:
    """A `NUMERAL` whole if it is one number ("1-1/2", "10,000"), or else its parts ("24/7")."""
    if _ONE_NUMBER.fullmatch(numeral) or is_fraction(numeral):
        return [numeral]
    mark = next(mark for mark in "-/,." if mark in numeral)
    return [number for part in numeral.split(mark) for number in numbers(part)]


def is_fraction(number: str) -> bool:
    """Whether it is a fraction that measures are given in, perhaps after a whole number."""
    found = _FRACTION.fullmatch(number)
    return found is not None and int(found[2]) < int(found[3])


def quantity(number: str, point: str) -> str:
    """The spelling that equal numbers share: "1.5" for "1-1/2" and "1,5", "10000" for "10,000".

    `point` is the language's decimal mark. It decides what "1,500" and "1.500" mean.
    """
    found = _FRACTION.fullmatch(number)
    if found and found[3] != "3":
        return f"{int(found[1] or 0) + int(found[2]) / int(found[3]):.10g}".replace(".", point)
    if found or _VERSION.fullmatch(number):
        return number
    for mark, grouped in _GROUPED.items():
        sure = mark != point or len(number) > len("123,456") or number.endswith("000")
        if mark in number and sure and grouped.fullmatch(number):
            number = number.replace(mark, "")
    whole, _, rest = number.replace(",", ".").partition(".")
    # Other zeros stay, because version 3.10 is not version 3.1.
    return whole + point + rest if rest.strip("0") else whole
