"""Counting: rows of (query, snippet) to sketches."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import apache_beam as beam
import pyarrow as pa
from apache_beam.metrics import Metrics
from msgspec import Struct

from querysim.errors import ModelError
from querysim.learn.counter import BlockCounter
from querysim.settings import Config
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


class Events(Struct, tag=True):
    folder: str
    stats: dict[str, int]


class SumEvents(beam.PTransform):
    """(folder, Counter) -> Events."""

    def expand(self, stats: beam.PCollection) -> beam.PCollection:
        return stats | beam.CombinePerKey(_sum) | beam.MapTuple(Events)


def _sum(stats: Iterable[Counter[str]]) -> Counter[str]:
    return sum(stats, Counter())
