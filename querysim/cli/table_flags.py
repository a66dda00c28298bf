"""The flags of every command that reads or writes a table."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import click

from querysim.tables import BAD_ROWS_FILE, Kind, ReadOptions, Writer, notes
from querysim.tables.encoders import ENCODERS
from querysim.tables.formats import FORMATS
from querysim.tables.roles import Role
from querysim.tables.sources import extensions

Command = Callable[..., Any]

_FILE_FLAGS = (
    click.option(
        "--encoding", default="utf-8", metavar="NAME", help="Encoding of text files, if not UTF-8."
    ),
    click.option(
        "--input-format", type=click.Choice(list(FORMATS)), help="Format, if it is not recognised."
    ),
    click.option("--delimiter", metavar="CHAR", help="What separates cells: a character or 'tab'."),
    click.option("--header/--no-header", default=None, help="Whether a row names the columns."),
    click.option("--quotes/--no-quotes", default=None, help="Whether quotes enclose cells."),
    click.option("--decimal-mark", type=click.Choice([".", ","]), help="Settles 1,234 and 1.234."),
    click.option("--sheet", metavar="NAME", help="Sheet of an xlsx workbook."),
    click.option("--skip-bad-rows", is_flag=True, help="Count malformed rows and go on."),
    click.option(
        "--bad-rows", metavar="FILE", help=f"Where skipped rows go.  [default: {BAD_ROWS_FILE}]"
    ),
)


def read_options(*kinds: Kind) -> Callable[[Command], Command]:
    """Add the flags that suit these kinds of table, and pass them on as `options`."""
    roles = {role.name: role for kind in kinds for role in kind.roles}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(*args: Any, **flags: Any) -> Any:
            named = {name: tuple(dict.fromkeys(flags.pop(f"{name}_column"))) for name in roles}
            delimiter, bad_rows = flags.pop("delimiter"), flags.pop("bad_rows")
            skip = flags.pop("skip_bad_rows") or bad_rows is not None
            options = ReadOptions(
                columns={name: it if len(it) > 1 else it[0] for name, it in named.items() if it},
                encoding=flags.pop("encoding"),
                skip_bad_rows=skip,
                bad_rows=_writable(bad_rows or BAD_ROWS_FILE) if skip else None,
                format=flags.pop("input_format"),
                delimiter="\t" if delimiter in ("tab", r"\t") else delimiter,
                header=flags.pop("header"),
                quotes=flags.pop("quotes"),
                decimal_mark=flags.pop("decimal_mark"),
                sheet=flags.pop("sheet"),
                unescape=flags.get("escape", True),
            )
            notes.listeners[:] = [_tell_once]
            return command(*args, options=options, **flags)

        decorated: Command = run
        for flag in reversed([*map(_column_flag, roles.values()), *_FILE_FLAGS]):
            decorated = flag(decorated)
        return decorated

    return decorate


def write_options_with(*others: str) -> Callable[[Command], Command]:
    """Add `output` and `escape`. `others` are extensions that the command writes by itself."""
    output = click.option(
        "-o",
        "--output",
        metavar="FILE",
        callback=lambda _context, _flag, path: _writable(path, others),
        help=f"A file ending in {', '.join((*others, *ENCODERS))}. Without it, TSV is printed.",
    )
    escape = click.option(
        "--escape/--no-escape",
        default=True,
        help="Put an apostrophe before cells that a spreadsheet would run.  [default: escape]",
    )
    return lambda command: output(escape(command))


def write_options(command: Command) -> Command:
    """Add `output` and `escape` to `command`, which writes tables only."""
    return write_options_with()(command)


def _column_flag(role: Role) -> Callable[[Command], Command]:
    usage = "by name, dotted path or position" if role.names else "which is used only when named"
    several = " Repeat it to join a title and a description." * (role.holds == "prose")
    explained = f"The {role.name} column, {usage}.{several}"
    return click.option(role.flag, multiple=True, metavar="COLUMN", help=explained)


@functools.cache
def _tell_once(message: str) -> None:
    # Looking the stream up now lets a progress bar keep the line above itself.
    print(message, file=sys.stderr)


def _writable(path: str | None, others: tuple[str, ...] = ()) -> str | None:
    """Refuse a name that gives no format before any work is done."""
    if path is None or extensions(path)[0] not in others:
        Writer(path)
    return path
