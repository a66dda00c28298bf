"""How well a model, or anything else that scores pairs, agrees with people's ratings."""

from querysim.evaluation.agreement import (
    Difference,
    Result,
    Scorer,
    difference,
    evaluate,
    judge,
    mean,
)
from querysim.evaluation.rated import Rated, read_rated

__all__ = [
    "Difference",
    "Rated",
    "Result",
    "Scorer",
    "difference",
    "evaluate",
    "judge",
    "mean",
    "read_rated",
]
