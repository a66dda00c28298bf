"""Every job translates for Dataflow. None is sent there, and no credentials are looked for."""

import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.portability.api import beam_runner_api_pb2
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from querysim import files, pipelines
from querysim.errors import SettingsError
from querysim.pipelines.launch import engines
from tests.dumps import make_pairs, make_rows, write_dump

GRAPH_LIMIT = 10 << 20
FLAGS = [
    "--runner=DataflowRunner",
    "--project=some-project",
    "--region=europe-west1",
    "--temp_location=gs://bucket/temp",
    "--dry_run=True",
]


@pytest.fixture
def jobs(gs, monkeypatch):
    """Each job is translated, kept here, and then run locally so that the command can go on."""
    translated = []
    run = engines.run

    def translate_then_run(pipeline):
        submit = pipeline.run

        def keep():
            job = submit().job
            wheels = [
                zipfile.ZipFile(path).namelist()
                for environment in job.proto_pipeline.components.environments.values()
                for artifact in environment.dependencies
                if (path := _path_of(artifact)).endswith(".whl")
            ]
            translated.append((job.proto_pipeline, wheels))
            return _run_here(job.proto_pipeline)

        pipeline.run = keep
        run(pipeline)

    monkeypatch.setattr(engines, "run", translate_then_run)
    return translated


def _path_of(artifact):
    return beam_runner_api_pb2.ArtifactFilePayload.FromString(artifact.type_payload).path


def _run_here(graph):
    local = beam_runner_api_pb2.Pipeline.FromString(graph.SerializeToString())
    for environment in local.components.environments.values():
        environment.urn, environment.payload = "beam:env:embedded_python:v1", b""
        del environment.dependencies[:]
    return FnApiRunner().run_via_runner_api(local, PipelineOptions([]))


def upload(path):
    files.write(remote := f"gs://bucket/inputs/{path.name}", path.read_bytes())
    return remote


def test_build_update_and_score_translate_and_bring_the_package(jobs, tmp_path):
    first, second = (
        upload(write_dump(tmp_path / f"{n}.parquet", make_rows(200, n))) for n in (0, 1)
    )
    pq.write_table(pa.table(list(make_pairs(20)), ["left", "right"]), tmp_path / "pairs.parquet")
    model = "gs://bucket/dataflow"
    pipelines.build(first, model, beam_flags=FLAGS)
    assert pipelines.update(model, second, beam_flags=FLAGS).snippets == 400
    pairs = upload(tmp_path / "pairs.parquet")
    assert pipelines.score(model, pairs, tmp_path / "scores.csv", beam_flags=FLAGS) == 20
    assert len(jobs) == 10
    for graph, [wheel] in jobs:
        assert graph.ByteSize() < GRAPH_LIMIT / 10
        assert {"querysim/sketches/rows.py", "querysim/configs/default.toml"} <= set(wheel)


def test_an_image_of_ones_own_gets_no_wheel(jobs, dump):
    image = "--sdk_container_image=example.com/querysim"
    pipelines.build(upload(dump), "gs://bucket/own-image", beam_flags=[*FLAGS, image])
    assert [wheels for _, wheels in jobs] == [[]] * 4


def test_mistakes_are_refused_before_a_job_is_paid_for(jobs, dump, tmp_path):
    with pytest.raises(SettingsError, match="store that all machines share"):
        pipelines.build(dump, tmp_path / "model", beam_flags=FLAGS)
    with pytest.raises(SettingsError, match="project"):
        pipelines.build(upload(dump), "gs://bucket/none", beam_flags=[FLAGS[0], *FLAGS[2:]])
    assert not jobs
