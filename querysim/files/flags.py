"""Beam's flags, which hold the addresses and credentials of the remote stores."""

import os
import shlex
from collections.abc import Sequence
from typing import Any


def beam_flags(given: Sequence[str] = ()) -> list[str]:
    """The flags in QUERYSIM_BEAM_FLAGS, then those `given`, which win."""
    return [*shlex.split(os.environ.get("QUERYSIM_BEAM_FLAGS", "")), *given]


def configure(flags: Sequence[str]) -> None:
    """Reach remote paths from this process with Beam's `flags`. No flags change nothing."""
    if flags:
        _set_options(flags)


def store_options() -> Any:
    """The `PipelineOptions` with which this process reaches remote paths."""
    from apache_beam.io.filesystems import FileSystems

    # Beam sets these when a pipeline is made, and on each worker as it starts. It has a public
    # way to set them, but none to read them.
    return FileSystems._pipeline_options or _set_options(())


def _set_options(flags: Sequence[str]) -> Any:
    from apache_beam.io.filesystems import FileSystems
    from apache_beam.options.pipeline_options import PipelineOptions

    FileSystems.set_options(options := PipelineOptions(beam_flags(flags)))
    return options
