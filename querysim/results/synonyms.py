"""The review sheet of a model: the rules that its queries suggest, then words that are alike."""

import os
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from querysim import tables
from querysim.errors import ModelError
from querysim.results.analyser import is_lettered, stop_list
from querysim.results.encoder import Encoder, obstacle
from querysim.results.nearest import others
from querysim.results.review import COLUMNS, Row, Sheet, carry_forward
from querysim.results.team_rules import TeamRules
from querysim.score.vector_model import VectorModel
from querysim.store.blobs import Stored
from querysim.text.tokens import Lexicon

WORDS = 20_000
_ONLY_ALIKE = "only alike in use, as opposites and siblings are too"


def propose_synonyms(
    model: VectorModel,
    words: int = WORDS,
    stop_words: Iterable[str] = (),
    *,
    last_review: Sheet | None = None,
    existing: TeamRules | Iterable[str | os.PathLike[str]] | str | os.PathLike[str] = (),
    options: tables.ReadOptions | None = None,
) -> pa.Table:
    """The review sheet: every candidate rule, the accepted and the most valuable first.

    It ends with pairs among the `model`'s commonest `words` that are merely alike, which are never
    accepted. No row holds one of `stop_words`. The answers in `last_review`, a sheet that is read
    with `options`, are kept. A rule that would repeat or undo one in the `existing` files is not
    accepted.
    """
    # These need scipy and numba, and `--help` should not.
    from querysim.learn.logged import read_logged
    from querysim.results.mining.mined import Mined

    if model.manifest.total is None:
        raise ModelError(
            f"cannot find synonyms: {model.path} is a serving copy, which holds no counts. "
            "Use the model that it was made from."
        )
    if not isinstance(existing, TeamRules):
        existing = TeamRules([existing] if isinstance(existing, str | os.PathLike) else existing)
    stop = stop_list(model.config.text, stop_words)
    logged = partial(read_logged, Stored(model.path, model.manifest.total), model.config)
    rows = list(Mined(logged(), model.words(), model.config, stop).rows(logged()))
    mined = {frozenset((row["word"], row["synonym"])) for row in rows}
    alike = [it for it in _alike(model, words, stop) if {it["word"], it["synonym"]} not in mined]
    rows = [row for it in rows if (row := _beside(it, existing))]
    rows.sort(key=lambda row: (row["accept"] == "no", -row["searches"] * row["confidence"]))
    rows += [row for it in alike if (row := _beside(it, existing))]
    scores = model.score([row["word"] for row in rows], [row["synonym"] for row in rows])
    for row, score in zip(rows, scores, strict=True):
        row["similarity"] = score and round(score, 3)
    sheet = pa.Table.from_pylist(rows, pa.schema(COLUMNS))
    return sheet if last_review is None else carry_forward(sheet, last_review, options)


def _beside(row: Row, existing: TeamRules) -> Row | None:
    """The row as it must be beside a team's rules, or None if they have it already."""
    pair = row["word"], row["synonym"]
    if existing.has(*pair):
        return None
    if objection := existing.objection(*pair):
        return row | {"accept": "no", "note": objection}
    if row["accept"] == "yes" and existing.objection(*pair[::-1]):
        return row | {"accept": "one-way"}
    return row


def _alike(model: VectorModel, count: int, stop: frozenset[str]) -> Iterator[Row]:
    """Words that are each other's nearest, by how far they stand clear of their next neighbours.

    Siblings come in crowds, so those that stand clear are likelier to be synonyms.
    """
    if not count or obstacle(model):
        return
    # Numbers and codes are never synonyms, and an analyser would cut "c++" down to "c".
    names = [it for it in model.words()["word"].to_pylist() if is_lettered(it) and it not in stop]
    # The forms of a stem would be each other's neighbours, so the commonest stands for all.
    stems = Lexicon(model.config.text).keys(names).contexts
    names = [names[at] for at in np.sort(np.unique(stems, return_index=True)[1])[:count]]
    if len(names) < 2:
        return
    vectors = Encoder(model, "find synonyms").matrix(pa.array(names))
    scores, nearest = others(vectors, min(4, len(names) - 1))
    firsts, rows = nearest[:, 0], np.arange(len(names))
    lefts = np.flatnonzero((firsts[firsts] == rows) & (firsts > rows))
    leads = 2 * scores[lefts, 0] - scores[lefts, -1] - scores[firsts[lefts], -1]
    for left in lefts[np.argsort(-leads, kind="stable")]:
        pair = {"word": names[left], "synonym": names[firsts[left]]}
        yield pair | {"accept": "no", "kind": "alike", "note": _ONLY_ALIKE, "boost": 0.5}
