"""`cluster` with no flags against the groups that people made, and from one week to the next.

Each file of groups gets a model taught from its queries alone, and Home Depot one of its own rows.
"""

import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import querysim
from benchmarks import measure
from querysim import tables
from querysim.neural.pretrained import SentenceEncoder
from querysim.results.clusters import Clusters

TEACHER = "Xenova/all-MiniLM-L6-v2"
SETS = ("banking77", "uqv100", "comqa", "wands")
HELD_OUT = 5  # So many of a set's largest groups are each held out in turn.


def kept(model: querysim.Model, queries: list[str]) -> tuple[str, str]:
    """The share of queries whose cluster keeps its number when 5% more come, with and without
    the earlier result."""
    old = [query for query in queries if zlib.crc32(query.encode()) % 21]
    first, grown = querysim.cluster(model, old), [*old, *sorted({*queries} - {*old})]
    again = (querysim.cluster(model, grown, previous=previous) for previous in (first, None))
    return tuple(f"{(it.numbers[: len(old)] == first.numbers).mean():.0%}" for it in again)


def marked(model: querysim.Model, queries: list[str], groups: list[str]) -> str:
    """How many held-out groups have most of their queries in clusters that are marked as new."""
    found = 0
    for group, _ in Counter(groups).most_common(HELD_OUT):
        held = np.array(groups) == group
        first = querysim.cluster(model, pa.array(queries).filter(~held))
        found += is_new(querysim.cluster(model, queries, previous=first))[held].mean() > 0.5
    return f"{found} of {HELD_OUT}"


def is_new(clusters: Clusters) -> np.ndarray:
    return clusters.table()["cluster_new"].to_numpy()


def rows(data: Path, folder: Path, names: list[str]) -> Iterator[tuple[object, ...]]:
    for name in names:
        roles = tables.read_all(data / f"groups-{name}.tsv", tables.GROUPS).roles
        queries, groups = roles["query"].to_pylist(), roles["group"].to_pylist()
        if not (folder / name).exists():
            pq.write_table(roles.select(["query"]), log := folder / f"{name}.parquet")
            measure.command("build", "--log", log, "--teacher", TEACHER, "-o", folder / name)
        model = querysim.load(folder / name)
        k_means = KMeans(len({*groups}), random_state=0)
        theirs = k_means.fit_predict(SentenceEncoder(TEACHER).encode(queries))
        found = querysim.cluster(model, queries)
        indices = (f"{adjusted_rand_score(groups, it):.3f}" for it in (found.numbers, theirs))
        counts = f"{len(found.summary):,} / {len({*groups}):,}"
        yield name, counts, *indices, *kept(model, queries), marked(model, queries, groups)
    if not (folder / "homedepot").exists():
        measure.command("build", data / "homedepot.parquet", "-o", folder / "homedepot")
    queries = pq.read_table(data / "homedepot.parquet")["query"].unique().to_pylist()
    yield "homedepot", "", "", "", *kept(querysim.load(folder / "homedepot"), queries), ""


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("--sets", nargs="*", choices=SETS, default=SETS)
    parser.add_argument("--models", type=Path, help="a folder that keeps the models between runs")
    args = parser.parse_args()
    header = ["Set", "Clusters / groups", "ARI", "MiniLM, k-means told k"]
    header += ["Kept, --previous", "Kept, without", "Held-out groups marked new"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.models or Path(scratch)
        measure.print_table(header, rows(args.shared / "data/search", folder, args.sets))


if __name__ == "__main__":
    main()
