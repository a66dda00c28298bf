"""Count one block of rows in every view."""

from collections import Counter

import numpy as np
import pyarrow as pa

from querysim.errors import InputError
from querysim.learn.blocks import Block, read_block
from querysim.learn.views import VIEWS, WINDOW, in_vocabulary
from querysim.settings import Config
from querysim.sketches.rows import Rows
from querysim.store.counts import Counts, merge
from querysim.store.manifest import digest


class BlockCounter:
    """Turns tables of (query, snippet), of (term, definition) or of queries into `Counts`."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._recipe = digest(config.count_settings())

    def count(self, rows: pa.Table) -> tuple[Counts, Counter[str]]:
        """The counts of `rows`, and how many snippets and words were read, filtered and kept."""
        stats = Counter[str]()
        block = read_block(rows, self._config, stats)
        if block.content == "dump":
            stats["targets_found"] = int(np.count_nonzero(WINDOW.targets(block) >= 0))
        if block.content == "log":
            stats["queries_as_snippets"] = int(block.as_snippets.sum())
        views = self._views(block, len(block.words), of_queries=False)
        words = Counts(block.keys.targets, block.keys.forms, block.words, views, self._recipe)
        if self._config.context.vocabulary:
            words = words.take(np.flatnonzero(in_vocabulary(block)))
        if not self._config.context.log:
            return words.in_use(), stats
        asked = block.asked
        views = self._views(block, len(asked.keys), of_queries=True)
        return merge(
            [words, Counts(asked.keys, asked.keys, asked.texts, views, self._recipe)]
        ), stats

    def _views(self, block: Block, rows: int, of_queries: bool) -> dict[str, Rows]:
        try:
            return {
                view.name: view.count(block)
                if block.content in view.contents
                else Rows.empty(rows, view.width(self._config))
                for view in VIEWS
                if view.is_on(self._config) and view.of_queries == of_queries
            }
        except OverflowError:
            raise InputError("the weights are so large that counts would pass 2^62.") from None
