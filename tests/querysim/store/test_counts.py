"""One suite of laws, over every sketch."""

import pickle

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from querysim.learn.counter import BlockCounter
from querysim.learn.views import WINDOW
from querysim.presets import resolve
from querysim.sketches.kinds import SKETCHES
from querysim.store.counts import merge
from tests.dumps import WORDS, as_dict, make_rows

PLAIN = {"vectors.weighting": "frequency", "context.targets": "snippet"}
CONFIGS = {
    # Repeats tie the blocks of a dump together: test_repeats.py has their laws.
    "default": resolve("default", {"context.repeats": 0, "context.log": False}),
    **{kind: {"sketch.kind": kind} for kind in SKETCHES},
    "deep": {"sketch.kind": "count-min", "sketch.width": 8, "sketch.depth": 3},
    "achlioptas": {"sketch.kind": "ri", "sketch.width": 12, "sketch.distribution": "achlioptas"},
    "by snippet": {"context.unit": "snippet"},
}
CONSERVATIVE = CONFIGS["deep"] | {"sketch.conservative": True}

texts = st.lists(st.sampled_from([*WORDS[:12], "the", "..."]), max_size=8).map(" ".join)
blocks = st.lists(st.tuples(texts, texts), max_size=5)


def count(rows, config):
    if isinstance(config, dict):
        config = resolve("thesis", PLAIN | {"text.language_filter": False} | config)
    columns = [pa.array([row[at] for row in rows], pa.string()) for at in (0, 1)]
    return BlockCounter(config).count(pa.table(columns, ["query", "snippet"]))[0]


@pytest.mark.parametrize(
    "config", [*CONFIGS.values(), CONSERVATIVE], ids=[*CONFIGS, "conservative"]
)
@settings(max_examples=10)
@given(blocks, blocks, blocks)
def test_counts_form_a_group_and_no_source_changes(config, x, y, z):
    a, b, c = parts = [count(rows, config) for rows in (x, y, z)]
    before = [as_dict(part) for part in parts]
    assert as_dict(merge([a, b])) == as_dict(merge([b, a]))
    assert as_dict(merge([merge([a, b]), c])) == as_dict(merge([a, merge([b, c])]))
    assert as_dict(merge([a, count([], config)])) == as_dict(a)
    assert as_dict(merge([merge([a, b])], [b])) == as_dict(a)
    assert [as_dict(part) for part in parts] == before


@pytest.mark.parametrize("config", CONFIGS.values(), ids=CONFIGS)
@settings(max_examples=10)
@given(blocks, blocks)
def test_counting_apart_equals_counting_together(config, x, y):
    assert as_dict(merge([count(x, config), count(y, config)])) == as_dict(count(x + y, config))


def test_merged_conservative_counts_lie_between_the_truth_and_count_min():
    halves = make_rows(100, seed=1), make_rows(100, seed=2)
    exact, plain, careful = (
        merge([count(rows, config) for rows in halves]).views[WINDOW.name]
        for config in (CONFIGS["exact"], CONFIGS["deep"], CONSERVATIVE)
    )
    assert (careful.to_dense() <= plain.to_dense()).all()
    assert careful.to_dense().sum() < plain.to_dense().sum()
    keys = count(halves[0], CONFIGS["exact"]).targets
    key_of = dict(zip((keys >> np.uint64(2)).tolist(), keys.tolist(), strict=True))
    truth = exact.unpack()
    contexts = np.array([key_of[column] for column in truth.columns.tolist()], np.uint64)
    sketch = resolve("thesis", CONSERVATIVE).sketch.make()
    buckets = sketch.index_vectors(contexts).columns.reshape(-1, 3)
    targets = np.repeat(np.arange(len(truth)), truth.lengths)
    assert (careful.to_dense()[targets[:, None], buckets].min(axis=1) >= truth.values).all()


@pytest.mark.parametrize(
    "other",
    [{"sketch.width": 64}, {"sketch.seed": 1}, {"sketch.kind": "pop"}, {"context.window": 1}],
    ids=str,
)
def test_counts_made_in_different_ways_refuse_to_merge(other):
    with pytest.raises(ValueError, match="different settings"):
        merge([count(make_rows(5), {}), count(make_rows(5), other)])


def test_shards_add_up_to_the_whole_and_pickle_alone():
    counts = count(make_rows(200), {})
    shards = [pickle.loads(pickle.dumps(shard)) for shard in counts.shards(8)]
    assert as_dict(merge(shards)) == as_dict(counts)
    assert sum(shard.words.get_total_buffer_size() for shard in shards) < 2 * counts.words.nbytes


def test_a_window_skips_stop_words_and_stops_at_the_end_of_a_snippet():
    def windows(*snippets):
        counts = count([("", snippet) for snippet in snippets], {"context.window": 1})
        return {key: row for key, row in as_dict(counts).items() if key[0] == WINDOW.name}

    assert windows("cat of the dog") == windows("cat dog")
    assert windows("cat dog", "car bus") == windows("cat dog ... car bus")
    assert windows("cat dog", "car bus") != windows("cat dog car bus")
