"""The ASGI application: who may ask, how a request reaches its route, and what is measured."""

import hmac
import re
import time
import traceback
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import msgspec
import orjson
import prometheus_client as prometheus
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route, Router
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

from querysim.serve import openapi
from querysim.serve.bodies import MOST_BYTES
from querysim.serve.loaded import Watcher, logger
from querysim.serve.routes import OPERATIONS, Operation

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)
_MEASURED = {*OPERATIONS, "/health", "/metrics"}
# These tell nothing of the model but its space, and probes and browsers send no key.
_OPEN = re.compile(r"/(health|docs|openapi\.json|static/.*)")
_PORT = re.compile(rb":\d*\Z")


@dataclass(frozen=True)
class Access:
    """With a `key`, requests must bear it. With `hosts`, their Host header must name one.

    The second stops a web page from reaching a local server through DNS rebinding.
    """

    key: str | None = None
    hosts: Collection[bytes] | None = None

    def check(self, scope: Scope) -> None:
        """Raise an HTTP error unless the request may pass."""
        headers = dict(scope["headers"])
        host = _PORT.sub(b"", headers.get(b"host", b"").lower())
        if self.hosts is not None and host not in self.hosts:
            raise HTTPException(403, "Unknown Host. To accept it, start with --allow-host NAME.")
        if self.key and not _OPEN.fullmatch(scope["path"]):
            scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(key, self.key.encode()):
                message = "Send the API key as `Authorization: Bearer KEY`."
                raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


class Application:
    """Answers from the `watcher`'s model, to those whom `access` lets in."""

    def __init__(self, watcher: Watcher, access: Access) -> None:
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
            *(Route(path, _Endpoint(it), methods=["POST"]) for path, it in OPERATIONS.items()),
            Route("/health", self._health),
            Route("/metrics", self._metrics),
            Route("/openapi.json", self._spec),
            Route("/docs", HTMLResponse(openapi.PAGE), methods=["GET"]),
            Mount("/static", StaticFiles(packages=[("swagger_ui", "static")])),
        ]
        self._router = Router(routes, redirect_slashes=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Give the request one model for all of its reply, and turn any error into a reply."""
        started, status = time.perf_counter(), 0
        # With "app" set, the router raises its 404 and 405, and does not send them as plain text.
        scope["app"], scope["loaded"] = self, self._watcher.current
        space = (b"querysim-space", scope["loaded"].space.encode())

        def send_with_space(message: Message) -> Any:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message["headers"], space]
            return send(message)

        try:
            self._access.check(scope)
            await self._router(scope, receive, send_with_space)
        except Exception as error:
            if not isinstance(error, HTTPException):
                # Its message may quote a query, so only its type and place are logged.
                place = "".join(traceback.format_tb(error.__traceback__))
                logger.error("A request failed with %s:\n%s", type(error).__name__, place)
                error = HTTPException(500, "The server failed. Its log says where.")
            kind = "server_error" if error.status_code == 500 else "invalid_request_error"
            fault = {"error": {"message": error.detail, "type": kind}}
            if not status:
                reply = _json(scope, fault, error.status_code, error.headers)
                await reply(scope, receive, send_with_space)
        route = scope["path"] if scope["path"] in _MEASURED else "other"
        self._seconds(route, status).observe(time.perf_counter() - started)

    async def _health(self, request: Request) -> Response:
        status = "stale" if self._watcher.is_stale else "ok"
        return _json(request.scope, {"status": status, "dimensions": request["loaded"].dimensions})

    async def _metrics(self, request: Request) -> Response:
        self._model.info({"space": request["loaded"].space})
        text = prometheus.generate_latest(self._registry)
        return Response(text, media_type="text/plain; version=0.0.4")

    async def _spec(self, request: Request) -> Response:
        spec = openapi.spec(request["loaded"].dimensions, bool(self._access.key))
        return Response(orjson.dumps(spec), media_type="application/json")


class _Endpoint:
    """An operation as an ASGI application: JSON in, JSON out."""

    def __init__(self, operation: Operation) -> None:
        self._answer = operation.answer
        self._decode: Callable[[bytes], Any] = msgspec.json.Decoder(operation.request).decode

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            request = self._decode(await _read_body(scope, receive))
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            # LangChain, for one, sends OpenAI's token numbers unless it is told not to.
            hint = (
                " Send text, not tokens."
                if "$.input[" in str(error) and "got" in str(error)
                else ""
            )
            raise HTTPException(400, f"Malformed request: {error}.{hint}") from None
        await _json(scope, await self._answer(scope["loaded"], request))(scope, receive, send)


async def _read_body(scope: Scope, receive: Receive) -> bytes:
    """Refuses a large body before any of it is read, if its length is declared."""
    declared = int(dict(scope["headers"]).get(b"content-length", 0))
    body: bytes = b""
    while max(declared, len(body)) <= MOST_BYTES:
        message = await receive()
        body += bytes(message.get("body", b""))
        if not message.get("more_body") and len(body) <= MOST_BYTES:
            return body
    raise HTTPException(413, f"The body is over {MOST_BYTES:,} bytes. Send fewer queries at once.")


def _json(
    scope: Scope, reply: dict[str, Any], status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    reply["space"] = scope["loaded"].space
    # orjson writes float32 arrays directly, in half the digits that Python's floats would take.
    body = orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, status, headers, "application/json")
