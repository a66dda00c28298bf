"""The jobs that tell what a file or a Bigtable table is, by hashing its content."""

from collections.abc import Iterator, Sequence
from typing import BinaryIO

import xxhash
from msgspec import Struct

from querysim import files, tables
from querysim.files import File
from querysim.pipelines.counting import BLOCK_BYTES
from querysim.pipelines.launch.runner import Runner
from querysim.store.draft import Draft
from querysim.store.manifest import digest
from querysim.tables.bigtable import sum_of_hashes
from querysim.tables.sources import Source
from querysim.transforms.work import Spread, Work

# A file's hash is that of its stretches' hashes, so that one large file is hashed in parallel.
STRETCH_BYTES = 256 << 20
_READ_BYTES = 8 << 20
_NOTHING = xxhash.xxh3_128().hexdigest()


class Stretch(Struct):
    """The hash of the stored bytes at `offset`. The first also has that of all the content."""

    path: str
    offset: int
    stored: str
    decompressed: str | None


def hash_files(found: Sequence[File], draft: Draft, runner: Runner) -> dict[str, str]:
    """The hash of the content of each file in `found`, by path.

    For a compressed file, a colon and the hash of the stored bytes follow, which is what format 1
    knew it by.
    """
    work = [(it, offset) for it in found for offset in range(0, max(it.size, 1), STRETCH_BYTES)]
    if not work:
        return {}
    hashed = runner.run(
        lambda root: root | Spread(work) | Work(_hash_stretch),
        Stretch,
        draft.at(draft.new("scratch")),
        doing="Recognising",
        steps=len(work),
    )
    by_path: dict[str, list[Stretch]] = {}
    for stretch in sorted(hashed, key=lambda stretch: stretch.offset):
        by_path.setdefault(stretch.path, []).append(stretch)
    return {
        path: ":".join(filter(None, [own[0].decompressed, digest([it.stored for it in own])]))
        for path, own in by_path.items()
    }


def hash_tables(found: Sequence[tables.Table], draft: Draft, runner: Runner) -> dict[str, str]:
    """The hash of the cells that are read of each Bigtable table in `found`, by name."""
    ranges = [(it.dump.name, split) for it in found for split in tables.plan(*it, BLOCK_BYTES)]
    if not ranges:
        return {}
    sums: dict[str, int] = {}
    for name, part in runner.run(
        lambda root: root | Spread(ranges) | Work(_hash_rows),
        tuple[str, str],
        draft.at(draft.new("scratch")),
        doing="Recognising",
        steps=len(ranges),
    ):
        sums[name] = sums.get(name, 0) + int(part)
    return {name: digest(str(total)) for name, total in sums.items()}


def _hash_stretch(work: tuple[File, int]) -> Iterator[Stretch]:
    file, offset = work
    with files.open_read(file.path) as stream:
        stream.seek(offset)
        stored = _next_hash(stream)
    decompressed = None
    if offset == 0 and (source := Source.of(file, file.path, "utf-8")).compression:
        with source.open() as stream:
            decompressed = digest([_next_hash(stream), *iter(lambda: _next_hash(stream), _NOTHING)])
    yield Stretch(file.path, offset, stored, decompressed)


def _next_hash(stream: BinaryIO) -> str:
    state, left = xxhash.xxh3_128(), STRETCH_BYTES
    while left and (data := stream.read(min(left, _READ_BYTES))):
        state.update(data)
        left -= len(data)
    return state.hexdigest()


def _hash_rows(work: tuple[str, tables.Split]) -> Iterator[tuple[str, str]]:
    name, split = work
    yield name, str(sum_of_hashes(split))
