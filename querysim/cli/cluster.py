"""The command that groups a query log."""

from collections.abc import Sequence
from pathlib import PurePath

import click

from querysim import files, tables
from querysim.cli.jobs import BeamCommand
from querysim.cli.opening import open_model, tell
from querysim.cli.table_flags import read_options, write_options_with
from querysim.results import clusters
from querysim.results.log import read_log


@click.command(cls=BeamCommand)
@click.argument("model")
@click.argument("queries")
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="Higher gives smaller clusters.  [default: 0.4 to 0.6, by how dense the log is]",
)
@click.option("--summary", is_flag=True, help="Write a row for each cluster, not for each query.")
@write_options_with(".html")
@read_options(tables.QUERIES)
def cluster(
    model: str,
    queries: str,
    threshold: float | None,
    summary: bool,
    output: str | None,
    escape: bool,
    options: tables.ReadOptions,
    beam_flags: Sequence[str],
) -> None:
    """Group a query log by intent, and label each group with one of its queries.

    The log's columns are kept, and its clicks and impressions are summed for each cluster.
    `-o FILE.html` writes a page with a map and a searchable table.

    \b
    Examples:
      querysim cluster model Queries.csv -o clusters.csv
      querysim cluster model Queries.csv -o clusters.html
    """
    scorer = open_model(model, beam_flags, output)
    found = clusters.cluster(scorer, read_log(queries, tables.QUERIES, options), threshold)
    if output and output.lower().endswith(".html"):
        files.write(output, found.html(f"Clusters of {PurePath(queries).name}").encode())
    else:
        tables.write_table(found.summary if summary else found.table(), output, escape)
    alone = found.summary["queries"].to_pylist().count(1)
    tell(
        f"Queries: {len(found.numbers):,}. Clusters: {len(found.summary):,} ({alone:,} of one row)."
    )
    tell(f"The threshold was {found.threshold}; a higher --threshold gives smaller clusters.")
    if found.unscored:
        tell(f"Queries left on their own because they have no vector: {found.unscored:,}.")
