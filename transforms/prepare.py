"""Getting blocks ready to count: finding the rows that they repeat, and bounding their words.

Blocks that share a dump store the hashes of their rows in a scratch folder. Those are shuffled,
and what each block must know of the others goes back to it through that folder.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from querysim.learn.blocks import with_repeats
from querysim.learn.repeats import Repeats, mark
from querysim.settings import Config
from querysim.sketches.arrays import runs
from querysim.sketches.hashing import shard_bounds
from querysim.store.manifest import Blob
from querysim.store.shards import Scratch
from querysim.transforms.read import Read, split_folder
from querysim.transforms.work import Work, bulky

# A block of ordinary text has far fewer distinct words. Each takes some 700 bytes to count.
_MOST_WORDS = 400_000
_SAMPLED_BYTES = 1 << 18
_PIECE_SHARDS = 16
# While they are shuffled, a record's place holds its block's number above these bits.
_PLACE_BITS = 32


class RepeatsFile(Struct, tag=True):
    """A file of `records` about the `ordinal`-th block of a split, in the dump's `folder`."""

    folder: str
    number: int
    ordinal: int
    records: int
    blob: Blob


@dataclass
class HashRows(beam.PTransform):
    """Read -> RepeatsFile, with the hashes of its rows."""

    config: Config
    scratch: Scratch

    def expand(self, blocks: beam.PCollection) -> beam.PCollection:
        return blocks | Work(self._hash)

    def _hash(self, block: Read) -> Iterator[RepeatsFile]:
        if "definition" not in block.rows.column_names:
            records = Repeats.of(block.rows, self.config.context.weight_scale)
            blob = self.scratch.write(vars(records))
            folder = split_folder(block.folder)
            yield RepeatsFile(folder, block.number, block.ordinal, len(records.keys), blob)


@dataclass
class FindRepeats(beam.PTransform):
    """RepeatsFile of hashes -> RepeatsFile of corrections, for the blocks that need any.

    Of the `shards` of the hashes, only the `chosen` are looked at, so that memory is bounded.
    """

    scratch: Scratch
    shards: int
    chosen: range

    def expand(self, files: beam.PCollection) -> beam.PCollection:
        hashes = files | Work(self._deal) | "ByHash" >> beam.GroupByKey()
        return hashes | Work(self._settle) | "ByBlock" >> beam.GroupByKey() | Work(self._store)

    def _deal(self, file: RepeatsFile) -> Iterator[tuple[Any, Any]]:
        records = Repeats(**self.scratch.read(file.blob))
        bounds = shard_bounds(records.groups, self.shards)
        for shard in self.chosen:
            own = records.take(np.arange(*bounds[shard : shard + 2]))
            yield (file.folder, shard), ((file.number, file.ordinal), own)

    def _settle(self, element: tuple[Any, Iterable[tuple[Any, Repeats]]]) -> Iterator[Any]:
        (folder, _), dealt = element
        blocks, parts = zip(*sorted(dealt, key=lambda it: it[0]), strict=True)
        placed = [replace(it, places=it.places | n << _PLACE_BITS) for n, it in enumerate(parts)]
        changed = Repeats.stack(placed).corrections()
        owners, places = np.divmod(changed.places, 1 << _PLACE_BITS)
        for first, last in pairwise(runs(owners).tolist()):
            own = replace(changed, places=places).take(np.arange(first, last))
            yield (folder, *blocks[owners[first]]), own

    def _store(self, element: tuple[tuple[str, int, int], Any]) -> Iterator[RepeatsFile]:
        records = Repeats.stack(list(element[1]))
        yield RepeatsFile(*element[0], len(records.keys), self.scratch.write(vars(records)))


@dataclass
class PrepareBlocks(beam.PTransform):
    """Read -> (folder, shards, Table), with repeats marked by the `corrections` in `scratch`.

    A block with very many distinct words, such as ids, is cut into pieces. Each has a folder of
    its own, and so is stored at once and never held for a shuffle.
    """

    config: Config
    scratch: Scratch
    corrections: Mapping[tuple[int, int], Sequence[Blob]] = field(default_factory=dict)

    def expand(self, blocks: beam.PCollection) -> beam.PCollection:
        return bulky(blocks | Work(self._prepare))

    def _prepare(self, block: Read) -> Iterator[tuple[str, int, pa.Table]]:
        rows, pieces = block.rows, _pieces(block.rows)
        if blobs := self.corrections.get((block.number, block.ordinal)):
            corrections = [Repeats(**self.scratch.read(blob)) for blob in blobs]
            rows = mark(rows, self.config.context.weight_scale, corrections)
        if pieces == 1:
            yield block.folder, block.shards, rows
            return
        rows = with_repeats(rows, self.config)
        for piece in range(pieces):
            folder = f"{block.folder}-{block.number}-{block.ordinal}-{piece}"
            own = rows.take(np.arange(piece, len(rows), pieces))
            yield folder, max(block.shards, _PIECE_SHARDS), own


def _pieces(rows: pa.Table) -> int:
    """Into how many pieces to cut, so that each has at most about `_MOST_WORDS`.

    The words that a sample holds once tell how fast new ones come (the Good-Turing estimate).
    Where those are few, as in ordinary text, new words soon come more slowly.
    """
    if "snippet" not in rows.column_names or rows.nbytes < 8 * _MOST_WORDS:
        return 1
    step = 1 + rows.nbytes // _SAMPLED_BYTES
    sample = rows["snippet"].take(np.arange(0, len(rows), step)).combine_chunks()
    words = pc.split_pattern_regex(sample, r"[^\pL\pN]+").flatten()
    once = int(np.count_nonzero(np.asarray(words.value_counts().field("counts")) == 1))
    expected = once * step * min(1, 2 * once / max(len(words), 1))
    return max(1, int(expected // _MOST_WORDS))
