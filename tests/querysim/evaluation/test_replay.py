import math

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from querysim.errors import InputError
from querysim.evaluation import is_held_out
from querysim.evaluation.bm25 import Bm25, clauses
from querysim.evaluation.replay import Replay, expansions, read_replay
from querysim.results.analyser import tokens

WORDS = st.lists(st.sampled_from(["red", "oak", "door", "hinge", "the"]), max_size=6)
TITLES = ["Gas Range", "Wood Stove", "Window Air Conditioner", "Conditioner for air plants"]


def test_text_is_cut_as_lucene_cuts_it():
    cut = "1.5", "in", "3", "4", "men's", "1,000", "é", "沙", "发", "диван"
    assert tokens("1.5 in. 3/4 Men's 1,000, É 沙发-Диван") == cut


@given(st.lists(WORDS, min_size=1, max_size=12), WORDS)
def test_ranking_equals_the_formula(documents, query):
    kept = [[word for word in words if word != "the"] for words in documents]
    asked, mean = [word for word in query if word != "the"], sum(map(len, kept)) / len(kept)

    def score(words):
        total = 0
        for word in filter(words.__contains__, asked):
            holders, count = sum(word in other for other in kept), words.count(word)
            idf = math.log(1 + (len(kept) - holders + 0.5) / (holders + 0.5))
            total += idf * count / (count + 1.2 * (0.25 + 0.75 * len(words) / mean))
        return total

    best, complete = Bm25(map(" ".join, documents)).search(clauses(" ".join(query), {}), 3)
    expected = sorted(filter(None, map(score, kept)), reverse=True)[:3]
    assert [score(kept[at]) for at in best] == pytest.approx(expected)
    assert list(complete) == [at for at, it in enumerate(kept) if asked and set(asked) <= set(it)]


def test_the_longest_rule_wins_and_its_synonym_is_a_phrase():
    rules = expansions([("ac", "air conditioner"), ("ac plug", "adapter")])
    assert clauses("AC plug", rules) == ({("ac", "plug"), ("adapter",)},)
    assert list(Bm25(TITLES).search(clauses("ac", rules), 10)[0]) == [2]
    assert list(Bm25(TITLES, phrases=False).search(clauses("ac", rules), 10)[1]) == [2, 3]


def test_rules_and_rewrites_are_measured_against_the_plain_search():
    gains = {"stoves": {0: 2}, "wood stoves": {1: 2}, "window ac": {2: 1, 3: 0}}
    replay = Replay(Bm25(TITLES), gains, good=1)
    plain = replay.run()
    assert (list(plain.ndcg), list(plain.found)) == ([0, 1, 1], [False, True, False])
    rules = expansions([("stoves", "ranges"), ("ac", "air conditioner")])
    ruled = replay.run(rules=rules).against(plain)
    assert (ruled["better"], ruled["worse"], ruled["found"]) == (1, 0, 3)
    rewritten = replay.run(["ranges", "gas ranges", "window ac"]).against(plain)
    assert (rewritten["better"], rewritten["worse"], rewritten["change"]) == (1, 1, 0)


def test_each_rule_is_shown_with_the_queries_that_it_hurt():
    replay = Replay(Bm25(TITLES), {"stove": {1: 1}, "gas stove": {0: 1}, "ac": {2: 1}}, good=1)
    rules = expansions([("stove", "range"), ("ac", "air conditioner"), ("sofa", "couch")])
    worst, best = replay.by_rule(rules).to_pylist()
    assert (worst["word"], worst["queries"], worst["hurt"]) == ("stove", 2, "stove")
    assert worst["ndcg_change"] == pytest.approx(1 / math.log2(3) - 1, abs=1e-3)
    assert (best["synonyms"], best["better"], best["found_change"]) == ("air conditioner", 1, 1)


@pytest.mark.parametrize(
    ("judgements", "ndcg", "found"),
    [
        ({}, 1 / (1 + 1 / math.log2(3)), True),
        ({"grade": [3, 2, 1]}, 1 / (2 + 1 / math.log2(3)), False),
        ({"clicks": [0, 5, 1]}, 1, True),
    ],
)
def test_a_dump_gives_its_held_out_queries_and_their_gains(judgements, ndcg, found):
    held = next(it for n in range(99) if is_held_out([it := "stove" + "!" * n])[0])
    logged = next(it for n in range(99) if not is_held_out([it := "ac" + "!" * n])[0])
    rows = {"query": [held, held, logged], "snippet": TITLES[:3], **judgements}
    replay = read_replay([pa.table(rows)])
    assert replay.queries == [held]
    assert (replay.run().ndcg[0], replay.run().found[0]) == (pytest.approx(ndcg), found)
    with pytest.raises(InputError, match="nothing to replay"):
        read_replay([pa.table(rows)[2:]])
