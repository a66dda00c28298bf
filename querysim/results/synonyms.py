"""Candidate synonyms, and the reasons to doubt them.

A word's nearest neighbour is as often its opposite or its sibling as its synonym. Two things tell
them apart. Writers pick one of two synonyms, but set opposites side by side ("hot and cold"). And
siblings come in crowds, where a synonym stands clear of the other neighbours.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import regex
from rapidfuzz.distance import OSA, Postfix, Prefix

from querysim.results.encoder import Encoder
from querysim.results.nearest import others
from querysim.results.review import stop_list
from querysim.score.vector_model import VectorModel
from querysim.text.tokens import Lexicon

WORDS = 20_000
_CANDIDATE_RANKS = 3
_PLAIN = regex.compile(r"[\p{L}\p{M}]+")


@dataclass(frozen=True)
class Pair:
    """`word` is the commoner of the two."""

    word: str
    synonym: str
    similarity: float
    lead: float  # How far the similarity lies above that of the words' next neighbours.
    together: float  # How often one stands near the other, per thousand words near either.
    word_snippets: int
    synonym_snippets: int
    shared_contexts: str
    nearest: bool  # Each is the other's nearest word.
    crowd: float  # The similarity of the words' tenth neighbours.

    @property
    def respelt(self) -> bool:
        """One inner letter apart, as "colour" and "color", or two swapped, as in "fibre"."""
        a, b = self.word, self.synonym
        inner = a[0] == b[0] and (a[-1] == b[-1] or sorted(a) == sorted(b))
        return inner and min(len(a), len(b)) >= 5 and OSA.distance(a, b) == 1

    @property
    def same_start(self) -> bool:
        shorter = min(len(self.word), len(self.synonym))
        return Prefix.similarity(self.word, self.synonym) >= min(4, max(shorter - 1, 2))

    @property
    def same_end(self) -> bool:
        """As "able" and "unable", or "import" and "export"."""
        shorter = min(len(self.word), len(self.synonym))
        return Postfix.similarity(self.word, self.synonym) >= min(shorter, max(4, shorter - 3))


# Those that hold make up a pair's note, and a pair with none is accepted.
DOUBTS: dict[str, Callable[[Pair], bool]] = {
    "one of them has a nearer word": lambda pair: not pair.nearest,
    "too rare or too short to be sure": lambda pair: (
        pair.synonym_snippets < 50 or min(len(pair.word), len(pair.synonym)) < 3
    ),
    "perhaps forms of one word": lambda pair: pair.same_start and not pair.respelt,
    "differ by a prefix, as opposites do": lambda pair: pair.same_end and not pair.respelt,
    "used together, as opposites and siblings are": lambda pair: (
        pair.together > (5 if pair.respelt else 1)
    ),
    "two of a crowd, as siblings are": lambda pair: (
        pair.lead < 0.03 if pair.respelt else pair.lead < 0.1 or pair.crowd > 0.5
    ),
}
_COLUMNS = {
    "accept": "string",
    "word": "string",
    "synonym": "string",
    "note": "string",
    "similarity": "float64",
    "lead": "float64",
    "together": "float64",
    "word_snippets": "int64",
    "synonym_snippets": "int64",
    "shared_contexts": "string",
}


def propose_synonyms(
    model: VectorModel, words: int = WORDS, stop_words: Iterable[str] = ()
) -> pa.Table:
    """The review sheet: pairs among the commonest `words` that are near each other, best first."""
    rows = []
    for pair in _pairs(model, words, stop_list(model, stop_words)):
        doubts = [note for note, holds in DOUBTS.items() if holds(pair)]
        verdict = {"accept": "no" if doubts else "yes", "note": "; ".join(doubts)}
        rows.append((len(doubts), pair.together / max(pair.lead, 0.001), vars(pair) | verdict))
    rows.sort(key=lambda row: row[:2])
    return pa.Table.from_pylist([row for *_, row in rows], pa.schema(_COLUMNS))


def _commonest(model: VectorModel, lexicon: Lexicon, stop: frozenset[str]) -> pa.Table:
    """The forms of a stem would be each other's neighbours, so the commonest stands for all."""
    listed = model.words()
    # Numbers and codes are never synonyms, and an analyser would cut "c++" down to "c".
    plain = [_PLAIN.fullmatch(word) and word not in stop for word in listed["word"].to_pylist()]
    listed = listed.filter(pa.array(map(bool, plain), pa.bool_()))
    stems = lexicon.keys(listed["word"].to_pylist()).contexts
    return listed.take(np.sort(np.unique(stems, return_index=True)[1]))


def _pairs(model: VectorModel, count: int, stop: frozenset[str]) -> Iterator[Pair]:
    from querysim.results import contexts  # It needs scipy, and `--help` should not.

    encoder, lexicon = Encoder(model, "find synonyms"), Lexicon(model.config.text)
    contexts.require_windows(model)
    chosen = _commonest(model, lexicon, stop)[:count]
    if len(chosen) < 2:
        return
    names, snippets = chosen["word"].to_pylist(), chosen["snippets"].to_numpy()
    vectors = encoder.matrix(chosen["word"].combine_chunks())
    scores, nearest = others(vectors, min(10, len(names) - 1))
    top = nearest[:, :_CANDIDATE_RANKS]
    rows = np.arange(len(names))[:, None]
    lefts, ranks = np.nonzero((top > rows) & (top[top] == rows[:, :, None]).any(axis=2))
    rights = top[lefts, ranks]
    met = contexts.meetings(model, lexicon.keys(names), np.union1d(lefts, rights))
    totals = np.maximum(met.sum(axis=1), 1)
    telling = contexts.telling(met, snippets)
    runners_up = scores[:, :4][:, -1]
    for a, b, similarity in zip(lefts.tolist(), rights, scores[lefts, ranks].tolist(), strict=True):
        # One meeting is assumed, so that having seen too little is no proof of keeping apart.
        together = 1000 * (max(met[a, b], met[b, a]) + 1) / np.sqrt(totals[a] * totals[b])
        yield Pair(
            names[a],
            names[b],
            round(similarity, 3),
            round(similarity - float(runners_up[[a, b]].mean()), 3),
            round(float(together), 2),
            int(snippets[a]),
            int(snippets[b]),
            ", ".join(names[context] for context in contexts.shared(telling, a, b)),
            nearest[a, 0] == b and nearest[b, 0] == a,
            float(scores[[a, b], -1].mean()),
        )
