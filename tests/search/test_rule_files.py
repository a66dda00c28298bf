"""Each format of rule file, loaded by the server that it is for, and put to work on searches."""

import pytest

import querysim
from querysim.evaluation.bm25 import Bm25, clauses
from querysim.evaluation.replay import expansions
from tests.hardware import build_shop, shop_rows
from tests.search.indexes import in_opensearch, in_solr
from tests.search.search_servers import Refused

# A query, its synonym, and the one title that the synonym finds.
CASES = [
    ("stove", "range", "Gas range"),
    ("ac", "air conditioner", "Window air conditioner"),
    ("nail gun", "nailer", "Framing nailer"),
    ("wall paper paste", "wallpaper glue", "Strong wallpaper glue"),
    ("диван", "софа", "Угловая софа"),
    ("κινητό τηλέφωνο", "smartphone", "Smartphone case"),
    ("كنبة", "أريكة", "أريكة جلدية"),
    ("沙发", "长椅", "木长椅"),
    ("1,000", "thousand", "A thousand nails"),
]
TITLES = [title for *_, title in CASES] + ["Air plant", "Hair conditioner", "Paper glue"]
# Terms that hold the syntax of one format or another.
AWKWARD = ["#tag", "a1=>b1", "back\\slash\\", "c#", "x, y", "st*r*", '"6"', "@at", "f:v", "$1 shop"]


@pytest.fixture(
    params=[
        ("opensearch", "solr"),
        ("opensearch", "opensearch"),
        ("opensearch", "elasticsearch"),
        ("solr", "solr"),
        ("solr", "querqy"),
    ],
    ids="-".join,
)
def engine(request):
    """A function from titles and rules to a search, on each server in each format that it reads."""
    name, format = request.param
    server, load = (
        request.getfixturevalue(name),
        {"opensearch": in_opensearch, "solr": in_solr}[name],
    )
    return lambda titles, pairs: load(server, titles, pairs, format)


@pytest.fixture(scope="module")
def mined(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "model"
    build_shop(path)
    model = querysim.load(path)
    return querysim.accepted_synonyms(model, querysim.propose_synonyms(model), weights=True)


def test_rules_of_several_words_and_other_scripts_match(engine):
    without = engine(TITLES, [("sofa", "couch")])
    search = engine(TITLES, [*(case[:2] for case in CASES), *((it, "oak") for it in AWKWARD)])
    for at, (query, *_) in enumerate(CASES):
        assert (without(query), search(query)) == ([], [at]), query
    assert search("gas stove") == search("range") == [0]


def test_syntax_in_a_term_stays_text(engine):
    search = engine(
        ["Oak", "Pine"], [("elm", it) for it in AWKWARD] + [(it, "oak") for it in AWKWARD]
    )
    assert search("x") == search("a1") == search("star") == search("elm") == []
    assert search("x y") == [0] or search("x, y") == [0]


def test_mined_rules_find_what_was_missed(engine, mined):
    titles = shop_rows()["snippet"].to_pylist()
    without, search = engine(titles, [("sofa", "couch")]), engine(titles, mined)
    for query, wanted in {
        "gas stove": "Gas Range",
        "window ac": "Window Air Conditioner",
        "low toliet": "Low Toilet",
        "brass mail box": "Brass Mailbox",
        "40v drill": "40 Volt",
    }.items():
        assert without(query) == []
        assert {wanted in titles[at] for at in search(query)} == {True}, query
    assert search("green cable") == without("green cable") != []


def test_querqy_ranks_by_the_weights(solr):
    titles = ["Oak couch", "Oak settee", "Oak sofa"]
    for weights, order in ((0.9, 0.2), [2, 0, 1]), ((0.2, 0.9), [2, 1, 0]):
        pairs = [("sofa", "couch", weights[0]), ("sofa", "settee", weights[1])]
        assert in_solr(solr, titles, pairs, "querqy")("sofa") == order


def test_mined_rules_load_behind_a_stop_filter_and_a_stemmer(opensearch, mined):
    analyser = ["lowercase", "stop", "porter_stem", "rules"]
    assert in_opensearch(opensearch, TITLES, mined, "solr", analyser)("stoves") == [0]
    with pytest.raises(Refused, match=r"Failed to build|completely eliminated"):
        in_opensearch(opensearch, TITLES, [("will", "testament")], "solr", analyser)


def test_the_replay_ranks_as_opensearch_does(opensearch, mined):
    rows = shop_rows()
    titles = rows["snippet"].to_pylist()
    search, ours = in_opensearch(opensearch, titles, mined, "solr"), Bm25(titles)
    for query in rows["query"].unique().to_pylist():
        best, _ = ours.search(clauses(query, expansions(mined)), 10)
        assert best.tolist() == search(query, "or"), query
