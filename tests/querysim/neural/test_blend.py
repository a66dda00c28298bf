import json

import numpy as np
import onnx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from onnx import TensorProto, helper, numpy_helper

import querysim
from querysim import pipelines
from querysim.errors import ModelError

# In this encoder a cat is a truck, and padding would show if it were not masked.
TOKENS = {"[PAD]": [9, 9], "[UNK]": [1, 1], "cat": [1, 0], "truck": [1, 0], "dog": [0, 1]}
LEFTS, RIGHTS = ["cat", "Cat", "cat dog", "?"], ["truck", "dog", "dog", "cat"]
COSINES = [1, 0, 0.5**0.5]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "lookup",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "tokens"])],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, ["texts", "tokens", 2])],
        [numpy_helper.from_array(np.array([*TOKENS.values()], np.float32), "table")],
    )
    versions = {"ir_version": 8, "opset_imports": [helper.make_opsetid("", 13)]}
    onnx.save(helper.make_model(graph, **versions), folder / "model.onnx")
    vocabulary = {token: at for at, token in enumerate(TOKENS)}
    tokenizer = {
        "version": "1.0",
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


@pytest.mark.parametrize("share", [0.5, 0.2])
def test_a_blend_mixes_the_two_cosines(model_path, encoder, share):
    model = querysim.load(model_path)
    blend, own = model.blend(encoder, share), np.array(model.score(LEFTS, RIGHTS)[:3])
    expected = (1 - share) * own + share * np.array(COSINES)
    assert blend.score(LEFTS, RIGHTS) == pytest.approx([*expected, None], abs=1e-6)
    products = np.vecdot(blend.encode(LEFTS), blend.encode(RIGHTS))
    assert products == pytest.approx([*expected, 0], abs=1e-6)
    assert blend.score([], []) == []


def test_the_commands_and_the_join_agree(model_path, encoder, run, tmp_path):
    expected = querysim.load(model_path).blend(encoder).score(LEFTS, RIGHTS)
    pq.write_table(pa.table({"left": LEFTS, "right": RIGHTS}), pairs := tmp_path / "pairs.parquet")
    run("score", model_path, pairs, "-o", "here.parquet", "--blend", encoder)
    pipelines.score(model_path, pairs, tmp_path / "beam.parquet", blend=str(encoder))
    for name in ("here.parquet", "beam.parquet"):
        assert pq.read_table(tmp_path / name)["similarity"].to_pylist() == pytest.approx(expected)
    printed = run("compare", model_path, "cat", "truck", "--blend", encoder).stdout
    assert printed == f"{expected[0]:.4f}\n"


def test_a_folder_that_is_no_encoder_gets_a_plain_message(model_path, tmp_path):
    with pytest.raises(ModelError, match=r"needs tokenizer\.json"):
        querysim.load(model_path).blend(tmp_path)
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("nonsense")
    with pytest.raises(ModelError, match="cannot load the encoder"):
        querysim.load(model_path).blend(tmp_path)
