"""Launching pipelines: on this machine's threads, or on the runner that Beam's flags name."""

import argparse
import logging
import re
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import apache_beam as beam
import msgspec
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions, StandardOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from querysim import files
from querysim.errors import QuerysimError, SettingsError
from querysim.pipelines.launch import engines
from querysim.settings import RunSettings
from querysim.sketches.threads import cores
from querysim.transforms.work import Report, Watcher

# Called with what is being done, and the share of it that is.
Progress = Callable[[str, float], None]

_LOCAL = ("direct", "switchingdirect", "bundlebaseddirect", "fnapi")
_WORKER_GIGABYTES = 1.0
_NOT_SHARED = (
    "On a cluster, the model (for `score`, --temp_location too) must be on a store that all "
    "machines share, such as gs://, s3:// or hdfs://."
)
# A job server adds flags of its own, such as Flink's. No flag of querysim has an underscore.
_ENGINE_FLAG = re.compile(r"--[a-z]+(_[a-z0-9]+)+=")

# Beam warns that in-memory workers do not run in parallel. They do, while arrays release the GIL.
logging.getLogger(FnApiRunner.__module__).addFilter(
    lambda record: not str(record.msg).startswith("If direct_num_workers is not equal to 1")
)


class Runner:
    """Runs the pipelines of one command."""

    def __init__(self, flags: Sequence[str], run: RunSettings, progress: Progress | None) -> None:
        files.configure(flags)
        self._flags = files.beam_flags(flags)
        options = PipelineOptions(self._flags)
        name = (options.view_as(StandardOptions).runner or "direct").rpartition(".")[2]
        name = name.lower().removesuffix("runner")
        if name == "dask":
            raise SettingsError(
                "DaskRunner passes side inputs wrongly, and would give wrong scores."
            )
        self.is_local = name in _LOCAL
        self._shares_no_disk = name == "dataflow"
        has_job_server = not self.is_local and name != "dataflow"
        if unknown := split_flags(self._flags, engine=has_job_server)[1]:
            flag = unknown[0].partition("=")[0]
            raise SettingsError(f"neither querysim nor Beam has the flag {flag}.")
        self.settings = run
        fitting = max(1, min(cores(), int(run.memory / _WORKER_GIGABYTES)))
        named = any(flag.startswith("--direct_num_workers") for flag in self._flags)
        asked = options.view_as(DirectOptions).direct_num_workers if named else run.workers
        self.workers: int = asked or fitting
        self._progress = progress or (lambda *_: None)

    def run(
        self,
        job: Callable[[beam.Pipeline], beam.PCollection],
        results: Any,
        scratch: str,
        *,
        doing: str,
        steps: int,
        share: tuple[int, int] = (0, 1),
    ) -> list[Any]:
        """Run `job` and give what it ends in, a list of `results`, by way of a file in `scratch`.

        For the progress bar: it has about `steps` pieces of `Work`, and is round `share[0]` of
        `share[1]`.
        """
        done = 0

        def advance() -> None:
            nonlocal done
            done += 1
            self._progress(doing, (share[0] + min(done / max(steps, 1), 1)) / share[1])

        self._progress(doing, share[0] / share[1])
        report = files.join(scratch, "report.json")
        if self._shares_no_disk and not files.is_remote(scratch):
            raise SettingsError(_NOT_SHARED)
        with self._pipeline() as pipeline, Watcher(pipeline, advance) as watcher:
            job(pipeline) | Report(report)
            try:
                if self.is_local:
                    pipeline.run().wait_until_finish()
                else:
                    engines.run(pipeline)
            except Exception:
                if watcher.error:
                    raise watcher.error from None
                raise
        self._progress(doing, (share[0] + 1) / share[1])
        try:
            return list(msgspec.json.decode(files.read(report), type=list[results]))
        except FileNotFoundError:
            raise QuerysimError(f"the job left no results. {_NOT_SHARED}") from None

    @contextmanager
    def _pipeline(self) -> Iterator[beam.Pipeline]:
        flags = [*self._flags, "--no_pipeline_type_check"]
        if self.is_local:
            # DirectRunner would try to download Prism, and the other modes open ports on every
            # interface and hang when a worker dies. In memory, workers are plain threads.
            flags += [f"--direct_num_workers={self.workers}", "--direct_running_mode=in_memory"]
            yield _new_pipeline(FnApiRunner(), PipelineOptions(flags))
            return
        with engines.options_for(flags) as options:
            try:
                pipeline = _new_pipeline(None, options)
            except (ValueError, ImportError) as error:
                raise SettingsError(" ".join(str(error).split())) from None
            yield pipeline


def _new_pipeline(runner: FnApiRunner | None, options: PipelineOptions) -> beam.Pipeline:
    # Making a pipeline points this process's file systems at its options, in mid-command.
    configured = files.store_options()
    try:
        return beam.Pipeline(runner, options)
    finally:
        FileSystems.set_options(configured)


def split_flags(
    arguments: Sequence[str], own: Container[str] = (), engine: bool = True
) -> tuple[list[str], list[str]]:
    """Sort `arguments` into Beam's flags, as --name=value, and all the others.

    A flag in `own` is never Beam's. With `engine`, any --two_words=value may be a job server's.
    """
    parsers: list[argparse.ArgumentParser] = []
    PipelineOptions([]).get_all_options(add_extra_args_fn=parsers.append)
    known = {
        name: it for name, it in parsers[0]._option_string_actions.items() if it.dest != "help"
    }
    ours, theirs, rest = [], [], iter(arguments)
    for argument in rest:
        action = known.get(argument.partition("=")[0])
        if engine and _ENGINE_FLAG.match(argument):
            theirs.append(argument)
        elif action is None or argument.partition("=")[0] in own:
            ours.append(argument)
        elif "=" in argument or action.nargs == 0:
            theirs.append(argument)
        else:
            theirs.append(f"{argument}={next(rest, '')}")
    return theirs, ours
