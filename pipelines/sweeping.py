"""Run a sweep: count once for each way of counting, derive the rest, and evaluate every model.

Each result is stored under a fingerprint of all that it depends on. So an interrupted sweep goes
on where it stopped, a grid can grow, and a changed dump or rated file is never reported stale.
"""

import dataclasses
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata, util
from typing import Any

import numpy as np
import xxhash

from querysim import files, tables
from querysim.errors import InputError, QuerysimError
from querysim.evaluation import Rated, Result, Scorer, judge, read_rated
from querysim.evaluation.baselines import BASELINES
from querysim.model import load
from querysim.pipelines.inputs import PathLike, absolute_paths
from querysim.pipelines.launch.runner import Progress
from querysim.pipelines.models import build, derive
from querysim.presets import Overrides
from querysim.settings import Config
from querysim.store.manifest import is_model
from querysim.sweeps import summary
from querysim.sweeps.plan import Plan, Run, read_plan
from querysim.tables import ReadOptions

_MARKER = ".querysim-sweep"


@dataclass(frozen=True)
class SweepSummary:
    table: str
    report: str
    runs: int
    reused: int  # Runs whose results were in the folder already.
    counted: int  # How many times the dumps were counted.


def sweep(
    file: PathLike,
    output: PathLike,
    inputs: Sequence[PathLike] = (),
    rated: Mapping[str, Sequence[PathLike]] | None = None,
    settings: Overrides | None = None,
    *,
    options: ReadOptions | None = None,
    beam_flags: Sequence[str] = (),
    progress: Progress | None = None,
) -> SweepSummary:
    """Run a sweep file or a shipped sweep, and write `results.csv` and `report.html` in `output`.

    `inputs` and `rated` ({"name": [file, ...]}) replace those that the file names.
    """
    files.configure(beam_flags)
    plan, folder = read_plan(file, inputs, rated, settings), files.absolute(output)
    if not all(map(util.find_spec, ("jinja2", "matplotlib"))):
        raise QuerysimError("a sweep's report needs an extra: pip install '.[plots]' in a clone.")
    from querysim.sweeps.report import render

    bench = _Bench(plan, folder, options or ReadOptions(), beam_flags)
    if files.walk(folder) and not files.exists(files.join(folder, _MARKER)):
        raise InputError(f"{folder} exists and is not a sweep, so it stays. Choose another -o.")
    files.write(files.join(folder, _MARKER), b"`querysim sweep` writes this folder.\n")

    runs = plan.runs
    missing = [run for run in bench.grouped(runs) if not files.exists(bench.result_path(run))]
    for done, run in enumerate(missing, len(runs) - len(missing)):
        if progress:
            progress(f"Run {done + 1:,} of {len(runs):,}", done / len(runs))
        try:
            bench.run(run)
        except QuerysimError as error:
            raise type(error)(f"in {runs[run]}: {error}") from error
    files.delete(bench.work)

    results = {run: bench.read(run) for run in runs}
    table, report = (files.join(folder, name) for name in ("results.csv", "report.html"))
    tables.write_table(summary.table(plan, results), table)
    files.delete(files.join(folder, "plots"))
    for name, page in render(plan, results).items():
        files.write(files.join(folder, name), page.encode())
    return SweepSummary(table, report, len(runs), len(runs) - len(missing), bench.counted)


class _Bench:
    """Holds one counted model and one derived from it, so runs must come grouped by counts."""

    def __init__(
        self, plan: Plan, folder: str, options: ReadOptions, beam_flags: Sequence[str]
    ) -> None:
        self._plan, self._folder, self._options, self._flags = plan, folder, options, beam_flags
        self._inputs = absolute_paths(plan.inputs)
        self._sets = {
            name: [read_rated(path, options) for path in paths]
            for name, paths in plan.rated.items()
        }
        dumps = tables.find_dumps(self._inputs, options)
        stored = [file for dump in dumps for file in dump.files]
        self._data = _fingerprint(stored, options, metadata.version("querysim"))
        self._judging = _fingerprint(self._sets, plan.resamples)
        self.work = files.join(folder, "work")
        self.counted = 0

    def grouped(self, runs: Iterable[Run]) -> list[Run]:
        """In the order of the sweep file, but with those that share counts side by side."""
        groups: dict[str, list[Run]] = {}
        for run in runs:
            groups.setdefault(self._counts_path(run), []).append(run)
        return [run for group in groups.values() for run in group]

    def _counts_path(self, run: Run) -> str:
        return files.join(self.work, _fingerprint(self._data, run.config.count_settings()))

    def result_path(self, run: Run) -> str:
        settings = {key: value for key, value in run.config.flat().items() if key[:4] != "run."}
        name = _fingerprint(self._data, self._judging, settings, run.baseline)
        return files.join(self._folder, "runs", f"{name}.json")

    def run(self, run: Run) -> None:
        scorer = self._scorer(run)
        results = {name: self._judge(scorer, sets) for name, sets in self._sets.items()}
        files.write(self.result_path(run), json.dumps(results, default=_plain).encode())

    def read(self, run: Run) -> dict[str, list[Result]]:
        def result(draws: dict[str, list[float]], **fields: Any) -> Result:
            return Result(**fields, draws={name: np.array(each) for name, each in draws.items()})

        path = self.result_path(run)
        try:
            stored = json.loads(files.read(path))
            return {name: [result(**each) for each in stored[name]] for name in self._sets}
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is damaged. Delete it, and run the sweep again.") from None

    def _judge(self, scorer: Scorer, sets: list[Rated]) -> list[Result]:
        # One call, so that the vectors of words that sets share are fetched once.
        scores = scorer.score(
            [query for rated in sets for query in rated.lefts],
            [query for rated in sets for query in rated.rights],
        )
        ends = np.cumsum([len(rated.lefts) for rated in sets])
        return [
            judge(part, rated, resamples=self._plan.resamples, resampled=summary.LEADING)
            for part, rated in zip(np.split(np.array(scores, float), ends[:-1]), sets, strict=True)
        ]

    def _scorer(self, run: Run) -> Scorer:
        if run.baseline:
            return BASELINES[run.baseline](self._inputs, self._options, run.config.text)
        model = self._counts_path(run)
        if is_model(model):
            counted, model = model, files.join(self.work, "derived")
            derive(counted, model, _later(run.config), overwrite=True, beam_flags=self._flags)
        else:
            files.delete(self.work)
            build(self._inputs, model, run.config, options=self._options, beam_flags=self._flags)
            self.counted += 1
        return load(model, self._flags)


def _later(config: Config) -> dict[str, Any]:
    counted = config.count_settings()
    return {key: value for key, value in config.flat().items() if key not in counted}


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else dataclasses.asdict(value)


def _fingerprint(*values: Any) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(values, default=_plain).encode())
