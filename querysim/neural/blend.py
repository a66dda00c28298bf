"""A model mixed with a pretrained sentence encoder. Only this file needs the extra `neural`."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from querysim.errors import ModelError, SettingsError
from querysim.score.vector_model import Texts, VectorModel, strings
from querysim.sketches.arrays import Floats
from querysim.sketches.reduction import unit
from querysim.sketches.sums import cosines
from querysim.text.words import normalise

try:
    import huggingface_hub
    import onnxruntime
    import tokenizers
except ImportError as missing:
    raise SettingsError(
        f"blending needs {missing.name}. In a clone, run: pip install '.[neural]'"
    ) from None

# Encoders that are fetched from the repository of their ONNX export.
_EXPORTS = {"sentence-transformers/all-MiniLM-L6-v2": "Xenova/all-MiniLM-L6-v2"}
_GRAPHS = "onnx/model.onnx", "model.onnx"
_TOKENIZER, _POOLING = "tokenizer.json", "1_Pooling/config.json"
_MOST_TOKENS = 256
_TEXTS_AT_ONCE = 32
_PAIRS_AT_ONCE = 1 << 14


class SentenceEncoder:
    """A transformer in ONNX, from a folder or the Hugging Face hub. No code of its own is run."""

    def __init__(self, name: str) -> None:
        folder = Path(name) if Path(name).is_dir() else _download(name)
        graphs = [folder / graph for graph in _GRAPHS if (folder / graph).is_file()]
        if not graphs or not (folder / _TOKENIZER).is_file():
            raise ModelError(
                f"the encoder {name} needs {_TOKENIZER}, and {' or '.join(_GRAPHS)}. "
                "Name an ONNX export of it."
            )
        try:
            self._session = onnxruntime.InferenceSession(
                graphs[0], providers=["CPUExecutionProvider"]
            )
            tokenizer = tokenizers.Tokenizer.from_file(str(folder / _TOKENIZER))
            pooling = folder / _POOLING
            modes = json.loads(pooling.read_bytes()) if pooling.is_file() else {}
        except Exception as error:  # These libraries' errors share no narrower class.
            raise ModelError(f"cannot load the encoder {name}: {error}") from None
        self._first_token_only = bool(modes.get("pooling_mode_cls_token"))
        tokenizer.padding = tokenizers.Padding()
        tokenizer.truncation = tokenizers.Truncation(_MOST_TOKENS)
        self._tokenizer = tokenizer.compile()

    def encode(self, queries: Texts) -> Floats:
        """A unit vector for each query."""
        texts = [" ".join(normalise(text).split()) for text in strings(queries).to_pylist()]
        # Texts of like length need little padding.
        distinct = sorted(dict.fromkeys(texts), key=len) or [""]
        firsts = range(0, len(distinct), _TEXTS_AT_ONCE)
        vectors = np.vstack([self._run(distinct[at : at + _TEXTS_AT_ONCE]) for at in firsts])
        places = {text: at for at, text in enumerate(distinct)}
        return unit(vectors)[[places[text] for text in texts]]

    def _run(self, texts: list[str]) -> Floats:
        tokens = self._tokenizer.encode_batch(list(texts))
        mask = np.array([text.attention_mask for text in tokens], np.int64)
        known = {
            "input_ids": np.array([text.ids for text in tokens], np.int64),
            "attention_mask": mask,
            "token_type_ids": np.zeros_like(mask),
        }
        inputs = {it.name: known[it.name] for it in self._session.get_inputs()}
        states = self._session.run(None, inputs)[0]
        if states.ndim == 3:
            states = states[:, 0] if self._first_token_only else (states * mask[..., None]).sum(1)
        return np.asarray(states, np.float32)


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


def _download(name: str) -> Path:
    try:
        wanted = [*_GRAPHS, _TOKENIZER, _POOLING]
        return Path(
            huggingface_hub.snapshot_download(_EXPORTS.get(name, name), allow_patterns=wanted)
        )
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise ModelError(
            f"the encoder {name} is no folder, and could not be had from the hub: {cause}"
        ) from None
