"""No slow corners: every sketch's counting against `hash`, and every measure against a loop.

python -m benchmarks.sketches SHARED [--rows N] [--pairs N]
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse, stats
from scipy.spatial import distance

from benchmarks.measure import corpus, cpu_seconds, parser, print_table
from querysim.learn.counter import BlockCounter
from querysim.presets import resolve
from querysim.sketches.measures import MEASURES, Layout, measure
from querysim.store import counts
from querysim.sweeps.plan import describe

SKETCHES: list[dict[str, Any]] = [
    {"kind": "hash"},
    {"kind": "exact"},
    {"kind": "signed-hash"},
    {"kind": "count-min", "depth": 4},
    {"kind": "count-min", "depth": 4, "conservative": True},
    {"kind": "pop"},
    {"kind": "pop", "nonzeros": 4},
    {"kind": "ri", "nonzeros": 4},
    {"kind": "ri", "distribution": "achlioptas", "width": 300},
    {"kind": "rmi", "nonzeros": 8},
]
SCIPY = {
    "cosine": distance.cosine,
    "pearson": distance.correlation,
    "kendall": stats.kendalltau,
    "manhattan": distance.cityblock,
    "euclidean": distance.euclidean,
}
WIDTH = 2048


def best_seconds(work: Callable[[], object]) -> float:
    """The best of two runs, the first of which may compile."""
    return min(cpu_seconds(work)[0] for _ in range(2))


def count(counter: BlockCounter, rows: pa.Table) -> None:
    halves = rows[: len(rows) // 2], rows[len(rows) // 2 :]
    counts.merge([counter.count(half)[0] for half in halves])


def time_sketches(rows: pa.Table) -> Iterator[tuple[object, ...]]:
    plain = {"context.targets": "snippet", "text.ascii_only": False, "text.language_filter": False}
    times = []
    for settings in SKETCHES:
        given = {f"sketch.{key}": value for key, value in settings.items()}
        config = resolve("thesis", plain | given | {"vectors.weighting": "frequency"})
        times.append(best_seconds(partial(count, BlockCounter(config), rows)))
        cells = config.sketch.make().fan_out
        name = ", ".join(describe(settings))
        yield name, cells, f"{times[-1]:.2f}", f"{times[-1] / cells / times[0]:.2f}"


def time_measures(pairs: int) -> Iterator[tuple[object, ...]]:
    rng = np.random.default_rng(0)
    dense = rng.random((2, pairs, WIDTH), np.float32) * (rng.random((2, pairs, WIDTH)) < 0.1)
    sides = [sparse.csr_array(side) for side in dense]
    for name in MEASURES:
        seconds = best_seconds(partial(measure, name, *sides, Layout(WIDTH)))
        speed = ""
        if name in SCIPY:
            loop = best_seconds(lambda peer=SCIPY[name]: list(map(peer, *dense)))
            speed = f"{loop / seconds:.1f}"
        yield name, f"{seconds / pairs * 1e6:.1f}", speed


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument("--rows", type=int, default=30_000)
    flags.add_argument("--pairs", type=int, default=2_000)
    arguments = flags.parse_args()
    rows = pq.read_table(corpus(arguments.shared)[0])[: arguments.rows]
    print_table(
        [f"Count and merge {len(rows):,} snippets", "Cells per pair", "CPU s", "Per cell, to hash"],
        time_sketches(rows),
    )
    print()
    print_table(
        [f"Measure, {WIDTH} wide and a tenth full", "µs per pair", "Speed, to a scipy loop"],
        time_measures(arguments.pairs),
    )


if __name__ == "__main__":
    main()
