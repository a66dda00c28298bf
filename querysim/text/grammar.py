"""What the words of a query do to each other under the search rule.

They join ("kit kat"), measure ("1 1/2 in"), negate ("without sleeves") and point ("paris to rome").
docs/text.md gives the rules with examples, and grammar.toml the words that they look for.
"""

from collections.abc import Callable, Mapping
from enum import IntEnum
from itertools import filterfalse, repeat
from math import inf
from operator import add
from string import ascii_lowercase

from querysim.text import languages, private
from querysim.text.numerals import is_fraction, is_number
from querysim.text.terms import is_sign, runs_of, split_terms, unquoted
from querysim.text.words import GAP

# A joined word may be this much rarer, as a log, than its parts would be side by side by chance.
_JOIN_SLACK, _CODE_SLACK = 1.0, 4.0
_UNLISTED_COST = 20.0
# A code with more runs of letters and digits than this is left whole.
_MOST_RUNS = 4
_ID_RUNS = _ID_DIGITS = 6
_SHORTEST_NEGATED = 4
_CURRENCIES = frozenset("$€£¥")

_MOST_KEPT, _LONGEST_KEPT = 1 << 16, 32
# The cues, as bits.
_NUMERIC, _LETTER, _NEGATING, _POINTING, _CARRYING = 1, 2, 4, 8, 16


class Role(IntEnum):
    """What a word does in its query."""

    PLAIN = 0
    NEGATED = 1
    SOURCE = 2  # The A of "A to B".
    GOAL = 3
    STRESSED = 4  # A stop word that carries the query.
    ID = 5
    BY = 6  # The 4 of "2x4".


def with_role(word: str, role: Role) -> str:
    """A term: a word, after a control character for its role unless that is plain."""
    return chr(role) + word


def role_of(term: str) -> int:
    return ord(term[0]) if term < " " else 0


class Grammar:
    """Turns queries into terms.

    `fold` gives a written word's form, `stop` holds the forms of the stop words, and `costs` the
    negative log probability of each form that the model lists. With `ids`, private words are ids.
    """

    def __init__(
        self,
        language: str,
        fold: Callable[[str], str],
        stop: frozenset[str],
        costs: Mapping[str, float],
        ids: bool,
    ) -> None:
        table = languages.grammar(language)

        def row(name: str) -> frozenset[str]:
            return frozenset(map(fold, table.get(name, "").split()))

        self._fold, self._stop, self._costs, self._ids = fold, stop, costs, ids
        self._prefixes, self._suffixes = tuple(row("prefixes")), tuple(row("suffixes"))
        self._negators = row("negators").union(self._prefixes)
        self._gratis, self._sources, self._goals = row("gratis"), row("sources"), row("goals")
        self._glue, self._carriers, self._compounds = row("glue"), row("carriers"), row("compounds")
        self._units = {it: line.split()[0] for line in table["units"] for it in line.split()}
        self._negating = self._negators.union(self._suffixes)
        self._small = stop | self._negating | self._sources | self._goals
        self._wordy = stop - self._glue
        self._chunks: dict[str, tuple[tuple[str, ...], int]] = {}
        self._cues = dict.fromkeys([*stop, *ascii_lowercase], 0)
        for cue, words in (
            (_LETTER, frozenset(ascii_lowercase) - stop),
            (_NEGATING, self._negating),
            (_POINTING, self._goals),
            (_CARRYING, self._carriers.union(it for it in stop if len(it) == 1)),
        ):
            self._cues |= {word: self._cues.get(word, 0) | cue for word in words}

    def read(self, text: str) -> list[str]:
        """The terms of a query, in typed order. Each rule runs only if a word has its cue."""
        if not text.isascii() or '"' in text or "'" in text:
            text = unquoted(text)
        words: list[str] = []
        cues, known = 0, self._chunks.get
        for chunk in text.split():
            own, cue = known(chunk) or self._learn(chunk)
            words += own
            cues |= cue
        if cues & _NUMERIC:
            words = self._measure(words)
        if cues & _LETTER:
            words = self._join_letters(words)
        if len(words) > 1 and self._may_join(words, cues):
            words = self._join(words)
        # "nonfiction" on its own is about fiction.
        if cues & _NEGATING and not (len(words) == 2 and words[0] in self._prefixes):
            words = self._negate(words)
        if cues & _POINTING:
            self._point(words)
        if cues & _CARRYING and len(self._wordy.intersection(words)) <= 1:
            self._stress(words)
        return words

    def _learn(self, chunk: str) -> tuple[tuple[str, ...], int]:
        """The words of some text without spaces, and their cues. Both are kept for next time."""
        if chunk.isascii() and chunk.isalpha():
            words = self._without_affix(self._fold(chunk.lower()))
        else:
            words = self._read_chunk(chunk)
        cues = 0
        for word in words:
            cues |= self._cues.get(word, 0 if word.isalpha() else _NUMERIC)
        found = tuple(words), cues
        if len(chunk) <= _LONGEST_KEPT:
            if len(self._chunks) >= _MOST_KEPT:
                self._chunks.clear()
            self._chunks[chunk] = found
        return found

    def _read_chunk(self, chunk: str) -> list[str]:
        """The smallest parts of some text, so that it makes no difference how they were joined."""
        words = []
        for word in split_terms(chunk, signs=True):
            if word.isalpha():
                words += self._without_affix(self._fold(word))
            elif word[1:2] == "-" and word[0].isalpha() and "@" not in word:
                words += word[0], self._fold(word[2:])
            elif word.isalnum() and len(runs := runs_of(word)) > 1:
                whole = len(runs) > _MOST_RUNS or private.is_private(word)
                words += map(self._fold, [word] if whole else runs)
            elif word != GAP:
                # A fraction may yet turn out to be the end of a mixed number.
                words.append(word if is_fraction(word) else self._fold(word))
        return words

    def _without_affix(self, word: str) -> list[str]:
        if word.endswith(self._suffixes) or word.startswith(self._prefixes):
            for suffix in self._suffixes:
                if word.endswith(suffix) and len(word) - len(suffix) >= _SHORTEST_NEGATED:
                    return [word.removesuffix(suffix), suffix]
            for prefix in self._prefixes:
                rest = word.removeprefix(prefix)
                if len(word) > len(rest) >= _SHORTEST_NEGATED and rest in self._costs:
                    return [word] if word in self._costs else [prefix, rest]
        return [word]

    def _measure(self, words: list[str]) -> list[str]:
        """Mark ids, and give each number and unit one spelling. Other signs are dropped."""
        odd = "".join(filterfalse(str.isalpha, words))
        if self._ids and (len(odd) >= private.LEAST_DIGITS or "@" in odd):
            words = [with_role(it, Role.ID) if own else it for it, own in private.gather(words)]
        words = _whole_numbers(words)
        terms: list[str] = []
        for at, word in enumerate(words):
            before = words[at - 1] if at else ""
            if word.isalpha() and word not in self._units:
                terms.append(word)
            elif is_number(word):
                word = self._fold(word)
                if len(word) == _ID_DIGITS and word.isdigit() and not word.endswith("00"):
                    word = with_role(word, Role.ID)
                elif at > 1 and self._units.get(before) == "x" and self._is_size(words, at - 2):
                    word, terms = with_role(word, Role.BY), terms[: -1 if before != "*" else None]
                terms.append(word)
                if before in _CURRENCIES and not (at > 1 and is_number(words[at - 2])):
                    terms.append(self._units[before])
            elif is_number(before) and self._units.get(word, "x") != "x":
                terms.append(self._units[word] if self._is_unit(words, at) else word)
            elif len(word) >= _ID_RUNS and word.isalnum() and len(runs_of(word)) >= _ID_RUNS:
                terms.append(with_role(word, Role.ID))
            elif not is_sign(word):
                terms.append(word)
        return terms

    def _is_size(self, words: list[str], at: int) -> bool:
        """Whether a number ends here, with or without its unit."""
        return is_number(words[at - (at > 0 and words[at] in self._units)])

    def _is_unit(self, words: list[str], at: int) -> bool:
        """Whether a unit that follows a number is one. "in" is also a preposition."""
        if words[at] not in self._stop:
            return True
        following = words[at + 1] if at + 1 < len(words) else ""
        year = len(words[at - 1]) == 4 and words[at - 1].isdigit()
        two_in_one = following == "1" and words[at - 1].isdigit()
        return not (year or two_in_one or following == "the") and self._wordy.isdisjoint(words)

    def _join_letters(self, words: list[str]) -> list[str]:
        """Single letters in a row are an abbreviation: "u s a", "a/c"."""
        terms: list[str] = []
        joining = False
        for at, word in enumerate(words):
            letter = len(word) == 1 and "a" <= word <= "z" and word != "x"
            # In "a t-shirt", the first letter is an article.
            leads = joining and terms[-1] == "a" and "".join(words[at : at + 2]) in self._costs
            if letter and joining and not (leads and at + 1 < len(words)):
                terms[-1] += word
            else:
                terms.append(word)
            joining = letter
        return terms

    def _may_join(self, words: list[str], cues: int) -> bool:
        """A quick test that spares most queries `_join`."""
        listed, joined = self._costs.keys(), list(map(add, words, words[1:]))
        if cues & _NUMERIC:
            threes = list(map(add, joined, words[2:]))
            joined += [*threes, *map(add, threes, words[3:])]
        singulars = map(str.removesuffix, joined, repeat("s"))
        return not (listed.isdisjoint(joined) and listed.isdisjoint(singulars))

    def _join(self, words: list[str]) -> list[str]:
        """Read neighbours as the one word that they spell, if the model lists it."""
        terms, at = [], 0
        while at < len(words):
            word, size = words[at], 1
            for last in range(at + 1, min(at + _MOST_RUNS, len(words))):
                word += words[last]
                if self._cost(word) < inf and self._belong(words, at, last + 1):
                    size = last + 1 - at
            terms.append("".join(words[at : at + size]))
            at += size
        return terms

    def _belong(self, words: list[str], first: int, last: int) -> bool:
        parts = words[first:last]
        joined = "".join(parts)
        if joined.isalpha():
            if len(parts) > 2 or joined in self._stop:
                return False
            if parts[0] in self._prefixes or joined in self._compounds:
                return True
        elif runs_of(joined) != parts or (is_number(parts[0]) and parts[1] in self._units):
            return False
        if small := [it for it in parts if it in self._small and (joined.isalpha() or len(it) > 1)]:
            # A preposition cannot end a phrase ("check in"), nor a pronoun start one ("i phone").
            edge = last == len(words) if small[0] == parts[-1] else first == 0
            alone = sum(word in self._small for word in words) == 1
            article = small[0] == parts[0] and small[0] not in self._wordy
            if article or not (edge and alone and joined.isalpha()) or small[0] in self._negating:
                return False
        apart = sum(self._costs.get(part, _UNLISTED_COST) for part in parts)
        slack = _JOIN_SLACK if joined.isalpha() else _CODE_SLACK
        return self._cost(joined) < apart + slack

    def _cost(self, joined: str) -> float:
        """That of the word, or else of the word whose plural it may be."""
        return self._costs.get(joined) or self._costs.get(joined.removesuffix("s"), inf)

    def _stress(self, words: list[str]) -> None:
        """Mark the stop words that carry a query: "can opener", "vitamin a". In place."""
        for at, word in enumerate(words):
            label = len(word) == 1 and word in self._stop and 0 < at == len(words) - 1
            if label or word in self._carriers:
                words[at] = with_role(word, Role.STRESSED)

    def _negate(self, words: list[str]) -> list[str]:
        """Replace each negator and the word that it governs by one negated term."""
        terms: list[str] = []
        waiting = None  # The place in `terms` of a negator that has met no word yet.
        for at, word in enumerate(words):
            if word in self._suffixes and terms and self._is_content(terms[-1]):
                if self._gratis.isdisjoint(words[at - 1 : at + 2]) and terms[-1].isalpha():
                    word = with_role(terms.pop(), Role.NEGATED)
            elif word in self._negators:
                waiting = len(terms)
            elif waiting is not None and self._is_content(word):
                if not is_number(word):  # As in "no. 5".
                    del terms[waiting]
                    word = with_role(word, Role.NEGATED)
                waiting = None
            terms.append(word)
        if waiting and self._is_content(terms[waiting - 1]):
            terms[waiting - 1 : waiting + 1] = [with_role(terms[waiting - 1], Role.NEGATED)]
        return terms

    def _point(self, words: list[str]) -> None:
        """Mark the two ends of "A to B" and of "to B from A", in place."""
        content = [at for at, word in enumerate(words) if self._is_content(word)]

        def first_after(cues: frozenset[str]) -> tuple[int, int]:
            cue = next((at for at, word in enumerate(words) if word in cues), len(words))
            return cue, next((at for at in content if at > cue), -1)

        (to, goal), (start, source) = first_after(self._goals), first_after(self._sources)
        if start < to or source < 0:
            source = to - 1
        if goal >= 0 and source != goal and source in content:
            words[source] = with_role(words[source], Role.SOURCE)
            words[goal] = with_role(words[goal], Role.GOAL)

    def _is_content(self, term: str) -> bool:
        return term not in self._small and term >= " "


def _whole_numbers(words: list[str]) -> list[str]:
    """Join the numbers that were typed in parts: "1 1/2", "10 000"."""
    joined = words[:1]
    for word in words[1:]:
        if "/" in word and joined[-1].isdigit() and is_fraction(mixed := f"{joined[-1]}-{word}"):
            joined[-1] = mixed
        elif word[0] == "0" and len(word) == 3 and word.isdigit() and joined[-1].isdigit():
            joined[-1] += word
        else:
            joined.append(word)
    return joined
