"""Commands that make a model."""

from typing import Any

import click

from querysim.cli.jobs import (
    BeamCommand,
    catalogue_option,
    date_option,
    glossary_option,
    json_option,
    log_option,
    run_job,
    set_option,
)
from querysim.cli.table_flags import read_options
from querysim.dumps.layouts import FLAGS

_output = click.option("-o", "--output", required=True, metavar="MODEL", help="The new model.")
_overwrite = click.option("--overwrite", is_flag=True, help="Replace a model that is there.")
_teacher = click.option(
    "--teacher",
    metavar="ENCODER",
    help="Also learn from this pretrained encoder: a hub name or a folder. 'none' drops one.",
)
_CONFIG_HELP = "A preset (default, thesis, ...) or a TOML file of settings."


@click.command(cls=BeamCommand)
@click.argument("inputs", nargs=-1)
@_output
@click.option("--config", default="default", metavar="PRESET|FILE", help=_CONFIG_HELP)
@set_option
@_teacher
@_overwrite
@catalogue_option
@log_option
@glossary_option
@date_option
@json_option
@read_options(FLAGS)
def build(as_json: bool, **arguments: Any) -> None:
    """Build a model from (query, snippet) dumps: files, folders or globs.

    \b
    Examples:
      querysim build dumps/*.parquet -o model
      querysim build clicks.csv --catalogue products.csv -o model
      querysim build --log keywords.csv --teacher sentence-transformers/all-MiniLM-L6-v2 -o model
      querysim build log.csv -o model --config thesis --set context.window=2
      querysim build s3://logs/2026 -o s3://models/web --runner=FlinkRunner
    """
    run_job("build", as_json, **arguments)


@click.command(cls=BeamCommand)
@click.argument("models", nargs=-1, required=True)
@_output
@set_option
@_teacher
@_overwrite
@json_option
def merge(as_json: bool, **arguments: Any) -> None:
    """Join models that were built apart, as if built from all their dumps.

    \b
    Example:
      querysim merge europe america -o world
    """
    run_job("merge", as_json, **arguments)


@click.command(cls=BeamCommand)
@click.argument("model")
@_output
@click.option("--config", metavar="PRESET|FILE", help=_CONFIG_HELP)
@set_option
@_teacher
@_overwrite
@json_option
def derive(as_json: bool, **arguments: Any) -> None:
    """Make new vectors from a model's counts, without the source text.

    \b
    Example:
      querysim derive model -o small --set vectors.dimensions=100
    """
    run_job("derive", as_json, **arguments)
