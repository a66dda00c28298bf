"""Agreement between scores and ratings.

Each metric is prepared once, as a function of how often every pair or group counts. The figure
itself counts each once, and a bootstrap resample is only another set of counts.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from querysim.sketches.rowwise import Doubles

Multiplicities = NDArray[np.int64]
Metric = Callable[[Multiplicities], float]


def pearson(scores: Doubles, ratings: Doubles) -> Metric:
    return lambda counts: _correlation(scores, ratings, counts)


def spearman(scores: Doubles, ratings: Doubles) -> Metric:
    levels = [np.unique(values, return_inverse=True)[1] for values in (scores, ratings)]

    def ranks(level: NDArray[Any], counts: Multiplicities) -> Doubles:
        tied = np.bincount(level, counts)
        return np.asarray((np.cumsum(tied) - tied / 2)[level])

    return lambda counts: _correlation(ranks(levels[0], counts), ranks(levels[1], counts), counts)


def kendall(scores: Doubles, ratings: Doubles) -> Metric:
    from scipy import stats

    def tau_b(counts: Multiplicities) -> float:
        tau = stats.kendalltau(np.repeat(scores, counts), np.repeat(ratings, counts)).statistic
        return float(np.nan_to_num(tau))

    return tau_b


def _correlation(x: Doubles, y: Doubles, counts: Multiplicities) -> float:
    """Pearson's r; 0 where a side is constant, as it then orders nothing."""
    # Measured from a value that is present, a constant side is exactly zero.
    present = counts.argmax()
    x, y = x - x[present], y - y[present]
    shares = counts / counts.sum()
    x, y = x - shares @ x, y - shares @ y
    weighted = shares * x
    spread = np.sqrt((weighted @ x) * ((shares * y) @ y))
    return float(weighted @ y / spread) if spread else 0.0


CORRELATIONS = {"spearman": spearman, "pearson": pearson, "kendall": kendall}


def ranking_metrics(
    scores: Doubles,
    gains: Doubles,
    relevant: NDArray[np.bool_],
    groups: NDArray[Any],
    cutoffs: Sequence[int],
) -> dict[str, Doubles]:
    """Average precision, precision at k and nDCG at k of each group, numbered from 0.

    Pairs with equal scores count as the average over all their orders, so that the order of the
    file gives nothing away. A group with no relevant pair gets NaN.
    """
    order = np.lexsort((-scores, groups))
    scores, gains, groups = scores[order], gains[order], groups[order]
    hits = relevant[order].astype(float)
    group_start = np.searchsorted(groups, groups)
    rank = np.arange(len(groups)) - group_start + 1

    opens_tie = (rank == 1) | (scores != np.roll(scores, 1))
    tie = np.cumsum(opens_tie) - 1
    tie_start, tie_size = np.flatnonzero(opens_tie)[tie], np.bincount(tie)[tie]
    tie_hits = np.bincount(tie, hits)[tie]
    hit_chance, mean_gain = tie_hits / tie_size, np.bincount(tie, gains)[tie] / tie_size

    # Given a hit at this rank: the hits above its tie, and those expected above it within the tie.
    before = np.cumsum(hits) - hits
    within = (np.arange(len(groups)) - tie_start) * (tie_hits - 1) / np.maximum(tie_size - 1, 1)
    precision = (before[tie_start] - before[group_start] + within + 1) / rank

    def per_group(values: Doubles, divisor: Doubles | int) -> Doubles:
        with np.errstate(all="ignore"):
            return np.where(group_hits > 0, np.bincount(groups, values) / divisor, np.nan)

    group_hits = np.bincount(groups, hits).astype(np.float64)
    ideal_gains = gains[np.lexsort((-gains, groups))]
    metrics = {"map": per_group(hit_chance * precision, group_hits)}
    metrics |= {f"p@{k}": per_group(hit_chance * (rank <= k), k) for k in cutoffs}
    for k in cutoffs:
        discount = (rank <= k) / np.log2(rank + 1)
        ideal = np.bincount(groups, ideal_gains * discount).astype(np.float64)
        metrics[f"ndcg@{k}"] = per_group(mean_gain * discount, ideal)
    return metrics


def mean_over_groups(values: Doubles) -> Metric:
    defined = ~np.isnan(values)
    return lambda counts: float(counts[defined] @ values[defined] / max(counts[defined].sum(), 1))
