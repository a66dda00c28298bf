"""The commands that write vectors."""

from collections.abc import Sequence

import click

from querysim import tables
from querysim.cli.jobs import BeamCommand
from querysim.cli.opening import tell
from querysim.cli.table_flags import read_options, write_options_with
from querysim.model import load
from querysim.results import embedding
from querysim.results.log import TEXTS
from querysim.store.serving import export_serving


@click.command(cls=BeamCommand)
@click.argument("model")
@click.argument("queries")
@write_options_with(".npy")
@read_options(TEXTS)
def embed(
    model: str,
    queries: str,
    output: str | None,
    escape: bool,
    options: tables.ReadOptions,
    beam_flags: Sequence[str],
) -> None:
    """Add a unit vector and the id of its space to each row of a file of queries.

    The dot product of two vectors of one space is the pair's score. `-o FILE.npy` writes the bare
    matrix, and its space in FILE.npy.json.

    \b
    Example:
      querysim embed model queries.csv -o vectors.parquet
    """
    if output is None:
        raise click.UsageError("Name the file to write with -o, such as vectors.parquet.")
    _report(embedding.embed(load(model, beam_flags), queries, output, options, escape))


@click.command(cls=BeamCommand)
@click.argument("model")
@click.option("--format", "kind", type=click.Choice([*embedding.EXPORTS, "serving"]), required=True)
@click.option("-o", "--output", metavar="PATH", required=True, help="The file or folder to write.")
@click.option("--overwrite", is_flag=True, help="Let a serving copy replace an older one.")
def export(model: str, kind: str, output: str, overwrite: bool, beam_flags: Sequence[str]) -> None:
    """Write the published words and their vectors, most frequent first.

    word2vec is binary if the name ends in .bin, and text otherwise. It and npy come with
    FILE.json, which names their space. `serving` is a model that scores but holds no counts.

    \b
    Examples:
      querysim export model --format word2vec -o words.bin
      querysim export model --format serving -o served
    """
    scorer = load(model, beam_flags)
    if kind == "serving":
        left_out = export_serving(model, output, overwrite)
        words = load(output).manifest.words
        tell(f"{output}: a serving copy of {words:,} words, space {scorer.space}.")
        if told := [f"{count:,} {what}" for what, count in left_out.items() if count]:
            tell(f"Left out, as they may be private: {', '.join(told)}. Their scores differ.")
    else:
        _report(embedding.export(scorer, output, kind))


def _report(written: embedding.VectorFile) -> None:
    tell(f"Wrote {written.rows:,} vectors of {written.dimensions} numbers, space {written.space}.")
    if written.zero_rows:
        tell(f"Queries with no vector, written as zeros: {written.zero_rows:,}.")
