import numpy as np
import pytest
import safetensors.numpy

from querysim.errors import ModelError
from querysim.neural.pretrained import SentenceEncoder
from tests.tiny_encoders import write_json, write_onnx, write_static

TOKENS = {"[PAD]": [9, 9], "[UNK]": [1, 1], "cat": [3, 0], "dog": [0, 1], "ask": [0, 7]}


def encodes(folder, text, expected):
    # A longer text beside it would show any padding.
    found = SentenceEncoder(str(folder)).encode([text, "cat " * 9])[0]
    return found == pytest.approx(np.array(expected) / np.linalg.norm(expected), abs=1e-6)


def list_modules(folder, *kinds):
    paths = ["", *(f"{at}_{kind}" for at, kind in enumerate(kinds[1:], 1))]
    modules = zip(paths, kinds, strict=True)
    listed = [{"path": path, "type": f"sentence_transformers.models.{it}"} for path, it in modules]
    write_json(folder / "modules.json", listed)


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({}, [3, 2]),
        ({"pooling_mode": "cls"}, [1, 0]),
        ({"pooling_mode": "lasttoken", "pooling_mode_cls_token": True}, [0, 1]),
        ({"pooling_mode": "weightedmean"}, [3, 5]),
        ({"pooling_mode": ["max", "mean"]}, [3, 1, 1, 2 / 3]),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, [1, 0]),
        ({"pooling_mode_max_tokens": True}, [3, 1]),
    ],
)
def test_pooling_is_as_configured(tmp_path, config, expected):
    write_json(write_onnx(tmp_path, TOKENS) / "1_Pooling/config.json", config)
    assert encodes(tmp_path, "Cat dog dog", expected)


def test_the_prompt_and_the_length_limit_are_followed(tmp_path):
    prompts = {"prompts": {"query": "ask ", "document": "dog "}}
    write_json(write_onnx(tmp_path, TOKENS) / "config_sentence_transformers.json", prompts)
    write_json(tmp_path / "sentence_bert_config.json", {"max_seq_length": 2})
    assert encodes(tmp_path, "cat dog dog", [3, 7])
    write_json(tmp_path / "1_Pooling/config.json", {"include_prompt": False})
    with pytest.raises(ModelError, match="prompt that is left out"):
        SentenceEncoder(str(tmp_path))


def test_a_dense_module_is_applied_and_an_unknown_one_refused(tmp_path):
    list_modules(write_onnx(tmp_path, TOKENS), "Transformer", "Pooling", "Dense", "Normalize")
    with pytest.raises(ModelError, match="Dense module whose weights"):
        SentenceEncoder(str(tmp_path))
    weight, bias = np.array([[0, 1], [1, 0], [-1, 0]], "f4"), np.array([1, 0, 0], "f4")
    write_json(tmp_path / "2_Dense/config.json", {"activation_function": "torch.nn.Tanh"})
    tensors = {"linear.weight": weight, "linear.bias": bias}
    safetensors.numpy.save_file(tensors, tmp_path / "2_Dense/model.safetensors")
    assert encodes(tmp_path, "cat", np.tanh([1, 3, -3]))
    list_modules(tmp_path, "Transformer", "Pooling", "LSTM")
    with pytest.raises(ModelError, match="LSTM module"):
        SentenceEncoder(str(tmp_path))


def test_a_static_model_averages_its_known_tokens(tmp_path):
    assert encodes(write_static(tmp_path, TOKENS), "cat zzz dog", [3, 1])
    assert not SentenceEncoder(str(tmp_path)).encode(["zzz", ""]).any()
    weights, mapping = np.array([1, 1, 2, 1, 1], "f4"), np.array([0, 1, 2, 4, 4])
    assert encodes(
        write_static(tmp_path, TOKENS, weights=weights, mapping=mapping), "cat dog", [6, 7]
    )


def test_the_checksum_covers_what_changes_a_vector_and_nothing_else(tmp_path):
    def checksum():
        return SentenceEncoder(str(tmp_path)).files.checksum()

    write_onnx(tmp_path, TOKENS)
    first = checksum()
    (tmp_path / "README.md").write_text("A note.")
    assert checksum() == first
    write_json(tmp_path / "1_Pooling/config.json", {"pooling_mode": "cls"})
    second = checksum()
    write_onnx(tmp_path, TOKENS | {"cat": [1, 2]})
    assert len({first, second, checksum()}) == 3
