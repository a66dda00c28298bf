"""What a teacher adds to a build, and how much faster than it the taught model encodes."""

import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import querysim
from benchmarks.accuracy import MINILM
from benchmarks.measure import command, parser, print_table
from querysim.evaluation import read_judged
from querysim.neural.pretrained import SentenceEncoder

_TAUGHT_QUERIES = 10_000


def main() -> None:
    search = parser(__doc__).parse_args().shared / "data/search"
    shop, encoder = search / "homedepot.parquet", SentenceEncoder(MINILM)
    task = read_judged([str(shop)])
    lines = (search / "groups-banking77.tsv").read_text(encoding="utf-8").splitlines()[1:]
    questions = [line.partition("\t")[0] for line in lines]
    with tempfile.TemporaryDirectory() as folder:
        log, models = Path(folder, "log.parquet"), [Path(folder, it) for it in "abc"]
        pq.write_table(pa.table({"query": questions[:_TAUGHT_QUERIES]}), log)
        teacher = "--teacher", MINILM
        builds = {
            "homedepot": (shop, "-o", models[0]),
            "homedepot, taught": (shop, "-o", models[1], *teacher),
            "10,000 questions alone, taught": ("--log", log, "-o", models[2], *teacher),
        }
        print_table(["Build", "Cost"], ([it, command("build", *builds[it])] for it in builds))

        def row(name: str, model: Path, queries: list[str]) -> list[str]:
            seconds = []
            for encode in querysim.load(model).encode, encoder.encode:
                encode(queries[:500])
                started = time.perf_counter()
                encode(queries)
                seconds.append(time.perf_counter() - started)
            rates = (f"{len(queries) / it:,.0f}" for it in seconds)
            return [name, *rates, f"{seconds[1] / seconds[0]:.0f}"]

        sets = (
            ("homedepot", models[1], task.asked + task.logged),
            ("banking77", models[2], questions),
        )
        print_table(["Queries a second", "querysim", "MiniLM", "Ratio"], (row(*it) for it in sets))


if __name__ == "__main__":
    main()
