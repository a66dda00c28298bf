"""A word's dense vector, from all that is known of it: neighbours, definitions, search results
and sibling forms."""

from dataclasses import dataclass, replace

import numpy as np

from querysim.sketches.arrays import Cells, Floats, Ints, find
from querysim.sketches.pooling import kinship
from querysim.sketches.reduction import Basis, multiply, unit

# The weight of definitions beside that of neighbours, for a word with plenty of the latter.
_DEFINITIONS = 0.55
# Below about this many snippets, definitions and search results say more than neighbours do.
_FEW_SNIPPETS = 10


@dataclass(frozen=True)
class Evidence:
    """A row for each of some written forms. Stem i owns the rows from `stems[i]` on."""

    stems: Ints
    snippets: Ints
    stem_snippets: Ints
    neighbours: Floats
    definitions: Cells
    results: Cells

    def combine(self, words: Basis) -> Floats:
        """Unit or zero vectors. Definitions and results count words, whose vectors are `words`."""
        shares = kinship(self.neighbours, self.snippets, self.stems)
        by_count = replace(shares, values=shares.values * self.snippets[shares.columns] ** 0.25)
        meanings = unit(multiply(by_count, self.neighbours))
        scarcity = (_FEW_SNIPPETS / (1 + self.stem_snippets)).astype(np.float32)[:, None]
        for more, weight in (self.definitions, _DEFINITIONS + scarcity), (self.results, scarcity):
            having = np.flatnonzero(more.lengths)
            described = words.project([replace(more, values=np.sqrt(more.values)).take(having)])
            places = find(having, shares.columns)
            lent = replace(shares, columns=places).where(places >= 0)
            takers = np.flatnonzero(lent.lengths)
            meanings[takers] += weight[takers] * unit(multiply(lent.take(takers), described))
        return unit(meanings)
