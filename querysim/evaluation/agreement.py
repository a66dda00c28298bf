"""Evaluate anything that scores pairs, with bootstrap intervals and a paired test."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from querysim.errors import InputError
from querysim.evaluation.metrics import CORRELATIONS, mean_over_groups, ranking_metrics
from querysim.evaluation.rated import Rated
from querysim.sketches.rowwise import Doubles

CONFIDENCE = 0.95
CUTOFFS = (1, 3, 5, 10)
RESAMPLES = 1000


class Scorer(Protocol):
    def score(self, lefts: Sequence[str], rights: Sequence[str]) -> Sequence[float | None]:
        """One score for each pair, higher for more alike; None where there is none."""


@dataclass(frozen=True)
class Result:
    name: str
    pairs: int
    coverage: float  # The share of pairs that got a score.
    metrics: dict[str, float]
    # Each metric on every bootstrap resample. Any two scorers meet the same resamples of a set.
    draws: dict[str, Doubles] = field(default_factory=dict, repr=False, compare=False)

    @property
    def spearman(self) -> float:
        return self.metrics["spearman"]

    def interval(self, metric: str = "spearman") -> tuple[float, float]:
        """The 95% percentile interval."""
        return _interval(self._draws(metric))

    def _draws(self, metric: str) -> Doubles:
        if metric not in self.draws:
            raise ValueError(f"{metric} was not resampled. Pass resamples= to evaluate.")
        return self.draws[metric]


@dataclass(frozen=True)
class Difference:
    """One result minus another, its 95% interval, and the two-sided p of no difference."""

    value: float
    low: float
    high: float
    p: float


def evaluate(
    scorer: Scorer,
    rated: Rated,
    *,
    resamples: int = 0,
    seed: int = 0,
    cutoffs: Sequence[int] = CUTOFFS,
    relevant_from: float | None = None,
) -> Result:
    """Score `rated` and measure the agreement; `judge` explains the options."""
    scores = scorer.score(rated.lefts, rated.rights)
    return judge(
        scores, rated, resamples=resamples, seed=seed, cutoffs=cutoffs, relevant_from=relevant_from
    )


def judge(
    scores: Sequence[float | None] | Doubles,
    rated: Rated,
    *,
    resamples: int = 0,
    seed: int = 0,
    cutoffs: Sequence[int] = CUTOFFS,
    relevant_from: float | None = None,
    resampled: Sequence[str] | None = None,
) -> Result:
    """Measure how well `scores` agree with the ratings.

    A grouped set also gets ranking metrics at each of `cutoffs`, for which a pair is relevant
    from the rating `relevant_from` up (by default, the middle of the ratings' range). The
    bootstrap redraws pairs, or whole groups, for the metrics in `resampled` (by default, all).
    """
    values, ratings = np.array(scores, np.float64), np.array(rated.ratings, np.float64)
    if values.shape != ratings.shape:
        raise ValueError(f"{len(values)} scores for the {len(ratings)} pairs of {rated.name}")
    scored = np.isfinite(values)
    values[~scored] = _uninformative(values[scored])

    # A power of two changes no metric, and keeps the squares of any ratings finite.
    scaled = np.ldexp(ratings, -np.frexp(np.abs(ratings).max())[1])
    per_pair = {name: prepare(values, scaled) for name, prepare in CORRELATIONS.items()}
    per_group = {}
    units = np.arange(len(values))
    if rated.groups is not None:
        units = np.unique(np.array(rated.groups), return_inverse=True)[1]
        relevant = _relevant(rated, ratings, relevant_from)
        ranked = ranking_metrics(values, scaled - scaled.min(), relevant, units, cutoffs)
        per_group = {name: mean_over_groups(each) for name, each in ranked.items()}

    def measure(name: str, counts: np.ndarray) -> float:
        return per_group[name](counts) if name in per_group else per_pair[name](counts[units])

    size = units.max() + 1
    metrics = {name: measure(name, np.ones(size, np.int64)) for name in per_pair | per_group}
    wanted = [name for name in metrics if resampled is None or name in resampled]
    draws = {name: np.empty(resamples) for name in wanted if resamples}
    # Sets of one size must not share resamples, or the interval of their mean would be wrong.
    rng = np.random.default_rng([seed, *rated.name.encode()])
    for draw in range(resamples):
        counts = np.bincount(rng.integers(size, size=size), minlength=size)
        for name in draws:
            draws[name][draw] = measure(name, counts)
    return Result(rated.name, len(values), float(scored.mean()), metrics, draws)


def mean(results: Sequence[Result], name: str = "mean") -> Result:
    """Every set counts the same, whatever its size. Only metrics that all have are kept."""
    shared = [key for key in results[0].metrics if all(key in each.metrics for each in results)]
    return Result(
        name,
        sum(each.pairs for each in results),
        float(np.mean([each.coverage for each in results])),
        {key: float(np.mean([each.metrics[key] for each in results])) for key in shared},
        {
            key: np.mean([each.draws[key] for each in results], axis=0)
            for key in shared
            if key in results[0].draws
        },
    )


def difference(first: Result, second: Result, metric: str = "spearman") -> Difference:
    """The paired bootstrap test. Both must come from the same sets, resamples and seed."""
    if (first.name, first.pairs) != (second.name, second.pairs):
        raise ValueError(f"{first.name} and {second.name} are not results on the same pairs")
    gaps = first._draws(metric) - second._draws(metric)
    rarer_side = min(np.count_nonzero(gaps <= 0), np.count_nonzero(gaps >= 0))
    p = min(1.0, 2 * (int(rarer_side) + 1) / (len(gaps) + 1))
    return Difference(first.metrics[metric] - second.metrics[metric], *_interval(gaps), p)


def _uninformative(scores: Doubles) -> float:
    """What a pair without a score counts as: unrelated.

    That is 0 for a similarity. Negated distances are never positive and 0 is their best, so
    there it is the lowest score given.
    """
    return 0.0 if (scores > 0).any() else float(scores.min(initial=0))


def _relevant(rated: Rated, ratings: Doubles, threshold: float | None) -> np.ndarray:
    low, high = ratings.min(), ratings.max()
    if threshold is None:
        threshold = low / 2 + high / 2
    if not low < threshold <= high:
        raise InputError(
            f"{rated.name} is rated from {low:g} to {high:g}, so {threshold:g} does not split it "
            "into relevant and other pairs. Choose another --relevant-from."
        )
    return np.asarray(ratings >= threshold)


def _interval(draws: Doubles) -> tuple[float, float]:
    low, high = np.quantile(draws, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)
