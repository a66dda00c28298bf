"""How often words stood near each other, read back from a model's sketched counts."""

from typing import Any

import numpy as np
from scipy import sparse

from querysim.errors import ModelError
from querysim.score.vector_model import VectorModel
from querysim.sketches.arrays import Ints, find
from querysim.sketches.reduction import places_in
from querysim.sketches.threads import cores, each
from querysim.store.blobs import Stored
from querysim.store.count_files import read_counts
from querysim.store.counts import WINDOW
from querysim.text.tokens import WordKeys


def require_windows(model: VectorModel) -> None:
    """Refuse a model whose counts cannot say which words met."""
    config, sketch = model.config, model.config.sketch.make()
    if model.manifest.total is None:
        fault = "is a serving copy, which holds no counts. Use the model that it was made from"
    elif config.context.unit != "window" or sketch.signed or sketch.nonzeros > 1:
        fault = (
            "does not count windows in an exact, hash or count-min sketch. Use the default preset"
        )
    else:
        return
    raise ModelError(f"cannot find synonyms: {model.path} {fault}.")


def meetings(model: VectorModel, keys: WordKeys, rows: Ints) -> Any:
    """A sparse square over some words, commonest first: how often the j-th stood near the i-th.

    Only `rows` are filled. Where words share a bucket, all its count goes to the commonest.
    """
    assert model.manifest.total
    vectors = model.config.sketch.make().index_vectors(keys.contexts)
    buckets, owners = np.unique(vectors.columns[vectors.starts[:-1]], return_index=True)
    rows = rows[np.argsort(keys.targets[rows])]
    stored = Stored(model.path, model.manifest.total)
    locate, shape = places_in(buckets), (len(keys.targets), len(keys.targets))

    def read(shard: int) -> Any:
        counts = read_counts(stored, shard, len(stored))
        places = find(keys.targets[rows], counts.targets)
        forms = np.flatnonzero(places >= 0)
        cells = counts.views[WINDOW].take(forms).unpack()
        targets, contexts = np.repeat(rows[places[forms]], cells.lengths), locate(cells.columns)
        met = contexts >= 0
        at = targets[met], owners[contexts[met]]
        return sparse.csr_array((cells.values[met].astype(np.float64), at), shape).tocoo()

    parts = each(read, range(len(stored)), cores())
    at = np.hstack([part.coords for part in parts])
    return sparse.csr_array((np.concatenate([part.data for part in parts]), at), shape)


def telling(met: Any, frequencies: Ints) -> Any:
    """`meetings`, weighted to favour contexts that are both usual for a word and special to it."""
    shares = met.data / np.repeat(met.sum(axis=1), np.diff(met.indptr))
    surprise = np.log(shares * frequencies.sum() / frequencies[met.indices])
    return sparse.csr_array((np.sqrt(shares) * surprise, met.indices, met.indptr), met.shape)


def shared(weights: Any, a: int, b: int, count: int = 5) -> Ints:
    """The other words that are the most `telling` contexts of both `a` and `b`."""
    left, right = (slice(*weights.indptr[row : row + 2]) for row in (a, b))
    both, in_left, in_right = np.intersect1d(
        weights.indices[left], weights.indices[right], assume_unique=True, return_indices=True
    )
    least = np.minimum(weights.data[left][in_left], weights.data[right][in_right])
    best = np.argsort(-least)[: count + 2]
    return np.asarray(both[best][(least[best] > 0) & (both[best] != a) & (both[best] != b)][:count])
