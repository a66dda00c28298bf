"""Queries that are one query, written in trivially different ways."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querysim.results.log import Log
from querysim.sketches.arrays import Array, Ints, Keys, Mask, runs, sum_runs
from querysim.sketches.hashing import fingerprints, scramble
from querysim.text.grammar import Role
from querysim.text.queries import read_queries
from querysim.text.tokens import Lexicon


@dataclass(frozen=True)
class Likeness:
    """Two keys for each query. Queries that agree in either are variants of each other.

    `letters` ignores case, punctuation and the spaces between words: "shower head", "Showerhead!".
    `stems` ignores endings and word order: "grey sofas", "sofa grey". Beside a stop word the order
    does count, as in "paris to rome".
    """

    letters: Keys
    stems: Keys
    misspelt: Mask

    @staticmethod
    def of(texts: pa.Array, lexicon: Lexicon, mend: bool = False) -> "Likeness":
        """The keys of `texts`, as a model's `lexicon` reads them. With `mend`, slips are mended."""
        queries = read_queries(texts, lexicon, as_written=True)
        typed, keys = queries.sequence, queries.keys
        # Numbers stay apart, because "1 1/2" is not "11/2".
        words = pa.array([it if it.isalpha() else f" {it} " for it in queries.names], pa.string())
        lists = pa.LargeListArray.from_arrays(typed.starts, words.take(typed.items))
        letters = fingerprints(pc.binary_join(lists, "").to_pylist())

        guesses = (mend and queries.guesses) or {}
        slips = {at: guess[0] for at, guess in guesses.items() if len(guess) == 1}
        stems, slipped = keys.contexts.copy(), np.zeros(len(queries.words), np.bool_)
        stems[[*slips]], slipped[[*slips]] = lexicon.keys([*slips.values()]).contexts, True
        owners = typed.owners()
        ordered = np.bincount(owners, keys.stop[typed.items], len(typed)) > 0
        places = (np.arange(len(owners)) - typed.starts[owners]) * ordered[owners]
        placed = scramble(scramble(stems + queries.roles)[typed.items] + places.astype(np.uint64))
        # A sequence leaves out ids.
        ids = (keys.forms * (queries.roles == Role.ID.value))[queries.members]
        ids = sum_runs(ids, queries.starts)
        misspelt = np.bincount(owners, slipped[typed.items], len(typed)) > 0
        return Likeness(letters + ids, sum_runs(placed, typed.starts) + ids, misspelt)

    def take(self, rows: Ints) -> "Likeness":
        """The keys of the queries with these numbers."""
        return Likeness(self.letters[rows], self.stems[rows], self.misspelt[rows])

    def matches(self, other: "Likeness") -> Mask:
        """Whether each query is a variant of the one at the same place in `other`."""
        return np.asarray((self.letters == other.letters) | (self.stems == other.stems))

    def groups(self) -> Ints:
        """A number for each query, which it shares with its variants and with theirs."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        count = len(self.letters)
        lefts, rights = (np.unique(it, return_inverse=True)[1] for it in (self.letters, self.stems))
        links = coo_array((np.ones(count, np.bool_), (lefts, count + rights)), (2 * count,) * 2)
        return np.asarray(connected_components(links, directed=False)[1][lefts], np.int64)


def collapse(log: Log, lexicon: Lexicon) -> tuple[pa.Array, Likeness, Array]:
    """The most searched variant of each query in `log`, its keys, and the clicks of them all.

    Searches are the log's impressions, or else its clicks, or else its rows. They also stand in
    for clicks where the log has none. A variant that is spelt right beats any that is not.
    """
    encoded = log.queries.dictionary_encode()
    texts, numbers = encoded.dictionary, encoded.indices.to_numpy()
    volumes = log.volumes
    searches = np.bincount(numbers, volumes.get("impressions", volumes.get("clicks")), len(texts))
    clicks = np.bincount(numbers, volumes["clicks"]) if "clicks" in volumes else searches
    likeness = Likeness.of(texts, lexicon, mend=True)
    groups = likeness.groups()
    order = np.lexsort((-searches, likeness.misspelt, groups))
    chosen = np.sort(order[runs(groups[order])[:-1]])
    return texts.take(chosen), likeness.take(chosen), np.bincount(groups, clicks)[groups[chosen]]
