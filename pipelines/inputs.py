"""From the paths and data frames that a command names, to the dumps that it takes in."""

import os
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast

from querysim import files, tables
from querysim.dumps import arrivals
from querysim.dumps.glossaries import find_glossaries
from querysim.dumps.remembered import is_utf8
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
    catalogue: TableSource | None
    options: ReadOptions

    def __post_init__(self) -> None:
        if self.catalogue is None and not any(
            map(listed, (self.dumps, self.logs, self.glossaries))
        ):
            raise SettingsError("no input is named. Name a dump, or give a --log.")


def find_inputs(change: Change, request: Request, landing: bool = False) -> list[Input]:
    """The dumps of `request`. With `landing`, each entry of a folder is a dump of its own."""
    options = request.options
    logs = _find(change, request.logs, "log", options, landing)
    if listed(request.dumps):
        logs = [replace(it, options=_beside(options, it.dump)) for it in logs]
    names = [tables.source_name(it) for it in listed(request.glossaries)]
    glossaries = find_glossaries(names, change.config, change.scratch())
    catalogue = _find_catalogue(change, request)
    dumps = _find(change, request.dumps, "dump", options, landing)
    return [
        *catalogue,
        *logs,
        *_without(dumps, {file.path for it in catalogue for file in it.dump.files}),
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


def _find_catalogue(change: Change, request: Request) -> list[Input]:
    """The catalogue that was named, or else the model's own if its files are still in place."""
    given, source = request.options, request.catalogue
    held = [it.places[0].path for it in change.ledger.entries.values() if it.kind == "catalogue"]
    # Tonight's flags describe tonight's files, not a catalogue that the model only remembers.
    roles = ["catalogue_id"] if source is None else ["catalogue_id", "snippet"]
    columns = {role: name for role, name in given.columns.items() if role in roles}
    if source is None and not held and given.columns.keys() & {"id", "catalogue_id"}:
        raise SettingsError("--id-column and --catalogue-id-column need a --catalogue.")
    if tables.is_frame(source):
        dump = _saved(change, source)
    elif source is not None or (held and "/" in held[0] and files.expand(held[0])):
        name = held[0] if source is None else files.absolute(tables.source_name(source))
        found = tables.find_dumps([name], given)
        dump = tables.Dump(name, tuple(file for it in found for file in it.files))
    else:
        return []
    if source is None:
        given = ReadOptions()
    options = _beside(given, dump) if listed(request.dumps) else given
    return [Input(dump, "catalogue", replace(options, columns=columns), source is not None)]


def _beside(options: ReadOptions, table: tables.Dump) -> ReadOptions:
    """The flags of a command describe its dumps. Another `table` takes only their encoding."""
    fits = options.encoding != ReadOptions().encoding and not is_utf8(table)
    return ReadOptions(encoding=options.encoding) if fits else ReadOptions()


def _without(inputs: Sequence[Input], paths: Container[str]) -> Iterator[Input]:
    """A catalogue may lie in a folder of dumps, and is not one of them."""
    for given in inputs:
        if own := tuple(file for file in given.dump.files if file.path not in paths):
            yield replace(given, dump=replace(given.dump, files=own))


def _saved(change: Change, frame: tables.Frame) -> tables.Dump:
    """A copy for the workers, named after its content, since a frame has no path."""
    copy = files.join(change.scratch(), "frame.parquet")
    tables.save_frame(frame, copy)
    return Piped(f"frame-{checksum(files.read(copy))[:12]}", tuple(files.walk(copy)))
