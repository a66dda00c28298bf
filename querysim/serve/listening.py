"""The socket, and uvicorn on it."""

import ipaddress
import re
import socket
from collections.abc import Sequence
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from querysim.errors import QuerysimError, SettingsError
from querysim.serve.app import Access

_LOCAL_NAMES = ("localhost", "127.0.0.1", "[::1]")
_MOST_HEAD_BYTES = 1 << 16
_UPGRADE = re.compile(rb"\r\nupgrade:", re.IGNORECASE)
# Below the 30 seconds that Kubernetes waits before it kills.
_DRAIN_SECONDS = 20
# Above the minute for which load balancers keep an idle connection, so that they close it first.
_IDLE_SECONDS = 75


def choose_access(host: str, key: str | None, keyless: bool, names: Sequence[str]) -> Access:
    """Who may ask a server on `host`. Off loopback it needs a `key`, unless it is to be `keyless`.

    `names` are further Host headers to accept. Off loopback, and without them, any is accepted.
    """
    local = ipaddress.ip_address(_resolve(host, 0)[1][0]).is_loopback
    if not (local or key or keyless):
        raise SettingsError(
            f"other machines could reach a server on {host}. Set QUERYSIM_API_KEY, or pass "
            "--no-api-key if the network is trusted."
        )
    accepted = [*_LOCAL_NAMES, _in_url(host), *(re.sub(r":\d+\Z", "", name) for name in names)]
    return Access(key, {name.lower().encode() for name in accepted} if local or names else None)


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """A listening socket and its URL. Port 0 takes any free one."""
    family, address = _resolve(host, port)
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise QuerysimError(f"cannot listen on {host}, port {port}: {cause}.") from None
    # Replies must not wait for an acknowledgement. Accepted connections inherit this.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener, f"http://{_in_url(host)}:{listener.getsockname()[1]}"


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Serve until SIGTERM or Ctrl-C, finish the requests under way, and raise that signal again."""
    config = uvicorn.Config(
        app,
        http=_Connection,
        ws="none",
        lifespan="off",
        access_log=False,
        log_level="error",
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        # For a second, replies tell clients to close, so that none sends into a closing socket.
        timeout_lame_duck=1,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    uvicorn.Server(config).run([listener])


class _Connection(HttpToolsProtocol):
    """Uvicorn's fast parser, with two of its gaps closed.

    It sets no limit on headers. And it drops the body of a request that offers to upgrade to
    HTTP/2, as Java's HttpClient does by default, so that header gets another name.
    """

    _head: int | None = None  # The bytes so far of headers that are not complete.

    def data_received(self, data: Any) -> None:
        if self._head is not None:
            self._head += len(data)
        super().data_received(_UPGRADE.sub(b"\r\nIgnored:", data))
        if (self._head or 0) > _MOST_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("The headers are too large.")

    def on_message_begin(self) -> None:
        self._head = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head = None
        super().on_headers_complete()


def _resolve(host: str, port: int) -> tuple[socket.AddressFamily, Any]:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise SettingsError(f"--host {host!r} is no address or known name.") from None
    family, *_, address = min(found, key=lambda it: it[0] != socket.AF_INET)
    return family, address


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host
