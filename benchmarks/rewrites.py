"""How well each system finds rewrites for held-out queries (nDCG@10), on real search data."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import querysim
from benchmarks.accuracy import MINILM
from benchmarks.measure import corpus, parser, print_table
from querysim import pipelines
from querysim.evaluation import RewriteTask, read_check
from querysim.evaluation.baselines import character_tfidf
from querysim.neural.pretrained import SentenceEncoder
from querysim.pipelines.holding_out import without_held_out

DUMPS = {"homedepot": "homedepot.parquet"}
GROUPS = {name: f"groups-{name}.tsv" for name in ("banking77", "comqa", "uqv100", "wands")}

# From a file and its task to a figure, or to None where the system does not apply.
System = Callable[[Path, RewriteTask], float | None]


def fixed(encode: Any) -> System:
    """A system that learns nothing from the file."""
    return lambda _, task: task.ndcg(encode).mean()


def learnt(settings: dict[str, Any], teacher: str | None = None, log: bool = False) -> System:
    """querysim, built from the rows that are not held out or, with `log`, from their queries."""

    def measure(path: Path, task: RewriteTask) -> float | None:
        if not log and path.name not in DUMPS.values():
            return None
        dumps, logs = ([], [str(path)]) if log else ([str(path)], [])
        with without_held_out(dumps, logs, settings=settings, teacher=teacher) as model:
            return task.ndcg(querysim.load(model).encode).mean()

    return measure


def wordllama(folder: Path) -> SentenceEncoder:
    """The weights in WordLlama's wheel, laid out in `folder` as a static model."""
    spec = find_spec("wordllama")
    assert spec and spec.origin
    package = Path(spec.origin).parent
    folder.mkdir()
    (folder / "model.safetensors").symlink_to(package / "weights/l2_supercat_256.safetensors")
    (folder / "tokenizer.json").symlink_to(package / "tokenizers/l2_supercat_tokenizer_config.json")
    return SentenceEncoder(str(folder))


def systems(given: Any, folder: Path) -> Iterator[tuple[str, System]]:
    def tfidf(_: Path, task: RewriteTask) -> float:
        return task.ndcg(partial(character_tfidf, known=task.logged)).mean()

    yield "Character tf-idf", tfidf
    if find_spec("wordllama"):
        yield "WordLlama", fixed(wordllama(folder / "wordllama").encode)
    yield "all-MiniLM-L6-v2", fixed(SentenceEncoder(MINILM).encode)
    if not given.no_corpus:
        pipelines.build(corpus(given.shared), folder / "model")
        yield "querysim from Wikipedia", fixed(querysim.load(folder / "model").encode)
    yield "querysim from the log's rows", learnt({})
    yield "without remembered queries", learnt({"fit.remembered": 0})
    yield "without the fit", learnt({"fit.queries": 0})
    yield "with MiniLM as teacher", learnt({}, MINILM)
    yield "from the queries alone, with MiniLM as teacher", learnt({}, MINILM, log=True)


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument("--no-corpus", action="store_true", help="skip the model of Wikipedia")
    given = flags.parse_args()
    paths = [given.shared / "data/search" / name for name in (DUMPS | GROUPS).values()]
    tasks = [read_check(path) for path in paths]

    def row(name: str, system: System) -> list[str]:
        figures = map(system, paths, tasks)
        return [name, *("" if it is None else f"{it:.3f}" for it in figures)]

    with tempfile.TemporaryDirectory() as folder:
        rows = (row(*named) for named in systems(given, Path(folder)))
        print_table(["System", *DUMPS, *GROUPS], rows)


if __name__ == "__main__":
    main()
