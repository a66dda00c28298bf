"""Which dumps a model holds, and what a new arrival or a request to forget means for them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Literal

from msgspec.structs import replace

from querysim import files
from querysim.errors import InputError, ModelError, SettingsError
from querysim.store.manifest import Entry, digest

OnChange = Literal["stop", "add", "replace"]

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def identify(name: str, contents: Mapping[str, str], date: datetime) -> Entry:
    """A dump is known by the content of its files ({path: hash}), whatever their names."""
    hashes = tuple(sorted(contents.values()))
    return Entry(digest(hashes), (name,), hashes, date, tuple(contents))


@dataclass
class Ledger:
    dumps: list[Entry] = field(default_factory=list)
    forgotten: list[Entry] = field(default_factory=list)

    def admit(self, arrival: Entry, on_change: OnChange, restore: bool) -> str:
        """Take in what is new of an arrival, and say "added", "known" or "forgotten"."""
        for at, dump in enumerate(self.dumps):
            if dump.id == arrival.id:
                paths = tuple(dict.fromkeys(dump.paths + arrival.paths))
                self.dumps[at] = replace(dump, paths=paths)
                return "known"
        if not restore and any(dump.id == arrival.id for dump in self.forgotten):
            return "forgotten"
        gone = set() if restore else _contents(self.forgotten)
        unseen = set(arrival.contents) - _contents(self.dumps) - gone
        earlier = [
            dump
            for dump in self.dumps
            if dump.glossary == arrival.glossary
            and (arrival.name in dump.paths or (unseen and set(dump.files) & set(arrival.files)))
        ]
        if earlier and on_change == "stop":
            raise InputError(
                f"{arrival.name} was counted before, with other content. Pass --add if this is "
                "new data, or --replace if it corrects or extends what was counted."
            )
        if earlier and on_change == "replace":
            if arrival.name not in earlier[-1].paths and set(earlier[-1].files) - set(
                arrival.files
            ):
                raise InputError(
                    f"{arrival.name} was counted as a part of {earlier[-1].name}, and cannot be "
                    "replaced alone. Forget that dump, then update with --restore."
                )
            gone -= set(earlier[-1].contents)
            self.drop(earlier[-1:])
            unseen = set(arrival.contents) - _contents(self.dumps) - gone
        if not unseen:
            return "forgotten" if set(arrival.contents) - _contents(self.dumps) else "known"
        self.forgotten = [dump for dump in self.forgotten if dump.id != arrival.id]
        self.dumps.append(replace(arrival, contents=tuple(sorted(unseen))))
        return "added"

    def drop(self, dumps: Sequence[Entry]) -> None:
        """Keep only their hashes and names, by which a later scan knows to pass them over."""
        ids = {dump.id for dump in dumps}
        self.forgotten += [
            replace(d, parts=(), stats={}, size=0) for d in self.dumps if d.id in ids
        ]
        self.dumps = [dump for dump in self.dumps if dump.id not in ids]

    def find(self, name: str) -> list[Entry]:
        """The one dump with this path, ending of a path, or start of an id; none if forgotten."""
        for dumps in (self.dumps, self.forgotten):
            found = [dump for dump in dumps if {name, files.absolute(name)} & set(dump.paths)] or [
                dump
                for dump in dumps
                if any(path.endswith("/" + name.strip("/")) for path in dump.paths)
                or (len(name) >= 8 and dump.id.startswith(name))
            ]
            if found and dumps is self.forgotten:
                return []
            if len(found) > 1:
                choices = ", ".join(f"{dump.id[:12]} ({dump.name})" for dump in found)
                raise SettingsError(f"{name} could be any of: {choices}. Name one by its id.")
            if found:
                return found
        # `update` makes a dump of each entry in a folder, and the folder names them all.
        folder = f"/{name.strip('/')}"
        for dumps in (self.dumps, self.forgotten):
            parents = {dump.name.rpartition("/")[0] for dump in dumps}
            if len(named := [parent for parent in parents if parent.endswith(folder)]) == 1:
                return [dump for dump in self.dumps if dump.name.rpartition("/")[0] == named[0]]
        raise SettingsError(f"the model has no dump called {name}. `querysim info` lists them.")

    def oldest_first(self) -> list[Entry]:
        """The dumps that age. A glossary stays until it is forgotten by name."""
        return sorted((it for it in self.dumps if not it.glossary), key=lambda dump: dump.date)

    def absorb(self, other: "Ledger") -> None:
        """Add another model's dumps, each once."""
        for dump in other.dumps:
            contents = set(dump.contents)
            if not contents <= _contents(self.dumps):
                self.dumps = [own for own in self.dumps if not set(own.contents) <= contents]
                if clash := [own for own in self.dumps if contents & set(own.contents)]:
                    raise ModelError(
                        f"the dumps {dump.name} and {clash[0].name} share some of their files, "
                        "which would count twice. Forget one of them first."
                    )
                self.dumps.append(dump)
        ids = {dump.id for dump in self.dumps}
        gone = {dump.id: dump for dump in [*self.forgotten, *other.forgotten]}
        self.forgotten = [dump for dump in gone.values() if dump.id not in ids]


def parse_date(date: datetime | str | None) -> datetime:
    """Now, by default. A date without a time zone is in UTC."""
    if isinstance(date, str):
        try:
            date = datetime.fromisoformat(date)
        except ValueError:
            raise SettingsError(f"{date!r} is not a date like 2026-03-31.") from None
    date = date or datetime.now(UTC)
    return date if date.tzinfo else date.replace(tzinfo=UTC)


def parse_age(age: timedelta | str) -> timedelta:
    if isinstance(age, timedelta):
        return age
    match = re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?([a-z]+)", age.strip().lower())
    for letter, unit in _UNITS.items():
        # "m" could be months, and forgetting too much cannot be undone.
        if match and match[2] != "m" and match[2] in (letter, unit, unit[:-1]):
            return timedelta(**{unit: float(match[1])})
    raise SettingsError(f"{age!r} is not an age like 30d, 12h, 4w or 90minutes.")


def _contents(dumps: Sequence[Entry]) -> set[str]:
    return {content for dump in dumps for content in dump.contents}
