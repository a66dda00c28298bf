"""A model mixed with a pretrained sentence encoder, which runs for every query."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from querysim.errors import SettingsError
from querysim.neural.pretrained import SentenceEncoder as SentenceEncoder
from querysim.score.vector_model import Texts, VectorModel, strings
from querysim.settings import Config
from querysim.sketches.arrays import Floats
from querysim.sketches.sums import cosines

_PAIRS_AT_ONCE = 1 << 14


@dataclass(frozen=True)
class Blend:
    """Scores like a `Model`: `share` of the encoder's cosine, and the rest of the model's."""

    model: VectorModel
    encoder: SentenceEncoder
    share: float = 0.5

    def __post_init__(self) -> None:
        if not 0 <= self.share <= 1:
            raise SettingsError(f"the encoder's share must be from 0 to 1, not {self.share}.")
        if (measure := self.model.config.query.measure) != "cosine":
            raise SettingsError(
                f"an encoder's cosine cannot be mixed with query.measure={measure}. "
                "Derive a model with --set query.measure=cosine."
            )

    @property
    def config(self) -> Config:
        """The model's settings."""
        return self.model.config

    def similarity(self, left: str, right: str) -> float | None:
        return self.score([left], [right])[0]

    def score(self, lefts: Texts, rights: Texts) -> list[float | None]:
        return list(self.score_table(lefts, rights)["similarity"].to_pylist())

    def score_table(self, lefts: Texts, rights: Texts) -> pa.Table:
        sides = strings(lefts), strings(rights)
        return mix(self.model.score_table(*sides), *sides, self.encoder, self.share)

    def encode(self, queries: Texts) -> Floats:
        """Both vectors side by side, scaled so that a dot product is the blended score."""
        texts = strings(queries)
        own = self.model.encode(texts)
        other = self.encoder.encode(texts) * own.any(axis=1, keepdims=True)
        return np.hstack([own * math.sqrt(1 - self.share), other * math.sqrt(self.share)])


def mix(
    scores: pa.Table,
    lefts: pa.Array,
    rights: pa.Array,
    encoder: SentenceEncoder,
    share: float = 0.5,
) -> pa.Table:
    """Blend a table of a model's scores. A pair without a score stays without."""
    mixed = scores["similarity"].to_numpy() * (1 - share)
    for first in range(0, len(scores), _PAIRS_AT_ONCE):
        sides = [side.slice(first, _PAIRS_AT_ONCE) for side in (lefts, rights)]
        vectors = np.split(encoder.encode(pa.concat_arrays(sides)), 2)
        mixed[first : first + _PAIRS_AT_ONCE] += share * cosines(*vectors)
    return scores.set_column(0, "similarity", pa.array(mixed, mask=np.isnan(mixed)))
