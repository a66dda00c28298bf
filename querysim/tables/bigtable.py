"""A Bigtable table as a dump, cut by row range: bigtable://PROJECT/INSTANCE/TABLE[/KEY_PREFIX].

A row is a record, and the newest cell of each column `family:qualifier` is a field.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote, unquote_to_bytes

import msgspec
import pyarrow as pa
import xxhash

from querysim.errors import InputError, QuerysimError, SettingsError
from querysim.tables.batches import Chunk
from querysim.tables.columns import Columns
from querysim.tables.fields import Field
from querysim.tables.formats.base import Reader, Survey
from querysim.tables.notes import note
from querysim.tables.options import ReadOptions
from querysim.tables.roles import Kind
from querysim.tables.sources import Source, Span
from querysim.tables.splits import FileSplit, Split
from querysim.tables.weights import weight_scale

_SCHEME = "bigtable://"
_SAMPLE_ROWS = 200
# A stream has ten minutes in all, which a worker that counts as it reads would overrun.
_PAGE_ROWS = 4096

Row = tuple[bytes, dict[str, bytes]]


def is_table(path: str) -> bool:
    """Whether `path` names a Bigtable table."""
    return path.startswith(_SCHEME)


class RowRange(Reader, frozen=True):
    """The rows from `start` up to `stop`. An empty key is the table's edge."""

    start: bytes
    stop: bytes
    unit = "row"
    is_text = False

    @classmethod
    def survey(cls, source: Source, kind: Kind, options: ReadOptions) -> Survey | None:
        prefix = _address(source.path)[3]
        # The first key that does not start with the prefix.
        stem = prefix.rstrip(b"\xff")
        whole = cls(source, prefix, stem and stem[:-1] + bytes([stem[-1] + 1]))
        values: dict[str, list[str]] = {}
        for _, cells in next(whole.pages(None, _SAMPLE_ROWS), []):
            for name, value in cells.items():
                values.setdefault(name, []).append(value.decode(errors="replace"))
        # Bigtable gives families in no fixed order.
        fields = [Field((name,), tuple(seen)) for name, seen in sorted(values.items())]
        return Survey(whole, fields) if fields else None

    def cut(self, size: int) -> list[tuple["RowRange", Span]]:
        """Ranges of about `size` bytes or one tablet, whichever is larger."""
        with _open(self.source.path) as table:
            samples = table.sample_row_keys()
        ranges, start, counted, offset = [], self.start, 0, 0
        # Each sample has the bytes that come before its key. An empty key is the end.
        for key, offset in samples:
            if not key or (self.stop and key >= self.stop):
                break
            if key <= start:
                counted = offset
            elif offset - counted >= size:
                ranges.append((self._part(start, key), Span(offset - counted)))
                start, counted = key, offset
        return [*ranges, (self._part(start, self.stop), Span(offset - counted))]

    def pages(self, names: Collection[str] | None, rows: int = _PAGE_ROWS) -> Iterator[list[Row]]:
        """Each row's key and cells. Only the named columns leave the server."""
        with _open(self.source.path) as table:
            from google.cloud.bigtable import data
            from google.cloud.bigtable.data import row_filters as filters

            chain = [filters.CellsColumnLimitFilter(1)]
            if names is not None:
                columns = [name.split(":", 1) for name in names]
                wanted = [filters.ColumnRangeFilter(f, q.encode(), q.encode()) for f, q in columns]
                chain.insert(0, wanted[0] if len(wanted) == 1 else filters.RowFilterUnion(wanted))
            row_filter = chain[0] if len(chain) == 1 else filters.RowFilterChain(chain)
            start = self.start
            while not self.stop or start < self.stop:
                keys = data.RowRange(start or None, self.stop or None)
                query = data.ReadRowsQuery(row_ranges=keys, limit=rows, row_filter=row_filter)
                if page := table.read_rows(query):
                    yield [(row.row_key, {_name(it): it.value for it in row}) for row in page]
                if len(page) < rows:
                    return
                start = page[-1].row_key + b"\0"

    def chunks(self, span: Span, names: Collection[str] | None) -> Iterator[Chunk]:
        first = 1
        for page in self.pages(names):
            found = names or {name for _, cells in page for name in cells}
            columns = {
                name: pa.array([cells.get(name) for _, cells in page], pa.binary())
                for name in found
            }
            yield Chunk(columns, partial(range, first, first + len(page)))
            first += len(page)

    def _part(self, start: bytes, stop: bytes) -> "RowRange":
        # Rows have no numbers, so an error counts them from a key.
        name = f"{self.source.name} from key {quote(start)}" if start else self.source.name
        return RowRange(replace(self.source, name=name), start, stop)


def plan_table(path: str, kind: Kind, options: ReadOptions, split_bytes: int) -> list[Split]:
    """The row ranges of the table at `path`. The arguments are as for `tables.plan`."""
    if kind.passes_through:
        raise InputError(f"{path}: a Bigtable table can be a dump only. Export it to a file.")
    survey = RowRange.survey(Source(path, path, 0), kind, options)
    if survey is None:
        raise InputError(f"{path} is empty: it holds no rows.")
    # A column goes by its qualifier, unless that is ambiguous or the user names the family too.
    full = {name for _, name in options.named() if ":" in name}
    short = {field.label: field.label.partition(":")[2] for field in survey.fields}
    uses = Counter(short.values())
    fields = [
        replace(field, written=name) if uses[name := short[field.label]] == 1 else field
        for field in survey.fields
        if field.label not in full
    ]
    # These need not be in the sample: a sparse column may be in none of the first rows.
    fields += [Field((name,)) for name in sorted(full)]
    paths = Columns(path, fields).resolve(kind, options.columns)
    note(f"{path}: {Columns(path, fields).describe(kind, paths)}")
    scale = weight_scale(survey.fields, paths, ".")
    assert isinstance(survey.reader, RowRange)
    return [
        FileSplit(rows, span, kind, paths, {}, ".", options.skip_bad_rows, None, {}, scale)
        for rows, span in survey.reader.cut(split_bytes)
    ]


def sum_of_hashes(split: Split) -> int:
    """Summed over all ranges, this identifies the cells that are read, wherever the cuts fall."""
    assert isinstance(split, FileSplit) and isinstance(split.reader, RowRange)
    names = [path[0] for path in split.paths.values()]
    return sum(
        xxhash.xxh3_128_intdigest(msgspec.msgpack.encode([key, *map(cells.get, names)]))
        for page in split.reader.pages(set(names))
        for key, cells in page
    )


def _address(path: str) -> tuple[str, str, str, bytes]:
    project, instance, table, prefix = [*path.removeprefix(_SCHEME).split("/", 3), "", "", ""][:4]
    if not (project and instance and table):
        raise InputError(f"{path} is not of the form {_SCHEME}PROJECT/INSTANCE/TABLE[/KEY_PREFIX].")
    return project, instance, table, unquote_to_bytes(prefix)


def _name(cell: Any) -> str:
    return f"{cell.family}:{cell.qualifier.decode(errors='replace')}"


@contextmanager
def _open(path: str) -> Iterator[Any]:
    project, instance, name, _ = _address(path)
    try:
        from google.api_core import exceptions as failures
        from google.auth.exceptions import DefaultCredentialsError, GoogleAuthError
        from google.cloud.bigtable.data import BigtableDataClient
        from grpc import RpcError
    except ImportError:
        raise SettingsError(f'{_SCHEME} needs the gcp extra: pip install ".[gcp]"') from None
    try:
        with BigtableDataClient(project=project) as client:
            yield client.get_table(instance, name)
    except (
        failures.BadRequest,
        failures.Unauthorized,
        failures.Forbidden,
        failures.NotFound,
        DefaultCredentialsError,
    ) as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    except (failures.GoogleAPIError, GoogleAuthError, RpcError, OSError) as error:
        # An outage, a deadline or a quota may have passed by the next try.
        raise QuerysimError(f"Cannot read {path}: {error}") from None
