"""The command that compares two models."""

import json
from collections.abc import Sequence

import click

from querysim.cli.jobs import BeamCommand, json_option
from querysim.cli.opening import tell
from querysim.model import load
from querysim.results import changes


@click.command(cls=BeamCommand)
@click.argument("old")
@click.argument("new")
@click.option(
    "-k", type=click.IntRange(0), default=20, show_default=True, help="Words a list; 0: all."
)
@click.option(
    "--words",
    type=click.IntRange(2),
    default=changes.WORDS,
    show_default=True,
    help="How many of the commonest words to compare neighbours among.",
)
@json_option
def diff(old: str, new: str, k: int, words: int, as_json: bool, beam_flags: Sequence[str]) -> None:
    """Show the new words, the lost words, and the words whose neighbours moved most.

    \b
    Example:
      querysim diff last-week model
    """
    models = load(old, beam_flags), load(new, beam_flags)
    found = changes.diff(*models, words)
    if found.obstacle:
        tell(f"Neighbours were not compared: {found.obstacle}")
    lists = {"new": found.new, "lost": found.lost, "moved": found.moved}
    shown = {name: rows[: k or None].to_pylist() for name, rows in lists.items()}
    if as_json:
        counts = {name: len(rows) for name, rows in lists.items()}
        spaces = [model.space for model in models]
        click.echo(json.dumps({"spaces": spaces, "counts": counts, **shown}, indent=2))
        return
    if models[0].space == models[1].space:
        click.echo(f"space {models[0].space}, unchanged")
    else:
        click.echo(f"space {models[0].space} -> {models[1].space}: embed saved vectors again")
    for name in ("new", "lost"):
        click.echo(f"\n{name} words: {len(lists[name]):,}")
        if shown[name]:
            click.echo(
                "  " + ", ".join(f"{row['word']} ({row['snippets']:,})" for row in shown[name])
            )
    click.echo("\nmoved most:" if shown["moved"] else "\nmoved: none")
    for row in shown["moved"]:
        click.echo(f"  {row['change']:.3f}  {row['word']}")
        for side in ("before", "after"):
            click.echo(f"         {side + ':':7} {', '.join(row[side][:6])}")
