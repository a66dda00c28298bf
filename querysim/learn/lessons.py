"""A teacher's vectors of words and queries, as a model stores them and as it learns from them.

A text lies in the shard that its hash gives, so that an update finds there what it encoded before.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from querysim.sketches.arrays import Array, Floats, Ints, Mask, find
from querysim.sketches.hashing import fingerprints
from querysim.sketches.neighbourhood import smooth
from querysim.sketches.reduction import Basis, unit
from querysim.store.blobs import Stored
from querysim.store.manifest import Blob
from querysim.store.shards import read_arrays, write_arrays

SHARDS = 32
_PROJECTION, _RESULT_WORDS = "projection.arrow", "words.arrow"
# How many neighbours a word and a query move toward, and how many texts those are sought among.
_WORD_NEIGHBOURS, _COMMONEST_WORDS = 10, 12_000
_QUERY_NEIGHBOURS, _HEAVIEST_QUERIES = 5, 20_000
# The mean of much fewer texts than this is what they mean, and not the encoder's bias.
_FEW_TEXTS = 50


class Subject(IntEnum):
    """What a text is. Each subject is ranked by a weight of its own."""

    COMMON_WORD = 0
    OWN_WORD = 1
    PUBLIC_QUERY = 2
    PRIVATE_QUERY = 3


def syllabus(texts: Sequence[str] | pa.Array, subjects: Array | int, weights: Array) -> pa.Table:
    """A table of `texts` to be taught, with the `Subject` and the weight of each."""
    columns = {
        "text": pa.array(texts, pa.large_string()),
        "subject": np.full(len(texts), subjects, np.uint8),
        "weight": np.asarray(weights, np.int64),
    }
    return pa.table(columns)


def heaviest(parts: Iterable[pa.Table], most: int) -> pa.Table:
    """The `most` heaviest rows of some syllabuses, heaviest first."""
    rows = pa.concat_tables([syllabus([], 0, np.zeros(0)), *parts])
    # Ties go by hash, so that a bound does not favour the start of the alphabet.
    order = np.lexsort((fingerprints(rows["text"].to_pylist()), -rows["weight"].to_numpy()))
    return rows.take(order[:most])


def deal(rows: pa.Table) -> Iterator[tuple[int, pa.Table]]:
    """Each shard's number, and its part of the syllabus `rows`."""
    shards = fingerprints(rows["text"].to_pylist()) % SHARDS
    return ((shard, rows.filter(shards == shard)) for shard in range(SHARDS))


def write_lessons(
    folder: str,
    shard: int,
    rows: pa.Table,
    earlier: Sequence[Stored],
    encode: Callable[[list[str]], Floats],
) -> tuple[Blob, int]:
    """Store the syllabus `rows` of one `shard` in `folder`, each with its vector.

    `encode` is given the texts that no `earlier` lessons hold. Their number is returned too.
    """
    known: dict[str, Array] = {}
    for stored in earlier:
        arrays = _read(stored, shard)
        known.update(zip(arrays["text"].to_pylist(), arrays["vector"], strict=True))
    texts = rows["text"].to_pylist()
    if new := [text for text in dict.fromkeys(texts) if text not in known]:
        vectors = encode(new)
        # Only directions matter, and eight bits move a cosine by less than 0.001.
        largest = np.abs(vectors).max(axis=1, keepdims=True)
        steps = np.rint(127 * vectors / np.where(largest > 0, largest, 1)).astype(np.int8)
        known.update(zip(new, steps, strict=True))
    arrays = {name: rows[name].combine_chunks() for name in rows.column_names}
    arrays["vector"] = np.array([known[text] for text in texts], np.int8).ravel()
    return write_arrays(folder, f"{shard:05}.arrow", arrays), len(new)


def write_projection(folder: str, projection: Floats) -> Blob:
    """Store the matrix that takes the lessons in `folder` to their model's space."""
    return _write_matrix(folder, _PROJECTION, Basis(np.arange(len(projection)), projection))


def read_projection(stored: Stored) -> Floats:
    """The matrix that lies beside the `stored` lessons."""
    return _read_matrix(stored, _PROJECTION).directions


def write_result_words(folder: str, words: Basis) -> Blob:
    """Store beside the lessons in `folder` the taught `words` that results are read through."""
    return _write_matrix(folder, _RESULT_WORDS, words)


def read_result_words(stored: Stored) -> Basis:
    """What `write_result_words` put beside the `stored` lessons."""
    return _read_matrix(stored, _RESULT_WORDS)


def _write_matrix(folder: str, name: str, rows: Basis) -> Blob:
    return write_arrays(folder, name, {"columns": rows.columns, "rows": rows.directions.ravel()})


def _read_matrix(stored: Stored, name: str) -> Basis:
    (blob,) = (it for it in stored.folder.others if it.name == name)
    columns, rows = read_arrays(stored, blob).values()
    return Basis(columns, rows.reshape(len(columns), -1).copy())


def _read(stored: Stored, shard: int) -> dict[str, Any]:
    arrays: dict[str, Any] = read_arrays(stored, stored.folder.shards[shard])
    count = len(arrays["text"])
    return arrays | {"vector": arrays["vector"].reshape(count, -1 if count else 0)}


class Lessons:
    """All the `stored` lessons, of which the settings bound the size.

    A text's meaning is its vector less the mean of its kind, moved toward its nearest neighbours.
    That evens out the encoder's noise: see `sketches.neighbourhood`.
    """

    def __init__(self, stored: Stored) -> None:
        parts = [_read(stored, shard) for shard in range(len(stored))]
        parts = [part for part in parts if len(part["text"])] or parts[:1]
        subjects, weights, vectors = (
            np.concatenate([part[name] for part in parts])
            for name in ("subject", "weight", "vector")
        )
        texts = np.array([text for part in parts for text in part["text"].to_pylist()], object)
        # A text that the encoder could not read has no vector.
        order = np.lexsort((fingerprints(texts.tolist()), -weights, subjects))
        order = order[np.asarray(vectors.any(axis=1))[order]]
        self._vectors, self._subjects, self._weights = (
            vectors[order],
            subjects[order],
            weights[order],
        )
        self._count = count = int(np.count_nonzero(self._subjects <= Subject.OWN_WORD))
        self.width: int = vectors.shape[1]
        # The common words come first, and both they and the others are in order of frequency.
        self.words: list[str] = texts[order[:count]].tolist()
        self.is_common: Mask = self._subjects[:count] == Subject.COMMON_WORD
        self._queries = {text: at for at, text in enumerate(texts[order[count:]], count)}

    def centred_words(self, rows: Ints) -> Floats:
        """The vectors of some of `words`, by their `rows`, less the mean of the commonest."""
        return unit(self._raw(rows) - self._word_mean)

    def word_meanings(self, rows: Ints) -> Floats:
        """A unit vector for some of `words`, by their `rows`."""
        return smooth(self.centred_words(rows), self.commonest, rows, _WORD_NEIGHBOURS, 3, 2)

    def query_meanings(self, texts: Sequence[str]) -> Floats:
        """A unit vector for each of the logged `texts`, or zeros if it was not taught."""
        rows = np.array([self._queries.get(text, -1) for text in texts], np.int64)
        meanings = np.zeros((len(rows), self.width), np.float32)
        # A public query may be remembered in a serving copy, so it takes nothing from the others.
        for subject, (pool, vectors) in self._query_pools.items():
            at = np.flatnonzero((rows >= 0) & (self._subjects[rows] == subject))
            own = unit(self._raw(rows[at]) - self._query_mean)
            meanings[at] = smooth(own, vectors, find(pool, rows[at]), _QUERY_NEIGHBOURS, 2, 3)
        return meanings

    @cached_property
    def commonest(self) -> Floats:
        """`centred_words` of the commonest words."""
        return self.centred_words(np.arange(min(self._count, _COMMONEST_WORDS)))

    @cached_property
    def _word_mean(self) -> Floats:
        return self._mean(np.arange(min(self._count, _COMMONEST_WORDS)))

    @cached_property
    def _heaviest(self) -> Ints:
        order = np.argsort(-self._weights[self._count :], kind="stable")
        return np.sort(order[:_HEAVIEST_QUERIES]) + self._count

    @cached_property
    def _query_mean(self) -> Floats:
        return self._mean(self._heaviest)

    @cached_property
    def _query_pools(self) -> dict[Subject, tuple[Ints, Floats]]:
        rows = self._heaviest
        vectors = unit(self._raw(rows) - self._query_mean)
        public = slice(np.count_nonzero(self._subjects[rows] == Subject.PUBLIC_QUERY))
        return {
            Subject.PUBLIC_QUERY: (rows[public], vectors[public]),
            Subject.PRIVATE_QUERY: (rows, vectors),
        }

    def _mean(self, rows: Ints) -> Floats:
        return np.asarray(self._raw(rows).sum(axis=0) / (len(rows) + _FEW_TEXTS))

    def _raw(self, rows: Ints) -> Floats:
        return unit(self._vectors[rows].astype(np.float32))
