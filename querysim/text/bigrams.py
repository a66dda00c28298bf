"""Pairs of neighbouring words as further tokens: targets, contexts and parts of queries alike."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from querysim.sketches.arrays import Ints, Keys, Mask
from querysim.sketches.hashing import scramble
from querysim.sketches.streams import Stream


def add_bigrams(
    stream: Stream, words: pa.Array, keys: Sequence[Keys], stop: Mask
) -> tuple[Stream, pa.Array, list[Keys]]:
    """Put each bigram between its two words. It reaches over stop words, but not over a break.

    `stream` numbers into `words`, `stop` and each of `keys`. The bigrams follow the words.
    """
    import pyarrow.compute as pc

    places = np.flatnonzero(~np.append(stop, False)[stream.ids])
    ids = stream.ids[places].astype(np.int64)
    joined = (ids[:-1] >= 0) & (ids[1:] >= 0)
    codes, numbers = np.unique((ids[:-1] << 32 | ids[1:])[joined], return_inverse=True)
    firsts, seconds, places = codes >> 32, codes & 0xFFFFFFFF, places[1:][joined]
    space = pa.scalar(" ", words.type)
    written = pc.binary_join_element_wise(words.take(firsts), words.take(seconds), space)
    return (
        Stream(
            np.insert(stream.ids, places, numbers + len(words)),
            stream.starts + np.searchsorted(places, stream.starts),
        ),
        pa.concat_arrays([words, written]),
        [np.append(own, scramble(scramble(own[firsts]) + own[seconds])) for own in keys],
    )


def spread(weights: Ints) -> Ints:
    """A window's weights in steps of half a word. A bigram is no context for its own words."""
    return np.append(0, np.repeat(weights, 2)[1:])
