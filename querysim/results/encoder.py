"""A model's vectors, for the jobs that rely on their dot product being its score."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from querysim.errors import ModelError
from querysim.score.vector_model import VectorModel
from querysim.sketches.arrays import Floats

WIDEST = 4096
_CELLS_AT_ONCE = 1 << 22


def obstacle(model: VectorModel) -> str | None:
    """Why the dot product of `model.encode` rows cannot stand for its score, if it cannot."""
    config = model.config
    if config.query.measure != "cosine":
        return (
            f"this model compares queries by {config.query.measure}, not by cosine. "
            "Derive one with --set query.measure=cosine."
        )
    sketch = config.vector_sketch()
    if not config.vectors.dimensions and (sketch.depth > 1 or sketch.size > WIDEST):
        shape = "count-min rows" if sketch.depth > 1 else f"over {WIDEST} wide"
        return f"this model's vectors are {shape}. Derive one with --set vectors.dimensions=300."
    return None


class Encoder:
    """Encodes any number of texts, a bounded block at a time."""

    def __init__(self, model: VectorModel, job: str) -> None:
        if reason := obstacle(model):
            raise ModelError(f"cannot {job}: {reason}")
        self.model = model
        self.width = int(model.encode([""]).shape[1])
        self.step = _CELLS_AT_ONCE // self.width

    def blocks(self, texts: pa.Array) -> Iterator[Floats]:
        for first in range(0, len(texts), self.step):
            yield self.model.encode(texts.slice(first, self.step))

    def matrix(self, texts: pa.Array) -> Floats:
        vectors = np.empty((len(texts), self.width), np.float32)
        for number, block in enumerate(self.blocks(texts)):
            vectors[number * self.step :][: len(block)] = block
        return vectors
