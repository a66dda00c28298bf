"""Builds from raw Parquet, each beside its peer or its floor."""

import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.measure import ROUNDS, Usage, command, corpus, parser, print_table, python
from querysim.learn.counter import BlockCounter
from querysim.presets import resolve

EXACT = {
    "sketch.kind": "exact",
    "context.targets": "snippet",
    "context.window": 3,
    "text.stop_words": "none",
    "text.stemming": "none",
    "text.ascii_only": False,
    "text.language_filter": False,
    "vectors.weighting": "frequency",
}


def count_exactly(path: Path) -> float:
    """The seconds from raw Parquet to counts in memory, on one core, after a warm-up."""
    counter = BlockCounter(resolve("thesis", EXACT))
    counter.count(pq.read_table(path)[:2000])
    started = time.perf_counter()
    counter.count(pq.read_table(path, use_threads=False))
    return time.perf_counter() - started


def peer(name: str, files: list[Path], folder: Path) -> float:
    """The peer's seconds, on text that is tokenised for it beforehand."""
    with (text := folder / "tokens.txt").open("w", encoding="utf-8") as lines:
        for path in files:
            for snippet in pq.read_table(path)["snippet"].to_pylist():
                print(*re.findall(r"\w+", snippet.lower()), file=lines)
    return float(python("-m", "benchmarks.peers", name, text).output)


def measure(files: list[Path], peers: list[str], folder: Path) -> Iterator[tuple[object, ...]]:
    def build(*arguments: object, cores: int = 2) -> Usage:
        shutil.rmtree(folder / "model", ignore_errors=True)
        return command("build", *arguments, "-o", folder / "model", cores=cores)

    def loop() -> Usage:
        shutil.rmtree(folder / "plain", ignore_errors=True)
        return python("-m", "benchmarks.plain", folder / "plain", *files, cores=1)

    build(*files[:2])  # Compiles the kernels, if this is a new install.
    rounds = [(build(*files), build(*files, cores=1), loop()) for _ in range(ROUNDS)]
    # The median, not the fastest, since the slow peers run only once.
    ours, alone, plain = (
        sorted(runs, key=lambda it: it.wall)[ROUNDS // 2] for runs in zip(*rounds, strict=True)
    )
    yield "Two cores, against one", ours, alone, f"{alone.wall / ours.wall:.2f} times as fast"
    yield "Beam, against a plain loop", alone, plain, f"{alone.cpu / plain.cpu:.2f} times the CPU"
    if "vectorizers" in peers:
        # One file, since the peer holds every pair in memory.
        theirs, counting = peer("vectorizers", files[:1], folder), count_exactly(files[0])
        flags = ["--config=thesis", *(f"--set={key}={value}" for key, value in EXACT.items())]
        whole = build(files[0], *flags).wall
        for name, exact in ("Exact counts", counting), ("A whole `build` with them", whole):
            ratio = f"{theirs / exact:.1f} times as fast"
            yield f"{name}, against vectorizers", f"{exact:.1f} s", f"{theirs:.1f} s", ratio
    if "word2vec" in peers:
        theirs = peer("word2vec", files, folder)
        ratio = f"{theirs / ours.wall:.1f} times as fast"
        yield "Default build, against word2vec", ours, f"{theirs:.1f} s", ratio


def main() -> None:
    arguments = parser(__doc__)
    names = ["vectorizers", "word2vec"]
    arguments.add_argument("--peers", nargs="*", choices=names, default=names)
    given = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = measure(corpus(given.shared), given.peers, Path(folder))
        print_table(["Work", "querysim", "Against", "Ratio"], rows)


if __name__ == "__main__":
    main()
