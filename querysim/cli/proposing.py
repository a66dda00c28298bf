"""The command that writes synonym rules."""

from collections.abc import Sequence

import click

from querysim import files, tables
from querysim.cli.jobs import BeamCommand
from querysim.cli.opening import open_model, tell
from querysim.cli.table_flags import read_options
from querysim.errors import SettingsError
from querysim.presets import resolve
from querysim.results import review, rules
from querysim.results.synonyms import WORDS, propose_synonyms


@click.command(cls=BeamCommand)
@click.argument("model")
@click.option(
    "--format", "kind", type=click.Choice(list(rules.FORMATS)), default="solr", show_default=True
)
@click.option("-o", "--output", metavar="FILE", help="Where the rules go.  [default: printed]")
@click.option(
    "--review", "review_file", metavar="FILE", help="Also write every candidate to this table."
)
@click.option(
    "--from-review", metavar="FILE", help="Make rules of a sheet's accepted rows instead."
)
@click.option(
    "--words",
    type=click.IntRange(2),
    default=WORDS,
    show_default=True,
    help="How many of the commonest words to look among.",
)
@click.option("--stop-words", metavar="FILE", help="Your analyser's stop words, one a line.")
@read_options(review.SHEET)
def synonyms(
    model: str,
    kind: str,
    output: str | None,
    review_file: str | None,
    from_review: str | None,
    words: int,
    stop_words: str | None,
    options: tables.ReadOptions,
    beam_flags: Sequence[str],
) -> None:
    """Write synonym rules for Solr, Elasticsearch or OpenSearch.

    Only the surest pairs become rules. For more, write a review sheet, set its accept column to
    yes, no or one-way, and read it back.

    \b
    Examples:
      querysim synonyms model --format solr -o synonyms.txt --review review.xlsx
      querysim synonyms model --format elasticsearch -o set.json --from-review review.xlsx
    """
    if review_file and from_review:
        raise click.UsageError(
            "--review writes a sheet and --from-review reads one: give only one."
        )
    scorer = open_model(model, beam_flags, output, review_file)
    stop = resolve(settings={"text.stop_words": stop_words or "none"}).text.stop_words
    if from_review:
        pairs = review.accepted_synonyms(scorer, from_review, stop, options)
        tell(f"Accepted {len(pairs):,} expansions from {from_review}.")
    else:
        if review_file and files.exists(review_file):
            raise SettingsError(
                f"{review_file} exists, and may hold a review. Move it, or name another."
            )
        writer = tables.Writer(review_file)
        candidates = propose_synonyms(scorer, words, stop)
        pairs = review.accepted_synonyms(scorer, candidates, stop)
        if review_file:
            with writer:
                writer.write(candidates)
        rest = f"all are in {review_file}" if review_file else "--review FILE lists them all"
        tell(f"Accepted {len(pairs) // 2:,} of {len(candidates):,} candidate pairs; {rest}.")
    if output:
        paths = rules.write_synonyms(pairs, kind, output)
        if len(paths) > 1:
            tell(f"One set cannot hold so many rules, so there are several: {', '.join(paths)}.")
        return
    first, *more = rules.render(pairs, kind)
    if more:
        raise click.UsageError("These rules need more than one set. Name a file with -o.")
    click.echo(first, nl=False)
