"""What a job needs when its workers are elsewhere: the package, and plain errors."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import apache_beam as beam
import grpc
from apache_beam.options.pipeline_options import PipelineOptions

from querysim import errors
from querysim.errors import QuerysimError
from querysim.pipelines.launch.shipping import write_wheel

# The last line of a Python traceback, in the text that a runner hands back.
_RAISED = re.compile(
    r"^([\w.]*(?:Error|Exception)): (.+?)(?: \[while running |\n\n|\n\tat |\Z)", re.M | re.S
)
_LONGEST_CAUSE = 600


def run(pipeline: beam.Pipeline) -> None:
    """Submit the job and wait. Ctrl-C cancels it, so that it does not run on unwatched."""
    try:
        result = pipeline.run()
        try:
            result.wait_until_finish()
        except KeyboardInterrupt:
            result.cancel()
            raise
    except (grpc.FutureTimeoutError, grpc.RpcError) as error:
        raise QuerysimError(
            f"the job server did not take the job ({_cause(error) or 'no answer'}). "
            "Check --job_endpoint and --artifact_endpoint."
        ) from error
    except QuerysimError:
        raise
    except Exception as error:
        raise explain(str(error)) from error


def explain(report: str) -> QuerysimError:
    """The error that a worker raised, or else the last cause in a runner's report."""
    raised = _RAISED.findall(report)
    for name, message in raised:
        module, _, kind = name.rpartition(".")
        if module == errors.__name__:
            error: QuerysimError = getattr(errors, kind, QuerysimError)(message.strip())
            return error
    if "No module named 'querysim" in report:
        return QuerysimError(
            "the workers do not have querysim. Run them on the image in docker/, or pass its "
            "wheel with --extra_package."
        )
    cause = ": ".join(raised[-1]) if raised else report
    if "StatusRuntimeException" in cause and "CANCELLED" in cause:
        cause = "a Python worker died, perhaps out of memory, and no retry got past it"
    return QuerysimError(
        f"the job failed: {cause.strip()[:_LONGEST_CAUSE]} (QUERYSIM_DEBUG=1 shows Beam's log)"
    )


@contextmanager
def options_for(flags: list[str]) -> Iterator[PipelineOptions]:
    """The options of one job. Workers on Beam's stock image get querysim as a wheel."""
    given = PipelineOptions(flags).get_all_options(retain_unknown_options=True)
    own = ("sdk_container_image", "environment_config", "environment_options", "setup_file")
    brought = any(Path(path).name.startswith("querysim") for path in given["extra_packages"] or ())
    if given["environment_type"] not in (None, "DOCKER") or brought or any(map(given.get, own)):
        yield PipelineOptions(flags)
        return
    with tempfile.TemporaryDirectory() as folder:
        yield PipelineOptions([*flags, f"--extra_package={write_wheel(Path(folder))}"])


def _cause(error: Exception) -> str:
    return str(error.details() if isinstance(error, grpc.Call) else error).partition("\n")[0]
