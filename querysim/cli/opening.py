"""How commands speak to the user."""

import click


def tell(message: str) -> None:
    """Print `message` on standard error, so that it never mixes with a result."""
    click.echo(message, err=True)
