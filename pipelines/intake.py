"""Taking dumps into a model: recognise their files, enter them in the ledger, count what is new."""

import dataclasses
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import chain
from typing import Any

from msgspec.structs import replace

from querysim import tables
from querysim.dumps import arrivals
from querysim.dumps.admission import Admission, OnChange
from querysim.dumps.layouts import JOINED, LAYOUTS, kind_of
from querysim.dumps.remembered import Remembered, as_flags, given_options, with_options
from querysim.dumps.units import Input, Unit, units_of
from querysim.errors import InputError
from querysim.pipelines.change import Change
from querysim.pipelines.counting import block_bytes, count_plans
from querysim.pipelines.inputs import is_unseen, still_being_written
from querysim.pipelines.joining import keep_rows
from querysim.pipelines.launch.on_workers import OnWorkers
from querysim.pipelines.recognising import hash_files, hash_tables
from querysim.store.manifest import Entry
from querysim.store.overlaps import counted, cut_up
from querysim.tables.bigtable import is_table
from querysim.tables.dumps import Piped


def take_in(
    change: Change,
    inputs: Sequence[Input],
    options: tables.ReadOptions,
    date: datetime,
    on_change: OnChange = "stop",
    restore: bool = False,
) -> None:
    """Count what is new among `inputs`, and enter it in the ledger of `change` under `date`.

    `options` say what to do with bad rows. `on_change` and `restore` are those of `update`.
    """
    old = change.old
    remembered = Remembered(old.dumps, old.weight_column) if old else Remembered((), None)
    # Some stores let an edit keep a file's size and time, so --replace trusts neither.
    read = [it for it in inputs if on_change == "replace" or is_unseen(change, it)]
    units = _recognise(change, inputs, read, remembered)
    new = _admit(change, inputs, units, Admission(change.ledger, date, on_change, restore))
    wanted = _prepare(change, new, remembered, options)
    bad_rows = _count(change, wanted, _plan(change, wanted, remembered))
    if moving := arrivals.restless([it.dump for it in read if not isinstance(it.dump, Piped)]):
        raise still_being_written(moving[0].name)
    if bad_rows:
        change.summary.bad_rows_file = options.bad_rows or tables.BAD_ROWS_FILE
        tables.write_bad_rows(bad_rows, change.summary.bad_rows_file)


def _recognise(
    change: Change, inputs: Sequence[Input], read: Sequence[Input], remembered: Remembered
) -> list[list[Unit]]:
    """The units of each input, with their hashes. Only the inputs in `read` are read for it."""
    stamps = {it.path: arrivals.stamp(it) for given in inputs for it in given.dump.files}
    hashes = {path: change.seen[stamp] for path, stamp in stamps.items() if stamp in change.seen}
    on_disk = {it.path: it for given in read for it in given.dump.files if not is_table(it.path)}
    hashes |= hash_files([*on_disk.values()], change.draft, change.runner)
    stored = [it for given in read if not isinstance(given.dump, Piped) for it in given.dump.files]
    change.seen |= {stamps[it.path]: hashes[it.path] for it in stored if it.path in on_disk}
    bigtables = []
    for dump, kind, options in ((it.dump, it.kind, it.options) for it in read):
        if is_table(dump.name):
            how = remembered.options(kind, dump, given_options(options))
            bigtables.append(tables.Table(dump, LAYOUTS[kind], with_options(options, how)))
    hashes |= hash_tables(bigtables, change.draft, change.runner)
    found = [units_of(it, hashes, given_options(it.options)) for it in inputs]
    change.ledger.rehash(dict(pair for it in chain(*found) for pair in it.old_hashes.items()))
    return found


def _admit(
    change: Change, inputs: Sequence[Input], found: list[list[Unit]], admission: Admission
) -> dict[str, Unit]:
    """Enter each dump in the ledger. Gives the units that need counting, by their entry's id."""
    ledger, summary = change.ledger, change.summary
    for given, units in zip(inputs, found, strict=True):
        for at, unit in enumerate(units):
            # A log stays a log when the scan of a folder meets it.
            scanned = unit.kind == "dump" and not (given.named and unit.path == given.dump.name)
            if scanned and any(entry.kind == "log" for entry, _ in ledger.at([unit.path])):
                units[at] = dataclasses.replace(unit, kind="log", asked={})
        getattr(summary, admission.admit(given.dump.name, units)).append(given.dump.name)
    if admission.read_otherwise:
        summary.notes.append(
            f"{admission.read_otherwise[0]} was counted with other flags, and stays as it was. "
            "--replace counts it again."
        )
    return {key: unit for key, unit in admission.to_count.items() if key in ledger.entries}


def _prepare(
    change: Change, new: Mapping[str, Unit], remembered: Remembered, options: tables.ReadOptions
) -> list[tuple[Entry, tables.Table]]:
    """Give each new unit a blank entry that says how it is read. Lists what to count for them."""
    ledger, wanted = change.ledger, []
    of_run = tables.ReadOptions(skip_bad_rows=options.skip_bad_rows)
    has_catalogue = any(entry.kind == "catalogue" for entry in ledger.entries.values())
    # They go back in at the end, since it is the latest entry's options that are remembered.
    places = [ledger.entries.pop(key).places for key in new]
    for own, unit in zip(places, new.values(), strict=True):
        kind = kind_of(unit, remembered) if has_catalogue and unit.kind == "dump" else unit.kind
        how = remembered.options(kind, unit.table, unit.asked)
        entry = Entry(unit.contents, own, kind, how, old_hashes=dict(unit.old_hashes))
        groups = cut_up(entry, ledger.overlapping(entry))
        entry = replace(entry, pieces=tuple(Entry(it, kind=entry.kind) for it in groups))
        ledger.put(entry)
        layout = LAYOUTS[entry.kind], with_options(of_run, how)
        wanted += [
            (piece, tables.Table(unit.only(piece.contents).table, *layout))
            for piece in (entry, *entry.pieces)
        ]
    return wanted


def _plan(
    change: Change, wanted: Sequence[tuple[Entry, tables.Table]], remembered: Remembered
) -> list[list[tables.Split]]:
    """Settle the columns of each table, and cut it into splits."""
    each = OnWorkers(change.runner, change.scratch())
    flags = as_flags(remembered.used)
    note = f"The model reads dumps with {flags}, as it did before. A flag overrides that."
    try:
        plans = tables.plan_all([table for _, table in wanted], block_bytes(change.config), each)
    except InputError as error:
        raise InputError(f"{error} {note}" if flags else str(error)) from None
    change.summary.notes += [note] * bool(flags and wanted)
    return plans


def _count(
    change: Change,
    wanted: Sequence[tuple[Entry, tables.Table]],
    plans: Sequence[Sequence[tables.Split]],
) -> list[tables.BadRow]:
    """Fill in the entries, and give the rows that were skipped.

    Dumps are counted. Catalogues and click logs are only stored, to be joined when all are in.
    """
    ledger, summary = change.ledger, change.summary
    planned = [(piece, plan) for (piece, _), plan in zip(wanted, plans, strict=True)]
    to_count = [it for it in planned if it[0].kind not in JOINED]
    to_keep = [it for it in planned if it[0].kind in JOINED]
    earlier = sum(entry.size for entry in ledger.entries.values())
    results = count_plans(
        [plan for _, plan in to_count], earlier, change.config, change.draft, change.runner
    )
    in_total = set(map(id, counted(ledger.entries.values())))
    revised: list[tuple[Entry, dict[str, Any]]] = []
    bad_rows = []
    for (piece, _), result in zip(to_count, results, strict=True):
        revised.append((piece, {"size": result.size, "parts": result.parts, "stats": result.stats}))
        if id(piece) in in_total:
            summary.count(result.stats)
            bad_rows += result.bad_rows
    for (piece, _), (kept, skipped) in zip(to_keep, keep_rows(change, to_keep), strict=True):
        revised.append((piece, {"kept": kept, "stats": kept.stats}))
        if skipped and id(piece) in in_total:
            summary.count({"bad_rows": len(skipped)})
            bad_rows += skipped
    ledger.revise(revised)
    return bad_rows
