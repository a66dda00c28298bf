"""The command that groups a query log."""

from collections.abc import Sequence
from pathlib import PurePath

import click

from querysim import tables
from querysim.cli.jobs import BeamCommand
from querysim.cli.opening import tell
from querysim.cli.table_flags import read_options, write_options_with
from querysim.model import load
from querysim.results import clusters
from querysim.results.log import read_log
from querysim.results.page import find_column
from querysim.results.previous import read_previous


@click.command(cls=BeamCommand)
@click.argument("model")
@click.argument("queries")
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="Higher gives smaller clusters.  [default: 0.4 to 0.6, by how dense the log is]",
)
@click.option("--summary", is_flag=True, help="Write a row for each cluster, not for each query.")
@click.option("--previous", metavar="FILE", help="An earlier result, whose clusters go on.")
@click.option(
    "--show", multiple=True, metavar="COLUMN", help="Put this column in the page. May be repeated."
)
@write_options_with(".html")
@read_options(tables.QUERIES)
def cluster(
    model: str,
    queries: str,
    threshold: float | None,
    summary: bool,
    previous: str | None,
    show: tuple[str, ...],
    output: str | None,
    escape: bool,
    options: tables.ReadOptions,
    beam_flags: Sequence[str],
) -> None:
    """Group a query log by intent, and name the topic of each group.

    The log's columns are kept, and its clicks and impressions are summed for each cluster.
    `-o FILE.html` writes a page with a map and a searchable table of the queries and their counts.
    With --previous, known queries keep their clusters, and growth and new topics are marked.

    \b
    Examples:
      querysim cluster model Queries.csv -o week-1.csv
      querysim cluster model Queries.csv --previous week-1.csv -o clusters.html
    """
    page = output if output and output.lower().endswith(".html") else None
    if show and (summary or not page):
        raise click.UsageError("--show needs -o FILE.html, and cannot go with --summary.")
    scorer = load(model, beam_flags)
    log = read_log(queries, tables.QUERIES, options)
    columns = [find_column(log, name) for name in show]
    before = None if previous is None else read_previous(previous, log, options)
    found = clusters.cluster(scorer, log, threshold, before)
    if page:
        with tables.output(page) as stream:
            stream.write(
                found.html(f"Clusters of {PurePath(queries).name}", columns, summary).encode()
            )
    else:
        tables.write_table(found.summary if summary else found.table(), output, escape)
    sizes = found.summary["queries"].to_pylist()
    count, gone = len(sizes) - sizes.count(0), sizes.count(0)
    tell(f"Queries: {len(found.places):,}. Clusters: {count:,} ({sizes.count(1):,} of one row).")
    if before:
        new = found.summary["new"].to_pylist().count(True)
        tell(f"New topics: {new:,}. Earlier clusters with no query this time: {gone:,}.")
    tell(f"The threshold was {found.threshold}; a higher --threshold gives smaller clusters.")
    if found.unscored:
        tell(f"Queries left on their own because they have no vector: {found.unscored:,}.")
