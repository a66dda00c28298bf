"""Words made of the first letters of a typed phrase: "ckd" and "chronic kidney disease"."""

from collections.abc import Iterator

import numpy as np

from querysim.results.analyser import Phrase
from querysim.results.mining.typed import MOSTLY_NOT, Candidate, TypedLog
from querysim.sketches.arrays import Ints

_LONGEST = 5
# The share of results for one that must hold the other.
_HELD = 0.25


def acronyms(log: TypedLog) -> Iterator[Candidate]:
    """Phrases whose results hold their initials as a word, or that its results spell out."""
    initials = np.array([word[:1] if word.isalpha() else "?" for word in log.words], object)
    for grams in log.grams(_LONGEST)[1:]:
        firsts = grams.firsts[np.bincount(grams.numbers) > 1]
        words = initials[log.stream[firsts[:, None] + np.arange(grams.size)]].sum(axis=1)
        for first, word in zip(firsts.tolist(), words.tolist(), strict=True):
            if log.fit[log.numbers.get(word, 0)]:
                phrase = log.phrase(first, grams.size)
                if word not in phrase and log.published(phrase):
                    yield from _acronym(log, (word,), phrase)


def _acronym(log: TypedLog, short: Phrase, long: Phrase) -> Iterator[Candidate]:
    asked, spelt = log.typing(short), log.typing(long)
    if len(spelt) < 2:
        return
    if len(long) == 2:
        # Any two letters are the initials of something, and of something else elsewhere.
        if len(asked) >= 3 and (votes := _votes(log, long, asked)) >= 3:
            doubt = "" if 2 * votes >= len(asked) else MOSTLY_NOT
            yield Candidate(short, long, "acronym", asked, votes / (len(asked) + 1), doubt)
        return
    queries = np.union1d(asked, spelt)
    votes = _votes(log, short, spelt) + _votes(log, long, np.setdiff1d(asked, spelt))
    if votes >= 2 and log.published(short):
        spelling, shares = log.holders(long)
        # An everyday word can be initials by chance, and an acronym can have several meanings.
        own = log.holding(short, np.union1d(queries, spelling[shares > 0])).sum()
        own /= log.holders(short)[1].sum() or 1
        doubt = "" if own >= 0.6 else "the short word has other uses"
        confidence = float(own * (votes + 1) / (len(queries) + 2))
        yield Candidate(short, long, "acronym", queries, confidence, doubt, mutual=True)


def _votes(log: TypedLog, phrase: Phrase, queries: Ints) -> int:
    """How many of `queries` have results that hold `phrase`, or 0 if chance could explain it."""
    held = log.holding(phrase, queries)
    if not len(held) or held.mean() < _HELD or not log.is_special(phrase, held.mean()):
        return 0
    return int((held > 0).sum())
