"""The count job: dumps to stored counts.

splits -> blocks of rows -> sketches -> CombinePerKey(shard) -> Parquet
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import apache_beam as beam
from msgspec import Struct

from querysim import tables
from querysim.dumps.glossaries import Glossary
from querysim.pipelines.launch.on_workers import OnWorkers
from querysim.pipelines.launch.runner import Runner
from querysim.settings import Config
from querysim.store.draft import Draft
from querysim.store.manifest import Folder
from querysim.tables import BadRow, ReadOptions, Split
from querysim.transforms.count import MergeCounts, SketchSnippets, sum_stats
from querysim.transforms.read import ReadBlocks, Skipped, split_folder
from querysim.transforms.store import WriteCounts, Written, folder_of
from querysim.transforms.work import Spread

# Text in one block. It is fixed, since a conservative update depends on where blocks end.
BLOCK_BYTES = 64 << 20
# The share of `run.memory` that the text of one local round may take. The runner holds the round's
# whole shuffle, several times over.
_ROUND_SHARE = 0.11
_LEAST_SHARD_TEXT = 1 << 19

Task = tuple[str, int, Split]


class Events(Struct, tag=True):
    folder: str
    stats: dict[str, int]


@dataclass(frozen=True)
class Counted:
    size: int
    parts: tuple[Folder, ...]
    stats: dict[str, int]
    bad_rows: list[BadRow]


def count_job(
    root: beam.Pipeline, tasks: Sequence[Task], model: str, config: Config
) -> beam.PCollection:
    blocks, skipped = root | Spread(list(enumerate(tasks))) | ReadBlocks(block_bytes(config))
    sketches, stats = blocks | SketchSnippets(config)
    # A block that has its folder to itself has nothing to merge with, and skips the shuffle.
    shared = {name for name, splits in Counter(task[0] for task in tasks).items() if splits > 1}
    alone, others = sketches | beam.Partition(lambda sketch, _: int(sketch[0][0] in shared), 2)
    merged = others | "Merge" >> beam.CombinePerKey(MergeCounts())
    written = merged | WriteCounts(model), alone | "WriteAlone" >> WriteCounts(model)
    events = stats | "SumStats" >> beam.CombinePerKey(sum_stats) | beam.MapTuple(Events)
    return (*written, events, skipped) | beam.Flatten()


def count_dumps(
    dumps: Sequence[tables.Dump],
    earlier_bytes: int,
    options: ReadOptions,
    config: Config,
    draft: Draft,
    runner: Runner,
) -> list[Counted]:
    """Count each dump into folders of its own, one for each round that it takes."""
    # Options such as column names describe the dumps, not a glossary beside them.
    layouts = {True: (tables.GLOSSARY, ReadOptions()), False: (tables.DUMP, options)}
    plans = tables.plan_all(
        [tables.Table(dump, *layouts[isinstance(dump, Glossary)]) for dump in dumps],
        block_bytes(config),
        OnWorkers(runner, draft.at(draft.new("scratch"))),
    )
    sizes = [sum(split.size for split in splits) for splits in plans]
    shards = shards_for(earlier_bytes + sum(sizes), config)
    limit = config.run.memory * 2**30 * _ROUND_SHARE / _growth(config)
    work = [(number, split) for number, splits in enumerate(plans) for split in splits]
    rounds = in_rounds([split.size for _, split in work], limit, runner)

    owners: dict[str, int] = {}
    reports: list[Written | Events | Skipped] = []
    for at, members in enumerate(rounds):
        folders: dict[int, str] = {}
        tasks = []
        for number, split in work[members]:
            if number not in folders:
                folders[number] = draft.new("counts")
            # A small dump is not cut into crumbs: readers take their slice of a coarser shard.
            own = config.run.shards or min(shards, _power_of_two(sizes[number] / _LEAST_SHARD_TEXT))
            tasks.append((folders[number], own, split))
        owners |= {folder: number for number, folder in folders.items()}
        reports += runner.run(
            lambda root, tasks=tasks: count_job(root, tasks, draft.folder, config),  # type: ignore[misc]
            Written | Events | Skipped,
            draft.at(draft.new("scratch")),
            doing="Counting",
            steps=2 * len(tasks) + sum({folder: own for folder, own, _ in tasks}.values()),
            share=(at, len(rounds)),
        )

    by_dump: list[list[Written | Events | Skipped]] = [[] for _ in dumps]
    for report in reports:
        by_dump[owners[split_folder(report.folder)]].append(report)
    return [_counted(size, own, draft) for size, own in zip(sizes, by_dump, strict=True)]


def in_rounds(sizes: Sequence[int], limit: float, runner: Runner) -> list[slice]:
    """Cut work into runs of at most `limit`, in whole turns of the workers. A cluster takes all."""
    cuts, held = [0], 0
    for at, size in enumerate(sizes):
        whole_turn = at > cuts[-1] and (at - cuts[-1]) % runner.workers == 0
        if runner.is_local and whole_turn and held + size * runner.workers > limit:
            cuts.append(at)
            held = 0
        held += size
    return [slice(*cut) for cut in zip(cuts, [*cuts[1:], len(sizes)], strict=True) if sizes]


def shards_for(text_bytes: int, config: Config) -> int:
    """Enough shards to keep each near 10 MB. Counts grow more slowly than the text does."""
    return config.run.shards or _power_of_two((text_bytes * _growth(config) / 11e6) ** 0.75)


def block_bytes(config: Config) -> int:
    return max(1 << 16, int(BLOCK_BYTES / _growth(config)))


def _growth(config: Config) -> float:
    """Roughly how many times larger the counts are than those of the default preset."""
    sketch = config.sketch.make()
    cell = 3 if sketch.size > 2**32 else 1
    # Bigrams double both the targets and their contexts, and few of those pairs repeat.
    tokens = 6 if config.text.bigrams else 1
    return max(1, min(sketch.fan_out, 16) * cell * tokens * config.context.window / 6)


def _power_of_two(least: float) -> int:
    return 1 << min(16, math.ceil(math.log2(max(least, 1))))


def _counted(size: int, reports: Sequence[Written | Events | Skipped], draft: Draft) -> Counted:
    names = sorted({report.folder for report in reports})
    stats = sum((Counter(it.stats) for it in reports if isinstance(it, Events)), Counter[str]())
    bad_rows = [row for it in reports if isinstance(it, Skipped) for row in it.rows]
    parts = tuple(draft.keep(folder_of(name, reports)) for name in names)
    return Counted(size, parts, dict(stats + Counter(bad_rows=len(bad_rows))), bad_rows)
