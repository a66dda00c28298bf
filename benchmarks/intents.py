"""How often a query is nearer to one of the same intent than to one that only looks alike.

The triples in triples.tsv are model-labelled: a language model wrote and labelled them.
"""

import tempfile
from pathlib import Path

import numpy as np

import querysim
from benchmarks.measure import corpus, parser, print_table
from querysim import pipelines
from querysim.neural.pretrained import SentenceEncoder

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument("--model", action="append", help="use this model, and build none")
    given = flags.parse_args()
    lines = Path(__file__).with_name("triples.tsv").read_text(encoding="utf-8").splitlines()
    kinds, *columns = zip(*(line.split("\t") for line in lines[1:]), strict=True)
    groups = {kind: np.array(kinds) == kind for kind in kinds} | {"all": np.full(len(kinds), True)}

    def row(name, encoder):
        query, same, different = (encoder.encode(list(texts)) for texts in columns)
        # A tie is wrong, whichever way it rounds.
        right = np.vecdot(query, same) > np.vecdot(query, different) + 1e-4
        return [name, *(f"{right[group].mean():.0%}" for group in groups.values())]

    with tempfile.TemporaryDirectory() as folder:
        models = {path: path for path in given.model or ()}
        if not models:
            models = {"`default`": f"{folder}/model"}
            pipelines.build(corpus(given.shared), models["`default`"])
        rows = [row(name, querysim.load(path)) for name, path in models.items()]
    rows.append(row("all-MiniLM-L6-v2", SentenceEncoder(MINILM)))
    print_table(["Model", *(f"{kind} ({group.sum()})" for kind, group in groups.items())], rows)


if __name__ == "__main__":
    main()
