"""Commands that look at a stored model."""

import json
from collections.abc import Sequence

import click

from querysim.cli.jobs import BeamCommand, json_option
from querysim.dumps.remembered import as_flags
from querysim.store import inspect


@click.command(cls=BeamCommand)
@click.argument("model")
@json_option
def info(model: str, as_json: bool, beam_flags: Sequence[str]) -> None:
    """Show a model's size, dumps and settings.

    \b
    Example:
      querysim info model --json
    """
    facts = inspect.describe(model, beam_flags)
    if as_json:
        click.echo(json.dumps(facts, indent=2))
        return
    kind = "serving copy" if facts["serving"] else "model"
    click.echo(f"{kind} of {facts['words']:,} words from {facts['snippets']:,} snippets")
    click.echo(
        f"space {facts['space']}, format {facts['format_version']}, {facts['bytes']:,} bytes"
    )
    if facts["teacher"]:
        click.echo(f"taught by {facts['teacher']}")
    held, gone = len(facts["dumps"]), len(facts["forgotten"])
    click.echo(f"\n{held:,} dump{'s' * (held != 1)}, and {gone:,} forgotten")
    for dump in facts["dumps"]:
        size = f"{dump['snippets']:,}" if dump["snippets"] else dump["kind"]
        line = f"  {dump['id'][:12]}  {dump['date'][:10]}  {size:>11}  {dump['name']}"
        click.echo(f"{line}  {as_flags(dump['options'])}".rstrip())
    click.echo("\nsettings")
    for key, value in facts["settings"].items():
        shown = f"{len(value):,} words" if isinstance(value, tuple) else json.dumps(value)
        click.echo(f"  {key} = {shown}")


@click.command(cls=BeamCommand)
@click.argument("model")
@json_option
def verify(model: str, as_json: bool, beam_flags: Sequence[str]) -> None:
    """Check every file of a model against its checksum.

    \b
    Example:
      querysim verify model
    """
    checked = inspect.verify(model, beam_flags)
    click.echo(
        json.dumps({"files": checked}) if as_json else f"{model}: all {checked:,} files are whole."
    )
