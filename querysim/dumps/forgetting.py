"""Which dumps a request to forget means: by name, by number or by age."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from querysim import files
from querysim.dumps.ledger import Ledger
from querysim.errors import SettingsError
from querysim.store.manifest import STANDING, Held, Place, dumps_of
from querysim.store.path_names import lineage, name_hash, uncompressed

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_SHORTEST_ID = 8
# Files written closer together than this were probably copied, in any order.
_APART_SECONDS = 60
_DAY = re.compile(r"(?<!\d)(20\d\d)\D?(0[1-9]|1[0-2])\D?([0-3]\d)(?!\d)")


def named(ledger: Ledger, names: Sequence[str]) -> dict[str, list[Held]]:
    """What each of `names` stands for: a path or folder, its ending, or the start of a dump's id.

    A name whose dump is forgotten already gives nothing. A whole path never stands for the ending
    of another, even once it is forgotten, so that running a command again changes nothing.
    """
    below: dict[str, list[Held]] = {}
    for entry, place in ledger.places():
        for path in {*lineage(place.path), *map(uncompressed, place.aliases)}:
            below.setdefault(path, []).append((entry, place))
    return {name: _find(ledger, below, name) for name in names}


def beyond(ledger: Ledger, keep: int) -> list[Held]:
    """All but the `keep` newest dumps."""
    dumps = sorted(_ageing(ledger), key=_date)
    if len(dumps) > keep and (edge := _date(dumps[-keep])) == _date(dumps[-keep - 1]):
        older = [dump for dump in dumps if _date(dump) < edge]
        tied = [dump for dump in dumps if _date(dump) == edge]
        dumps = older + _oldest(tied, len(dumps) - keep - len(older))
    else:
        dumps = dumps[:-keep]
    return [held for dump in dumps for held in dump]


def older_than(ledger: Ledger, age: timedelta) -> list[Held]:
    """The dumps whose date lies more than `age` back."""
    since = datetime.now(UTC) - age
    return [held for dump in _ageing(ledger) if _date(dump) < since for held in dump]


def parse_date(date: datetime | str | None) -> datetime:
    """`date` with a time zone, which is UTC unless it has one. None is now."""
    if isinstance(date, str):
        try:
            date = datetime.fromisoformat(date)
        except ValueError:
            raise SettingsError(f"{date!r} is not a date like 2026-03-31.") from None
    date = date or datetime.now(UTC)
    return date if date.tzinfo else date.replace(tzinfo=UTC)


def parse_age(age: timedelta | str) -> timedelta:
    """`age` as a span of time, from a text such as "30d" or "90 minutes"."""
    if isinstance(age, timedelta):
        return age
    match = re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?([a-z]+)", age.strip().lower())
    for letter, unit in _UNITS.items():
        # "m" could be months, and forgetting too much cannot be undone.
        if match and match[2] != "m" and match[2] in (letter, unit, unit[:-1]):
            return timedelta(**{unit: float(match[1])})
    raise SettingsError(f"{age!r} is not an age like 30d, 12h, 4w or 90minutes.")


def _find(ledger: Ledger, below: dict[str, list[Held]], name: str) -> list[Held]:
    if not name.strip("/ "):
        raise SettingsError("a dump's name cannot be empty. `querysim info` lists the names.")
    whole, ending = uncompressed(files.absolute(name)), uncompressed(name.strip("/"))
    if whole in below:
        return _only(name, {whole: below[whole]})
    if name_hash(whole) in ledger.forgotten_names:
        return []
    found = {path: held for path, held in below.items() if f"/{path}".endswith(f"/{ending}")}
    ids = [it.dump_id for it in ledger.forgotten]
    if len(name) >= _SHORTEST_ID:
        dumps = dumps_of(ledger.entries.values())
        found |= {it[0][1].dump_id: it for it in dumps if it[0][1].dump_id.startswith(name)}
    if found:
        return _only(name, found)
    if name_hash(ending) in ledger.forgotten_names or (
        len(name) >= _SHORTEST_ID and any(it.startswith(name) for it in ids)
    ):
        return []
    for _, place in ledger.places():
        if any(path == files.absolute(name) or path.endswith(f"/{name}") for path in place.files):
            raise SettingsError(
                f"{name} was counted as a part of {place.path}, and cannot be forgotten alone. "
                "Forget that dump, then update with --restore and the files to keep."
            )
    raise SettingsError(f"the model has no dump called {name}. `querysim info` lists them.")


def _only(name: str, found: dict[str, list[Held]]) -> list[Held]:
    """The places that were found, by path, unless `name` could mean different dumps."""
    [(path, held), *others] = found.items()
    # One path has several dumps if it was counted again with --add.
    versions = {place.dump_id for _, place in held if path in map(uncompressed, place.paths)}
    if others or len(versions) > 1:
        places: list[Place] = [place for held in found.values() for _, place in held]
        choices = list({it.dump_id: f"{it.dump_id[:12]} ({it.dump})" for it in places}.values())
        if len(choices) > 1:
            more = [f"and {len(choices) - 10:,} more"] * (len(choices) > 10)
            raise SettingsError(
                f"{name} could be any of: {', '.join(choices[:10] + more)}. Name one by its id."
            )
        if len({entry.id for held in found.values() for entry, _ in held}) > 1:
            raise SettingsError(f"{name} could be any of: {', '.join(found)}. Give a whole path.")
    return [it for held in found.values() for it in held]


def _ageing(ledger: Ledger) -> list[list[Held]]:
    return dumps_of(it for it in ledger.entries.values() if it.kind not in STANDING)


def _date(dump: Sequence[Held]) -> datetime:
    return min(place.date for _, place in dump)


def _oldest(tied: list[list[Held]], count: int) -> list[list[Held]]:
    """The `count` oldest among dumps of one date, if their names and files leave no doubt."""
    names = [uncompressed(dump[0][1].dump) for dump in tied]
    written = [max(place.modified for _, place in dump) for dump in tied]
    numbers = [[int(it) for it in re.findall(r"\d+", name)] for name in names]
    numbered = len({re.sub(r"\d+", "0", name) for name in names}) == 1
    days = [_DAY.findall(name) for name in names]
    clues: list[Any] = numbers if numbered else written
    order = sorted(range(len(tied)), key=lambda at: (clues[at], written[at]))
    old, new = order[:count], order[count:]
    gap = min(written[at] for at in new) - max(written[at] for at in old)
    if numbered and clues[old[-1]] < clues[new[0]]:
        # Numbers may be shards, or days before months, so the files' times must not contradict.
        sure = gap >= 0 or (all(days) and max(days[at] for at in old) < min(days[at] for at in new))
    else:
        sure = gap >= _APART_SECONDS
    if not sure:
        raise SettingsError(
            f"--keep cannot tell whether {names[old[-1]]} or {names[new[0]]} is newer: {len(tied)} "
            "dumps have the same date, and their names and file times do not settle it. Forget "
            "them by name. To give each dump its own date, add it with --date."
        )
    return [tied[at] for at in old]
