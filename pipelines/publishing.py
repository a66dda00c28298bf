"""The end of every change: add up the counts, derive the vectors, and commit the manifest."""

import time
from collections.abc import Callable, Collection

from msgspec.structs import replace

from querysim import files
from querysim.dumps.diagnosis import little_text, why_no_targets, why_no_words
from querysim.errors import InputError, ModelError
from querysim.pipelines.change import Change, Summary
from querysim.pipelines.counting import shards_for
from querysim.pipelines.deriving import derive_vectors, sum_totals
from querysim.pipelines.joining import join_and_count
from querysim.score.stored import space_of
from querysim.settings import RunSettings
from querysim.store.manifest import Entry, Folder, Manifest, digest
from querysim.store.overlaps import counted, snippets_kept, total_stats
from querysim.text.tokens import reading


def publish(
    change: Change,
    *,
    force: bool = False,
    keep_basis: bool = False,
    approve: Callable[[Manifest], None] = lambda _: None,
) -> Summary:
    """Commit `change`, with new vectors if its counts have changed or if `force` is set.

    `keep_basis` projects onto the old SVD basis. `approve` sees the new model first, and may raise.
    """
    old, summary = change.old, change.summary
    join_and_count(change)
    before, after = _parts(old.dumps if old else ()), _parts(change.ledger.entries.values())
    if old and before == after and not force:
        manifest = old
    else:
        added = [part for path, part in after.items() if path not in before]
        removed = [part for path, part in before.items() if path not in after]
        manifest = _derive(change, added, removed, keep_basis)
        approve(manifest)
        summary.changed = True
    manifest = replace(change.ledger.into(manifest), seen=change.seen)
    if manifest != old:
        change.draft.commit(manifest)
    _tell_removed(change)
    summary.words, summary.snippets = manifest.words, snippets_kept(manifest)
    summary.teacher = manifest.teacher.name if manifest.teacher else None
    if not (old or manifest.teacher):
        summary.notes += little_text(total_stats(manifest.dumps), change.config)
    summary.space, summary.seconds = manifest.space, time.monotonic() - change.started
    return summary


def erase_old_versions(change: Change) -> None:
    """After `change` is published, delete the copies that a versioned store keeps of what went."""
    change.draft.sweep()
    change.summary.notes += filter(None, [files.erase_versions(change.draft.folder)])


def check_can_change(path: str, manifest: Manifest) -> None:
    """Refuse the model at `path` if its `manifest` is that of a serving copy."""
    if manifest.total is None:
        raise ModelError(f"{path} is a serving copy, without counts. Use the model it came from.")


def _parts(entries: Collection[Entry]) -> dict[str, Folder]:
    return {part.path: part for entry in counted(entries) for part in entry.parts}


def _derive(
    change: Change, added: list[Folder], removed: list[Folder], keep_basis: bool
) -> Manifest:
    old, config, draft, runner = change.old, change.config, change.draft, change.runner
    dumps = list(counted(change.ledger.entries.values()))
    stats = total_stats(change.ledger.entries.values())
    teaching = change.teaching
    if not (stats["targets_found"] or (teaching and stats["queries_as_snippets"])):
        raise InputError(f"nothing to learn from: {why_no_targets(dumps, stats, config)}")
    shards = shards_for(sum(dump.size for dump in dumps), config)
    start = [old.total] if old and old.total else []
    total = sum_totals(start + added, removed, shards, draft, runner)
    kept = old.vectors if old and keep_basis and config.vectors.dimensions else None
    snippets = stats["snippets_kept"] - stats["snippets_repeated"] + stats["queries_as_snippets"]
    space = space_of(config, snippets, teaching.teacher if teaching else None)
    vectors, words = derive_vectors(total, space, kept, draft, runner, teaching)
    origin: list[object] = [stored := replace(config, run=RunSettings()), vectors.others]
    if teaching:
        change.summary.count({"texts_encoded": teaching.encoded})
        origin.append(teaching.teacher.checksum)
    elif not words:
        raise InputError(f"nothing to learn from: {why_no_words(stats, config)}")
    return Manifest(
        space=old.space if old and keep_basis else digest(origin)[:16],
        words=words,
        snippets=snippets,
        reading=old.reading if old else reading(config.text),
        config=stored,
        weight_column=old.weight_column if old else None,
        total=total,
        vectors=vectors,
        teacher=teaching.teacher if teaching else None,
    )


def _tell_removed(change: Change) -> None:
    """Name the dumps that went, or the files where a dump lost only some, and what is shared."""
    ledger, summary = change.ledger, change.summary
    staying = {(place.dump, place.dump_id) for _, place in ledger.places()}
    names = (it.path if (it.dump, it.dump_id) in staying else it.dump for _, it in ledger.dropped)
    summary.removed = list(dict.fromkeys(names))
    shared = [
        f"{place.path} is still counted, because {holders[0].places[0].path} has the same content"
        for entry, place in ledger.dropped
        if (holders := ledger.holders(entry.contents)) and holders[0].places[0].path != place.path
    ]
    if shared:
        more = f", as are {len(shared) - 1:,} more files" * (len(shared) > 1)
        summary.notes.append(f"{shared[0]}{more}. To take it out, forget that too.")
