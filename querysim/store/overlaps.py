"""Which counts make up a model's total, when its entries share files."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from querysim.store.manifest import Entry, Manifest


def counted(entries: Collection[Entry]) -> Iterator[Entry]:
    """Those of `entries`, or of their pieces, that add up to the total with each file in it once.

    An entry whose files are all in a larger one is left out, until that one is forgotten.
    """
    holders: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        for content in set(entry.contents):
            holders[content].append(entry)
    covered: set[str] = set()
    for entry in entries:
        if any(
            is_within(entry, it) for it in min(map(holders.__getitem__, entry.contents), key=len)
        ):
            continue
        if covered.isdisjoint(entry.contents) or not entry.pieces:
            yield entry
        else:
            yield from (piece for piece in entry.pieces if covered.isdisjoint(piece.contents))
        covered.update(entry.contents)


def total_stats(entries: Collection[Entry]) -> Counter[str]:
    """The statistics of all that is counted of `entries`."""
    return sum((Counter(entry.stats) for entry in counted(entries)), Counter[str]())


def snippets_kept(manifest: Manifest) -> int:
    """The rows that the model learnt from. Only a serving copy leaves the repeated ones out."""
    return total_stats(manifest.dumps)["snippets_kept"] if manifest.dumps else manifest.snippets


def is_within(entry: Entry, other: Entry) -> bool:
    """Whether `other` has all the files of `entry`, and more."""
    fewer = len(entry.contents) < len(other.contents)
    return fewer and Counter(entry.contents) <= Counter(other.contents)


def cut_up(entry: Entry, others: Collection[Entry]) -> list[tuple[str, ...]]:
    """The contents of `entry` in groups, each wholly inside or outside every one of `others`."""
    groups: dict[tuple[bool, ...], list[str]] = defaultdict(list)
    held = [set(other.contents) for other in others]
    for content in entry.contents:
        groups[tuple(content in it for it in held)].append(content)
    return [tuple(group) for group in groups.values()] if others else []
