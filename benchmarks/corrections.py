"""`rewrite` on a shop's held-out queries: spelling beside symspellpy, search quality and speed.

Neither sees the held-out queries or their results. Queries are compared as runs of letters and
digits. `pip install symspellpy` first.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import compress
from statistics import fmean

import pyarrow.parquet as pq
from symspellpy import SymSpell

import querysim
from benchmarks import measure
from querysim.evaluation import is_held_out
from querysim.evaluation.replay import read_replay
from querysim.pipelines.holding_out import without_held_out

Corrector = Callable[[str], str]


def runs(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def symspell(snippets: Sequence[str]) -> Corrector:
    """`lookup_compound` within two edits, with every word of the results as its dictionary."""
    speller = SymSpell()
    for word, count in Counter(word for text in snippets for word in runs(text)).items():
        speller.create_dictionary_entry(word, count)

    def correct(query: str) -> str:
        return speller.lookup_compound(
            query, 2, ignore_non_words=True, ignore_term_with_digits=True
        )[0].term

    return correct


def microseconds(correct: Corrector, queries: Sequence[str]) -> str:
    times = [
        measure.cpu_seconds(lambda: [*map(correct, queries)])[0] for _ in range(measure.ROUNDS)
    ]
    return f"{min(times) / len(queries) * 1e6:,.0f}"


def main() -> None:
    folder = measure.parser(__doc__).parse_args().shared / "data/search"
    dump = str(folder / "homedepot.parquet")
    with (folder / "homedepot-spelling.tsv").open(newline="") as lines:
        rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
        meant = {row["typed"]: row["meant"] for row in rows}
    misspelt = list(compress(meant, is_held_out(list(meant))))
    replay, table = read_replay([dump]), pq.read_table(dump)
    others = [query for query in replay.queries if query not in meant]
    logged = table.filter(~is_held_out(table["query"].to_pylist()))
    plain = replay.run()

    def row(name: str, correct: Corrector, search: Corrector) -> list[str]:
        found = replay.run([*map(search, replay.queries)]).against(plain)
        return [
            name,
            f"{fmean(runs(correct(it)) == runs(meant[it]) for it in misspelt):.1%}",
            f"{fmean(runs(correct(it)) == runs(it) for it in others):.1%}",
            f"{found['change']:+.3f}",
            f"{found['better']} : {found['worse']}",
            f"x{found['found_ratio']:.2f}",
            f"{microseconds(search, replay.queries)}, {microseconds(search, misspelt)}",
        ]

    def known(query: str) -> str:
        return meant.get(query, query)

    with without_held_out([dump]) as path:
        rewrite, peer = querysim.load(path).rewrite, symspell(logged["snippet"].to_pylist())
        rows = [
            row("querysim", lambda it: rewrite(it).corrected, lambda it: rewrite(it).rewrite),
            row("symspellpy", peer, peer),
            row("The right spellings", known, known),
        ]
    print(f"{len(misspelt):,} misspelt queries, {len(others):,} others\n")
    header = "", "Mended", "Left alone", "nDCG@10", "Better : worse", "Found", "µs: all, misspelt"
    measure.print_table(header, rows)


if __name__ == "__main__":
    main()
