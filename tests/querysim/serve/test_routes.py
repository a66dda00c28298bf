"""One real server, asked by real clients."""

import json
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import openai
import pytest
from prometheus_client.parser import text_string_to_metric_families

import querysim
from querysim.serve.bodies import MOST_BYTES
from tests.browser import browser  # noqa: F401
from tests.dumps import make_pairs
from tests.served import served

KEY = "s3cret"
LOG = ["kitten collar", "puppy leash", "diesel truck", "bread recipe"]
QUERIES = ["kitten collar", "diesl truck", "crème brûlée 🍕", ""]


@pytest.fixture(scope="module")
def model(model_path):
    return querysim.load(model_path).public()


@pytest.fixture(scope="module")
def server(model_path, tmp_path_factory):
    (log := tmp_path_factory.mktemp("log") / "log.csv").write_text("\n".join(["query", *LOG]))
    with served(model_path, "--among", log, "--allow-host", "Search.Example", key=KEY) as server:
        yield server


def client(server, key=KEY):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key=key, max_retries=0).embeddings


@pytest.mark.parametrize("options", [{}, {"encoding_format": "float"}], ids=["base64", "float"])
def test_openais_client_gets_the_models_vectors(server, model, options):
    reply = client(server).create(input=QUERIES, model="any", user="ann", **options)
    vectors = np.array([item.embedding for item in reply.data])
    assert vectors == pytest.approx(model.encode(QUERIES), abs=1e-6)
    assert [item.index for item in reply.data] == [0, 1, 2, 3]
    assert (reply.space, reply.usage.total_tokens) == (model.space, 7)
    one = client(server).create(input=QUERIES[0], model="", dimensions=vectors.shape[1], **options)
    assert one.data[0].embedding == pytest.approx(vectors[0], abs=1e-6)


def test_openais_client_understands_the_errors(server):
    with pytest.raises(openai.AuthenticationError, match="Bearer KEY"):
        client(server, "wrong").create(input="cat", model="")
    with pytest.raises(openai.BadRequestError, match="text, not tokens"):
        client(server).create(input=[[9906, 1917]], model="")
    with pytest.raises(openai.BadRequestError, match=r"have \d+ dimensions"):
        client(server).create(input="cat", model="", dimensions=7)


@pytest.mark.skipif(not shutil.which("java"), reason="needs a JDK")
def test_javas_default_client_is_answered(server, model):
    # The body is the one in OpenSearch's blueprint for a connector to OpenAI.
    body = '{ "input": ["kitten collar"], "model": "text-embedding-ada-002" }'
    command = [
        "java",
        Path(__file__).with_name("Ask.java"),
        f"{server.url}/v1/embeddings",
        KEY,
        body,
    ]
    replies = map(json.loads, subprocess.check_output(command, timeout=120).splitlines())
    vectors = np.array([reply["data"][0]["embedding"] for reply in replies])
    assert vectors == pytest.approx(model.encode(["kitten collar"] * 2), abs=1e-6)


def test_requests_that_arrive_together_each_get_their_own_answer(server, model):
    lefts, rights = make_pairs(300)

    def ask(at):
        # Sizes differ, and some requests are long enough to go to a thread.
        texts = lefts[at : at + (100 if at % 50 == 0 else 1 + at % 3)]
        data = server.ask("/v1/embeddings", {"input": texts})[1]["data"]
        assert np.allclose([it["embedding"] for it in data], model.encode(texts), atol=1e-6)
        return server.ask("/v1/similarity", {"left": lefts[at], "right": rights[at]})[1]

    with ThreadPoolExecutor(16) as pool:
        scores = [reply["similarity"] for reply in pool.map(ask, range(300))]
    assert scores == pytest.approx(model.score(lefts, rights), abs=1e-5)


def test_related_searches_the_log(server, model):
    found = server.ask("/v1/related", {"query": "collar for cats", "k": 1})[1]["related"]
    [(text, score)] = model.related("collar for cats", 1, LOG)
    assert found == [{"text": text, "similarity": pytest.approx(score)}]


def test_rewrite_mends_a_slip_and_leaves_the_rest(server):
    mended, left = (server.ask("/v1/rewrite", {"query": it})[1] for it in ("pyhton parser", "cat"))
    assert (mended["corrected"], mended["rewrite"]) == ("python parser", "python parser")
    assert (left["rewrite"], left["reason"]) == ("cat", "")


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/v1/embeddings", b"", 400),
        ("/v1/embeddings", b'{"input": "\xff"}', 400),
        ("/v1/embeddings", b'{"input": "\\ud800"}', 400),
        ("/v1/embeddings", b'{"x": ' + b"[" * 100_000, 400),
        ("/v1/embeddings", {"input": []}, 400),
        ("/v1/embeddings", {"input": ["cat"] * 2049}, 400),
        ("/v1/embeddings", {"input": "cat " * 2501}, 400),
        ("/v1/embeddings", [b" " * MOST_BYTES, b'{"input": "cat"}'], 413),  # Sent in chunks.
        ("/v1/related", {"query": "cat", "K": 3}, 400),
        ("/v1/embeddings", None, 405),
        ("/v1/chat", None, 404),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_refused_in_openais_shape(server, path, body, status):
    found, reply = server.ask(path, body)
    assert (found, reply["error"]["type"]) == (status, "invalid_request_error")


def test_an_oversized_request_is_refused_before_it_ends(server):
    assert server.ask("/v1/embeddings", b"", **{"Content-Length": "9000000000"})[0] == 413
    with socket.create_connection(("127.0.0.1", server.port), 30) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\nCookie: ")
        assert server.ask("/health")[0] == 200  # By now the server has read that much.
        connection.sendall(b"x" * 66_000)
        assert connection.recv(12) == b"HTTP/1.1 400"


def test_foreign_hosts_and_missing_keys_are_refused(server):
    hosts = {"localhost:1": 200, "[::1]:80": 200, "search.example": 200}
    hosts |= {"evil.example": 403, "localhost.evil.example": 403, "": 403}
    assert {host: server.ask("/health", Host=host)[0] for host in hosts} == hosts
    paths = {"/health": 200, "/docs": 200, "/metrics": 401, "/v1/related": 401}
    assert {path: server.ask(path, Authorization="é")[0] for path in paths} == paths


def test_metrics_count_requests_and_hold_no_text(server, model):
    def read():
        text = server.ask("/metrics")[1]
        assert "divorce" not in text
        samples = [it for family in text_string_to_metric_families(text) for it in family.samples]
        return {(it.name, *it.labels.values()): it.value for it in samples}

    server.ask("/v1/similarity", {"left": "divorce", "right": "cat"})
    server.ask("/divorce")
    before, key = read(), ("querysim_request_seconds_count", "/v1/similarity", "200")
    server.ask("/v1/similarity", {"left": "dog", "right": "cat"})
    assert read()[key] == before[key] + 1
    assert before["querysim_model_info", model.space] == 1


def test_the_page_tries_a_route_with_no_other_network(server, model, browser):  # noqa: F811
    tab, urls = browser.new_page(), []
    tab.on("request", lambda request: urls.append(request.url))
    tab.goto(f"{server.url}/docs")
    tab.get_by_role("button", name="Authorize").first.click()
    tab.locator(".auth-container input").fill(KEY)
    tab.locator(".auth-container .authorize").click()
    tab.locator(".auth-container .btn-done").click()
    tab.get_by_text("How alike two queries are.").click()
    with tab.expect_response("**/v1/similarity") as reply:
        tab.get_by_role("button", name="Execute").click()
    assert reply.value.json() == {"similarity": pytest.approx(1), "space": model.space}
    assert [url for url in urls if not url.startswith((server.url, "data:"))] == []


def test_schemathesis_finds_no_departure_from_the_spec(server, tmp_path):
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
    command += ["--checks=all", "--seed=1", "--max-examples=40", f"-HAuthorization: Bearer {KEY}"]
    settings = "[checks.negative_data_rejection]\nexpected-statuses = [400, 401, 405, 413]"
    (tmp_path / "schemathesis.toml").write_text(settings)
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout
