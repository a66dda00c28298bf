"""The default preset, on queries as people type them."""

import random
import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import querysim
from querysim import pipelines
from tests.dumps import TOPICS, make_pairs, make_rows, write_dump

# Words within a topic keep exactly the same company, which is the hard case for telling them apart.
MORE_TOPICS = (
    "marketing advertising brand campaign slogan audience",
    "market markets stall vendor square produce farmers",
    "animation cartoon studio frames drawing film",
    "animal animals wildlife species habitat forest",
    "iphone 14 15 screen battery camera",
    "hepatitis a b liver virus vaccine",
    "c c++ c# json parser compiler pointer",
    "restaurant café menu waiter table o'clock",
)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    chance, folder = random.Random(0), tmp_path_factory.mktemp("real")
    rows = make_rows(600)
    for topic in MORE_TOPICS * 150:
        rows.append((None, " ".join(chance.choices(topic.split(), k=8))))
    # No snippet holds these two.
    for slang, topic in [("doggo", "pets"), ("whip", "cars")] * 20:
        words = chance.choices(TOPICS[topic].split(), k=8)
        rows.append((f"{slang} {words[0]}", " ".join(words)))
    pipelines.build(write_dump(folder / "dump.parquet", rows), folder / "model")
    return querysim.load(folder / "model")


@pytest.mark.parametrize(
    "query",
    ["cat", "zzyzx", "XJ-900/b", "the who", "to be or not to be", "a", "7", "猫", "x" * 500],
)
def test_a_query_matches_itself_and_not_another(model, query):
    assert model.similarity(query, query) == model.score([query], [query])[0] == 1
    assert model.similarity(query, "butter") < 0.4


@given(st.text(), st.characters(categories=["Lu", "Ll", "Nd"]), st.text())
def test_any_query_with_a_letter_or_digit_has_a_score(model, before, letter, after):
    query = before + letter + after
    assert model.score([query], [query]) == [1]
    assert model.similarity(query, "dog") == pytest.approx(
        model.score([query], ["dog"])[0], abs=1e-5
    )


@pytest.mark.parametrize("query", ["", "  ", "?!", "...", None])
def test_a_query_without_one_has_none(model, query):
    assert model.similarity(query, "cat") is None
    assert model.score([query], ["cat"]) == [None]
    assert not model.encode([query]).any()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("jsonparser", "json parser"),
        ("dogcollarleash", "dog collar leash"),
        ("iphone14", "iphone 14"),
        ("restaraunt", "restaurant"),
        ("resturant", "restaurant"),
        ("enigne", "engine"),
        ("kittten", "kitten"),
        ("batteri", "battery"),
        ("yamlparser", "yaml parser"),
    ],
)
def test_typos_and_joined_words_land_near_what_was_meant(model, typed, meant):
    assert model.similarity(typed, meant) > 0.8
    assert model.similarity(typed, "butter") < 0.4


@pytest.mark.parametrize(("unknown", "known"), [("soap", "soup"), ("track", "truck")])
def test_a_short_unknown_word_is_not_taken_for_its_neighbour(model, unknown, known):
    assert model.similarity(unknown, known) < 0.4


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("c++", "c#"),
        ("c++", "c"),
        ("c#", "c"),
        ("iphone 14", "iphone 15"),
        ("iphone14", "iphone15"),
        ("sku12345", "sku12346"),
        ("hepatitis a", "hepatitis b"),
        ("marketing", "market"),
        ("animation", "animal"),
    ],
)
def test_these_differ(model, left, right):
    assert model.similarity(left, right) < 0.9


def test_a_shared_stem_counts_for_less_than_a_plural(model):
    plurals = model.score(
        ["market", "animal", "dog", "puppy"], ["markets", "animals", "dogs", "puppies"]
    )
    assert min(plurals) > 0.9
    assert max(model.score(["marketing", "animation"], ["market", "animal"])) < 0.5


@pytest.mark.parametrize(
    "variant",
    [
        "CAFÉ O'CLOCK 14",
        unicodedata.normalize("NFD", "café o'clock 14"),
        "ｃａｆé ｏ＇ｃｌｏｃｋ １４",
        "café o’clock 14",
        " café\u00a0o'clock\u3000\t14\u200b",
        "14, café: o'clock!",
    ],
)
def test_how_it_is_written_makes_no_difference(model, variant):
    assert model.similarity(variant, "café o'clock 14") == 1
    assert model.score([variant], ["café o'clock 14"]) == [1]


def test_a_word_of_queries_only_learns_from_their_snippets_but_is_never_listed(model):
    assert model.similarity("doggo", "puppy") > model.similarity("doggo", "truck") + 0.4
    assert model.similarity("whip", "truck") > model.similarity("whip", "puppy") + 0.4
    assert not {"doggo", "whip"} & set(model.words()["word"].to_pylist())


def test_a_rare_form_of_a_common_stem_is_not_published(tmp_path):
    rows = [*make_rows(100), ("", "the buttered oven"), ("secretname", "bread and soup")]
    pipelines.build(write_dump(tmp_path / "dump.parquet", rows), tmp_path / "model")
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("model/vectors/*/*"))
    assert b"butter" in stored
    assert b"buttered" not in stored and b"secretname" not in stored
    assert querysim.load(tmp_path / "model").similarity("buttered", "butter") > 0.9


def test_every_way_of_scoring_agrees(model):
    lefts, rights = make_pairs(500)
    lefts[:3] = "enigne dogcollar", "the", "doggo puppies"
    scores = model.score(lefts, rights)
    assert list(map(model.similarity, lefts, rights)) == pytest.approx(scores, abs=1e-5)
    assert np.vecdot(model.encode(lefts), model.encode(rights)) == pytest.approx(scores, abs=1e-5)
    assert model.score(lefts[:7], rights[:7]) == scores[:7]
    assert model.score(pa.array(lefts)[9:], pa.array(rights)[9:]) == scores[9:]
    assert (model.encode(pa.array(lefts)[9:]) == model.encode(lefts[9:])).all()
    assert model.encode(lefts[:1]) == pytest.approx(model.encode(lefts)[:1], abs=1e-6)


def test_word_vectors_are_those_of_the_listed_words(model):
    encoded = model.encode(model.words()["word"])
    assert model.word_vectors() == pytest.approx(encoded, abs=1e-3)


def test_coverage_is_the_share_of_words_that_were_learnt(model):
    table = model.score_table(["the cat", "zzyzx", "cat zzyzx"], ["dog", "qwfp", "dog truck"])
    assert table["coverage"].to_pylist() == [1, 0, 0.75]


def test_a_serving_copy_corrects_typos_too(model, tmp_path):
    querysim.export_serving(model.path, tmp_path / "serving")
    served = querysim.load(tmp_path / "serving")
    assert served.similarity("enigne", "doggo") == model.public().similarity("enigne", "doggo")


def test_explanation_reads_each_word_and_adds_up(model):
    told = model.explain("The enigne jsonparser", "puppies zzyzx truck")
    assert [(it.word, it.status, it.read_as) for it in told.left + told.right] == [
        ("the", "stop word", ("the",)),
        ("enigne", "corrected", ("engine",)),
        ("jsonparser", "split", ("json", "parser")),
        ("puppies", "borrowed", ("puppies",)),
        ("zzyzx", "unknown", ("zzyzx",)),
        ("truck", "known", ("truck",)),
    ]
    assert len(told.pairs) == 9
    assert (told.pairs[0].left, told.pairs[0].right) == ("enigne", "truck")
    assert told.pairs[0].similarity > 0.8
    assert sum(it.contribution for it in told.pairs) == pytest.approx(told.similarity, abs=1e-5)


def test_explanation_of_a_sparse_model(dump, tmp_path):
    pipelines.build(dump, tmp_path / "model", "thesis")
    model = querysim.load(tmp_path / "model")
    told = model.explain("the cats zzyzx", "dog truck")
    assert [it.weight for it in told.left] == [0, 1, 0]
    assert sum(it.contribution for it in told.pairs) == pytest.approx(told.similarity, abs=1e-5)
    assert model.explain("zzyzx", "").pairs == []


def test_compare_explains(model, run):
    lines = run("compare", model.path, "enigne", "truck", "--explain").stdout.splitlines()
    assert lines[0] == f"{model.similarity('enigne', 'truck'):.4f}"
    assert lines[3].split()[:4] == ["left", "enigne", "corrected", "engine"]
    assert lines[-1].split() == ["enigne", "truck", lines[0], lines[0]]


def test_a_pair_scores_the_same_anywhere_in_a_long_list(model):
    lefts, rights = make_pairs(97)
    lefts[0] = rights[-1] = ""
    few, many = (model.score_table(lefts * times, rights * times) for times in (1, 700))
    for name in ("similarity", "coverage"):
        np.testing.assert_allclose(many[name], np.tile(few[name], 700), atol=1e-6)


@pytest.mark.parametrize(
    ("language", "space", "topics", "inflected"),
    [
        (
            "german",
            " ",
            ("hund katze pfote fell leine", "wagen motor reifen bremse tank"),
            "Katzen",
        ),
        ("russian", " ", ("собака кошка лапа шерсть", "машина мотор колесо тормоз"), "кошками"),
        ("hindi", " ", ("कुत्ता बिल्ली पंजा पूँछ", "गाड़ी इंजन पहिया सड़क"), "बिल्ली"),
        ("english", "", ("小狗 猫咪 爪子 尾巴", "汽车 引擎 轮胎 刹车"), "猫咪"),
        ("english", "", ("いぬ ねこ しっぽ ペット", "くるま エンジン タイヤ 道路"), "ねこ"),
        ("english", "", ("สุนัข แมว อุ้งเท้า หาง", "รถยนต์ ล้อ เบรก ถนน"), "แมว"),
    ],
    ids=["german", "russian", "hindi", "chinese", "japanese", "thai"],
)
def test_other_languages(tmp_path, language, space, topics, inflected):
    chance = random.Random(0)
    rows = [("", space.join(chance.choices(topic.split(), k=6))) for topic in topics * 100]
    dump = write_dump(tmp_path / "dump.parquet", rows)
    pipelines.build(dump, tmp_path / "model", settings={"text.language": language})
    near, far = querysim.load(tmp_path / "model").score(
        [inflected] * 2, [topic.split()[0] for topic in topics]
    )
    assert near > far + 0.2
