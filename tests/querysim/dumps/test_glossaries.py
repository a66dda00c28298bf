import shutil
import sys
from types import SimpleNamespace

import pytest

import querysim
from querysim import pipelines
from querysim.errors import SettingsError
from querysim.tables import ReadOptions
from tests.dumps import make_rows, total_counts, write_dump

GLOSSARY = """term,definition
Zorbex,a diesel engine for trucks
python,"a kitten or puppy with fur, paws and a collar"
Quill Gateway,the compiler and its parser
python oven,bread and cheese soup
"""


@pytest.fixture
def glossary(tmp_path):
    (path := tmp_path / "terms.csv").write_text(GLOSSARY)
    return path


def test_definitions_teach_new_terms_and_move_known_ones(dump, model_path, glossary, run, tmp_path):
    assert "Read 4 definitions" in run("build", dump, "-o", "m", "--glossary", glossary).stderr
    plain, model = querysim.load(model_path), querysim.load(tmp_path / "m")
    assert model.similarity("zorbex", "garage") > plain.similarity("zorbex", "garage") + 0.4
    assert model.similarity("quill", "debugger") > plain.similarity("quill", "debugger") + 0.4
    assert model.similarity("python", "dog") > plain.similarity("python", "dog") + 0.2
    # A term's own definition outweighs that of a phrase with it.
    assert model.similarity("python", "flour") < plain.similarity("python", "flour") + 0.1
    # The fit is solved for all words at once, so the others move by a trace.
    assert model.similarity("cat", "truck") == pytest.approx(
        plain.similarity("cat", "truck"), abs=1e-3
    )
    assert model.manifest.snippets == plain.manifest.snippets
    assert "zorbex" in model.words()["word"].to_pylist()


def test_a_glossary_is_added_and_forgotten_exactly_but_never_ages(
    dump, model_path, glossary, tmp_path
):
    model, more = tmp_path / "model", write_dump(tmp_path / "more.parquet", make_rows(100, seed=1))
    shutil.copytree(model_path, model)
    pipelines.update(model, glossary=glossary, date="2001-01-01")
    assert not pipelines.update(model, glossary=glossary).changed
    pipelines.update(model, more, settle=0)
    assert not pipelines.forget(model, older_than="30d").changed
    assert pipelines.forget(model, keep=1).removed == [str(dump)]
    # Column options are about the dump, not the glossary.
    options = ReadOptions(columns={"snippet": "snippet"})
    pipelines.build(more, tmp_path / "rebuilt", glossary=glossary, options=options)
    assert total_counts(model) == total_counts(tmp_path / "rebuilt")
    pipelines.forget(model, "terms.csv")
    assert not any(word == "zorbex" for _, word in total_counts(model))


def test_wordnet_is_read_through_nltk(dump, tmp_path, monkeypatch):
    sense = SimpleNamespace(
        lemma_names=lambda: ["lorry", "motor_van"],
        definition=lambda: "a truck",
        examples=lambda: ["its diesel engine"],
    )
    reader = SimpleNamespace(all_synsets=lambda: [sense])
    monkeypatch.setitem(sys.modules, "nltk.corpus", SimpleNamespace(wordnet=reader))
    pipelines.build(dump, model := tmp_path / "model", glossary="wordnet")
    assert querysim.load(model).similarity("lorry", "garage") > 0.4
    assert not pipelines.update(model, glossary="wordnet").changed
    assert pipelines.forget(model, "wordnet").removed == ["wordnet"]


def test_sparse_vectors_refuse_a_glossary(dump, glossary, tmp_path):
    with pytest.raises(SettingsError, match="needs dense vectors"):
        pipelines.build(dump, tmp_path / "model", "thesis", glossary=glossary)
