"""Reading a table: planned here and read on workers, or both in this process."""

import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path

import pyarrow as pa

from querysim import files
from querysim.errors import InputError
from querysim.tables.batches import BadRow, Batch
from querysim.tables.beir import plan_beir
from querysim.tables.bigtable import is_table, plan_table
from querysim.tables.dumps import Dump, Piped, beir_parts, find_dumps
from querysim.tables.each import Each, in_turn
from querysim.tables.frames import TableSource, is_frame, save_frame, source_name
from querysim.tables.gathering import join
from querysim.tables.options import WHOLE_FILES, ReadOptions
from querysim.tables.planning import Table, plan_files
from querysim.tables.roles import DUMP, Kind
from querysim.tables.splits import Split
from querysim.tables.writing import write_table

BAD_ROWS_FILE = "bad-rows.jsonl"
_DEFAULTS = ReadOptions()


def plan(
    source: Dump | str, kind: Kind, options: ReadOptions, split_bytes: int, each: Each = in_turn
) -> list[Split]:
    """The splits of `source`, a dump, path or glob, in file order. Wrong columns are refused here.

    It is read as a table of this `kind`, with these `options`, in splits of about `split_bytes`.
    `each` runs the steps that open files.
    """
    dumps = find_dumps([source], options) if isinstance(source, str) else [source]
    if isinstance(source, str) and kind != DUMP:
        dumps = [Dump(source, tuple(file for dump in dumps for file in dump.files))]
    plans = plan_all([Table(dump, kind, options) for dump in dumps], split_bytes, each)
    return [split for splits in plans for split in splits]


def plan_all(tables: Sequence[Table], split_bytes: int, each: Each) -> list[list[Split]]:
    """The splits of each of `tables`. The other arguments are as for `plan`."""
    plans: dict[int, list[Split]] = {}
    for at, (dump, kind, options) in enumerate(tables):
        if is_table(dump.name):
            plans[at] = plan_table(dump.name, kind, options, split_bytes)
        elif kind == DUMP and (parts := beir_parts(dump)):
            plans[at] = plan_beir(parts, options, split_bytes, each)
    plain = iter(
        plan_files([t for at, t in enumerate(tables) if at not in plans], split_bytes, each)
    )
    return [plans[at] if at in plans else [*next(plain)] for at in range(len(tables))]


def read(path: TableSource, kind: Kind, options: ReadOptions = _DEFAULTS) -> Iterator[Batch]:
    """The batches of `path`: a file, folder, glob, data frame, or "-" for standard input.

    It is read as a table of this `kind`, with these `options`. Skipped rows are written out last.
    """
    bad_rows: list[BadRow] = []
    with stored(path) as source:
        for split in plan(source, kind, options, WHOLE_FILES):
            for batch in split.read():
                bad_rows += batch.bad_rows
                yield batch
    if bad_rows:
        target = options.bad_rows or BAD_ROWS_FILE
        write_bad_rows(bad_rows, target)
        rows = "1 bad row" if len(bad_rows) == 1 else f"{len(bad_rows):,} bad rows"
        print(f"Skipped {rows}: see {target}.", file=sys.stderr)


def read_all(path: TableSource, kind: Kind, options: ReadOptions = _DEFAULTS) -> Batch:
    """All that `read` gives, as one batch."""
    batches = list(read(path, kind, options))
    if not batches:
        raise InputError(f"{source_name(path)} is empty: it holds no rows.")
    if len({tuple(batch.roles.column_names) for batch in batches}) > 1:
        raise InputError(f"The files of {source_name(path)} do not have the same columns.")
    return join(batches)


def write_bad_rows(rows: Sequence[BadRow], path: str) -> None:
    """Write the skipped `rows` as a table at `path`."""
    schema = pa.schema({"path": "string", "line": "int64", "cause": "string", "text": "string"})
    write_table(pa.Table.from_pylist([asdict(row) for row in rows], schema), path)


@contextmanager
def stored(source: TableSource) -> Iterator[Dump | str]:
    """The path itself or, for a data frame, standard input or a pipe, a temporary copy."""
    name = source_name(source)
    if not is_frame(source) and name != "-" and (files.is_remote(name) or not Path(name).is_fifo()):
        yield name
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "input")
        if is_frame(source):
            save_frame(source, str(copy))
        else:
            opened = nullcontext(sys.stdin.buffer) if name == "-" else files.open_read(name)
            with opened as stream, copy.open("wb") as target:
                shutil.copyfileobj(stream, target)
        yield Piped("standard input" if name == "-" else name, tuple(files.walk(str(copy))))
