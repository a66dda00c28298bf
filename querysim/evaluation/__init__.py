"""How well a model, or anything else that scores pairs, agrees with ratings and finds rewrites."""

from querysim.evaluation.agreement import (
    Difference,
    Result,
    Scorer,
    difference,
    evaluate,
    judge,
    mean,
)
from querysim.evaluation.checks import Check, quality, read_check
from querysim.evaluation.held_out import RewriteTask, is_held_out
from querysim.evaluation.judged import read_groups, read_judged
from querysim.evaluation.rated import Rated, read_rated

__all__ = [
    "Check",
    "Difference",
    "Rated",
    "Result",
    "RewriteTask",
    "Scorer",
    "difference",
    "evaluate",
    "is_held_out",
    "judge",
    "mean",
    "quality",
    "read_check",
    "read_groups",
    "read_judged",
    "read_rated",
]
