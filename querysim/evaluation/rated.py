"""Pairs that people have rated."""

from collections.abc import Sequence
from dataclasses import dataclass

from querysim import tables
from querysim.errors import InputError


@dataclass(frozen=True)
class Rated:
    """Pairs with the same entry in `groups`, such as one query's candidates, are also ranked."""

    name: str
    lefts: Sequence[str]
    rights: Sequence[str]
    ratings: Sequence[float]
    groups: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if len(set(self.ratings)) < 2:
            raise InputError(
                f"{self.name} needs pairs with at least two different ratings, to rank them by. "
                "If the ratings are in another column, name it with --score-column."
            )


def read_rated(path: tables.TableSource, options: tables.ReadOptions | None = None) -> Rated:
    """A table with columns left, right, score and perhaps group, named after its file."""
    roles = tables.read_all(path, tables.RATED, options or tables.ReadOptions()).roles.to_pydict()
    return Rated(name_of(path), roles["left"], roles["right"], roles["score"], roles.get("group"))


def name_of(path: tables.TableSource) -> str:
    """What reports call the set at `path`: the file's name without its extension."""
    name = tables.source_name(path).rstrip("/").rpartition("/")[2]
    return name.rpartition(".")[0] or name
