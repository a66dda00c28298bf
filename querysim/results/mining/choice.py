"""Gathers the candidates of every kind, and accepts at most one for each typed phrase."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np

from querysim.results.analyser import Phrase, is_lettered
from querysim.results.mining.acronyms import acronyms
from querysim.results.mining.amounts import amounts
from querysim.results.mining.respellings import misspellings, spacings
from querysim.results.mining.substitutes import substitutes
from querysim.results.mining.typed import Candidate, TypedLog

# Where two of these find the same pair, the first names its kind.
MINERS = spacings, amounts, misspellings, acronyms, substitutes
# Some rare words lie near a word of their results by chance. At a lower rate, that may be all.
_FEWEST_SLIPS = 0.03


def candidates(log: TypedLog) -> list[Candidate]:
    """All that the `MINERS` find in `log`, each pair once, and the surest first."""
    pairs: dict[tuple[Phrase, Phrase], Candidate] = {}
    for found in chain.from_iterable(miner(log) for miner in MINERS):
        key = found.word, tuple(log.stem(list(found.synonym)))
        if (first := pairs.setdefault(key, found)).doubt and not found.doubt:
            pairs[key] = replace(found, kind=first.kind)
    slips = _slip_rate(log, pairs.values())
    # A description need not repeat its title, so there a word that is lacking was not replaced.
    titles = (log.results == 1).mean() >= 0.8 and slips < 0.1

    ruled: dict[Phrase, Phrase] = {}
    # The rules that lead to each stem: those of two words from the start, and others once accepted.
    leading: dict[str, list[Candidate]] = defaultdict(list)
    for (word, stems), found in pairs.items():
        if found.backers and len(word) > 1:
            leading[stems[-1]].append(found)
    chosen = []
    for (_, stems), found in sorted(pairs.items(), key=lambda item: _order(item[1])):
        if found.word in ruled:
            found = replace(found, doubt=f"{' '.join(ruled[found.word])} is likelier")
        elif _explained(found, leading[stems[-1]]):
            found = replace(found, doubt="another rule explains its results")
        elif titles and (found.backers or found.kind in ("misspelling", "synonym")):
            found = replace(found, doubt="these queries look like titles, not like searches")
        elif slips < _FEWEST_SLIPS and found.kind == "misspelling":
            found = replace(found, doubt="these queries are seldom misspelt")
        elif not found.doubt:
            ruled[found.word] = found.synonym
            leading[stems[-1]].append(found)
        chosen.append(found)
    return chosen


def _slip_rate(log: TypedLog, found: Iterable[Candidate]) -> float:
    """The share of the typed words that no result has which are `found` to be misspelt."""
    typed = np.unique(log.stream)
    unknown = typed[log.fit[typed] & (log.stem_snippets[log.stems[typed]] == 0)]
    slips = sum(it.kind == "misspelling" and not it.doubt for it in found)
    return slips / max(sum(is_lettered(log.words[word]) for word in unknown), 1)


def _explained(found: Candidate, rivals: list[Candidate]) -> bool:
    """Whether it owes its evidence to other rules: "nail" to "nail gun", or "unit" to "ac"."""
    if not found.backers:
        return False
    others = [it for it in rivals if it.backers != found.backers or len(it.word) > len(found.word)]
    owed = found.backers.intersection(chain.from_iterable(it.queries.tolist() for it in others))
    return 3 * len(owed) >= len(found.backers)


def _order(found: Candidate) -> tuple[object, ...]:
    """The same letters in other words beat any other reading. The words themselves break ties."""
    lettered = found.kind in ("spacing", "acronym")
    # Results that hold a whole name hold its words no less often: "plant pot" before "plant".
    sureness = found.confidence * (1.1 if found.backers and len(found.synonym) > 1 else 1)
    return not lettered, -round(sureness, 4), len(found.synonym), found.word, found.synonym
