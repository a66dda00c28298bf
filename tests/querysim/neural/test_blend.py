import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import querysim
from querysim import pipelines
from querysim.errors import ModelError
from tests.tiny_encoders import write_onnx

# In this encoder a cat is a truck.
TOKENS = {"[PAD]": [9, 9], "[UNK]": [1, 1], "cat": [1, 0], "truck": [1, 0], "dog": [0, 1]}
LEFTS, RIGHTS = ["cat", "Cat", "cat dog", "?"], ["truck", "dog", "dog", "cat"]
COSINES = [1, 0, 0.5**0.5]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return write_onnx(tmp_path_factory.mktemp("encoder"), TOKENS)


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


def test_a_blend_clusters_and_finds_neighbours(model_path, encoder):
    blend, log = querysim.load(model_path).blend(encoder, 1), ["cat", "dog", "truck"]
    found = querysim.Neighbours(blend, log).related("cat", 1)
    assert found == [("truck", pytest.approx(1))]
    cat, dog, truck = querysim.cluster(blend, log, threshold=0.9).numbers
    assert cat == truck != dog
