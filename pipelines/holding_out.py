"""Builds a model from dumps less their held-out queries, so that it can be tested on those."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from querysim import tables
from querysim.evaluation.judged import write_logged_rows
from querysim.pipelines.models import build
from querysim.tables import ReadOptions


@contextmanager
def without_held_out(
    dumps: Sequence[str],
    logs: Sequence[str] = (),
    *,
    catalogue: str | None = None,
    options: ReadOptions | None = None,
    **arguments: Any,
) -> Iterator[str]:
    """The path of the model of `dumps` and bare `logs`, built here and deleted afterwards.

    `catalogue`, `options` and the other `arguments` are those of `build`.
    """
    with tempfile.TemporaryDirectory() as folder:
        rows, queries, model = (Path(folder, name) for name in ("rows", "queries", "model"))
        written = write_logged_rows(
            dumps, tables.CLICKS if catalogue else tables.DUMP, options, rows
        )
        if catalogue and options:  # The catalogue is read as it is, and still needs its flags.
            own = {
                it: options.columns[it]
                for it in ("snippet", "catalogue_id")
                if it in options.columns
            }
            written = ReadOptions({**written.columns, **own}, options.encoding, quiet=True)
        write_logged_rows(logs, tables.LOG, options, queries)
        inputs, log = [rows] * bool(dumps), [queries] * bool(logs)
        build(
            inputs,
            model,
            log=log,
            catalogue=catalogue,
            options=written if dumps else None,
            **arguments,
        )
        yield str(model)
