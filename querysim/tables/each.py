"""Planning is many small, independent tasks. Its caller chooses where they run."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Each(Protocol):
    def __call__(
        self, function: Callable[[Item], Result], items: Sequence[Item], result: Any, size: int
    ) -> list[Result]:
        """`function` of each item, in order.

        `result` is the type that msgspec reads one back as. All together read about `size` bytes.
        """


def in_turn(
    function: Callable[[Item], Result], items: Sequence[Item], result: Any, size: int
) -> list[Result]:
    """The `Each` that runs `function` on the `items` in this thread."""
    return [function(item) for item in items]
