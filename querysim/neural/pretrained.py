"""Runs a pretrained sentence encoder: a transformer in ONNX, or a static model of model2vec's.

The settings that sentence-transformers saves beside a model are followed as its `encode_query`
follows them. One that is not supported is refused. No code of the encoder's own is ever run.
"""

import json
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
import safetensors.numpy
import tokenizers

from querysim.errors import ModelError
from querysim.neural.hub import GRAPHS, TOKENIZER, WEIGHTS, EncoderFiles
from querysim.score.vector_model import Texts, strings
from querysim.sketches.arrays import Floats, Ints, Mask
from querysim.sketches.reduction import unit
from querysim.sketches.threads import slices
from querysim.text.words import normalise

Step = Callable[[Any], Floats]

_MOST_TOKENS = 512
_TOKENS_AT_ONCE = 512
# From (texts, tokens, width) to (texts, width). A batch has no padding, so none needs a mask.
_POOLINGS: dict[str, Step] = {
    "cls": lambda states: states[:, 0],
    "max": lambda states: states.max(axis=1),
    "mean": lambda states: states.mean(axis=1),
    "mean_sqrt_len_tokens": lambda states: states.sum(axis=1) / states.shape[1] ** 0.5,
    "weightedmean": lambda states: np.average(states, 1, np.arange(states.shape[1]) + 1),
    "lasttoken": lambda states: states[:, -1],
}
# Older files have a flag for each pooling, in the same order.
_POOLING_FLAGS = (
    "cls_token max_tokens mean_tokens mean_sqrt_len_tokens weightedmean_tokens lasttoken"
)
_ACTIVATIONS: dict[str, Step] = {
    "Identity": lambda values: values,
    "ReLU": lambda values: np.maximum(values, 0),
    "Tanh": np.tanh,
}


class SentenceEncoder:
    """The encoder `name`: a folder, or a repository on the Hugging Face hub.

    It runs on `threads` threads, or on all cores if that is 0. With `download` off, a hub name
    must be in the local cache.
    """

    def __init__(self, name: str, threads: int = 0, download: bool = True) -> None:
        self.files = EncoderFiles(name, download)
        try:
            self._load(threads)
            self.width = self._run(np.array([self._tokens(["a"])[0] or [0]])).shape[1]
        except ModelError:
            raise
        except Exception as error:  # These libraries' errors share no narrower class.
            raise ModelError(f"cannot load the encoder {name}: {error}") from None

    def encode(self, queries: Texts) -> Floats:
        """A unit vector for each query, or zeros for one of which the encoder knows no token."""
        texts = [" ".join(normalise(text).split()) for text in strings(queries).to_pylist()]
        places = {text: at for at, text in enumerate(dict.fromkeys(texts))}
        # Texts of one length need no padding, so that no vector depends on the rest of its batch.
        tokens, by_length = self._tokens(list(places)), defaultdict(list)
        for at, ids in enumerate(tokens):
            by_length[len(ids)].append(at)
        by_length.pop(0, None)
        vectors = np.zeros((len(places), self.width), np.float32)
        for length, rows in by_length.items():
            for part in slices(len(rows), _TOKENS_AT_ONCE // length + 1):
                vectors[rows[part]] = self._run(np.array([tokens[at] for at in rows[part]]))
        return unit(vectors)[[places[text] for text in texts]]

    def can_read(self, texts: list[str]) -> Mask:
        """Whether each text has a token that the encoder knows."""
        found = self._tokenizer.encode_batch(list(texts), add_special_tokens=False)
        return np.array([bool(set(it.ids) - {self._unknown}) for it in found], np.bool_)

    def whole_words(self) -> list[str]:
        """The entries of the encoder's vocabulary that are words, in the vocabulary's order.

        Tokenizers list their entries by falling frequency, so the commonest words come first.
        """
        vocabulary = self._tokenizer.get_vocab()
        entries = sorted(vocabulary, key=vocabulary.__getitem__)
        # SentencePiece and byte-level tokenizers mark the start of a word, and WordPiece the rest.
        for mark in "▁Ġ":
            if 4 * len(marked := [it for it in entries if it.startswith(mark)]) > len(entries):
                entries = [self._tokenizer.decode([vocabulary[it]]).strip() for it in marked]
        return list(dict.fromkeys(normalise(it) for it in entries if it.isalnum()))

    def _tokens(self, texts: list[str]) -> list[list[int]]:
        asked = [self._prompt + text for text in texts]
        found = self._tokenizer.encode_batch(list(asked), add_special_tokens=not self._is_static)
        dropped = self._unknown if self._is_static else None
        return [[token for token in it.ids if token != dropped] for it in found]

    def _run(self, tokens: Ints) -> Floats:
        values: Any = tokens
        for step in self._steps:
            values = step(values)
        return np.asarray(values, np.float32)

    def _load(self, threads: int) -> None:
        files = self.files
        modules = [
            (it["type"].rpartition(".")[2], f"{it['path']}/".removeprefix("./").lstrip("/"))
            for it in files.settings("modules.json")
        ] or [("", ""), ("Pooling", "1_Pooling/")]
        (first, home), *later = modules
        config = files.settings("config.json")
        self._is_static = first == "StaticEmbedding" or config.get("model_type") == "model2vec"
        tokenizer = files.find(home + TOKENIZER, TOKENIZER)
        # model2vec's oldest folders say what they are only by having no transformer's settings.
        self._is_static |= "model_type" not in config and not files.find(*GRAPHS)
        weights = files.find(home + WEIGHTS) if self._is_static else files.find(*GRAPHS)
        if not tokenizer or not weights:
            raise ModelError(
                f"the encoder {files.name} needs {TOKENIZER}, and {' or '.join(GRAPHS)}. "
                "Name an ONNX export of it, or a static model in model2vec's format."
            )
        if first not in ("", "Transformer", "StaticEmbedding"):
            raise self._unsupported(f"a {first} module")

        loaded = tokenizers.Tokenizer.from_file(str(tokenizer))
        loaded.padding, loaded.truncation = None, tokenizers.Truncation(self._most_tokens(config))
        self._tokenizer = loaded.compile()
        general = files.settings("config_sentence_transformers.json")
        prompts = general.get("prompts") or {}
        self._prompt: str = prompts.get("query") or prompts.get(
            general.get("default_prompt_name"), ""
        )
        model = json.loads(tokenizer.read_bytes())["model"]
        unknown = model.get("unk_token")
        self._unknown = self._tokenizer.token_to_id(unknown) if unknown else model.get("unk_id")
        if self._is_static:
            self._steps = [_static_table(safetensors.numpy.load_file(weights))]
        else:
            self._steps = [_graph(str(weights), threads)]
        makers: dict[str, Callable[[str], Step]] = {
            "Pooling": self._pooling,
            "Dense": self._dense,
            "Normalize": lambda _: unit,
        }
        for kind, folder in later:
            if kind not in makers:
                raise self._unsupported(f"a {kind} module")
            self._steps.append(makers[kind](folder))

    def _most_tokens(self, config: dict[str, Any]) -> int:
        if own := self.files.settings("sentence_bert_config.json").get("max_seq_length"):
            return int(own)
        limits = (
            self.files.settings("tokenizer_config.json").get("model_max_length"),
            config.get("max_length" if self._is_static else "max_position_embeddings"),
        )
        return int(min(filter(None, limits), default=_MOST_TOKENS))

    def _pooling(self, folder: str) -> Step:
        config = self.files.settings(f"{folder}config.json")
        flags = zip(_POOLINGS, _POOLING_FLAGS.split(), strict=True)
        modes = config.get("pooling_mode") or [
            m for m, it in flags if config.get(f"pooling_mode_{it}")
        ]
        modes = [modes] if isinstance(modes, str) else modes or ["mean"]
        if unknown := set(modes) - set(_POOLINGS):
            raise self._unsupported(f"pooling by {unknown.pop()}")
        if self._prompt and not config.get("include_prompt", True):
            raise self._unsupported("a prompt that is left out of the pooling")
        # Some graphs pool by themselves.
        return lambda it: np.hstack([_POOLINGS[m](it) for m in modes]) if it.ndim == 3 else it

    def _dense(self, folder: str) -> Step:
        config = self.files.settings(f"{folder}config.json")
        activation = config.get("activation_function", "Tanh").rpartition(".")[2]
        if activation not in _ACTIVATIONS or config.get("use_residual"):
            raise self._unsupported(f"a Dense module with {activation} or a residual connection")
        if not (path := self.files.find(folder + WEIGHTS)):
            raise self._unsupported(f"a Dense module whose weights are not in {folder}{WEIGHTS}")
        tensors = safetensors.numpy.load_file(path)
        weight, bias = tensors["linear.weight"], tensors.get("linear.bias", 0)
        return lambda vectors: _ACTIVATIONS[activation](vectors @ weight.T + bias)

    def _unsupported(self, what: str) -> ModelError:
        return ModelError(
            f"the encoder {self.files.name} has {what}, which querysim cannot run. Choose another."
        )


def _graph(path: str, threads: int) -> Step:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    # An export by sentence-transformers has two outputs, of which the tokens' states come first.
    output, inputs = session.get_outputs()[0].name, [it.name for it in session.get_inputs()]

    def run(tokens: Ints) -> Floats:
        known = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
            "position_ids": np.indices(tokens.shape)[1],
        }
        return np.asarray(session.run([output], {name: known[name] for name in inputs})[0])

    return run


def _static_table(tensors: dict[str, Any]) -> Step:
    """The mean of the tokens' rows. Tokens may have weights, and may share rows by a mapping."""
    table = tensors["embeddings" if "embeddings" in tensors else "embedding.weight"]
    mapping, weights = tensors.get("mapping"), tensors.get("weights")

    def run(tokens: Ints) -> Floats:
        rows = table[tokens if mapping is None else mapping[tokens]].astype(np.float32)
        return np.asarray((rows if weights is None else rows * weights[tokens, None]).mean(axis=1))

    return run
