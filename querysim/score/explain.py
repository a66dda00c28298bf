"""Why two queries got their score."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from querysim.score.composer import Composer, score_pairs
from querysim.score.lookup import Lookup, WordVectors
from querysim.settings import Config
from querysim.sketches.arrays import Cells
from querysim.text.queries import Queries, read_queries


@dataclass(frozen=True)
class Reading:
    """`status` is known, borrowed, corrected, split, unknown or stop word.

    A borrowed word has the vector of its stem. A word of weight 0 plays no part.
    """

    word: str
    status: str
    read_as: tuple[str, ...]
    weight: float


@dataclass(frozen=True)
class WordPair:
    left: str
    right: str
    similarity: float
    contribution: float


@dataclass(frozen=True)
class Explanation:
    """The contributions of the `pairs`, largest first, add up to the similarity.

    Only the cosine of a sum comes apart in this way, so other models have no pairs.
    """

    similarity: float | None
    left: list[Reading]
    right: list[Reading]
    pairs: list[WordPair]


def explain(left: str, right: str, lookup: Lookup) -> Explanation:
    config = lookup.space.config
    queries = read_queries(pa.array([left, right]), lookup.lexicon, config.by_form)
    similarity = score_pairs(queries, lookup)["similarity"][0].as_py()
    found = Composer(queries, lookup).found
    readings = _read(queries, 0, found, config), _read(queries, 1, found, config)
    method = config.query.composition, config.query.measure, config.sketch.depth
    if similarity is None or not (config.is_linear or method == ("addition", "cosine", 1)):
        return Explanation(similarity, *readings, [])

    # Each word as a query of its own, with the weight that it has in the sum.
    count = len(queries.members)
    singles = Composer(queries.one_by_one(), lookup).compose(np.arange(count))
    products = singles @ singles.T
    products = np.asarray(products if config.is_linear else products.toarray(), np.float64)
    lefts, rights = slice(queries.starts[1]), slice(queries.starts[1], count)
    scale = np.sqrt(products[lefts, lefts].sum() * products[rights, rights].sum())
    lengths = np.sqrt(products.diagonal())
    words = [queries.names[member] for member in queries.members]
    pairs = [
        WordPair(words[a], words[b], float(product / lengths[a] / lengths[b]), product / scale)
        for a in range(count)[lefts]
        for b in range(count)[rights]
        if lengths[a] and lengths[b]
        for product in [float(products[a, b])]
    ]
    return Explanation(similarity, *readings, sorted(pairs, key=lambda it: -it.contribution))


def _read(queries: Queries, side: int, found: WordVectors, config: Config) -> list[Reading]:
    members = queries.members[queries.starts[side] : queries.starts[side + 1]]
    entries = dict.fromkeys([*queries.sequence.take(np.array([side])).items, *members])
    by_form, names = config.by_form and not isinstance(found.matrix, Cells), queries.names

    def status(at: int) -> str:
        if guess := found.guesses.get(at):
            return "corrected" if len(guess) == 1 else "split"
        if found.support[at]:
            return "borrowed" if by_form and found.borrowed[at] else "known"
        return "stop word" if queries.keys.stop[at] else "unknown"

    return [
        Reading(names[at], status(at), found.guesses.get(at, (names[at],)), found.weights.item(at))
        for at in map(int, entries)
    ]
