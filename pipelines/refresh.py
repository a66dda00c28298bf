"""Commands that change a model in place, for a scheduler to run."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from querysim import files, tables
from querysim.dumps import arrivals
from querysim.dumps.ledger import OnChange, parse_age, parse_date
from querysim.errors import BusyError, ModelError, QualityError, SettingsError
from querysim.evaluation import Rated, evaluate, mean, read_rated
from querysim.model import Model
from querysim.pipelines.change import Change, Summary, check_can_change
from querysim.pipelines.launch.runner import Progress, Runner
from querysim.pipelines.models import PathLike, Paths, absolute_paths, listed
from querysim.presets import Overrides, with_run_settings
from querysim.store.blobs import Stored
from querysim.store.draft import edit
from querysim.store.manifest import Manifest
from querysim.store.shards import VectorShards
from querysim.tables import ReadOptions
from querysim.text.tokens import reading


def update(
    model: PathLike,
    inputs: Paths = (),
    settings: Overrides | None = None,
    *,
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
    """Count what is new among `inputs`: files, globs, or landing folders with a dump per entry.

    `on_change` says what new content under a counted path is. `restore` takes forgotten dumps back.
    With `check`, the model is published only if its mean Spearman correlation on those rated pairs
    falls by at most `max_drop`.
    """
    if on_change not in ("stop", "add", "replace"):
        raise SettingsError(f"on_change cannot be {on_change!r}. Choose from: stop, add, replace.")
    files.configure(beam_flags)
    named = absolute_paths(inputs) if inputs or not glossary else []
    day, options = parse_date(date), options or ReadOptions()
    rated = [read_rated(path) for path in absolute_paths(check)] if check else []
    with _changing(model, settings, beam_flags, progress) as (change, old):
        if (now := reading(old.config.text)) != old.reading:
            raise ModelError(
                f"{change.summary.model} was counted with {old.reading}, but this installation "
                f"has {now}. Install the same versions, or build the model again."
            )
        if old.weight_column:
            columns = {"weight": old.weight_column, **options.columns}
            options = dataclasses.replace(options, columns=columns)
        ready, unfinished = arrivals.entries(named)
        dumps = tables.find_dumps(ready, options) if ready else []
        arrivals.wait_to_settle(change.unseen(dumps), settle)
        moving = arrivals.restless(change.unseen(dumps))
        if asked := [dump.name for dump in moving if dump.name in named]:
            raise BusyError(f"{asked[0]} is still being written. Try again when it is done.")
        change.summary.waiting = unfinished + [dump.name for dump in moving]
        dumps = [dump for dump in dumps if dump not in moving] + change.glossaries(listed(glossary))
        change.take_in(dumps, options, day, on_change, restore)
        return change.publish(
            keep_basis=keep_basis,
            approve=lambda new: _check_quality(change.summary, old, new, rated, max_drop),
        )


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
    """Take out the named dumps, all but the newest `keep`, or those older than an age."""
    names = [str(name) for name in (dumps if isinstance(dumps, list | tuple) else [dumps])]
    if [bool(names), keep is not None, older_than is not None].count(True) != 1:
        raise SettingsError("say what to forget in one way: dump names, --keep or --older-than.")
    if keep is not None and keep < 1:
        raise SettingsError("--keep must be at least 1: a model needs a dump.")
    since = None if older_than is None else datetime.now(UTC) - parse_age(older_than)
    files.configure(beam_flags)
    with _changing(model, settings, beam_flags, progress) as (change, _):
        ledger = change.ledger
        unwanted = [dump for name in names for dump in ledger.find(name)]
        unwanted += ledger.oldest_first()[:-keep] if keep else []
        unwanted += [dump for dump in ledger.oldest_first() if since and dump.date < since]
        ledger.drop(unwanted)
        return change.publish(keep_basis=keep_basis)


@contextmanager
def _changing(
    model: PathLike, settings: Overrides | None, flags: Sequence[str], progress: Progress | None
) -> Iterator[tuple[Change, Manifest]]:
    path = files.absolute(model)
    with edit(path) as (draft, old):
        check_can_change(path, old)
        config = with_run_settings(old.config, settings)
        yield Change(path, draft, Runner(flags, config.run, progress), config, old), old


def _check_quality(
    summary: Summary, old: Manifest, new: Manifest, rated: Sequence[Rated], max_drop: float
) -> None:
    def quality(manifest: Manifest) -> float:
        model = Model(
            summary.model, manifest, VectorShards(Stored(summary.model, manifest.vectors))
        )
        return mean([evaluate(model, pairs) for pairs in rated]).spearman

    if rated:
        before, after = quality(old), quality(new)
        summary.quality = {"before": before, "after": after}
        if before - after > max_drop:
            raise QualityError(
                f"Spearman would fall from {before:.4f} to {after:.4f}, more than --max-drop "
                f"{max_drop:g}. The model is unchanged."
            )
