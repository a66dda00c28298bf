"""The command that writes synonym rules."""

from collections.abc import Sequence

import click

from querysim import files, tables
from querysim.cli.jobs import BeamCommand
from querysim.cli.opening import tell
from querysim.cli.table_flags import read_options
from querysim.errors import SettingsError
from querysim.model import load
from querysim.presets import resolve
from querysim.results import review, rules
from querysim.results.synonyms import WORDS, propose_synonyms
from querysim.results.team_rules import TeamRules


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
    "--from-review",
    metavar="FILE",
    help="Make rules of a sheet's accepted rows. With --review, carry its answers forward.",
)
@click.option(
    "--existing",
    multiple=True,
    metavar="FILE",
    help="Rules that you ship already: none is repeated or undone. May be repeated.",
)
@click.option(
    "--words",
    type=click.IntRange(0),
    default=WORDS,
    show_default=True,
    help="Among how many of the commonest words --review also lists those that are merely alike.",
)
@click.option("--stop-words", metavar="FILE", help="Your analyser's stop words, one a line.")
@read_options(review.SHEET)
def synonyms(
    model: str,
    kind: str,
    output: str | None,
    review_file: str | None,
    from_review: str | None,
    existing: Sequence[str],
    words: int,
    stop_words: str | None,
    options: tables.ReadOptions,
    beam_flags: Sequence[str],
) -> None:
    """Write synonym rules for Solr, Elasticsearch, OpenSearch or Querqy.

    The rules lead from what people type to what their results say: misspellings, spacing,
    abbreviations, acronyms and synonyms. Only those that the results bear out are written. For
    more, write a review sheet, set its accept column to yes, no or one-way, and read it back.

    \b
    Examples:
      querysim synonyms model -o synonyms.txt --review may.xlsx
      querysim synonyms model -o set.json --format elasticsearch --from-review may.xlsx
      querysim synonyms model -o synonyms.txt --from-review may.xlsx --review june.xlsx
    """
    scorer = load(model, beam_flags)
    stop = resolve(settings={"text.stop_words": stop_words or "none"}).text.stop_words
    team = TeamRules(existing, options.encoding)
    if review_file and files.exists(review_file):
        raise SettingsError(
            f"{review_file} exists, and may hold a review. Move it, or name another."
        )
    if from_review and not review_file:
        pairs = review.accepted_synonyms(scorer, from_review, stop, options, weights=True)
        tell(f"Accepted {len(pairs):,} expansions from {from_review}.")
    else:
        writer = tables.Writer(review_file)
        sheet = propose_synonyms(
            scorer,
            words if review_file else 0,
            stop,
            last_review=from_review,
            existing=team,
            options=options,
        )
        pairs = review.accepted_synonyms(scorer, sheet, stop, weights=True)
        if review_file:
            with writer:
                writer.write(sheet)
        tell(_summary(sheet.to_pylist(), review_file, scorer.config.context.log))
    if refused := {it[:2]: why for it in pairs if (why := team.objection(*it[:2]))}:
        pairs = [it for it in pairs if it[:2] not in refused]
        for (word, synonym), why in refused.items():
            tell(f"Left out {word} => {synonym}: {why}.")
    if output:
        paths = rules.write_synonyms(pairs, kind, output)
        if len(paths) > 1:
            tell(f"One set cannot hold so many rules, so there are several: {', '.join(paths)}.")
        return
    first, *more = rules.render(pairs, kind)
    if more:
        raise click.UsageError("These rules need more than one set. Name a file with -o.")
    click.echo(first, nl=False)


def _summary(rows: list[review.Row], review_file: str | None, logs: bool) -> str:
    """How many rows of a sheet are accepted or, if it has no mined rule, why that may be."""
    accepted = sum(review.directions(row["accept"]) > 0 for row in rows)
    rest = f"all are in {review_file}" if review_file else "--review FILE lists them all"
    summary = f"Accepted {accepted:,} of {len(rows):,} candidates; {rest}."
    if rows and "new" in rows[0]:
        summary += f" {sum(row['new'] == 'yes' for row in rows):,} are new."
    if not logs:
        summary += (
            " Rules come from logged queries, which this model does not keep."
            " Build it again with the default preset."
        )
    elif not accepted:
        summary += (
            " Rules need dumps of real searches, whose results use other words than were typed."
        )
    return summary
