"""The logged queries in a model's counts, with what their results held."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from querysim.learn.views import ANSWERS, DEMAND, DESCRIBING, QUERY_VIEWS
from querysim.settings import Config
from querysim.sketches.arrays import Array, Cells, Ints, Keys, Mask
from querysim.store.blobs import Stored
from querysim.store.count_files import read_counts
from querysim.store.counts import Counts
from querysim.text.tokens import Lexicon

# Added to the evidence of a query that someone typed, so that all those rank above any title.
_TYPED = 1 << 60


@dataclass(frozen=True)
class Logged:
    """Row i is about the query `texts[i]`: its words as typed, in lower case."""

    texts: pa.Array
    searches: Ints  # At least so many, by the dumps' counts and by the dumps that hold it.
    results: Ints  # How many different ones it had.
    weights: Array  # The sum of log2(1 + weight) over its results.
    public: Mask  # Whether it was searched `vectors.min_count` times, so that it may be shown.
    words: Cells  # The weighted share of its results that hold each stem: see `columns`.

    @staticmethod
    def of(counts: Counts, config: Config) -> "Logged":
        """The queries in `counts`, which hold the query views alone."""
        demands, cells = DEMAND.take(counts, config), ANSWERS.rows(counts, config).unpack()
        shares = (cells.values / demands.scale.repeat(cells.lengths)).astype(np.float32)
        public = demands.searches >= config.vectors.min_count
        words = replace(cells, values=shares)
        return Logged(
            counts.words, demands.searches, demands.results, demands.strength, public, words
        )


def read_logged(total: Stored, config: Config) -> Iterator[Logged]:
    """The queries of each shard of the `total` counts of a model with this `config`."""
    for shard in range(len(total)):
        yield Logged.of(read_counts(total, shard, len(total), QUERY_VIEWS), config)


def columns(words: Sequence[str], lexicon: Lexicon) -> Ints:
    """The column in `Logged.words` of each of these `words`. The forms of a stem share one."""
    return np.asarray(DESCRIBING.index_vectors(lexicon.keys(list(words)).targets).columns)


def heaviness(counts: Counts, config: Config) -> tuple[Keys, Ints]:
    """The keys of the queries in `counts`, and how much evidence there is of each."""
    demands = DEMAND.take(counts, config)
    evidence = demands.searches + np.ceil(demands.strength).astype(np.int64)
    return counts.targets, evidence + _TYPED * demands.typed


def without_titles(keys: Keys, evidence: Ints) -> Keys:
    """The `keys` of the queries to learn from, given their `evidence` from `heaviness`.

    If most look like titles, those are left out: "History" does not mean what its article says.
    """
    typed = evidence >= _TYPED
    return keys if 2 * typed.sum() >= len(keys) else keys[typed]
