"""From what a command names (paths, data frames, logs and glossaries) to the dumps to take in."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import cast

from querysim import files, tables
from querysim.dumps import arrivals
from querysim.dumps.glossaries import find_glossaries
from querysim.dumps.units import Input
from querysim.errors import BusyError, SettingsError
from querysim.pipelines.change import Change
from querysim.store.manifest import EntryKind, checksum
from querysim.tables import ReadOptions, TableSource
from querysim.tables.bigtable import is_table
from querysim.tables.dumps import Piped

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]
Tables = TableSource | Sequence[TableSource]


@dataclass(frozen=True)
class Request:
    """The tables that `build` or `update` was given, and the `options` to read them with."""

    dumps: Tables
    logs: Tables
    glossaries: Paths
    options: ReadOptions

    def __post_init__(self) -> None:
        if not any(map(listed, (self.dumps, self.logs, self.glossaries))):
            raise SettingsError("no input is named. Give dumps, a --log or a --glossary.")


def find_inputs(change: Change, request: Request, landing: bool = False) -> list[Input]:
    """The dumps of `request`. With `landing`, each entry of a folder is a dump of its own."""
    options = request.options
    # Column flags describe the dumps. They are about a log only if it comes alone.
    beside = ReadOptions(skip_bad_rows=options.skip_bad_rows, encoding=options.encoding)
    for_logs = beside if listed(request.dumps) else options
    names = [os.fspath(it) for it in listed(request.glossaries)]
    glossaries = find_glossaries(names, change.config, change.scratch())
    return [
        *_find(change, request.logs, "log", for_logs, landing),
        *_find(change, request.dumps, "dump", options, landing),
        *(Input(glossary, "glossary") for glossary in glossaries),
    ]


def settled(change: Change, inputs: Sequence[Input], seconds: float) -> list[Input]:
    """Those of `inputs` that have lain unchanged for `seconds`. The others wait for next time."""
    fresh = [it.dump for it in inputs if not isinstance(it.dump, Piped) and is_unseen(change, it)]
    arrivals.wait_to_settle(fresh, seconds)
    moving = {dump.name for dump in arrivals.restless(fresh)}
    if asked := [it.dump.name for it in inputs if it.named and it.dump.name in moving]:
        raise still_being_written(asked[0])
    change.summary.waiting += sorted(moving)
    return [it for it in inputs if it.dump.name not in moving]


def is_unseen(change: Change, given: Input) -> bool:
    """Whether `given` has a file that must be read to tell what it is."""
    stamps = map(arrivals.stamp, given.dump.files)
    return is_table(given.dump.name) or not all(stamp in change.seen for stamp in stamps)


def still_being_written(name: str) -> BusyError:
    """The error for the dump `name`."""
    return BusyError(f"{name} is still being written. Try again when it is done.")


def listed(given: Tables) -> list[TableSource]:
    """`given`, which is one table or several, as a list."""
    one = isinstance(given, str | os.PathLike) or hasattr(given, "__arrow_c_stream__")
    return cast(list[TableSource], [given] if one else [*cast(Iterable[TableSource], given)])


def absolute_paths(paths: Paths) -> list[str]:
    """`paths`, of which there must be one at least, as they are named from any working folder."""
    if not (named := listed(paths)):
        raise SettingsError("no input is named.")
    return [files.absolute(tables.source_name(path)) for path in named]


def _find(
    change: Change, given: Tables, kind: EntryKind, options: ReadOptions, landing: bool
) -> list[Input]:
    sources = listed(given)
    named = [files.absolute(tables.source_name(it)) for it in sources if not tables.is_frame(it)]
    ready, unfinished = arrivals.entries(named) if landing else (named, [])
    change.summary.waiting += unfinished
    dumps = tables.find_dumps(ready, options) if ready else []
    typed = set(named)
    return [
        *(Input(dump, kind, options, dump.name in typed) for dump in dumps),
        *(Input(_saved(change, it), kind, options) for it in sources if tables.is_frame(it)),
    ]


def _saved(change: Change, frame: tables.Frame) -> tables.Dump:
    """A copy for the workers, named after its content, since a frame has no path."""
    copy = files.join(change.scratch(), "frame.parquet")
    tables.save_frame(frame, copy)
    return Piped(f"frame-{checksum(files.read(copy))[:12]}", tuple(files.walk(copy)))
