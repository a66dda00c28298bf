"""The join job: click logs and a catalogue, to rows of (query, snippet) and their counts.

    UBI events + UBI queries -> clicks;  clicks + catalogue -> rows, and the unclicked products

The model keeps each of these tables as sorted runs. Whenever one comes or goes, all are joined
again, and those whose result has changed are counted again. So the counts always equal a rebuild's,
and the source files are not needed for it.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from querysim.errors import InputError, ModelError
from querysim.pipelines.change import Change
from querysim.pipelines.counting import block_bytes, count_plans
from querysim.store.manifest import Entry, Folder, Kept, digest
from querysim.store.overlaps import counted
from querysim.store.runs import KeyRange, Run
from querysim.tables import BadRow, Split
from querysim.transforms import join
from querysim.transforms.join import Joined, JoinedSplit, Meeting, Sorted
from querysim.transforms.work import Spread

# A join that finds fewer of its ids than this has the wrong column or the wrong catalogue.
_LEAST_MATCHED = 0.05
# A smaller file is judged only together with the others.
_ROWS_TO_JUDGE = 100


@dataclass
class _Outcome:
    """The sum of one entry's `Joined` reports."""

    matched: int = 0
    unmatched: int = 0
    check: int = 0
    runs: list[Run] = field(default_factory=list)


def keep_rows(
    change: Change, wanted: Sequence[tuple[Entry, Sequence[Split]]]
) -> list[tuple[Kept, list[BadRow]]]:
    """Sort the splits of each `wanted` entry into runs in the model. Also gives its bad rows."""
    draft = change.draft
    folders = [draft.new("counts") for _ in wanted]
    splits = [
        (folder, entry.kind, split)
        for folder, (entry, own) in zip(folders, wanted, strict=True)
        for split in own
    ]
    tasks = [(number, *task) for number, task in enumerate(splits)]
    reports: dict[str, list[Sorted]] = defaultdict(list)
    if tasks:
        for report in change.runner.run(
            lambda root: root | Spread(tasks) | join.SortIntoRuns(draft.folder, change.config.text),
            Sorted,
            change.scratch(),
            doing="Sorting",
            steps=len(tasks),
        ):
            reports[report.folder].append(report)
    kept = []
    for folder in folders:
        runs = [run for report in reports[folder] for run in report.runs]
        bad_rows = [row for report in reports[folder] for row in report.bad_rows]
        stats = sum((Counter(it.stats) for it in reports[folder]), Counter(bad_rows=len(bad_rows)))
        stored = draft.keep(Folder(folder, tuple(blob for blob, _ in runs))) if runs else None
        kept.append((Kept(stored, tuple(size for _, size in runs), dict(+stats)), bad_rows))
    return kept


def join_and_count(change: Change) -> None:
    """Bring the counts of the click logs and the catalogue in `change` up to date."""
    entries = [it for it in counted(change.ledger.entries.values()) if it.kept]
    before = [it for it in counted(change.old.dumps if change.old else ()) if it.kept]
    if not entries or entries == before:
        return
    runs = {at: _runs(change, entry) for at, entry in enumerate(entries)}

    def of_kind(kind: str) -> dict[int, list[Run]]:
        return {at: own for at, own in runs.items() if entries[at].kind == kind}

    catalogue = _only_catalogue(change, entries)
    queries = [run for own in of_kind("ubi-queries").values() for run in own]
    events = _join(change, join.JoinQueries, queries, of_kind("ubi-events"))
    clicks = of_kind("clicks") | {at: it.runs for at, it in events.items()}
    found = _join(change, join.JoinProducts, runs[catalogue], clicks, write=False)
    _check_matches(change, entries, events, found)

    states = {
        at: digest([(it.matched, it.check) for it in (found[at], events.get(at, _Outcome()))])
        for at in clicks
    }
    stale = {at: clicks[at] for at in clicks if states[at] != _kept(entries[at]).joined}
    rows = _join(change, join.JoinProducts, runs[catalogue], stale)
    everything = {0: [run for own in clicks.values() for run in own]}
    rest = _join(change, join.ListUnclicked, runs[catalogue], everything)[0]
    states[catalogue] = digest([rest.matched, rest.check])
    if states[catalogue] != _kept(entries[catalogue]).joined:
        rows[catalogue] = rest

    stats = {at: Counter(unmatched_ids=it.unmatched) for at, it in found.items()}
    for at, it in events.items():
        stats[at]["events_without_query"] = it.unmatched
    stats[catalogue] = Counter(products_unclicked=rest.matched)
    _count(change, [(entries[at], it.runs, states[at], stats[at]) for at, it in rows.items()])


def _kept(entry: Entry) -> Kept:
    assert entry.kept
    return entry.kept


def _runs(change: Change, entry: Entry) -> list[Run]:
    if not (folder := _kept(entry).folder):
        return []
    names = (f"{folder.path}/{blob.file}" for blob in folder.blobs)
    return [Run(change.draft.folder, *it) for it in zip(names, _kept(entry).sizes, strict=True)]


def _only_catalogue(change: Change, entries: Sequence[Entry]) -> int:
    found = [at for at, entry in enumerate(entries) if entry.kind == "catalogue"]
    if not found:
        raise ModelError(
            "the catalogue cannot be forgotten while click logs are joined to it. Forget those "
            "with it, or give `update` another --catalogue."
        )
    if len(found) > 1:
        first, second = (entries[at].places[0].path for at in found[:2])
        raise ModelError(
            f"the models have different catalogues, {first} and {second}, and cannot merge. "
            "Give both the same one with `update --catalogue`."
        )
    return found[0]


def _join(
    change: Change,
    step: type[join.JoinQueries | join.JoinProducts | join.ListUnclicked],
    lookup: Sequence[Run],
    others: Mapping[int, Sequence[Run]],
    write: bool = True,
) -> dict[int, _Outcome]:
    """Run one `step` of the join between `lookup` and the runs of each of the `others`."""
    size = sum(run.size for run in lookup)
    ranges = max(1, math.ceil(size / join.RUN_BYTES))
    owned = [(owner, run) for owner, runs in others.items() for run in runs]
    # A task reads at least as much of the other side as of the lookup, so the work stays linear.
    groups = [owned] if step is join.ListUnclicked else list(_groups(owned, size))
    pairs = [(KeyRange(n, ranges), group) for n in range(ranges) for group in groups]
    meetings = [Meeting(number, *pair) for number, pair in enumerate(pairs)]
    outcomes = {owner: _Outcome() for owner in others}
    if not meetings:
        return outcomes
    transform = step(lookup, change.draft.folder, change.draft.new("scratch") if write else "")
    for report in change.runner.run(
        lambda root: root | Spread(meetings) | transform,
        Joined,
        change.scratch(),
        doing="Joining",
        steps=len(meetings),
    ):
        outcome = outcomes[report.owner]
        outcome.matched += report.matched
        outcome.unmatched += report.unmatched
        outcome.check = (outcome.check + report.check) % 2**64
        outcome.runs += report.runs
    return outcomes


def _groups(owned: Sequence[tuple[int, Run]], least: int) -> Iterator[list[tuple[int, Run]]]:
    group: list[tuple[int, Run]] = []
    size = 0
    for owner, run in owned:
        group.append((owner, run))
        if (size := size + run.size) >= least:
            yield group
            group, size = [], 0
    if group:
        yield group


def _check_matches(
    change: Change,
    entries: Sequence[Entry],
    events: Mapping[int, _Outcome],
    found: Mapping[int, _Outcome],
) -> None:
    """Refuse new logs, or a new catalogue, if hardly any id finds its match."""
    new = {at for at, entry in enumerate(entries) if not _kept(entry).joined}
    catalogue = _only_catalogue(change, entries)
    name = entries[catalogue].places[0].path
    faults = {
        "events have their query_id among the UBI queries. Give those of the same days": events,
        f"clicks have their id in {name}. Name the id columns with --id-column and "
        "--catalogue-id-column, or read an ordinary dump with --id-column none": found,
    }
    for fault, outcomes in faults.items():
        arrived = [at for at in outcomes if at in new]
        large = [at for at in arrived if _rows(outcomes, [at]) >= _ROWS_TO_JUDGE]
        for group in [*([at] for at in large), arrived, [*outcomes] * (catalogue in new)]:
            matched, rows = sum(outcomes[at].matched for at in group), _rows(outcomes, group)
            if matched < _LEAST_MATCHED * rows:
                [holder, *_] = change.ledger.holders(entries[group[0]].contents)
                where = holder.places[0].path + " and others" * (len(group) > 1)
                raise InputError(f"{where}: only {matched:,} of {rows:,} {fault}.")
    if not events and any(entry.kind == "ubi-queries" for entry in entries):
        change.summary.notes.append("UBI queries teach nothing until their events are added.")


def _rows(outcomes: Mapping[int, _Outcome], owners: Collection[int]) -> int:
    return sum(outcomes[at].matched + outcomes[at].unmatched for at in owners)


def _count(change: Change, joined: Sequence[tuple[Entry, list[Run], str, Counter[str]]]) -> None:
    """Count each entry's joined rows, in place of what it had. Its new state and counts follow."""
    config, ledger = change.config, change.ledger
    plans = [list(_splits(entry, runs, block_bytes(config))) for entry, runs, _, _ in joined]
    earlier = sum(entry.size for entry in ledger.entries.values())
    results = count_plans(plans, earlier, config, change.draft, change.runner)
    revised = []
    for (entry, _, state, of_join), result in zip(joined, results, strict=True):
        stats = dict(Counter(_kept(entry).stats) + of_join + Counter(result.stats))
        kept = replace(_kept(entry), joined=state)
        revised.append(
            (entry, {"size": result.size, "parts": result.parts, "stats": stats, "kept": kept})
        )
        # Bad rows are told once, when their file is read.
        change.summary.count({name: n for name, n in stats.items() if name != "bad_rows"})
    ledger.revise(revised)


def _splits(entry: Entry, runs: Sequence[Run], size: int) -> Iterator[Split]:
    for group in _groups([(0, run) for run in sorted(runs)], size - join.RUN_BYTES):
        yield JoinedSplit(entry.id, [run for _, run in group])
