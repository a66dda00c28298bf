"""Three ways to find the candidates that may be nearest to each of some queries.

Each is called with the queries and a length, and gives the candidates' rows, best first; -1 pads.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from querysim.results.encoder import Encoder
from querysim.results.nearest import exact
from querysim.score.vector_model import VectorModel
from querysim.sketches.arrays import Array, Floats, Ints
from querysim.store.manifest import checksum, digest
from querysim.tables.writing import protect_models

Shortlist = Callable[[pa.Array, int], Ints]

_CELLS_KEPT = 1 << 27


@dataclass(frozen=True)
class Scan:
    """Scores every candidate, for a measure that no dot product stands for."""

    model: VectorModel
    candidates: pa.Array

    def __call__(self, texts: pa.Array, k: int) -> Ints:
        return np.stack([self._best(text, k) for text in texts])

    def _best(self, text: pa.Scalar, k: int) -> Ints:
        scores = self.model.score_table(pa.repeat(text, len(self.candidates)), self.candidates)
        return np.argsort(-scores["similarity"].to_numpy(), kind="stable")[:k]


class Exact:
    """Multiplies by every candidate's vector. Those are kept unless they are too many."""

    def __init__(self, encoder: Encoder, candidates: pa.Array, stored: Array | None = None) -> None:
        self._encoder, self._candidates, self._kept = encoder, candidates, stored
        if stored is None and len(candidates) * encoder.width <= _CELLS_KEPT:
            self._kept = encoder.matrix(candidates)

    def __call__(self, texts: pa.Array, k: int) -> Ints:
        return exact(self._encoder.model.encode(texts), self._blocks(), k)[1]

    def _blocks(self) -> Iterable[Floats]:
        kept, step = self._kept, self._encoder.step
        if kept is None:
            return self._encoder.blocks(self._candidates)
        return (np.asarray(kept[at : at + step], np.float32) for at in range(0, len(kept), step))


class Indexed:
    """Searches the index saved at `path`, which is `built` anew if the model or the log changed."""

    def __init__(self, encoder: Encoder, candidates: pa.Array, path: str) -> None:
        from querysim.results.index import Index

        self._model = encoder.model
        offsets, letters = candidates.buffers()[1:]
        key = digest([self._model.manifest.revision, checksum(offsets), checksum(letters)]).encode()
        if path:
            protect_models(path)
        saved = Index.load(path, key) if path else None
        self.built = saved is None
        self._index = saved or Index.build(
            len(candidates), lambda rows: encoder.matrix(candidates.take(rows))
        )
        if path and self.built:
            self._index.save(path, key)

    def __call__(self, texts: pa.Array, k: int) -> Ints:
        return self._index.search(self._model.encode(texts), k)
