"""Commands that change a model in place."""

from typing import Any

import click

from querysim.cli.jobs import (
    BeamCommand,
    catalogue_option,
    date_option,
    glossary_option,
    json_option,
    log_option,
    run_job,
    set_option,
)
from querysim.cli.table_flags import read_options
from querysim.dumps.layouts import FLAGS

_keep_basis = click.option(
    "--keep-basis", is_flag=True, help="Keep the SVD basis, so that saved vectors stay comparable."
)


@click.command(cls=BeamCommand)
@click.argument("model")
@click.argument("inputs", nargs=-1)
@click.option("--add", is_flag=True, help="New content under a counted path is new data.")
@click.option("--replace", is_flag=True, help="It takes the place of what was counted.")
@click.option("--restore", is_flag=True, help="Take back dumps that were forgotten.")
@catalogue_option
@log_option
@glossary_option
@date_option
@click.option(
    "--settle",
    type=click.FloatRange(0),
    default=2.0,
    metavar="SECONDS",
    help="How long a file must lie unchanged to be complete. [2]",
)
@_keep_basis
@click.option(
    "--check",
    multiple=True,
    metavar="FILE",
    help="Rated pairs, a dump or groups to judge by.",
)
@click.option("--max-drop", type=float, metavar="X", help="The fall in quality to allow. [0]")
@set_option
@json_option
@read_options(FLAGS)
def update(
    as_json: bool, add: bool, replace: bool, max_drop: float | None, **arguments: Any
) -> None:
    """Add the dumps that are new: files, globs, or the entries of a landing folder.

    \b
    Examples:
      querysim update model landing/
      querysim update model export.csv --add --check rated.tsv --max-drop 0.01
    """
    if add and replace:
        raise click.UsageError("--add and --replace say opposite things.")
    if max_drop is not None and not arguments["check"]:
        raise click.UsageError("--max-drop needs --check.")
    on_change = "add" if add else "replace" if replace else "stop"
    run_job("update", as_json, on_change=on_change, max_drop=max_drop or 0.0, **arguments)


@click.command(cls=BeamCommand)
@click.argument("model")
@click.argument("dumps", nargs=-1)
@click.option("--keep", type=int, metavar="N", help="Forget all but the newest N dumps.")
@click.option("--older-than", metavar="AGE", help="Forget dumps older than 30d, 12h, 4w, ...")
@_keep_basis
@set_option
@json_option
def forget(as_json: bool, **arguments: Any) -> None:
    """Take dumps out of a model, as if they had never been counted.

    \b
    Examples:
      querysim forget model 2026-03-01.parquet
      querysim forget model --older-than 90d
    """
    run_job("forget", as_json, **arguments)
