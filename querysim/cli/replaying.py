"""The command that tries rules and rewrites on a dump's held-out queries."""

import json
import textwrap
from collections.abc import Sequence

import click

from querysim import files, tables
from querysim.cli.evaluate import columns
from querysim.cli.jobs import BeamCommand, catalogue_option, json_option, progress_bar, set_option
from querysim.cli.table_flags import read_options, write_options
from querysim.dumps.layouts import FLAGS
from querysim.evaluation.bm25 import Rules
from querysim.evaluation.judged import JUDGEMENTS
from querysim.evaluation.replay import expansions, read_replay
from querysim.model import load
from querysim.presets import resolve
from querysim.results.review import accepted_synonyms
from querysim.results.rewriting import Rewriter
from querysim.results.synonyms import propose_synonyms
from querysim.results.team_rules import TeamRules

_RULES_SHOWN, _WIDEST_CELL = 10, 60


@click.command(cls=BeamCommand)
@click.argument("dumps", nargs=-1, required=True, metavar="DUMP...")
@click.option(
    "--rules",
    "rule_files",
    multiple=True,
    metavar="FILE",
    help="Try these rules, and build no model. May be repeated.",
)
@click.option(
    "--phrases/--no-phrases",
    default=True,
    show_default=True,
    help="Whether a synonym's words must stand together, as in OpenSearch but not in Solr.",
)
@click.option(
    "--relevant-from",
    type=float,
    metavar="GRADE",
    help="The lowest grade that is relevant.  [default: by the range of the grades]",
)
@click.option(
    "--config", default="default", metavar="PRESET|FILE", help="The settings to build with."
)
@set_option
@catalogue_option
@json_option
@write_options
@read_options(JUDGEMENTS, FLAGS)
def replay(
    dumps: Sequence[str],
    rule_files: Sequence[str],
    phrases: bool,
    relevant_from: float | None,
    config: str,
    settings: dict[str, str],
    catalogue: str | None,
    as_json: bool,
    output: str | None,
    escape: bool,
    options: tables.ReadOptions,
    beam_flags: Sequence[str],
) -> None:
    """Measure what synonym rules and rewrites do to searches of your own results.

    A fifth of the queries are held out, and a model is built from the rest and thrown away
    afterwards. The held-out queries are then searched by BM25 over all the dumps' snippets: as
    typed, with the model's rules, and rewritten. -o lists each rule with the queries that it hurt.

    \b
    Examples:
      querysim replay clicks.parquet -o by-rule.csv
      querysim replay next-month.parquet --rules synonyms.txt
    """
    files.configure(beam_flags)
    rules: Rules = dict(TeamRules(rule_files, options.encoding).expansions)
    language = resolve(config, settings).text.language
    searches = read_replay(dumps, options, relevant_from, language, phrases, catalogue)
    plain, rewritten = searches.run(), {}
    if not rule_files:
        from querysim.pipelines.holding_out import without_held_out

        with (
            progress_bar() as progress,
            without_held_out(
                dumps,
                catalogue=catalogue,
                config=config,
                settings=settings,
                options=options,
                progress=progress,
            ) as path,
        ):
            model = load(path)
            rules = expansions(accepted_synonyms(model, propose_synonyms(model, words=0)))
            texts = [it.rewrite for it in map(Rewriter(model).rewrite, searches.queries)]
            rewritten["rewrite"] = searches.run(texts)
    outcomes = {"as typed": plain, "rules": searches.run(rules=rules), **rewritten}
    figures = {name: outcome.against(plain) for name, outcome in outcomes.items()}
    by_rule = searches.by_rule(rules)
    if output:
        tables.write_table(by_rule, output, escape)
    harmful = [row for row in by_rule.to_pylist() if row["worse"]]
    if as_json:
        report = {"queries": len(plain.ndcg), "rules": len(rules), "searches": figures}
        click.echo(json.dumps(report | {"harmful_rules": harmful}, indent=2, ensure_ascii=False))
        return
    click.echo(f"{len(plain.ndcg):,} held-out queries, {len(rules):,} rules.")
    click.echo(columns([_figures(name, it) for name, it in figures.items()]))
    if harmful:
        click.echo(f"\n{len(harmful):,} rules hurt a query. The worst first; -o FILE lists all:")
    for row in harmful[:_RULES_SHOWN]:
        line = "{word} => {synonyms}: {better} better, {worse} worse".format(**row)
        click.echo(f"{line} ({textwrap.shorten(row['hurt'], _WIDEST_CELL, placeholder=' ...')})")
    if rule_files:
        click.echo("If the rules were made from these queries, their gain is too high.", err=True)


def _figures(name: str, figures: dict[str, float]) -> dict[str, str]:
    return {
        "search": name,
        "ndcg@10": "{ndcg:.3f}".format(**figures),
        "change": "{change:+.4f}".format(**figures),
        "better": "{better:,}".format(**figures),
        "worse": "{worse:,}".format(**figures),
        "found": "{found:,} (x{found_ratio:.3f})".format(**figures),
    }
