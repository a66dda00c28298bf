"""Rewrite a query: mend its spelling and spacing, then put it in the words that results use."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pyarrow as pa

from querysim.results.editing import Change, EditedQuery
from querysim.score.vector_model import VectorModel
from querysim.text.readings import REACH, choose, find_readings
from querysim.text.speller import ContextSpeller, Guess, Speller

# The kinds of rule that change no more than "did you mean" does.
_CORRECTIONS = "misspelling", "spacing"
# A word is replaced if less than the first share of its own results hold it. Up to the second, the
# query's other words decide.
_SELDOM_KEPT, _MOSTLY_KEPT = 0.15, 0.5
# Two listed words are not joined into one whose prior is this much above the rarer one's.
_RARER_JOINED = 0.5
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")

Rule = dict[str, Any]


@dataclass(frozen=True)
class Rewrite:
    """Both are whole queries, and equal the query as it was typed if nothing is to be changed.

    `corrected` differs from it in spelling and spacing only. `rewrite` is also in the words that
    the results use. `reason` lists the changes, as in "misspelling: toliet => toilet".
    """

    corrected: str
    rewrite: str
    reason: str


class _Rules:
    """Rows of `Model.rules`, in which a "#" stands for any number."""

    def __init__(self, rows: Sequence[Rule]) -> None:
        self._rules = {tuple(row["word"].split()): row for row in rows}
        self._longest = {phrase[0]: len(phrase) for phrase in sorted(self._rules, key=len)}

    def find(self, typed: Sequence[str]) -> Iterator[tuple[Change, Rule]]:
        """The rule for the longest phrase that starts at each of the `typed` words."""
        words, rules = tuple(typed), self._rules
        shapes = tuple([word if word.isalpha() else _NUMBER.sub("#", word) for word in words])
        for first, shape in enumerate(shapes):
            longest = max(self._longest.get(shape, 0), self._longest.get(words[first], 0))
            for last in range(min(first + longest, len(words)), first, -1):
                if rule := rules.get(words[first:last]) or rules.get(shapes[first:last]):
                    meant = rule["synonym"]
                    for number in _NUMBER.findall(" ".join(words[first:last])):
                        meant = meant.replace("#", number, 1)
                    yield Change(first, last, meant, rule["kind"]), rule
                    break


class Rewriter:
    """Rewrites queries with a `model`'s speller and its `rules`, or with other rules of that shape.

    It keeps nothing between queries, so threads can share it.
    """

    def __init__(self, model: VectorModel, rules: pa.Table | None = None) -> None:
        self._lookup, self._lexicon = model.lookup, model.lookup.lexicon
        self._speller = self._lookup.speller()
        self._protected = frozenset(self._lexicon.forms([*model.config.vectors.protected_words]))
        rows = (model.rules() if rules is None else rules).to_pylist()
        rows = [row for row in rows if row["kept"] < _MOSTLY_KEPT]
        rows = [row for row in rows if not self._is_protected(row["word"].split())]
        self._respelling = _Rules([row for row in rows if _is_correction(row)])
        self._rewording = _Rules([row for row in rows if not _is_correction(row)])

    def rewrite(self, query: str) -> Rewrite:
        """What `query` was meant as, and what to search for. If unsure, that is the query."""
        edited = EditedQuery(query)
        edited.edit(self._logged_slips)
        edited.edit(self._joins)
        if edited.edit(self._slips):
            edited.edit(self._logged_slips)
            edited.edit(self._joins)
        corrected = edited.text
        edited.edit(self._results_words)
        return Rewrite(corrected, edited.text, "; ".join(edited.reasons))

    def _logged_slips(self, query: EditedQuery) -> Iterator[Change]:
        return (change for change, _ in self._respelling.find(query.words))

    def _results_words(self, query: EditedQuery) -> Iterator[Change]:
        for change, rule in self._rewording.find(query.words):
            first, last, meant, kind = change
            others = query.words[max(first - REACH, 0) : first] + query.words[last : last + REACH]
            # In "stove range" there is nothing to change.
            is_said = f" {meant} " in f" {' '.join(others)} " and not _NUMBER.search(meant)
            is_sure = kind in _CORRECTIONS or rule["kept"] < _SELDOM_KEPT or not others
            typed = query.words[first:last]
            if not is_said and (is_sure or self._suits(meant.split(), typed, others)):
                yield change

    def _suits(self, meant: list[str], typed: list[str], others: list[str]) -> bool:
        """Whether `meant` goes better with the `others`: "gas range", but "wood stove"."""
        if not isinstance(self._speller, ContextSpeller):
            return False
        stems = self._lexicon.keys(meant + typed + others).contexts.tolist()
        new, old, rest = (
            stems[: len(meant)],
            stems[len(meant) : -len(others)],
            stems[-len(others) :],
        )
        return self._speller.usage.support(new, rest) > self._speller.usage.support(old, rest)

    def _slips(self, query: EditedQuery) -> Iterator[Change]:
        if not (speller := self._speller):
            return
        forms = self._lexicon.forms(query.words)
        # A word with a digit, a point or an underscore in it is a code, not a slip.
        asked = [
            at
            for at, word in enumerate(query.words)
            if forms[at] not in speller.places and word.isalpha() and not query.is_name(at)
        ]
        guesses = self._guesses(speller, forms, asked) if asked else []
        for at, guess in zip(asked, guesses, strict=True):
            if guess:
                kind = "spacing" if "".join(guess) == forms[at] else "misspelling"
                yield Change(at, at + 1, " ".join(map(speller.written, guess)), kind)

    def _guesses(self, speller: Speller, forms: list[str], asked: list[int]) -> list[Guess]:
        """What scoring reads the words at the places `asked` as, if that is sure enough to show."""
        keys = self._lexicon.keys(forms)
        if not isinstance(speller, ContextSpeller):
            guesses = self._lookup.vectors(forms, keys).guesses
            own = [guesses.get(at, ()) for at in asked]
            return [guess if set(guess) <= speller.places.keys() else () for guess in own]
        stems = keys.contexts.tolist()
        found = find_readings(speller, [forms[at] for at in asked], [stems[at] for at in asked])
        return [
            choose(speller.usage, found[number], stems, at).words if number in found else ()
            for number, at in enumerate(asked)
        ]

    def _joins(self, query: EditedQuery) -> Iterator[Change]:
        """Neighbours that spell a listed word: "r ubber", "micro wave"."""
        if not isinstance(speller := self._speller, ContextSpeller):
            return
        for at, pair in enumerate(pairwise(self._lexicon.forms(query.words))):
            joined = "".join(pair)
            spells_one = joined in speller.places and joined.isalpha() and query.gap(at).isspace()
            if spells_one and not self._stand_apart(speller, list(pair)):
                yield Change(at, at + 2, speller.written(joined), "spacing")

    def _stand_apart(self, speller: ContextSpeller, pair: list[str]) -> bool:
        """Whether two words may well be meant as two, though they spell one."""
        keys, places, priors = self._lexicon.keys(pair), speller.places, speller.usage.priors
        if self._is_protected(pair) or speller.usage.strength(*keys.contexts.tolist()):
            return True
        if not all(word in places or stop for word, stop in zip(pair, keys.stop, strict=True)):
            return False
        # The speller lacks the pairs of stop words ("log in") and of the commonest ("high school").
        if keys.stop.any():
            return True
        rarer = max(priors[places[word]] for word in pair)
        return bool(priors[places["".join(pair)]] > rarer + _RARER_JOINED)

    def _is_protected(self, words: list[str]) -> bool:
        return not self._protected.isdisjoint(self._lexicon.forms(words))


def _is_correction(rule: Rule) -> bool:
    """Nobody takes "6ft" for a mistake, though the results may write "6 ft"."""
    return rule["kind"] in _CORRECTIONS and not any(it in "#0123456789" for it in rule["word"])
