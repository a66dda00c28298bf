"""Running the jobs that follow the count: add up the total, and derive its vectors."""

from collections.abc import Sequence
from functools import partial

from querysim.pipelines import method
from querysim.pipelines.launch.runner import Runner
from querysim.pipelines.teaching import Teaching
from querysim.score.lookup import Space
from querysim.store.blobs import Stored
from querysim.store.draft import Draft
from querysim.store.manifest import Folder
from querysim.store.shards import Scratch
from querysim.transforms.store import (
    SumCounts,
    Written,
    folder_of,
)
from querysim.transforms.teach import SharedTutor


def derive_vectors(
    total: Folder,
    space: Space,
    kept: Folder | None,
    draft: Draft,
    runner: Runner,
    teaching: Teaching | None = None,
) -> tuple[Folder, int]:
    """The vectors of the `total` counts, with any fit, and the number of their words.

    `kept` holds a basis to use in place of a new one. `teaching` brings in a teacher.
    """
    name, counts, config = draft.new("vectors"), Stored(draft.folder, total), space.config
    scratch = Scratch(draft.folder, draft.new("scratch"))
    basis = Stored(draft.folder, kept) if kept else None
    run = partial(runner.run, results=Written, scratch=draft.at(scratch.folder))
    written = run(
        lambda root: method.derive(root, counts, config, name, scratch, basis, runner.workers),
        doing="Deriving",
        steps=len(counts) * (3 + bool(config.vectors.dimensions) * 2 + 2 * config.spells),
    )
    words = sum(file.rows for file in written)
    tutor = None
    if teaching:
        name, written = teaching.teach(
            counts,
            Stored(draft.folder, folder_of(name, written)),
            config,
            keep_basis=bool(kept),
            list_logged=not words,
            draft=draft,
            runner=runner,
        )
        words = sum(file.rows for file in written)
        assert teaching.teacher.lessons
        tutor = SharedTutor(Stored(draft.folder, teaching.teacher.lessons), config, len(counts))
    if config.fits and (words or teaching):
        vectors = Stored(draft.folder, folder_of(name, written))
        written += run(
            lambda root: method.fit(root, counts, vectors, space, scratch, runner.workers, tutor),
            doing="Fitting",
            steps=5 * len(counts),
        )
    return draft.keep(folder_of(name, written)), words


def sum_totals(
    added: Sequence[Folder], removed: Sequence[Folder], shards: int, draft: Draft, runner: Runner
) -> Folder:
    """The running total, with some counts added and some taken out."""
    if len(added) == 1 and not removed and len(added[0].shards) == shards:
        return added[0]
    name = draft.new("totals")
    more, less = ([Stored(draft.folder, part) for part in parts] for parts in (added, removed))
    written = runner.run(
        lambda root: method.add_up(root, SumCounts(name, more, less, shards), draft.folder),
        Written,
        draft.at(draft.new("scratch")),
        doing="Adding up",
        steps=2 * shards,
    )
    return draft.keep(folder_of(name, written))
