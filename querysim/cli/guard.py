"""Checks that every command's arguments pass before any work: none is dropped, no file is lost."""

import copy
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

import click

from querysim import files
from querysim.errors import QuerysimError, SettingsError

# Flags that name something to write. Any other argument that names a file is taken for an input.
OUTPUT_FLAGS = {"--output", "--bad-rows", "--review", "--index"}
# The input whose rows and columns a command's result keeps, so that -o may replace it.
_KEPT = {
    "score": "pairs",
    "embed": "queries",
    "cluster": "queries",
    "related": "queries",
    "rewrite": "queries",
}


def guarded(command: click.Command, args: Sequence[str]) -> click.Command:
    """A copy of `command` that checks its outputs before it runs. `args` are its arguments."""
    _refuse_repeats(command, args)

    def run(**params: Any) -> Any:
        _check_outputs(command, params)
        return command.callback and command.callback(**params)

    checked = copy.copy(command)
    checked.callback = run
    return checked


def _refuse_repeats(command: click.Command, args: Sequence[str]) -> None:
    """Click would keep the last value of a flag that takes one, and drop the others."""
    options = {
        flag: option
        for option in command.params
        if isinstance(option, click.Option)
        for flag in option.opts + option.secondary_opts
    }
    seen: dict[tuple[str | None, str], str] = {}
    rest = iter(args)
    for arg in rest:
        if arg == "--":
            break
        flag, joined, value = arg.partition("=") if arg[:2] == "--" else (arg[:2], arg[2:], arg[2:])
        if (option := options.get(flag)) is None or option.count:
            continue
        if option.is_flag:
            value = flag if option.secondary_opts else ""
        elif not joined:
            value = " ".join(next(rest, "") for _ in range(option.nargs))
        key = value.partition("=")[0] if flag == "--set" else ""
        if (key or not option.multiple) and (
            first := seen.setdefault((option.name, key), value)
        ) != value:
            raise SettingsError(f"{flag} is given twice, as {first} and {value}. Keep one.")


def _check_outputs(command: click.Command, params: dict[str, Any]) -> None:
    named = [
        (param, value)
        for param in command.params
        if not isinstance(param.type, click.Choice)
        for value in _texts(params.get(param.name or ""))
    ]
    outputs = [(param, path) for param, path in named if OUTPUT_FLAGS.intersection(param.opts)]
    if not outputs:
        return
    from querysim.tables.writing import protect_models

    files.configure(params.get("beam_flags", ()))
    for written, output in outputs:
        protect_models(output)
        for param, given in named:
            if param is written or (written.name == "output" and _keeps(command, params, param)):
                continue
            twice = (param, given) in outputs and _real(given) == _real(output)
            if twice or any(_replaces(output, path) for path in _matches(given)):
                raise SettingsError(
                    f"{_label(written)} {output} would replace a file of {_label(param)} {given}. "
                    "Name another file."
                )


def _replaces(output: str, path: str) -> bool:
    """Whether `output` is the file `path`, or a data file in that folder. A model is refused."""
    from querysim.tables.dumps import NOT_DATA
    from querysim.tables.writing import is_model

    if not PurePosixPath(_real(output)).is_relative_to(_real(path)):
        return False
    below = _real(output).removeprefix(_real(path))
    if below and is_model(path):
        raise SettingsError(f"{output} is inside the model {path}. Write it somewhere else.")
    return _is_file(output) and not NOT_DATA.search(below)


def _keeps(command: click.Command, params: dict[str, Any], read: click.Parameter) -> bool:
    """Whether -o names the input `read`, and holds all of it. A workbook may have other sheets."""
    return (
        _KEPT.get(command.name or "") == read.name
        and _real(params[read.name or ""]) == _real(params["output"])
        and not params.get("summary")
        and not params["output"].lower().endswith(".xlsx")
    )


def _label(param: click.Parameter) -> str:
    return max(param.opts, key=len) if isinstance(param, click.Option) else "the input"


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | tuple | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif isinstance(value, str | os.PathLike) and value not in ("", "-"):
        yield os.fspath(value)


def _matches(given: str) -> list[str]:
    """The path itself, and the matches of a glob. The command reports a path that is wrong."""
    with suppress(OSError, ValueError, QuerysimError):
        if any(sign in given for sign in "*?["):
            return [given, *files.expand(given)]
    return [given]


def _is_file(path: str) -> bool:
    if files.is_remote(path):
        return [file.path for file in files.walk(path)] == [path]
    return os.path.isfile(path)  # noqa: PTH113


def _real(path: str) -> str:
    return path.rstrip("/") if files.is_remote(path) else os.path.realpath(path)
