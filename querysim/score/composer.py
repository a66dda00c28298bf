"""From queries and the vectors of their words to similarities: Algorithm 5.

The in-process model and the Beam job differ only in how their `Lookup` fetches rows.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from querysim.score.fitted import Fitted, Wording
from querysim.score.lookup import Lookup
from querysim.score.word_roles import turn_roles, weigh_roles
from querysim.sketches.arrays import Array, Cells, Ints, Ragged, ranges, starts_of, sum_runs
from querysim.sketches.composition import compose
from querysim.sketches.measures import Layout, measure
from querysim.sketches.sums import add_rows, cosines
from querysim.sketches.threads import each, slices
from querysim.sketches.weighting import chi_squared
from querysim.text.queries import Queries

_SPARSE_CELLS_AT_ONCE = 1 << 21
# Few enough to stay in the processor's cache, and enough that threads seldom wait for the GIL.
_DENSE_CELLS_AT_ONCE = 1 << 19


class Composer:
    """`queries` joined with the vectors that `lookup` finds for their words.

    `found` has a row for each entry of the queries: its part in the sum of any query that has it.
    """

    def __init__(self, queries: Queries, lookup: Lookup) -> None:
        self._config = config = lookup.space.config
        self.found = found = lookup.vectors(queries.words, queries.keys, queries.guesses)
        if queries.roles.any() and not isinstance(found.matrix, Cells):
            turn_roles(found.matrix, queries.roles, queries.keys.targets)
            if config.spells:
                weigh_roles(
                    found.weights, queries.roles, found.support > 0, lookup.space.weights(1)
                )
        self._bags = Ragged(queries.starts, queries.members)
        if not found.weights.all():
            self._bags = self._bags.where(found.weights[queries.members] > 0)
        self.lengths = self._bags.lengths

        fit = lookup.fit()
        self.fitted = fit and Fitted(Wording.of(queries, found.guesses, lookup.lexicon), fit)

        self._vectors: Any = found.matrix
        self.columns: Array | None = None
        if isinstance(cells := found.matrix, Cells):
            from scipy.sparse import csr_array

            sketch = config.vector_sketch()
            self.columns, places = np.unique(cells.columns, return_inverse=True)
            shape = len(cells), max(len(self.columns), 1)
            values = cells.values
            if config.query.chi_squared:
                values, self._shares = values[:, 0], np.ones(shape[1], np.float32)
                self._shares[places] = cells.values[:, 1]
            self._vectors = csr_array((values, places, cells.starts), shape)
            bands = self.columns // sketch.width if sketch.depth > 1 else None
            self.layout = Layout(sketch.size // sketch.depth, bands)
            self._step = max(1, _SPARSE_CELLS_AT_ONCE // int(cells.lengths.max(initial=1)))
        else:
            self.layout = Layout(cells.shape[1])
            self._step = max(1, _DENSE_CELLS_AT_ONCE // self.layout.width)
            if config.is_linear:
                cells *= found.weights[:, None]

    def steps(self, *sides: slice) -> list[Ints]:
        """Query indices in batches, longest first. They count from the start of each of `sides`."""
        sizes = [np.minimum(self.lengths[side], 255).astype(np.uint8) for side in sides]
        order = np.lexsort(sizes[::-1])[::-1]
        return [order[part] for part in slices(len(order), self._step)]

    def compose(self, rows: Ints) -> Any:
        """The vectors of some queries. Sparse ones have a column for each of `columns`."""
        members, firsts, lengths = self._bags.items, self._bags.starts[rows], self.lengths[rows]
        if self._config.is_linear:
            sums = add_rows(self._vectors, members, firsts, lengths)
            return self.fitted.add(rows, sums) if self.fitted else sums
        from scipy.sparse import csr_array

        members, shape = members[ranges(firsts, lengths)], (len(rows), self._vectors.shape[0])
        weights = csr_array((self.found.weights[members], members, starts_of(lengths)), shape)
        composed = compose(self._config.query.composition, weights, self._vectors)
        if self._config.query.chi_squared:
            composed.data = chi_squared(composed.data, self._shares[composed.indices])
        return composed

    def words_apart(self) -> Array:
        """Each entry's part in a query's sum, as a dense row."""
        if self._config.is_linear:
            return np.asarray(self._vectors)
        return np.asarray(self._vectors.toarray() * self.found.weights[:, None])

    def compare(self, left: Any, right: Any) -> Array:
        """The similarity of each row of one result of `compose` to the same row of another."""
        if self._config.is_linear:
            return cosines(left, right)
        return measure(self._config.query.measure, left, right, self.layout)


def score_pairs(queries: Queries, lookup: Lookup) -> pa.Table:
    """Compare the first half of the queries with the second, row by row.

    `similarity` is null where a side has no vector. `coverage` is the share of the words, stop
    words aside, that the model has learnt.
    """
    composer, pairs = Composer(queries, lookup), len(queries) // 2
    scores = np.empty(pairs)

    def score(rows: Ints) -> None:
        scores[rows] = composer.compare(composer.compose(rows), composer.compose(pairs + rows))

    each(score, composer.steps(slice(pairs), slice(pairs, None)), lookup.threads)
    # One sum counts the known words in its high half, and all but the stop words in its low half.
    flags = (composer.found.support > 0) * (1 << 32) + ~queries.keys.stop
    counts = sum_runs(flags.take(queries.members), queries.starts)
    known, asked = np.divmod(counts[:pairs] + counts[pairs:], 1 << 32)
    coverage = known / np.maximum(asked, 1)
    return pa.table({"similarity": pa.array(scores, mask=np.isnan(scores)), "coverage": coverage})
