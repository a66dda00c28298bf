"""The job that tells one state of a Bigtable table from another, as a hash does for a file."""

from collections.abc import Iterator, Sequence

from querysim import tables
from querysim.dumps import arrivals
from querysim.pipelines.counting import BLOCK_BYTES
from querysim.pipelines.launch.runner import Runner
from querysim.store.draft import Draft
from querysim.store.manifest import digest
from querysim.tables.bigtable import is_table, sum_of_hashes
from querysim.transforms.work import Spread, Work


def hash_tables(
    dumps: Sequence[tables.Dump], options: tables.ReadOptions, draft: Draft, runner: Runner
) -> dict[str, str]:
    """{stamp: hash of the content} for those of the dumps that are tables."""
    ranges = [
        (arrivals.stamp(dump.files[0]), split)
        for dump in dumps
        if is_table(dump.name)
        for split in tables.plan(dump, tables.DUMP, options, BLOCK_BYTES)
    ]
    if not ranges:
        return {}
    sums: dict[str, int] = {}
    for stamp, part in runner.run(
        lambda root: root | Spread(ranges) | Work(_hash_rows),
        tuple[str, str],
        draft.at(draft.new("scratch")),
        doing="Recognising",
        steps=len(ranges),
    ):
        sums[stamp] = sums.get(stamp, 0) + int(part)
    return {stamp: digest(str(total)) for stamp, total in sums.items()}


def _hash_rows(element: tuple[str, tables.Split]) -> Iterator[tuple[str, str]]:
    stamp, split = element
    yield stamp, str(sum_of_hashes(split))
