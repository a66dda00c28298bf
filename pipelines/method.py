"""The whole method, as Beam graphs. docs/architecture.md says how they follow one another."""

from collections import Counter
from collections.abc import Sequence

import apache_beam as beam
from apache_beam.pvalue import AsSingleton

from querysim.learn.views import DEMAND, QUERY_VIEWS, WORD_VIEWS
from querysim.score.lookup import Space
from querysim.settings import Config
from querysim.store.blobs import Stored
from querysim.store.shards import Scratch, read_bases, write_bases, write_fit, write_speller
from querysim.tables import Split
from querysim.transforms.count import SketchSnippets, SumEvents
from querysim.transforms.derive import FitBasis, ListSpellings, SampleRows, SumMarginals, Weigh
from querysim.transforms.fit import FitQueries, ListQueries, RankQueries, SumResults
from querysim.transforms.merge import Merge
from querysim.transforms.pairs import ReadPairs, WriteScored
from querysim.transforms.prepare import PrepareBlocks
from querysim.transforms.read import ReadBlocks, Task
from querysim.transforms.score import ScorePairs
from querysim.transforms.store import (
    Gather,
    ReadCounts,
    SumCounts,
    WriteBeside,
    WriteCounts,
    WriteVectors,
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
    background, write = AsSingleton(marginals), WriteVectors(total.model, folder)
    if not config.vectors.dimensions:
        return shards | read("ToWeigh") | Weigh(config, background) | write
    if kept:
        basis = root | "Kept" >> Spread([kept]) | beam.Map(read_bases)
    else:
        sample = shards | read("ToSample") | SampleRows(config, background, AsSingleton(commonest))
        basis = sample | Gather(scratch) | FitBasis(config, threads)
    vectors = shards | read("ToWeigh") | Weigh(config, background, AsSingleton(basis))
    written = [vectors | write, basis | WriteBeside(total.model, folder, write_bases)]
    if config.spells:
        speller = vectors | ListSpellings(config)
        written.append(speller | WriteBeside(total.model, folder, write_speller))
    return written | beam.Flatten()


def fit(
    root: beam.Pipeline,
    total: Stored,
    vectors: Stored,
    space: Space,
    scratch: Scratch,
    threads: int,
) -> beam.PCollection:
    """The logged queries in the `total` counts -> the fit, stored beside the word `vectors`."""
    shards = root | Spread([(shard, None) for shard in range(len(total))])
    heaviest = shards | "ToRank" >> ReadCounts(total, [DEMAND.name]) | RankQueries(space.config)
    counts = shards | "ToList" >> ReadCounts(total, QUERY_VIEWS)
    logged = counts | ListQueries(space.config, AsSingleton(heaviest))
    fitted = logged | SumResults(vectors) | Gather(scratch) | FitQueries(vectors, space, threads)
    return fitted | WriteBeside(vectors.model, vectors.folder.path, write_fit)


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
