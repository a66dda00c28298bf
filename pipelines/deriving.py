"""The derive job: total counts to vectors.

marginals -> weights per shard -> optional SVD basis from the commonest rows -> vectors -> speller
"""

from collections.abc import Sequence

import apache_beam as beam
from apache_beam.pvalue import AsSingleton

from querysim.pipelines.launch.runner import Runner
from querysim.settings import Config
from querysim.store.blobs import Stored
from querysim.store.draft import Draft
from querysim.store.manifest import Folder
from querysim.store.shards import read_bases, write_bases, write_speller
from querysim.transforms.derive import FitBasis, ListSpellings, SumMarginals, Weigh
from querysim.transforms.store import (
    SumCounts,
    WriteBeside,
    WriteCounts,
    WriteVectors,
    Written,
    folder_of,
)
from querysim.transforms.work import Spread


def derive_job(
    root: beam.Pipeline,
    total: Stored,
    name: str,
    scratch: str,
    config: Config,
    kept: Stored | None,
    threads: int,
) -> beam.PCollection:
    shards, marginals, commonest = root | Spread(range(len(total))) | SumMarginals(total, config)
    background, write = AsSingleton(marginals), WriteVectors(total.model, name)
    if not config.vectors.dimensions:
        return shards | Weigh(total, config, background) | write
    if kept is None:
        basis = shards | FitBasis(
            total, config, background, AsSingleton(commonest), scratch, threads
        )
    else:
        basis = root | "Kept" >> Spread([kept]) | beam.Map(read_bases)
    vectors = shards | Weigh(total, config, background, AsSingleton(basis))
    written = [vectors | write, basis | WriteBeside(total.model, name, write_bases)]
    if config.spells:
        speller = vectors | ListSpellings(config)
        written.append(speller | WriteBeside(total.model, name, write_speller))
    return written | beam.Flatten()


def derive_vectors(
    total: Folder, config: Config, kept: Folder | None, draft: Draft, runner: Runner
) -> tuple[Folder, int]:
    """The vectors and their number. `kept` holds a basis to use in place of a new one."""
    name, scratch, counts = draft.new("vectors"), draft.new("scratch"), Stored(draft.folder, total)
    basis = Stored(draft.folder, kept) if kept else None
    written = runner.run(
        lambda root: derive_job(root, counts, name, scratch, config, basis, runner.workers),
        Written,
        draft.at(scratch),
        doing="Deriving",
        steps=len(counts) * (4 if config.vectors.dimensions and not kept else 3),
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
        lambda root: (
            root
            | Spread(range(shards))
            | SumCounts(name, more, less, shards)
            | WriteCounts(draft.folder)
        ),
        Written,
        draft.at(draft.new("scratch")),
        doing="Adding up",
        steps=2 * shards,
    )
    return draft.keep(folder_of(name, written))
