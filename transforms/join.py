"""A sort-merge join through files, so that neither side has to fit in memory or in a shuffle.

Each side is first sorted into runs by the hash of its id. A worker then loads one range of ids from
the lookup's runs, and streams the same range of the other side's runs past it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import apache_beam as beam
import numpy as np
import pyarrow as pa
from msgspec import Struct

from querysim import files
from querysim.dumps.clicks import IdLookup, keyed
from querysim.settings import TextSettings
from querysim.sketches.arrays import Ints
from querysim.store.manifest import Blob, EntryKind
from querysim.store.runs import KeyRange, Run, read_run, write_run
from querysim.tables import BadRow, Batch, Split
from querysim.transforms.work import Work

# The rows that one worker holds at once, of each side and of the result.
RUN_BYTES = 32 << 20


class Sorted(Struct):
    """The runs that one split gave in `folder`, each with the size of its rows in memory."""

    folder: str
    runs: list[tuple[Blob, int]]
    stats: dict[str, int]
    bad_rows: list[BadRow]


class Joined(Struct):
    """What came of some rows of `owner`. `check` sums the hashes of the texts they met."""

    owner: int
    matched: int
    unmatched: int
    check: int
    runs: list[Run]


class Meeting(NamedTuple):
    """One task of a join: a range of ids, and the (owner, run) pairs to read it from."""

    number: int
    keys: KeyRange
    runs: Sequence[tuple[int, Run]]


@dataclass
class SortIntoRuns(beam.PTransform):
    """(number, folder, kind, Split) -> Sorted. The folders are within `model`."""

    model: str
    text: TextSettings

    def expand(self, splits: beam.PCollection) -> beam.PCollection:
        return splits | Work(self._sort)

    def _sort(self, task: tuple[int, str, EntryKind, Split]) -> Iterator[Sorted]:
        number, folder, kind, split = task
        runs, stats, bad_rows = [], Counter[str](), list[BadRow]()
        for at, block in enumerate(_blocks(split, bad_rows)):
            rows, own = keyed(kind, block, self.text)
            stats += own
            if len(rows):
                blob = write_run(files.join(self.model, folder), f"{number}x{at}", rows)
                runs.append((blob, rows.nbytes))
        yield Sorted(folder, runs, dict(stats), bad_rows)


@dataclass
class _Join(beam.PTransform):
    """Meeting -> Joined, with the runs of `lookup`. Results go to the `folder` within `model`."""

    lookup: Sequence[Run]
    model: str
    folder: str

    def _load(self, keys: KeyRange) -> IdLookup:
        return IdLookup.of([read_run(run, keys) for run in self.lookup])

    def _write(self, name: str, rows: pa.Table) -> Run:
        blob = write_run(files.join(self.model, self.folder), name, rows)
        return Run(self.model, f"{self.folder}/{blob.file}", rows.nbytes)

    def _write_dump(self, name: str, lookup: IdLookup, clicks: pa.Table, at: Ints) -> list[Run]:
        """A product's text is repeated for each click, so the result is written piece by piece."""
        pieces = np.cumsum(lookup.lengths()[at] + 1) // RUN_BYTES
        ends = [*np.flatnonzero(np.diff(pieces)) + 1, len(at)] if len(at) else []
        return [
            self._write(f"{name}x{n}", lookup.as_dump(clicks[start:end], at[start:end]))
            for n, start, end in zip(count(), [0, *ends], ends, strict=False)
        ]


class JoinQueries(_Join):
    """Meeting of UBI events -> Joined, whose runs are clicks."""

    def expand(self, meetings: beam.PCollection) -> beam.PCollection:
        return meetings | Work(self._join_queries)

    def _join_queries(self, meeting: Meeting) -> Iterator[Joined]:
        queries = self._load(meeting.keys)
        for n, (owner, run) in enumerate(meeting.runs):
            found, at = queries.find(events := read_run(run, meeting.keys))
            clicks = queries.as_clicks(events, found, at)
            runs = [self._write(f"{meeting.number}x{n}", clicks)] if len(clicks) else []
            check = int(queries.checks[at].sum())
            yield Joined(owner, len(clicks), len(events) - len(clicks), check, runs)


class JoinProducts(_Join):
    """Meeting of clicks -> Joined, whose runs are a dump's rows. With no folder it only counts."""

    def expand(self, meetings: beam.PCollection) -> beam.PCollection:
        return meetings | Work(self._join_products)

    def _join_products(self, meeting: Meeting) -> Iterator[Joined]:
        products = self._load(meeting.keys)
        for n, (owner, run) in enumerate(meeting.runs):
            clicks = read_run(run, meeting.keys, () if self.folder else ["key"])
            found, at = products.find(clicks)
            name, runs = f"{meeting.number}x{n}", []
            if self.folder:
                runs = self._write_dump(name, products, clicks.filter(found), at)
            yield Joined(
                owner, len(at), len(clicks) - len(at), int(products.checks[at].sum()), runs
            )


class ListUnclicked(_Join):
    """Meeting with all clicks -> Joined, whose runs are the other products, without a query."""

    def expand(self, meetings: beam.PCollection) -> beam.PCollection:
        return meetings | Work(self._list_unclicked)

    def _list_unclicked(self, meeting: Meeting) -> Iterator[Joined]:
        products = self._load(meeting.keys)
        left = products.lengths() > 0
        for _, run in meeting.runs:
            clicks = read_run(run, meeting.keys, ["key", "weight"])
            # A row of weight 0 is not counted, so its product's words are still to be learnt.
            if "weight" in clicks.column_names:
                clicks = clicks.filter(clicks["weight"].to_numpy() > 0)
            left[products.find(clicks)[1]] = False
        at = np.flatnonzero(left)
        rows = pa.table({"key": products.keys[at], "query": pa.repeat("", len(at))})
        runs = self._write_dump(str(meeting.number), products, rows, at)
        yield Joined(0, len(at), 0, int(products.checks[at].sum()), runs)


@dataclass(frozen=True)
class JoinedSplit(Split):
    """Some of a join's results, for the count job to read. `name` is what messages call them."""

    name: str
    runs: Sequence[Run]

    @property
    def path(self) -> str:
        return self.name

    @property
    def size(self) -> int:
        return sum(run.size for run in self.runs)

    def read(self) -> Iterator[Batch]:
        return (Batch(read_run(run)) for run in self.runs)


def _blocks(split: Split, bad_rows: list[BadRow]) -> Iterator[pa.Table]:
    held: list[pa.Table] = []
    for batch in split.read():
        bad_rows += batch.bad_rows
        held.append(batch.roles)
        if sum(it.nbytes for it in held) >= RUN_BYTES:
            yield pa.concat_tables(held)
            held = []
    if held:
        yield pa.concat_tables(held)
