"""What the search rule does to scores, in a model that has no log to learn it from."""

import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import querysim
from querysim import pipelines
from tests.dumps import total_counts, write_dump

TOPICS = (
    "dress sleeves sleeve scarf wool red cotton",
    "printer working toner paper scanner",
    "flights paris rome visa airport passport",
    "pipe copper inch 1/2 1-1/2 showerhead faucet",
    "shower head towel mirror soap",
    "wifi router 16 32 gb memory",
    "jobs salary opener order status",
    "café Straße Straße Straße STRASSE οδός crème",
    "kit kat chocolate wafer candy",
    "android phone version release update",
)
WORDS = " ".join(TOPICS).split()
SECRETS = "jane.doe@example.com", "(202) 555-0177", "4111 1111 1111 1111", "8675309123"


def build(folder, topics, more=(), **settings):
    chance = random.Random(0)
    rows = [(None, " , ".join(chance.sample(it.split(), 5))) for it in topics * 40]
    dump = write_dump(folder / "dump.parquet", [("", text) for _, text in rows] + list(more))
    pipelines.build(dump, folder / "model", settings=settings)
    return querysim.load(folder / "model")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    leaks = [
        (f"{word} {secret}", f"{word} {secret} {other} paper")
        for secret in SECRETS
        for word, other in zip(TOPICS[1].split(), TOPICS[6].split(), strict=True)
    ]
    rare = [("", f"{word} kitkat android {word}") for word in TOPICS[-1].split()]
    return build(tmp_path_factory.mktemp("reading"), TOPICS, leaks + rare)


@pytest.mark.parametrize(
    ("left", "right", "least", "most"),
    [
        ("16gb", "16 gb", 1, 1),
        ("16 gb", "32 gb", 0.4, 0.95),
        ("1½ inch pipe", "1 1/2 in. pipe", 1, 1),
        ("1/2 in. copper pipe", "1-1/2 in. copper pipe", 0.5, 0.98),
        ("kit kat", "kitkat", 1, 1),
        ("shower-head", "showerhead", 1, 1),
        ("copperpipe", "copper pipe", 0.9, 1),
        ("dress with sleeves", "dress without sleeves", 0.2, 0.8),
        ("dress no sleeve", "dress without sleeves", 0.9, 1),
        ("printer not working", "printer working", 0.2, 0.8),
        ("flights paris to rome", "flights rome to paris", 0.7, 0.97),
        ("flights paris to rome", "flights to rome from paris", 0.98, 1),
        ("red wool scarf", "wool scarf red", 0.98, 1),
        ("US visa", "visa", 0.3, 0.9),
        ("IT jobs", "jobs", 0.3, 0.9),
        ("can opener", "opener", 0.3, 0.9),
        ("the printer", "printer", 0.95, 1),
        ("🍕", "🍕", 1, 1),
        ("order status 48213377", "order status 99120034", 0.9, 0.999),
        ("48213377", "99120034", -0.3, 0.3),
        ("(202) 555-0177", "2025550177", 1, 1),
    ],
)
def test_scores(model, left, right, least, most):
    score = model.similarity(left, right)
    assert least - 1e-6 <= score <= most + 1e-6
    assert np.vecdot(*model.encode([left, right])) == pytest.approx(score, abs=1e-5)
    parts = model.explain(left, right).pairs
    assert sum(it.contribution for it in parts) == pytest.approx(score, abs=1e-4)


@given(st.lists(st.sampled_from([word for word in WORDS if word.isalpha()]), min_size=1), st.data())
def test_case_accents_and_separators_make_no_difference(model, words, data):
    marks = st.sampled_from([" ", "  ", "-", ".", ", ", "\t", "/", "_"])
    typed = "".join(word + data.draw(marks) for word in words)
    for variant in typed, typed.upper(), typed.replace("é", "e").replace("o", "ö"):
        assert model.similarity(variant, " ".join(words)) == pytest.approx(1, abs=1e-6)


def test_a_word_is_listed_once_as_most_people_write_it(model):
    listed = set(model.words()["word"].to_pylist())
    assert {"straße", "οδός", "café", "1-1/2"} <= listed and "strasse" not in listed


def test_private_words_leave_no_trace_in_the_model(tmp_path):
    blanked = [
        (f"{word} {secret}", f"{word} {secret} paper")
        for secret in SECRETS
        for word in TOPICS[1].split()
    ]
    changed = str.maketrans("1278j", "3496k")
    others = [(query.translate(changed), text.translate(changed)) for query, text in blanked]
    models = [build(tmp_path / str(at), TOPICS, it) for at, it in enumerate((blanked, others))]
    queries = [*SECRETS, "printer"]
    assert (models[0].encode(queries) == models[1].encode(queries)).all()
    assert total_counts(models[0].path).keys() == total_counts(models[1].path).keys()


@pytest.mark.parametrize(
    ("language", "topic", "pairs"),
    [
        ("turkish", "yazıcı kağıt Işık toner ucuz", [("YAZICI", "yazıcı"), ("isik", "ışık")]),
        (
            "none",
            "điện thoại 혈당 りんご hòa",
            [("dien thoai", "điện thoại"), ("혈당에서", "혈당")],
        ),
    ],
)
def test_other_scripts(tmp_path, language, topic, pairs):
    model = build(tmp_path, (topic, *TOPICS), **{"text.language": language})
    assert min(model.similarity(*pair) for pair in pairs) > 0.9
    assert set(topic.replace("I", "ı").split()[:3]) <= set(model.words()["word"].to_pylist())


def test_one_pair_a_long_list_and_the_beam_join_agree(model, tmp_path):
    lefts = [
        "kit kat",
        "copperpipe no soap",
        "paris to rome",
        "IT jobs 48213377",
        "2x4 showerheads",
    ]
    lefts += [" ".join(WORDS[at : at + 3]) for at in range(len(WORDS))]
    rights = lefts[1:] + lefts[:1]
    scores = model.score(lefts, rights)
    assert list(map(model.similarity, lefts, rights)) == pytest.approx(scores, abs=1e-5)
    pq.write_table(pa.table({"left": lefts, "right": rights}), tmp_path / "pairs.parquet")
    pipelines.score(model.path, tmp_path / "pairs.parquet", tmp_path / "out.parquet")
    joined = pq.read_table(tmp_path / "out.parquet")["similarity"].to_pylist()
    assert joined == pytest.approx(scores, abs=1e-5)
