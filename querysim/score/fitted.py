"""What the log adds to the sum of a query's words.

With c the unit sum of its words, a query's vector is f = unit(0.7 c + the fitted rows of its
features). A remembered query adds the direction of its own results to f.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain

import numpy as np

from querysim.sketches.arrays import Floats, Ints, Keys, Ragged, runs, starts_of, sum_runs
from querysim.sketches.hashing import scramble
from querysim.sketches.reduction import unit
from querysim.sketches.sums import add_rows
from querysim.store.keyed import Fit
from querysim.text.grammar import Role
from querysim.text.queries import Queries
from querysim.text.speller import Guess
from querysim.text.tokens import Lexicon

WORDS_SHARE = np.float32(0.7)
_PAIR = np.uint64(0x9E3779B97F4A7C15)
_END = np.uint64(1)


@dataclass(frozen=True)
class Wording:
    """Queries as their words in typed order, after any corrections."""

    words: Ragged  # Numbers into the other fields.
    stems: Keys
    forms: Keys
    entries: Ints  # The entry of the `Queries` that each word came from.

    @staticmethod
    def of(queries: Queries, guesses: Mapping[int, Guess], lexicon: Lexicon) -> "Wording":
        """`guesses` tell which entries of the `queries` are read as other words."""
        entries, words = np.arange(len(queries.words)), queries.sequence
        stems, forms = queries.keys.targets, queries.keys.forms
        if guesses:
            guessed, lengths = sorted(guesses), np.ones(len(entries), np.int64)
            lengths[guessed] = [len(guesses[at]) for at in guessed]
            entries = entries.repeat(lengths)
            words = words.expand(Ragged(starts_of(lengths), np.arange(len(entries))))
            meant = lexicon.keys(list(chain.from_iterable(map(guesses.__getitem__, guessed))))
            stems, forms, changed = stems[entries], forms[entries], np.isin(entries, guessed)
            stems[changed], forms[changed] = meant.targets, meant.forms
        negated = queries.roles[entries] == Role.NEGATED.value
        return Wording(words, stems + negated, forms + negated, entries)

    def features(self) -> Keys:
        """Two keys for each word of each query: its stem's, and that of it with the next stem.

        After the last word comes the end, which tells a "milk chocolate" from a "chocolate milk"
        even if the log has neither.
        """
        stems = self.stems[self.words.items]
        following = np.append(stems[1:], _END)[: len(stems)]
        following[self.words.starts[1:][self.words.lengths > 0] - 1] = _END
        return np.column_stack([stems, stems * _PAIR + following])

    def keys(self) -> Keys:
        """A key for each whole query."""
        words = self.words
        places = np.arange(len(words.items)) - words.starts[:-1].repeat(words.lengths)
        return sum_runs(scramble(self.forms[words.items] + places.view(np.uint64)), words.starts)

    def design(self, rows: Ints) -> Ragged:
        """The distinct `rows` that each query's features have, in order. A row of -1 is none."""
        cells = np.sort((self.words.owners()[:, None] << 32 | rows)[rows >= 0])
        cells = cells[runs(cells)[:-1]]
        return Ragged(cells.searchsorted(np.arange(len(self.words) + 1) << 32), cells & 0xFFFFFFFF)


class Fitted:
    """A batch of queries, in their `wording`, joined with their rows in the `fit`."""

    def __init__(self, wording: Wording, fit: Fit) -> None:
        self.wording, self.fit = wording, fit
        self.feature_rows = fit.features.find(wording.features(), fit.private)
        self.remembered_rows = fit.remembered.find(wording.keys(), fit.private)
        design = wording.design(self.feature_rows)
        used, places = np.unique_inverse(design.items)
        self._design, self._lengths = Ragged(design.starts, places), design.lengths
        self._rows = fit.features.take(used)

    def add(self, queries: Ints, sums: Floats) -> Floats:
        """The vectors of some `queries`, made in the place of the `sums` of their words."""
        vectors, design = unit(sums), self._design
        vectors *= WORDS_SHARE
        if len(self._rows):
            firsts = design.starts[queries]
            vectors += add_rows(self._rows, design.items, firsts, self._lengths[queries])
        rows = self.remembered_rows[queries]
        if len(known := np.flatnonzero(rows >= 0)):
            vectors[known] = unit(vectors[known]) + self.fit.remembered.take(rows[known])
        return vectors
