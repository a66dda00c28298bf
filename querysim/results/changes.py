"""What changed between two models. Neighbours are compared, so their spaces may differ."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from querysim.results.encoder import Encoder, obstacle
from querysim.results.nearest import others
from querysim.score.vector_model import VectorModel
from querysim.sketches.arrays import Mask
from querysim.sketches.rowwise import inner_products
from querysim.text.tokens import Lexicon

WORDS = 10_000
_NEIGHBOURS = 10
_LIST = pa.list_(pa.string())
_MOVED = pa.schema({"word": pa.string(), "change": pa.float64(), "before": _LIST, "after": _LIST})


@dataclass(frozen=True)
class Diff:
    new: pa.Table  # word, snippets: commonest first.
    lost: pa.Table
    moved: pa.Table  # word, change, before, after: largest change first.
    obstacle: str | None  # Why neighbours could not be compared, if they could not.


def diff(old: VectorModel, new: VectorModel, words: int = WORDS) -> Diff:
    """All new and lost words, and how far each of the models' commonest `words` has moved.

    A word's change is the mean difference in its similarity to its ten nearest words, old and new.
    Unlike an overlap of the two lists, it stays near 0 when near ties only swap places.
    """
    lexicon = Lexicon(new.config.text)
    before, after = old.words(), new.words()
    # Where a stem has one vector, a change in its commonest spelling is no new word.
    kind = "forms" if old.config.by_form and new.config.by_form else "targets"
    old_keys, new_keys = (
        getattr(lexicon.keys(side["word"].to_pylist()), kind) for side in (before, after)
    )
    keys = np.concatenate((new_keys[:words], old_keys[:words]))
    firsts = np.sort(np.unique(keys, return_index=True)[1])
    names = pa.concat_tables((after[:words], before[:words]))["word"].take(firsts).combine_chunks()
    known = np.isin(keys[firsts], old_keys), np.isin(keys[firsts], new_keys)
    reason = obstacle(old) or obstacle(new)
    return Diff(
        after.filter(~np.isin(new_keys, old_keys)),
        before.filter(~np.isin(old_keys, new_keys)),
        _MOVED.empty_table() if reason else _moved((old, new), names, known),
        reason,
    )


def _moved(
    models: tuple[VectorModel, VectorModel], names: pa.Array, known: tuple[Mask, Mask]
) -> pa.Table:
    shared = np.flatnonzero(known[0] & known[1])
    k = min(_NEIGHBOURS, *(int(has.sum()) - 1 for has in known))
    if k < 1 or not len(shared):
        return _MOVED.empty_table()
    vectors, nearest = [], []
    for model, has in zip(models, known, strict=True):
        vectors.append(Encoder(model, "compare neighbours").matrix(names) * has[:, None])
        rows = np.flatnonzero(has)
        nearest.append(rows[others(vectors[-1][rows], k)[1][np.isin(rows, shared)]])
    own = [side[shared] for side in vectors]
    gaps = [
        inner_products(own[0], vectors[0][rows]) - inner_products(own[1], vectors[1][rows])
        for rows in np.hstack(nearest).T
    ]
    change = np.abs(gaps).mean(axis=0).round(3)
    order = np.argsort(-change, kind="stable")[: np.count_nonzero(change)]
    lists = [
        pa.FixedSizeListArray.from_arrays(names.take(rows[order].ravel()), k) for rows in nearest
    ]
    return pa.table([names.take(shared[order]), change[order], *lists], _MOVED.names).cast(_MOVED)
