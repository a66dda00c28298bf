"""The whole method, as Beam graphs. docs/architecture.md says how they follow one another."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import apache_beam as beam
from apache_beam.pvalue import AsSingleton

from querysim.learn.lessons import read_projection, write_projection, write_result_words
from querysim.learn.views import DEMAND, QUERY_VIEWS, WORD_VIEWS
from querysim.score.lookup import Space
from querysim.settings import Config
from querysim.store.blobs import Stored
from querysim.store.shards import (
    Scratch,
    read_bases,
    write_bases,
    write_fit,
    write_rules,
    write_speller,
)
from querysim.tables import Split
from querysim.transforms.count import SketchSnippets, SumEvents
from querysim.transforms.derive import FitBasis, SampleRows, SumMarginals, Weigh
from querysim.transforms.fit import FitQueries, ListQueries, RankQueries, SumResults
from querysim.transforms.merge import Merge
from querysim.transforms.mine import MineRules
from querysim.transforms.pairs import ReadPairs, WriteScored
from querysim.transforms.prepare import PrepareBlocks
from querysim.transforms.read import ReadBlocks, Task
from querysim.transforms.score import ScorePairs
from querysim.transforms.spell import MakeSpeller
from querysim.transforms.store import (
    Gather,
    ReadCounts,
    SumCounts,
    WriteBeside,
    WriteCounts,
    WriteVectors,
)
from querysim.transforms.teach import (
    AlignTeacher,
    ChooseTexts,
    EncodeTexts,
    ReadResultsAnew,
    SharedEncoder,
    SharedTutor,
    TeachWords,
)
from querysim.transforms.work import Spread


def count(
    root: beam.Pipeline, tasks: Sequence[Task], size: int, prepare: PrepareBlocks, on_cluster: bool
) -> beam.PCollection:
    """Splits of dumps -> their stored counts, from blocks of `size` bytes."""
    model, splits = prepare.scratch.model, Counter(task.folder for task in tasks)
    blocks, skipped = root | Spread(tasks) | ReadBlocks(size)
    sketches, stats = blocks | prepare | SketchSnippets(prepare.config)
    merged, alone = sketches | Merge(lambda key: splits[key[0]] > 1, on_cluster)
    written = merged | WriteCounts(model), alone | "WriteAlone" >> WriteCounts(model)
    return (*written, stats | SumEvents(), skipped) | beam.Flatten()


def add_up(root: beam.Pipeline, total: SumCounts, model: str) -> beam.PCollection:
    """The old total, and the counts of dumps that came or went -> the `model`'s new total."""
    return root | Spread(range(total.shards)) | total | WriteCounts(model)


def derive(
    root: beam.Pipeline,
    total: Stored,
    config: Config,
    folder: str,
    scratch: Scratch,
    kept: Stored | None,
    threads: int,
) -> beam.PCollection:
    """The `total` counts -> word vectors in `folder`, on a new SVD basis or on a `kept` one."""

    def read(label: str) -> beam.PTransform:
        return label >> ReadCounts(total, WORD_VIEWS)

    counts = root | Spread([(shard, None) for shard in range(len(total))]) | read("ToSum")
    shards, marginals, commonest = counts | SumMarginals(config, len(total))
    background = AsSingleton(marginals)
    if not config.vectors.dimensions:
        return (
            shards | read("ToWeigh") | Weigh(config, background) | WriteVectors(total.model, folder)
        )
    if kept:
        basis = root | "Kept" >> Spread([kept]) | beam.Map(read_bases)
    else:
        sample = shards | read("ToSample") | SampleRows(config, background, AsSingleton(commonest))
        basis = sample | Gather(scratch) | FitBasis(config, threads)
    vectors = shards | read("ToWeigh") | Weigh(config, background, AsSingleton(basis))
    return _store_dense(vectors, basis, total, config, folder) | beam.Flatten()


def _store_dense(
    vectors: beam.PCollection, basis: beam.PCollection, total: Stored, config: Config, folder: str
) -> list[beam.PCollection]:
    model = total.model
    written = [
        vectors | WriteVectors(model, folder),
        basis | WriteBeside(model, folder, write_bases),
    ]
    if config.spells:
        speller = vectors | MakeSpeller(total, config)
        written.append(speller | WriteBeside(model, folder, write_speller))
    return written


def encode(
    root: beam.Pipeline,
    total: Stored,
    words: Stored,
    config: Config,
    encoder: SharedEncoder,
    folder: str,
    earlier: Sequence[Stored],
) -> beam.PCollection:
    """The queries in `total` and the published `words` -> a teacher's lessons in `folder`."""
    texts = root | Spread(range(len(total))) | ChooseTexts(total, words, config, encoder)
    return texts | EncodeTexts(encoder, total.model, folder, earlier)


def teach(
    root: beam.Pipeline,
    total: Stored,
    words: Stored,
    tutor: SharedTutor,
    folder: str,
    list_logged: bool,
    kept: Stored | None,
) -> beam.PCollection:
    """`words` and the `tutor`'s lessons -> taught words in `folder`, aligned anew or as `kept`."""
    logs, shards = total if list_logged else None, root | Spread(range(len(words)))
    if kept:
        projection = root | "Kept" >> Spread([kept]) | beam.Map(read_projection)
    else:
        projection = shards | AlignTeacher(words, tutor)
    vectors = shards | TeachWords(words, tutor, AsSingleton(projection), logs)
    basis = root | "Basis" >> Spread([words]) | beam.Map(read_bases)
    results, lessons = vectors | ReadResultsAnew(AsSingleton(basis)), tutor.lessons.folder.path
    return (
        *_store_dense(vectors, basis, total, tutor.config, folder),
        projection | WriteBeside(total.model, lessons, write_projection),
        results | WriteBeside(total.model, lessons, write_result_words),
    ) | beam.Flatten()


def fit(
    root: beam.Pipeline,
    total: Stored,
    vectors: Stored,
    space: Space,
    scratch: Scratch,
    threads: int,
    tutor: SharedTutor | None = None,
) -> beam.PCollection:
    """The logged queries in the `total` counts -> a fit and rules, beside the word `vectors`."""
    shards = root | Spread([(shard, None) for shard in range(len(total))])
    heaviest = shards | "ToRank" >> ReadCounts(total, [DEMAND.name]) | RankQueries(space.config)
    counts = shards | "ToList" >> ReadCounts(total, QUERY_VIEWS)
    logged = counts | ListQueries(space.config, AsSingleton(heaviest))
    fitted = (
        logged | SumResults(vectors, tutor) | Gather(scratch) | FitQueries(vectors, space, threads)
    )
    rules = logged | MineRules(vectors, space.config, scratch)
    beside = partial(WriteBeside, vectors.model, vectors.folder.path)
    return (fitted | beside(write_fit), rules | beside(write_rules)) | beam.Flatten()


def score(
    root: beam.Pipeline,
    splits: Sequence[tuple[int, Split]],
    size: int,
    scorer: ScorePairs,
    write: WriteScored,
) -> beam.PCollection:
    """Numbered `splits` of pairs -> the same rows with scores, joined in blocks of `size` bytes."""
    pairs, rows, skipped = root | Spread(splits) | ReadPairs(size)
    return ((rows, pairs | scorer) | write, skipped) | beam.Flatten()
