"""Builds a model from dumps less their held-out queries, so that it can be tested on those."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from querysim.evaluation.judged import write_logged_rows
from querysim.pipelines.launch.runner import Progress
from querysim.pipelines.models import build
from querysim.presets import ConfigSource, Overrides
from querysim.tables import ReadOptions


@contextmanager
def without_held_out(
    dumps: Sequence[str],
    config: ConfigSource = "default",
    settings: Overrides | None = None,
    options: ReadOptions | None = None,
    progress: Progress | None = None,
) -> Iterator[str]:
    """The path of the model, built on this machine and deleted afterwards.

    The arguments are those of `build`.
    """
    with tempfile.TemporaryDirectory() as folder:
        rows, model = Path(folder, "rows"), Path(folder, "model")
        rows.mkdir()
        written = write_logged_rows(dumps, options, str(rows))
        build(rows, model, config, settings, options=written, progress=progress)
        yield str(model)
