import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from querysim.evaluation.bm25 import Bm25, clauses, tokens
from querysim.evaluation.replay import Replay, expansions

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
    assert clauses("AC plug", rules) == [(("ac", "plug"), ("adapter",))]
    assert list(Bm25(TITLES).search(clauses("ac", rules), 10)[0]) == [2]


def test_rules_and_rewrites_are_measured_against_the_plain_search():
    gains = {"stoves": {0: 2}, "wood stoves": {1: 2}, "window ac": {2: 1, 3: 0}}
    replay = Replay(TITLES, gains, good=1)
    plain = replay.run()
    assert (list(plain.ndcg), list(plain.found)) == ([0, 1, 1], [False, True, False])
    ruled = replay.run(pairs=[("stoves", "ranges"), ("ac", "air conditioner")]).against(plain)
    assert (ruled["better"], ruled["worse"], ruled["found"]) == (1, 0, 3)
    rewritten = replay.run(["ranges", "gas ranges", "window ac"]).against(plain)
    assert (rewritten["better"], rewritten["worse"], rewritten["change"]) == (1, 1, 0)
