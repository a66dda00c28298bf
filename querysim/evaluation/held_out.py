"""How well a model finds rewrites: for a query that it has not seen, logged queries like it.

A fifth of the distinct queries is held out, and the rest are the log. Each held-out query ranks the
log's. A hit is one that shares a relevant result with it, or a group. The figure is nDCG@10.
"""

import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from querysim.errors import InputError
from querysim.evaluation.agreement import Result
from querysim.sketches.arrays import Ints, Mask
from querysim.sketches.rowwise import Doubles
from querysim.sketches.threads import slices
from querysim.text.words import normalise

METRIC = "ndcg@10"
_RANKS = 10
# A larger log is sampled, so that the measure takes seconds, or minutes with a transformer.
MOST_ASKED, MOST_LOGGED = 5_000, 100_000
_SCORES_AT_ONCE = 1 << 23

# From texts to a row for each, dense or sparse, such that a dot product is a score.
Encode = Callable[[Sequence[str]], Any]


def is_held_out(queries: Iterable[str]) -> Mask:
    """Whether each query is held out. That depends on its text alone, not on the file."""
    return np.array([zlib.crc32(query.encode()) % 5 == 1 for query in queries], np.bool_)


@dataclass(frozen=True)
class RewriteTask:
    """The held-out queries that have a hit, and the log's queries.

    `needs` is a sparse matrix with a row for each of `asked` and then of `logged`, and a column
    for each relevant result or group. Two queries are a hit if they share a column.
    """

    name: str
    asked: list[str]
    logged: list[str]
    needs: Any

    @staticmethod
    def of(name: str, rows: Iterable[tuple[str, Any]]) -> "RewriteTask":
        """From rows of (query, what it needs): a result or a group, or None for nothing."""
        from scipy.sparse import csr_array

        needs: dict[str, set[int]] = {}
        numbers: dict[Any, int] = {}
        for query, need in rows:
            own = needs.setdefault(query, set())
            if need is not None:
                own.add(numbers.setdefault(need, len(numbers)))
        # This order breaks ties and takes samples, so that the file's order gives nothing away.
        queries = np.array(sorted(filter(str.strip, needs), key=_shuffled), object)
        held = is_held_out(queries)
        # A query that the log holds in another case or spacing has been seen, and tests nothing.
        seen = set(map(_folded, queries[~held]))
        logged = queries[~held][:MOST_LOGGED].tolist()
        met = set().union(*(needs[query] for query in logged))
        asked = [it for it in queries[held] if needs[it] & met and _folded(it) not in seen]
        if not (asked := asked[:MOST_ASKED]):
            raise InputError(
                f"{name} has no held-out query that shares a relevant result or a group with "
                "another query, so rewrites cannot be measured on it. It needs more rows."
            )
        cells = [(row, need) for row, query in enumerate(asked + logged) for need in needs[query]]
        shape = len(asked) + len(logged), len(numbers)
        matrix = csr_array((np.ones(len(cells), np.float32), np.array(cells).T), shape)
        return RewriteTask(name, asked, logged, matrix)

    def ndcg(self, encode: Encode) -> Doubles:
        """The figure of each asked query. `encode` is called once, with all the queries."""
        vectors, count = encode(self.asked + self.logged), len(self.asked)
        logged, needs = vectors[count:].T, self.needs[count:].T.tocsr()
        discounts = 1 / np.log2(np.arange(min(_RANKS, len(self.logged))) + 2)
        figures = np.empty(count)
        for part in slices(count, _SCORES_AT_ONCE // len(self.logged) + 1):
            part = slice(part.start, min(part.stop, count))
            scores = vectors[part] @ logged
            best = _best(scores if isinstance(scores, np.ndarray) else scores.toarray())
            hits = (self.needs[part] @ needs).toarray() > 0
            ideal = discounts.cumsum()[np.minimum(hits.sum(axis=1), len(discounts)) - 1]
            figures[part] = np.take_along_axis(hits, best, 1) @ discounts / ideal
        return figures

    def measure(self, encode: Encode, resamples: int = 0, seed: int = 0) -> Result:
        """The mean figure, with `resamples` bootstrap draws of the queries for an interval."""
        figures = self.ndcg(encode)
        rng = np.random.default_rng([seed, *self.name.encode()])
        draws = np.array([rng.choice(figures, len(figures)).mean() for _ in range(resamples)])
        mean = {METRIC: float(figures.mean())}
        return Result(self.name, len(figures), 1.0, mean, {METRIC: draws} if resamples else {})


def _best(scores: Any) -> Ints:
    """The columns of each row's highest scores, best first. Of equal ones the earlier wins."""
    ranks = min(_RANKS, scores.shape[1])
    lowest = np.partition(scores, -ranks, axis=1)[:, -ranks]
    near = (np.flatnonzero(row >= it) for row, it in zip(scores, lowest, strict=True))
    rows = zip(scores, near, strict=True)
    return np.array([at[np.argsort(-row[at], kind="stable")[:ranks]] for row, at in rows])


def _shuffled(query: str) -> tuple[int, str]:
    return zlib.crc32(query.encode()), query


def _folded(query: str) -> str:
    return " ".join(normalise(query).split())
