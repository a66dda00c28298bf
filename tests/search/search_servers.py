"""Real OpenSearch and Solr servers on loopback, from the programs that search.mk installs."""

import json
import os
import shutil
import socket
import tempfile
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.engines.servers import HOST, TOOLS, serve

# A test server lives for a minute, so the quick compiler alone is faster.
_JAVA_FLAGS = ["-Xms512m", "-Xmx512m", "-XX:TieredStopAtLevel=1"]


class Refused(Exception):
    """The server answered with an error. The message is its whole reply."""


@dataclass(frozen=True)
class Server:
    """`config` is the folder in which the server looks for files such as synonym rules."""

    url: str
    config: Path

    def __call__(self, method, path, body=None):
        """Send `body` as JSON, or as it is if it is a string, and return the parsed reply."""
        if body is not None:
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self.url + path, body, headers, method=method)
        # No proxy, whatever the environment names.
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(request, timeout=300) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            raise Refused(error.read().decode()) from None

    def index(self, name, documents):
        """Add `documents` to an OpenSearch index, each with its place in the list as its id."""
        rows = (row for at, it in enumerate(documents) for row in ({"index": {"_id": at}}, it))
        lines = "".join(json.dumps(row) + "\n" for row in rows)
        assert not self("POST", f"/{name}/_bulk?refresh=true", lines)["errors"]


@contextmanager
def opensearch() -> Iterator[Server]:
    """One node, with OpenSearch's modules and none of its plugins."""
    prefix, (port, transport) = TOOLS.absolute() / "opensearch", _free_ports(2)
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        shutil.copytree(prefix / "libexec/opensearch/config", home / "config")
        # The packaged options log to the installation's folder, which may not be writable.
        options = home / "config/jvm.options"
        options.write_text(options.read_text().replace("logs/", f"{home}/"))
        settings = {
            "discovery.type": "single-node",
            "network.host": HOST,
            "http.port": port,
            "transport.port": transport,
            "path.data": home / "data",
            "path.logs": home / "logs",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        command = [prefix / "libexec/opensearch/bin/opensearch"]
        command += [f"-E{name}={value}" for name, value in settings.items()]
        if os.geteuid() == 0:  # OpenSearch does not run as root.
            for path in (home, *home.rglob("*")):
                shutil.chown(path, "nobody")
            command = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", *command]
        env = {
            "OPENSEARCH_JAVA_HOME": str(prefix / "lib/jvm"),
            "OPENSEARCH_PATH_CONF": str(home / "config"),
            "OPENSEARCH_TMPDIR": folder,
            "OPENSEARCH_JAVA_OPTS": " ".join(_JAVA_FLAGS),
        }
        with serve(command, port, home, env):
            server = Server(f"http://{HOST}:{port}", home / "config")
            server("GET", "/_cluster/health?wait_for_status=green&timeout=120s")
            yield server


@contextmanager
def solr() -> Iterator[Server]:
    """A Solr with no cores. Each folder in its `config` can become one."""
    (port,) = _free_ports(1)
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "solr.xml").write_text("<solr/>")
        command = ["java", *_JAVA_FLAGS, "-cp", f"{TOOLS.absolute() / 'solr'}/*"]
        command += [Path(__file__).with_name("StartSolr.java"), home, str(port)]
        with serve(command, port, home):
            yield Server(f"http://{HOST}:{port}/solr", home)


def _free_ports(count):
    probes = [socket.create_server((HOST, 0)) for _ in range(count)]
    ports = [probe.getsockname()[1] for probe in probes]
    for probe in probes:
        probe.close()
    return ports
