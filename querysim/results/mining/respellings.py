"""Words that the results spell or space in another way: "toliet", "mail box", "firepit".

The letters make such a rule likely beforehand, so one query's results can confirm it.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from rapidfuzz.distance import OSA, Postfix
from rapidfuzz.process import cpdist, extractOne

from querysim.results.analyser import Phrase, is_lettered
from querysim.results.mining.typed import LACKING, MOSTLY_NOT, TOO_FEW, Candidate, TypedLog
from querysim.sketches.arrays import Ragged, starts_of

# The length from which a word may be one, two or three edits from what was meant.
_LENGTHS = 3, 6, 9
# The same for a rule that one query is enough for. Short words lie close together by chance.
_SURE_LENGTHS = 4, 7
# The shortest and longest words that are tried in pieces.
_SHORTEST, _LONGEST = 5, 32
# A word that this many queries have is known to be typed on purpose.
_USUAL = 10


def misspellings(log: TypedLog) -> Iterator[Candidate]:
    """Typed words that their results lack, each with a near spelling that the results hold."""
    letters = np.array([is_lettered(word) for word in log.words]) & log.fit
    lacking = letters[log.stream] & (log.kept < LACKING)
    shape = len(log.words), len(log)
    instead = (log.incidence(log.stream[lacking], log.owners[lacking], shape) @ log.unasked).tocoo()
    times = np.bincount(log.stream, minlength=len(log.words))
    often = instead.data >= 0.1 * times[instead.row]
    # Each of those stems stands for all its written forms.
    listed = np.flatnonzero(letters & (log.snippets > 0))
    listed = listed[log.stems[listed].argsort(kind="stable")]
    forms = Ragged(starts_of(np.bincount(log.stems[listed], minlength=len(log.names))), listed)
    forms = forms.take(instead.col[often])
    typed, meant = instead.row[often].repeat(forms.lengths), forms.items

    lengths = np.fromiter(map(len, log.words), np.int64)
    allowed = np.searchsorted(_LENGTHS, lengths[typed], "right")
    # An edit changes the set of a word's letters by at most two, which rules out most pairs.
    sets = np.array([sum({1 << ord(it) % 63 for it in word}) for word in log.words])
    near = np.bitwise_count(sets[typed] ^ sets[meant]) <= 2 * allowed
    near &= np.abs(lengths[typed] - lengths[meant]) <= allowed
    words = np.array(log.words, object)
    typed, meant, allowed = typed[near], meant[near], allowed[near]
    edits = cpdist(words[typed], words[meant], scorer=OSA.distance)
    seen, asked = set(), log.asked.sum(axis=0)
    usual = sorted(words[(times >= _USUAL) & letters])
    for at in np.lexsort((-log.snippets[meant], edits)):
        if edits[at] <= allowed[at] and (pair := (typed[at], log.stems[meant[at]])) not in seen:
            seen.add(pair)
            word = words[typed[at]]
            for found in _misspelling(log, word, words[meant[at]], int(edits[at])):
                # A word that nobody types is not what they were trying to, if another is as near.
                odd = not (found.doubt or asked[log.stems[meant[at]]] or times[typed[at]] >= _USUAL)
                if odd and (rival := extractOne(word, usual, scorer=OSA.distance, score_cutoff=1)):
                    found = replace(found, doubt=f"it may be a slip of {rival[0]}")
                yield found


def _misspelling(log: TypedLog, word: str, meant: str, edits: int) -> Iterator[Candidate]:
    likely = edits <= len(_SURE_LENGTHS) and len(word) >= _SURE_LENGTHS[edits - 1]
    # People seldom get the first letter wrong.
    likely &= word[0] == meant[0] or (edits == 1 and len(word) > 4)
    # A word that results use too is more often meant than mistyped.
    real = log.stem_snippets[log.stems[log.numbers[word]]] > 0
    needed = 3 if real else 1 if likely else 2
    found = _confirmed(log, (word,), (meant,), "misspelling", 0.8 if needed == 1 else 0.2, needed)
    # So many edits from a published word, one person's word could be a name.
    if not found or (len(found.queries) == 1 and edits > 2):
        return
    if word.startswith(meant) and (real or len(word) > len(meant) + 1) and len(found.queries) > 1:
        found = replace(found, kind="synonym")  # Another form of the word: "wooden".
    if edits > 2:
        found = replace(found, doubt="they are spelt far apart")
    elif _differ_by_prefix(log, word, meant):
        found = replace(found, doubt="they differ by a prefix, as opposites do")
    elif real and not found.doubt:
        own, theirs = (log.holding((it,), found.queries).mean() for it in (word, meant))
        preferred = theirs >= max(1.2 * own, 0.3) and log.is_special((meant,), theirs)
        if not (likely and preferred and word[:2] == meant[:2]):
            found = replace(found, doubt="both are words that results use")
    yield found


def _differ_by_prefix(log: TypedLog, word: str, meant: str) -> bool:
    """As "unload" and "upload", or "atypical" and "typical", but not "ktoilet" and "toilet"."""
    sizes = range(Postfix.similarity(word, meant), 3, -1)
    if not (size := next((it for it in sizes if log.published([word[-it:]])), 0)):
        return False
    short, long = sorted((word[:-size], meant[:-size]), key=len)
    prefixes = len(short) != 1 and (1 < len(long) < 6 or long == "a")
    return prefixes and (word[:2] != meant[:2] or OSA.distance(word, meant) > 1)


def spacings(log: TypedLog) -> Iterator[Candidate]:
    """Typed words that the results join into one, and one that they write as several."""
    singles, *several = log.grams(3)
    for grams in several:
        lacking = np.unique(grams.numbers[log.lacked(grams) > 1 - LACKING])
        places = grams.firsts[lacking, None] + np.arange(grams.size)
        phrases = np.array(log.words, object)[log.stream[places]]
        joined = phrases.sum(axis=1).tolist()
        for phrase, word, stem in zip(phrases.tolist(), joined, log.stem(joined), strict=True):
            number = log.stem_numbers.get(stem, 0)
            # A stemmer can take the whole last word off, as in "door s".
            whole = len(stem) > len(word) - len(phrase[-1])
            if log.stem_snippets[number] and is_lettered(word) and whole:
                written = word if log.published([word]) else log.words[log.names[number]]
                if len(written) < len(word) + 3:
                    yield from filter(None, [_confirmed(log, tuple(phrase), (written,), "spacing")])

    published = {word for word, count in zip(log.words, log.snippets, strict=True) if count}
    for number in np.unique(log.stream[singles.places[log.lacked(singles) > 1 - LACKING]]):
        word = log.words[number]
        if is_lettered(word) and _SHORTEST <= len(word) <= _LONGEST:
            for pieces in _cuts(word, published, 3):
                if len(pieces) > 1 and (found := _confirmed(log, (word,), pieces, "spacing")):
                    # A word that results use may hold others by chance: "showcase".
                    if word in published and not len(log.typing(pieces)):
                        found = replace(found, doubt="nobody typed it in pieces")
                    yield found


def _cuts(word: str, published: set[str], most: int) -> Iterator[Phrase]:
    """The ways to write `word` as at most so many published words of two letters or more."""
    if word in published:
        yield (word,)
    for cut in range(2, len(word) - 1) if most > 1 else ():
        if word[:cut] in published:
            yield from ((word[:cut], *rest) for rest in _cuts(word[cut:], published, most - 1))


def _confirmed(
    log: TypedLog, word: Phrase, meant: Phrase, kind: str, prior: float = 0.9, needed: int = 1
) -> Candidate | None:
    """The rule, if the results of some query hold `meant` more often than its own `word`.

    It is accepted if that is so for `needed` queries, and for half of those that have the word, or
    a fifth if only the spacing differs.
    `prior` is the confidence in it before any query is seen, and counts as much as one.
    """
    queries = log.typing(word)
    theirs, own = log.holding(meant, queries), log.holding(word, queries)
    if not (votes := int((theirs > own).sum())):
        return None
    doubt = ""
    if votes < len(queries) / (5 if kind == "spacing" else 2):
        doubt = MOSTLY_NOT
    elif votes < needed:
        doubt = TOO_FEW
    return Candidate(word, meant, kind, queries, (votes + prior) / (len(queries) + 1), doubt)
