"""From a preset or a file, and single overrides, to a checked `Config`."""

import difflib
import os
import tomllib
from collections.abc import Callable, Iterable, Mapping
from importlib import resources
from typing import Any, get_args

import msgspec
from msgspec import structs

from querysim import files
from querysim.errors import SettingsError
from querysim.settings import Config, RunSettings, SketchSettings
from querysim.sketches.composition import COMPOSITIONS
from querysim.sketches.kinds import SKETCHES
from querysim.sketches.measures import MEASURES
from querysim.sketches.weighting import WEIGHTINGS
from querysim.text import languages
from querysim.text.words import normalise

ConfigSource = Config | str | os.PathLike[str]
Overrides = Mapping[str, Any]

_TYPES = {
    f"{section.name}.{field.name}": field.type
    for section in structs.fields(Config)
    for field in structs.fields(section.type)
}
_CHOICES: dict[str, Callable[[], Iterable[str]]] = {
    "text.language": languages.names,
    "sketch.kind": SKETCHES.keys,
    "vectors.weighting": WEIGHTINGS.keys,
    "query.composition": COMPOSITIONS.keys,
    "query.measure": MEASURES.keys,
}
_WORD_LISTS = ("text.stop_words", "context.vocabulary", "vectors.protected_words")
_BUILT_IN = "built-in"


def preset_names() -> list[str]:
    """The names of the files in `configs/`."""
    entries = resources.files("querysim.configs").iterdir()
    return sorted(entry.name[:-5] for entry in entries if entry.name.endswith(".toml"))


def resolve(config: ConfigSource = "default", settings: Overrides | None = None) -> Config:
    """Apply `settings` ({"sketch.width": 4096}) to a preset, a TOML file or another `Config`.

    Word lists are read here, so the result needs no file.
    """
    values = config.flat() if isinstance(config, Config) else _read(os.fspath(config))
    overrides = {key: _parse(key, value) for key, value in (settings or {}).items()}
    values = _apply(values, overrides)
    for key in _WORD_LISTS:
        values[key] = _word_list(key, values[key], values["text.language"], values["text.rule"])
    sections: dict[str, dict[str, Any]] = {}
    for key, value in values.items():
        section, name = key.split(".")
        sections.setdefault(section, {})[name] = value
    result = msgspec.convert(sections, Config)
    for problem in _conflicts(result):
        raise SettingsError(problem)
    return result


def with_run_settings(config: Config, settings: Overrides | None) -> Config:
    """For a job on an existing model, where only `run.*` may change."""
    if fixed := [key for key in settings or {} if not key.startswith("run.")]:
        raise SettingsError(f"only run.* settings apply here. Change {fixed[0]} with `derive`.")
    changes = {key.removeprefix("run."): _parse(key, it) for key, it in (settings or {}).items()}
    run = structs.replace(config.run, **changes)
    for problem in _run_conflicts(run):
        raise SettingsError(problem)
    return structs.replace(config, run=run)


def _read(source: str) -> dict[str, Any]:
    if source in preset_names():
        text = resources.files("querysim.configs").joinpath(f"{source}.toml").read_bytes()
        return _apply(Config().flat(), _from_toml(text, source))
    if not files.exists(source):
        raise SettingsError(
            f"{source} is neither a file nor a preset.{_hint(source, preset_names())}"
        )
    given = _from_toml(files.read(source), source)
    for key in _WORD_LISTS:
        if isinstance(name := given.get(key), str) and name not in (_BUILT_IN, "none"):
            beside = files.join(files.absolute(source).rpartition("/")[0], name)
            given[key] = beside if files.exists(beside) else name
    base = given.pop("preset", "default")
    if base not in preset_names():
        raise SettingsError(f"{source}: no preset is called {base}.{_hint(base, preset_names())}")
    return _apply(_read(base), given)


def _from_toml(data: bytes, source: str) -> dict[str, Any]:
    try:
        given = {}
        for section, table in tomllib.loads(data.decode("utf-8-sig")).items():
            if isinstance(table, dict):
                for name, value in table.items():
                    given[f"{section}.{name}"] = _parse(f"{section}.{name}", value)
            else:
                given[section] = str(table) if section == "preset" else _parse(section, table)
    except (ValueError, RecursionError, SettingsError) as error:
        raise SettingsError(f"{source}: {error}") from None
    return given


def _apply(values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`changes` win. A new kind of sketch sheds the old kind's settings that it has no use for."""
    merged = values | changes
    uses = ("kind", "seed", *SKETCHES[merged["sketch.kind"]].uses)
    for name, plain in structs.asdict(SketchSettings()).items():
        if name not in uses:
            if changes.get(f"sketch.{name}", plain) != plain:
                kinds = [kind for kind, sketch in SKETCHES.items() if name in sketch.uses]
                raise SettingsError(
                    f"sketch.{name} means nothing to sketch.kind={merged['sketch.kind']}. "
                    f"It is a setting of: {', '.join(kinds)}."
                )
            merged[f"sketch.{name}"] = plain
    return merged


def _parse(key: str, value: Any) -> Any:
    if key not in _TYPES:
        raise SettingsError(f"there is no setting {key}.{_hint(key, _TYPES)}")
    if key in _WORD_LISTS and isinstance(value, str | os.PathLike):
        return os.fspath(value)
    literals = [option for option in get_args(_TYPES[key]) if isinstance(option, str)]
    choices = list(_CHOICES[key]()) if key in _CHOICES else literals
    value = value.strip().lower() if isinstance(value, str) else value
    if choices and value not in choices:
        raise SettingsError(f"{key} cannot be {value!r}.{_hint(str(value), choices)}")
    try:
        return msgspec.convert(value, _TYPES[key], strict=False)
    except msgspec.ValidationError as error:
        expected = "Choose true or false" if _TYPES[key] is bool else str(error).replace("`", "")
        raise SettingsError(f"{key} cannot be {value!r}. {expected}.") from None


def _hint(given: str, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(given, list(choices), n=1)
    return (f" Did you mean {close[0]}?" if close else "") + f" Choose from: {', '.join(choices)}."


def _word_list(key: str, value: str | tuple[str, ...], language: str, rule: str) -> tuple[str, ...]:
    if value == "none":
        return ()
    if value == _BUILT_IN and key == "text.stop_words":
        value = languages.stop_words(language, rule)
    elif isinstance(value, str):
        try:
            lines = files.read(value).decode("utf-8-sig").splitlines()
        except (OSError, UnicodeError) as error:
            raise SettingsError(f"{key}: cannot read {value} as a UTF-8 list ({error}).") from None
        path, value = value, tuple(line for line in lines if line.strip() and line[:2] != "# ")
        if not value and key == "context.vocabulary":
            raise SettingsError(f"{key}: {path} holds no word.")
    return tuple(sorted({word for entry in value for word in normalise(entry).split()}))


def _conflicts(config: Config) -> Iterable[str]:
    sketch, vectors, query, text = config.sketch, config.vectors, config.query, config.text
    signed = sketch.make().signed
    if signed and WEIGHTINGS[vectors.weighting].needs_positive:
        yield (
            f"vectors.weighting={vectors.weighting} needs probabilities, but the counts of "
            f"sketch.kind={sketch.kind} are signed and cancel out. Set vectors.weighting=frequency."
        )
    for key, name, table in (
        ("query.measure", query.measure, MEASURES),
        ("query.composition", query.composition, COMPOSITIONS),
    ):
        if table[name].needs_non_negative and (signed or vectors.dimensions):
            cause = f"sketch.kind={sketch.kind}" if signed else "SVD (vectors.dimensions above 0)"
            yield f"{key}={name} needs vectors without negative values, which {cause} cannot give."
    if signed and query.composition == "multiplication":
        yield (
            f"query.composition=multiplication means nothing for sketch.kind={sketch.kind}: the "
            "product of two signed projections is no projection of a product. Use addition."
        )
    if query.measure == "cauchy" and (sketch.kind != "rmi" or vectors.dimensions):
        yield (
            "query.measure=cauchy estimates Manhattan distance from Cauchy projections, so it "
            "needs sketch.kind=rmi and vectors.dimensions=0. Otherwise use query.measure=manhattan."
        )
    if vectors.weighting == "cauchy-frequency" and sketch.kind != "rmi":
        yield "vectors.weighting=cauchy-frequency is for sketch.kind=rmi. Otherwise use frequency."
    if vectors.truncate and (sketch.kind == "exact" or sketch.depth > 1):
        yield "vectors.truncate cuts one row of dimensions, so not an exact or a deep sketch."
    averages = query.composition in ("centroid", "geometric-mean")
    frequencies = vectors.weighting == "frequency" and not signed and not vectors.dimensions
    if query.chi_squared and not (averages and frequencies):
        yield (
            "query.chi_squared tests a query's mean frequencies, so it needs an unsigned sketch, "
            "vectors.weighting=frequency, vectors.dimensions=0, and the centroid or geometric-mean "
            "composition. Otherwise set query.chi_squared=false."
        )
    if vectors.truncate > sketch.width:
        yield f"vectors.truncate ({vectors.truncate}) cannot exceed sketch.width ({sketch.width})."
    if sketch.distribution == "achlioptas" and (sketch.nonzeros > 1 or sketch.width > 4096):
        yield (
            "sketch.distribution=achlioptas fills a third of every index vector, so it takes "
            "sketch.nonzeros=1 and a sketch.width of at most 4096."
        )
    if sketch.nonzeros > sketch.width:
        yield f"sketch.nonzeros ({sketch.nonzeros}) cannot exceed sketch.width ({sketch.width})."
    if sketch.width * sketch.depth > 2**22:
        yield "sketch.width times sketch.depth cannot exceed 4194304. Use sketch.kind=exact."
    if text.stemmer in ("porter", "lancaster") and text.language != "english":
        yield f"text.stemmer={text.stemmer} stems English only. Set text.stemmer=snowball."
    if text.stemmer == "snowball-3.0" and text.language in languages.AFTER_SNOWBALL_3_0:
        yield f"text.stemmer=snowball-3.0 has no {text.language}. Set text.stemmer=snowball."
    if text.language_filter and not languages.is_detectable(text.language):
        yield f"text.language_filter cannot recognise text.language={text.language}."
    yield from _run_conflicts(config.run)


def _run_conflicts(run: RunSettings) -> Iterable[str]:
    if run.shards & (run.shards - 1):
        yield f"run.shards must be a power of two, not {run.shards}."
