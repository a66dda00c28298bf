"""Search held-out queries again, with and without help, and see whose results got better."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress
from zlib import crc32

import numpy as np
import pyarrow as pa

from querysim import tables
from querysim.errors import InputError
from querysim.evaluation.bm25 import Bm25, Clause, Rules, clauses, parts
from querysim.evaluation.held_out import MOST_ASKED, is_held_out
from querysim.evaluation.judged import read_grades
from querysim.results.analyser import Phrase, tokens
from querysim.results.rules import Pair
from querysim.sketches.arrays import Array, Mask

DEPTH = 10
_DISCOUNTS = 1 / np.log2(np.arange(DEPTH) + 2)
_BY_RULE = {
    "word": "string",
    "synonyms": "string",
    "queries": "int64",
    "better": "int64",
    "worse": "int64",
    "ndcg_change": "float64",
    "found_change": "int64",
    "hurt": "string",
}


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
    """Searches an `engine` for queries whose results have been judged.

    `gains` gives, for each query, the gain of each judged document by its number in the engine.
    Any other document gains nothing. A result is good if its gain is at least `good`.
    """

    def __init__(self, engine: Bm25, gains: Mapping[str, Mapping[int, float]], good: float) -> None:
        self.queries = list(gains)
        self._engine, self._gains, self._good = engine, gains, good
        # Most queries are the same with help as without, and are searched only once.
        self._judged = cache(self._judge)

    def run(self, texts: Sequence[str] | None = None, rules: Rules | None = None) -> Outcome:
        """Search for each of `queries`, or for its rewrite among `texts`, with synonym `rules`."""
        asked = zip(self.queries, self.queries if texts is None else texts, strict=True)
        judged = [self._judged(query, clauses(text, rules or {})) for query, text in asked]
        return Outcome(*map(np.array, zip(*judged, strict=True)))

    def by_rule(self, rules: Rules) -> pa.Table:
        """What each of `rules` does by itself to the queries that it matches, the worst first."""
        changes: dict[Phrase, dict[str, tuple[float, int]]] = defaultdict(dict)
        for query in self.queries:
            for typed in filter(rules.__contains__, parts(query, rules)):
                before, after = (
                    self._judged(query, clauses(query, it)) for it in ({}, {typed: rules[typed]})
                )
                changes[typed][query] = round(after[0] - before[0], 9), after[1] - before[1]
        rows = []
        for typed, queries in changes.items():
            ndcg = {query: change for query, (change, _) in queries.items()}
            hurt = sorted((query for query in ndcg if ndcg[query] < 0), key=ndcg.__getitem__)
            cells = (
                " ".join(typed),
                ", ".join(sorted(" ".join(it) for it in rules[typed] if it != typed)),
                len(ndcg),
                sum(change > 0 for change in ndcg.values()),
                len(hurt),
                round(sum(ndcg.values()), 3),
                sum(found for _, found in queries.values()),
                " | ".join(hurt),
            )
            rows.append(dict(zip(_BY_RULE, cells, strict=True)))
        table = pa.Table.from_pylist(rows, pa.schema(_BY_RULE))
        return table.sort_by([("ndcg_change", "ascending"), ("word", "ascending")])

    def ndcg(self, query: str, ranked: Sequence[int]) -> float:
        """The nDCG@10 of the documents `ranked` for `query`."""
        gains = self._gains[query]
        got = [gains.get(document, 0.0) for document in ranked[:DEPTH]]
        ideal = sorted(gains.values(), reverse=True)[:DEPTH]
        return float(got @ _DISCOUNTS[: len(got)] / (ideal @ _DISCOUNTS[: len(ideal)] or 1))

    def relevant(self, query: str) -> list[int]:
        """The good results of `query`."""
        return [document for document, gain in self._gains[query].items() if gain >= self._good]

    def _judge(self, query: str, asked: tuple[Clause, ...]) -> tuple[float, bool]:
        best, complete = self._engine.search(asked, DEPTH)
        return self.ndcg(query, best.tolist()), bool(np.isin(self.relevant(query), complete).any())


def read_replay(
    dumps: Sequence[tables.TableSource],
    options: tables.ReadOptions | None = None,
    relevant_from: float | None = None,
    language: str = "english",
    phrases: bool = True,
    catalogue: tables.TableSource | None = None,
) -> Replay:
    """The replay of the held-out queries of `dumps` over all their results.

    A result gains its grade less the lowest grade. Without grades, a relevant result gains 1. See
    `Bm25` for `language` and `phrases`, and `read_grades` for the other arguments.
    """
    snippets: dict[int, str] = {}
    grades, good = read_grades(dumps, options, relevant_from, snippets, catalogue=catalogue)
    if scale := [grade for grade in set(grades.values()) if math.isfinite(grade)]:
        lowest = min(scale) - (len(scale) == 1)
        gain = {it: it - lowest for it in scale} | {math.inf: max(scale) - lowest}
    else:
        lowest, good, gain = 0, 1, {math.inf: 1}
    # Hashes set the order, so that the order of the file breaks no ties.
    places = {result: at for at, result in enumerate(sorted(snippets))}
    queries = sorted({it for it, _ in grades if it.strip()}, key=lambda it: crc32(it.encode()))
    gains: dict[str, dict[int, float]] = {
        query: {} for query in list(compress(queries, is_held_out(queries)))[:MOST_ASKED]
    }
    for (query, result), grade in grades.items():
        if query in gains and result is not None:
            gains[query][places[result]] = gain.get(grade, 0)
    if not any(any(own.values()) for own in gains.values()):
        raise InputError(
            "no held-out query has a relevant result, so there is nothing to replay. "
            "A fifth of the queries are held out: the dump needs more of them."
        )
    return Replay(Bm25(map(snippets.__getitem__, places), language, phrases), gains, good - lowest)


def expansions(pairs: Iterable[Pair]) -> Rules:
    """What each first word of `pairs` is searched as: itself and its synonyms."""
    found: dict[Phrase, set[Phrase]] = defaultdict(set)
    for pair in pairs:
        found[tokens(pair[0])] |= {tokens(pair[0]), tokens(pair[1])}
    return dict(found)
