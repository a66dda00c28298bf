"""One call to the model for all the requests that are waiting.

A call has a fixed cost that is far above the cost of one more query in it. Requests that the event
loop has read in one turn are answered together, so none of them waits for a timer.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from querysim.sketches.arrays import Array

# A request with more characters than this goes to a thread, so that it holds up no other.
SHORT = 1000

Answers = Array | Sequence[Any]


class Batcher:
    """Wraps `answer`, which gives one result for each `step` texts of a list."""

    def __init__(self, answer: Callable[[list[str]], Answers], step: int = 1) -> None:
        self._answer, self._step = answer, step
        self._texts: list[str] = []
        self._waiting: list[tuple[asyncio.Future[Answers], int]] = []

    def __call__(self, texts: list[str]) -> Awaitable[Answers]:
        """`answer(texts)`, once it is awaited."""
        if sum(map(len, texts)) + len(texts) > SHORT:
            return asyncio.to_thread(self._answer, texts)
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._flush)
        self._texts += texts
        self._waiting.append((future := loop.create_future(), len(self._texts) // self._step))
        return future

    def _flush(self) -> None:
        texts, waiting, self._texts, self._waiting = self._texts, self._waiting, [], []
        try:
            answers, start = self._answer(texts), 0
            for future, stop in waiting:
                if not future.done():  # It was cancelled if the server is stopping.
                    future.set_result(answers[start:stop])
                start = stop
        except Exception as error:
            for future, _ in waiting:
                if not future.done():
                    future.set_exception(error)
