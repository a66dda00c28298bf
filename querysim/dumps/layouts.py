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

_QUERY, _ID, _ = tables.CLICKS.roles
_CATALOGUE_ID = replace(tables.CATALOGUE.roles[0], name="catalogue_id")
# The roles that `build` and `update` have flags for.
FLAGS = Kind("dump", (*tables.DUMP.roles, _ID, _CATALOGUE_ID))

LAYOUTS: dict[EntryKind, Kind] = {
    "dump": tables.DUMP,
    "log": tables.LOG,
    "glossary": tables.GLOSSARY,
    "catalogue": Kind("catalogue", (_CATALOGUE_ID, tables.CATALOGUE.roles[1])),
    "clicks": tables.CLICKS,
    "ubi-queries": tables.UBI_QUERIES,
    "ubi-events": tables.UBI_EVENTS,
}
JOINED = frozenset({"catalogue", "clicks", "ubi-queries", "ubi-events"})


def _events_with(name: str) -> Kind:
    roles = (it for it in tables.UBI_EVENTS.roles if it.name in ("action", name))
    return Kind("UBI events", tuple(replace(it, required=True) for it in roles))


# The layouts to try, surest first: a flat log may have an action_name, and UBI's queries an _id.
_TRIALS: list[tuple[EntryKind, Kind]] = [
    ("ubi-events", _events_with("id")),
    ("clicks", Kind("click log", (_QUERY, replace(_ID, names=_ID.names[:2])))),
    ("ubi-events", _events_with("query_id")),
    ("ubi-queries", tables.UBI_QUERIES),
    ("clicks", tables.CLICKS),
    ("dump", tables.DUMP),
]


def kind_of(unit: Unit, remembered: Remembered) -> EntryKind:
    """What `unit` is, going by its columns and by the `remembered` ways to read each kind."""
    named_id = unit.asked.get("columns", {}).get("id")
    if beir_parts(unit.table) or named_id == NO_COLUMN:
        return "dump"
    trials = _TRIALS[:-1] if named_id else _TRIALS
    if not named_id and remembered.earlier("dump", unit.table).get("columns", {}).get("id"):
        trials = [_TRIALS[-1], *trials]  # Earlier dumps had ids too, and were not to be joined.
    # The reader's notes would tell of the trials, too.
    listeners, notes.listeners[:] = notes.listeners[:], []
    try:
        for kind, layout in trials:
            how = overlay(remembered.earlier(kind, unit.table), unit.asked)
            if kind.startswith("ubi"):  # Only the names of its fields show it.
                how = {**how, "header": True, "columns": {}}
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
