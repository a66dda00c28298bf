"""The command that measures a model against rated pairs."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any

import click

from querysim import files, tables
from querysim.cli.compare import blend_option
from querysim.cli.jobs import BeamCommand, json_option
from querysim.cli.table_flags import read_options
from querysim.evaluation import Result, Scorer, difference, evaluate, mean, read_rated
from querysim.evaluation.agreement import CUTOFFS, RESAMPLES
from querysim.evaluation.baselines import BASELINES
from querysim.evaluation.metrics import CORRELATIONS
from querysim.model import load
from querysim.presets import resolve

Record = dict[str, Any]


@click.command("evaluate", cls=BeamCommand)
@click.argument("model")
@click.argument("rated", nargs=-1, required=True)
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
    help="The lowest rating that is relevant.  [default: the middle of the range]",
)
@click.option("--input", "dumps", multiple=True, metavar="DUMP", help="For sahami-heilman.")
@blend_option
@json_option
@read_options(tables.RATED, tables.DUMP)
def evaluate_command(
    model: str,
    rated: Sequence[str],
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
    """Measure how well a model agrees with rated pairs (columns left, right, score).

    A file with a group column also gets mAP, precision and nDCG. A pair that cannot be scored
    counts as unrelated. In place of a model, name a baseline: word-edit, sorted-word-edit or
    sahami-heilman.

    \b
    Examples:
      querysim evaluate model rated/*.tsv
      querysim evaluate model rated.tsv --against last-week
      querysim evaluate model rated.tsv --against sahami-heilman --input dump.parquet
    """

    def scorer(name: str, encoder: str | None = None) -> Scorer:
        if encoder:
            return load(name, beam_flags).blend(encoder)
        if name in BASELINES and not files.exists(name):
            return BASELINES[name](dumps, options, resolve().text)
        return load(name, beam_flags)

    def results(judged: Scorer) -> list[Result]:
        draws = resamples if intervals or against else 0
        each = [evaluate(judged, pairs, resamples=draws, **ranking) for pairs in sets]
        return [*each, mean(each)]

    files.configure(beam_flags)
    sets = [read_rated(path, options) for path in rated]
    first, *others = [scorer(model, blend), *([scorer(against)] if against else [])]
    ours, *theirs = map(results, (first, *others))
    records = [_record(*same_set) for same_set in zip(ours, *theirs, strict=True)]
    if as_json:
        click.echo(json.dumps({"sets": records[:-1], "mean": records[-1]}, indent=2))
    else:
        click.echo(_tell(records if len(sets) > 1 else records[:-1]))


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
        return _columns([row for record in records for row in _in_detail(record)])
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
    return "\n\n".join(_columns(table) for table in (rows, ranked) if table)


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


def _columns(rows: list[dict[str, str]]) -> str:
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, *([row.get(name, "") for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]).rstrip()
        for line in lines
    )
