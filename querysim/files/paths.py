"""What can be said of a path without asking a disk or a store."""

import os
from dataclasses import dataclass


@dataclass(frozen=True)
class File:
    """One entry of a listing: its size in bytes, and its time in seconds since 1970."""

    path: str
    size: int
    modified: float


def is_remote(path: str) -> bool:
    """Whether `path` has a scheme, such as s3://."""
    return "://" in path


def absolute(path: str | os.PathLike[str]) -> str:
    """The form of `path` that means the same in every working folder."""
    name = os.fspath(path)
    return name.rstrip("/") if is_remote(name) else os.path.abspath(name)  # noqa: PTH100


def join(folder: str, *names: str) -> str:
    """The path of `names`, one inside the other, below `folder`."""
    return "/".join((folder.rstrip("/"), *names))


def partial(path: str) -> str:
    """A new hidden name beside `path`, under which to write it before it is renamed."""
    folder, slash, leaf = path.rpartition("/")
    return f"{folder}{slash}.{leaf}.{os.urandom(4).hex()}"
