"""The model that is being served, and the watch for a newer one."""

import gc
import logging
import threading
from collections.abc import Callable
from functools import partial

import pyarrow as pa

from querysim import files
from querysim.errors import QuerysimError
from querysim.model import Model
from querysim.results.encoder import obstacle
from querysim.results.log import Log
from querysim.results.related import Neighbours
from querysim.results.rewriting import Rewrite, Rewriter
from querysim.serve.batching import Batcher
from querysim.store.blobs import Stored
from querysim.store.manifest import NAME, checksum

logger = logging.getLogger("querysim.serve")

# After a failure, the same files are tried again at every so many looks. A copy may be under way.
_RETRY_EVERY = 10


class Loaded:
    """One version of a model, checked and ready to answer. It reads no file after this.

    `related` searches the queries `among`, or else the model's words.
    """

    def __init__(self, model: Model, among: Log | None = None) -> None:
        # A model checks each file at its first use, which for a server is too late.
        stored = Stored(model.path, model.manifest.vectors)
        for blob in stored.folder.blobs:
            stored.read(blob)
        self.model, self.space = model, model.space
        self.no_vectors = obstacle(model)
        self.dimensions = None if self.no_vectors else int(model.encode([""]).shape[1])
        self.encode = Batcher(model.encode)
        self.score = Batcher(partial(_score_pairs, model), step=2)
        self.neighbours = Neighbours(model, among)
        self.rewrite = Batcher(partial(_rewrite_each, Rewriter(model)))
        # Loads whatever is loaded on first use, the speller above all.
        self.neighbours.related("warming uppp")


def _score_pairs(model: Model, texts: list[str]) -> list[float | None]:
    return model.score(texts[::2], texts[1::2])


def _rewrite_each(rewriter: Rewriter, texts: list[str]) -> list[Rewrite]:
    return [rewriter.rewrite(text) for text in texts]


class ModelWatcher:
    """Holds in `current` what `load` gave for the last whole model that was published at `path`.

    A request reads `current` once, so all of its reply comes from one model.
    """

    def __init__(self, path: str, load: Callable[[], Loaded]) -> None:
        self._path, self._load = path, load
        self._stamp = self._read_stamp()
        self.current = load()
        self.updates = 0
        self._failed: str | None = None
        self._skipped, self._has_garbage = 0, False

    @property
    def is_stale(self) -> bool:
        """Whether what is published now could not be loaded."""
        return self._failed is not None

    def watch(self, seconds: float, stop: threading.Event) -> None:
        """Look for an update every so many `seconds`, until `stop` is set."""
        while not stop.wait(seconds):
            self.look()

    def look(self) -> None:
        """Load the model if its manifest has changed. If that fails, keep the current one."""
        if self._has_garbage:
            # A model's files stay mapped, and so on the disk, until it is collected. That waits
            # until this look, so that the last requests to it are over.
            gc.collect()
            pa.default_memory_pool().release_unused()
            self._has_garbage = False
        stamp = self._read_stamp()
        if stamp == self._stamp:
            self._failed = None
            return
        if stamp == self._failed:
            self._skipped += 1
            if self._skipped % _RETRY_EVERY:
                return
        self._has_garbage = True
        try:
            self.current = self._load()
        except Exception as error:
            if stamp != self._failed:
                cause = error if isinstance(error, QuerysimError | OSError) else repr(type(error))
                logger.error("Still serving space %s: %s", self.current.space, cause)
            self._failed = stamp
            return
        self._stamp, self._failed, self.updates = stamp, None, self.updates + 1
        logger.info("Now serving an update, in space %s.", self.current.space)

    def _read_stamp(self) -> str:
        """Read before a load, so that an update during the load shows at the next look."""
        try:
            return checksum(files.read(files.join(self._path, NAME)))
        except Exception:  # The load that follows will name the cause.
            return ""
