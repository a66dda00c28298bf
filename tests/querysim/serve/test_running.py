"""Starting, updating and stopping a server."""

import asyncio
import json
import shutil
import signal
import socket
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import querysim
from querysim import pipelines
from querysim.errors import SettingsError
from querysim.serve.app import Access, Application
from querysim.serve.batching import Batcher
from querysim.serve.listening import choose_access
from querysim.serve.loaded import Loaded, ModelWatcher
from querysim.store.blobs import Stored
from tests.dumps import make_rows, write_dump
from tests.served import served

QUERIES = ["kitten collar", "diesel truck"]


@pytest.fixture
def path(model_path, tmp_path):
    return shutil.copytree(model_path, tmp_path / "model")


def update(path, seed):
    pipelines.update(path, write_dump(path.parent / f"{seed}.parquet", make_rows(100, seed)))
    return querysim.load(path)


def test_updates_arrive_under_load_with_no_failed_or_mixed_reply(path):
    models, done = [querysim.load(path)], threading.Event()
    with served(path, "--poll=0.05") as server, ThreadPoolExecutor(3) as pool:

        def ask():
            replies = []
            while not done.wait(0.01):
                replies.append(server.ask("/v1/embeddings", {"input": QUERIES}))
            return replies

        clients = [pool.submit(ask) for _ in range(3)]
        try:
            for seed in 1, 2:
                models.append(update(path, seed))
                server.wait_for(space=models[-1].space)
            last = server.ask("/v1/embeddings", {"input": QUERIES})
        finally:
            done.set()
        replies = [last, *(reply for client in clients for reply in client.result())]
    expected = {model.space: model.public().encode(QUERIES) for model in models}
    assert {status for status, _ in replies} == {200}
    assert len({reply["space"] for _, reply in replies}) == 3
    for _, reply in replies:
        vectors = [item["embedding"] for item in reply["data"]]
        assert np.allclose(vectors, expected[reply["space"]], atol=1e-6)


def test_a_damaged_update_is_passed_over_until_it_is_whole(path, caplog):
    watcher = ModelWatcher(str(path), lambda: Loaded(querysim.load(path)))
    old, space = weakref.ref(watcher.current.model), watcher.current.space
    vectors = watcher.current.model.encode(QUERIES)
    stored = Stored(str(path), update(path, 1).manifest.vectors)
    for file in path / "manifest.json", *(path / stored.path(it) for it in stored.folder.blobs):
        whole = file.read_bytes()
        file.write_bytes(whole[:-1] + b"?")
        for _ in range(20):
            watcher.look()
        assert (watcher.current.space, watcher.is_stale) == (space, True)
        file.write_bytes(whole)
    assert (watcher.current.model.encode(QUERIES) == vectors).all()
    assert [message.count("is damaged") for message in caplog.messages] == [1, 1]
    for _ in range(11):
        watcher.look()
    assert (watcher.current.space, watcher.is_stale) == (querysim.load(path).space, False)
    assert watcher.updates == 1 and old() is None


def test_sigterm_drains_and_the_log_holds_no_query_and_no_beam(model_path):
    body = json.dumps({"input": "divorce lawyer"}).encode()
    with served(model_path, python=["-X", "importtime"]) as server, server.connect() as slow:
        assert server.ask("/v1/related", {"query": "cat"})[1]["related"]
        assert server.ask("/v1/related?q=divorce", {"divorce": 1})[0] == 400
        slow.request("POST", "/v1/embeddings", body[:5], {"Content-Length": len(body)})
        server.ask("/health")
        server.process.send_signal(signal.SIGTERM)
        with pytest.raises(ConnectionError):
            for _ in range(300):
                socket.create_connection(("127.0.0.1", server.port)).close()
                time.sleep(0.1)
        slow.send(body[5:])
        assert len(json.load(slow.getresponse())["data"]) == 1
        log = server.log + server.process.communicate(timeout=60)[1]
    assert server.process.returncode == 0 and log.endswith("Stopped.\n")
    assert "uvicorn" in log and "apache_beam" not in log and "divorce" not in log


def test_one_persons_search_shapes_no_answer_unless_that_is_asked_for(path, tmp_path):
    rows = [("kitten diesel", f"bread soup {word}") for word in ("oven", "butter")]
    pipelines.update(path, write_dump(tmp_path / "one.parquet", rows))
    querysim.export_serving(path, tmp_path / "copy")
    pair = {"left": "kitten diesel", "right": "bread soup"}
    full, copy = (querysim.load(it).similarity(**pair) for it in (path, tmp_path / "copy"))
    assert full > copy + 0.05
    for flags, expected in ((), copy), (["--private"], full):
        with served(path, *flags) as server:
            assert server.ask("/v1/similarity", pair)[1]["similarity"] == pytest.approx(expected)


def test_a_failure_is_a_500_that_quotes_no_query(model_path, caplog):
    def fail(texts):
        raise KeyError(texts[0])

    watcher, sent = ModelWatcher(str(model_path), lambda: Loaded(querysim.load(model_path))), []
    watcher.current.encode = Batcher(fail)

    async def receive():
        return {"type": "http.request", "body": b'{"input": "divorce"}'}

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": "POST", "path": "/v1/embeddings", "headers": []}
    asyncio.run(Application(watcher, Access())(scope, receive, send))
    assert sent[0]["status"] == 500 and "KeyError" in caplog.text
    assert "divorce" not in caplog.text + str(sent)


def test_beyond_loopback_it_takes_a_key_or_a_flag():
    with pytest.raises(SettingsError, match=r"QUERYSIM_API_KEY.*--no-api-key"):
        choose_access("0.0.0.0", "", False, ())
    assert choose_access("0.0.0.0", "key", False, ()) == Access("key", None)
    assert choose_access("0.0.0.0", None, True, ()) == Access(None, None)
    assert b"search" in choose_access("0.0.0.0", "key", False, ["search:80"]).hosts
    assert b"127.0.0.2" in choose_access("127.0.0.2", None, False, ()).hosts


def test_what_stops_a_start_is_one_line(run, model_path):
    assert "does not exist" in run("serve", "missing", code=4, timeout=120).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run("serve", model_path, "--port", taken.getsockname()[1], code=1, timeout=120)
    assert "cannot listen on 127.0.0.1" in done.stderr


def test_a_model_without_cosine_vectors_still_compares(dump, tmp_path):
    pipelines.build(dump, tmp_path / "model", "pop")
    score = querysim.load(tmp_path / "model").similarity("cat", "dog")
    with served(tmp_path / "model") as server:
        assert (
            server.ask("/v1/similarity", {"left": "cat", "right": "dog"})[1]["similarity"] == score
        )
        status, reply = server.ask("/v1/embeddings", {"input": "cat"})
    assert status == 409 and "query.measure=cosine" in reply["error"]["message"]
