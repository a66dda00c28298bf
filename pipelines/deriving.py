"""Running the jobs that follow the count: add up the total, and derive its vectors."""

from collections.abc import Sequence

from querysim.pipelines import method
from querysim.pipelines.launch.runner import Runner
from querysim.settings import Config
from querysim.store.blobs import Stored
from querysim.store.draft import Draft
from querysim.store.manifest import Folder
from querysim.store.shards import Scratch
from querysim.transforms.store import (
    SumCounts,
    Written,
    folder_of,
)


def derive_vectors(
    total: Folder, config: Config, kept: Folder | None, draft: Draft, runner: Runner
) -> tuple[Folder, int]:
    """The vectors and their number. `kept` holds a basis to use in place of a new one."""
    name, scratch, counts = draft.new("vectors"), draft.new("scratch"), Stored(draft.folder, total)
    basis = Stored(draft.folder, kept) if kept else None
    written = runner.run(
        lambda root: method.derive(
            root, counts, config, name, Scratch(draft.folder, scratch), basis, runner.workers
        ),
        Written,
        draft.at(scratch),
        doing="Deriving",
        steps=len(counts) * (8 if config.vectors.dimensions and not kept else 5),
    )
    return draft.keep(folder_of(name, written)), sum(file.rows for file in written)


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
