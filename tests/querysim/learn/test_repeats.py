"""Copies of a row are one row of their summed weight, however the dump is ordered or cut."""

import random
from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import querysim
from querysim import pipelines
from querysim.learn import repeats
from querysim.learn.repeats import Repeats
from querysim.pipelines import counting
from querysim.store.manifest import read_manifest
from querysim.tables import ReadOptions
from querysim.transforms import prepare
from tests.dumps import make_pairs, make_rows, total_counts, write_dump

SNIPPETS = ["", "a", "eight ch", "eight chars and more", "eight chars and mores"]
tables = st.lists(
    st.tuples(st.sampled_from(["q", "Q ", "r", ""]), st.sampled_from(SNIPPETS), st.integers(0, 3)),
    max_size=12,
)
SPAM = ("kitten", "kitten diesel kitten diesel puppy garage")


def table(rows):
    types = {"query": pa.string(), "snippet": pa.string(), "weight": pa.float64()}
    return pa.Table.from_pylist(
        [dict(zip(types, row, strict=True)) for row in rows], pa.schema(types)
    )


@given(st.lists(tables, min_size=1, max_size=3))
def test_blocks_that_share_their_hashes_agree_with_a_naive_count(blocks):
    own = [Repeats.of(table(rows), 1) for rows in blocks]
    for number, records in enumerate(own):
        records.places[:] += number << 32
    changed = Repeats.stack(own).corrections()
    found = defaultdict(list)
    for number, rows in enumerate(blocks):
        mine = changed.take(np.flatnonzero(changed.places >> 32 == number))
        mine.places[:] -= number << 32
        for row in repeats.mark(table(rows), 1, [mine]).to_pylist():
            query, snippet = row["query"].lower().strip(), row["snippet"]
            for key, column in (
                (("snippet", snippet), repeats.SNIPPET_WEIGHT),
                (("pair", query, snippet), repeats.PAIR_WEIGHT),
                (("peak", query), repeats.PEAK_WEIGHT),
                (("second", query), repeats.SECOND_WEIGHT),
            ):
                if row[column]:
                    found[key].append(row[column])

    expected, results = Counter(), defaultdict(Counter)
    for query, snippet, weight in (row for rows in blocks for row in rows if row[1] and row[2]):
        expected["snippet", snippet] += weight
        expected["pair", query.lower().strip(), snippet] += weight
        results[query.lower().strip()][snippet] += weight
    for query, weights in results.items():
        top = sorted(weights.values())[-2:]
        expected["peak", query], expected["second", query] = top[-1], top[0]
    assert found == {key: [weight] for key, weight in expected.items()}


def test_fifty_thousand_copies_move_no_score_far_whatever_the_order_or_splits(
    tmp_path, monkeypatch
):
    rows = make_rows(400) + [SPAM] * 50_000
    pipelines.build(write_dump(tmp_path / "a.parquet", rows), tmp_path / "whole")
    # In so small a dump, even one such row shows.
    pipelines.build(write_dump(tmp_path / "once.parquet", rows[:401]), tmp_path / "once")
    pairs = ["kitten"] * 3 + ["puppy"], ["diesel", "puppy", "cat", "garage"]
    before, after = (querysim.load(tmp_path / it).score(*pairs) for it in ("once", "whole"))
    assert after == pytest.approx(before, abs=0.1)

    random.Random(0).shuffle(rows)
    shuffled = write_dump(tmp_path / "b.parquet", rows)
    pq.write_table(pq.read_table(shuffled), shuffled, row_group_size=9000, use_dictionary=False)
    monkeypatch.setattr(counting, "BLOCK_BYTES", 1)
    monkeypatch.setattr(counting, "_SHARD_RECORDS", 300)
    monkeypatch.setattr(counting, "_RECORD_BYTES", 1 << 21)
    pipelines.build(shuffled, tmp_path / "cut")
    assert total_counts(tmp_path / "cut") == total_counts(tmp_path / "whole")


def test_copies_equal_one_row_of_that_weight(tmp_path):
    chance = random.Random(0)
    weighted = [(*row, chance.choice([1, 1, 2, 7])) for row in make_rows(200)]
    copied = [row[:2] for row in weighted for _ in range(row[2])]
    options = ReadOptions(columns={"weight": "clicks"})
    pipelines.build(write_dump(tmp_path / "a.parquet", weighted), tmp_path / "a", options=options)
    pipelines.build(write_dump(tmp_path / "b.parquet", copied), tmp_path / "b")
    a, b = (querysim.load(tmp_path / name).score(*make_pairs(80)) for name in "ab")
    assert a == pytest.approx(b, abs=1e-3)


def test_a_block_of_many_distinct_words_is_stored_in_pieces_that_count_the_same(
    tmp_path, monkeypatch
):
    chance = random.Random(0)
    rows = [
        (query, " ".join([text, *("".join(chance.choices("abcdef", k=9)) for _ in range(12))]))
        for query, text in make_rows(300)
    ]
    dump = write_dump(tmp_path / "ids.parquet", rows + rows[:5])
    pipelines.build(dump, tmp_path / "whole")
    monkeypatch.setattr(prepare, "_MOST_WORDS", 1000)
    pipelines.build(dump, tmp_path / "pieces")
    assert len(read_manifest(str(tmp_path / "pieces")).dumps[0].parts) > 1
    assert total_counts(tmp_path / "pieces") == total_counts(tmp_path / "whole")
