"""Builds from inputs of unusual shapes, and every other command beside its floor.

python -m benchmarks.commands SHARED [--shards N] [--only shapes|commands]
"""

import itertools
import json
import math
import random
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import querysim
from benchmarks.measure import Usage, command, corpus, parser, print_table, python
from querysim.results import changes

Row = tuple[object, ...]
TINY_FILES = 2000


def text_bytes(rows: pa.Table) -> int:
    return pc.sum(pc.binary_length(rows["snippet"])).as_py()


def short_snippets(rows: pa.Table) -> pa.Table:
    """Each clause is a snippet."""
    clauses = pc.split_pattern_regex(rows["snippet"], "[,.;:] ")
    queries = rows["query"].take(pc.list_parent_indices(clauses))
    return pa.table({"query": queries, "snippet": pc.list_flatten(clauses)})


def large_vocabulary(rows: pa.Table) -> pa.Table:
    """A fifth of the words start with one of a hundred made-up syllables."""
    snippets = pc.split_pattern(rows["snippet"].combine_chunks(), " ")
    syllables = [first + vowel for first in "bcdfghjklmnpqrstvwxz" for vowel in "aeiou"]
    draws = np.random.default_rng(0).integers(500, size=len(snippets.values))
    starts = pa.array([*syllables, ""], snippets.values.type).take(np.minimum(draws, 100))
    words = pc.binary_join_element_wise(starts, snippets.values, pa.scalar("", starts.type))
    joined = pc.binary_join(type(snippets).from_arrays(snippets.offsets, words), " ")
    return pa.table({"query": rows["query"], "snippet": joined})


def not_english(shared: Path, size: int) -> pa.Table:
    """German, Russian and Chinese: each snippet is six clauses of one language, drawn at random."""
    chance, rows, languages = random.Random(0), [], []
    for code in "de", "ru", "zh":
        given = pq.read_table(shared / f"data/snippets/xquad-{code}.parquet").to_pydict()
        clauses = re.split("(?<=[,.，。])", " ".join(dict.fromkeys(given["snippet"])))
        languages.append((given["query"], clauses))
    while size > 0:
        queries, clauses = chance.choice(languages)
        snippet = "".join(chance.choices(clauses, k=6))
        rows.append({"query": chance.choice(queries), "snippet": snippet})
        size -= len(snippet.encode())
    return pa.Table.from_pylist(rows)


def build(rows: pa.Table, files: int, model: Path) -> tuple[Usage, int]:
    """Build from `rows`, saved as so many dumps. Gives the cost, and the model's words."""
    with tempfile.TemporaryDirectory() as folder:
        ends = np.linspace(0, len(rows), min(files, len(rows)) + 1, dtype=int)
        for number, (first, last) in enumerate(itertools.pairwise(ends)):
            pq.write_table(rows[first:last], f"{folder}/{number}.parquet")
        used = command("build", f"{folder}/*.parquet", "-o", model, "--json")
    return used, json.loads(used.output)["words"]


def shapes(shared: Path, rows: pa.Table, files: int, plain: Usage, folder: Path) -> Iterator[Row]:
    made = {
        "Short snippets": (lambda: short_snippets(rows), files),
        "One file of one row group": (lambda: rows, 1),
        f"{TINY_FILES:,} tiny files": (lambda: rows, TINY_FILES),
        "German, Russian and Chinese": (lambda: not_english(shared, text_bytes(rows)), files),
        "A very large vocabulary": (lambda: large_vocabulary(rows), files),
    }
    for name, (make, count) in made.items():
        used, words = build(shaped := make(), count, folder / "shaped")
        shutil.rmtree(folder / "shaped")
        scale = text_bytes(rows) / text_bytes(shaped)
        ratios = (scale * used.wall / plain.wall, scale * used.cpu / plain.cpu)
        yield name, f"{len(shaped):,}", f"{words:,}", used, *(f"{it:.2f}" for it in ratios)


def numpy(work: str) -> Usage:
    return python("-c", f"import numpy as np, pathlib, pyarrow, xxhash\n{work}")


def commands(shared: Path, model: Path, built: Usage, extra: Path) -> Iterator[Row]:
    """`extra` is a tiny model, to be merged in and forgotten."""
    out = model.with_name(f"{model.name}-out")
    out.mkdir()
    words, width = querysim.load(model).word_vectors().shape
    rated, log = shared / "data/gold/men.tsv", shared / "data/raw/msmarco-queries.dev.small.tsv"
    asked, tiny = len(log.read_bytes().splitlines()), querysim.describe(extra)["dumps"][0]["id"]

    def products(rows: int, columns: int) -> tuple[str, Usage]:
        ones = f"a, b = np.ones((1000, {width}), 'f4'), np.ones(({width}, {columns}), 'f4')"
        work = f"{ones}\nfor at in range(0, {rows}, 1000): a[: {rows} - at] @ b"
        return "its dot products", numpy(work)

    def saving(rows: int) -> tuple[str, Usage]:
        work = f"np.save({str(out / 'ones')!r}, np.ones(({rows}, {width}), 'f4'))"
        return "saving as many numbers", numpy(work)

    def race(name: str, floor: tuple[str, Usage], *arguments: object) -> Row:
        used, (what, least) = command(name.split()[0], model, *arguments), floor
        ratio = f"{used.wall / least.wall:.1f}"
        return f"`{name}`", f"{words:,}", f"{used.wall:.1f} s", what, f"{least.wall:.1f} s", ratio

    hashing = (
        f"for it in pathlib.Path({str(model)!r}).glob('*/*/*'): xxhash.xxh3_64(it.read_bytes())"
    )
    start, rebuild = ("importing numpy and pyarrow", numpy("")), ("its build", built)
    compared = min(words, changes.WORDS)
    scoring = "`score`", command("score", model, rated, "-o", out / "scores.csv")
    yield race("info", start)
    yield race("verify", ("hashing its files", numpy(hashing)))
    yield race("evaluate", scoring, rated)
    yield race("derive", rebuild, "-o", out / "derived", "--set", "vectors.power=-0.4")
    yield race("merge", rebuild, extra, "-o", out / "merged")
    yield race("diff", products(2 * compared, compared), out / "merged")
    yield race("related", start, "river bank")
    yield race("related --queries", products(asked, words), "--queries", log, "-o", out / "a.csv")
    yield race("synonyms", rebuild, "-o", out / "synonyms.txt")
    yield race("embed", saving(asked), log, "-o", out / "queries.npy")
    yield race("export", saving(words), "--format", "word2vec", "-o", out / "words.bin")
    model = out / "merged"
    yield race("forget", rebuild, tiny)


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument(
        "--shards", type=float, default=2, help="corpus files; 0.1 is a tenth of one"
    )
    flags.add_argument("--only", choices=["shapes", "commands"])
    given = flags.parse_args()
    paths = corpus(given.shared)[: math.ceil(given.shards)]
    rows = pa.concat_tables(pq.read_table(path, columns=["query", "snippet"]) for path in paths)
    rows = rows[: round(len(rows) * given.shards / len(paths))]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # This also compiles the kernels, if the install is new.
        command("build", given.shared / "data/snippets/xquad-en.parquet", "-o", folder / "extra")
        plain, words = build(rows, len(paths), folder / "plain")
        if given.only != "commands":
            first = "Plain corpus", f"{len(rows):,}", f"{words:,}", plain, 1, 1
            header = "Input", "Snippets", "Words", "Build", "Time a byte", "CPU a byte"
            print_table(header, [first, *shapes(given.shared, rows, len(paths), plain, folder)])
            print()
        if given.only != "shapes":
            small = build(rows[: len(rows) // 50], 1, folder / "small")[0]
            timed = (
                row
                for name, built in (("small", small), ("plain", plain))
                for row in commands(given.shared, folder / name, built, folder / "extra")
            )
            print_table(("Command", "Model's words", "Time", "Floor", "Its time", "Ratio"), timed)


if __name__ == "__main__":
    main()
