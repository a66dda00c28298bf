"""Counting: rows of (query, snippet) to sketches, and sketches to their sum."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import apache_beam as beam
import pyarrow as pa
from apache_beam.metrics import Metrics

from querysim.errors import ModelError
from querysim.learn.blocks import BlockCounter
from querysim.settings import Config
from querysim.store.counts import Counts, merge
from querysim.text.tokens import reading
from querysim.transforms.work import Work

NAMESPACE = "querysim"


@dataclass
class SketchSnippets(beam.PTransform):
    """(key, shards, Table(query, snippet)) -> ((key, shard), Counts), and (key, Counter) of events.

    Each table is a block of many rows. It is sketched here, before any shuffle.
    """

    config: Config
    expected: str = field(init=False)

    def __post_init__(self) -> None:
        self.expected = reading(self.config.text)

    def expand(self, blocks: beam.PCollection) -> Any:
        return blocks | Work(self._sketch, "stats")

    def _sketch(self, block: tuple[Hashable, int, pa.Table]) -> Iterator[Any]:
        if (actual := reading(self.config.text)) != self.expected:
            raise ModelError(
                f"a worker reads text with {actual}, but the launcher with {self.expected}. "
                "Install the same versions on both."
            )
        key, shards, rows = block
        counts, stats = BlockCounter(self.config).count(rows)
        for name, value in stats.items():
            Metrics.counter(NAMESPACE, name).inc(value)
        yield beam.TaggedOutput("stats", (key, stats))
        for shard, part in enumerate(counts.shards(shards)):
            yield (key, shard), part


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


def sum_stats(stats: Iterable[Counter[str]]) -> Counter[str]:
    return sum(stats, Counter())
