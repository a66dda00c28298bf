"""What a model learns from the results of its queries, and what of that it keeps to itself."""

import random

import numpy as np
import pytest

import querysim
from querysim import pipelines
from querysim.store.blobs import Stored
from querysim.store.shards import Beside
from querysim.tables import ReadOptions
from tests.dumps import TOPICS, WORDS, make_rows, write_dump

SHELVES = {
    "range": "range burner oven convection cooktop broiler",
    "heater": "stove pellet wood chimney flue hearth",
    "drink": "milk chocolate carton beverage chilled litre",
    "sweet": "milk chocolate bar cocoa wrapper gram",
    **TOPICS,
}
KINDS = ["large", "small", "cheap", "quality", "modern", "classic", "organic", "deluxe"]
DOCUMENT = "kitten puppy vet collar leash zanzibar fur paws barking purring cats dogs"


def results(chance, query, shelf, count):
    words = SHELVES[shelf].split()
    return [(query, " ".join(chance.choices(words, k=7))) for _ in range(count)]


def shop_rows():
    chance = random.Random(0)
    rows = [row for shelf in SHELVES for row in results(chance, "", shelf, 60)]
    for kind in KINDS[:-1]:
        for query, shelf in (
            ("stove", "range"),
            ("chocolate milk", "drink"),
            ("milk chocolate", "sweet"),
        ):
            rows += results(chance, f"{kind} {query}", shelf, 3)
    rows += results(chance, "python collar", "cars", 8)
    rows += results(chance, "dog leash", "food", 1)
    rows += results(chance, "xylocarp", "food", 4)
    rows += results(chance, "zythum", "food", 4) * 3
    # One search that returned three products of one title.
    rows += results(chance, "quillon", "code", 3) + results(chance, "quillon", "code", 1) * 3
    return rows + [("", " ".join(DOCUMENT.split()[first : first + 9])) for first in (0, 1, 3)]


def build(folder, rows, settings=None, **more):
    pipelines.build(write_dump(folder / "d.parquet", rows), folder / "m", settings=settings, **more)
    return querysim.load(folder / "m")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return build(tmp_path_factory.mktemp("shop"), shop_rows())


@pytest.fixture(scope="module")
def unfitted(shop, tmp_path_factory):
    pipelines.derive(shop.path, path := tmp_path_factory.mktemp("plain") / "m", {"fit.queries": 0})
    return querysim.load(path)


def test_a_word_means_what_it_returned_in_queries_never_seen(shop, unfitted):
    pairs = ["deluxe stove"] * 2, ["convection range", "pellet hearth"]
    (near, far), (near_before, far_before) = shop.score(*pairs), unfitted.score(*pairs)
    assert near > far and near_before < far_before


def test_the_order_of_a_pair_counts(shop, unfitted):
    a, b = "deluxe milk chocolate", "deluxe chocolate milk"
    assert unfitted.similarity(a, b) == pytest.approx(1)
    assert shop.similarity(a, "cocoa bar") > shop.similarity(b, "cocoa bar") + 0.1
    assert shop.similarity(b, "chilled carton") > shop.similarity(a, "chilled carton") + 0.1


def test_a_query_is_remembered_in_step_with_its_evidence(shop):
    assert shop.similarity("python collar", "truck engine") > 0.7
    assert shop.similarity(" Python  COLLAR", "python collar") == pytest.approx(1)
    assert shop.similarity("dog leash", "kitten") > 0.7 > 0.3 > shop.similarity("dog leash", "soup")


def test_the_explanation_has_words_pairs_and_results_and_adds_up(shop):
    told = shop.explain("large milk chocolate", "cocoa milk chocolate")
    assert told.sources.keys() == {"word", "pair", "results"}
    assert sum(told.sources.values()) == pytest.approx(told.similarity, abs=1e-5)
    vectors = shop.encode(["large milk chocolate", "cocoa milk chocolate"])
    assert vectors[0] @ vectors[1] == pytest.approx(told.similarity, abs=1e-5)


def test_a_result_that_many_chose_counts_for_more(tmp_path):
    chance = random.Random(1)
    rows = [(*row, 1) for row in make_rows(300)]
    for query, chosen, shown in ("best gear", "cars", "pets"), ("top gear", "pets", "cars"):
        rows += [(*row, 40) for row in results(chance, query, chosen, 3)]
        rows += [(*row, 1) for row in results(chance, query, shown, 3)]
    model = build(tmp_path, rows, options=ReadOptions(columns={"weight": "clicks"}))
    scores = np.reshape(
        model.score(["best gear"] * 2 + ["top gear"] * 2, ["truck", "puppy"] * 2), (2, 2)
    )
    assert scores[0, 0] > scores[0, 1] + 0.3 and scores[1, 1] > scores[1, 0] + 0.3


def test_titles_are_left_out_of_the_fit(tmp_path):
    rows = [(query.title(), text) for query, text in make_rows(200) if len(text) > 40]
    model = build(tmp_path, rows)
    fit = Beside(Stored(model.path, model.manifest.vectors)).fit()
    assert len(fit.features.keys) == len(fit.remembered.keys) == 0


def test_settings_bound_the_fit(shop, tmp_path):
    pipelines.derive(shop.path, tmp_path / "m", {"fit.features": 5, "fit.remembered": 3})
    model = querysim.load(tmp_path / "m")
    fit = Beside(Stored(model.path, model.manifest.vectors)).fit()
    assert (len(fit.features.keys), len(fit.remembered.keys)) == (5, 3)


def test_a_serving_copy_holds_nothing_that_rests_on_one_search(shop, tmp_path):
    left_out = querysim.export_serving(shop.path, tmp_path / "serving")
    served = querysim.load(tmp_path / "serving")
    assert left_out["words"] == 2 and left_out["remembered queries"] > 20
    for word, topic in ("xylocarp", "soup"), ("quillon", "java"), ("python collar", "truck"):
        assert shop.similarity(word, topic) > 0.6 > 0.3 > served.similarity(word, topic)
        assert served.similarity(word, topic) == shop.public().similarity(word, topic)
    assert served.similarity("zythum", "soup") > 0.6
    fit = Beside(Stored(served.path, served.manifest.vectors)).fit()
    assert len(fit.remembered.keys) == 1
    assert served.similarity("deluxe stove", "range") == shop.similarity("deluxe stove", "range")


def test_overlapping_snippets_of_one_document_do_not_publish_its_words(shop):
    assert "zanzibar" not in shop.words()["word"].to_pylist()
    assert shop.explain("zanzibar", "vet").left[0].status == "unknown"


def test_an_older_model_exports_no_phone_number_and_no_word_of_one_query(tmp_path):
    older = {"text.rule": "prose", "text.drop_private": False, "context.log": False}
    older |= {
        "context.repeats": 0,
        "context.surroundings": False,
        "vectors.spell_in_context": False,
    }
    rows = make_rows(200) + [("xylocarp", f"call 2025550177 for {it}") for it in WORDS[:4]]
    model = build(tmp_path, rows, older)
    assert "2025550177" in model.words()["word"].to_pylist()
    assert model.explain("xylocarp", "cat").left[0].status == "known"
    querysim.export(model, tmp_path / "words.txt", "word2vec")
    querysim.export_serving(model.path, tmp_path / "serving")
    for file in [tmp_path / "words.txt", *(tmp_path / "serving").rglob("*.arrow")]:
        assert b"2025550177" not in file.read_bytes()
    told = querysim.load(tmp_path / "serving").explain("xylocarp 2025550177", "cat")
    assert "known" not in [it.status for it in told.left]
