"""A made-up log of clicks joined to a made-up catalogue: time and memory, at two sizes."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.measure import command, print_table, python

WORDS = 50_000


def skewed(chance: np.random.Generator, among: int, count: int) -> np.ndarray:
    """Numbers below `among`, by Zipf's law."""
    return (among ** chance.random(count)).astype(np.int64) - 1


def phrases(words: np.ndarray) -> pa.Array:
    letters = "bcdfghjklmnprstvz"
    spelt = pa.array(
        "".join(letters[n // 17**at % 17] + "aeiou"[(n + at) % 5] for at in range(4))
        for n in range(WORDS)
    )
    return pc.binary_join_element_wise(*(spelt.take(column) for column in words.T), " ")


def generate(clicks: int, folder: Path) -> None:
    """A product for every ten clicks, and a query for every twenty, of words from a title."""
    chance, products = np.random.default_rng(0), clicks // 10
    titles = skewed(chance, WORDS, products * 10).reshape(products, 10)
    ids = pc.binary_join_element_wise("sku", pa.array(np.arange(products)).cast(pa.string()), "-")
    pq.write_table(pa.table({"sku": ids, "title": phrases(titles)}), folder / "products.parquet")
    queries = phrases(titles[::2, :3])
    for name, count in (("clicks", clicks), ("tonight", clicks // 100)):
        chosen = skewed(chance, products, count)
        log = pa.table({"query": queries.take(chosen // 2), "sku": ids.take(chosen)})
        pq.write_table(log, folder / f"{name}.parquet", row_group_size=100_000)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--clicks", type=int, default=10_000_000, help="the larger size")
    arguments.add_argument("--memory", default="4", help="run.memory, in GB")
    given, rows = arguments.parse_args(), []
    memory = "--set", f"run.memory={given.memory}"
    for clicks in (given.clicks // 10, given.clicks):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            call = f"generate({clicks}, Path({name!r}))"
            python("-c", f"from benchmarks.catalogue import *; {call}")
            catalogue = "--catalogue", folder / "products.parquet"
            model = folder / "model"
            built = command("build", folder / "clicks.parquet", *catalogue, "-o", model, *memory)
            updated = command("update", model, folder / "tonight.parquet", *memory)
            rows.append((f"{clicks:,}", f"{clicks // 10:,}", built, updated))
    print_table(["Clicks", "Products", "Build", "Add 1%"], rows)


if __name__ == "__main__":
    main()
