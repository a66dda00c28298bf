"""Commands that make a model: from dumps, from other models, or from new settings."""

import os
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from querysim import files, tables
from querysim.dumps.ledger import Ledger, parse_date
from querysim.errors import ModelError, SettingsError
from querysim.pipelines.change import Change, Summary, check_can_change
from querysim.pipelines.launch.runner import Progress, Runner
from querysim.presets import ConfigSource, Overrides, resolve
from querysim.store.adopt import Adopter
from querysim.store.draft import Draft, create
from querysim.store.manifest import Manifest, read_manifest
from querysim.tables import ReadOptions

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]

# Weights are counted in thousandths, so that shares and rates can be weights too.
_WEIGHT_SCALE = 1000


def build(
    inputs: Paths,
    output: PathLike,
    config: ConfigSource = "default",
    settings: Overrides | None = None,
    *,
    glossary: Paths = (),
    options: ReadOptions | None = None,
    date: datetime | str | None = None,
    overwrite: bool = False,
    beam_flags: Sequence[str] = (),
    progress: Progress | None = None,
) -> Summary:
    """Count the dumps that `inputs` name (files, folders, globs), and derive a model at `output`.

    `config` is a preset, a TOML file or a `Config`; `settings` override it by dotted name.
    `glossary` names tables of (term, definition), or "wordnet".
    """
    files.configure(beam_flags)
    options, chosen = options or ReadOptions(), resolve(config, settings)
    unscaled = chosen.context.weight_scale == 1 and "context.weight_scale" not in (settings or {})
    if "weight" in options.columns and unscaled:
        chosen = resolve(chosen, {"context.weight_scale": _WEIGHT_SCALE})
    runner = Runner(beam_flags, chosen.run, progress)
    path, day = files.absolute(output), parse_date(date)
    dumps = tables.find_dumps(absolute_paths(inputs), options)
    with create(path, overwrite) as draft:
        change = Change(path, draft, runner, chosen, None)
        change.take_in(dumps + change.glossaries(listed(glossary)), options, day)
        return change.publish()


def derive(
    model: PathLike,
    output: PathLike,
    settings: Overrides | None = None,
    *,
    config: ConfigSource | None = None,
    overwrite: bool = False,
    beam_flags: Sequence[str] = (),
    progress: Progress | None = None,
) -> Summary:
    """Weigh a model's counts anew, without the source text. Settings not named stay as they are."""
    return merge(
        [model],
        output,
        settings,
        config=config,
        overwrite=overwrite,
        beam_flags=beam_flags,
        progress=progress,
    )


def merge(
    models: Paths,
    output: PathLike,
    settings: Overrides | None = None,
    *,
    config: ConfigSource | None = None,
    overwrite: bool = False,
    beam_flags: Sequence[str] = (),
    progress: Progress | None = None,
) -> Summary:
    """One model of all the models' dumps, each once, with the first model's later settings."""
    files.configure(beam_flags)
    sources, path = absolute_paths(models), files.absolute(output)
    first = _read_alike(sources)[0]
    chosen = resolve(config or first.config, settings)
    if differing := chosen.count_differences(first.config):
        raise SettingsError(
            f"{', '.join(differing)} cannot change without the source text. Build a new model."
        )
    runner = Runner(beam_flags, chosen.run, progress)
    with create(path, overwrite) as draft:
        # Read again under the lock, in case the output is also a source.
        start, ledger = _gather(sources, draft)
        change = Change(path, draft, runner, chosen, start)
        change.ledger = ledger
        change.summary.added = [dump.name for dump in ledger.dumps if dump not in start.dumps]
        return change.publish(force=True)


def listed(paths: Paths) -> list[str]:
    return [os.fspath(it) for it in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def absolute_paths(paths: Paths) -> list[str]:
    if not (named := listed(paths)):
        raise SettingsError("no input is named.")
    return [files.absolute(path) for path in named]


def _read_alike(sources: Sequence[str]) -> list[Manifest]:
    manifests = [read_manifest(source) for source in sources]
    first = manifests[0]
    for source, manifest in zip(sources, manifests, strict=True):
        check_can_change(source, manifest)
        differing = manifest.config.count_differences(first.config)
        if manifest.reading != first.reading:
            differing.append(f"how text is read ({first.reading}; {manifest.reading})")
        if differing:
            raise ModelError(
                f"{sources[0]} and {source} cannot merge: they differ in {', '.join(differing)}."
            )
    return manifests


def _gather(sources: Sequence[str], draft: Draft) -> tuple[Manifest, Ledger]:
    """Copy the counts into the draft. Gives the first model as it lies there, and all the dumps."""
    manifests, ledger = _read_alike(sources), Ledger()
    adopters = [Adopter(source, draft) for source in sources]
    for manifest, adopter in zip(manifests, adopters, strict=True):
        ledger.absorb(
            Ledger([adopter.dump(dump) for dump in manifest.dumps], [*manifest.forgotten])
        )
    first, adopter = manifests[0], adopters[0]
    start = replace(
        first,
        dumps=tuple(adopter.dump(dump) for dump in first.dumps),
        total=first.total and adopter.folder(first.total),
        seen={stamp: hash_ for manifest in manifests for stamp, hash_ in manifest.seen.items()},
    )
    return start, ledger
