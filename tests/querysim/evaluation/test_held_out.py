import math
import zlib

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from querysim.errors import InputError
from querysim.evaluation import Rated, RewriteTask, is_held_out, read_check, read_judged
from querysim.evaluation.baselines import character_tfidf
from querysim.evaluation.judged import read_grades
from tests.dumps import make_pairs
from tests.rated import write_rated

QUERIES = [f"query {number}" for number in range(60)]
HELD = [it for it in QUERIES if zlib.crc32(it.encode()) % 5 == 1]
LOGGED = [it for it in QUERIES if it not in HELD]


@given(st.integers(0, 2**32), st.integers(1, 30))
def test_the_figure_is_that_of_a_naive_ranking(seed, groups):
    chance = np.random.default_rng(seed)
    needs = {query: set(chance.integers(groups, size=2).tolist()) for query in QUERIES}
    # Small whole numbers make many ties.
    vectors = {query: chance.integers(3, size=2).astype(float) for query in QUERIES}
    task = RewriteTask.of("set", [(query, it) for query in QUERIES for it in needs[query]])
    assert sorted(task.logged) == sorted(LOGGED)
    expected = {}
    for query in HELD:
        ranked = sorted(task.logged, key=lambda it: -vectors[query] @ vectors[it])
        hits = [bool(needs[query] & needs[it]) for it in ranked]
        if any(hits):
            got, ideal = (
                sum(hit / math.log2(rank + 2) for rank, hit in enumerate(order[:10]))
                for order in (hits, sorted(hits, reverse=True))
            )
            expected[query] = got / ideal
    found = task.ndcg(lambda texts: np.array([vectors[it] for it in texts]))
    assert dict(zip(task.asked, found, strict=True)) == pytest.approx(expected)


def test_a_query_that_the_log_holds_in_another_case_is_not_asked():
    twin = next(it for it in HELD if not is_held_out([it.upper()])[0])
    task = RewriteTask.of("set", [(it, "one group") for it in [*QUERIES, twin.upper()]])
    assert set(task.asked) == set(HELD) - {twin}
    with pytest.raises(InputError, match="no held-out query"):
        RewriteTask.of("set", [(it, it) for it in QUERIES])


@pytest.mark.parametrize(
    ("columns", "relevant_from", "asked"),
    [
        ({}, None, 3),
        ({"grade": [3, 3, 2, 1]}, None, 1),
        ({"grade": [3, 3, 2, 1]}, 2, 2),
        ({"clicks": [9, 1, 1, 0]}, None, 2),
        ({"url": ["a", "a", "b", "c"]}, None, 1),
    ],
)
def test_a_dumps_hits_follow_its_grades_clicks_and_ids(columns, relevant_from, asked):
    dump = pa.table({"query": [LOGGED[0], *HELD[:3]], "snippet": ["same text"] * 4, **columns})
    assert set(read_judged([dump], None, relevant_from).asked) == set(HELD[:asked])


def test_files_are_told_apart_by_their_columns(tmp_path):
    groups = tmp_path / "groups.csv"
    groups.write_text("query,intent\n" + "".join(f"{it},one\n" for it in QUERIES))
    assert set(read_check(groups).asked) == set(HELD)
    assert isinstance(read_check(write_rated(tmp_path / "rated.tsv", 1, True)), Rated)
    groups.write_text("query,candidate,group\na,b,c\n")
    with pytest.raises(InputError, match="no score column"):
        read_check(groups)


def test_character_tfidf_is_scikit_learns():
    known, others = make_pairs(50)
    texts = [*others, "", "A  Ünknown x"]
    fitted = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True).fit(known)
    ours, theirs = character_tfidf(texts, known), fitted.transform(texts)
    assert (ours @ ours.T).toarray() == pytest.approx((theirs @ theirs.T).toarray(), abs=1e-6)


def test_a_click_logs_results_are_its_ids_in_the_catalogue():
    log = pa.table({"query": [LOGGED[0], *HELD[:2]], "sku": ["a1", "a1", "b2"], "clicks": [2] * 3})
    catalogue = pa.table({"sku": ["a1", "c3"], "description": ["red chair", "blue lamp"]})
    assert read_judged([log], catalogue=catalogue).asked == HELD[:1]
    grades, _ = read_grades([log], None, None, texts := {}, catalogue)
    assert sorted(texts.values()) == ["blue lamp", "red chair"]
    assert [texts[result] for _, result in grades] == ["red chair"] * 2
