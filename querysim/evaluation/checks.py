"""Any file that a model can be measured on, and one figure for several of them."""

import os
from collections.abc import Sequence
from dataclasses import replace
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

    is_pipe = name == "-" or Path(name).is_fifo()
    if not (is_pipe or holds(name, tables.RATED, given) or holds(name, tables.PAIRS, given)):
        if holds(name, JUDGEMENTS, given):
            return read_judged([name], given, relevant_from)
        if holds(name, tables.GROUPS, given):
            return read_groups(name, given)
    return read_rated(name, given)


def holds(path: str, kind: tables.Kind, options: tables.ReadOptions) -> bool:
    """Whether the file at `path`, read with `options`, has the columns of this `kind` of table."""
    try:
        return bool(tables.plan(path, kind, replace(options, quiet=True), WHOLE_FILES))
    except InputError:
        return False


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
