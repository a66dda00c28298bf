"""Search held-out queries again, with and without help, and see whose results got better."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from querysim.evaluation.bm25 import Bm25, Clause, clauses
from querysim.results.analyser import Phrase, tokens
from querysim.sketches.arrays import Array, Mask

DEPTH = 10
_DISCOUNTS = 1 / np.log2(np.arange(DEPTH) + 2)


@dataclass(frozen=True)
class Outcome:
    """For each query: its nDCG@10, and whether a good result holds every one of its terms."""

    ndcg: Array
    found: Mask

    def against(self, plain: "Outcome") -> dict[str, float]:
        """The figures of this outcome, and how they differ from those of the `plain` search."""
        change = (self.ndcg - plain.ndcg).round(9)
        return {
            "ndcg": float(self.ndcg.mean()),
            "change": float(change.mean()),
            "better": int((change > 0).sum()),
            "worse": int((change < 0).sum()),
            "found": int(self.found.sum()),
            "found_ratio": int(self.found.sum()) / max(int(plain.found.sum()), 1),
        }


class Replay:
    """A BM25 search of `documents` for queries whose results have been judged.

    `gains` gives, for each query, the gain of each judged document by its place in `documents`.
    Any other document gains nothing. A result is good if its gain is at least `good`.
    """

    def __init__(
        self,
        documents: Iterable[str],
        gains: Mapping[str, Mapping[int, float]],
        good: float,
        language: str = "english",
    ) -> None:
        self.queries = list(gains)
        self._gains, self._good = gains, good
        self._engine = Bm25(documents, language)
        # Most queries are the same with help as without, and are searched only once.
        self._judged = cache(self._judge)

    def run(
        self, texts: Sequence[str] | None = None, pairs: Iterable[tuple[str, str]] = ()
    ) -> Outcome:
        """Search for each of `queries`, or for its rewrite among `texts`.

        `pairs` are (word, synonym) rules, which expand the query as their Solr file would.
        """
        rules = expansions(pairs)
        asked = zip(self.queries, self.queries if texts is None else texts, strict=True)
        judged = [self._judged(query, tuple(clauses(text, rules))) for query, text in asked]
        return Outcome(*map(np.array, zip(*judged, strict=True)))

    def ndcg(self, query: str, ranked: Sequence[int]) -> float:
        """The nDCG@10 of the documents `ranked` for `query`."""
        gains = self._gains[query]
        got = [gains.get(document, 0.0) for document in ranked[:DEPTH]]
        ideal = sorted(gains.values(), reverse=True)[:DEPTH]
        return float(got @ _DISCOUNTS[: len(got)] / (ideal @ _DISCOUNTS[: len(ideal)] or 1))

    def _judge(self, query: str, parts: tuple[Clause, ...]) -> tuple[float, bool]:
        best, complete = self._engine.search(parts, DEPTH)
        good = [document for document, gain in self._gains[query].items() if gain >= self._good]
        return self.ndcg(query, best.tolist()), bool(np.isin(good, complete).any())


def expansions(pairs: Iterable[tuple[str, str]]) -> dict[Phrase, Clause]:
    """What each typed phrase is expanded to: itself, then its synonyms."""
    found: dict[Phrase, list[Phrase]] = defaultdict(list)
    for word, synonym in pairs:
        found[tokens(word)].append(tokens(synonym))
    return {typed: tuple(dict.fromkeys([typed, *others])) for typed, others in found.items()}
