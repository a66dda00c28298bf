"""Running the score job: a file of pairs of any size to the same file with similarities."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

from apache_beam.options.pipeline_options import GoogleCloudOptions, PipelineOptions

from querysim import files, tables
from querysim.errors import SettingsError
from querysim.pipelines import method
from querysim.pipelines.counting import in_rounds
from querysim.pipelines.inputs import PathLike
from querysim.pipelines.launch.on_workers import OnWorkers
from querysim.pipelines.launch.runner import Progress, Runner
from querysim.presets import Overrides, with_run_settings
from querysim.store.adopt import copy_folder
from querysim.store.blobs import Stored
from querysim.tables import ReadOptions, Split
from querysim.tables.dumps import Piped
from querysim.transforms.pairs import Part, WriteScored, take_part
from querysim.transforms.read import Skipped
from querysim.transforms.score import ScorePairs

# Each block looks its words up anew, so a larger one costs less a pair.
_SPLIT_BYTES = 16 << 20
# On a cluster a block's vectors are one record, and Flink takes none larger than its sort buffer.
_CLUSTER_BLOCK_BYTES = 256 << 10
# The vectors that a block of pairs is joined with are many times its size.
_ROUND_SHARE = 0.008


def score(
    model: PathLike,
    pairs: tables.TableSource,
    output: PathLike | None = None,
    settings: Overrides | None = None,
    *,
    options: ReadOptions | None = None,
    blend: str | None = None,
    escape: bool = True,
    beam_flags: Sequence[str] = (),
    progress: Progress | None = None,
) -> int:
    """Write the pairs' columns, `similarity` and `coverage`, in order. Gives the number of pairs.

    `pairs` is a path or a data frame. With a `*` in `output`, each worker writes numbered parts and
    nothing passes through here.
    """
    files.configure(beam_flags)
    options, scorer = options or ReadOptions(), ScorePairs.of(os.fspath(model), blend)
    runner = Runner(beam_flags, with_run_settings(scorer.space.config, settings).run, progress)
    target = None if output is None else os.fspath(output)
    writer, pattern = tables.Writer(target, escape), _parts_pattern(target)
    bad_rows, total = [], 0
    with ExitStack() as stack:
        scratch = stack.enter_context(_scratch(scorer.vectors.model, beam_flags, runner.is_local))
        if tables.is_frame(pairs):  # The copy must lie where the workers can read it.
            tables.save_frame(pairs, copy := files.join(scratch, "pairs.parquet"))
            source: tables.Dump | str = Piped(tables.source_name(pairs), tuple(files.walk(copy)))
        else:
            name = tables.source_name(pairs)
            source = stack.enter_context(
                tables.stored(name if name == "-" else files.absolute(name))
            )
        splits = tables.plan(
            source, tables.PAIRS, options, _SPLIT_BYTES, OnWorkers(runner, scratch)
        )
        if not pattern:
            stack.enter_context(writer)
        write = WriteScored(pattern or files.join(scratch, "*.arrow"), escape)
        for report in _run_rounds(splits, _pinned(scorer, scratch), write, runner, scratch):
            if isinstance(report, Skipped):
                bad_rows += report.rows
                continue
            total += report.rows
            if not pattern:
                writer.write(take_part(report))
    if bad_rows:
        tables.write_bad_rows(bad_rows, options.bad_rows or tables.BAD_ROWS_FILE)
    return total


def _run_rounds(
    splits: Sequence[Split], scorer: ScorePairs, write: WriteScored, runner: Runner, scratch: str
) -> Iterator[Part | Skipped]:
    """What each round reports, with the parts in the input's order."""
    limit = runner.settings.memory * 2**30 * _ROUND_SHARE
    rounds = in_rounds([split.size for split in splits], limit, runner)
    size = 2 * _SPLIT_BYTES if runner.is_local else _CLUSTER_BLOCK_BYTES
    for at, members in enumerate(rounds):
        own = list(enumerate(splits[members], members.start))
        reports = runner.run(
            partial(
                method.score, splits=own, size=size, scorer=replace(scorer), write=replace(write)
            ),
            Part | Skipped,
            scratch,
            doing="Scoring",
            steps=4 * len(own) + len(scorer.vectors),
            share=(at, len(rounds)),
        )
        yield from sorted(reports, key=lambda it: it.place if isinstance(it, Part) else ())


def _parts_pattern(target: str | None) -> str | None:
    if not target or "*" not in target:
        return None
    if earlier := files.expand(pattern := files.absolute(target)):
        raise SettingsError(f"{earlier[0]} exists, and would be taken for a part. Remove it first.")
    return pattern


def _pinned(scorer: ScorePairs, scratch: str) -> ScorePairs:
    """On one disk, with a copy of its own, so that an update cannot take the vectors away."""
    if files.is_remote(scratch) or files.is_remote(scorer.vectors.model):
        return scorer
    copy_folder(scorer.vectors, own := Stored(scratch, scorer.vectors.folder))
    return replace(scorer, vectors=own)


@contextmanager
def _scratch(model: str, flags: Sequence[str], is_local: bool) -> Iterator[str]:
    """A folder that launcher and workers share: in --temp_location, or else beside the model."""
    shared = PipelineOptions(files.beam_flags(flags)).view_as(GoogleCloudOptions).temp_location
    shared = shared or (tempfile.gettempdir() if is_local else None)
    name = f"querysim-{os.urandom(6).hex()}"
    path = files.join(shared, name) if shared else f"{model}.{name}"
    if not files.is_remote(path):
        os.makedirs(path, mode=0o700 if is_local else 0o777)  # noqa: PTH103
    try:
        yield files.absolute(path)
    finally:
        files.delete(path)
