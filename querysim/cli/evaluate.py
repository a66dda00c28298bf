"""The command that measures a model against rated pairs, or on finding rewrites."""

import dataclasses
import json
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import click

from querysim import files, tables
from querysim.cli.compare import blend_option
from querysim.cli.jobs import BeamCommand, catalogue_option, json_option, progress_bar, set_option
from querysim.cli.table_flags import read_options
from querysim.dumps.layouts import FLAGS
from querysim.evaluation import (
    Check,
    Rated,
    Result,
    RewriteTask,
    Scorer,
    difference,
    evaluate,
    mean,
    read_check,
    read_judged,
)
from querysim.evaluation.agreement import CUTOFFS, RESAMPLES
from querysim.evaluation.baselines import BASELINES
from querysim.evaluation.checks import holds
from querysim.evaluation.held_out import METRIC
from querysim.evaluation.judged import JUDGEMENTS, read_groups
from querysim.evaluation.metrics import CORRELATIONS
from querysim.evaluation.rivals import USUAL_ENCODER, compare_on, pretrained
from querysim.model import load
from querysim.presets import resolve

Record = dict[str, Any]


@click.command("evaluate", cls=BeamCommand)
@click.argument("paths", nargs=-1, required=True, metavar="MODEL FILE... | DUMP... --held-out")
@click.option("--held-out", is_flag=True, help="Build from the dumps, less the queries to test on.")
@click.option("--config", metavar="PRESET|FILE", help="The settings to build with, for --held-out.")
@set_option
@catalogue_option
@click.option("--teacher", metavar="ENCODER", help="The teacher to build with, for --held-out.")
@click.option("--encoder", metavar="ENCODER", help="A pretrained encoder to compare rewrites with.")
@click.option("--intervals", is_flag=True, help="Add 95% bootstrap confidence intervals.")
@click.option("--against", metavar="MODEL", help="Test the difference from this model or baseline.")
@click.option(
    "--resamples", type=click.IntRange(100, 100_000), default=RESAMPLES, show_default=True
)
@click.option(
    "-k",
    "cutoffs",
    type=click.IntRange(min=1),
    multiple=True,
    default=CUTOFFS,
    show_default=True,
    help="Cutoff for precision and nDCG. May be repeated.",
)
@click.option(
    "--relevant-from",
    type=float,
    metavar="RATING",
    help="The lowest rating or grade that is relevant.  [default: by the range of the ratings]",
)
@click.option("--input", "dumps", multiple=True, metavar="DUMP", help="For sahami-heilman.")
@blend_option
@json_option
@read_options(tables.RATED, JUDGEMENTS, FLAGS)
def evaluate_command(
    paths: Sequence[str],
    held_out: bool,
    config: str | None,
    settings: dict[str, str],
    catalogue: str | None,
    teacher: str | None,
    encoder: str | None,
    intervals: bool,
    against: str | None,
    resamples: int,
    dumps: Sequence[str],
    blend: str | None,
    as_json: bool,
    options: tables.ReadOptions,
    beam_flags: Sequence[str],
    **ranking: Any,
) -> None:
    """Measure a model on rated pairs (left, right, score), or on finding rewrites.

    Rewrites are measured on a dump, or on a file of (query, group): a fifth of the queries are
    held out, and each must find the others that share its results or its group. With --held-out,
    name dumps alone: a model is built without those queries, and thrown away afterwards.

    Rated pairs with a group column also get mAP, precision and nDCG. For rated pairs, a baseline
    can stand in place of a model: word-edit, sorted-word-edit or sahami-heilman.

    \b
    Examples:
      querysim evaluate clicks.parquet --held-out
      querysim evaluate model rated/*.tsv groups.csv
      querysim evaluate model rated.tsv --against last-week
      querysim evaluate model rated.tsv --against sahami-heilman --input dump.parquet
    """

    def scorer(name: str, blended: str | None = None) -> Scorer:
        if name in BASELINES and not blended and not files.exists(name):
            return BASELINES[name](dumps, options, resolve().text)
        return load(name, beam_flags).blend(blended) if blended else load(name, beam_flags)

    def results(judged: Scorer) -> list[Result]:
        draws = resamples if intervals or against else 0
        each = [evaluate(judged, pairs, resamples=draws, **ranking) for pairs in sets]
        return [*each, mean(each)]

    files.configure(beam_flags)
    relevant_from = ranking["relevant_from"]
    given = {"config": config, "settings": settings, "teacher": teacher, "catalogue": catalogue}
    if (building := {name: value for name, value in given.items() if value}) and not held_out:
        raise click.UsageError("--config, --set, --teacher and --catalogue need --held-out.")
    if not held_out and len(paths) == 1:
        raise click.UsageError(
            "Name a model and then the files to measure it on, or dumps alone with --held-out."
        )
    peer = pretrained(encoder or teacher) if encoder or teacher else None
    with ExitStack() as stack:
        if held_out:
            checks, model = _hold_out(stack, paths, options, relevant_from, building)
            name = "querysim"
        else:
            checks = [read_check(path, options, relevant_from) for path in paths[1:]]
            name = model = paths[0]
        scorers = [(name, scorer(model, blend)), *([(against, scorer(against))] if against else [])]
        report: Record = {}
        told = []
        if sets := [it for it in checks if isinstance(it, Rated)]:
            ours, *theirs = (results(it) for _, it in scorers)
            records = [_record(*same_set) for same_set in zip(ours, *theirs, strict=True)]
            report |= {"sets": records[:-1], "mean": records[-1]}
            told.append(_tell(records if len(sets) > 1 else records[:-1]))
        if tasks := [it for it in checks if isinstance(it, RewriteTask)]:
            peer = peer or pretrained(None)
            report["rewrites"] = [compare_on(it, scorers, peer, resamples) for it in tasks]
            told += map(_tell_rewrites, report["rewrites"])
    click.echo(json.dumps(report, indent=2) if as_json else "\n\n".join(told))
    if tasks and not peer:
        click.echo(f"To compare with a transformer too, add --encoder {USUAL_ENCODER}.", err=True)
    if tasks and not held_out:
        click.echo(
            "If the model has learnt from these queries, its figure is too high: see --held-out.",
            err=True,
        )


def _hold_out(
    stack: ExitStack,
    paths: Sequence[str],
    options: tables.ReadOptions,
    relevant_from: float | None,
    building: dict[str, Any],
) -> tuple[list[Check], str]:
    """The tasks of `paths`, and the path of a model without their queries, until `stack` ends."""
    first, catalogue = paths[0], building.get("catalogue")
    is_dump = catalogue or holds(first, JUDGEMENTS, options)
    logs = paths if not is_dump and holds(first, tables.GROUPS, options) else ()
    checks: list[Check] = [read_groups(path, options) for path in logs]
    checks = checks or [read_judged(paths, options, relevant_from, catalogue)]
    with progress_bar() as progress:
        from querysim.pipelines.holding_out import without_held_out

        dumps = () if logs else paths
        built = without_held_out(dumps, logs, options=options, progress=progress, **building)
        return checks, stack.enter_context(built)


def _record(result: Result, other: Result | None = None) -> Record:
    record = {"name": result.name, "pairs": result.pairs, "coverage": result.coverage}
    record |= result.metrics
    if result.draws:
        record["intervals"] = {name: result.interval(name) for name in result.draws}
    if other:
        record["against"] = _record(other)
        record["difference"] = {
            name: dataclasses.asdict(difference(result, other, name)) for name in result.metrics
        }
    return record


def _tell(records: list[Record]) -> str:
    """A row for each set; with intervals, a row for each metric of each set."""
    if "intervals" in records[0]:
        return columns([row for record in records for row in _in_detail(record)])
    rows = [
        {"set": record["name"], "pairs": f"{record['pairs']:,}"}
        | {"coverage": f"{record['coverage']:.1%}"}
        | {name: f"{record[name]:.3f}" for name in CORRELATIONS}
        for record in records
    ]
    ranked = [
        {"grouped set": record["name"]}
        | {name: f"{value:.3f}" for name, value in record.items() if name == "map" or "@" in name}
        for record in records
        if "map" in record
    ]
    return "\n\n".join(columns(table) for table in (rows, ranked) if table)


def _in_detail(record: Record) -> list[dict[str, str]]:
    rows = [{"set": record["name"], "metric": "coverage", "value": f"{record['coverage']:.1%}"}]
    if other := record.get("against"):
        rows[0] |= {"interval": "", "against": f"{other['coverage']:.1%}"}
    for name, (low, high) in record["intervals"].items():
        row = {
            "metric": name,
            "value": f"{record[name]:.3f}",
            "interval": f"{low:.3f} to {high:.3f}",
        }
        if other:
            gap = record["difference"][name]
            row |= {
                "against": f"{other[name]:.3f}",
                "difference": "{value:+.3f} ({low:+.3f} to {high:+.3f})".format(**gap),
                "p": f"{gap['p']:.3f}",
            }
        rows.append(row)
    return rows


def _tell_rewrites(record: Record) -> str:
    rows = []
    for system in record["systems"]:
        row = {"system": system["name"], METRIC: f"{system[METRIC]:.3f}"}
        row["interval"] = "{:.3f} to {:.3f}".format(*system["interval"])
        if gap := system.get("lead"):
            row["our lead"] = "{value:+.3f} ({low:+.3f} to {high:+.3f})".format(**gap)
            row["p"] = f"{gap['p']:.3f}"
        rows.append(row)
    title = "{name}: {asked:,} held-out queries look for rewrites among {logged:,} others."
    return f"{title.format(**record)}\n{columns(rows)}"


def columns(rows: list[dict[str, str]]) -> str:
    """`rows` as a table of aligned text, headed by their keys."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, *([row.get(name, "") for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]).rstrip()
        for line in lines
    )
