"""`querysim serve` under wrk, on loopback, with one real query in each request.

`rates` sets it beside an empty route on the same stack, and beside MiniLM behind the same routes.
`updates` keeps up the load while the model is updated again and again. A server gets the first
core, and wrk and the updates get the last.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from types import SimpleNamespace

import psutil
import pyarrow.parquet as pq

from benchmarks import measure

ENCODER = "Xenova/all-MiniLM-L6-v2"
CORES = sorted(os.sched_getaffinity(0))
SCRIPT = """
local requests, at = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, nil, body)
  end
end
function request()
  at = at % #requests + 1
  return requests[at]
end
function done(run, latency)
  local e = run.errors
  print(string.format("%d %d %d %d %d", run.requests, run.duration, latency:percentile(50),
    latency:percentile(99), e.connect + e.read + e.write + e.status + e.timeout))
end
"""


def serve_peer(name: str) -> None:
    """Serve the "empty" route, or the encoder `name`, with the command's own uvicorn settings."""
    from starlette.applications import Starlette
    from starlette.responses import Response
    from starlette.routing import Route

    from querysim.neural.pretrained import SentenceEncoder
    from querysim.serve import listening
    from querysim.serve.app import Access, Application
    from querysim.serve.batching import Batcher

    async def empty(_: object) -> Response:
        return Response()

    if name == "empty":
        app = Starlette(routes=[Route("/v1/embeddings", empty, methods=["POST"])])
    else:
        encode = Batcher(SentenceEncoder(name, threads=1).encode)
        loaded = SimpleNamespace(space=name, no_vectors=None, dimensions=None, encode=encode)
        app = Application(SimpleNamespace(current=loaded), Access())
    listener, url = listening.listen("127.0.0.1", 0)
    print(url, file=sys.stderr, flush=True)
    listening.run(app, listener)


def start(core: int, *command: object, **options: object) -> subprocess.Popen:
    pin = lambda: os.sched_setaffinity(0, [core])  # noqa: E731
    return subprocess.Popen(list(map(str, command)), text=True, preexec_fn=pin, **options)


@contextmanager
def server(*arguments: object) -> Iterator[tuple[psutil.Process, str]]:
    """A server's process and URL."""
    with start(CORES[0], sys.executable, *arguments, stderr=subprocess.PIPE) as process:
        try:
            urls = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in process.stderr)
            if not (url := next(filter(None, urls), None)):
                raise SystemExit(f"{arguments} did not start")
            yield psutil.Process(process.pid), url[0]
        finally:
            process.kill()


def wrk(folder: Path, url: str, form: str, connections: int, seconds: int) -> subprocess.Popen:
    flags = "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=10s", f"-s{folder}/wrk.lua"
    command = "wrk", *flags, f"{url}/v1/embeddings", "--", folder / form
    return start(CORES[-1], *command, stdout=subprocess.PIPE)


def figures(load: subprocess.Popen) -> tuple[int, float, float, float, int]:
    """Requests, requests a second, the median and p99 in ms, and errors."""
    requests, micros, p50, p99, errors = map(int, load.communicate()[0].splitlines()[-1].split())
    return requests, requests / micros * 1e6, p50 / 1e3, p99 / 1e3, errors


def rates(folder: Path, own: tuple[object, ...], seconds: int, connections: int) -> None:
    peer = "from benchmarks.serving import serve_peer; serve_peer({!r})".format
    with ExitStack() as stack:
        ours, empty, encoder = (
            stack.enter_context(server(*arguments))
            for arguments in (own, ("-c", peer("empty")), ("-c", peer(ENCODER)))
        )
        cases = {
            "empty route": (*empty, "float"),
            "querysim, floats": (*ours, "float"),
            "querysim, base64": (*ours, "base64"),
            "MiniLM, floats": (*encoder, "float"),
        }
        runs: dict[str, list[tuple[float, ...]]] = {name: [] for name in cases}
        for _ in range(measure.ROUNDS):
            for name, (process, url, form) in cases.items():
                before = sum(process.cpu_times()[:2])
                requests, *rest, errors = figures(wrk(folder, url, form, connections, seconds))
                if errors:
                    raise SystemExit(f"{name}: {errors} errors")
                runs[name].append((*rest, (sum(process.cpu_times()[:2]) - before) / requests * 1e6))
    middle = {name: list(map(median, zip(*each, strict=True))) for name, each in runs.items()}
    floor, slow = middle["empty route"][0], middle["MiniLM, floats"][0]
    header = "Requests a second", "Of empty", "Times MiniLM", "p50, ms", "p99, ms", "CPU, µs"
    rows = [
        (
            name,
            f"{r:,.0f}",
            f"{r / floor:.2f}",
            f"{r / slow:.1f}",
            f"{p50:.2f}",
            f"{p99:.2f}",
            f"{cpu:.0f}",
        )
        for name, (r, p50, p99, cpu) in middle.items()
    ]
    measure.print_table((f"{connections} connections", *header), rows)


def updates(folder: Path, own: tuple[object, ...], seconds: int, connections: int) -> None:
    """Adds a dump and forgets it in turn, so that the model's own size stays the same."""
    with server(*own) as (process, url):
        load, deadline = wrk(folder, url, "float", connections, seconds), time.monotonic() + seconds
        megabytes = []
        while time.monotonic() < deadline:
            change = ("forget",) if len(megabytes) % 2 else ("update", "--restore")
            command = "-m", "querysim.cli", *change, folder / "model", folder / "more.parquet"
            if start(CORES[-1], sys.executable, *command, stderr=subprocess.DEVNULL).wait():
                raise SystemExit(f"{change[0]} failed")
            time.sleep(3)
            megabytes.append(round(process.memory_info().rss / 1e6))
        requests, rate, _, p99, errors = figures(load)
        metrics = urllib.request.urlopen(f"{url}/metrics").read().decode()
    loaded = float(re.findall(r"^querysim_model_updates (.+)", metrics, re.M)[0])
    print(f"{requests:,} requests, {rate:,.0f} a second, p99 {p99:.1f} ms, {errors} errors.")
    print(f"{loaded:.0f} of {len(megabytes)} updates loaded. MB after each:", *megabytes)


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("job", choices=["rates", "updates"])
    parser.add_argument("--seconds", type=int, help="of a round of rates (10), or of updates (600)")
    parser.add_argument("--connections", type=int, default=64)
    parser.add_argument("--model", help="for rates: a model of Home Depot's log, built already")
    args = parser.parse_args()
    log = args.shared / "data/search/homedepot.parquet"
    with tempfile.TemporaryDirectory() as scratch:
        folder, rows = Path(scratch), pq.read_table(log)
        (folder / "wrk.lua").write_text(SCRIPT)
        for form in "float", "base64":
            queries = rows["query"].unique().to_pylist()
            bodies = (json.dumps({"input": it, "encoding_format": form}) for it in queries)
            (folder / form).write_text("\n".join(bodies))
        model = args.model if args.job == "rates" and args.model else folder / "model"
        if model != args.model:
            pq.write_table(rows[:2000], folder / "more.parquet")
            pq.write_table(rows[2000:], folder / "log.parquet")
            measure.command("build", folder / "log.parquet", "-o", model)
        own = "-m", "querysim.cli", "serve", model, "--port=0"
        job, seconds = (rates, 10) if args.job == "rates" else (updates, 600)
        job(folder, own, args.seconds or seconds, args.connections)


if __name__ == "__main__":
    main()
