"""What the commands that turn a model into results share."""

from collections.abc import Sequence

import click

from querysim.model import Model, load


def open_model(path: str, beam_flags: Sequence[str], *_outputs: str | None) -> Model:
    """Load the model at `path`."""
    return load(path, beam_flags)


def tell(message: str) -> None:
    """Print `message` on standard error, so that it never mixes with a result."""
    click.echo(message, err=True)
