"""Why two queries got their score."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from querysim.score.composer import Composer, score_pairs
from querysim.score.fitted import WORDS_SHARE
from querysim.score.lookup import Lookup, WordVectors
from querysim.settings import Config
from querysim.sketches.arrays import Array, Cells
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
    # What each side is: "word", "pair" (of neighbouring words) or "results" (of the whole query).
    sources: tuple[str, str] = ("word", "word")


@dataclass(frozen=True)
class Explanation:
    """The contributions of the `pairs`, largest first, add up to the similarity.

    Only the cosine of a sum comes apart in this way, so other models have no pairs.
    """

    similarity: float | None
    left: list[Reading]
    right: list[Reading]
    pairs: list[WordPair]

    @property
    def sources(self) -> dict[str, float]:
        """The similarity by where it came from. Each side of a pair takes half its contribution."""
        shares: dict[str, float] = {}
        for pair in self.pairs:
            for source in pair.sources:
                shares[source] = shares.get(source, 0) + pair.contribution / 2
        return shares


class _Part(NamedTuple):
    name: str
    source: str
    vector: Array


def explain(left: str, right: str, lookup: Lookup) -> Explanation:
    """Take the score of the queries `left` and `right` apart, with the vectors of a `lookup`."""
    config = lookup.space.config
    queries = read_queries(pa.array([left, right]), lookup.lexicon, config.by_form)
    similarity = score_pairs(queries, lookup)["similarity"][0].as_py()
    composer = Composer(queries, lookup)
    # A model that reads by stem leaves stop words out of its queries, but they are to be shown.
    typed = read_queries(pa.array([left, right]), lookup.lexicon, as_written=True)
    found = Composer(typed, lookup).found
    readings = _read(typed, 0, found, config), _read(typed, 1, found, config)
    method = config.query.composition, config.query.measure, config.sketch.depth
    if similarity is None or not (config.is_linear or method == ("addition", "cosine", 1)):
        return Explanation(similarity, *readings, [])

    vectors = composer.words_apart()
    sides = [_parts(queries, side, vectors, composer) for side in (0, 1)]
    scale = np.prod([np.linalg.norm(sum(part.vector for part in parts)) for parts in sides])
    pairs = [
        WordPair(a.name, b.name, product / lengths, product / float(scale), (a.source, b.source))
        for a in sides[0]
        for b in sides[1]
        if (lengths := float(np.linalg.norm(a.vector) * np.linalg.norm(b.vector)))
        for product in [float(a.vector @ b.vector)]
    ]
    return Explanation(similarity, *readings, sorted(pairs, key=lambda it: -it.contribution))


def _parts(queries: Queries, side: int, vectors: Array, composer: Composer) -> list[_Part]:
    """Vectors whose sum has the direction of one of the `queries`."""
    members, names = queries.members[slice(*queries.starts[side : side + 2])], queries.names
    words = {int(entry): vectors[entry].astype(np.float64) for entry in members}
    if not (fitted := composer.fitted):
        return [_Part(names[entry], "word", vector) for entry, vector in words.items()]

    length = np.linalg.norm(sum(words.values()))
    words = {entry: vector * WORDS_SHARE / length for entry, vector in words.items()}
    wording, others, used = fitted.wording, [], {-1}
    span = slice(*wording.words.starts[side : side + 2])
    entries = wording.entries[wording.words.items[span]].tolist()
    for at, (entry, rows) in enumerate(zip(entries, fitted.feature_rows[span], strict=True)):
        for is_pair, row in enumerate(rows.tolist()):
            if row not in used:
                used.add(row)
                vector = fitted.fit.features.take(np.array([row]))[0]
                # The pair of the last word with the end of the query is about that word alone.
                if is_pair and entries[at + 1 :] and entries[at + 1] != entry:
                    others.append(_Part(f"{names[entry]} {names[entries[at + 1]]}", "pair", vector))
                else:
                    words[entry] += vector
    parts = [_Part(names[entry], "word", vector) for entry, vector in words.items()] + others
    if (row := fitted.remembered_rows[side]) >= 0:
        length = np.linalg.norm(sum(part.vector for part in parts))
        results = fitted.fit.remembered.take(np.array([row]))[0] * length
        parts.append(_Part("(its results)", "results", results))
    return parts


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
