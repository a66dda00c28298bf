"""`related` against exact search, and how `cluster` grows with its log.

The log is made of distinct phrases cut from the corpus. The full run is `--queries 1000000`.
"""

import random
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

import querysim
from benchmarks import measure
from querysim.results import nearest
from querysim.results.encoder import Encoder
from querysim.results.log import read_log

Row = tuple[str, str, str]
ASKED = 1000


def phrases(model: querysim.Model, shared: Path, count: int) -> list[str]:
    """Runs of two to five words that neither start nor end with a stop word."""
    chance, stop, found = random.Random(0), set(model.config.text.stop_words), {}
    for path in measure.corpus(shared):
        for snippet in pq.read_table(path)["snippet"].to_pylist():
            words = re.findall(r"\w+", snippet.lower())
            for first in range(0, len(words) - 5, 12):
                run = words[first : first + chance.randint(2, 5)]
                if run[0] not in stop and run[-1] not in stop:
                    found[" ".join(run)] = None
        if len(found) >= count:
            return chance.sample(list(found), count)
    raise SystemExit(f"the corpus gives only {len(found):,} phrases")


def related(
    model: querysim.Model, log: list[str], asked: dict[str, list[str]], folder: Path
) -> Iterator[Row]:
    seconds = measure.cpu_seconds(lambda: querysim.Neighbours(model, log, folder / "index"))[0]
    size = (folder / "index").stat().st_size / 1e6
    yield f"index {len(log):,} queries", f"{seconds:.0f} s CPU, {size:.0f} MB", ""
    neighbours = querysim.Neighbours(model, log, folder / "index", min_similarity=-1)
    # The right answers, with variants left out as the index leaves them out.
    every = [query for queries in asked.values() for query in queries]
    answers = querysim.Neighbours(model, log, exact=True, min_similarity=-1).table(every)
    rows = answers.to_pylist()
    right = {(row["query"], row["related"]) for row in rows}
    last = {row["query"]: row["similarity"] or 0 for row in rows}
    # The peer is exact search at its best: every vector in memory, many queries to a product.
    vectors = Encoder(model, "search").matrix(neighbours.candidates)
    blocks = np.array_split(vectors, len(vectors) // 10_000)

    def exact(queries: list[str]) -> np.ndarray:
        return nearest.exact(model.encode(queries), blocks, 10)[0]

    # One thread each: a pool's idle threads spin, and would be charged to whoever runs next.
    @threadpool_limits.wrap(1)
    def race(name: str, batches: list[list[str]]) -> Row:
        count, times = sum(map(len, batches)), []
        for _ in range(measure.ROUNDS):
            ours, found = measure.cpu_seconds(lambda: list(map(neighbours.table, batches)))
            theirs, _ = measure.cpu_seconds(lambda: list(map(exact, batches)))
            times.append((ours, theirs))
        ours, theirs = np.min(times, axis=0) / count
        # Many phrases tie, and any that scores the same as the tenth best is a right answer.
        hits = sum(
            (row["query"], row["related"]) in right
            or abs((row["similarity"] or 0) - last[row["query"]]) < 1e-4
            for row in pa.concat_tables(found).to_pylist()
        )
        recall = hits / (10 * count)
        result = f"recall at 10 {recall:.3f}, {ours * 1e3:.2f} ms CPU a query"
        return f"related, {name}", result, f"exact: {theirs * 1e3:.1f} ms, {theirs / ours:.0f}x"

    for name, queries in asked.items():
        yield race(f"{len(queries):,} {name} at once", [queries])
        yield race(f"{name} one by one", [[query] for query in queries[:200]])


def cluster_growth(model: querysim.Model, log: list[str], folder: Path) -> Iterator[Row]:
    used = []
    for count in len(log) // 10, len(log):
        pq.write_table(pa.table({"query": log[:count]}), path := folder / "log.parquet")
        used.append(measure.command("cluster", model.path, path, "-o", folder / "out.parquet"))
        growth = f"{used[1].cpu / used[0].cpu:.1f}x the CPU of a tenth" if used[1:] else ""
        yield f"cluster {count:,} queries", str(used[-1]), growth


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument(
        "--model", type=Path, help="a default model of the corpus, to skip building"
    )
    parser.add_argument("--queries", type=int, default=100_000, help="the log's size, from 50000")
    parser.add_argument("--only", choices=["related", "cluster"])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if not args.model:
            measure.command("build", *measure.corpus(args.shared), "-o", folder / "model")
        model = querysim.load(args.model or folder / "model")
        log = phrases(model, args.shared, args.queries + ASKED)
        real = read_log(args.shared / "data/raw/msmarco-queries.dev.small.tsv").queries
        asked = {"new phrases": log[:ASKED], "MS MARCO queries": real[:ASKED].to_pylist()}
        # A child's peak memory starts at its parent's, so clustering goes first.
        parts = {
            "cluster": [cluster_growth(model, log[ASKED:], folder)],
            "related": [related(model, log[ASKED:], asked, folder)],
        }
        chosen = [rows for name in parts if args.only in (None, name) for rows in parts[name]]
        measure.print_table(
            ("Job", "querysim", "Against"), (row for rows in chosen for row in rows)
        )


if __name__ == "__main__":
    main()
