"""Numbers with their units, as people type them and as results write them: "18v", "18 volt".

One number is seldom typed twice in the same way, so the evidence is pooled over all numbers.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import regex

from querysim.results.analyser import LUCENE_STOP_WORDS, Phrase, is_cut_unit
from querysim.results.mining.typed import MOSTLY_NOT, Candidate, TypedLog, abbreviates
from querysim.sketches.arrays import Mask

NUMBER = regex.compile(r"\d+(?:[.,]\d+)*")
_PIECES = regex.compile(rf"{NUMBER.pattern}|\D+")
# The share of results that must hold the other way of writing it.
_HELD = 0.4
# How many queries show a habit, and how many show that results cut a unit down to a stop word.
_HABIT, _STRONG_HABIT = 3, 10


def amounts(log: TypedLog) -> Iterator[Candidate]:
    """Rules for the typed words that mix digits and letters, and for numbers before a unit."""
    typed: dict[Phrase, Phrase] = {}  # Each with its pieces.
    for word in log.words[: log.stream.max(initial=0) + 1]:
        if not word.isalpha() and len(pieces := tuple(_PIECES.findall(word))) > 1:
            typed[word,] = pieces
    # How often people put a space between a number and each word before or after it.
    apart: Counter[Phrase] = Counter()
    numeric = np.array([bool(NUMBER.fullmatch(word)) for word in log.words])
    for place in np.flatnonzero(numeric[log.stream]).tolist():
        pair = log.phrase(place, 2)
        apart.update([("#", pair[1]), (log.words[log.stream[place - 1]], "#")])
        if pair[1].isalpha():
            typed[pair] = pair
    # Numbers that no result holds may be private.
    typed = {it: cut for it, cut in typed.items() if log.published(filter(NUMBER.fullmatch, cut))}
    units = _units(log, typed)

    numbers: dict[Phrase, set[str]] = defaultdict(set)  # Those typed before each unit.
    shapes: dict[Phrase, dict[Phrase, Phrase]] = defaultdict(dict)
    for phrase, pieces in typed.items():
        meant = pieces[:1] + tuple(units.get(piece, piece) for piece in pieces[1:])
        numbers[meant[1:]].add(meant[0])
        # The model reads "22q11" in results as three words, so they cannot show how it is spaced.
        natural = meant != pieces or all(apart[it] > 1 for it in pairwise(shape(meant)))
        written = log.published(meant[:1] if is_cut_unit(meant) else meant)
        if meant != phrase and natural and written and log.stop.isdisjoint(phrase):
            shapes[shape(phrase)][phrase] = meant
    for rules in shapes.values():
        yield from _alike_rules(log, rules, numbers)


def shape(phrase: Phrase) -> Phrase:
    """`phrase` with a "#" for each number."""
    return tuple(NUMBER.sub("#", word) for word in phrase)


def _alike_rules(
    log: TypedLog, rules: dict[Phrase, Phrase], numbers: dict[Phrase, set[str]]
) -> Iterator[Candidate]:
    """Weigh `rules` that differ only in their numbers. If most hold, all are taken to."""

    def votes(phrase: Phrase) -> Mask:
        queries, kept = log.typing(phrase), tuple(it for it in rules[phrase] if it not in log.stop)
        return np.asarray(log.holding(kept, queries) > log.holding(phrase, queries))

    cast = {phrase: votes(phrase) for phrase in rules}
    habit = float(np.concatenate(list(cast.values())).mean())
    usual = habit >= _HELD and len(rules) >= _HABIT
    first, meant = next(iter(rules.items()))
    kind = "spacing" if "".join(meant) == "".join(first) else "abbreviation"
    if usual and len(meant) == 2 and NUMBER.fullmatch(meant[0]):
        # Whoever types "18v" will type "24v", if others have asked for "24 volt".
        for number in numbers[meant[1:]]:
            rules[first[0].replace(meant[0], number), *first[1:]] = number, meant[1]
    for phrase, meant in rules.items():
        own = cast.get(phrase, np.zeros(0, np.bool_))
        if usual or own.any():
            confidence = (own.sum() + 2 * habit) / (len(own) + 2 + (not usual))
            doubt = "" if usual or own.mean() >= 0.5 else MOSTLY_NOT
            queries = log.typing(phrase)
            yield Candidate(phrase, meant, kind, queries, confidence, doubt, any_number=usual)


def _units(log: TypedLog, typed: dict[Phrase, Phrase]) -> dict[str, str]:
    """For the words that follow a number in the `typed` phrases, the form that results prefer."""
    uses: dict[str, list[int]] = defaultdict(list)
    for phrase, pieces in typed.items():
        if len(pieces) == 2 and pieces[1].isalpha():
            uses[pieces[1]] += log.typing(phrase).tolist()
    units = {}
    common = [
        unit
        for unit, queries in uses.items()
        if log.published([unit]) and len(queries) > max(1, len(log.typing((unit,))) / 2)
    ]
    for unit, listed in uses.items():
        if len(queries := np.unique(listed)) < _HABIT:
            continue
        stem = log.stem([unit])[0]
        own = log.holding((unit,), queries).mean() if log.published([unit]) else 0
        forms = [it for it in common if abbreviates(it, unit) or abbreviates(stem, it)]
        share, form = max(
            ((log.holding((it,), queries).mean(), it) for it in forms), default=(0, "")
        )
        if share >= _HELD and share > 1.5 * own:
            units[unit] = form
        elif own < 0.2 and len(queries) >= _STRONG_HABIT:
            # A model counts no stop word, so "in" for "inch" shows only as a gap.
            cut = [it for it in LUCENE_STOP_WORDS if len(it) > 1 and unit.startswith(it)]
            units[unit] = max(cut, default=unit)
    return units
