"""What holds on every runner, checked without a cluster. tests/engines uses real ones."""

import pickle

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import querysim
from querysim import pipelines
from querysim.errors import InputError, QuerysimError, SettingsError
from querysim.learn.counter import BlockCounter
from querysim.pipelines import counting, scoring
from querysim.pipelines.launch import engines, on_workers
from querysim.pipelines.launch.runner import split_flags
from querysim.presets import resolve
from querysim.store.counts import merge
from querysim.tables import write_table
from querysim.transforms import derive, work
from querysim.transforms.merge import MergeCounts, pack, unpack
from tests.dumps import make_pairs, make_rows, total_counts, write_dump

# Beam's portable job service, inside this process: the way that a cluster goes.
EMBEDDED = [
    "--runner=PortableRunner",
    "--job_endpoint=embed",
    "--environment_type=beam:env:embedded_python:v1",
]


def stored(model):
    found = [path for path in model.rglob("*/*") if path.is_file()]
    return sorted((path.name, path.read_bytes()) for path in found)


def test_work_that_is_done_three_times_gives_the_same_files(tmp_path, monkeypatch):
    days = [write_dump(tmp_path / f"{n}.parquet", make_rows(200, n)) for n in range(2)]
    pq.write_table(pa.table(list(make_pairs(50)), ["left", "right"]), tmp_path / "pairs.parquet")

    def outcome(name):
        model, scores = tmp_path / name, tmp_path / f"{name}.csv"
        pipelines.build(days[0], model, settings={"run.shards": 4})
        summary = pipelines.update(model, days[1], {"run.shards": 4}, settle=0)
        pipelines.score(model, tmp_path / "pairs.parquet", scores)
        return stored(model), summary.counters, scores.read_bytes()

    expected, process = outcome("once"), work._Watched.process

    def failed_then_kept_then_late(self, element, **side_inputs):
        next(process(self, element, **side_inputs), None)
        yield from process(self, element, **side_inputs)
        list(process(self, element, **side_inputs))

    monkeypatch.setattr(work._Watched, "process", failed_then_kept_then_late)
    assert outcome("thrice") == expected


def test_a_cluster_merges_counts_only_after_the_shuffle(dump, model_path, tmp_path, monkeypatch):
    monkeypatch.setattr(MergeCounts, "merge_accumulators", None)
    pipelines.build(dump, tmp_path / "model", beam_flags=EMBEDDED)
    assert total_counts(tmp_path / "model") == total_counts(model_path)


def test_workers_write_the_scores_in_small_parts_that_sort_in_order(
    model_path, tmp_path, monkeypatch
):
    monkeypatch.setattr(scoring, "_CLUSTER_BLOCK_BYTES", 2000)
    lefts, rights = make_pairs(300)
    pq.write_table(pa.table({"left": lefts, "right": rights}), pairs := tmp_path / "pairs.parquet")
    flags, parts = [*EMBEDDED, f"--temp_location={tmp_path}"], tmp_path / "out/part-*.parquet"
    assert pipelines.score(model_path, pairs, parts, beam_flags=flags) == 300
    found = sorted(parts.parent.iterdir())
    scores = pa.concat_tables(map(pq.read_table, found))
    assert len(found) > 3 and scores["left"].to_pylist() == lefts
    expected = querysim.load(model_path).score(lefts, rights)
    assert scores["similarity"].to_pylist() == pytest.approx(expected, abs=1e-5)
    with pytest.raises(SettingsError, match="Remove it first"):
        pipelines.score(model_path, pairs, parts)


def test_the_commonest_word_in_the_widest_sketch_is_a_small_element():
    width, chance = 2**22, np.random.default_rng(0)
    letters = chance.integers(ord("a"), ord("z") + 1, (200_000, 8), np.uint8)
    snippets = [f"omnipresent {word.decode()}" for word in letters.view("S8").ravel()]
    config = resolve("default", {"sketch.width": width, "text.stemming": "none"})
    counts, _ = BlockCounter(config).count(
        pa.table({"query": [""] * len(snippets), "snippet": snippets})
    )
    row = counts.take(np.flatnonzero(counts.words.to_numpy(False) == "omnipresent"))
    cells = len(snippets)
    encoded = len(beam.coders.FastPrimitivesCoder().encode(row))
    # Even with every column filled, the row fits Flink's sort buffer, the tightest limit.
    assert cells < encoded and encoded / cells * width < 64 << 20


@pytest.mark.parametrize(
    "sketch",
    [{"kind": "exact"}, {"kind": "count-min", "depth": 32, "width": 2**17}, {"width": 2**22}],
    ids=str,
)
def test_a_block_of_any_sketch_is_shuffled_in_small_records(sketch, monkeypatch):
    monkeypatch.setattr("querysim.transforms.merge._RECORD_BYTES", limit := 2000)
    config = resolve("default", {f"sketch.{key}": value for key, value in sketch.items()})
    queries, snippets = zip(*make_rows(300), strict=True)
    counts, _ = BlockCounter(config).count(pa.table({"query": queries, "snippet": snippets}))
    pieces = [unpack(record) for _, record in pack("key", counts)]
    assert len(pieces) > 2
    assert all(piece.slice(0, len(piece) - 1).size <= limit for piece in pieces)
    assert pickle.dumps(merge(pieces)) == pickle.dumps(counts)


def test_the_widest_sketch_joins_its_marginals_and_scores_the_same(dump, tmp_path, monkeypatch):
    pipelines.build(dump, tmp_path / "joined", settings={"sketch.width": 2**22, "run.shards": 4})
    monkeypatch.setattr(derive, "_SHARED_COLUMNS", 2**22)
    pipelines.derive(tmp_path / "joined", tmp_path / "shared", {"run.shards": 4})
    joined, shared = (querysim.load(tmp_path / name) for name in ("joined", "shared"))
    assert joined.score(*make_pairs(50)) == pytest.approx(shared.score(*make_pairs(50)), abs=1e-4)


@pytest.mark.parametrize("flags", [[], EMBEDDED], ids=["local", "cluster"])
def test_an_input_that_workers_plan_gives_the_same_counts(flags, tmp_path, monkeypatch):
    rows = [{"query": query, "snippet": f'"\n{text}'} for query, text in make_rows(600)]
    (folder := tmp_path / "dump").mkdir()
    for at, suffix in enumerate(["csv", "jsonl", "parquet"]):
        write_table(pa.Table.from_pylist(rows[at::3]), f"{folder}/part.{suffix}", escape=False)
    pipelines.build(folder, tmp_path / "expected")

    monkeypatch.setattr(on_workers, "_FEW_BYTES", 0)
    monkeypatch.setattr(counting, "block_bytes", lambda _: 4000)
    monkeypatch.setattr(work, "_PAGE_ITEMS", 2)
    jobs = set()
    pipelines.build(
        folder, tmp_path / "model", beam_flags=flags, progress=lambda doing, _: jobs.add(doing)
    )
    assert total_counts(tmp_path / "model") == total_counts(tmp_path / "expected")
    assert ("Planning" in jobs) == bool(flags)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--runner=DaskRunner", "wrong scores"),
        ("--runner=FlankRunner", "FlankRunner"),
        ("--s3_secret_acess_key=hush", r"has the flag --s3_secret_acess_key\.$"),
    ],
)
def test_wrong_flags_are_refused(flag, message, dump, tmp_path):
    with pytest.raises(SettingsError, match=message):
        pipelines.build(dump, tmp_path / "model", beam_flags=[flag])
    assert not (tmp_path / "model").exists()


def test_a_job_servers_own_flags_pass_through():
    arguments = ["in", "--runner", "FlinkRunner", "--object_reuse=true", "--no-such=1"]
    assert split_flags(arguments) == (
        ["--runner=FlinkRunner", "--object_reuse=true"],
        ["in", "--no-such=1"],
    )


@pytest.mark.parametrize(
    ("last_line", "kind", "message"),
    [
        ("querysim.errors.InputError: a.csv: bad.\nFix it.", InputError, "a.csv: bad.\nFix it."),
        ("OSError: [Errno 28] No space", QuerysimError, "failed: OSError: [Errno 28] No space ("),
    ],
)
def test_a_runners_report_becomes_one_plain_error(last_line, kind, message):
    error = engines.explain(
        "Pipeline failed: java.lang.RuntimeException: Traceback (most recent call last):\n"
        f"  File \"x.py\", line 1\n{last_line} [while running 'Step']\n\tat Some.java"
    )
    assert type(error) is kind and message in str(error) and "Traceback" not in str(error)
