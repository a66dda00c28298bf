"""The command that finds related words and queries."""

import contextlib
import dataclasses
import os
from collections.abc import Sequence

import click
import platformdirs
import pyarrow as pa
import pyarrow.compute as pc

from querysim import files, tables
from querysim.cli.jobs import BeamCommand
from querysim.cli.opening import tell
from querysim.cli.table_flags import read_options, write_options
from querysim.model import load
from querysim.results.log import TEXTS, Log, read_log
from querysim.results.related import MIN_SIMILARITY, Neighbours
from querysim.store.manifest import digest


@click.command(cls=BeamCommand)
@click.argument("model")
@click.argument("query", required=False)
@click.option("--queries", metavar="FILE", help="Search for every query in a file, not for one.")
@click.option("--among", metavar="FILE", help="Find queries of this log, not words.")
@click.option("--among-column", metavar="COLUMN", help="The log's query column, if it differs.")
@click.option("-k", type=click.IntRange(1), default=10, show_default=True, help="Results a query.")
@click.option("--index", metavar="FILE", help="Where a large log's index goes.  [default: cache]")
@click.option("--exact", is_flag=True, help="Search a large log without an index.")
@click.option(
    "--min-similarity",
    type=float,
    help=f"Offer nothing that scores less.  [default: {MIN_SIMILARITY} with --among]",
)
@write_options
@read_options(tables.QUERIES)
def related(
    model: str,
    query: str | None,
    queries: str | None,
    among: str | None,
    among_column: str | None,
    k: int,
    index: str | None,
    exact: bool,
    min_similarity: float | None,
    output: str | None,
    escape: bool,
    options: tables.ReadOptions,
    beam_flags: Sequence[str],
) -> None:
    """List the nearest words to a query or, with --among, the nearest queries in a log.

    A log of 50,000 queries or more is indexed on first use, and again when it or the model changes.

    \b
    Examples:
      querysim related model "sofa"
      querysim related model "grey sofa bed" --among log.csv -k 5
      querysim related model --queries no-results.csv --among log.csv -o rewrites.csv
    """
    if (query is None) == (queries is None):
        raise click.UsageError("Give either a QUERY or --queries FILE.")
    if among is None and (index or among_column):
        raise click.UsageError("--index and --among-column need --among.")
    scorer, log = load(model, beam_flags), None
    if among is not None:
        columns = {**options.columns, "query": among_column} if among_column else options.columns
        log = read_log(among, tables.QUERIES, dataclasses.replace(options, columns=columns))
        index = index or _cached_index(model, among)
    neighbours = Neighbours(scorer, log, index, exact, min_similarity)
    if neighbours.built:
        where = index or "memory, as the cache folder cannot be written. --index FILE would keep it"
        tell(f"Indexed {len(neighbours.candidates):,} queries in {where}.")
    asked = (
        map(Log.of, tables.read(queries, TEXTS, options)) if queries else [read_log([query or ""])]
    )
    unmatched = 0
    with tables.Writer(output, escape) as writer:
        for part in asked:
            found = neighbours.table(part, k)
            unmatched += found["rank"].null_count
            writer.write(_rounded(found))
    if unmatched:
        tell(f"Queries with nothing related (no vector, or nothing near enough): {unmatched:,}.")


def _cached_index(model: str, log: str) -> str | None:
    """Where the user's cache keeps the index of this model and log, if it can be written."""
    with contextlib.suppress(OSError):
        folder = platformdirs.user_cache_dir("querysim", ensure_exists=True)
        if os.access(folder, os.W_OK):
            name = digest([files.absolute(model), files.absolute(log)])
            return files.join(folder, f"{name}.index")
    return None


def _rounded(found: pa.Table) -> pa.Table:
    return found.set_column(found.num_columns - 1, "similarity", pc.round(found["similarity"], 6))
