"""The ASGI application: who may ask, how a request reaches its route, and what is measured."""

import hmac
import re
import time
import traceback
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import msgspec
import orjson
import prometheus_client as prometheus
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route, Router
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

from querysim.serve import openapi
from querysim.serve.bodies import MOST_BYTES
from querysim.serve.loaded import Loaded, ModelWatcher, logger
from querysim.serve.routes import OPERATIONS

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)
_MEASURED = {*OPERATIONS, "/health", "/metrics"}
# These tell nothing of the model but its space, and probes and browsers send no key.
_OPEN = re.compile(r"/(health|docs|openapi\.json|static/.*)")
_SPACE = b"querysim-space"
_PORT = re.compile(rb":\d*\Z")

Headers = dict[bytes, bytes]


@dataclass(frozen=True)
class Access:
    """With a `key`, requests must bear it. With `hosts`, their Host header must name one.

    The second stops a web page from reaching a local server through DNS rebinding.
    """

    key: str | None = None
    hosts: Collection[bytes] | None = None

    def check(self, path: str, headers: Headers) -> None:
        """Raise an HTTP error unless a request for `path` with these `headers` may pass."""
        host = _PORT.sub(b"", headers.get(b"host", b"").lower())
        if self.hosts is not None and host not in self.hosts:
            raise HTTPException(403, "Unknown Host. To accept it, start with --allow-host NAME.")
        if self.key and not _OPEN.fullmatch(path):
            scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(key, self.key.encode()):
                message = "Send the API key as `Authorization: Bearer KEY`."
                raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


class Application:
    """Answers from the `watcher`'s model, to those whom `access` lets in."""

    def __init__(self, watcher: ModelWatcher, access: Access) -> None:
        self._watcher, self._access = watcher, access
        self._registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        seconds = prometheus.Histogram(
            "querysim_request_seconds",
            "Time to answer a request.",
            ["route", "status"],
            registry=registry,
            buckets=_SECONDS,
        )
        self._seconds = cache(seconds.labels)
        self._model = prometheus.Info("querysim_model", "The served model.", registry=registry)
        for name, meaning, value in [
            ("updates", "Updates loaded since the start.", lambda: watcher.updates),
            ("stale", "1 if the latest update could not be loaded.", lambda: watcher.is_stale),
        ]:
            prometheus.Gauge(f"querysim_model_{name}", meaning, registry=registry).set_function(
                value
            )
        routes = [
            Route("/health", self._health),
            Route("/metrics", self._metrics),
            Route("/openapi.json", self._spec),
            Route("/docs", HTMLResponse(openapi.PAGE), methods=["GET"]),
            Mount("/static", StaticFiles(packages=[("swagger_ui", "static")])),
        ]
        self._router = Router(routes, redirect_slashes=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Give the request one model for all of its reply, and turn any error into a reply."""
        started, loaded = time.perf_counter(), self._watcher.current
        path, headers, status = scope["path"], dict(scope["headers"]), 200
        try:
            self._access.check(path, headers)
            # Starlette's router and responses would take as long as the model does.
            if operation := OPERATIONS.get(path):
                if scope["method"] != "POST":
                    raise HTTPException(405, headers={"Allow": "POST"})
                request = _parse(await _read_body(headers, receive), operation.request)
                await _send_json(send, loaded, await operation.answer(loaded, request))
            else:
                status = await self._route(scope, receive, send, loaded)
        except Exception as raised:
            error = _as_http(raised)
            status = error.status_code
            kind = "server_error" if status == 500 else "invalid_request_error"
            fault = {"error": {"message": error.detail, "type": kind}}
            await _send_json(send, loaded, fault, status, error.headers)
        route = path if path in _MEASURED else "other"
        self._seconds(route, status).observe(time.perf_counter() - started)

    async def _route(self, scope: Scope, receive: Receive, send: Send, loaded: Loaded) -> int:
        """Let the router answer, and return its status."""
        status = 0

        async def send_with_space(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (_SPACE, loaded.space.encode())]
            await send(message)

        # With "app" set, the router raises its 404 and 405, and does not send them as plain text.
        await self._router({**scope, "app": self, "loaded": loaded}, receive, send_with_space)
        return status

    async def _health(self, request: Request) -> Response:
        loaded, status = request["loaded"], "stale" if self._watcher.is_stale else "ok"
        return JSONResponse(
            {"status": status, "dimensions": loaded.dimensions, "space": loaded.space}
        )

    async def _metrics(self, request: Request) -> Response:
        self._model.info({"space": request["loaded"].space})
        text = prometheus.generate_latest(self._registry)
        return Response(text, media_type="text/plain; version=0.0.4")

    async def _spec(self, request: Request) -> Response:
        return JSONResponse(openapi.spec(request["loaded"].dimensions, bool(self._access.key)))


async def _read_body(headers: Headers, receive: Receive) -> bytes:
    """Refuses a large body before any of it is read, if its length is declared."""
    declared, size, parts = int(headers.get(b"content-length", 0)), 0, []
    while max(declared, size) <= MOST_BYTES:
        message = await receive()
        parts.append(message.get("body", b""))
        size += len(parts[-1])
        if size <= MOST_BYTES and not message.get("more_body"):
            return b"".join(parts)
    raise HTTPException(413, f"The body is over {MOST_BYTES:,} bytes. Send fewer queries at once.")


def _parse(body: bytes, shape: type) -> Any:
    try:
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        # LangChain, for one, sends OpenAI's token numbers unless it is told not to.
        hint = " Send text, not tokens." if re.search(r"got .*input\[", str(error)) else ""
        raise HTTPException(400, f"Malformed request: {error}.{hint}") from None


def _as_http(error: Exception) -> HTTPException:
    if isinstance(error, HTTPException):
        return error
    # Its message may quote a query, so only its type and place are logged.
    place = "".join(traceback.format_tb(error.__traceback__))
    logger.error("A request failed with %s:\n%s", type(error).__name__, place)
    return HTTPException(500, "The server failed. Its log says where.")


async def _send_json(
    send: Send,
    loaded: Loaded,
    reply: dict[str, Any],
    status: int = 200,
    more_headers: Mapping[str, str] | None = None,
) -> None:
    reply["space"] = loaded.space
    # orjson writes float32 arrays directly, in half the digits that Python's floats would take.
    body = orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)
    headers = [
        (b"content-type", b"application/json"),
        (b"content-length", b"%d" % len(body)),
        (_SPACE, loaded.space.encode()),
    ]
    if more_headers:
        headers += [(name.encode(), value.encode()) for name, value in more_headers.items()]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
