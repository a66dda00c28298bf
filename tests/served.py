"""`querysim serve` in a process of its own, on a free loopback port."""

import http.client
import json
import os
import re
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass


@dataclass
class Served:
    process: subprocess.Popen
    port: int
    key: str | None
    log: str  # What it wrote before it began to listen.

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def connect(self):
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30))

    def ask(self, path, body=None, **headers):
        """The status and the body, parsed if it is JSON. Every reply must name one space."""
        headers = ({"Authorization": f"Bearer {self.key}"} if self.key else {}) | headers
        data = json.dumps(body) if isinstance(body, dict) else body
        with self.connect() as connection:
            connection.request("GET" if body is None else "POST", path, data, headers)
            reply = connection.getresponse()
            content, space = reply.read(), reply.headers["Querysim-Space"]
        assert space
        if reply.headers["Content-Type"] != "application/json":
            return reply.status, content.decode()
        parsed = json.loads(content)
        assert parsed.get("space", space) == space
        return reply.status, parsed

    def wait_for(self, **health):
        deadline = time.monotonic() + 60
        while not health.items() <= self.ask("/health")[1].items():
            assert time.monotonic() < deadline
            time.sleep(0.05)


@contextmanager
def served(model, *flags, key=None, python=()):
    command = [sys.executable, *python, "-m", "querysim.cli", "serve", model, "--port=0", *flags]
    env = os.environ | {"QUERYSIM_API_KEY": key or ""}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as process:
        try:
            lines, found = [], None
            for line in process.stderr:
                if found := re.match(r"Serving .*:(\d+)/docs", line):
                    break
                lines.append(line)
            assert found, "".join(lines)
            yield Served(process, int(found[1]), key, "".join(lines))
        finally:
            process.kill()
