"""Queries as sets of words. No kernel runs here: loading numba takes as long as 200,000 pairs."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from querysim.sketches.arrays import Array, Ints, Mask, Ragged, runs, starts_of, sum_runs
from querysim.sketches.streams import BREAK, Stream
from querysim.sketches.threads import each, slices
from querysim.text.bigrams import add_bigrams
from querysim.text.tokens import Lexicon, WordKeys, read_chunks

# Few enough to stay in the processor's cache.
_QUERIES_AT_ONCE = 1 << 14
# Few enough that each step reuses the last one's memory, and enough to keep dictionaries few.
_CUT_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Queries:
    """Query i has the words `members[starts[i]:starts[i + 1]]`, numbers into `words` and `keys`.

    Words are in key order, so a query's sum does not depend on the others in its batch.
    """

    starts: Ints
    members: Array
    words: list[str]
    keys: WordKeys
    # The same numbers for each query, in the order in which they were typed and with any repeats.
    sequence: Ragged

    def __len__(self) -> int:
        return len(self.starts) - 1

    def count(self, flags: Mask, threads: int) -> Ints:
        """How many words of each query have their flag set."""

        def count(part: slice) -> Ints:
            starts = self.starts[part.start : part.stop + 1]
            flagged = flags.take(self.members[starts[0] : starts[-1]])
            return sum_runs(flagged.astype(np.int64), starts - starts[0])

        return np.concatenate(each(count, slices(len(self), _QUERIES_AT_ONCE), threads))

    def one_by_one(self) -> "Queries":
        """Each word of each query as a query of its own."""
        singles = Ragged(np.arange(len(self.members) + 1), self.members)
        return replace(self, starts=singles.starts, sequence=singles)


def read_queries(
    texts: pa.Array, lexicon: Lexicon, as_written: bool = False, threads: int = 1
) -> Queries:
    """Each query's targets, or with `as_written` all of its words, stop words included."""
    queries, chunks = _cut(texts, threads)
    pieces, words = read_chunks(chunks)
    keys = lexicon.keys(words.to_pylist())
    typed = queries.expand(pieces)
    if lexicon.bigrams:
        breaks = np.insert(typed.items, typed.starts, BREAK)
        stream = Stream(breaks, typed.starts + np.arange(len(typed.starts)))
        stream, words, keys = add_bigrams(stream, words, keys)
        typed = Ragged(stream.starts, stream.ids[:-1])

    kept = np.flatnonzero(~keys.stop | as_written)
    names = (keys.forms if as_written else keys.targets)[kept]
    _, firsts, places = np.unique(names, return_index=True, return_inverse=True)
    numbers = np.full(len(words) + 1, BREAK)
    numbers[kept] = places
    typed = Ragged(typed.starts, numbers[typed.items])
    typed = typed.where(typed.items != BREAK)
    parts = each(partial(_sets, typed), slices(len(typed), _QUERIES_AT_ONCE), threads)
    lengths, members = map(np.concatenate, zip(*parts, strict=True))
    chosen = kept[firsts]
    spelt = words.take(chosen).to_pylist()
    return Queries(starts_of(lengths), members, spelt, keys.take(chosen), typed)


def _cut(texts: pa.Array, threads: int) -> tuple[Ragged, pa.Array]:
    """Each text in lower case and cut at spaces, as numbers into the distinct chunks."""
    import pyarrow.compute as pc

    def cut(part: slice) -> tuple[Array, pa.Array]:
        # Arrow's ascii_lower misreads a slice that was cast. Concatenating starts it at byte 0.
        own = pa.concat_arrays([texts[part].cast(pa.large_string())])
        lists = pc.ascii_split_whitespace(pc.ascii_lower(own))
        return np.diff(lists.offsets.to_numpy()), lists.flatten().dictionary_encode()

    lengths, parts = zip(*each(cut, slices(len(texts), _CUT_AT_ONCE), threads), strict=True)
    chunks = pa.concat_arrays(parts)  # This unifies their dictionaries.
    ids = chunks.indices.to_numpy()
    return Ragged(starts_of(np.concatenate(lengths)), ids), chunks.dictionary


def _sets(typed: Ragged, part: slice) -> tuple[Ints, Array]:
    """How many distinct words some of the queries have, and those words' numbers, sorted."""
    starts = typed.starts[part.start : part.stop + 1]
    own = Ragged(starts - starts[0], typed.items[starts[0] : starts[-1]])
    cells = np.sort(own.owners() << 32 | own.items)
    cells = cells[runs(cells)[:-1]]
    return np.bincount(cells >> 32, minlength=len(starts) - 1), cells.astype(np.int32)
