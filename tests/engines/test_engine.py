"""Build, update and score on the engine that QUERYSIM_ENGINE names, against the local run.

Data and models are on S3. The workers cannot see the launcher's folder, its variables or its copy
of querysim, and they learn where S3 is only from the job.
"""

import os
import shlex
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import querysim
from querysim import files, pipelines
from querysim.errors import QuerysimError
from querysim.pipelines.launch import on_workers
from querysim.pipelines.launch.shipping import write_wheel
from tests.dumps import make_pairs, make_rows, total_counts, write_dump
from tests.engines import servers, workers
from tests.engines.clusters import Cluster
from tests.engines.network import HUB

ENGINE = os.environ.get("QUERYSIM_ENGINE", "")
ENGINE_FLAGS = {"flink": ["--parallelism=2"], "spark": ["--environment_cache_millis=20000"]}
CRASHING = [] if ENGINE == "prism" else ["--beam_plugins=crashing.Plugin"]


def flags(pool=workers.PORT):
    return [
        "--runner=PortableRunner",
        f"--job_endpoint={servers.HOST}:{servers.JOB_PORT}",
        "--environment_type=EXTERNAL",
        f"--environment_config={servers.HOST}:{pool}",
        *ENGINE_FLAGS.get(ENGINE, []),
        *servers.S3_FLAGS,
    ]


@pytest.fixture(scope="module")
def launcher(tmp_path_factory):
    return tmp_path_factory.mktemp("launcher")


@pytest.fixture(scope="module")
def cluster(s3, launcher, tmp_path_factory):
    """The workers' home."""
    if not ENGINE:
        pytest.skip("needs QUERYSIM_ENGINE")
    home = tmp_path_factory.mktemp(ENGINE)
    workers.install(home, write_wheel(launcher))
    with Cluster(home, partial(workers.pool, home, launcher)) as running:
        getattr(running, ENGINE)()
        yield home


def upload(path):
    files.write(remote := f"s3://bucket/inputs/{path.name}", path.read_bytes())
    return remote


def score_on_cluster(model, lefts, rights, folder, beam_flags):
    pq.write_table(pa.table({"left": lefts, "right": rights}), folder / "pairs.parquet")
    pipelines.score(
        model, upload(folder / "pairs.parquet"), folder / "scores.parquet", beam_flags=beam_flags
    )
    return pq.read_table(folder / "scores.parquet")["similarity"].to_pylist()


def assert_same_scores(actual, local, lefts, rights):
    expected = np.array(querysim.load(local).score(lefts, rights), float)
    assert np.isfinite(expected).mean() > 0.5
    np.testing.assert_allclose(np.array(actual, float), expected, atol=1e-4, rtol=0)
    print(f"largest difference: {np.nanmax(np.abs(np.array(actual, float) - expected)):.1e}")


def test_a_workers_error_reaches_the_user_as_it_would_locally(cluster, launcher, run):
    rows = b'{"query": "cat", "snippet": "a cat purrs"}\n' * 40_000
    (launcher / "bad.jsonl").write_bytes(rows + b"{broken\n")
    command = ["build", upload(launcher / "bad.jsonl"), "-o", "s3://bucket/bad"]
    expected = run(*command, *servers.S3_FLAGS, code=3).stderr
    assert "line 40001" in expected
    assert run(*command, *flags(), code=3).stderr == expected
    assert files.walk("s3://bucket/bad") == []


def test_workers_without_querysim_install_the_wheel_that_the_job_brings(
    cluster, launcher, tmp_path
):
    if ENGINE != "prism":
        pytest.skip("needs an engine that starts one worker, since they would share one folder")
    model, local, pairs = "s3://bucket/shipped", launcher / "shipped", make_pairs(50)
    dump = write_dump(launcher / "shipped.parquet", make_rows(300))
    pipelines.build(dump, local)
    pipelines.build(dump, model, beam_flags=servers.S3_FLAGS)
    port = workers.PORT + 1
    workers.install(tmp_path, None)
    with workers.pool(tmp_path, launcher, HUB, port=port):
        with pytest.raises(QuerysimError, match="do not have querysim"):
            score_on_cluster(model, *pairs, launcher, flags(port))
        bringing = [*flags(port), f"--extra_package={write_wheel(launcher)}"]
        assert_same_scores(score_on_cluster(model, *pairs, launcher, bringing), local, *pairs)


def test_a_real_dump_equals_the_local_run(cluster, launcher, run):
    if not (dump := os.environ.get("QUERYSIM_DUMP")):
        pytest.skip("name a Parquet file or folder with DUMP=")
    model, local = "s3://bucket/real", launcher / "real"
    for output, beam_flags in ((local, []), (model, [*flags(), *CRASHING])):
        more = shlex.split(os.environ.get("BUILD_FLAGS", ""))
        print(run("build", dump, "-o", output, *more, *beam_flags).stderr)
    assert total_counts(model) == total_counts(local)
    queries = pq.read_table(dump, columns=["query"])["query"].unique().to_pylist()[:2000]
    pairs = queries[:-1], queries[1:]
    assert_same_scores(score_on_cluster(model, *pairs, launcher, flags()), local, *pairs)


# Last, since it leaves the cluster one node short.
def test_build_update_and_score_equal_the_local_run_though_a_node_dies(
    cluster, launcher, monkeypatch
):
    parts = [write_dump(launcher / f"{n}.parquet", make_rows(300, n)) for n in range(3)]
    (launcher / "stop.txt").write_text("the\ndiesel\n")
    shards = {"run.shards": 4}
    settings = {"text.stop_words": str(launcher / "stop.txt"), **shards}
    if ENGINE == "prism":  # The other way through derive, where marginals are joined.
        settings["sketch.kind"] = "exact"
    model, local = "s3://bucket/model", launcher / "local"
    pipelines.build(parts[:2], local, settings=settings)
    expected = pipelines.update(local, parts[2], shards, settle=0)

    pipelines.build(list(map(upload, parts[:2])), model, settings=settings, beam_flags=flags())
    if ENGINE == "prism":  # As for many files, the workers plan the input. That takes more jobs.
        monkeypatch.setattr(on_workers, "_FEW_ITEMS", 0)
    summary = pipelines.update(model, upload(parts[2]), shards, beam_flags=flags() + CRASHING)
    assert (cluster / "killed-node").exists() == (ENGINE != "prism")
    assert (cluster / "killed-worker").exists() == (ENGINE == "flink")
    assert summary.counters == expected.counters and summary.snippets == expected.snippets > 600
    assert total_counts(model) == total_counts(local)
    pairs = make_pairs(200)
    assert_same_scores(score_on_cluster(model, *pairs, launcher, flags()), local, *pairs)
    assert_same_scores(querysim.load(model, servers.S3_FLAGS).score(*pairs), local, *pairs)
