from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st

import querysim
from querysim import pipelines, tables
from querysim.errors import ModelError
from querysim.learn.logged import Logged, columns, read_logged
from querysim.presets import resolve
from querysim.results.mining.mined import Mined, stored_rules
from querysim.sketches.arrays import Cells, starts_of
from querysim.store.blobs import Stored
from querysim.text.tokens import Lexicon
from tests.hardware import KINDS, build_shop, shop_rows

PLANTED = {
    ("stove", "range"): "synonym",
    ("fridge", "refrigerator"): "synonym",
    ("ac", "air conditioner"): "acronym",
    ("toliet", "toilet"): "misspelling",
    ("mail box", "mailbox"): "spacing",
    ("firepit", "fire pit"): "spacing",
    # Nobody typed 40v.
    **{(f"{volts}v", f"{volts} volt"): "abbreviation" for volts in (12, 18, 20, 24, 40)},
}
ODD = "the in x 2 4 2x4 2in 4v volt inch ac air con aircon aircom c++ 沙发 किताब किताव $5 1/2 o'k"
TEXTS = st.lists(st.sampled_from(ODD.split()), max_size=4).map(" ".join)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    build_shop(path := tmp_path_factory.mktemp("shop") / "model")
    return querysim.load(path)


@pytest.fixture(scope="module")
def rows(shop):
    return querysim.propose_synonyms(shop).to_pylist()


def accepted(rows):
    return {(row["word"], row["synonym"]): row["kind"] for row in rows if row["accept"] != "no"}


def mined(path, *more):
    """The sheet of the shop with `more` rows of (query, snippet), each with a few like it."""
    rows = [
        {"query": query, "snippet": f"{brand} {snippet} {brand}{number}", "clicks": 1}
        for number, (query, snippet) in enumerate(more)
        for brand in ("acme", "borel", "corvo")
    ]
    build_shop(path / "model", pa.Table.from_pylist(shop_rows().to_pylist() + rows))
    return querysim.propose_synonyms(querysim.load(path / "model"), 0).to_pylist()


def test_the_planted_rules_are_accepted_one_way_and_nothing_else(rows):
    assert accepted(rows) == PLANTED
    assert {row["accept"] for row in rows} == {"one-way", "no"}


def test_words_that_are_only_alike_are_listed_last_and_never_accepted(rows):
    alike = [row for row in rows if row["kind"] == "alike"]
    assert alike == rows[-len(alike) :]
    assert {row["accept"] for row in alike} == {"no"}


def test_the_most_valuable_rule_comes_first_with_its_evidence(shop, rows):
    first = rows[0]
    assert (first["word"], first["example_query"]) == ("stove", "gas stove")
    assert 50 + len(KINDS["range"].split()) - 1 <= first["searches"] <= 207
    assert {"gas", "range"} <= set(first["example_result"].split())
    assert first["similarity"] == pytest.approx(shop.similarity("stove", "range"), abs=1e-3)
    assert 0.5 < first["confidence"] < 1


def test_one_persons_search_is_never_shown(rows):
    assert {row["example_query"] for row in rows} == {"gas stove", None}
    assert "zorblatt" not in str(rows)
    (slip,) = (row for row in rows if row["word"] == "toliet")
    assert slip["example_result"] is None


def test_stored_rules_rest_on_several_queries(shop):
    logged = read_logged(Stored(shop.path, shop.manifest.total), shop.config)
    rules = stored_rules(logged, shop.words(), shop.config).to_pylist()
    assert {rule["word"]: rule["synonym"] for rule in rules} == {
        "#v": "# volt",
        "ac": "air conditioner",
        "fridge": "refrigerator",
        "stove": "range",
    }


def test_opposites_and_words_that_come_along_stay_out(tmp_path):
    places = KINDS["shelf"].split()
    rows = mined(
        tmp_path,
        ("unlock mailbox", "lock mailbox"),
        ("asymmetric shelf", "symmetric shelf"),
        *((f"{it} leaves", f"{it} blower {mph} mph") for mph, it in enumerate(places)),
        *((f"{it} red cable", f"{it} green cable") for it in places[:2]),
    )
    assert accepted(rows) == PLANTED
    (opposite,) = (row for row in rows if row["word"] == "asymmetric")
    assert "prefix" in opposite["note"]


def test_acronyms_go_both_ways_and_units_may_become_stop_words(tmp_path):
    rows = mined(
        tmp_path,
        *((f"ground fault interrupter {it}", f"{it} gfi outlet") for it in ("red", "tall")),
        ("ground fault interrupter", "ground fault interrupter"),
        *((f"{size} inch shelf", f"shelf {size} in. ledge") for size in range(50, 61)),
    )
    by_word = {row["word"]: (row["accept"], row["synonym"]) for row in rows}
    assert by_word["gfi"] == ("yes", "ground fault interrupter")
    assert by_word["55 inch"] == ("one-way", "55 in")
    model = querysim.load(tmp_path / "model")
    assert ("55 inch", "55") in querysim.accepted_synonyms(model, pa.Table.from_pylist(rows))


def test_an_analysers_own_stop_words_are_left_out(shop):
    rows = querysim.propose_synonyms(shop, stop_words=["Range", "volt"]).to_pylist()
    assert {synonym for _, synonym in PLANTED.keys() - accepted(rows).keys()} == {
        "range",
        *(f"{volts} volt" for volts in (12, 18, 20, 24, 40)),
    }


def test_rules_follow_updates_and_forgetting(tmp_path):
    stoves = pc.match_substring(shop_rows()["query"], "stove")
    build_shop(path := tmp_path / "model", shop_rows().filter(pc.invert(stoves)))
    before = querysim.propose_synonyms(querysim.load(path), 0)
    assert ("stove", "range") not in accepted(before.to_pylist())
    tables.write_table(shop_rows().filter(stoves), later := str(tmp_path / "later.parquet"))
    pipelines.update(path, later)
    assert accepted(querysim.propose_synonyms(querysim.load(path), 0).to_pylist()) == PLANTED
    pipelines.forget(path, later)
    assert querysim.propose_synonyms(querysim.load(path), 0) == before


def test_a_catalogue_gives_no_synonyms(tmp_path):
    products = shop_rows().to_pylist()
    names = [f"{row['query']} no{number}" for number, row in enumerate(products)]
    rows = shop_rows().set_column(0, "query", pa.array(names))
    build_shop(
        tmp_path / "model", rows.filter(pc.invert(pc.match_substring(rows["query"], "toliet")))
    )
    sheet = querysim.propose_synonyms(querysim.load(tmp_path / "model"), 0).to_pylist()
    assert "synonym" not in accepted(sheet).values()
    assert "titles" in next(row["note"] for row in sheet if row["word"] == "stove")


def test_a_model_without_queries_gives_no_rule_and_a_serving_copy_is_refused(shop, tmp_path):
    build_shop(tmp_path / "model", shop_rows().drop_columns("query"), **{"fit.queries": 0})
    assert not accepted(querysim.propose_synonyms(querysim.load(tmp_path / "model")).to_pylist())
    querysim.export_serving(shop.path, tmp_path / "served")
    with pytest.raises(ModelError, match="serving copy"):
        querysim.propose_synonyms(querysim.load(tmp_path / "served"))


@given(st.dictionaries(TEXTS, TEXTS, max_size=25), st.integers(0, 25))
def test_any_log_gives_rules_in_published_words_however_it_is_sharded(log, cut):
    config = resolve()
    lexicon, listed = Lexicon(config.text), Counter(" ".join(log.values()).split())
    words = pa.table(
        [list(listed), list(listed.values())],
        schema=pa.schema({"word": "string", "snippets": "int64"}),
    )

    def part(queries):
        held = [np.unique(columns(log[query].split(), lexicon)) for query in queries]
        flat, ones = np.concatenate([np.zeros(0, np.int64), *held]), np.ones(len(queries), np.int64)
        starts = starts_of(np.array(list(map(len, held)), np.int64))
        cells = Cells(starts, flat, np.ones(len(flat), np.float32))
        return Logged(pa.array(queries, pa.large_string()), ones, 2 * ones, ones, ones < 0, cells)

    whole, shards = [part(list(log))], [part(list(log)[cut:][::-1]), part(list(log)[:cut])]
    rows = list(Mined(whole, words, config).rows(whole))
    assert rows == list(Mined(shards, words, config).rows(shards))
    assert stored_rules(whole, words, config) == stored_rules(shards, words, config)
    for row in rows:
        assert not row.get("example_query")
        assert not {"the", "c"} & {*row["word"].split(), *row["synonym"].split()}
        assert all(word in " ".join(listed) for word in row["synonym"].split() if word != "in")
