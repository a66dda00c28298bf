"""Running the count job: which splits go into which folders, and how many at a time."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import apache_beam as beam

from querysim.learn.blocks import finds_repeats
from querysim.pipelines import method
from querysim.pipelines.launch.runner import Runner
from querysim.settings import Config
from querysim.store.draft import Draft
from querysim.store.manifest import Blob, Folder
from querysim.store.shards import Scratch
from querysim.tables import BadRow, Split
from querysim.transforms.count import Events
from querysim.transforms.prepare import FindRepeats, HashRows, PrepareBlocks, RepeatsFile
from querysim.transforms.read import ReadBlocks, Skipped, Task, is_overflow, split_folder
from querysim.transforms.store import Written, folder_of
from querysim.transforms.work import Spread

# Text in one block. It is fixed, since a conservative update depends on where blocks end.
BLOCK_BYTES = 64 << 20
# The share of `run.memory` that the text of one local round may take. The runner holds the round's
# whole shuffle, several times over.
_ROUND_SHARE = 0.11
_LEAST_SHARD_TEXT = 1 << 19
# The hashes of rows that one worker settles at a time, and what each takes in a local shuffle.
_SHARD_RECORDS = 1 << 20
_RECORD_BYTES = 400

Report = Written | Events | Skipped


@dataclass(frozen=True)
class Counted:
    """One dump's counts. `size` is that of the ordinary text that would give as many."""

    size: int
    parts: tuple[Folder, ...]
    stats: dict[str, int]
    bad_rows: list[BadRow]


def count_plans(
    plans: Sequence[Sequence[Split]],
    earlier_bytes: int,
    config: Config,
    draft: Draft,
    runner: Runner,
) -> list[Counted]:
    """Count the splits of each dump in `plans` into the `draft`, in folders of its own.

    `earlier_bytes` is the size of the dumps that the model holds already.
    """
    shards = shards_for(earlier_bytes + sum(map(_size, plans)), config)
    counting = _Counting(shards, config, draft, runner)
    if not finds_repeats(config):
        return counting.count(plans, [])
    # A dump that is one block finds its own repeats. Any other is read twice, first for hashes.
    large = [n for n, it in enumerate(plans) if len(it) > 1 or _size(it) > block_bytes(config)]
    counted = counting.count(plans, large)
    # A compressed file can turn out to be many blocks, whatever its size promised.
    overflowed = sorted(counting.overflowed - set(large))
    again = counting.count([plans[n] for n in overflowed], range(len(overflowed)))
    for number, found in zip(overflowed, again, strict=True):
        counted[number] = found
    return counted


class _Counting:
    def __init__(self, shards: int, config: Config, draft: Draft, runner: Runner) -> None:
        self._shards, self._config, self._draft, self._runner = shards, config, draft, runner
        self._scratch = Scratch(draft.folder, draft.new("scratch"))
        self._block = block_bytes(config)
        self.overflowed: set[int] = set()

    def count(self, plans: Sequence[Sequence[Split]], large: Sequence[int]) -> list[Counted]:
        """Count in rounds, after looking for repeats between the blocks of the `large` dumps."""
        config, runner, sizes = self._config, self._runner, list(map(_size, plans))
        work = [(dump, split) for dump, splits in enumerate(plans) for split in splits]
        chosen = set(large)
        corrections = self._find_repeats(
            [Task(n, f"dump-{at}", 1, split) for n, (at, split) in enumerate(work) if at in chosen]
        )
        limit = config.run.memory * 2**30 * _ROUND_SHARE / _growth(config)
        rounds = in_rounds([split.size for _, split in work], limit, runner)
        reports: list[list[Report]] = [[] for _ in plans]
        for at, members in enumerate(rounds):
            folders = {dump: self._draft.new("counts") for dump in dict(work[members])}
            tasks = [
                Task(number, folders[dump], self._shards_of(sizes[dump]), split)
                for number, (dump, split) in enumerate(work[members], members.start)
            ]
            prepare = PrepareBlocks(config, self._scratch, corrections)
            job = partial(method.count, tasks=tasks, size=self._block, prepare=prepare)
            owners = {folder: dump for dump, folder in folders.items()}
            for report in runner.run(
                partial(job, on_cluster=not runner.is_local),
                Report,
                self._draft.at(self._draft.new("scratch")),
                doing="Counting",
                steps=3 * len(tasks) + sum({task.folder: task.shards for task in tasks}.values()),
                share=(at, len(rounds)),
            ):
                reports[dump := owners[split_folder(report.folder)]].append(report)
                if is_overflow(report.folder):
                    self.overflowed.add(dump)
        return [self._counted(size, own) for size, own in zip(sizes, reports, strict=True)]

    def _find_repeats(self, tasks: Sequence[Task]) -> dict[tuple[int, int], list[Blob]]:
        """The files of corrections for each block of the `tasks` that shares rows with another."""
        if not tasks:
            return {}
        scratch, runner, size = self._scratch, self._runner, self._block
        run = partial(runner.run, results=RepeatsFile, scratch=self._draft.at(scratch.folder))

        def hash_rows(root: beam.Pipeline) -> beam.PCollection:
            blocks, _ = root | Spread(tasks) | ReadBlocks(size)
            return blocks | HashRows(self._config, scratch)

        hashed = run(hash_rows, doing="Hashing", steps=2 * len(tasks))
        records = sum(file.records for file in hashed)
        shards = _power_of_two(records / _SHARD_RECORDS)
        shares = [records * _RECORD_BYTES // shards] * shards * bool(hashed)
        found = defaultdict(list)
        for chosen in in_rounds(shares, runner.settings.memory * 2**30 / 2, runner):
            find = FindRepeats(scratch, shards, range(shards)[chosen])
            for file in run(
                lambda root, find=find: root | Spread(hashed) | find,  # type: ignore[misc]
                doing="Finding repeats",
                steps=2 * len(hashed) + len(find.chosen),
            ):
                found[file.number, file.ordinal].append(file.blob)
        return dict(found)

    def _shards_of(self, size: int) -> int:
        # A small dump is not cut into crumbs: readers take their slice of a coarser shard.
        return self._config.run.shards or min(self._shards, _power_of_two(size / _LEAST_SHARD_TEXT))

    def _counted(self, size: int, reports: Sequence[Report]) -> Counted:
        names = sorted({report.folder for report in reports if isinstance(report, Written)})
        stats = sum((Counter(it.stats) for it in reports if isinstance(it, Events)), Counter[str]())
        bad_rows = [row for it in reports if isinstance(it, Skipped) for row in it.rows]
        parts = tuple(self._draft.keep(folder_of(name, reports)) for name in names)
        # Text that is mostly ids gives far more counts than its size suggests.
        size = max(size, int(sum(part.size for part in parts) / 2 / _growth(self._config)))
        return Counted(size, parts, dict(stats + Counter(bad_rows=len(bad_rows))), bad_rows)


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


def _size(splits: Sequence[Split]) -> int:
    return sum(split.size for split in splits)
