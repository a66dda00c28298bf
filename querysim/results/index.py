"""Nearly the nearest vectors by dot product, through a Faiss index that is saved for reuse."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import faiss
import numpy as np
import xxhash
from faiss.contrib.ivf_tools import add_preassigned

from querysim import files
from querysim.errors import InputError
from querysim.results.nearest import exact
from querysim.sketches.arrays import Floats, Ints

# A build widens the search until it finds this share of the ten nearest, on its own vectors.
RECALL = 0.978
_TRIALS = 256
# For ten neighbours, the shortlist is this many times as long. Faiss loads no factor over 1,000.
_SHORTLIST, _LONGEST_SHORTLIST = 12, 768
_BATCH = 1 << 13
_MAGIC = b"querysim index 3"
_HEADER = 64


class Index:
    """Inverted lists of 4-bit codes give a shortlist, which 8-bit copies of the vectors rank."""

    def __init__(self, index: Any, memory: object = None) -> None:
        self._index = index
        self._memory = memory  # A loaded index points into this.

    @staticmethod
    def build(count: int, vectors_at: Callable[[Ints], Floats]) -> "Index":
        """Index `count` vectors, which are asked for a batch at a time and never all held."""
        lists = round(3 * math.sqrt(count))
        sample = _varied_sample(count, vectors_at, 24 * lists)
        # Training needs a vector for each list.
        filing = _Filing(np.resize(sample, (max(len(sample), lists), sample.shape[1])), lists)
        batches = np.array_split(np.arange(count), count // _BATCH + 1)
        trials = sample[sample.any(axis=1)][:_TRIALS]
        # One pass both files the vectors and finds the trials' true neighbours.
        scores, truth = exact(trials, (filing.add(rows, vectors_at(rows)) for rows in batches), 21)
        index = Index(filing.finish())

        # Rank 0 is the trial itself, and anything that ties with the tenth is as good as it.
        right = np.where(scores >= scores[:, 10:11] - 1e-6, truth, -2)
        tied = scores[:, 10] - scores[:, -1] < 1e-6

        def finds_enough() -> bool:
            found = (index.search(trials, 11)[:, :, None] == right[:, None, :]).any(axis=2).sum(1)
            return bool((np.where(tied, 11, found) - 1).sum() >= RECALL * 10 * len(trials))

        inverted = faiss.extract_index_ivf(index._index)
        inverted.nprobe, index._index.k_factor = 8, _SHORTLIST
        while inverted.nprobe < lists / 4 and not finds_enough():
            inverted.nprobe = math.ceil(inverted.nprobe * 1.15)
        # In a crowd of near copies the codes cannot rank, however many lists are searched.
        while index._index.k_factor < _LONGEST_SHORTLIST and not finds_enough():
            index._index.k_factor *= 2
        return index

    def search(self, vectors: Floats, k: int) -> Ints:
        """The rows of about the `k` nearest to each vector, best first; -1 pads."""
        wide = faiss.IndexRefineSearchParameters()
        wide.k_factor = max(5, self._index.k_factor * 10 / k)
        # A row can be found in both of its lists.
        rows = self._index.search(vectors, 2 * k, params=wide)[1]
        order = np.argsort(rows, axis=1, kind="stable")
        repeats = np.zeros(rows.shape, np.bool_)
        np.put_along_axis(repeats, order[:, 1:], np.diff(np.sort(rows, axis=1)) == 0, 1)
        firsts = np.argsort(repeats, axis=1, kind="stable")[:, :k]
        return np.take_along_axis(np.where(repeats, -1, rows), firsts, 1)

    def save(self, path: str, key: bytes) -> None:
        """Store the index with one checksum over it and `key`, which names what it was made of."""
        body = faiss.serialize_index(self._index)
        files.write(path, b"".join((_header(key, body), body.data)))

    @staticmethod
    def load(path: str, key: bytes) -> "Index | None":
        """The saved index, or None if it is missing, damaged or made for another key."""
        if not Path(path).exists():
            return None
        with Path(path).open("rb") as stream:
            header = stream.read(_HEADER)
        if not header.startswith(_MAGIC[:-1]):
            raise InputError(f"{path} is not an index, and stays as it is. Name another file.")
        body = np.memmap(path, np.uint8, "r")[_HEADER:]
        if header != _header(key, body):
            return None
        reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(body), len(body))  # type: ignore[attr-defined]
        return Index(faiss.read_index(reader), body)


class _Filing:
    """Files each vector in two lists: under its nearest centre, and under the one nearest to what
    that leaves over. A query is a sum of words, and its neighbours may share any one of them, so
    this finds as many as a single list does in a third of the time."""

    def __init__(self, sample: Floats, lists: int) -> None:
        # Each code covers three dimensions, after a rotation that evens out their variance.
        width, metric = sample.shape[1], faiss.METRIC_INNER_PRODUCT
        codes = max(2 * math.ceil(width / 6), 32)
        self._rotation: Any = faiss.RandomRotationMatrix(width, 3 * codes)
        self._rotation.init(0)
        recipe = f"IVF{lists},PQ{codes}x4np"
        self._lists = cast(Any, faiss.index_factory(3 * codes, recipe, metric))
        self._lists.by_residual = False
        self._lists.cp.niter = self._lists.pq.cp.niter = 6
        self._lists.cp.min_points_per_centroid = 1
        self._lists.train(self._rotation.apply(sample))
        self._centres = self._lists.quantizer.reconstruct_n(0, lists)
        self._overlaps = self._centres @ self._centres.T
        self._copies = faiss.index_factory(width, "SQ8", metric)
        self._copies.train(sample)

    def add(self, rows: Ints, vectors: Floats) -> Floats:
        turned = self._rotation.apply(vectors)
        scores = turned @ self._centres.T
        first = scores.argmax(axis=1)
        scores -= scores.max(axis=1, keepdims=True) * self._overlaps[first]
        scores[np.arange(len(rows)), first] = -np.inf
        for chosen in first, scores.argmax(axis=1):
            add_preassigned(self._lists, turned, chosen, rows)  # type: ignore[no-untyped-call]
        self._copies.add(vectors)
        return vectors

    def finish(self) -> Any:
        coded = faiss.IndexPreTransform(self._rotation, faiss.IndexIVFPQFastScan(self._lists))
        coded.ntotal = self._copies.ntotal  # Vectors, where the lists count entries.
        return faiss.IndexRefine(coded, self._copies)


def _varied_sample(count: int, vectors_at: Callable[[Ints], Floats], size: int) -> Floats:
    """Up to `size` random vectors, no two of which lie on the same sides of 32 random planes.

    A crowd of copies would otherwise be all that the index is trained and tried on.
    """
    chance = np.random.default_rng(0)
    order = chance.permutation(count)
    sample = vectors_at(order[:0])
    planes = chance.standard_normal((sample.shape[1], 32), np.float32)
    for first in range(0, count, size):
        sample = np.vstack((sample, vectors_at(order[first : first + size])))
        sides = np.packbits(sample @ planes > 0, axis=1).view(np.uint32)
        sample = sample[np.sort(np.unique(sides, return_index=True)[1])[:size]]
        if len(sample) == size:
            break
    return sample


def _header(key: bytes, body: Any) -> bytes:
    checksum = xxhash.xxh3_128(faiss.__version__.encode() + key)
    checksum.update(body)
    return (_MAGIC + checksum.digest()).ljust(_HEADER)
