"""What a dump that has landed means for the ledger: new, known, changed, moved or forgotten."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from querysim import files
from querysim.dumps.ledger import Ledger
from querysim.dumps.remembered import differs
from querysim.dumps.units import Unit
from querysim.errors import InputError, QuerysimError
from querysim.store.manifest import STANDING, Entry, Forgotten, Held, Place, digest
from querysim.store.path_names import name_hash, uncompressed

OnChange = Literal["stop", "add", "replace"]
Verdict = Literal["added", "known", "forgotten"]


class Admission:
    """Enters one command's dumps in `ledger`, under `date`.

    `on_change` says what new content under a counted path is, and `restore` takes forgotten content
    back. Afterwards `to_count` holds the units whose entries need counts, by id.
    """

    def __init__(self, ledger: Ledger, date: datetime, on_change: OnChange, restore: bool) -> None:
        self._ledger, self._date, self._on_change, self._restore = ledger, date, on_change, restore
        self.to_count: dict[str, Unit] = {}
        # Paths whose content is held, but was read with other options than those asked for.
        self.read_otherwise: list[str] = []
        self._gone: dict[str, list[Forgotten]] = defaultdict(list)
        for record in ledger.forgotten:
            for content in record.contents:
                self._gone[content].append(record)
        self._earlier_dumps: dict[str, list[Place]] = defaultdict(list)
        for _, place in sorted(ledger.places(), key=lambda held: held[1].date):
            self._earlier_dumps[place.dump].append(place)

    def admit(self, name: str, units: Sequence[Unit]) -> Verdict:
        """Enter what is new of the dump `name`, which consists of `units`."""
        dump_id = digest(sorted(it for unit in units for it in unit.hashes.values()))
        dump = Place(name, name, dump_id, self._date)
        if units[0].kind == "catalogue":
            return self._admit_catalogue(units[0], dump)
        verdicts = {self._admit_unit(unit, dump) for unit in units}
        if verdicts == {"forgotten"}:
            return "forgotten"
        self._settle_folder(dump, units, has_news="added" in verdicts)
        return "added" if "added" in verdicts else "known"

    def _admit_catalogue(self, unit: Unit, place: Place) -> Verdict:
        """A model has one catalogue, so another takes its place."""
        ledger = self._ledger
        held = next((it for it in ledger.entries.values() if it.kind == "catalogue"), None)
        if held and held.contents == unit.contents and not differs(held, unit):
            ledger.put(replace(held, places=(replace(place, date=held.places[0].date),)))
            return "known"
        if held:
            ledger.put(replace(held, places=()))
        ledger.put(entry := Entry(unit.contents, (place,), unit.kind))
        self.to_count[entry.id] = unit
        return "added"

    def _admit_unit(self, unit: Unit, dump: Place) -> Verdict:
        earlier = self._counted_at(unit)
        unit = unit.only([it for it in unit.contents if not self._is_forgotten(it, unit, earlier)])
        if not unit.hashes:
            return "forgotten"
        contents = unit.contents
        is_new = not all(self._ledger.holders([content]) for content in contents)
        held = self._ledger.entries.get(digest(contents))
        here = uncompressed(unit.path)
        if held and (same := [it for it in held.places if uncompressed(it.path) == here]):
            self._rename((held, same[0]), unit, dump)
        elif self._make_way(unit, earlier, is_new):
            self._enter(unit, held, dump)
        if held and differs(held, unit):
            if self._on_change != "replace":
                self.read_otherwise.append(unit.path)
            elif held.id not in self.to_count:
                self.to_count[held.id] = unit
                return "added"
        return "added" if is_new else "known"

    def _counted_at(self, unit: Unit) -> list[Held]:
        """What was counted under the unit's paths before."""
        return [
            (entry, place)
            for entry, place in self._ledger.at([unit.path, *unit.members])
            if _is_alike(entry, unit)
            # A new export.csv does not succeed an export.csv.gz that still lies beside it.
            and (unit.members or place.files or unit.path in place.paths or _has_gone(place))
        ]

    def _is_forgotten(self, content: str, unit: Unit, earlier: Sequence[Held]) -> bool:
        if self._restore or not self._gone[content]:
            return False
        here, is_held = name_hash(unit.path), self._ledger.holders([content])
        # Replaced content may return to undo a mistake. Content that another dump shares was
        # forgotten only at its own path.
        return any(
            not (record.replaced and earlier) and (record.path_hash == here or not is_held)
            for record in self._gone[content]
        )

    def _make_way(self, unit: Unit, earlier: Sequence[Held], is_new: bool) -> bool:
        """Deal with what was counted at the unit's paths, and say whether to enter the unit."""
        contents = set(unit.contents)
        latest = {uncompressed(place.path): (entry, place) for entry, place in earlier}.values()
        changed = [held for held in latest if not contents.issuperset(held[0].contents)]
        larger = [place for _, place in changed if not _is_inside(place, unit)]
        replacing = changed and self._on_change == "replace"
        adds_nothing = contents <= {it for entry, _ in earlier for it in entry.contents}
        if (adds_nothing and not replacing) or (larger and not is_new):
            return False
        if changed and self._on_change == "stop":
            if is_new:
                raise _changed(unit.path)
            return False
        if replacing:
            if larger:
                raise InputError(
                    f"{unit.path} was counted as a part of {larger[0].path}, and cannot be "
                    "replaced alone. Forget that dump, then update with --restore."
                )
            self._ledger.drop(changed, replaced=True)
        # A folder of parts that has only grown is counted again, whole.
        for entry, place in earlier:
            if place.path == unit.path and contents.issuperset(entry.contents):
                self._ledger.move((entry, place), None)
        return True

    def _enter(self, unit: Unit, held: Entry | None, dump: Place) -> None:
        ledger, contents = self._ledger, unit.contents
        if returned := {record for it in contents for record in self._gone.pop(it, ())}:
            here = name_hash(unit.path)
            still_shared = {it for it in returned if held and it.path_hash != here}
            over = {it for it in returned - still_shared if set(it.contents) <= set(contents)}
            ledger.forgotten = [it for it in ledger.forgotten if it not in over]
            for record in returned - over:
                for content in set(contents).intersection(record.contents):
                    self._gone[content].append(record)
        modified = max(file.modified for file in unit.table.files)
        place = replace(dump, path=unit.path, modified=modified, files=unit.members)
        if held is None:
            entry = Entry(contents, (place,), unit.kind)
            self.to_count[entry.id] = unit
            ledger.put(entry)
        elif moved := next(filter(_has_gone, held.places), None):
            self._rename((held, moved), unit, dump)
        else:
            ledger.put(replace(held, places=(*held.places, place)))

    def _rename(self, held: Held, unit: Unit, dump: Place) -> None:
        """Note that a place is now met at the unit's path. It keeps its date."""
        place = held[1]
        if unit.path != place.path and not _has_gone(place):
            new = replace(place, aliases=tuple(dict.fromkeys([*place.aliases, unit.path])))
        else:
            aliases = tuple(path for path in place.paths if path != unit.path)
            name = place.dump if f"{unit.path}/".startswith(f"{place.dump}/") else dump.dump
            new = replace(place, path=unit.path, dump=name, files=unit.members, aliases=aliases)
        self._ledger.move(held, new)

    def _settle_folder(self, dump: Place, units: Sequence[Unit], has_news: bool) -> None:
        """A folder that has lost files and gained others may be a correction of what it was."""
        before = self._earlier_dumps[dump.dump]
        if not before or any(place.dump_id == dump.dump_id for place in before):
            return
        last = [
            (entry, place)
            for entry, place in self._ledger.at(place.path for place in before)
            if (place.dump, place.dump_id) == (dump.dump, before[-1].dump_id)
            and _is_alike(entry, units[0])
            and place.path != dump.dump
        ]
        present = {uncompressed(unit.path) for unit in units}
        lost = [held for held in last if uncompressed(held[1].path) not in present]
        if lost and has_news and self._on_change == "stop":
            raise _changed(dump.dump)
        if self._on_change == "replace" and (lost or has_news):
            for entry, place in last:
                if uncompressed(place.path) in present:
                    renewed = replace(place, dump_id=dump.dump_id, date=dump.date)
                    self._ledger.move((entry, place), renewed)
            self._ledger.drop(lost, replaced=True)


def _is_alike(entry: Entry, unit: Unit) -> bool:
    """One file may be a glossary and a dump at once."""
    return entry.kind == unit.kind or not {entry.kind, unit.kind} & STANDING


def _is_inside(place: Place, unit: Unit) -> bool:
    own = set(map(uncompressed, [unit.path, *unit.members]))
    return uncompressed(place.path) in own or (
        bool(place.files) and own.issuperset(map(uncompressed, place.files))
    )


def _has_gone(place: Place) -> bool:
    """Whether its file has surely been moved or deleted. An older store may be out of reach."""
    with suppress(OSError, QuerysimError):
        return "/" in place.path and not files.exists(place.path)
    return False


def _changed(name: str) -> InputError:
    return InputError(
        f"{name} was counted before, with other content. Pass --add if this is new data, or "
        "--replace if it corrects or extends what was counted."
    )
