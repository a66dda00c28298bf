"""The command that scores a file of pairs."""

from collections.abc import Sequence

import click

from querysim import files, tables
from querysim.cli.compare import blend_option
from querysim.cli.jobs import BeamCommand, progress_bar, set_option
from querysim.cli.table_flags import read_options, write_options
from querysim.model import load
from querysim.tables.gathering import gather

# Each batch looks its words up anew, so a larger one costs less a pair.
_BATCH_BYTES = 48 << 20


@click.command(cls=BeamCommand)
@click.argument("model")
@click.argument("pairs")
@write_options
@click.option("--beam", is_flag=True, help="Score by a Beam join. Naming a runner does too.")
@blend_option
@set_option
@read_options(tables.PAIRS)
def score(
    model: str,
    pairs: str,
    output: str | None,
    escape: bool,
    beam: bool,
    blend: str | None,
    settings: dict[str, str],
    options: tables.ReadOptions,
    beam_flags: Sequence[str],
) -> None:
    """Add similarity and coverage to a table of query pairs ("-" for standard input).

    Similarity is empty for a pair that cannot be scored. Coverage is the share of the pair's words
    that the model knows.

    \b
    Examples:
      querysim score model pairs.csv -o scored.csv
      querysim score model pairs.parquet -o scored.parquet --beam
    """
    if beam or any(flag.startswith("--runner=") for flag in files.beam_flags(beam_flags)):
        with progress_bar() as progress:
            from querysim import pipelines

            pipelines.score(
                model,
                pairs,
                output,
                settings,
                options=options,
                blend=blend,
                escape=escape,
                beam_flags=beam_flags,
                progress=progress,
            )
        return
    if settings:
        raise click.UsageError("--set applies to --beam only. Other settings change with `derive`.")
    loaded = load(model, beam_flags)
    scorer = loaded.blend(blend) if blend else loaded
    with tables.Writer(output, escape) as writer:
        for batch in gather(tables.read(pairs, tables.PAIRS, options), _BATCH_BYTES):
            scores = scorer.score_table(batch.roles["left"], batch.roles["right"])
            writer.write(tables.with_columns(batch.original, scores))
