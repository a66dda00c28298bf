"""From a sweep file to the list of models that it asks for, every one checked before any work."""

import itertools
import math
import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from querysim import files
from querysim.errors import SettingsError
from querysim.evaluation.agreement import RESAMPLES
from querysim.evaluation.baselines import BASELINES
from querysim.presets import Overrides, resolve
from querysim.settings import Config

MOST_RUNS = 10_000
_SHIPPED = resources.files("querysim.configs") / "sweeps"
_NAMES_A_FILE = ("config", "text.stop_words", "context.vocabulary")

# Settings by dotted name, and `config` for the preset. A list is an axis; any other value is fixed.
Grid = dict[str, Any]


class _Experiment(Struct, forbid_unknown_fields=True):
    name: str
    claim: str = ""
    grid: Grid = {}
    cases: list[Grid] = []
    baselines: list[str] = []
    seeds: Annotated[int, Meta(ge=1, le=1000)] | None = None
    along: str | None = None


class _File(Struct, forbid_unknown_fields=True):
    title: str = "Sweep"
    inputs: list[str] = []
    rated: dict[str, list[str]] = {}
    resamples: Annotated[int, Meta(ge=100, le=100_000)] = RESAMPLES
    seeds: Annotated[int, Meta(ge=1, le=1000)] = 1
    grid: Grid = {}
    experiment: list[_Experiment] = []


@dataclass(frozen=True)
class Run:
    """A model to build, or a baseline that reads text as `config` says."""

    config: Config
    baseline: str | None = None


@dataclass(frozen=True)
class Row:
    """One point of a grid, with a run for each seed."""

    label: str
    runs: tuple[Run, ...]
    series: str  # The label without the setting on the plot's axis.
    position: float | None  # That setting's value.


@dataclass(frozen=True)
class Experiment:
    name: str
    claim: str
    along: str | None
    fixed: Grid
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class Plan:
    title: str
    inputs: tuple[str, ...]
    rated: dict[str, tuple[str, ...]]  # Files under one name are reported as their mean.
    resamples: int
    experiments: tuple[Experiment, ...]

    @property
    def runs(self) -> dict[Run, str]:
        """Each run once, however many experiments share it, and the first place that asks."""
        places: dict[Run, str] = {}
        for experiment in self.experiments:
            for row in experiment.rows:
                for run in row.runs:
                    places.setdefault(run, f"{experiment.name!r}, {row.label}")
        return places


def shipped_sweeps() -> list[str]:
    return sorted(entry.name.removesuffix(".toml") for entry in _SHIPPED.iterdir())


def read_plan(
    source: str | os.PathLike[str],
    inputs: Sequence[str | os.PathLike[str]] = (),
    rated: Mapping[str, Sequence[str | os.PathLike[str]]] | None = None,
    settings: Overrides | None = None,
) -> Plan:
    """Read a shipped sweep or a file. `inputs` and `rated` replace the file's own.

    `settings` replace those of the file's top grid; an experiment's own still win.
    """
    source = os.fspath(source)
    file, folder = _parse(source)
    top = _flatten(file.grid) | dict(settings or {})
    experiments = []
    for spec in file.experiment or [_Experiment(file.title)]:
        try:
            experiments.append(_experiment(spec, top, spec.seeds or file.seeds, folder))
        except SettingsError as error:
            raise SettingsError(f"{source}, in {spec.name!r}: {error}") from None
    names = [experiment.name for experiment in experiments]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise SettingsError(f"{source} has two experiments called {repeated[0]!r}. Rename one.")

    inputs = inputs or [_beside(folder, path) for path in file.inputs]
    rated = rated or {
        name: [_beside(folder, path) for path in paths] for name, paths in file.rated.items()
    }
    if not inputs:
        raise SettingsError(f"{source} names no dump to count. Give one with --input.")
    if not rated or not all(rated.values()):
        raise SettingsError(f"{source} names no rated pairs. Give some with --rated.")
    return Plan(
        file.title,
        tuple(os.fspath(path) for path in inputs),
        {name: tuple(os.fspath(path) for path in paths) for name, paths in rated.items()},
        file.resamples,
        tuple(experiments),
    )


def _parse(source: str) -> tuple[_File, str | None]:
    if source in shipped_sweeps():
        data, folder = (_SHIPPED / f"{source}.toml").read_bytes(), None
    elif files.exists(source):
        data, folder = files.read(source), files.absolute(source).rpartition("/")[0]
    else:
        raise SettingsError(
            f"{source} is neither a file nor a shipped sweep. "
            f"Choose from: {', '.join(shipped_sweeps())}."
        )
    try:
        return msgspec.convert(tomllib.loads(data.decode("utf-8-sig")), _File), folder
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{source}: {error}".replace("`", "").replace("$.", "")) from None


def _experiment(spec: _Experiment, top: Grid, seeds: int, folder: str | None) -> Experiment:
    grid = top | _flatten(spec.grid)
    fixed = {key: value for key, value in grid.items() if not isinstance(value, list)}
    rows = []
    for case in map(_flatten, spec.cases or [{}]):
        name = str(case.pop("name", ""))
        given = grid | case
        if seeds > 1 and "sketch.seed" in given:
            raise SettingsError("give either seeds or sketch.seed, not both.")
        axes = [key for key, value in given.items() if isinstance(value, list)]
        shown = [key for key in given if key in axes or (key in case and not name)]
        for point in _points(given, axes, seeds):
            configs = [
                _config(point | ({"sketch.seed": seed} if seed else {}), folder)
                for seed in range(seeds)
            ]
            series = _label(name, {key: point[key] for key in shown if key != spec.along})
            position = None
            if spec.along in point:
                position = configs[0].flat().get(spec.along)
                if not isinstance(position, int | float):
                    raise SettingsError(f"along must name a numeric setting, not {spec.along}.")
            label = _label(name, {key: point[key] for key in given if key in (*shown, spec.along)})
            rows.append(Row(label or "as set", tuple(map(Run, configs)), series, position))
    if spec.along and all(row.position is None for row in rows):
        raise SettingsError(f"along names {spec.along}, which the grid does not set.")
    for name in spec.baselines:
        if name not in BASELINES:
            raise SettingsError(f"{name} is no baseline. Choose from: {', '.join(BASELINES)}.")
        rows.append(Row(name, (Run(_config(fixed, folder), name),), name, None))
    return Experiment(spec.name, spec.claim.strip(), spec.along, fixed, tuple(rows))


def _points(grid: Grid, axes: list[str], seeds: int) -> Iterator[Grid]:
    size = seeds * math.prod(len(grid[key]) for key in axes)
    if not 0 < size <= MOST_RUNS:
        raise SettingsError(f"the grid makes {size} runs. It must make from 1 to {MOST_RUNS}.")
    for values in itertools.product(*(grid[key] for key in axes)):
        yield grid | dict(zip(axes, values, strict=True))


def _config(point: Grid, folder: str | None) -> Config:
    settings = dict(point)
    for key in _NAMES_A_FILE:
        if isinstance(name := point.get(key), str) and files.exists(_beside(folder, name)):
            settings[key] = _beside(folder, name)
    return resolve(str(settings.pop("config", "default")), settings)


def _beside(folder: str | None, path: str) -> str:
    relative = not (files.is_remote(path) or os.path.isabs(path))  # noqa: PTH117
    return files.join(folder, path) if folder is not None and relative else path


def _flatten(grid: Grid) -> Grid:
    """TOML reads an unquoted `sketch.width` as a table within a table."""
    flat: Grid = {}
    for key, value in grid.items():
        inner = value if isinstance(value, dict) else {"": value}
        flat |= {f"{key}.{name}".rstrip("."): each for name, each in inner.items()}
    return flat


def describe(settings: Grid) -> list[str]:
    """Settings as `--set` takes them."""
    return [
        f"{key}={str(value).lower() if isinstance(value, bool) else value}"
        for key, value in settings.items()
    ]


def _label(name: str, settings: Grid) -> str:
    short = describe({key.rpartition(".")[2]: value for key, value in settings.items()})
    return ", ".join([name, *short] if name else short)
