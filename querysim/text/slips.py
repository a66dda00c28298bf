"""How people mistype: what each kind of slip costs, and a key for words that sound alike.

A cost is a negative log likelihood, so the likelier slip is the cheaper. The costs were fitted by
logistic regression to a shop's misspelt queries, and rounded. The tables are of Latin letters. In
other scripts, every slip but a swap or a doubling is taken for an unlikely one.
"""

from itertools import groupby, product

_SWAPPED = 1.6
_OMITTED, _OMITTED_QUIET = 1.7, 0.9
_ADDED, _DOUBLED, _ADDED_VOWEL, _ADDED_NEARBY = 4.3, 2.0, 2.5, 3.2
_REPLACED, _REPLACED_ALIKE, _REPLACED_NEARBY = 3.5, 2.0, 2.4
# People seldom get the first letter wrong, and another last letter is often just another form.
_AT_START, _AT_END = 2.0, 0.7
# Short words lie so close together ("horse", "house") that a stray letter is often no slip.
SHORT, _STRAY_IN_SHORT = 5, 1.2
LEAST_SLIP = _OMITTED_QUIET

_VOWELS = "aeiouy"
_ALIKE = {
    pair
    for letters in (_VOWELS, "ckq", "cs", "sz", "mn", "dt", "bp", "gj", "fv")
    for pair in product(letters, repeat=2)
}
_SOUNDS = str.maketrans("kqszdbjvn", "cccctpgfm", _VOWELS + "h")
_KEYBOARD = {
    key: (row, place + 0.4 * row)
    for row, keys in enumerate(("qwertyuiop", "asdfghjkl", "zxcvbnm"))
    for place, key in enumerate(keys)
}
_NEARBY = {
    (key, other)
    for (key, (row, place)), (other, (its_row, its_place)) in product(_KEYBOARD.items(), repeat=2)
    if abs(row - its_row) <= 1 and abs(place - its_place) < 1.1
}


def sound(word: str) -> str:
    """The first letter and the consonants of `word`, as in Soundex: "vynal" sounds like "vinyl"."""
    return "".join([letter for letter, _ in groupby(word[0] + word[1:].translate(_SOUNDS))])


def slip_cost(typed: str, meant: str) -> float:
    """How unlikely it is that someone who means `meant` writes `typed`: about 2 for each slip."""
    from rapidfuzz.distance import OSA, Levenshtein

    stray = len(meant) <= len(typed) <= SHORT and set(typed) != set(meant)
    cost, edits = _STRAY_IN_SHORT * stray, Levenshtein.editops(typed, meant).as_list()
    if len(edits) > OSA.distance(typed, meant):
        for at in range(edits[0][1], len(typed) - 1):
            unswapped = typed[:at] + typed[at + 1] + typed[at] + typed[at + 2 :]
            if Levenshtein.distance(unswapped, meant) == len(edits) - 2:
                typed, edits = unswapped, Levenshtein.editops(unswapped, meant).as_list()
                cost += _SWAPPED + _AT_START * (at == 0)
                break
    for kind, here, there, *_ in edits:
        if kind == "replace":
            cost += _replaced(typed[here], meant[there])
        else:
            cost += _omitted(meant, there) if kind == "insert" else _added(typed, here)
        last = here + (kind != "insert") == len(typed) and there + (kind != "delete") == len(meant)
        cost += _AT_START * (here == there == 0) + _AT_END * last
    return cost


def _replaced(*letters: str) -> float:
    if letters in _ALIKE:
        return _REPLACED_ALIKE
    return _REPLACED_NEARBY if letters in _NEARBY else _REPLACED


def _omitted(meant: str, at: int) -> float:
    return _OMITTED_QUIET if meant[at] in _VOWELS + _beside(meant, at) else _OMITTED


def _added(typed: str, at: int) -> float:
    letter, beside = typed[at], _beside(typed, at)
    if letter in _VOWELS + beside:
        return _DOUBLED if letter in beside else _ADDED_VOWEL
    return _ADDED_NEARBY if any((letter, other) in _NEARBY for other in beside) else _ADDED


def _beside(word: str, at: int) -> str:
    return word[max(at - 1, 0) : at] + word[at + 1 : at + 2]
