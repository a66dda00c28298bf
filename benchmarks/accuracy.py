"""Agreement with rated pairs, beside tuned skip-gram and all-MiniLM-L6-v2."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

import querysim
from benchmarks.measure import corpus, parser, print_table
from querysim import pipelines
from querysim.evaluation import Rated, Scorer, evaluate, mean, read_rated
from querysim.neural.blend import Blend
from querysim.neural.pretrained import SentenceEncoder
from querysim.presets import resolve
from querysim.score.vector_model import Texts, strings
from querysim.sketches.arrays import Floats
from querysim.sketches.reduction import unit
from querysim.store.manifest import digest
from querysim.text import languages
from querysim.text.words import GAP, split_words

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SETS = {
    "Words": "men simlex-999 ws-353 mturk-287 mturk-771 yp-130 rg-65 rare-word",
    "Phrases": "bird ml2010-adjective-noun ml2010-noun-noun ml2010-verb-object "
    "patent-phrase-validation word19k-train sts-headlines",
}
# No setting was chosen by these. The second is ranked within each of its queries.
HELD_OUT = {"mc-30": "spearman", "dbpedia-entity-v2": "ndcg@10"}
ABLATIONS: list[dict[str, Any]] = [
    {"vectors.weighting": "ppmi"},
    {"vectors.forms": False},
    {"vectors.spelling": False},
    {"vectors.power": 0},
    {"vectors.dimensions": 192},
    {"query.word_weights": "none"},
    {"query.word_weights": "idf"},
    {"context.queries": False},
    {"context.window": 3, "context.decay": "uniform"},
    {"sketch.width": 16384},
]


@dataclass(frozen=True)
class Cosine:
    encode: Callable[[Sequence[str]], Floats]

    def score(self, lefts: Sequence[str], rights: Sequence[str]) -> list[float]:
        return list(np.vecdot(self.encode(lefts), self.encode(rights)).tolist())


class RememberingEncoder(SentenceEncoder):
    """Encodes each text once, for both the blend and the peer."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._known: dict[str | None, Floats] = {}

    def encode(self, queries: Texts) -> Floats:
        texts = strings(queries).to_pylist()
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        self._known.update(zip(new, super().encode(new), strict=True))
        return np.array([self._known[text] for text in texts])


def skip_gram(files: list[Path], cache: Path) -> Cosine:
    """300 dimensions on stems, centred, at unit length, and weighed by inverse frequency."""
    from gensim.models import KeyedVectors, Word2Vec

    text = resolve().text
    stem, unwanted = languages.stemmer(text), {*text.stop_words, GAP}

    def read(line: str) -> list[str]:
        return stem([word for word in split_words(line) if word not in unwanted])

    saved = cache / f"skip-gram-{digest([(it.name, it.stat().st_size) for it in files])[:8]}.bin"
    counts = saved.with_suffix(".counts")
    if not saved.exists():
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as stems:
            for file in files:
                lines = pq.read_table(file)["snippet"].to_pylist()
                stems.writelines(" ".join(read(line)) + "\n" for line in lines)
            stems.flush()
            trained = Word2Vec(corpus_file=stems.name, sg=1, vector_size=300, workers=2)
        cache.mkdir(parents=True, exist_ok=True)
        trained.wv.save_word2vec_format(saved, counts, binary=True)
    found = KeyedVectors.load_word2vec_format(saved, counts, binary=True)
    seen = found.expandos["count"]
    vectors = unit(found.vectors - found.vectors.mean(axis=0)) * np.log(seen.sum() / seen)[:, None]

    def encode(queries: Sequence[str]) -> Floats:
        rows = ([found.key_to_index[it] for it in set(read(q)) if it in found] for q in queries)
        return unit(np.array([vectors[own].sum(axis=0) for own in rows], np.float32))

    return Cosine(encode)


def every_fifth_query(rated: Rated) -> Rated:
    """The whole set would take a transformer longer than all the others together."""
    assert rated.groups is not None
    kept = np.unique(rated.groups, return_inverse=True)[1] % 5 == 0
    lefts, rights, groups = (
        list(compress(it, kept)) for it in (rated.lefts, rated.rights, rated.groups)
    )
    return Rated(rated.name, lefts, rights, np.asarray(rated.ratings)[kept], groups)


def row(name: str, scorer: Scorer, rated: dict[str, Rated]) -> list[str]:
    results = {title: evaluate(scorer, pairs) for title, pairs in rated.items()}
    means = [mean([results[it] for it in sets.split()]).spearman for sets in SETS.values()]
    held_out = [results[title].metrics[metric] for title, metric in HELD_OUT.items()]
    return [name, *(f"{value:.3f}" for value in means + held_out)]


def ablations(files: list[Path], model: Path) -> Iterator[tuple[str, Scorer]]:
    changed = model.with_name("changed")
    for settings in ABLATIONS:
        if resolve("default", settings).count_differences(resolve()):
            pipelines.build(files, changed, settings=settings, overwrite=True)
        else:
            pipelines.derive(model, changed, settings, overwrite=True)
        shown = (f"`{key}={str(value).lower()}`" for key, value in settings.items())
        yield ", ".join(shown), querysim.load(changed)


def scorers(given: Any, folder: Path) -> Iterator[tuple[str, Scorer]]:
    files, model = corpus(given.shared)[: given.shards], folder / "model"
    pipelines.build(files, model)
    yield "`default`", querysim.load(model)
    if given.ablation:
        yield from ablations(files, model)
        return
    pipelines.derive(model, folder / "taught", teacher=MINILM)
    yield "`default` with MiniLM as teacher", querysim.load(folder / "taught")
    questions = given.shared / "data/snippets/natural-questions-qed.parquet"
    for name, teacher in ("8,527 questions alone", None), ("with MiniLM as teacher", MINILM):
        pipelines.build(questions, folder / "small", teacher=teacher, overwrite=True)
        yield name, querysim.load(folder / "small")
    glossary = given.shared / "data/snippets/wordnet-glosses.parquet"
    pipelines.update(model, glossary=glossary)
    yield "`default` with WordNet's glosses", querysim.load(model)
    encoder = RememberingEncoder(MINILM)
    yield "and blended with MiniLM", Blend(querysim.load(model), encoder)
    yield "all-MiniLM-L6-v2", Cosine(encoder.encode)
    if not given.no_skip_gram:
        yield "tuned skip-gram", skip_gram(files, given.cache)


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument("--shards", type=int, help="how many of the corpus's files; all by default")
    flags.add_argument("--ablation", action="store_true", help="change one setting at a time")
    flags.add_argument("--no-skip-gram", action="store_true", help="it trains for 40 CPU minutes")
    flags.add_argument("--cache", type=Path, default=Path("build"), help="where skip-gram is kept")
    given = flags.parse_args()
    titles = [*" ".join(SETS.values()).split(), *HELD_OUT]
    rated = {it: read_rated(given.shared / f"data/gold/{it}.tsv") for it in titles}
    rated["dbpedia-entity-v2"] = every_fifth_query(rated["dbpedia-entity-v2"])
    header = ["Model", *SETS, *(f"{title} ({metric})" for title, metric in HELD_OUT.items())]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, (row(*named, rated) for named in scorers(given, Path(folder))))


if __name__ == "__main__":
    main()
