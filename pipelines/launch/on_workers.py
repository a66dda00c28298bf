"""The jobs that plan an input: on the workers, unless there is too little to do to start one."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from querysim.pipelines.launch.runner import Runner
from querysim.tables.each import Item, Result, in_turn
from querysim.transforms.work import Spread, Work

# The most that the launcher of a cluster's job takes on itself, in one step of planning.
_FEW_ITEMS = 64
_FEW_BYTES = 256 << 20


@dataclass(frozen=True)
class OnWorkers:
    """The `each` of `tables.plan` and `tables.plan_all`. Results return through `scratch`."""

    runner: Runner
    scratch: str

    def __call__(
        self, function: Callable[[Item], Result], items: Sequence[Item], result: Any, size: int
    ) -> list[Result]:
        if size <= _FEW_BYTES and (self.runner.is_local or len(items) <= _FEW_ITEMS):
            return in_turn(function, items, result, size)
        if self.runner.is_local:
            # Local workers are threads anyway, and these need no pipeline around them.
            with ThreadPoolExecutor(self.runner.workers) as pool:
                return list(pool.map(function, items))
        found = self.runner.run(
            lambda root: root | Spread(list(enumerate(items))) | Work(_plan, function=function),
            tuple[int, result],
            self.scratch,
            doing="Planning",
            steps=len(items),
        )
        return [value for _, value in sorted(found, key=lambda it: it[0])]


def _plan(
    element: tuple[int, Item], function: Callable[[Item], Result]
) -> Iterator[tuple[int, Result]]:
    number, item = element
    yield number, function(item)
