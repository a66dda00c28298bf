"""The columns of each kind of entry, and how a file shows its kind to a model with a catalogue."""

from dataclasses import replace

from querysim import tables
from querysim.dumps.remembered import Remembered, overlay, with_options
from querysim.dumps.units import Unit
from querysim.errors import InputError
from querysim.store.manifest import EntryKind
from querysim.tables import Kind, notes
from querysim.tables.columns import NO_COLUMN
from querysim.tables.dumps import beir_parts
from querysim.tables.options import WHOLE_FILES

LAYOUTS: dict[EntryKind, Kind] = {
    "dump": tables.DUMP,
    "log": tables.LOG,
    "glossary": tables.GLOSSARY,
    "catalogue": tables.CATALOGUE,
    "clicks": tables.CLICKS,
    "ubi-queries": tables.UBI_QUERIES,
    "ubi-events": tables.UBI_EVENTS,
}
JOINED = frozenset({"catalogue", "clicks", "ubi-queries", "ubi-events"})

_QUERY, _ID, _ = tables.CLICKS.roles
# The roles that `build` and `update` have flags for.
FLAGS = Kind("dump", (*tables.DUMP.roles, _ID, replace(_ID, name="catalogue_id")))

# The layouts to try in turn. A flat log may have an action_name, and UBI's queries an _id, so the
# first two ask for more than the kind needs.
_TRIALS: list[tuple[EntryKind, Kind]] = [
    (
        "ubi-events",
        Kind(
            "UBI events",
            tuple(replace(it, required=it.name != "query") for it in tables.UBI_EVENTS.roles),
        ),
    ),
    ("clicks", Kind("click log", (_QUERY, replace(_ID, names=_ID.names[:2])))),
    ("ubi-queries", tables.UBI_QUERIES),
    ("ubi-events", tables.UBI_EVENTS),
    ("clicks", tables.CLICKS),
    ("dump", tables.DUMP),
]


def kind_of(unit: Unit, remembered: Remembered) -> EntryKind:
    """What `unit` is, going by its columns and by the `remembered` ways to read each kind."""
    named_id = unit.asked.get("columns", {}).get("id")
    if beir_parts(unit.table) or named_id == NO_COLUMN:
        return "dump"
    # The reader's notes would tell of the trials, too.
    listeners, notes.listeners[:] = notes.listeners[:], []
    try:
        for kind, layout in _TRIALS[: -1 if named_id else None]:
            how = overlay(remembered.earlier(kind, unit.table), unit.asked)
            try:
                tables.plan(
                    unit.table, layout, with_options(tables.ReadOptions(), how), WHOLE_FILES
                )
            except InputError:
                continue
            return kind
    finally:
        notes.listeners[:] = listeners
    # Reading it as a click log gives the error that helps most.
    return "clicks"
