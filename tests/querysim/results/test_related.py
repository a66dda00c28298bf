import itertools
import random

import numpy as np
import pytest

import querysim
from querysim import pipelines
from querysim.errors import InputError, SettingsError
from querysim.results import index, nearest, related, shortlists
from querysim.sketches.reduction import unit
from tests.dumps import TOPICS, WORDS, make_rows, write_dump

LOG = [
    " ".join(words) for words in random.Random(0).sample([*itertools.combinations(WORDS, 3)], 900)
]


@pytest.fixture
def indexed(monkeypatch):
    monkeypatch.setattr(related, "INDEXED_FROM", 500)


def test_the_nearest_words_share_the_topic_and_leave_out_the_querys_own(model):
    words = [word for word, _ in model.related("Cats and dog", k=5)]
    assert len(words) == 5
    assert set(words) <= set(TOPICS["pets"].split()) - {"cat", "cats", "dog", "dogs"}


@pytest.mark.parametrize("name", ["model", "thesis", "manhattan"])
def test_the_nearest_queries_are_those_that_score_best(name, request):
    model = request.getfixturevalue(name)
    found = model.related("kitten leash", k=7, among=LOG)
    best = sorted(model.score(["kitten leash"] * len(LOG), LOG), reverse=True)[:7]
    assert [score for _, score in found] == pytest.approx(best, abs=1e-5)
    assert found[0][1] == pytest.approx(model.similarity("kitten leash", found[0][0]), abs=1e-5)


def test_the_query_itself_and_repeats_are_left_out(model):
    found = model.related("dog collar", among=["Dog Collar ", "puppy leash", "PUPPY LEASH", "soup"])
    assert [text for text, _ in found] == ["puppy leash"]


def test_variants_collapse_into_the_most_searched(model, tmp_path):
    (log := tmp_path / "log.csv").write_text(
        "query,clicks,impressions\npuppy leash,9,10\nLeash puppy!,0,30\npuppyleash,0,5\n"
        "puppies leash,0,20\npuppies leash,0,20\ncollar dogs,0,99\ndog-collar,0,99\n"
        "cat to dog,0,1\ndog to cat,0,1\n1 1/2 leash,0,1\n11/2 leash,0,1\n"
    )
    found = querysim.Neighbours(model, log, min_similarity=-1).related("dog collar")
    kept = {"puppies leash", "cat to dog", "dog to cat", "1 1/2 leash", "11/2 leash"}
    assert {text for text, _ in found} == kept


def test_a_misspelt_variant_is_never_shown_and_finds_its_correction(model):
    log = [*["kitetn leash"] * 3, "kitten leash", "sugar free soup", "sugar soup"]
    assert [text for text, _ in model.related("dog", among=log)] == ["kitten leash"]
    assert [text for text, _ in model.related("kitetn leash", among=log)] == ["kitten leash"]
    assert len(model.related("soup", among=log)) == 2


def test_clicks_break_near_ties_and_no_others(model, tmp_path):
    ranked = model.related("kitten", len(LOG), among=LOG)
    best, second = next(it for it in itertools.pairwise(ranked) if it[0][1] - it[1][1] < 0.02)
    far = next(it for it in ranked if it[1] < second[1] - 0.04)
    (log := tmp_path / "log.csv").write_text(
        f"query,clicks\n{best[0]},0\n{second[0]},900\n{far[0]},999\n"
    )
    assert [it[0] for it in model.related("kitten", among=log)] == [second[0], best[0], far[0]]


def test_nothing_unrelated_is_offered_unless_asked_for(model):
    assert model.related("dog", among=["soup", "truck"]) == []
    assert len(querysim.Neighbours(model, ["soup", "truck"], min_similarity=-1).related("dog")) == 2


@pytest.mark.usefixtures("indexed")
def test_a_crowd_of_variants_hides_nothing(model):
    marks = ("".join(it) for it in itertools.product("!?,;:()", repeat=5))
    crowded = querysim.Neighbours(model, [*(f"puppy leash {it}" for it in marks), *LOG])
    for query in "puppy leash", "kitten leash", "oven":
        best = [score for _, score in model.related(query, 5, ["puppy leash", *LOG])]
        assert [score for _, score in crowded.related(query, 5)] == pytest.approx(best, abs=0.01)


def test_a_long_row_makes_no_other_rows_search_longer(model, monkeypatch):
    sizes, search = [], shortlists.Exact.__call__

    def counted(self, texts, k):
        sizes.append(len(texts) * k)
        return search(self, texts, k)

    monkeypatch.setattr(shortlists.Exact, "__call__", counted)
    monkeypatch.setattr(related, "_SPARE", 1)
    long = " ".join(WORDS[:-5] * 50)
    table = querysim.Neighbours(model).table([long, *["oven"] * 100], k=1)
    assert table["rank"].to_pylist() == [1] * 101
    assert table["related"][0].as_py() not in long.split()
    assert sum(sizes) < 1000


def test_a_query_with_no_match_keeps_its_row(thesis):
    table = querysim.Neighbours(thesis, ["cat", "qwfp", "soup"]).table(["dog", "zzyzx", "oven"], 5)
    assert table["query"].to_pylist() == ["dog", "dog", "zzyzx", "oven", "oven"]
    assert table["related"].to_pylist() == ["cat", "soup", None, "soup", "cat"]
    assert table["rank"].to_pylist() == [1, 2, None, 1, 2]


def test_nothing_to_search_or_search_for(model):
    assert model.related("dog", among=[]) == model.related("?") == []
    assert querysim.Neighbours(model).table([]).column_names[1:] == [
        "rank",
        "related",
        "similarity",
    ]
    with pytest.raises(SettingsError, match="at least 1"):
        model.related("dog", k=0)


def test_a_word_of_one_snippet_is_never_a_neighbour(tmp_path):
    rows = [*make_rows(200), ("cat", "cat kitten janedoe purring")]
    pipelines.build(write_dump(tmp_path / "dump.parquet", rows), tmp_path / "model")
    words = dict(querysim.load(tmp_path / "model").related("kitten", k=1000))
    assert "purring" in words
    assert "janedoe" not in words


def test_exact_search_pads_when_there_are_too_few():
    blocks = np.float32([[1, 0]]), np.empty((0, 2), np.float32), np.float32([[0, 1]])
    assert nearest.exact(np.float32([[1, 2]]), blocks, 3)[1].tolist() == [[1, 0, -1]]


def test_each_query_of_a_table_gets_one_form_of_every_stem_but_its_own(model):
    rows = querysim.Neighbours(model).table(["cats", "dog"], k=1000).to_pylist()
    for query, own, other in ("cats", "cat", "dog"), ("dog", "dog", "cat"):
        stems = [row["related"].removesuffix("s") for row in rows if row["query"] == query]
        assert (stems.count(own), stems.count(other)) == (0, 1)


def test_the_index_finds_what_exact_search_does(tmp_path):
    rng = np.random.default_rng(0)
    words = rng.standard_normal((300, 49), np.float32)
    vectors = unit(words[rng.integers(300, size=(5200, 3))].sum(axis=1))
    log, asked = vectors[:5000], vectors[5000:]
    index.Index.build(len(log), log.__getitem__).save(path := str(tmp_path / "index"), b"key")
    truth = np.argsort(-asked @ log.T, axis=1)[:, :10]
    assert (nearest.exact(asked, np.array_split(log, 3), 10)[1] == truth).mean() > 0.99
    found = index.Index.load(path, b"key").search(asked, 10)
    assert (found[:, :, None] == truth[:, None, :]).any(axis=2).mean() >= 0.95


def test_the_index_sees_past_a_crowd_of_equal_vectors():
    rng = np.random.default_rng(0)
    words = rng.standard_normal((300, 49), np.float32)
    vectors = unit(words[rng.integers(300, size=(1600, 3))].sum(axis=1))
    log, asked = vectors[np.append(np.zeros(20_000, int), np.arange(1500))], vectors[1500:]
    found = index.Index.build(len(log), log.__getitem__).search(asked, 10)
    scores = asked @ log.T
    tenth = np.sort(scores)[:, -10:-9]
    assert ((np.take_along_axis(scores, found, 1) >= tenth - 1e-6) & (found >= 0)).mean() >= 0.95


@pytest.mark.usefixtures("indexed")
def test_a_saved_index_lasts_until_the_log_or_the_model_changes(dump, tmp_path):
    pipelines.build(dump, folder := tmp_path / "model")
    path = tmp_path / "log.index"

    def rebuilds(log):
        model = querysim.load(folder)
        neighbours = querysim.Neighbours(model, log, path)
        best = model.related("kitten leash", 1, log)[0][1]
        assert neighbours.related("kitten leash")[0][1] == pytest.approx(best, abs=0.01)
        return neighbours.built

    assert [rebuilds(LOG), rebuilds(LOG), rebuilds(LOG[::-1])] == [True, False, True]
    path.write_bytes(path.read_bytes()[:-9])
    assert rebuilds(LOG[::-1])
    pipelines.update(
        folder, write_dump(tmp_path / "more.parquet", make_rows(50, 1)), keep_basis=True
    )
    assert rebuilds(LOG[::-1])


@pytest.mark.usefixtures("indexed")
def test_another_file_is_never_taken_for_an_index(model, tmp_path):
    (path := tmp_path / "log.csv").write_text("query\ncat\n")
    with pytest.raises(InputError, match="not an index"):
        querysim.Neighbours(model, LOG, path)
    assert path.read_text() == "query\ncat\n"
