"""Adding up the counts that different blocks have for one key."""

import pickle
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, cast

import apache_beam as beam
import zstandard

from querysim.store.counts import Counts, merge

# The tightest limit on a record is Flink's sort buffer: about 89 MB at its default memory.
_RECORD_BYTES = 16 << 20


@dataclass
class Merge(beam.PTransform):
    """(key, Counts) -> (key, their sum), in two collections, since flattening them is a shuffle.

    A key that `is_shared` denies comes from one block only, and skips the shuffle. The others go
    through `CombinePerKey`, except `on_cluster`. Beam combines before the shuffle too, and holds
    every key until the bundle ends. On a cluster a bundle can be a worker's whole share of the
    input, so there the counts are grouped first, and added afterwards.
    """

    is_shared: Callable[[Any], bool]
    on_cluster: bool

    def expand(self, counts: beam.PCollection) -> tuple[beam.PCollection, ...]:
        is_shared = self.is_shared
        alone, shared = counts | beam.Partition(lambda element, _: int(is_shared(element[0])), 2)
        if self.on_cluster:
            merged = shared | beam.FlatMapTuple(pack) | beam.GroupByKey() | beam.MapTuple(_add)
        else:
            merged = shared | beam.CombinePerKey(MergeCounts())
        return merged, alone


class MergeCounts(beam.CombineFn):
    """Counts -> their sum. They are added many at a time, which is far cheaper than one by one."""

    def create_accumulator(self) -> list[Counts]:
        return []

    def add_input(self, held: list[Counts], counts: Counts) -> list[Counts]:
        held.append(counts)
        waiting = sum(part.size for part in held[1:])
        return [merge(held)] if len(held) >= 8 and waiting > held[0].size else held

    def merge_accumulators(self, accumulators: Iterable[list[Counts]]) -> list[Counts]:
        held: list[Counts] = []
        for accumulator in accumulators:
            for counts in accumulator:
                held = self.add_input(held, counts)
        return held

    def compact(self, held: list[Counts]) -> list[Counts]:
        return [merge(held)] if held else held

    def extract_output(self, held: list[Counts]) -> Counts:
        return merge(held)


def pack(key: Hashable, counts: Counts) -> Iterator[tuple[Any, bytes]]:
    """Small records of the shuffle. Compression takes a quarter off, for little of the CPU."""
    for piece in counts.pieces(_RECORD_BYTES):
        yield key, zstandard.compress(pickle.dumps(piece), 1)


def unpack(packed: bytes) -> Counts:
    """The counts in one of the records that `pack` made."""
    return cast(Counts, pickle.loads(zstandard.decompress(packed)))


def _add(key: Hashable, parts: Iterable[bytes]) -> tuple[Any, Counts]:
    return key, MergeCounts().apply(map(unpack, parts))
