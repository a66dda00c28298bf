"""The command that runs a grid of settings."""

from collections.abc import Sequence
from typing import Any

import click

from querysim import tables
from querysim.cli.jobs import BeamCommand, progress_bar, set_option
from querysim.cli.table_flags import read_options


@click.command(cls=BeamCommand)
@click.argument("file")
@click.option("-o", "--output", required=True, metavar="FOLDER", help="Where the results go.")
@click.option("--input", "inputs", multiple=True, metavar="DUMP", help="A dump. May be repeated.")
@click.option(
    "--rated",
    multiple=True,
    metavar="[NAME=]FILE",
    help="Rated pairs. May be repeated; files with one NAME are reported as their mean.",
)
@set_option
@read_options(tables.DUMP, tables.RATED)
def sweep(file: str, rated: Sequence[str], **arguments: Any) -> None:
    """Build and evaluate a model for each point of a grid, and write a table and a report.

    FILE is a TOML file, or a shipped sweep: thesis-parsing, thesis-systems, thesis-compression,
    equal-space or pop. Run the same command again to go on after an interruption.

    \b
    Examples:
      querysim sweep widths.toml -o widths
      querysim sweep thesis-parsing -o parsing --input dump.parquet --rated rated.tsv
    """
    named: dict[str, list[str]] = {}
    for entry in rated:
        name, _, path = entry.partition("=")
        # A partition's folder, as in ratings/day=3/part.csv, is no name.
        name, path = (name, path) if path and "/" not in name else ("", entry)
        named.setdefault(name or path, []).append(path)
    with progress_bar() as progress:
        from querysim import pipelines

        done = pipelines.sweep(file, rated=named, progress=progress, **arguments)
    click.echo(
        f"{done.runs:,} runs, {done.reused:,} of them from before. Times counted: {done.counted:,}."
        f"\nTable: {done.table}\nReport: {done.report}",
        err=True,
    )
