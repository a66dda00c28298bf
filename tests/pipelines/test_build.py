import gzip
import os
import subprocess
import sys

import apache_beam as beam
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from apache_beam.metrics import MetricsFilter

import querysim
from querysim import pipelines, transforms
from querysim.errors import InputError, ModelError, SettingsError
from querysim.pipelines import counting
from querysim.presets import resolve
from querysim.store.manifest import read_manifest
from tests.conftest import COMMAND
from tests.dumps import as_dict, make_pairs, make_rows, total_counts, write_dump


def test_counts_do_not_depend_on_workers_file_order_or_hash_seed(model_path, tmp_path):
    rows = make_rows(400)
    for workers, order in ((1, [0, 1, 2]), (2, [2, 1, 0])):
        folder = tmp_path / f"dump{workers}"
        for at, part in enumerate(order):
            write_dump(folder / f"part-{at}.parquet", rows[part::3])
        output = tmp_path / f"model{workers}"
        flags = ["--set", f"run.workers={workers}", "--set", f"run.shards={2 * workers}"]
        environment = os.environ | {"PYTHONHASHSEED": str(workers)}
        subprocess.run(
            [*COMMAND, "build", folder, "-o", output, *flags], env=environment, check=True
        )
        assert total_counts(output) == total_counts(model_path)
        expected = querysim.load(model_path).score(*make_pairs(50))
        assert querysim.load(output).score(*make_pairs(50)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("conservative", [False, True])
def test_one_file_in_many_splits_and_rounds_counts_the_same(tmp_path, monkeypatch, conservative):
    dump = write_dump(tmp_path / "dump.parquet", make_rows(4000))
    pq.write_table(pq.read_table(dump), dump, row_group_size=500)
    settings = {"sketch.kind": "count-min", "sketch.width": 8, "sketch.depth": 2}
    config = resolve("thesis", settings | {"sketch.conservative": conservative})
    if conservative:  # It depends on where blocks end, but not on rounds or workers.
        monkeypatch.setattr(counting, "BLOCK_BYTES", 1)
    pipelines.build(dump, tmp_path / "whole", config)
    monkeypatch.setattr(counting, "BLOCK_BYTES", 1)
    monkeypatch.setattr(counting, "_ROUND_SHARE", 0)
    pipelines.build(dump, tmp_path / "rounds", config, {"run.workers": 1})
    assert len(read_manifest(str(tmp_path / "rounds")).dumps[0].parts) > 1
    assert total_counts(tmp_path / "rounds") == total_counts(tmp_path / "whole")


def test_a_file_that_cannot_be_split_is_stored_block_by_block(tmp_path, monkeypatch):
    rows = make_rows(1000) * 300
    with gzip.open(tmp_path / "dump.tsv.gz", "wt", compresslevel=1) as dump:
        dump.writelines(f"{query}\t{text}\n" for query, text in [("query", "snippet"), *rows])
    pipelines.build(write_dump(tmp_path / "dump.parquet", rows), tmp_path / "whole")
    monkeypatch.setattr(counting, "BLOCK_BYTES", 1)
    summary = pipelines.build(tmp_path / "dump.tsv.gz", tmp_path / "blocks")
    assert summary.counters["snippets_kept"] == len(rows)
    assert len(read_manifest(str(tmp_path / "blocks")).dumps[0].parts) > 1
    assert total_counts(tmp_path / "blocks") == total_counts(tmp_path / "whole")


def test_the_transforms_count_in_a_pipeline_of_ones_own(dump, model_path):
    from apache_beam.testing.util import assert_that, equal_to

    rows = pq.read_table(dump)
    pipeline = beam.Pipeline("FnApiRunner")
    # Repeats are found within a block, so all the rows of a query go into one.
    halves = [rows.filter(pc.starts_with(rows["query"], "c").to_numpy() == it) for it in (0, 1)]
    blocks = pipeline | beam.Create([0, 1]) | beam.Map(lambda at: ("all", 1, halves[at]))
    sketches, _ = blocks | transforms.SketchSnippets(resolve("default"))
    merged = sketches | beam.CombinePerKey(transforms.MergeCounts()) | beam.Values()
    assert_that(merged | beam.Map(as_dict), equal_to([total_counts(model_path)]))
    read = pipeline.run().metrics().query(MetricsFilter().with_name("snippets_read"))
    assert read["counters"][0].result == 400


def test_filters_say_what_they_dropped(tmp_path):
    german = "Der Hund ist ein Haustier und wird von vielen Menschen in der Stadt gehalten"
    english = "The dog is an animal that many people keep at home in the city"
    rows = [("dog", english), ("dog", english + " café"), ("hund", german), ("dog", " ")]
    dump = write_dump(tmp_path / "a.parquet", rows)
    summary = pipelines.build(dump, tmp_path / "m", "thesis", {"vectors.weighting": "frequency"})
    assert {name: n for name, n in summary.counters.items() if "words" not in name} == {
        "snippets_read": 4,
        "filtered_empty": 1,
        "filtered_not_ascii": 1,
        "filtered_language": 1,
        "snippets_kept": 1,
        "targets_found": 1,
    }


@pytest.mark.parametrize(
    ("rows", "preset", "cause"),
    [
        ([("a", ""), ("b", " ")], "default", "2 without a snippet"),
        ([("a", "the of and")], "default", "stop words"),
        ([("a", "naïve café")], "thesis", "text.ascii_only"),
        ([("zebra", "cat dog")], "thesis", "context.targets=snippet"),
        ([("cat", "cat dog")] * 9, "default", "vectors.min_count=1"),
    ],
)
def test_a_build_that_learns_nothing_says_why_and_leaves_nothing(tmp_path, rows, preset, cause):
    dump = write_dump(tmp_path / "a.parquet", rows)
    with pytest.raises(InputError, match=f"nothing to learn.*{cause}"):
        pipelines.build(dump, tmp_path / "model", preset)
    assert list(tmp_path.iterdir()) == [dump]


def test_a_model_is_replaced_only_when_asked_and_other_folders_never(dump, tmp_path):
    model = tmp_path / "model"
    model.mkdir()
    pipelines.build(dump, model, "thesis")
    (model / "notes.txt").write_text("mine")
    with pytest.raises(ModelError, match="--overwrite"):
        pipelines.build(dump, model)
    pipelines.build(dump, model, "thesis", {"context.window": 1}, overwrite=True)
    assert querysim.load(model).config.context.window == 1
    assert (model / "notes.txt").read_text() == "mine"

    for name in ("vectors/mine.npy", "manifest.json"):
        other = tmp_path / name.replace("/", "-")
        (other / name).parent.mkdir(parents=True)
        (other / name).write_text("{}")
        for target in (other, other / name):
            with pytest.raises(ModelError, match="is not a model"):
                pipelines.build(dump, target, overwrite=True)
        assert [path.read_text() for path in other.rglob("*") if path.is_file()] == ["{}"]


def test_derive_equals_a_build_with_those_settings(dump, model_path, tmp_path):
    settings = {"vectors.dimensions": 8, "vectors.min_count": 50, "query.word_weights": "none"}
    pipelines.derive(model_path, tmp_path / "derived", settings)
    pipelines.build(dump, tmp_path / "built", settings=settings)
    derived, built = (querysim.load(tmp_path / name) for name in ("derived", "built"))
    assert derived.score(*make_pairs(50)) == pytest.approx(built.score(*make_pairs(50)), abs=1e-4)
    assert derived.space != querysim.load(model_path).space
    with pytest.raises(SettingsError, match=r"context\.window cannot change"):
        pipelines.derive(model_path, tmp_path / "other", {"context.window": 1})


@pytest.mark.parametrize("flags", [[], ["--runner=DirectRunner"]])
def test_local_runs_open_no_socket_and_start_no_process(dump, tmp_path, flags):
    script = f"""
import sys, psutil
from querysim import pipelines
def look(*_):
    me = psutil.Process()
    assert not me.net_connections("inet") and not me.children()
    looks.append(1)
def audit(event, arguments):
    assert event not in ("socket.connect", "socket.getaddrinfo"), arguments
looks = []
sys.addaudithook(audit)
pipelines.build({str(dump)!r}, "model", "thesis", beam_flags={flags!r}, progress=look)
assert len(looks) > 5
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_a_worker_that_dies_fails_the_job(dump, tmp_path, monkeypatch):
    monkeypatch.setattr("querysim.learn.counter.BlockCounter.count", lambda *_: sys.exit(9))
    with pytest.raises(RuntimeError, match="SystemExit"):
        pipelines.build(dump, tmp_path / "model", settings={"run.workers": 2})
    assert not list(tmp_path.iterdir())
