"""Spelling correction by a noisy channel: which reading of a typed word is likeliest in its query.

A reading costs as much as its words are rare, plus the slips that lead from them to what was typed,
less the support of the query's other words. The word as it stands is one of the readings, and is
cheap if it looks like a word. The costs were fitted together with those in `slips.py`.
"""

from bisect import bisect
from collections.abc import Iterator, Sequence
from math import log
from typing import NamedTuple

import numpy as np

from querysim.sketches.arrays import Ragged
from querysim.sketches.threads import slices
from querysim.text.slips import LEAST_SLIP, SHORT, slip_cost
from querysim.text.speller import LONGEST, ContextSpeller, Guess
from querysim.text.spelling import by_length
from querysim.text.usage import Usage

_SHORTEST = 3
# The lengths from which a word may be one, two and three edits from what was meant.
_LENGTHS = _SHORTEST, 5, 7
# A word as it stands costs this, and more for each letter and for unusual letters.
_UNKNOWN, _LETTER, _ODDNESS = 2.0, 0.19, 0.21
# It costs less if it is very short, has a known stem, or is a known word with a suffix.
_VERY_SHORT, _KNOWN_STEM, _SUFFIXED = 1.5, 1.0, 1.3
# The fewer words than this a dump has, the likelier it is to lack one that is spelt right.
# That counts three times against a slip that could well make another word: see `_is_risky`.
_AMPLE_WORDS, _SMALL_DUMP = 5000, 0.5
# The more words than this it has, the likelier one is near by chance, the more so with each edit.
_MANY_WORDS, _CROWDED, _CROWDED_EDIT = 8000, 0.25, 0.7
# A word costs this much less if the text has it, and 1 more for each letter past this length.
_IN_TEXT, _LONG = 1.5, 11
# A listed word with a suffix that the dump never gave it.
_NEW_FORM = 2.0
# Words run together cost this, and more for each missing space and for a slip besides.
_RUN_TOGETHER, _SPACE, _SLIP_IN_PIECE = 5.0, 1.0, 0.5
# Pieces that go together in the text cost less. Others cost more if one is this short.
_PHRASE, _TINY_PIECE = 2.5, {1: 10.0, 2: 1.0}
# A word that is left as it stands is scored by its pieces, if they cost at most this much more.
# It may be a compound, and so costs a little less itself.
_PARTS_MARGIN, _COMPOUND = 6.5, 0.7
# Only a word this long, with no reading this cheap, is tried in further ways.
_SHORTEST_HARD, _LIKELY = 6, 5.5
# Support is this much of `Usage.support`, up to a limit. It comes from so many words each side.
_SUPPORT, _MOST_SUPPORT = 1.2, 3.5
REACH = 4
_MOST_READINGS = 5
_WORDS_AT_ONCE = 1024


class Reading(NamedTuple):
    """`words` is empty for the word as it stands. `stems` are the keys that find support.

    An unknown word that holds a listed one, such as "yamlparser", has `parts`. They are good enough
    to score it by, but not to show as a correction.
    """

    cost: float
    words: Guess
    stems: tuple[int, ...]
    parts: Guess = ()

    @property
    def guess(self) -> Guess:
        """The words to score it by, if not just itself."""
        return self.words or self.parts


def find_readings(
    speller: ContextSpeller, words: Sequence[str], stems: Sequence[int]
) -> dict[int, list[Reading]]:
    """For the place of each word that may be a slip, the readings that could win, cheapest first.

    `words` are folded, and `stems` has the key of each one's stem.
    """
    usage, listed = speller.usage, speller.places
    if not listed:
        return {}
    asked = [
        at
        for at, word in enumerate(words)
        if _SHORTEST <= len(word) <= LONGEST and word not in listed and not usage.is_real(word)
    ]
    found = {}
    for part in slices(len(asked), _WORDS_AT_ONCE) if asked else ():
        typed = [_Typed(speller, words[at], stems[at]) for at in asked[part]]
        _add_corrections(speller, typed)
        for own in typed:
            _add_cuts(speller, own)
        # These cost more to find, so only words that have no likely reading yet get them.
        if hard := [it for it in typed if it.best > _LIKELY and len(it.word) >= _SHORTEST_HARD]:
            _add_mended_parts(speller, hard)
            _add_splits(speller, [it for it in hard if it.best == it.readings[0].cost])
        for at, own in zip(asked[part], typed, strict=True):
            best = sorted(set(own.readings))[:_MOST_READINGS]
            likely = [it for it in best if it.cost < own.best + _MOST_SUPPORT]
            if any(reading.guess for reading in likely):
                found[at] = likely
    return found


def choose(usage: Usage, readings: Sequence[Reading], stems: Sequence[int], at: int) -> Reading:
    """The best of the `readings` of word `at`, in a query whose words have these `stems`."""
    others = [*stems[max(at - REACH, 0) : at], *stems[at + 1 : at + 1 + REACH]]
    if len(readings) == 1 or not others:
        return readings[0]
    return min(
        readings,
        key=lambda it: it.cost - min(_SUPPORT * usage.support(it.stems, others), _MOST_SUPPORT),
    )


def choose_all(
    usage: Usage, readings: dict[int, list[Reading]], stems: Sequence[int], queries: Ragged
) -> Iterator[tuple[int, int, Reading]]:
    """`choose` in many `queries`, which are lists of places in `stems` and keys of `readings`.

    It gives the query, the word and its reading wherever that is not the word's first.
    """
    unsure = np.zeros(len(stems), np.bool_)
    unsure[[word for word, own in readings.items() if len(own) > 1]] = True
    places = unsure[queries.items].nonzero()[0]
    owners = queries.starts.searchsorted(places, "right") - 1
    firsts = np.maximum(queries.starts[owners], places - REACH).tolist()
    lasts = np.minimum(queries.starts[owners + 1], places + REACH + 1).tolist()
    for query, place, first, last in zip(
        owners.tolist(), places.tolist(), firsts, lasts, strict=True
    ):
        near = queries.items[first:last].tolist()
        own = readings[word := near[place - first]]
        if (best := choose(usage, own, [stems[it] for it in near], place - first)) is not own[0]:
            yield query, word, best


class _Typed:
    """A word that is not listed, and its readings so far. The first is the word as it stands."""

    def __init__(self, speller: ContextSpeller, word: str, stem: int) -> None:
        usage = speller.usage
        kin = *usage.bases(word), usage.inflect(word)
        has_suffix = not speller.places.keys().isdisjoint(kin)
        # Among many words, an irregular new form is more likely a slip: "recipie".
        has_stem = stem in usage.known_stems and (has_suffix or not speller.is_ample)
        cost = _UNKNOWN + _LETTER * len(word) + _ODDNESS * usage.oddness(word)
        cost -= _VERY_SHORT * (len(word) == _SHORTEST)
        cost -= _KNOWN_STEM * has_stem + _SUFFIXED * has_suffix
        cost -= _scarcity(speller)
        cost -= _IN_TEXT * usage.is_rare(word)
        cost += max(0, len(word) - _LONG) * (not has_stem)
        self.word, self.has_stem, self.has_suffix = word, has_stem, has_suffix
        self.readings, self.best = [Reading(cost, (), (stem,))], cost

    def add(self, reading: Reading) -> None:
        self.readings.append(reading)
        self.best = min(self.best, reading.cost)

    def score_by(self, parts: Guess, discount: float = 0.0) -> None:
        """Give the word as it stands these `parts`, and a `discount`, unless it has a stem."""
        if not self.has_stem and not self.readings[0].parts:
            cost = self.readings[0].cost - discount
            self.readings[0] = self.readings[0]._replace(cost=cost, parts=parts)
            self.best = min(self.best, cost)


def _near(
    speller: ContextSpeller, words: Sequence[str], most: int
) -> list[tuple[float, int, int, int]]:
    """The listed words that are up to `most` edits from one of `words`.

    Each comes as its prior, the typed word's place, its own place and the number of edits. The
    commonest come first, so that most of the rest can be ruled out without being priced.
    """
    from rapidfuzz.distance import OSA

    askers, owners = speller.near(words, sounds=most > 1)
    listed, prior = speller.words, speller.usage.priors.item
    # One wrong digit is another product, not a slip.
    limits = [min(most, bisect(_LENGTHS, len(word))) * word.isalpha() for word in words]
    return sorted(
        [
            (prior(owner), at, owner, edits)
            for at, owner in set(zip(askers.tolist(), owners.tolist(), strict=True))
            if 0 < (edits := OSA.distance(words[at], listed[owner])) <= limits[at]
            and listed[owner].isalpha()
        ]
    )


def _add_corrections(speller: ContextSpeller, typed: list[_Typed]) -> None:
    usage, scarcity = speller.usage, _scarcity(speller)
    crowding = max(0, log(len(speller.words) / _MANY_WORDS))
    for cost, at, owner, edits in _near(speller, [it.word for it in typed], len(_LENGTHS)):
        own, meant = typed[at], speller.words[owner]
        cost += crowding * (_CROWDED + _CROWDED_EDIT * (edits - 1))
        inflected = usage.inflect(meant) == own.word or usage.inflect(own.word) == meant
        if cost + LEAST_SLIP * edits < own.best + _MOST_SUPPORT and not inflected:
            cost += slip_cost(own.word, meant) + 2 * scarcity * _is_risky(own.word, meant)
            own.add(Reading(cost, (meant,), (usage.stems.item(owner),)))


def _is_risky(word: str, meant: str) -> bool:
    """As with "soap" for "soup" and "heater" for "theater", but not "tabel" for "table"."""
    if word[0] != meant[0]:
        return sorted(word) != sorted(meant)
    return len(word) <= SHORT and set(word) != set(meant)


def _scarcity(speller: ContextSpeller) -> float:
    return _SMALL_DUMP * max(0, log(_AMPLE_WORDS / len(speller.words)))


def _add_cuts(speller: ContextSpeller, own: _Typed) -> None:
    """Add every way to cut the word into two listed words, but not through a number."""
    word, listed = own.word, speller.places
    cuts = [
        _in_pieces(speller, (word[:cut], word[cut:]))
        for cut in range(1, len(word))
        if word[:cut] in listed and word[cut:] in listed and not word[cut - 1 : cut + 1].isdigit()
    ]
    for reading in cuts:
        own.add(reading)
    if cuts and min(cuts).cost < own.readings[0].cost + _PARTS_MARGIN:
        own.score_by(min(cuts).words, _COMPOUND)


def _add_mended_parts(speller: ContextSpeller, typed: list[_Typed]) -> None:
    """Add readings with a slip in one part of the word: "aircondiioner", "dectectors".

    The rest must be the commonest suffix, or a listed word that goes with the mended part.
    """
    listed, usage = speller.places, speller.usage
    trials: list[tuple[_Typed, str, str, str]] = []  # A word, cut before and after the part.
    for own in typed:
        if (base := own.word.removesuffix(usage.ending)) != own.word and base not in listed:
            trials.append((own, "", base, usage.ending))
        for cut in range(_SHORTEST, len(own.word) - _SHORTEST + 1):
            head, tail = own.word[:cut], own.word[cut:]
            if (head in listed) != (tail in listed):
                trials.append((own, head, tail, "") if head in listed else (own, "", head, tail))
    for prior, at, owner, _ in _near(speller, [it[2] for it in trials], 1) if trials else ():
        (own, head, _, tail), meant = trials[at], speller.words[owner]
        stem, whole = usage.stems.item(owner), head + meant + tail
        if not head and tail == usage.ending:
            if whole not in listed and whole == usage.inflect(meant):
                own.add(Reading(prior + _NEW_FORM + slip_cost(own.word, whole), (whole,), (stem,)))
        elif usage.strength(stem, usage.stems.item(listed[head or tail])):
            reading = _in_pieces(speller, (head, meant) if head else (meant, tail))
            own.add(
                reading._replace(cost=reading.cost + _SLIP_IN_PIECE + slip_cost(own.word, whole))
            )


def _add_splits(speller: ContextSpeller, typed: list[_Typed]) -> None:
    """Add the cheapest way to cut each word into any number of pieces, listed or not."""
    for places, letters in by_length([own.word for own in typed]):
        for at, (_, pieces) in speller.splits(letters):
            own = typed[places[at]]
            if all(piece in speller.places for piece in pieces):
                own.add(_in_pieces(speller, pieces))
            if not own.has_suffix:
                own.score_by(pieces)


def _in_pieces(speller: ContextSpeller, pieces: Guess) -> Reading:
    usage, places = speller.usage, [speller.places[piece] for piece in pieces]
    stems = tuple(map(usage.stems.item, places))
    cost = _RUN_TOGETHER + sum(map(usage.priors.item, places))
    for left, right, *pair in zip(pieces, pieces[1:], stems, stems[1:], strict=False):
        if strength := usage.strength(*pair):
            cost += _SPACE - _PHRASE * strength
        else:
            cost += _SPACE + _TINY_PIECE.get(min(len(left), len(right)), 0)
    return Reading(cost, pieces, stems)
