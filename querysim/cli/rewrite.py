"""The command that corrects and rewrites queries."""

from collections.abc import Sequence
from dataclasses import fields

import click
import pyarrow as pa

from querysim import tables
from querysim.cli.jobs import BeamCommand
from querysim.cli.opening import tell
from querysim.cli.table_flags import read_options, write_options
from querysim.model import load
from querysim.results.log import TEXTS, Log, read_log
from querysim.results.rewriting import Rewrite, Rewriter

_COLUMNS = pa.schema({field.name: pa.large_string() for field in fields(Rewrite)})


@click.command(cls=BeamCommand)
@click.argument("model")
@click.argument("query", required=False)
@click.option("--queries", metavar="FILE", help="Rewrite every query in a file, not just one.")
@write_options
@read_options(TEXTS)
def rewrite(
    model: str,
    query: str | None,
    queries: str | None,
    output: str | None,
    escape: bool,
    options: tables.ReadOptions,
    beam_flags: Sequence[str],
) -> None:
    """Mend a query's spelling, and put it in the words that the results use.

    The result has the input's columns, then `corrected` (spelling and spacing only), `rewrite`
    (what to search for) and `reason`. A query is left as it is if the model is unsure.

    \b
    Examples:
      querysim rewrite model "electic stove"
      querysim rewrite model --queries no-results.csv -o rewrites.csv
    """
    if (query is None) == (queries is None):
        raise click.UsageError("Give either a QUERY or --queries FILE.")
    scorer = load(model, beam_flags)
    if not scorer.config.spells:
        tell("This model has no speller. Derive one with vectors.spelling and vectors.dimensions.")
    rewriter = Rewriter(scorer)
    asked = (
        map(Log.of, tables.read(queries, TEXTS, options)) if queries else [read_log([query or ""])]
    )
    with tables.Writer(output, escape) as writer:
        for part in asked:
            texts = part.queries.dictionary_encode()
            rows = [vars(rewriter.rewrite(text)) for text in texts.dictionary.to_pylist()]
            found = pa.Table.from_pylist(rows, _COLUMNS).take(texts.indices)
            writer.write(tables.with_columns(part.columns, found))
