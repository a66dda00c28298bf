"""The `querysim` command. Each subcommand is imported only when it runs."""

import gc
import os
import sys
import warnings
from importlib import import_module
from typing import NoReturn

import click

from querysim.cli.guard import guarded
from querysim.cli.stopping import stoppable
from querysim.errors import QuerysimError

COMMANDS = {
    "build": "building:build",
    "compare": "compare:compare",
    "score": "scoring_pairs:score",
    "evaluate": "evaluate:evaluate_command",
    "sweep": "sweep:sweep",
    "info": "inspecting:info",
    "update": "refreshing:update",
    "forget": "refreshing:forget",
    "merge": "building:merge",
    "derive": "building:derive",
    "verify": "inspecting:verify",
    "diff": "diff:diff",
    "related": "relating:related",
    "rewrite": "rewrite:rewrite",
    "cluster": "cluster:cluster",
    "synonyms": "proposing:synonyms",
    "replay": "replaying:replay",
    "embed": "exporting:embed",
    "export": "exporting:export",
    "serve": "serve:serve",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            ctx.fail(f"there is no command {cmd_name}. Choose from: {', '.join(COMMANDS)}.")
        module, name = COMMANDS[cmd_name].split(":")
        command: click.Command = getattr(import_module(f"querysim.cli.{module}"), name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        return name, command and guarded(command, rest), rest


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="querysim")
def cli() -> None:
    """Learn what search queries mean from your own (query, snippet) dumps.

    \b
    Examples:
      querysim build dumps/*.parquet -o model
      querysim compare model "cheap flights" "budget airline tickets"
      querysim score model pairs.csv -o scored.csv
    """


class _WithoutPandas:
    """No command needs pandas, but Arrow and Beam take the time to import it if they can."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def main() -> NoReturn:
    """Run the command in `sys.argv`. An error becomes one line and an exit code."""
    if not os.environ.get("QUERYSIM_DEBUG"):
        warnings.simplefilter("ignore")
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    sys.meta_path.insert(0, _WithoutPandas())
    # Importing Beam makes so many objects that searching them for garbage takes half a second.
    gc.set_threshold(50_000)
    try:
        with stoppable():
            code = cli.main(prog_name="querysim", standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        code = error.exit_code
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "querysim"
        code = _fail(f"{error.format_message()} See `{command} --help`.", error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        code = _fail("interrupted.", 130)
    except QuerysimError as error:
        code = _fail(str(error), error.exit_code)
    except BrokenPipeError:
        os._exit(141)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        code = _fail(f"{place}{error.strerror or error}.", 1)
    except MemoryError:
        code = _fail("out of memory. Lower run.memory, or use a narrower sketch.", 1)
    gc.freeze()  # Spares the last search, too.
    sys.exit(code or 0)


def _fail(message: str, code: int) -> int:
    if os.environ.get("QUERYSIM_DEBUG"):
        raise
    click.echo(f"error: {message}", err=True)
    return code
