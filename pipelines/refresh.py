"""Commands that change a model in place, for a scheduler to run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta

from querysim import files
from querysim.dumps import forgetting
from querysim.dumps.admission import OnChange
from querysim.errors import ModelError, QualityError, SettingsError
from querysim.evaluation import Check, quality, read_check
from querysim.model import Model
from querysim.pipelines.change import Change, Summary
from querysim.pipelines.inputs import (
    PathLike,
    Paths,
    Request,
    Tables,
    absolute_paths,
    find_inputs,
    listed,
    settled,
)
from querysim.pipelines.intake import take_in
from querysim.pipelines.launch.runner import Progress, Runner
from querysim.pipelines.publishing import check_can_change, erase_old_versions, publish
from querysim.pipelines.teaching import Teaching
from querysim.presets import Overrides, with_run_settings
from querysim.store.blobs import Stored
from querysim.store.draft import edit
from querysim.store.manifest import Manifest
from querysim.store.shards import VectorShards
from querysim.tables import ReadOptions, TableSource, source_name
from querysim.text.tokens import reading


def update(
    model: PathLike,
    inputs: Tables = (),
    settings: Overrides | None = None,
    *,
    catalogue: TableSource | None = None,
    log: Tables = (),
    glossary: Paths = (),
    options: ReadOptions | None = None,
    on_change: OnChange = "stop",
    restore: bool = False,
    date: datetime | str | None = None,
    settle: float = 2.0,
    keep_basis: bool = False,
    check: Paths = (),
    max_drop: float = 0.0,
    beam_flags: Sequence[str] = (),
    progress: Progress | None = None,
) -> Summary:
    """Add to `model` what is new among `inputs`: files, globs, data frames or landing folders.

    `on_change` says what new content under a counted path is, and `restore` takes forgotten dumps
    back. A file must lie unchanged for `settle` seconds. `keep_basis` keeps the vector space.
    `check` names rated pairs, dumps or groups of queries: the model is published only if its
    quality on them falls by at most `max_drop`. Only `run.*` settings can be given, and the rest is
    as for `build`.
    """
    if on_change not in ("stop", "add", "replace"):
        raise SettingsError(f"on_change cannot be {on_change!r}. Choose from: stop, add, replace.")
    files.configure(beam_flags)
    day, options = forgetting.parse_date(date), options or ReadOptions()
    request = Request(inputs, log, glossary, catalogue, options)
    checks = [read_check(path) for path in absolute_paths(check)] if check else []
    with _changing(model, settings, beam_flags, progress) as (change, old):
        if (now := reading(old.config.text)) != old.reading:
            raise ModelError(
                f"{change.summary.model} was counted with {old.reading}, but this installation "
                f"has {now}. Install the same versions, or build the model again."
            )
        ready = settled(change, find_inputs(change, request, landing=True), settle)
        take_in(change, ready, options, day, on_change, restore)
        publish(
            change,
            keep_basis=keep_basis,
            approve=lambda new: _check_quality(change.summary, old, new, checks, max_drop),
        )
        if change.summary.changed and (change.summary.removed or on_change == "replace"):
            erase_old_versions(change)
        return change.summary


def forget(
    model: PathLike,
    dumps: Paths = (),
    settings: Overrides | None = None,
    *,
    keep: int | None = None,
    older_than: timedelta | str | None = None,
    keep_basis: bool = False,
    beam_flags: Sequence[str] = (),
    progress: Progress | None = None,
) -> Summary:
    """Take `dumps` out of `model`, or all but the newest `keep`, or those `older_than` an age.

    A name is a path, a folder, the ending of either, or the start of an id. The rest is as for
    `update`.
    """
    names = [source_name(name) for name in listed(dumps)]
    if [bool(names), keep is not None, older_than is not None].count(True) != 1:
        raise SettingsError("say what to forget in one way: dump names, --keep or --older-than.")
    if keep is not None and keep < 1:
        raise SettingsError("--keep must be at least 1: a model needs a dump.")
    age = None if older_than is None else forgetting.parse_age(older_than)
    files.configure(beam_flags)
    with _changing(model, settings, beam_flags, progress) as (change, _):
        ledger = change.ledger
        if keep:
            ledger.drop(forgetting.beyond(ledger, keep))
        elif age is not None:
            ledger.drop(forgetting.older_than(ledger, age))
        else:
            found = forgetting.named(ledger, names)
            change.summary.notes += [f"{it} was forgotten before." for it in found if not found[it]]
            ledger.drop(held for places in found.values() for held in places)
        publish(change, keep_basis=keep_basis)
        # Also when nothing went, so that a run which was stopped after publishing is finished.
        erase_old_versions(change)
        return change.summary


@contextmanager
def _changing(
    model: PathLike, settings: Overrides | None, flags: Sequence[str], progress: Progress | None
) -> Iterator[tuple[Change, Manifest]]:
    path = files.absolute(model)
    with edit(path) as (draft, old):
        check_can_change(path, old)
        config = with_run_settings(old.config, settings)
        change = Change(path, draft, Runner(flags, config.run, progress), config, old)
        change.teaching = Teaching.choose(None, config, [(path, old)])
        yield change, old


def _check_quality(
    summary: Summary, old: Manifest, new: Manifest, checks: Sequence[Check], max_drop: float
) -> None:
    def measure(manifest: Manifest) -> float:
        model = Model(
            summary.model, manifest, VectorShards(Stored(summary.model, manifest.vectors))
        )
        return quality(model, checks)

    if checks:
        before, after = measure(old), measure(new)
        summary.quality = {"before": before, "after": after}
        if before - after > max_drop:
            raise QualityError(
                f"quality would fall from {before:.4f} to {after:.4f}, more than --max-drop "
                f"{max_drop:g}. The model is unchanged."
            )
