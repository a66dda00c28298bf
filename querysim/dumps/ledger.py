"""The ledger: which counts a model holds, where their files were met, and what it has forgotten.

An entry holds the counts of one unit of content. A dump is the places that came in together under
one name. An entry stays for as long as any of its places does, so dumps can share files.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from querysim.errors import ModelError
from querysim.store.manifest import Entry, Forgotten, Held, Manifest, Place
from querysim.store.overlaps import is_within
from querysim.store.path_names import name_hash, name_hashes, uncompressed


class Ledger:
    """The ledger of `manifest` while a command changes it, or an empty one."""

    def __init__(self, manifest: Manifest | None = None) -> None:
        self.entries: dict[str, Entry] = {}
        self.forgotten = list(manifest.forgotten if manifest else ())
        self.forgotten_names = set(manifest.forgotten_names if manifest else ())
        # The places that this command has forgotten or replaced.
        self.dropped: list[Held] = []
        # Ids of entries, by each of their contents and by each of their paths.
        self._by_content: dict[str, dict[str, None]] = defaultdict(dict)
        self._by_path: dict[str, dict[str, None]] = defaultdict(dict)
        for entry in manifest.dumps if manifest else ():
            self.put(entry)

    def into(self, manifest: Manifest) -> Manifest:
        """`manifest` with this ledger in it."""
        return replace(
            manifest,
            dumps=tuple(self.entries.values()),
            forgotten=tuple(dict.fromkeys(self.forgotten)),
            forgotten_names=tuple(sorted(self.forgotten_names)),
        )

    def put(self, entry: Entry) -> None:
        """Add `entry`, or let it stand for the one with its contents. Without places, it goes."""
        key = entry.id
        if not entry.places:
            del self.entries[key]
            return
        self.entries[key] = entry
        for content in entry.contents:
            self._by_content[content][key] = None
        for place in entry.places:
            for path in (place.path, *place.files):
                self._by_path[uncompressed(path)][key] = None

    def revise(self, changes: Iterable[tuple[Entry, Mapping[str, Any]]]) -> None:
        """Give new values to the fields of some entries or pieces, as they stand in the ledger."""
        # A piece can be equal to an entry, so they go by identity.
        fields = {id(piece): values for piece, values in changes}
        for key, entry in self.entries.items():
            pieces = tuple(replace(it, **fields.get(id(it), {})) for it in entry.pieces)
            self.entries[key] = replace(entry, pieces=pieces, **fields.get(id(entry), {}))

    def move(self, held: Held, new: Place | None) -> None:
        """Put `new` in the stead of a place that is `held`, or with None just remove that."""
        entry = self.entries[held[0].id]
        places = (new if it == held[1] else it for it in entry.places)
        self.put(replace(entry, places=tuple(filter(None, places))))

    def drop(self, unwanted: Iterable[Held], replaced: bool = False) -> None:
        """Forget these places, keeping only hashes. `replaced` says that --replace did it."""
        for (_, place), entry in {(it.id, place): it for it, place in unwanted}.items():
            self.move((entry, place), None)
            self.dropped.append((entry, place))
            self.forgotten += [
                Forgotten(entry.contents, name_hash(path), place.dump_id, place.date, replaced)
                for path in place.paths
            ]
            self.forgotten_names.update(*map(name_hashes, place.paths))

    def places(self) -> list[Held]:
        """Every place, with its entry."""
        return [(entry, place) for entry in self.entries.values() for place in entry.places]

    def holders(self, contents: Iterable[str]) -> list[Entry]:
        """The entries that hold any of `contents`."""
        return self._known(key for content in contents for key in self._by_content[content])

    def at(self, paths: Iterable[str]) -> list[Held]:
        """The places at or with any of `paths`, however compressed, the earliest first."""
        wanted = dict.fromkeys(map(uncompressed, paths))
        found = [
            (entry, place)
            for entry in self._known(key for path in wanted for key in self._by_path[path])
            for place in entry.places
            if any(uncompressed(path) in wanted for path in (place.path, *place.files))
        ]
        return sorted(found, key=lambda held: held[1].date)

    def overlapping(self, entry: Entry) -> list[Entry]:
        """The entries that share files with `entry`, where neither has all of the other's."""
        return [
            other
            for other in self.holders(entry.contents)
            if not (other.id == entry.id or is_within(entry, other) or is_within(other, entry))
        ]

    def rehash(self, old_hashes: Mapping[str, str]) -> None:
        """Give today's hashes to the compressed files that format 1 knew by `old_hashes`."""

        def renamed(contents: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(sorted(old_hashes.get(it, it) for it in contents))

        if not old_hashes:
            return
        for entry in self.holders(old_hashes):
            own = {it: old_hashes[it] for it in entry.contents if it in old_hashes}
            known = entry.old_hashes | own
            self.put(replace(entry, places=()))
            self._join(replace(entry, contents=renamed(entry.contents), old_hashes=known))
        self.forgotten = [replace(it, contents=renamed(it.contents)) for it in self.forgotten]

    def absorb(self, other: "Ledger") -> None:
        """Add the entries of `other`, the ledger of another model, each once."""
        both = [*self.entries.values(), *other.entries.values()]
        old_hashes = {was: now for entry in both for was, now in entry.old_hashes.items()}
        self.rehash(old_hashes)
        other.rehash(old_hashes)
        for key, entry in other.entries.items():
            if key not in self.entries and (clash := self.overlapping(entry)):
                raise ModelError(
                    f"the dumps {entry.places[0].dump} and {clash[0].places[0].dump} share some of "
                    "their part files, which would count twice. Forget one of them first."
                )
        for entry in other.entries.values():
            self._join(entry)
        self.forgotten_names |= other.forgotten_names
        held = {(it.contents, name_hash(path)) for it, at in self.places() for path in at.paths}
        self.forgotten = [
            it for it in self.forgotten + other.forgotten if (it.contents, it.path_hash) not in held
        ]

    def _join(self, entry: Entry) -> None:
        if own := self.entries.get(entry.id):
            paths = {uncompressed(place.path) for place in own.places}
            more = tuple(it for it in entry.places if uncompressed(it.path) not in paths)
            entry = replace(
                own, places=own.places + more, old_hashes=own.old_hashes | entry.old_hashes
            )
        self.put(entry)

    def _known(self, ids: Iterable[str]) -> list[Entry]:
        # The indexes only grow, so they may name entries that have gone.
        return [self.entries[key] for key in dict.fromkeys(ids) if key in self.entries]
