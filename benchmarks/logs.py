"""Time and memory of a build from a generated query log, and from text that is mostly ids.

python -m benchmarks.logs [--rows 10000000]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.measure import command, print_table

WORDS = 50_000


def spelt(chance: np.random.Generator, count: int, letters: bytes, length: int) -> pa.Array:
    codes = np.frombuffer(letters, np.uint8)[chance.integers(len(letters), size=(count, length))]
    return pa.array(codes.view(f"S{length}").ravel()).cast(pa.string())


def write_log(path: Path, rows: int) -> None:
    """A fifth as many distinct queries as rows, each made of words of the product that it finds."""
    chance = np.random.default_rng(0)
    words = spelt(chance, WORDS, b"abcdefghijklmnopqrstuvwxyz", 7)
    products = (WORDS ** chance.random((rows // 10, 8))).astype(np.int64) - 1
    found = chance.integers(len(products), size=rows // 5)
    queries = np.column_stack([products[found, :2], chance.integers(WORDS, size=len(found))])
    with pq.ParquetWriter(path, pa.schema({"query": pa.string(), "snippet": pa.string()})) as out:
        for asked in np.array_split(chance.permutation(rows) % len(queries), 1 + rows // 200_000):
            shown = (found[asked] + chance.integers(4, size=len(asked))) % len(products)
            sides = queries[asked], products[shown]
            texts = [pc.binary_join_element_wise(*map(words.take, it.T), " ") for it in sides]
            out.write_table(pa.table(texts, out.schema.names))


def write_ids(path: Path, rows: int) -> None:
    """Ten ids to a row, none of them numbers, which would be left out as private."""
    chance = np.random.default_rng(0)
    ids = [spelt(chance, rows, b"abcdefghjkmnpqrs", 10) for _ in range(10)]
    texts = pc.binary_join_element_wise("order", *ids, "shipped", " ")
    pq.write_table(pa.table({"snippet": texts}), path, row_group_size=50_000)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--rows", type=int, default=10_000_000)
    arguments.add_argument("--memory", default="4", help="run.memory")
    given, lines = arguments.parse_args(), []
    for name, write, rows in (
        ("ids", write_ids, 900_000),
        ("log", write_log, given.rows // 10),
        ("log", write_log, given.rows),
    ):
        with tempfile.TemporaryDirectory() as folder:
            write(dump := Path(folder, "dump.parquet"), rows)
            run = command("build", dump, "-o", f"{folder}/m", "--set", f"run.memory={given.memory}")
        lines.append([name, f"{rows:,}", run])
    print_table(["Input", "Rows", "Build"], lines)


if __name__ == "__main__":
    main()
