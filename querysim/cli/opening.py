"""What the commands that turn a model into results share."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from querysim import files
from querysim.errors import SettingsError
from querysim.model import Model, load


def open_model(path: str, beam_flags: Sequence[str], *outputs: str | None) -> Model:
    """Load a model whose folder holds none of `outputs`: only an update may write there."""
    for output in filter(None, outputs):
        if Path(_real(output)).is_relative_to(_real(path)):
            raise SettingsError(f"{output} is inside the model {path}. Write it somewhere else.")
    return load(path, beam_flags)


def tell(message: str) -> None:
    click.echo(message, err=True)


def _real(path: str) -> str:
    return path if files.is_remote(path) else os.path.realpath(path)
