"""Commands that make a model: from dumps, from other models, or from new settings."""

from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from querysim import files
from querysim.dumps.forgetting import parse_date
from querysim.dumps.ledger import Ledger
from querysim.errors import ModelError, SettingsError
from querysim.pipelines.change import Change, Summary
from querysim.pipelines.inputs import PathLike, Paths, Request, Tables, absolute_paths, find_inputs
from querysim.pipelines.intake import take_in
from querysim.pipelines.launch.runner import Progress, Runner
from querysim.pipelines.publishing import check_can_change, publish
from querysim.pipelines.teaching import Teaching
from querysim.presets import ConfigSource, Overrides, resolve
from querysim.store.adopt import Adopter
from querysim.store.draft import Draft, create
from querysim.store.manifest import Manifest, read_manifest
from querysim.tables import ReadOptions, TableSource

# Weights are counted in thousandths, so that shares and rates can be weights too.
_WEIGHT_SCALE = 1000


def build(
    inputs: Tables,
    output: PathLike,
    config: ConfigSource = "default",
    settings: Overrides | None = None,
    *,
    catalogue: TableSource | None = None,
    log: Tables = (),
    glossary: Paths = (),
    teacher: PathLike | None = None,
    options: ReadOptions | None = None,
    date: datetime | str | None = None,
    overwrite: bool = False,
    beam_flags: Sequence[str] = (),
    progress: Progress | None = None,
) -> Summary:
    """Count `inputs`, which are files, folders, globs or data frames, into a model at `output`.

    `config` is a preset, a TOML file or a `Config`, and `settings` override it by dotted name.
    With a `catalogue` of (id, text), the inputs may be logs of (query, id), or UBI's queries and
    events. `log` names tables of queries alone, and `glossary` tables of (term, definition) or
    "wordnet". `options` say how to read the tables, and `date` is the dumps' date. `overwrite` lets
    the new model replace another. `beam_flags` choose a runner and reach stores, and `progress` is
    called with what is being done and the share of it that is. `teacher` names a pretrained
    encoder to learn from as well: a folder, or a name on the Hugging Face hub.
    """
    files.configure(beam_flags)
    options, chosen = options or ReadOptions(), resolve(config, settings)
    unscaled = chosen.context.weight_scale == 1 and "context.weight_scale" not in (settings or {})
    if "weight" in options.columns and unscaled:
        chosen = resolve(chosen, {"context.weight_scale": _WEIGHT_SCALE})
    runner = Runner(beam_flags, chosen.run, progress)
    path, day = files.absolute(output), parse_date(date)
    request = Request(inputs, log, glossary, catalogue, options)
    teaching = Teaching.choose(teacher, chosen)
    with create(path, overwrite) as draft:
        change = Change(path, draft, runner, chosen, None)
        change.teaching = teaching
        take_in(change, find_inputs(change, request), options, day)
        return publish(change)


def derive(
    model: PathLike,
    output: PathLike,
    settings: Overrides | None = None,
    *,
    config: ConfigSource | None = None,
    teacher: PathLike | None = None,
    overwrite: bool = False,
    beam_flags: Sequence[str] = (),
    progress: Progress | None = None,
) -> Summary:
    """Make new vectors at `output` from the counts of `model`, without the source text.

    Settings stay as they are, but for those in `settings` or `config`. So does the teacher,
    unless `teacher` names another, or is "none". The rest is as for `build`.
    """
    return merge(
        [model],
        output,
        settings,
        config=config,
        teacher=teacher,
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
    teacher: PathLike | None = None,
    overwrite: bool = False,
    beam_flags: Sequence[str] = (),
    progress: Progress | None = None,
) -> Summary:
    """Make one model at `output` from the dumps of all `models`, each counted once.

    The settings are the first model's, but for `settings` or `config`. The rest is as for `build`.
    """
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
        change.teaching = Teaching.choose(
            teacher, chosen, [(it, read_manifest(it)) for it in sources]
        )
        own = {place.dump_id for entry in start.dumps for place in entry.places}
        added = {it.dump_id: it.dump for _, it in ledger.places() if it.dump_id not in own}
        change.summary.added = list(added.values())
        return publish(change, force=True)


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
    copies = [
        replace(manifest, dumps=tuple(map(adopter.entry, manifest.dumps)))
        for manifest, adopter in zip(manifests, adopters, strict=True)
    ]
    for copy in copies:
        ledger.absorb(Ledger(copy))
    start = replace(
        copies[0],
        total=copies[0].total and adopters[0].folder(copies[0].total),
        seen={stamp: hash_ for manifest in manifests for stamp, hash_ in manifest.seen.items()},
    )
    return start, ledger
