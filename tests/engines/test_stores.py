"""Files, leases and whole models on a real S3 server, a real HDFS, and a stand-in for GCS."""

import errno
import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pytest
from msgspec.structs import replace

import querysim
from querysim import files, pipelines
from querysim.errors import BusyError, SettingsError
from querysim.files import remote
from querysim.store.draft import Draft
from querysim.store.lease import lease
from querysim.store.manifest import encode, read_manifest
from tests.dumps import make_pairs, make_rows, total_counts, write_dump
from tests.engines import servers

FLAGS = servers.S3_FLAGS + servers.HDFS_FLAGS


@pytest.fixture(scope="module")
def hdfs(offline: None, tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    with servers.hdfs(tmp_path_factory.mktemp("hdfs")):
        files.configure(FLAGS)
        files.write("hdfs:///data/first", b"")
        yield "hdfs://data"


@pytest.fixture(params=["s3", "gs", "hdfs"])
def folder(request: pytest.FixtureRequest) -> str:
    root: str = request.getfixturevalue(request.param)
    files.configure(FLAGS)
    return f"{root}/{uuid.uuid4().hex}"


def below(folder: str) -> list[str]:
    return [file.path.removeprefix(f"{folder}/") for file in files.walk(folder)]


@pytest.mark.parametrize(
    "data", [b"", b"\x1f\x8b is not gzip", bytes(range(256)) * 80_000], ids=len
)
def test_a_file_is_overwritten_whole_and_read_as_stored(folder: str, data: bytes) -> None:
    path = f"{folder}/a.gz"
    files.write(path, b"older")
    files.write(path, memoryview(data))
    assert files.read(path) == data
    with files.open_read(path) as stream:
        stream.seek(len(data) // 2)
        assert stream.read(100) == data[len(data) // 2 :][:100]
    [file] = files.walk(folder)
    assert (file.path, file.size) == (path, len(data))
    assert abs(file.modified - time.time()) < 60


def test_names_are_literal_and_folders_end_at_a_slash(folder: str) -> None:
    names = ["day1/deep/b", "day1/x y%20+é#", "day10/a", "p1", "p[1]"]
    for name in names:
        files.write(f"{folder}/{name}", name.encode())
    assert below(folder) == names
    assert [files.read(f"{folder}/{name}").decode() for name in names] == names
    assert files.exists(f"{folder}/day1") and not files.exists(f"{folder}/day")
    assert files.expand(f"{folder}/day*") == [f"{folder}/day1", f"{folder}/day10"]
    assert files.expand(f"{folder}/**/b") == [f"{folder}/day1/deep/b"]
    assert files.expand(f"{folder}/p[1]") == [f"{folder}/p[1]"]
    for name in ("day1", "p[1]", "absent"):
        files.delete(f"{folder}/{name}")
    assert below(folder) == ["day10/a", "p1"]


def test_a_missing_file_fails_as_on_a_disk(folder: str) -> None:
    assert files.walk(folder) == files.expand(folder) == files.expand(f"{folder}/*") == []
    for call in (files.read, files.open_read):
        with pytest.raises(FileNotFoundError) as error:
            call(f"{folder}/absent")
        assert error.value.filename == f"{folder}/absent"


def test_a_stream_outlasts_one_failure_and_reports_two_as_a_disk_would(folder, monkeypatch):
    files.write(path := f"{folder}/file", b"whole")
    with remote.store(path) as store:
        read, kind = store.read, store.failures[-1]
    failures = [kind.__new__(kind) for _ in range(3)]

    def flaky(*arguments):
        if failures:
            raise failures.pop()
        return read(*arguments)

    monkeypatch.setattr(store, "read", flaky)
    with files.open_read(path) as stream:
        with pytest.raises(OSError) as error:
            stream.read(5)
        assert (error.value.errno, error.value.filename) == (errno.EIO, path)
        assert stream.read(5) == b"whole"


def test_old_versions_are_erased_in_one_folder_only(s3):
    files.configure(FLAGS)
    with remote.store(s3) as store:
        boto = store._boto
    boto.create_bucket(Bucket="versioned")
    boto.put_bucket_versioning(Bucket="versioned", VersioningConfiguration={"Status": "Enabled"})
    for name in ("model/kept", "model/gone", "model2/kept"):
        for content in (b"old", b"new"):
            files.write(f"s3://versioned/{name}", content)
    files.delete("s3://versioned/model/gone")
    assert files.erase_versions("s3://versioned/model") is None
    left = boto.list_object_versions(Bucket="versioned")
    assert sorted(it["Key"] for it in left["Versions"]) == ["model/kept", *["model2/kept"] * 2]
    assert not left.get("DeleteMarkers") and files.read("s3://versioned/model/kept") == b"new"
    files.configure([*FLAGS, "--s3_secret_access_key=wrong-secret"])
    assert "may stay recoverable" in files.erase_versions("s3://versioned/model")


def test_old_generations_are_erased_and_soft_delete_is_told_of(gs, monkeypatch):
    with remote.store(gs) as store:
        bucket = store._beam.client.bucket("generations")
    bucket.versioning_enabled = True
    bucket.create(project="some-project")
    for name in ("model/kept", "model/gone", "model2/kept"):
        for content in (b"old", b"new"):
            files.write(f"gs://generations/{name}", content)
    files.delete("gs://generations/model/gone")
    assert files.erase_versions("gs://generations/model") is None
    left = sorted(it.name for it in bucket.list_blobs(versions="true"))
    assert left == ["model/kept", *["model2/kept"] * 2]
    assert files.read("gs://generations/model/kept") == b"new"
    # The stand-in has no soft delete.
    monkeypatch.setattr(type(bucket.soft_delete_policy), "retention_duration_seconds", 604800)
    assert "7 days" in files.erase_versions("gs://generations/model")


def test_snapshots_are_told_of(hdfs):
    files.configure(FLAGS)
    files.write("hdfs:///snapped/model/file", b"")
    with remote.store(hdfs) as store:
        store._client.allow_snapshot("/snapped")
        assert files.erase_versions("hdfs:///snapped/model") is None
        store._client.create_snapshot("/snapped")
    assert "/snapped has snapshots" in files.erase_versions("hdfs:///snapped/model")


def test_the_copy_that_publishes_on_gcs_is_retried(gs, monkeypatch):
    import requests

    files.write(f"{gs}/pending", b"new")
    send, failures = requests.Session.send, [requests.ConnectionError()]

    def flaky(session, request, **options):
        if "/copyTo/" in request.url and failures:
            raise failures.pop()
        return send(session, request, **options)

    monkeypatch.setattr(requests.Session, "send", flaky)
    files.move(f"{gs}/pending", f"{gs}/published")
    assert not failures and files.read(f"{gs}/published") == b"new"


def test_an_hdfs_path_may_name_its_name_node(hdfs):
    files.configure(FLAGS)
    files.write(f"{hdfs}/named", b"found")
    for node in ("", servers.HOST, f"{servers.HOST}:8020"):
        assert files.expand(f"hdfs://{node}/data/nam*") == [path := f"hdfs://{node}/data/named"]
        assert files.read(path) == b"found"
    for node in ("other", "other:8020"):
        with pytest.raises(SettingsError, match="neither the name node"):
            files.write(f"hdfs://{node}/data/named", b"")
    files.configure([*FLAGS, "--hdfs_full_urls"])
    assert files.read("hdfs://other/data/named") == b"found"


def test_a_silent_name_node_is_given_up_on(offline, monkeypatch):
    monkeypatch.setattr("querysim.files.hdfs._TIMEOUT_SECONDS", 0.2)
    with socket.create_server((servers.HOST, 0)) as silent:
        files.configure([*FLAGS, f"--hdfs_port={silent.getsockname()[1]}"])
        with pytest.raises(OSError, match="timed out") as error:
            files.walk("hdfs:///data")
    assert error.value.errno == errno.EIO


def test_one_of_two_writers_gets_the_lease(folder: str) -> None:
    start, end = threading.Barrier(2), threading.Barrier(2, timeout=60)

    def compete(_: int) -> str:
        start.wait()
        try:
            with lease(folder, 20) as held:
                end.wait()
                held.check()
                return "wrote"
        except BusyError:
            end.wait()
            return "busy"

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(compete, range(2))) == ["busy", "wrote"]
    assert below(folder) == []


@pytest.mark.parametrize("is_overtaken", [False, True])
def test_a_request_to_publish_that_arrives_late_replaces_nothing(
    folder: str, model_path: Path, is_overtaken: bool, monkeypatch: pytest.MonkeyPatch
) -> None:
    old, move = read_manifest(str(model_path)), files.move
    files.write(f"{folder}/manifest.json", encode(old))

    def late(source: str, target: str) -> None:
        if is_overtaken:
            Draft(folder, lambda: None).sweep()  # The first thing that the next writer does.
        move(source, target)

    monkeypatch.setattr(files, "move", late)
    with pytest.raises(OSError, match="manifest") if is_overtaken else nullcontext():
        Draft(folder, lambda: None).commit(replace(old, space="late"))
    assert read_manifest(folder).space == (old.space if is_overtaken else "late")
    assert below(folder) == ["manifest.json"]


def test_a_remote_model_takes_dumps_in_and_out_like_a_local_one(
    folder: str, tmp_path: Path
) -> None:
    days = [write_dump(tmp_path / f"day{n}.parquet", make_rows(200, n)) for n in range(3)]
    for day in days:
        files.write(f"{folder}/landing/{day.name}", day.read_bytes())
    model, local, pairs = f"{folder}/model", tmp_path / "model", make_pairs(50)
    pipelines.build(f"{folder}/landing/day0.parquet", model, beam_flags=FLAGS)
    reader = querysim.load(model, FLAGS)
    before = reader.score(*pairs)
    pipelines.update(model, f"{folder}/landing", settle=0, beam_flags=FLAGS)
    pipelines.forget(model, "day0.parquet", beam_flags=FLAGS)
    pipelines.build(days[1:], local)

    assert total_counts(model) == total_counts(local)
    expected = querysim.load(local).score(*pairs)
    assert querysim.load(model, FLAGS).score(*pairs) == pytest.approx(expected, abs=1e-4)
    assert reader.score(*pairs) == before != expected
    assert len(below(model)) == len([it for it in below(str(local)) if it != ".lock"])
    assert servers.S3_SECRET.encode() not in files.read(f"{model}/manifest.json")


def test_commands_find_the_store_by_the_environment(s3: str, dump: Path, run: Any) -> None:
    env = os.environ | {"QUERYSIM_BEAM_FLAGS": " ".join(FLAGS)}
    model = f"{s3}/by-environment"
    run("build", dump, "-o", model, env=env)
    assert float(run("compare", model, "cat", "cat", env=env).stdout) == pytest.approx(1)
    files.configure(FLAGS)
    with lease(model):
        assert "another command" in run("update", model, dump, env=env, code=5).stderr


def test_a_listing_goes_past_the_first_page(s3: str) -> None:
    files.configure(FLAGS)
    names = [f"{n:04}" for n in range(1010)]
    for name in names:
        files.write(f"{s3}/many/{name}", b"")
    assert below(f"{s3}/many") == names


def test_wrong_credentials_are_reported_at_once_and_not_shown(s3: str) -> None:
    files.configure([*FLAGS, "--s3_secret_access_key=wrong-secret"])
    with pytest.raises(PermissionError, match="SignatureDoesNotMatch") as error:
        files.walk(f"{s3}/anything")
    assert "wrong-secret" not in str(error.value)
