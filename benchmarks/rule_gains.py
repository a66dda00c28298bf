"""What the default synonym rules do to Home Depot's held-out searches, and what mining costs.

--opensearch repeats the searches in the server that `make test-search` installs.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import querysim
from benchmarks import measure
from querysim.evaluation.judged import read_grades
from querysim.evaluation.replay import Outcome, Replay, expansions, read_replay
from querysim.pipelines.holding_out import without_held_out
from querysim.results.rules import Pair


def row(name: str, plain: Outcome, ruled: Outcome) -> tuple[object, ...]:
    gain = ruled.against(plain)
    return (
        name,
        f"{plain.ndcg.mean():.3f}",
        "{change:+.4f}".format(**gain),
        "{better} : {worse}".format(**gain),
        f"{plain.found.sum()}, x{gain['found_ratio']:.3f}",
    )


def in_a_server(replay: Replay, dump: str, pairs: list[Pair]) -> Iterator[Outcome]:
    """The outcome without the rules, and then with them."""
    from tests.search.indexes import in_opensearch
    from tests.search.search_servers import opensearch

    snippets: dict[int, str] = {}
    read_grades([dump], snippets=snippets)
    titles = [snippets[result] for result in sorted(snippets)]
    with opensearch() as server:
        for rules in ([], pairs):
            search = in_opensearch(server, titles, rules, "solr")
            ndcg = [replay.ndcg(it, search(it, "or")) for it in replay.queries]
            found = [bool(search(it, "and", replay.relevant(it))) for it in replay.queries]
            yield Outcome(np.array(ndcg), np.array(found))


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("--opensearch", action="store_true")
    args = parser.parse_args()
    dump = str(args.shared / "data/search/homedepot.parquet")
    with without_held_out([dump]) as path:
        model = querysim.load(path)
        pairs = querysim.accepted_synonyms(model, querysim.propose_synonyms(model, words=0))

    rows = []
    for name, phrases in (("--no-phrases", False), ("replay", True)):
        replay = read_replay([dump], phrases=phrases)
        rows.append(row(name, replay.run(), replay.run(rules=expansions(pairs))))
    if args.opensearch:
        rows.append(row("OpenSearch", *in_a_server(replay, dump, pairs)))
    measure.print_table((f"{len(pairs):,} rules", "nDCG", "Gain", "Better : worse", "Found"), rows)

    with tempfile.TemporaryDirectory() as folder:
        built = measure.command("build", dump, "-o", Path(folder, "model"))
        mined = measure.command("synonyms", Path(folder, "model"), "-o", Path(folder, "rules.txt"))
    print(f"\nbuild: {built}\nsynonyms: {mined}, {mined.wall / built.wall:.2f} of the build's time")


if __name__ == "__main__":
    main()
