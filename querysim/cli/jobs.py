"""What the commands that run Beam jobs share: flags, the progress bar and the closing summary."""

import dataclasses
import json
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from querysim.dumps.diagnosis import FILTERS

if TYPE_CHECKING:
    from querysim.pipelines import Summary

_JOINED = {
    "products": "The catalogue has {:,} rows.",
    "products_unclicked": "  counted without a query, since nobody clicked them: {:,}",
    "clicks_read": "Joined {:,} logged rows.",
    "clicks_without_id": "  left out: {:,} without an id",
    "events_read": "Joined {:,} UBI events.",
    "events_ignored": "  left out: {:,} that are no impression, click or purchase of a result",
    "events_without_query": "  left out: {:,} whose query_id is not among the queries",
    "unmatched_ids": "  left out: {:,} whose id is not in the catalogue",
}


class BeamCommand(click.Command):
    """Passes the flags that are Beam's to the command as `beam_flags`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        own = {name for param in self.get_params(ctx) for name in param.opts + param.secondary_opts}
        theirs: list[str] = []
        if any(arg[:2] == "--" and arg.partition("=")[0] not in {*own, "--"} for arg in args):
            _hush()
            from querysim.pipelines.launch.runner import split_flags

            theirs, args = split_flags(args, own)
        rest = super().parse_args(ctx, args)
        ctx.params["beam_flags"] = theirs
        return rest

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_paragraph()
        formatter.write_text("Beam's own flags, such as --runner, pass through.")


def _parse_settings(
    _: click.Context, __: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    if bare := [setting for setting in given if "=" not in setting]:
        raise click.BadParameter(f"{bare[0]} is not KEY=VALUE, such as sketch.width=4096.")
    pairs = (setting.split("=", 1) for setting in given)
    return {key.strip(): value for key, value in pairs}


set_option = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_parse_settings,
    help="Change one setting. May be repeated.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
glossary_option = click.option(
    "--glossary",
    multiple=True,
    metavar="FILE|wordnet",
    help="Rows of (term, definition) that sharpen the terms' vectors. May be repeated.",
)
catalogue_option = click.option(
    "--catalogue",
    "--catalog",
    metavar="FILE",
    help="Rows of (id, text), for inputs that are logs of (query, id) or UBI queries and events.",
)
log_option = click.option(
    "--log",
    multiple=True,
    metavar="FILE",
    help="Queries without snippets, with their counts if it has any. May be repeated.",
)
date_option = click.option("--date", metavar="DATE", help="The dumps' date, as 2026-03-31. [now]")


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """A bar on a terminal; nothing in a log."""
    _hush()
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = *Progress.get_default_columns()[:3], TimeElapsedColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("Starting", total=1.000001)
        yield lambda doing, share: bar.update(task, description=doing, completed=share)


def run_job(name: str, as_json: bool, *args: Any, **kwargs: Any) -> None:
    """Run one of `querysim.pipelines` under a progress bar, and tell what it did."""
    with progress_bar() as progress:
        from querysim import pipelines

        summary = getattr(pipelines, name)(*args, progress=progress, **kwargs)
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(summary), indent=2))
    else:
        click.echo("\n".join(_tell(summary)), err=True)


def _tell(summary: "Summary") -> Iterator[str]:
    counters = summary.counters
    yield from (line.format(counters[name]) for name, line in _JOINED.items() if counters.get(name))
    if read := counters.get("snippets_read"):
        yield f"Read {read:,} snippets and kept {counters.get('snippets_kept', 0):,}."
        for name, cause in FILTERS.items():
            if counters.get(name):
                yield f"  filtered: {counters[name]:,} {cause}"
        if repeated := counters.get("snippets_repeated"):
            yield f"  repeats, which count only up to a cap: {repeated:,}"
        kept, words = counters.get("words_kept", 0), counters.get("words_read", 0)
        yield f"Kept {kept:,} of their {words:,} words; the rest are stop words."
    if queries := counters.get("queries_read"):
        yield f"Read {queries:,} queries without snippets."
    if definitions := counters.get("definitions"):
        yield f"Read {definitions:,} definitions."
    if "texts_encoded" in counters:
        yield f"Taught by {summary.teacher}, which encoded {counters['texts_encoded']:,} new texts."
    if summary.bad_rows_file:
        yield f"Skipped {counters['bad_rows']:,} bad rows: see {summary.bad_rows_file}."
    for label, names in (
        ("Added", summary.added),
        ("Removed", summary.removed),
        ("Already counted", summary.known),
        ("Passed over as forgotten (--restore takes them back)", summary.forgotten),
        ("Left for later, still being written", summary.waiting),
    ):
        if names:
            shown = ", ".join(name.rpartition("/")[2] for name in names[:3])
            yield f"{label}: {shown}" + f" and {len(names) - 3:,} more" * (len(names) > 3)
    if summary.quality:
        yield "Quality: {before:.4f} before, {after:.4f} after.".format(**summary.quality)
    yield from summary.notes
    state = f"written in {summary.seconds:.1f} s" if summary.changed else "unchanged"
    yield f"{summary.model}: {summary.words:,} words from {summary.snippets:,} snippets, {state}."


def _hush() -> None:
    # Beam logs every error that it also raises, and warns of things that are not the user's doing.
    if not os.environ.get("QUERYSIM_DEBUG"):
        logging.disable(logging.CRITICAL)
