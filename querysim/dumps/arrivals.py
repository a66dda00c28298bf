"""What has landed, and whether it has finished landing."""

import os
import re
import time
from collections.abc import Collection, Sequence
from itertools import filterfalse
from pathlib import Path

from querysim import files, tables
from querysim.files import File
from querysim.store.manifest import digest, is_model
from querysim.tables.dumps import NOT_DATA

# Names under which downloaders, editors and Hadoop keep a file until it is complete.
_UNFINISHED = re.compile(
    r"(?i)\.(?:tmp|temp|part|partial|filepart|crdownload|download|inprogress|_copying_)$|~$|^~\$"
)


def entries(inputs: Sequence[str]) -> tuple[list[str], list[str]]:
    """`inputs` with each landing folder opened up, and the entries still marked as unfinished.

    A folder that holds only part files, or a _SUCCESS marker, is one dump and stays whole.
    """
    ready, unfinished = [], []
    for path in inputs:
        inside = [file.path[len(path) + 1 :] for file in files.walk(path)]
        if inside == [""] or not files.exists(path):
            ready.append(path)
            continue
        tops = sorted({name.partition("/")[0] for name in inside})
        if holds_parts(tops):
            ready.append(path)
            continue
        for name in filterfalse(NOT_DATA.search, tops):
            entry = files.join(path, name)
            if _UNFINISHED.search(name) or _is_unfinished_folder(entry):
                unfinished.append(entry)
            elif not is_model(entry):
                ready.append(entry)
    return ready, unfinished


def holds_parts(names: Collection[str]) -> bool:
    """Whether a folder with these entries is one table in parts, as a cluster job writes it."""
    visible = [*filterfalse(NOT_DATA.search, names)]
    return "_SUCCESS" in names or (bool(visible) and all(it.startswith("part-") for it in visible))


def _is_unfinished_folder(path: str) -> bool:
    names = [file.path[len(path) :] for file in files.walk(path)]
    return any("/_temporary/" in name or _UNFINISHED.search(name) for name in names)


def stamp(file: File) -> str:
    """Changes when `file` does, without reading it."""
    # A program can set the modification time back, but not the time of the last change.
    changed = 0 if files.is_remote(file.path) else Path(file.path).stat().st_ctime_ns
    return digest([file.path, file.size, file.modified, changed])


def wait_to_settle(dumps: Sequence[tables.Dump], seconds: float) -> None:
    """Wait until the newest file is `seconds` old, so that a writer has time to show itself."""
    newest = max((file.modified for dump in dumps for file in dump.files), default=0)
    time.sleep(min(seconds, max(0, newest + seconds - time.time())))


def restless(dumps: Sequence[tables.Dump]) -> list[tables.Dump]:
    """The dumps that have changed since they were found, or that a program has open to write."""
    writing = _open_for_writing() if dumps else set()

    def has_changed(dump: tables.Dump) -> bool:
        if _is_folder(dump):
            return tables.find_dumps([dump.name], tables.ReadOptions())[0].files != dump.files
        return any(files.walk(file.path) != [file] for file in dump.files)

    return [
        dump
        for dump in dumps
        if has_changed(dump) or any(os.path.realpath(file.path) in writing for file in dump.files)
    ]


def _is_folder(dump: tables.Dump) -> bool:
    return all(file.path.startswith(f"{dump.name}/") for file in dump.files)


def _open_for_writing() -> set[str]:
    """The files that this machine's processes are writing, as far as we may see them."""
    import psutil

    found = (process.info["open_files"] or [] for process in psutil.process_iter(["open_files"]))
    # Only Linux tells the mode.
    return {file.path for opened in found for file in opened if getattr(file, "mode", "r") != "r"}
