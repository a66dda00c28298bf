"""Encoders of a few words, in the formats that real ones come in."""

import json

import numpy as np
import onnx
import safetensors.numpy
from onnx import TensorProto, helper, numpy_helper


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def write_tokenizer(folder, tokens):
    vocabulary = {token: at for at, token in enumerate(tokens)}
    model = {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"}
    tokenizer = {"version": "1.0", "pre_tokenizer": {"type": "Whitespace"}, "model": model}
    write_json(folder / "tokenizer.json", tokenizer)


def write_onnx(folder, tokens):
    """A "transformer" whose state for each token is that token's vector in `tokens`."""
    table = np.array([*tokens.values()], np.float32)
    shape = ["texts", "tokens", table.shape[1]]
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "lookup",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, shape[:2])],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, shape)],
        [numpy_helper.from_array(table, "table")],
    )
    write_tokenizer(folder, tokens)
    versions = {"ir_version": 8, "opset_imports": [helper.make_opsetid("", 13)]}
    onnx.save(helper.make_model(graph, **versions), folder / "model.onnx")
    return folder


def write_static(folder, tokens, **more):
    """A model in model2vec's format. `more` are further tensors: weights, or a mapping."""
    write_tokenizer(folder, tokens)
    write_json(folder / "config.json", {"model_type": "model2vec", "normalize": True})
    tensors = {"embeddings": np.array([*tokens.values()], np.float32), **more}
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    return folder
