"""What every format provides."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import pyarrow as pa
from msgspec import Struct

from querysim.tables.batches import BadRow, Chunk, Column
from querysim.tables.fields import Field
from querysim.tables.options import ReadOptions
from querysim.tables.roles import Kind
from querysim.tables.sources import Finish, Source, Span

# A parse that starts this far before a place has nearly always fallen into step by then.
_RUN_UP_BYTES = 1 << 16


class Reader(Struct, frozen=True, tag=True):
    """A file, with what was learnt about its layout. Small enough to send to a worker."""

    source: Source

    # What an error counts in, and whether --encoding applies.
    unit: ClassVar[str] = "line"
    is_text: ClassVar[bool] = True

    @classmethod
    @abstractmethod
    def survey(cls, source: Source, kind: Kind, options: ReadOptions) -> "Survey | None":
        """Look at the start of a file. None means that it holds no rows."""

    @property
    def place(self) -> str:
        """What a note calls the table."""
        return self.source.name

    def spans(self, size: int) -> list[Span]:
        """The file in order, in parts of about `size` bytes if it says where they start."""
        return [self.source.whole]

    @abstractmethod
    def chunks(self, span: Span, names: Collection[str] | None) -> Iterator[Chunk]:
        """The rows of a span, with at least the named columns that exist, or with all."""

    def schema(self) -> pa.Schema | None:
        """The types of all columns, if they are known without reading the rows."""
        return None


class Scannable(Reader, frozen=True):
    """A file in one span, which can be cut once a scan has found where its records start."""

    @property
    def ratio(self) -> int:
        """About how many bytes of data a stored byte holds."""
        return 1

    @abstractmethod
    def guess(self, offset: int) -> int:
        """Where `skip` probably ends if it is sent to `offset`, from the bytes near there."""

    @abstractmethod
    def skip(self, span: Span) -> tuple[int, int]:
        """The offset and line of the first place to cut at or after the end of `span`."""


class Lines(Scannable, frozen=True):
    """Text whose records end where lines do."""

    @property
    def finish(self) -> Finish | None:
        return None

    def guess(self, offset: int) -> int:
        return self.skip(Span(0, max(0, offset - _RUN_UP_BYTES), offset))[0]

    def skip(self, span: Span) -> tuple[int, int]:
        return self.source.skip(span, self.finish)


@dataclass(frozen=True)
class Survey:
    reader: Reader
    fields: list[Field]
    headed: bool = True


def chunk_of_records(
    records: Sequence[Mapping[str, Any]],
    names: Iterable[str] | None,
    lines: Sequence[int],
    bad_rows: Sequence[BadRow] = (),
) -> Chunk:
    """The columns `names`, or all, of `records`, which stand on these `lines`."""
    if names is None:
        names = dict.fromkeys(name for record in records for name in record)
    columns: dict[str, Column] = {name: [record.get(name) for record in records] for name in names}
    return Chunk(columns, lambda: lines, list(bad_rows))
