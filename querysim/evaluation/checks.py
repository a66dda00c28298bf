"""Any file that a model can be measured on, and one figure for several of them."""

import os
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, TypeAlias

from querysim import tables
from querysim.errors import InputError, ModelError
from querysim.evaluation.agreement import evaluate
from querysim.evaluation.held_out import Encode, RewriteTask
from querysim.evaluation.judged import JUDGEMENTS, read_groups, read_judged
from querysim.evaluation.rated import Rated, read_rated
from querysim.results.encoder import obstacle
from querysim.score.vector_model import VectorModel
from querysim.tables.options import WHOLE_FILES

Check: TypeAlias = Rated | RewriteTask


def read_check(
    path: str | os.PathLike[str],
    options: tables.ReadOptions | None = None,
    relevant_from: float | None = None,
) -> Check:
    """Rated pairs, a dump or groups of queries, told apart by the file's columns.

    A pipe can be read only once, and is taken for rated pairs. `relevant_from` is as for
    `read_judged`.
    """
    name, given = os.fspath(path), options or tables.ReadOptions()

    def holds(kind: tables.Kind) -> bool:
        try:
            return bool(tables.plan(name, kind, given, WHOLE_FILES))
        except InputError:
            return False

    if not (name == "-" or Path(name).is_fifo() or holds(tables.RATED) or holds(tables.PAIRS)):
        if holds(JUDGEMENTS):
            return read_judged([name], given, relevant_from)
        if holds(tables.GROUPS):
            return read_groups(name, given)
    return read_rated(name, given)


def quality(model: VectorModel, checks: Sequence[Check]) -> float:
    """The mean over `checks` of Spearman's correlation on rated pairs, and nDCG@10 on rewrites."""
    return fmean(
        evaluate(model, it).spearman if isinstance(it, Rated) else it.ndcg(encoding(model)).mean()
        for it in checks
    )


def encoding(model: Any) -> Encode:
    """The `encode` of a model or a blend, if its dot products are the model's scores."""
    if isinstance(model, VectorModel) and (reason := obstacle(model)):
        raise ModelError(f"cannot measure rewrites: {reason}")
    encode: Encode = model.encode
    return encode
