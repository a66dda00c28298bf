"""Parquet, cut between row groups and within large ones."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise

import pyarrow as pa

from querysim.tables.batches import Chunk
from querysim.tables.fields import declared_fields, paths_of_type
from querysim.tables.formats.base import Reader, Survey
from querysim.tables.options import BATCH_BYTES, MB, WHOLE_FILES, ReadOptions
from querysim.tables.roles import Kind
from querysim.tables.sources import Source, Span, join_spans

_SAMPLE_ROWS = 32
_MAX_BATCH_ROWS = 1 << 13
# A reader must decode its way to the middle of a row group, so that is not cut very fine.
_MAX_PIECES = 8


class Parquet(Reader, frozen=True):
    # From a sample: the footer understates text that repeats, because it is stored once.
    row_bytes: float = 1

    unit = "row"
    is_text = False

    @classmethod
    def survey(cls, source: Source, kind: Kind, options: ReadOptions) -> Survey | None:
        with cls(source)._open() as file:
            if not file.metadata.num_rows:
                return None
            sample = next(file.iter_batches(_SAMPLE_ROWS, use_threads=False))
        try:
            records = sample.to_pylist(maps_as_pydicts="lossy")
        except (ValueError, OverflowError):
            # Such a value is reported with its row, if its column is read at all.
            records = []
        reader = cls(source, 1 + sample.nbytes / len(sample))
        return Survey(reader, declared_fields(paths_of_type(pa.struct(sample.schema)), records))

    def spans(self, size: int) -> list[Span]:
        spans, first = [], 0
        with self._open() as file:
            for group in map(file.metadata.row_group, range(file.num_row_groups)):
                rows, held = group.num_rows, self._bytes(group)
                pieces = max(1, min(held // size, rows, _MAX_PIECES))
                cuts = [first + rows * n // pieces for n in range(pieces + 1)]
                spans += [Span(held // pieces, a, b, a + 1) for a, b in pairwise(cuts)]
                first += rows
        return join_spans(spans, WHOLE_FILES if self.source.compression else size)

    def chunks(self, span: Span, names: Collection[str] | None) -> Iterator[Chunk]:
        with self._open() as file:
            wanted = [name for name in file.schema_arrow.names if names is None or name in names]
            row, stop = 0, file.metadata.num_rows if span.stop is None else span.stop
            for number in range(file.num_row_groups):
                group = file.metadata.row_group(number)
                if not group.num_rows or row + group.num_rows <= span.start:
                    row += group.num_rows
                    continue
                rows = min(BATCH_BYTES * group.num_rows // self._bytes(group) + 1, _MAX_BATCH_ROWS)
                for batch in file.iter_batches(rows, [number], wanted, use_threads=False):
                    first, last = max(row, span.start), min(row + len(batch), stop)
                    if first < last:
                        part = batch[first - row : last - row]
                        if len(part) < len(batch):
                            # A copy: a slice would carry its whole parent to whoever pickles it.
                            part = pa.concat_batches([part])
                        columns = dict(zip(part.schema.names, part.columns, strict=True))
                        yield Chunk(columns, partial(range, first + 1, last + 1))
                    if (row := row + len(batch)) >= stop:
                        return

    def schema(self) -> pa.Schema:
        with self._open() as file:
            return pa.schema((field.name, _plain(field.type)) for field in file.schema_arrow)

    def _bytes(self, group: "pa.parquet.RowGroupMetaData") -> int:
        stored: int = group.total_byte_size
        # A sample is too rough to overrule the footer unless they are far apart.
        sampled = int(self.row_bytes * group.num_rows)
        return max(1, sampled if sampled > 4 * stored else stored)

    @contextmanager
    def _open(self) -> Iterator["pa.parquet.ParquetFile"]:
        import pyarrow.parquet as pq

        with self.source.open_seekable() as stream:
            yield pq.ParquetFile(
                stream, buffer_size=MB, pre_buffer=False, page_checksum_verification=True
            )


def _plain(kind: pa.DataType) -> pa.DataType:
    """The same values in a layout that every Arrow kernel takes."""
    if pa.types.is_dictionary(kind):
        return _plain(kind.value_type)
    return {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}.get(kind, kind)
