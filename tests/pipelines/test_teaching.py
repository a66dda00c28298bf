import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import querysim
from querysim import pipelines
from querysim.errors import InputError, ModelError, SettingsError
from tests.dumps import TOPICS, make_pairs, make_rows, write_dump
from tests.tiny_encoders import write_onnx, write_static

# No dump holds these. The first two are common words, and "bread" is one slip from the second.
OUTSIDE = {"pets": "hamster", "cars": "tread", "food": "zqrare", "code": "diner"}
SETTINGS = {"teacher.words": 60_000, "vectors.dimensions": 64}
LOG = ["cat collar", "dog leash", "truck wheel", "diesel engine", "zqrare soup", "cheese recipe"]


def make_tokens(seed=0, width=48):
    """Each word lies near the centre of its topic."""
    chance, tokens = np.random.default_rng(seed), {"[UNK]": np.ones(width)}
    for topic, words in TOPICS.items():
        centre = chance.normal(size=width)
        for word in f"{words} {OUTSIDE[topic]}".split():
            tokens[word] = centre + 0.5 * chance.normal(size=width)
    return tokens


def write_log(path, queries):
    path.write_text("query\n" + "\n".join(queries) + "\n")
    return path


def encodings(path):
    return querysim.load(path).encode([*make_pairs(60)[0], *LOG, "hamster", "cat collar kitten"])


def stored_bytes(path):
    return b"".join(file.read_bytes() for file in path.rglob("*") if file.is_file())


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    return write_onnx(tmp_path_factory.mktemp("teacher"), make_tokens())


@pytest.fixture(scope="module")
def taught(dump, teacher, tmp_path_factory):
    path = tmp_path_factory.mktemp("taught") / "model"
    pipelines.build(dump, path, settings=SETTINGS, teacher=teacher)
    return path


def test_a_common_word_that_the_dump_lacks_gets_the_teachers_meaning(taught, model_path):
    model, plain = querysim.load(taught), querysim.load(model_path)
    assert model.similarity("hamster", "dog") > 0.3 + model.similarity("hamster", "truck")
    assert abs(plain.similarity("hamster", "dog")) < 0.2
    assert model.explain("tread", "car").left[0].status == "known"
    assert model.similarity("tread", "car") > 0.3 + model.similarity("tread", "bread")
    assert plain.rewrite("diner").corrected == "dinner"
    assert model.rewrite("diner").corrected == "diner"
    assert model.explain("diner", "car").left[0].status == "known"
    assert model.words()["word"].to_pylist() == plain.words()["word"].to_pylist()


def test_where_the_dump_has_evidence_it_wins(dump, tmp_path):
    tokens = make_tokens()
    wrong = write_static(tmp_path / "wrong", tokens | {"kitten": tokens["truck"]})
    pipelines.build(dump, tmp_path / "model", settings=SETTINGS, teacher=wrong)
    model = querysim.load(tmp_path / "model")
    assert model.similarity("kitten", "puppy") > model.similarity("kitten", "garage")


# The second teacher is wider than the model, and is narrowed to fit.
@pytest.mark.parametrize("width", [48, 100])
def test_a_bare_log_is_enough_and_the_model_needs_no_encoder(run, tmp_path, width):
    folder = write_static(tmp_path / "teacher", make_tokens(width=width))
    log = write_log(tmp_path / "log.csv", [*LOG, "cat fur", "cat vet"])
    flags = "--teacher", "teacher", "--set", "vectors.dimensions=64"
    assert "Taught by" in run("build", "--log", log, "-o", "model", *flags).stderr
    shutil.rmtree(folder)
    model = querysim.load(tmp_path / "model")
    assert [it for it, _ in model.related("puppy", 2, LOG)] in (LOG[:2], LOG[1::-1])
    assert model.similarity("zqrare", "butter") > 0.1 + model.similarity("zqrare", "java")
    assert model.words()["word"].to_pylist() == ["cat"]


def test_an_update_encodes_only_new_text_and_forget_removes_it(dump, teacher, taught, tmp_path):
    model, whole = shutil.copytree(taught, tmp_path / "model"), tmp_path / "whole"
    known = make_rows(400)[0][0]
    log = write_log(tmp_path / "log.csv", [known, "cat collar kitten", "zqrare oven flour"])
    assert pipelines.update(model, log=log, settle=0).counters["texts_encoded"] == 2
    pipelines.build(dump, whole, settings=SETTINGS, log=log, teacher=teacher)
    assert np.array_equal(encodings(model), encodings(whole))
    assert not np.allclose(encodings(model), encodings(taught), atol=0.01)
    assert b"zqrare oven" in b"".join(it.read_bytes() for it in model.glob("vectors/*/*"))

    assert pipelines.forget(model, log).counters["texts_encoded"] == 0
    assert np.array_equal(encodings(model), encodings(taught))
    assert b"zqrare" not in stored_bytes(model)


def test_derive_adds_and_drops_a_teacher_and_merge_keeps_it(dump, teacher, taught, tmp_path):
    plain, added, merged = (tmp_path / name for name in ("plain", "added", "merged"))
    hint = pipelines.build(dump, plain, settings=SETTINGS).notes
    assert "--teacher" in "".join(hint)
    pipelines.derive(plain, added, {"run.shards": 4}, teacher=teacher)
    assert encodings(added) == pytest.approx(encodings(taught), abs=2e-3)
    assert pipelines.merge([plain, taught], merged).counters["texts_encoded"] == 0
    assert querysim.describe(merged)["teacher"] == str(teacher)
    pipelines.derive(added, added, teacher="none", overwrite=True)
    assert encodings(added) == pytest.approx(encodings(plain), abs=2e-3)
    assert querysim.describe(added)["teacher"] is None


def test_keep_basis_keeps_the_teachers_words_in_place(taught, tmp_path):
    model = shutil.copytree(taught, tmp_path / "model")
    more = write_dump(tmp_path / "more.parquet", make_rows(100, seed=1))
    pipelines.update(model, more, keep_basis=True, settle=0)
    before, after = (querysim.load(it).encode(["hamster", "tread"]) for it in (taught, model))
    assert after == pytest.approx(before, abs=1e-3)


def test_the_serving_copy_and_the_join_need_nothing_private(teacher, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("query,searches\ncat collar,9\ndog collar,9\ntruck wheel,4\nzqrare soup,1\n")
    model, copy = tmp_path / "model", tmp_path / "copy"
    pipelines.build([], model, settings=SETTINGS, log=log, teacher=teacher)
    left_out = querysim.export_serving(model, copy)
    assert (left_out["features"], left_out["remembered queries"]) == (2, 1)
    assert b"zqrare" not in stored_bytes(copy)
    assert str(teacher.parent) not in json.dumps(querysim.describe(copy))
    whole, served = querysim.load(model), querysim.load(copy)
    assert "results" in whole.explain("zqrare soup", "cat").sources
    assert "results" not in served.explain("zqrare soup", "cat").sources

    lefts, rights = ["cat collar", "hamster", "truck"], ["dog collar", "dog", "puppy collar"]
    pq.write_table(pa.table({"left": lefts, "right": rights}), tmp_path / "pairs.parquet")
    pipelines.score(copy, tmp_path / "pairs.parquet", tmp_path / "scores.parquet")
    joined = pq.read_table(tmp_path / "scores.parquet")["similarity"].to_pylist()
    assert joined == pytest.approx(whole.score(lefts, rights), abs=1e-6)


def test_a_missing_changed_or_unsuitable_teacher_fails_before_any_work(dump, tmp_path):
    def progress(doing, _):
        pytest.fail(f"started {doing}")

    folder, model = write_static(tmp_path / "teacher", make_tokens()), tmp_path / "model"
    log = write_log(tmp_path / "log.csv", LOG)
    pipelines.build([], model, settings=SETTINGS, log=log, teacher=folder)
    assert querysim.load(model).word_vectors().shape == (0, 64)
    with pytest.raises(SettingsError, match="a teacher needs dense"):
        pipelines.build(dump, tmp_path / "other", "thesis", teacher=folder, progress=progress)
    with pytest.raises(SettingsError, match="nothing to teach"):
        nothing = {"teacher.words": 0, "teacher.queries": 0}
        pipelines.derive(model, tmp_path / "other", nothing)
    write_static(folder, make_tokens(seed=1))
    with pytest.raises(ModelError, match="have changed"):
        pipelines.update(model, dump, progress=progress)
    (folder / "model.safetensors").unlink()
    with pytest.raises(ModelError, match="teacher is missing"):
        pipelines.forget(model, log, progress=progress)
    with pytest.raises(InputError, match="--teacher"):
        pipelines.derive(model, tmp_path / "other", teacher="none")


def test_without_a_teacher_a_log_informs_weights_and_corrections(dump, model_path, tmp_path):
    def reading(path, query):
        return querysim.load(path).explain(query, "dog").left[0]

    # "baking" and "barking" are each one slip from "baeking".
    for meant, other in ("baking", "barking"), ("barking", "baking"):
        log = write_log(tmp_path / f"{meant}.csv", [f"{meant} {number}" for number in range(900)])
        pipelines.build(dump, model := tmp_path / meant, log=log)
        assert reading(model, meant).weight < reading(model_path, meant).weight
        assert reading(model, other).weight > reading(model_path, other).weight
        assert reading(model, "baeking").read_as == (meant,)
