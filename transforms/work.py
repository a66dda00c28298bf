"""What every job is made of: spreading work, doing it, and reporting back to the launcher."""

import pickle
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, ClassVar

import apache_beam as beam
import msgspec
import zstandard

from querysim import files

_PAGE_ITEMS = 1000
_BULKY_BYTES = 32 << 20
_STOPPED = "the job has stopped"
# Starts the name of each watcher made here, so a step can tell a stopped job from a remote one.
_INSTANCE = uuid.uuid4().hex


class Watcher:
    """Follows the workers of one pipeline, when they are threads of this process.

    Beam cannot cancel those, and one that ran on after an error or Ctrl-C would write files behind
    the launcher's clean-up.
    """

    running: ClassVar[dict[str, "Watcher"]] = {}

    def __init__(self, pipeline: beam.Pipeline, advance: Callable[[], None]) -> None:
        self.advance = advance
        self.error: Exception | None = None
        self._pipeline = pipeline
        self._id = f"{_INSTANCE}{uuid.uuid4().hex}"
        self._busy = 0
        self._idle = threading.Condition()

    def __enter__(self) -> "Watcher":
        self.running[self._id] = self
        return self

    def __exit__(self, *_: object) -> None:
        with self._idle:
            del self.running[self._id]
            self._pipeline, self.advance = None, lambda: None
            self._idle.wait_for(lambda: not self._busy)
            self.error = None

    @classmethod
    def of(cls, pipeline: beam.Pipeline) -> str | None:
        return next(
            (id_ for id_, it in list(cls.running.items()) if it._pipeline is pipeline), None
        )

    @classmethod
    def find(cls, id_: str | None) -> "Watcher | None":
        """The watcher, if it is of this process. A straggler learns here that it has stopped."""
        if not id_ or not id_.startswith(_INSTANCE):
            return None
        if (watcher := cls.running.get(id_)) is None:
            raise RuntimeError(_STOPPED)
        return watcher

    @contextmanager
    def step(self) -> Iterator[None]:
        with self._idle:
            if self._pipeline is None or self.error:
                raise RuntimeError(_STOPPED)
            self._busy += 1
        try:
            yield
        except Exception as error:
            self.error = self.error or error
            raise
        finally:
            with self._idle:
                self._busy -= 1
                self._idle.notify_all()


class Work(beam.PTransform):
    """`beam.FlatMap` for a generator that takes time or writes: it shows progress, and can stop.

    With `tags` it gives a further PCollection for each, of the generator's `TaggedOutput`s. Beam
    pickles what a step gives just to learn its size, so a step that only sorts blocks is costly.
    """

    def __init__(
        self, generator: Callable[..., Iterator[Any]], *tags: str, **side_inputs: Any
    ) -> None:
        self._generator, self._tags, self._side_inputs = generator, tags, side_inputs

    def default_label(self) -> str:
        return str(self._generator.__name__.strip("_"))

    def expand(self, elements: beam.PCollection) -> Any:
        watcher = Watcher.of(elements.pipeline)
        step = beam.ParDo(_Watched(self._generator, watcher), **self._side_inputs)
        if not self._tags:
            return elements | step
        return tuple(elements | step.with_outputs(*self._tags, main="main"))


class _Bulky:
    """The element type of a collection of large blocks."""


class _BulkyCoder(beam.coders.Coder):
    def encode(self, value: Any) -> bytes:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)

    def decode(self, encoded: bytes) -> Any:
        return pickle.loads(encoded)

    def estimate_size(self, value: Any) -> int:
        return _BULKY_BYTES


beam.coders.registry.register_coder(_Bulky, _BulkyCoder)


def bulky(blocks: beam.PCollection) -> beam.PCollection:
    """Spare these `blocks` from being pickled just so that Beam can tell their size."""
    blocks.element_type = _Bulky
    return blocks


class _Watched(beam.DoFn):
    def __init__(self, generator: Callable[..., Iterator[Any]], watcher: str | None) -> None:
        self._generator, self._watcher = generator, watcher

    def process(self, element: Any, **side_inputs: Any) -> Iterable[Any]:
        watcher = Watcher.find(self._watcher)
        step: Callable[[], AbstractContextManager[None]] = watcher.step if watcher else nullcontext
        outputs = self._generator(element, **side_inputs)
        while True:
            with step():
                output = next(outputs, None)
            if output is None:
                break
            yield output
        if watcher:
            watcher.advance()


@dataclass
class Spread(beam.PTransform):
    """() -> each of `items`, dealt out to all workers."""

    items: Sequence[Any]

    def expand(self, root: beam.Pipeline) -> beam.PCollection:
        if len(self.items) <= _PAGE_ITEMS:
            return root | _create(self.items)
        # The items are part of the job, whose size Dataflow limits, and they are much alike.
        starts = range(0, len(self.items), _PAGE_ITEMS)
        pages = [zstandard.compress(pickle.dumps(self.items[n : n + _PAGE_ITEMS])) for n in starts]
        return root | _create(pages) | beam.FlatMap(_unpack) | beam.Reshuffle()


def _create(items: Sequence[Any]) -> beam.PTransform:
    # `Create` shuffles what it is given, which a read that Flink runs on one task would not.
    return beam.Create(items, reshuffle=True).with_output_types(Any)


def _unpack(page: bytes) -> Any:
    return pickle.loads(zstandard.decompress(page))


@dataclass
class Report(beam.PTransform):
    """Small results -> one JSON list at `path`.

    Files, not metrics, since some runners count a retried bundle's metrics twice.
    """

    path: str

    def expand(self, results: beam.PCollection) -> beam.PCollection:
        encoded = results | beam.Map(msgspec.json.encode) | beam.combiners.ToList()
        return encoded | Work(self._report)

    def _report(self, results: list[bytes]) -> Iterator[str]:
        files.write(self.path, b"[" + b",".join(sorted(results)) + b"]")
        yield self.path
