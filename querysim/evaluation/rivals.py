"""A model's figure for rewrites, beside those of the systems that a user might choose instead."""

import dataclasses
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from querysim.errors import QuerysimError, SettingsError
from querysim.evaluation.agreement import Scorer, difference
from querysim.evaluation.baselines import character_tfidf
from querysim.evaluation.checks import encoding
from querysim.evaluation.held_out import METRIC, RewriteTask

if TYPE_CHECKING:
    from querysim.neural.pretrained import SentenceEncoder

USUAL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def pretrained(name: str | None) -> "SentenceEncoder | None":
    """The encoder `name`. With no name, the usual one, if it can be had without a download."""
    try:
        from querysim.neural.pretrained import SentenceEncoder

        return SentenceEncoder(name or USUAL_ENCODER, download=bool(name))
    except QuerysimError:
        if name:
            raise
        return None


def compare_on(
    task: RewriteTask,
    scorers: Sequence[tuple[str, Scorer]],
    encoder: "SentenceEncoder | None",
    resamples: int,
) -> dict[str, Any]:
    """A report on the named `scorers`, character tf-idf and perhaps an `encoder`.

    Each system has its figure and interval, from `resamples` bootstrap draws. All but the first
    also have the first one's lead over them.
    """
    if others := [name for name, it in scorers if not hasattr(it, "encode")]:
        raise SettingsError(f"{others[0]} scores rated pairs only, and {task.name} holds none.")
    systems = [(name, encoding(it)) for name, it in scorers]
    systems.append(("character tf-idf", partial(character_tfidf, known=task.logged)))
    systems += [(encoder.files.name, encoder.encode)] if encoder else []
    results = [task.measure(encode, resamples) for _, encode in systems]
    records = [
        {"name": name, METRIC: result.metrics[METRIC], "interval": result.interval(METRIC)}
        for (name, _), result in zip(systems, results, strict=True)
    ]
    for record, result in zip(records[1:], results[1:], strict=True):
        record["lead"] = dataclasses.asdict(difference(results[0], result, METRIC))
    sizes = {"asked": len(task.asked), "logged": len(task.logged)}
    return {"name": task.name, **sizes, "systems": records}
